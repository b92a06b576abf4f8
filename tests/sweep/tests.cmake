if(TUTTI_PROGRAMS)
  add_library(sweep-liar MODULE sweep/liar.c)
  target_link_libraries(sweep-liar PRIVATE MPI::MPI_C)
  foreach(backend cpu cuda)
    add_job(sweep/${backend} python3 ${CMAKE_CURRENT_LIST_DIR}/check.py ${job} ${backend}
                             $<TARGET_FILE:tutti-bench> $<TARGET_FILE:sweep-liar>)
  endforeach()
endif()
