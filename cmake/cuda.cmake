# Sets TUTTI_HAVE_CUDA, and with it the target tutti_nccl.
set(TUTTI_HAVE_CUDA OFF)
if(NOT TUTTI_CUDA)
  return()
endif()

find_package(CUDAToolkit 12.6.77 QUIET) # 12.6 Update 2, whose cuFFT is the first with LTO callbacks
if(CUDAToolkit_FOUND)
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS $ENV{NCCL_HOME}/include ${CUDAToolkit_INCLUDE_DIRS})
  find_library(NCCL_LIBRARY nccl HINTS $ENV{NCCL_HOME}/lib ${CUDAToolkit_LIBRARY_DIR})
endif()

if(TARGET CUDA::cuda_driver AND TARGET CUDA::nvrtc AND TARGET CUDA::cufft AND NCCL_INCLUDE_DIR AND NCCL_LIBRARY)
  set(TUTTI_HAVE_CUDA ON)
  add_library(tutti_nccl UNKNOWN IMPORTED)
  set_target_properties(tutti_nccl PROPERTIES IMPORTED_LOCATION ${NCCL_LIBRARY}
                                              INTERFACE_INCLUDE_DIRECTORIES ${NCCL_INCLUDE_DIR})
  message(STATUS "Tutti: building the CPU and CUDA backends (CUDA ${CUDAToolkit_VERSION})")
elseif(TUTTI_CUDA STREQUAL "AUTO")
  message(STATUS "Tutti: building only the CPU backend; CUDA needs its toolkit (12.6 Update 2 or later) and NCCL")
else()
  message(FATAL_ERROR "TUTTI_CUDA needs the CUDA toolkit 12.6 Update 2 or later (set CUDAToolkit_ROOT) and NCCL (set NCCL_HOME)")
endif()
