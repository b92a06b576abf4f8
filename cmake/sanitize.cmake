# Puts every later target under AddressSanitizer, with its leak check, and UndefinedBehaviorSanitizer.
set(sanitizers -fsanitize=address,undefined)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${sanitizers};-fno-sanitize-recover=all;-fno-omit-frame-pointer>")
add_link_options(${sanitizers})
if(CMAKE_C_COMPILER_ID STREQUAL "Clang")
  # By default it links the run-time only into programs, and the libraries may have no undefined symbol.
  execute_process(COMMAND ${CMAKE_C_COMPILER} --print-runtime-dir OUTPUT_VARIABLE runtimes OUTPUT_STRIP_TRAILING_WHITESPACE)
  add_link_options(-shared-libsan LINKER:-rpath,${runtimes})
endif()

add_library(tutti_sanitizer_hooks STATIC tests/sanitize/hooks.c)
target_link_libraries(tutti_sanitizer_hooks PRIVATE MPI::MPI_C)
target_link_options(tutti_sanitizer_hooks INTERFACE
                    LINKER:--undefined=__wrap_MPI_Init,--wrap=MPI_Init,--wrap=MPI_Init_thread,--wrap=MPI_Finalize)
link_libraries($<BUILD_INTERFACE:$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:tutti_sanitizer_hooks>>)
