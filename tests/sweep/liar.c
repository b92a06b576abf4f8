/* An MPI_Scan of floats whose last result is wrong. */
#include <mpi.h>

int MPI_Scan(const void *send, void *recv, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    const int code = PMPI_Scan(send, recv, count, type, op, comm);
    if (type == MPI_FLOAT && count > 0)
        ((float *)recv)[count - 1] += 1;
    return code;
}
