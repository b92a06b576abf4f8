# The installed library, and the files through which CMake and pkg-config find it. Every path inside
# the tree is relative, so it can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS tutti EXPORT tutti INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

# The library loads these from its own folder.
foreach(module tutti-cuda tutti-curand)
  if(TARGET ${module})
    install(TARGETS ${module} DESTINATION ${CMAKE_INSTALL_LIBDIR})
  endif()
endforeach()

if(TUTTI_PROGRAMS)
  install(TARGETS tutti-perf tutti-bench tutti-mpi-bench npb-ft)
  set(folder ${CMAKE_INSTALL_FULL_LIBEXECDIR}/tutti/nccl-tests)
  file(RELATIVE_PATH perf ${folder} ${CMAKE_INSTALL_FULL_BINDIR}/tutti-perf)
  file(GLOB names RELATIVE ${PROJECT_BINARY_DIR}/libexec/tutti/nccl-tests ${PROJECT_BINARY_DIR}/libexec/tutti/nccl-tests/*)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/package/nccl-tests)
  foreach(name IN LISTS names)
    file(CREATE_LINK ${perf} ${PROJECT_BINARY_DIR}/package/nccl-tests/${name} SYMBOLIC)
  endforeach()
  install(DIRECTORY ${PROJECT_BINARY_DIR}/package/nccl-tests DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/tutti)
endif()

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tutti)
install(EXPORT tutti NAMESPACE tutti:: FILE tutti-targets.cmake DESTINATION ${config_folder})
configure_file(cmake/tutti-config.cmake.in package/tutti-config.cmake @ONLY)
write_basic_package_version_file(package/tutti-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/tutti-config.cmake ${PROJECT_BINARY_DIR}/package/tutti-config-version.cmake
              cmake/mpi-family.cmake DESTINATION ${config_folder})

# MPI's .pc files have no standard name, and may be another MPI's. So its flags are spelled out.
file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
file(RELATIVE_PATH pc_lib ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH pc_include ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mpi_includes)
list(TRANSFORM TUTTI_NO_MPI_CXX PREPEND -D OUTPUT_VARIABLE mpi_definitions)
string(JOIN " " pc_mpi_cflags ${mpi_includes} ${mpi_definitions})
# Not every MPI in a folder of its own says how its library is to be found at run time.
foreach(library IN LISTS MPI_C_LIBRARIES)
  cmake_path(GET library PARENT_PATH folder)
  if(NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
    list(APPEND mpi_run_paths -Wl,-rpath,${folder})
  endif()
endforeach()
string(JOIN " " pc_mpi_libs ${MPI_C_LINK_FLAGS} ${mpi_run_paths} ${MPI_C_LIBRARIES})
configure_file(cmake/tutti.pc.in package/tutti.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/tutti.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
