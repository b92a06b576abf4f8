# libtutti-mpi
