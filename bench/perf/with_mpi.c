#include "perf/perf.h"

#include <dlfcn.h>
#include <limits.h>
#include <string.h>

/* clang-format off */
#define CALLS(X)                                                                                   \
    X(Allreduce) X(Reduce) X(Reduce_scatter_block) X(Reduce_scatter) X(Scan) X(Exscan) X(Bcast)    \
    X(Allgather) X(Allgatherv) X(Gather) X(Gatherv) X(Scatter) X(Scatterv) X(Alltoall)             \
    X(Alltoallv) X(Barrier)
/* clang-format on */
#define MEMBER(name) __typeof__(MPI_##name) *name;
#define LINKED(name) MPI_##name,
#define LOADED(name) *(void **)&interposed.name = dlsym(handle, "MPI_" #name);

typedef struct {
    CALLS(MEMBER)
} entries;

static const entries linked = {CALLS(LINKED)};
static entries interposed;

static MPI_Datatype type_of(tutti_type type)
{
    switch (type) {
    case TUTTI_I32_LOC: return MPI_2INT;
    case TUTTI_F32_LOC: return MPI_FLOAT_INT;
    case TUTTI_I8: return MPI_INT8_T;
    case TUTTI_U8: return MPI_UINT8_T;
    case TUTTI_I16: return MPI_INT16_T;
    case TUTTI_I32: return MPI_INT32_T;
    case TUTTI_U32: return MPI_UINT32_T;
    case TUTTI_I64: return MPI_INT64_T;
    case TUTTI_U64: return MPI_UINT64_T;
    case TUTTI_F32: return MPI_FLOAT;
    case TUTTI_F64: return MPI_DOUBLE;
    case TUTTI_C64: return MPI_C_FLOAT_COMPLEX;
    case TUTTI_C128: return MPI_C_DOUBLE_COMPLEX;
    default: return MPI_DATATYPE_NULL;
    }
}

static const char *refusal(const job *j)
{
    if (type_of(j->type) == MPI_DATATYPE_NULL)
        return "floats narrower than 32 bits";
    return j->reduction == TUTTI_REDUCE_AVG || j->reduction == TUTTI_REDUCE_PREMUL_SUM
               ? "avg and mulsum"
           : j->count > INT_MAX ? "more than 2^31 - 1 elements"
                                : NULL;
}

/* MPI's broadcast has one buffer, so its root copies, as Tutti's does when it is out of place. */
static void broadcast(const entries *mpi, const job *j, MPI_Datatype type)
{
    mpi->Bcast(rank == j->root ? j->send : j->recv, (int)j->count, type, j->root, MPI_COMM_WORLD);
    if (rank == j->root && !j->in_place)
        memcpy(j->recv, j->send, (size_t)j->count * tutti_type_size(j->type));
}

static void issue_uneven(const entries *mpi, const job *j, MPI_Datatype type, MPI_Op op)
{
    MPI_Comm world = MPI_COMM_WORLD;
    const int *sizes = j->blocks->sizes, *places = j->blocks->places, own = sizes[rank];
    switch (j->collective) {
    case REDUCE_SCATTER: mpi->Reduce_scatter(j->send, j->recv, sizes, type, op, world); break;
    case ALLGATHER: mpi->Allgatherv(j->send, own, type, j->recv, sizes, places, type, world); break;
    case GATHER:
        mpi->Gatherv(j->send, own, type, j->recv, sizes, places, type, j->root, world);
        break;
    case SCATTER:
        mpi->Scatterv(j->send, sizes, places, type, j->recv, own, type, j->root, world);
        break;
    default: mpi->Alltoallv(j->send, sizes, places, type, j->recv, sizes, places, type, world);
    }
}

/* In place, it has only the collectives that have no root and two buffers of one size, and a
 * broadcast. */
static inline void issue_through(const entries *mpi, const job *j)
{
    MPI_Op reductions[] = {[TUTTI_REDUCE_SUM] = MPI_SUM,      [TUTTI_REDUCE_PROD] = MPI_PROD,
                           [TUTTI_REDUCE_MIN] = MPI_MIN,      [TUTTI_REDUCE_MAX] = MPI_MAX,
                           [TUTTI_REDUCE_AND] = MPI_BAND,     [TUTTI_REDUCE_OR] = MPI_BOR,
                           [TUTTI_REDUCE_XOR] = MPI_BXOR,     [TUTTI_REDUCE_MINLOC] = MPI_MINLOC,
                           [TUTTI_REDUCE_MAXLOC] = MPI_MAXLOC};
    MPI_Op op = reductions[j->reduction];
    MPI_Datatype type = type_of(j->type);
    MPI_Comm world = MPI_COMM_WORLD;
    const int count = (int)j->count;
    const void *send = j->in_place ? MPI_IN_PLACE : j->send;
    if (j->blocks) {
        issue_uneven(mpi, j, type, op);
        return;
    }
    switch (j->collective) {
    case ALLREDUCE: mpi->Allreduce(send, j->recv, count, type, op, world); break;
    case REDUCE: mpi->Reduce(send, j->recv, count, type, op, j->root, world); break;
    case REDUCE_SCATTER: mpi->Reduce_scatter_block(send, j->recv, count, type, op, world); break;
    case SCAN: mpi->Scan(send, j->recv, count, type, op, world); break;
    case EXSCAN: mpi->Exscan(send, j->recv, count, type, op, world); break;
    case BROADCAST: broadcast(mpi, j, type); break;
    case ALLGATHER: mpi->Allgather(send, count, type, j->recv, count, type, world); break;
    case GATHER: mpi->Gather(send, count, type, j->recv, count, type, j->root, world); break;
    case SCATTER: mpi->Scatter(send, count, type, j->recv, count, type, j->root, world); break;
    case ALLTOALL: mpi->Alltoall(send, count, type, j->recv, count, type, world); break;
    case BARRIER: mpi->Barrier(world); break;
    default:
        MPI_Sendrecv(send, count, type, (rank + 1) % ranks, 0, j->recv, count, type,
                     (rank + ranks - 1) % ranks, 0, world, MPI_STATUS_IGNORE);
    }
}

static void issue(const job *j)
{
    issue_through(&linked, j);
}

static void issue_interposed(const job *j)
{
    issue_through(&interposed, j);
}

static void no_group(bool begin)
{
    (void)begin;
}

static void nothing(void)
{
}

library mpi_library(void)
{
    return (library){"mpi", refusal, issue, no_group, NULL, NULL, nothing, nothing, NULL, NULL};
}

library interposed_library(void *handle)
{
    library made = mpi_library();
    CALLS(LOADED)
    made.issue = issue_interposed;
    return made;
}
