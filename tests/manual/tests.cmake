set(here ${CMAKE_CURRENT_LIST_DIR})

add_job(manual/headers python3 -B ${here}/reference.py Headers)
add_job(manual/links python3 -B ${here}/reference.py Links)
add_job(manual/names python3 -B ${here}/reference.py Names)
add_job(manual/layers python3 -B ${here}/reference.py Layers)
add_job(manual/chart ${PROJECT_SOURCE_DIR}/scripts/chart --check)
foreach(backend cpu cuda)
  if(NOT TUTTI_SANITIZE) # a program that is built as the manual says cannot load that library
    add_job(manual/${backend}/samples ${CMAKE_COMMAND} -E env MPICC=${MPI_C_COMPILER}
            python3 -B ${here}/samples.py $<TARGET_FILE_DIR:tutti> ${backend})
  endif()
  if(TARGET navier-stokes)
    add_job(manual/${backend}/navier-stokes python3 ${here}/navier-stokes.py $<TARGET_FILE:navier-stokes> ${backend})
  endif()
endforeach()
