set(here ${CMAKE_CURRENT_LIST_DIR})

add_executable(unit-placement ${here}/plans.c)
target_compile_definitions(unit-placement PRIVATE FIXTURES="${here}")
target_link_libraries(unit-placement PRIVATE tutti_whole tutti_core PkgConfig::CMOCKA)
add_job(placement/plans $<TARGET_FILE:unit-placement>)

add_executable(unit-findings ${here}/findings.c)
target_link_libraries(unit-findings PRIVATE tutti_info_findings PkgConfig::CMOCKA)
add_job(placement/findings $<TARGET_FILE:unit-findings>)

add_executable(placement-probe ${here}/probe.c)
target_link_libraries(placement-probe PRIVATE tutti::tutti ${CMAKE_DL_LIBS})

set(jobs python3 ${here}/jobs.py $<TARGET_FILE_DIR:tutti-info>)
foreach(suite Binding Launchers Info)
  string(TOLOWER ${suite} name)
  add_job(placement/${name} ${jobs} ${suite})
endforeach()

if(TUTTI_HAVE_CUDA)
  # It has the driver's name inside, and is preloaded. Its file has another, so nothing finds it by chance.
  add_library(pretend-driver MODULE ${here}/driver.c)
  target_include_directories(pretend-driver SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_options(pretend-driver PRIVATE LINKER:-soname,libcuda.so.1)
  add_job(placement/devices ${CMAKE_COMMAND} -E env "PRETEND_DRIVER=$<TARGET_FILE:pretend-driver> $<TARGET_FILE:CUDA::cuda_driver>"
          ${jobs} Devices)
else()
  add_job(placement/devices sh -c "exit 77")
endif()
