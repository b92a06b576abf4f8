include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_FLAGS -fsanitize=thread)
check_c_source_compiles("int main(void) { return 0; }" TUTTI_HAVE_TSAN)
unset(CMAKE_REQUIRED_FLAGS)
if(TUTTI_SANITIZE OR NOT TUTTI_HAVE_TSAN)
  add_job(model/protocol sh -c "echo 'skipped: it needs ThreadSanitizer, and no other' && exit 77")
  return()
endif()

# The library once more, for the CPU alone. It is not optimised, which keeps every access and compiles soonest.
add_library(model_flags INTERFACE)
target_compile_options(model_flags INTERFACE -fsanitize=thread -g1)
target_link_libraries(model_flags INTERFACE tutti_internal PkgConfig::HWLOC PkgConfig::FFTW Threads::Threads ${CMAKE_DL_LIBS})

add_library(model_library OBJECT ${TUTTI_CPU_SOURCES})
target_compile_definitions(model_library PRIVATE TT_ISA=base)
target_compile_options(model_library PRIVATE -O0 -w "SHELL:-include ${CMAKE_CURRENT_LIST_DIR}/orders.h")
target_link_libraries(model_library PRIVATE model_flags)

add_executable(model model/exports.c model/model.c model/orders.c model/threads.c)
target_link_libraries(model PRIVATE model_library model_flags mix)
target_link_options(model PRIVATE -fsanitize=thread LINKER:--wrap=mmap,--wrap=munmap,--wrap=madvise)

add_job(model/protocol ${CMAKE_CURRENT_LIST_DIR}/check $<TARGET_FILE:model>)
