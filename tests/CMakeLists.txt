pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB conformance_sources CONFIGURE_DEPENDS conformance/*.c)
add_executable(conformance ${conformance_sources})
target_include_directories(conformance PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(conformance PRIVATE tutti::tutti PkgConfig::CMOCKA m ${CMAKE_DL_LIBS})

cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)

# A test is skipped when it exits with 77, as those of the CUDA backend do where there is no GPU.
# Tests run side by side, but one at a time on the GPU.
function(add_job name)
  string(MAKE_C_IDENTIFIER ${name} folder)
  set(environment
      MPIEXEC=${MPIEXEC_EXECUTABLE} TUTTI_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache
      # Open MPI 4's jobs would share one, which a job that ends may remove under one that starts.
      OMPI_MCA_orte_tmpdir_base=${PROJECT_BINARY_DIR}/sessions/${folder}
      GLIBC_TUNABLES=glibc.malloc.hugetlb=1) # far fewer page faults
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 1000 ENVIRONMENT "${environment}")
  if(name MATCHES "cuda|gpu")
    set_tests_properties(${name} PROPERTIES RESOURCE_LOCK gpu)
  endif()
  # A rank that yields its core to another job loses a whole time slice, so each job has its own cores.
  # With more ranks than cores, a job wastes least on just one; but a single node's ranks are meant to race.
  # Scripts, which mostly wait, go first and so pair up with each other.
  if(NOT "${ARGN}" MATCHES ";cpu;([0-9]+);([0-9,]+);")
    set_tests_properties(${name} PROPERTIES COST 1000)
  elseif(CMAKE_MATCH_1 EQUAL 1 OR (CMAKE_MATCH_1 GREATER cores AND NOT CMAKE_MATCH_2 STREQUAL "1"))
    set_tests_properties(${name} PROPERTIES PROCESSOR_AFFINITY ON)
  else()
    set_tests_properties(${name} PROPERTIES PROCESSORS ${CMAKE_MATCH_1})
  endif()
endfunction()

set(job ${CMAKE_CURRENT_SOURCE_DIR}/job)

function(add_unit_test name)
  add_executable(unit-${name} unit/${name}.c ${ARGN})
  target_link_libraries(unit-${name} PRIVATE tutti_whole tutti_core PkgConfig::CMOCKA)
  add_job(unit/${name} ${job} cpu 1 1 $<TARGET_FILE:unit-${name}>)
endfunction()

# Each folder with a tests.cmake adds its own.
file(GLOB test_lists CONFIGURE_DEPENDS */tests.cmake)
foreach(list IN LISTS test_lists)
  include(${list})
endforeach()

add_unit_test(geometry)
add_unit_test(arithmetic conformance/reference.c)
if(TUTTI_HAVE_CUDA)
  add_unit_test(kernels)
  target_link_libraries(unit-kernels PRIVATE tutti_cuda_compiler)
else()
  add_job(unit/kernels sh -c "exit 77")
endif()

# RANKS:NODES, where NODES is a count, or each rank's node for uneven and round-robin layouts.
set(layouts 1:1 2:1 3:1 4:1 7:1 2:2 3:3 4:4 7:7 3:0,1,0 4:2 4:0,1,0,0 7:3 7:0,1)
foreach(backend cpu cuda)
  foreach(layout IN LISTS layouts)
    string(REPLACE ":" ";" ranks_and_nodes ${layout})
    add_job(conformance/${backend}/${layout} ${job} ${backend} ${ranks_and_nodes} $<TARGET_FILE:conformance>)
    if(layout MATCHES "^[47]:") # so both kinds of planning are tested, and fewer ranks time the same plans
      set_property(TEST conformance/${backend}/${layout} APPEND PROPERTY ENVIRONMENT TUTTI_FFTW_EFFORT=estimate)
    endif()
  endforeach()
  foreach(ranks 1 3)
    add_job(random/${backend}/${ranks}:1 ${job} ${backend} ${ranks} 1 $<TARGET_FILE:conformance> distributions generators)
  endforeach()
  add_job(layouts/${backend} ${job} ${backend} 1 1 $<TARGET_FILE:conformance> layouts)
  foreach(suite lengths accuracy callbacks fusion programs plans)
    add_job(fft/${backend}/${suite} ${job} ${backend} 1 1 $<TARGET_FILE:conformance> fft_${suite})
  endforeach()
  foreach(nodes 1 2)
    add_job(huge/${backend}/2:${nodes} ${job} --gib 10 ${backend} 2 ${nodes} $<TARGET_FILE:conformance> huge)
    set_tests_properties(huge/${backend}/2:${nodes} PROPERTIES RESOURCE_LOCK "gpu;memory")
  endforeach()
  if(TUTTI_PROGRAMS)
    foreach(check npb-ft monte-carlo conjugate-gradient user-ops random-field tutti-bench tutti-perf)
      add_job(programs/${backend}/${check} ${CMAKE_CURRENT_SOURCE_DIR}/programs ${PROJECT_BINARY_DIR} ${backend} ${check})
    endforeach()
  endif()
endforeach()
foreach(nodes 4 6) # uneven and even
  add_job(conformance/cpu/18:${nodes} ${job} cpu 18 ${nodes} $<TARGET_FILE:conformance> many_ranks)
endforeach()
# CI has no time for these. Other jobs have their kinds of layout, and their rank counts.
set_tests_properties(conformance/cpu/3:3 conformance/cpu/4:0,1,0,0 conformance/cpu/7:0,1 PROPERTIES LABELS extra)
add_job(conformance/cuda/2:1/time-sliced ${job} --no-mps cuda 2 1 $<TARGET_FILE:conformance>)
add_job(conformance/cuda/4:1/time-sliced ${job} --no-mps cuda 4 1 $<TARGET_FILE:conformance>)
if(TUTTI_PROGRAMS)
  foreach(check bad-flags killed small-shm)
    add_job(programs/cpu/${check} ${CMAKE_CURRENT_SOURCE_DIR}/programs ${PROJECT_BINARY_DIR} cpu ${check})
  endforeach()
  set_tests_properties(programs/cpu/killed PROPERTIES RUN_SERIAL ON) # it watches all of /dev/shm
endif()
