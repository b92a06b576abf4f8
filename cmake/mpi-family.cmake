# Sets `result` to the binary interface of MPI::MPI_C. MPICH shares its own with MVAPICH, Intel MPI and Cray MPI.
function(tutti_mpi_family result)
  include(CheckSymbolExists)
  set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_C)
  set(CMAKE_REQUIRED_QUIET ON)
  check_symbol_exists(OPEN_MPI mpi.h tutti_has_open_mpi)
  if(tutti_has_open_mpi)
    set(${result} "Open MPI" PARENT_SCOPE)
  else()
    set(${result} MPICH PARENT_SCOPE)
  endif()
  unset(tutti_has_open_mpi CACHE) # the next run may have another MPI
endfunction()
