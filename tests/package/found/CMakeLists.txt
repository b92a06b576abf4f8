cmake_minimum_required(VERSION 3.22)
project(found LANGUAGES C)

find_package(tutti 0.1 REQUIRED)

add_executable(monte-carlo ../monte-carlo.c ../cli.c)
target_link_libraries(monte-carlo PRIVATE tutti::tutti m)
