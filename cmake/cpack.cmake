# `cpack` packs the installed tree as a tarball and, where dpkg's tools are, as a .deb.
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
set(CPACK_GENERATOR TGZ)
if(DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_FILE_NAME tutti-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Tutti developers" CACHE STRING "The maintainer that the .deb names")
set(CPACK_PACKAGE_DESCRIPTION "Tutti records a step once, checks that the ranks agree, and replays it on GPUs or CPUs.")
set(CPACK_SOURCE_GENERATOR "") # `git archive` does that
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
if(TUTTI_MPI_FAMILY STREQUAL "Open MPI")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libopenmpi-dev, openmpi-bin")
else()
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libmpich-dev, mpich")
endif()
if(TUTTI_HAVE_CUDA)
  # dpkg-shlibdeps must find every library, and a build host has no driver. The linker's stand-in is
  # in no package's list of libraries, so the .deb also installs on a login node.
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${PROJECT_BINARY_DIR}/package/driver)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/package/driver)
  file(COPY_FILE ${CUDA_cuda_driver_LIBRARY} ${PROJECT_BINARY_DIR}/package/driver/libcuda.so.1)
endif()
include(CPack)
