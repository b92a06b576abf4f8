add_executable(plain-mpi preload/main.c preload/mistakes.c preload/programs.c preload/reductions.c preload/shapes.c
                         preload/support.c)
target_link_libraries(plain-mpi PRIVATE MPI::MPI_C Threads::Threads m ${CMAKE_DL_LIBS})
set_target_properties(plain-mpi PROPERTIES ENABLE_EXPORTS ON)

add_library(mock-driver SHARED preload/mock_driver.c)
set_target_properties(mock-driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/mock-driver)
add_dependencies(plain-mpi tutti-mpi mock-driver)

# CHECK:RANKS:NODES
set(preload_checks symbols without:3 with:1 with:2 with:3 with:5:0,1,2,3,0 foreign-main statistics mistakes
                   forbidden-reads staging:3 gpu:2 gpu:3 gpu:2:2 gpu-reset:2)
if(TUTTI_PROGRAMS)
  list(APPEND preload_checks bench:2)
endif()
foreach(check IN LISTS preload_checks)
  string(REPLACE ":" ";" arguments ${check})
  add_job(preload/${check} ${CMAKE_CURRENT_SOURCE_DIR}/preload/run ${PROJECT_BINARY_DIR} ${arguments})
endforeach()
