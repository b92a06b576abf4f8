# `run` compiles this itself, with Clang. The target is for the linter and for editors.
add_library(fuzz-zip OBJECT EXCLUDE_FROM_ALL fuzz/zip.c)
target_link_libraries(fuzz-zip PRIVATE tutti_internal)

if(NOT TUTTI_SANITIZE)
  add_job(fuzz/zip ${CMAKE_CURRENT_LIST_DIR}/run ${PROJECT_BINARY_DIR}/fuzz)
endif()
