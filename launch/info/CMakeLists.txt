# The findings are apart, so that tests can give them jobs that need GPUs.
add_library(tutti_info_findings OBJECT census.c findings.c)
target_include_directories(tutti_info_findings PUBLIC ${PROJECT_SOURCE_DIR}/launch)
target_link_libraries(tutti_info_findings PUBLIC tutti::tutti)

add_executable(tutti-info checks.c job.c json.c main.c table.c world.c ../diagnose.c ../flight_records.c)
target_include_directories(tutti-info PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tutti-info PRIVATE tutti_info_findings)
install(TARGETS tutti-info)
