#include "spy.h"

#include <mpi.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

struct spies spy;

int MPI_Comm_get_parent(MPI_Comm *parent)
{
    if (spy.set_up)
        spy.set_up();
    return PMPI_Comm_get_parent(parent);
}

int MPI_Ibarrier(MPI_Comm comm, MPI_Request *request)
{
    if (spy.tear_down)
        spy.tear_down();
    return PMPI_Ibarrier(comm, request);
}

int MPI_Issend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    if (spy.note && tag == 0)
        spy.note(dest);
    return PMPI_Issend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    if (spy.receive)
        spy.receive(buf);
    return PMPI_Irecv(buf, count, datatype, source, tag, comm, request);
}

int madvise(void *addr, size_t len, int advice)
{
    if (spy.forget_pages && advice == MADV_DONTNEED)
        spy.forget_pages(addr, len);
    return (int)syscall(SYS_madvise, addr, len, advice);
}
