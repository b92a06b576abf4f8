add_library(mix OBJECT soak/mix.c conformance/support.c)
target_include_directories(mix PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(mix PUBLIC MPI::MPI_C PkgConfig::CMOCKA m ${CMAKE_DL_LIBS})

add_executable(soak soak/soak.c)
target_link_libraries(soak PRIVATE mix tutti::tutti)

if(TUTTI_SANITIZE) # which holds freed memory back, and has a leak check of its own
  return()
endif()
# Short forms of `soak/run BUILD cpu|cuda RANKS NODES`.
set(soak ${CMAKE_CURRENT_LIST_DIR}/run ${PROJECT_BINARY_DIR})
add_job(soak/cpu/3:1 ${soak} cpu 3 1 120000 120)
add_job(soak/cpu/4:2 ${soak} cpu 4 2 180000 60)
add_job(soak/cuda/2:1 ${soak} cuda 2 1 60000 60)
add_job(soak/cuda/2:2 ${soak} cuda 2 2 120000 12)
