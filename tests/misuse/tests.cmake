add_executable(misuse misuse/collectives.c misuse/local.c misuse/main.c misuse/queue.c misuse/set_up.c misuse/views.c
                      conformance/support.c)
target_include_directories(misuse PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(misuse PRIVATE tutti::tutti PkgConfig::CMOCKA m ${CMAKE_DL_LIBS})

add_executable(threads misuse/threads.c)
target_link_libraries(threads PRIVATE tutti::tutti Threads::Threads m)

set(threads ${CMAKE_CURRENT_LIST_DIR}/threads $<TARGET_FILE:threads>)
foreach(backend cpu cuda)
  add_job(misuse/${backend} ${CMAKE_CURRENT_LIST_DIR}/run ${PROJECT_BINARY_DIR} ${backend})
  add_job(threads/${backend}/1:1 ${threads} ${backend} 1 1)
endforeach()
add_job(threads/cpu/3:2 ${threads} cpu 3 2)
