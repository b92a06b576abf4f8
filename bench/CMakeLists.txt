include(CheckCCompilerFlag)

set(cpu_baselines baseline/cpu.c baseline/cpu_local.c baseline/cpu_rows.c)
add_library(tutti_baselines STATIC ${cpu_baselines} steps/rows_data.c)
target_include_directories(tutti_baselines PUBLIC .)
target_link_libraries(tutti_baselines PUBLIC MPI::MPI_C PkgConfig::FFTW m)
check_c_compiler_flag(-march=native TUTTI_HAVE_MARCH_NATIVE)
set(TUTTI_BASELINE_FLAGS "$<$<BOOL:${TUTTI_HAVE_MARCH_NATIVE}>:-march=native>" CACHE STRING "Processor flags of the CPU baselines")
set_source_files_properties(${cpu_baselines} PROPERTIES COMPILE_OPTIONS "-O3;-ffp-contract=fast;-fno-math-errno;${TUTTI_BASELINE_FLAGS}")

if(TUTTI_HAVE_NVCC)
  target_sources(tutti_baselines PRIVATE baseline/gpu.cu baseline/gpu_local.cu baseline/gpu_rows.cu)
  target_compile_features(tutti_baselines PRIVATE cuda_std_17)
  target_compile_definitions(tutti_baselines PUBLIC BENCH_CUDA PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(tutti_baselines PUBLIC CUDA::cudart_static CUDA::cufft CUDA::curand tutti_nccl)
endif()

add_executable(tutti-bench tutti-bench.c steps/local.c steps/ours.c steps/rows.c steps/whole.c)
target_link_libraries(tutti-bench PRIVATE tutti_cli tutti_baselines)

add_executable(npb-ft npb-ft.c)
target_link_libraries(npb-ft PRIVATE tutti_cli tutti_baselines)

target_sources(tutti-bench PRIVATE steps/fft3d.c)
find_library(FFTW_MPI_LIBRARY fftw3_mpi HINTS ${FFTW_LIBRARY_DIRS})
find_path(FFTW_MPI_INCLUDE_DIR fftw3-mpi.h HINTS ${FFTW_INCLUDE_DIRS})
if(FFTW_MPI_LIBRARY AND FFTW_MPI_INCLUDE_DIR)
  target_sources(tutti-bench PRIVATE baseline/cpu_fft3d.c)
  target_include_directories(tutti-bench PRIVATE ${FFTW_MPI_INCLUDE_DIR})
  target_compile_definitions(tutti-bench PRIVATE BENCH_FFTW_MPI)
  target_link_libraries(tutti-bench PRIVATE ${FFTW_MPI_LIBRARY} PkgConfig::FFTW)
else()
  message(STATUS "Tutti: tutti-bench has no fft3d cases, whose baseline needs FFTW-MPI")
endif()
if(TUTTI_HAVE_NVCC)
  target_sources(tutti_baselines PRIVATE baseline/gpu_fft3d.cu)
  target_link_libraries(tutti_baselines PUBLIC CUDA::cufft)
endif()

add_executable(tutti-perf perf/data.c perf/json.c perf/main.c perf/options.c perf/plot.c perf/table.c
                          perf/with_mpi.c perf/with_nccl.c perf/with_tutti.c)
target_link_libraries(tutti-perf PRIVATE tutti_cli tutti_baselines)

add_executable(tutti-mpi-bench preload.c)
target_link_libraries(tutti-mpi-bench PRIVATE tutti-mpi tutti_cli tutti_baselines)

# tutti-perf takes its collective from its own name. A folder apart keeps these from hiding the real ones.
set(nccl_tests_folder ${PROJECT_BINARY_DIR}/libexec/tutti/nccl-tests)
file(MAKE_DIRECTORY ${nccl_tests_folder})
foreach(name all_reduce all_gather alltoall broadcast gather reduce reduce_scatter scatter sendrecv)
  file(CREATE_LINK ../../../bin/tutti-perf ${nccl_tests_folder}/${name}_perf SYMBOLIC)
endforeach()
include(sweep/sweep.cmake)
