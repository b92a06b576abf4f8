add_library(tutti_cli STATIC cli.c)
target_include_directories(tutti_cli PUBLIC .)
target_link_libraries(tutti_cli PUBLIC tutti::tutti m)

add_executable(monte-carlo monte-carlo.c)
target_link_libraries(monte-carlo PRIVATE tutti_cli)

add_executable(conjugate-gradient conjugate-gradient.c)
target_link_libraries(conjugate-gradient PRIVATE tutti_cli)

add_executable(user-ops user-ops.c)
target_link_libraries(user-ops PRIVATE tutti_cli)
if(TUTTI_HAVE_NVCC AND TARGET CUDA::cublas)
  target_sources(user-ops PRIVATE user-ops-gpu.cu)
  target_compile_definitions(user-ops PRIVATE WITH_CUDA)
  target_link_libraries(user-ops PRIVATE CUDA::cublas)
endif()

add_executable(random-field random-field/cells.c random-field/draft.c random-field/field.c random-field/main.c
                            random-field/npy.c random-field/plot.c random-field/problem.c random-field/table.c)
target_link_libraries(random-field PRIVATE tutti_cli)

add_executable(navier-stokes navier-stokes.c)
target_link_libraries(navier-stokes PRIVATE tutti_cli)
