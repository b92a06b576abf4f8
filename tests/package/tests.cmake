if(TUTTI_SANITIZE) # a plain program cannot load that library
  return()
endif()

set(package ${CMAKE_COMMAND} -E env CC=${CMAKE_C_COMPILER} MPICC=${MPI_C_COMPILER} NVCC=${CUDAToolkit_NVCC_EXECUTABLE}
            VERSION=${PROJECT_VERSION} LIBDIR=${CMAKE_INSTALL_LIBDIR} ${CMAKE_CURRENT_LIST_DIR}/check ${PROJECT_BINARY_DIR})

add_job(package/fetch-content ${package} fetch-content)
if(PROJECT_IS_TOP_LEVEL)
  add_job(package/cpack ${package} cpack)
  set_tests_properties(package/cpack PROPERTIES FIXTURES_SETUP packages)
  foreach(check contents deb tarball pkg-config headers other-mpi)
    add_job(package/${check} ${package} ${check})
    set_tests_properties(package/${check} PROPERTIES FIXTURES_REQUIRED packages)
  endforeach()
endif()
