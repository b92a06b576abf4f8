set(here ${CMAKE_CURRENT_LIST_DIR})

# The tests use the shared library, and read a few of its structs.
add_library(faults-harness OBJECT ${here}/harness.c ${here}/spy.c conformance/support.c)
target_compile_definitions(faults-harness PUBLIC TUTTI_NO_CALL_SITES)
target_include_directories(faults-harness PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(faults-harness PUBLIC tutti::tutti PkgConfig::CMOCKA PkgConfig::HWLOC m ${CMAKE_DL_LIBS})

add_executable(faults ${here}/main.c ${here}/aftermath.c ${here}/deadlines.c ${here}/mismatches.c ${here}/queues.c ${here}/watchdog.c)
add_executable(faults-victim ${here}/victim.c)
add_executable(faults-stalls ${here}/stalls.c)
add_executable(faults-allocations ${here}/allocations.c ${here}/refuse.c)
target_compile_definitions(faults-allocations PRIVATE EIGHT_GPUS="${CMAKE_CURRENT_SOURCE_DIR}/placement/eight-gpus.xml")
set_target_properties(faults-allocations PROPERTIES ENABLE_EXPORTS ON) # for the CUDA module
foreach(program faults faults-victim faults-stalls faults-allocations)
  target_link_libraries(${program} PRIVATE faults-harness)
endforeach()

add_executable(faults-interposed ${here}/interposed.c ${here}/refuse.c preload/support.c)
target_link_libraries(faults-interposed PRIVATE MPI::MPI_C PkgConfig::HWLOC Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(faults-interposed tutti-mpi mock-driver)
if(NOT TUTTI_SANITIZE) # whose library would have to be preloaded too
  add_job(faults/cpu/interposer ${here}/starve-interposer ${PROJECT_BINARY_DIR})
  set_tests_properties(faults/cpu/interposer PROPERTIES LABELS extra)
endif()

# Some lists grow only past eight ranks.
add_job(faults/cpu/9:1/allocations ${job} cpu 9 1 $<TARGET_FILE:faults-allocations> 0 large-fft)
set_tests_properties(faults/cpu/9:1/allocations PROPERTIES LABELS extra)

foreach(nodes 1 2)
  add_job(faults/cpu/4:${nodes}/stalls ${job} cpu 4 ${nodes} $<TARGET_FILE:faults-stalls> 45)
  set_tests_properties(faults/cpu/4:${nodes}/stalls PROPERTIES LABELS extra)
endforeach()

set(faults $<TARGET_FILE:faults>)
set(lose_rank ${here}/lose-rank $<TARGET_FILE_DIR:faults>)
foreach(backend cpu cuda)
  foreach(layout 3:1 4:2)
    string(REPLACE ":" ";" ranks_and_nodes ${layout})
    add_job(faults/${backend}/${layout} ${job} ${backend} ${ranks_and_nodes} ${faults})
    foreach(fault kill exit)
      add_job(faults/${backend}/${layout}/${fault} ${lose_rank} ${backend} ${ranks_and_nodes} ${fault})
    endforeach()
  endforeach()
  foreach(fault kill-early kill-last)
    add_job(faults/${backend}/4:2/${fault} ${lose_rank} ${backend} 4 2 ${fault} lone)
  endforeach()
  add_job(faults/${backend}/3:1/allocations ${job} ${backend} 3 1 $<TARGET_FILE:faults-allocations> 2
          everyday communication large-fft mismatches)
  add_job(faults/${backend}/records ${here}/records $<TARGET_FILE_DIR:faults> ${backend})
  add_job(faults/${backend}/3:3/kill ${lose_rank} ${backend} 3 3 kill lone)
  add_job(faults/${backend}/cut ${CMAKE_CURRENT_SOURCE_DIR}/cluster/bed --seconds 120 ${lose_rank} ${backend} 4 2 cut)
endforeach()

add_job(faults/cpu/4:2/allocations ${job} cpu 4 2 $<TARGET_FILE:faults-allocations> 0)
# Each refusal takes a new communicator, which with NCCL takes a second.
add_job(faults/cuda/4:2/allocations ${job} cuda 4 2 $<TARGET_FILE:faults-allocations> 0 everyday communication dfft bands)
add_job(faults/cuda/2:1/allocations ${job} cuda 2 1 $<TARGET_FILE:faults-allocations> 0)

foreach(layout 3:1 4:2)
  string(REPLACE ":" ";" ranks_and_nodes ${layout})
  add_job(faults/cuda/${layout}/time-sliced ${job} --no-mps cuda ${ranks_and_nodes} ${faults})
  foreach(fault kill-late stop-late)
    add_job(faults/cuda/${layout}/${fault} ${lose_rank} cuda ${ranks_and_nodes} ${fault})
  endforeach()
endforeach()
