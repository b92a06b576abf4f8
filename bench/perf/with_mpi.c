#include "perf/perf.h"

#include <limits.h>
#include <string.h>

static MPI_Datatype type_of(tutti_type type)
{
    switch (type) {
    case TUTTI_I8: return MPI_INT8_T;
    case TUTTI_U8: return MPI_UINT8_T;
    case TUTTI_I32: return MPI_INT32_T;
    case TUTTI_U32: return MPI_UINT32_T;
    case TUTTI_I64: return MPI_INT64_T;
    case TUTTI_U64: return MPI_UINT64_T;
    case TUTTI_F32: return MPI_FLOAT;
    case TUTTI_F64: return MPI_DOUBLE;
    default: return MPI_DATATYPE_NULL;
    }
}

static const char *refusal(const job *j)
{
    if (type_of(j->type) == MPI_DATATYPE_NULL)
        return "floats narrower than 32 bits";
    return j->reduction > TUTTI_REDUCE_MAX ? "avg and mulsum"
           : j->count > INT_MAX            ? "more than 2^31 - 1 elements"
                                           : NULL;
}

/* MPI's broadcast has one buffer, so its root copies, as Tutti's does when it is out of place. */
static void broadcast(const job *j, MPI_Datatype type)
{
    MPI_Bcast(rank == j->root ? j->send : j->recv, (int)j->count, type, j->root, MPI_COMM_WORLD);
    if (rank == j->root && !j->in_place)
        memcpy(j->recv, j->send, (size_t)j->count * tutti_type_size(j->type));
}

static void issue(const job *j)
{
    MPI_Op reductions[] = {[TUTTI_REDUCE_SUM] = MPI_SUM,
                           [TUTTI_REDUCE_PROD] = MPI_PROD,
                           [TUTTI_REDUCE_MIN] = MPI_MIN,
                           [TUTTI_REDUCE_MAX] = MPI_MAX};
    MPI_Op op = reductions[j->reduction];
    MPI_Datatype type = type_of(j->type);
    MPI_Comm world = MPI_COMM_WORLD;
    const int count = (int)j->count;
    switch (j->collective) {
    case ALLREDUCE: MPI_Allreduce(j->send, j->recv, count, type, op, world); break;
    case REDUCE: MPI_Reduce(j->send, j->recv, count, type, op, j->root, world); break;
    case REDUCE_SCATTER: MPI_Reduce_scatter_block(j->send, j->recv, count, type, op, world); break;
    case SCAN: MPI_Scan(j->send, j->recv, count, type, op, world); break;
    case BROADCAST: broadcast(j, type); break;
    case ALLGATHER: MPI_Allgather(j->send, count, type, j->recv, count, type, world); break;
    case GATHER: MPI_Gather(j->send, count, type, j->recv, count, type, j->root, world); break;
    case SCATTER: MPI_Scatter(j->send, count, type, j->recv, count, type, j->root, world); break;
    case ALLTOALL: MPI_Alltoall(j->send, count, type, j->recv, count, type, world); break;
    default:
        MPI_Sendrecv(j->send, count, type, (rank + 1) % ranks, 0, j->recv, count, type,
                     (rank + ranks - 1) % ranks, 0, world, MPI_STATUS_IGNORE);
    }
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
    if (on_gpu())
        cli_usage_error("--vs mpi compares on the CPU; set TUTTI_BACKEND=cpu, or use --vs nccl");
    return (library){"mpi", refusal, issue, no_group, NULL, NULL, nothing, nothing, NULL, NULL};
}
