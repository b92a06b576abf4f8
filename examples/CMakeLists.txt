add_library(tutti_cli STATIC cli.c)
target_include_directories(tutti_cli PUBLIC .)
target_link_libraries(tutti_cli PUBLIC tutti::tutti m)

add_executable(monte-carlo monte-carlo.c)
target_link_libraries(monte-carlo PRIVATE tutti_cli)
