cmake_minimum_required(VERSION 3.22)
project(fetched LANGUAGES C)

include(FetchContent)
FetchContent_Declare(tutti GIT_REPOSITORY ${URL} GIT_TAG main)
FetchContent_MakeAvailable(tutti)

# Tutti's own example has this name too, and must stay out of the way.
add_executable(monte-carlo ../monte-carlo.c ../cli.c)
target_link_libraries(monte-carlo PRIVATE tutti::tutti m)
