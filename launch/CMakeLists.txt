add_subdirectory(info)

add_executable(tutti-rank rank/daemon.c rank/main.c rank/mps.c)
set_target_properties(tutti-rank PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/tutti)

# tutti-run finds its parts from its own place, so an installed tree can move.
function(write_tutti_run folder lib_from_bin libexec_from_bin)
  configure_file(tutti-run.in ${folder}/tutti-run @ONLY)
endfunction()
write_tutti_run(${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ../lib ../libexec)
file(RELATIVE_PATH installed_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH installed_libexec ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR})
write_tutti_run(${CMAKE_CURRENT_BINARY_DIR}/installed ${installed_lib} ${installed_libexec})

install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/installed/tutti-run TYPE BIN)
install(TARGETS tutti-rank DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/tutti)
install(FILES gpu-job.sbatch cpu-job.sbatch acceptance.sbatch DESTINATION ${CMAKE_INSTALL_DATADIR}/tutti/slurm)
