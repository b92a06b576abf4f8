file(GLOB kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*)
add_custom_command(OUTPUT kernel_sources.c
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=kernel_sources.c "-DFILES=${kernels}" -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${kernels} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake VERBATIM)

# From a description to machine code. The tests run this part where there is no GPU.
add_library(tutti_cuda_compiler OBJECT cache.c chain_form.c compile.c emit.c emit_lines.c emit_nodes.c kernel_sources.c lines_form.c)
target_link_libraries(tutti_cuda_compiler PUBLIC tutti_internal CUDA::nvrtc m)

add_library(tutti-cuda MODULE fft.c fft_plans.c kernels.c memory.c module.c movers.c queue.c scan.c tasks.c views.c wires.c)
target_link_libraries(tutti-cuda PRIVATE tutti_cuda_compiler tutti_core CUDA::cuda_driver CUDA::cufft tutti_nccl Threads::Threads)
target_link_options(tutti-cuda PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--no-undefined)
# The linker's stand-in for the driver must not be found at run time.
get_filename_component(nccl_folder ${NCCL_LIBRARY} DIRECTORY)
set_target_properties(tutti-cuda PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH OFF
                                            INSTALL_RPATH "${CUDAToolkit_LIBRARY_DIR};${nccl_folder}")

if(TARGET CUDA::curand)
  add_library(tutti-curand MODULE sequences.c)
  target_link_libraries(tutti-curand PRIVATE tutti_internal CUDA::curand)
  set_target_properties(tutti-curand PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${CUDAToolkit_LIBRARY_DIR}")
endif()
