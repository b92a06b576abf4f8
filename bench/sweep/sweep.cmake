# Adds --sweep to tutti-bench. Paths are from bench/.
set(cpu_tasks baseline/cpu_loops.c baseline/cpu_random.c baseline/cpu_transform.c)
get_source_file_property(baseline_options baseline/cpu.c COMPILE_OPTIONS)
# With -ffast-math, glibc offers its vector functions.
set_source_files_properties(${cpu_tasks} PROPERTIES COMPILE_OPTIONS "${baseline_options};-ffast-math")
target_sources(tutti_baselines PRIVATE ${cpu_tasks})
if(TUTTI_HAVE_NVCC)
  target_sources(tutti_baselines PRIVATE baseline/gpu_loops.cu baseline/gpu_random.cu baseline/gpu_transform.cu)
endif()

file(GLOB sweep_sources CONFIGURE_DEPENDS sweep/*.c)
target_sources(tutti-bench PRIVATE ${sweep_sources} steps/cases.c steps/contest.c
                                   perf/options.c perf/with_mpi.c perf/with_nccl.c perf/with_tutti.c)
target_compile_definitions(tutti-bench PRIVATE BENCH_INTERPOSER="$<TARGET_SONAME_FILE_NAME:tutti-mpi>")
add_dependencies(tutti-bench tutti-mpi)
foreach(program tutti-bench tutti-perf)
  target_link_libraries(${program} PRIVATE ${CMAKE_DL_LIBS})
endforeach()
