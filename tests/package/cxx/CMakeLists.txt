# A project with no C of its own.
cmake_minimum_required(VERSION 3.22)
project(cxx LANGUAGES CXX)

find_package(tutti REQUIRED)

add_executable(headers ../headers.c)
set_source_files_properties(../headers.c PROPERTIES LANGUAGE CXX)
set_target_properties(headers PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
target_compile_options(headers PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Werror)
target_link_libraries(headers PRIVATE tutti::tutti)
