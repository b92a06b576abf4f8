/* The collectives that take counts. entries.c includes this once for each width of count. */

#define UNIFORM(buffer, type, count)                                                               \
    {                                                                                              \
        buffer, type, count, NULL, NULL                                                            \
    }
#define RAGGED(buffer, type, counts, displacements)                                                \
    {                                                                                              \
        buffer, type, 0, counts, displacements                                                     \
    }

ENTRY NAME(MPI_Bcast)(void *buffer, COUNT count, MPI_Datatype type, int root, MPI_Comm comm)
{
    INTERCEPT(NAME(PMPI_Bcast)(RECVBUF, count, type, root, comm), TM_BCAST, .root = root,
              .recv = UNIFORM(buffer, type, count));
}

ENTRY NAME(MPI_Reduce)(const void *send, void *recv, COUNT count, MPI_Datatype type, MPI_Op op,
                       int root, MPI_Comm comm)
{
    INTERCEPT(NAME(PMPI_Reduce)(SENDBUF, RECVBUF, count, type, op, root, comm), TM_REDUCE, .op = op,
              .root = root, .send = UNIFORM(send, type, count), .recv = UNIFORM(recv, type, count));
}

#define DEFINE_REDUCTION(function, id)                                                             \
    ENTRY NAME(function)(const void *send, void *recv, COUNT count, MPI_Datatype type, MPI_Op op,  \
                         MPI_Comm comm)                                                            \
    {                                                                                              \
        INTERCEPT(NAME(P##function)(SENDBUF, RECVBUF, count, type, op, comm), id, .op = op,        \
                  .send = UNIFORM(send, type, count), .recv = UNIFORM(recv, type, count));         \
    }
DEFINE_REDUCTION(MPI_Allreduce, TM_ALLREDUCE)
DEFINE_REDUCTION(MPI_Scan, TM_SCAN)
DEFINE_REDUCTION(MPI_Exscan, TM_EXSCAN)
DEFINE_REDUCTION(MPI_Reduce_scatter_block, TM_REDUCE_SCATTER_BLOCK)

ENTRY NAME(MPI_Reduce_scatter)(const void *send, void *recv, const COUNT counts[],
                               MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    INTERCEPT(NAME(PMPI_Reduce_scatter)(SENDBUF, RECVBUF, counts, type, op, comm),
              TM_REDUCE_SCATTER, .op = op, .send = RAGGED(send, type, counts, NULL),
              .recv = UNIFORM(recv, type, 0));
}

#define DEFINE_AMONG_ALL(function, id)                                                             \
    ENTRY NAME(function)(const void *send, COUNT send_count, MPI_Datatype send_type, void *recv,   \
                         COUNT recv_count, MPI_Datatype recv_type, MPI_Comm comm)                  \
    {                                                                                              \
        INTERCEPT(NAME(P##function)(SENDBUF, send_count, send_type, RECVBUF, recv_count,           \
                                    recv_type, comm),                                              \
                  id, .send = UNIFORM(send, send_type, send_count),                                \
                  .recv = UNIFORM(recv, recv_type, recv_count));                                   \
    }
DEFINE_AMONG_ALL(MPI_Allgather, TM_ALLGATHER)
DEFINE_AMONG_ALL(MPI_Alltoall, TM_ALLTOALL)

#define DEFINE_ROOTED(function, id)                                                                \
    ENTRY NAME(function)(const void *send, COUNT send_count, MPI_Datatype send_type, void *recv,   \
                         COUNT recv_count, MPI_Datatype recv_type, int root, MPI_Comm comm)        \
    {                                                                                              \
        INTERCEPT(NAME(P##function)(SENDBUF, send_count, send_type, RECVBUF, recv_count,           \
                                    recv_type, root, comm),                                        \
                  id, .root = root, .send = UNIFORM(send, send_type, send_count),                  \
                  .recv = UNIFORM(recv, recv_type, recv_count));                                   \
    }
DEFINE_ROOTED(MPI_Gather, TM_GATHER)
DEFINE_ROOTED(MPI_Scatter, TM_SCATTER)

ENTRY NAME(MPI_Allgatherv)(const void *send, COUNT send_count, MPI_Datatype send_type, void *recv,
                           const COUNT counts[], const DISPLACEMENT places[],
                           MPI_Datatype recv_type, MPI_Comm comm)
{
    INTERCEPT(NAME(PMPI_Allgatherv)(SENDBUF, send_count, send_type, RECVBUF, counts, places,
                                    recv_type, comm),
              TM_ALLGATHERV, .send = UNIFORM(send, send_type, send_count),
              .recv = RAGGED(recv, recv_type, counts, places));
}

ENTRY NAME(MPI_Gatherv)(const void *send, COUNT send_count, MPI_Datatype send_type, void *recv,
                        const COUNT counts[], const DISPLACEMENT places[], MPI_Datatype recv_type,
                        int root, MPI_Comm comm)
{
    INTERCEPT(NAME(PMPI_Gatherv)(SENDBUF, send_count, send_type, RECVBUF, counts, places, recv_type,
                                 root, comm),
              TM_GATHERV, .root = root, .send = UNIFORM(send, send_type, send_count),
              .recv = RAGGED(recv, recv_type, counts, places));
}

ENTRY NAME(MPI_Scatterv)(const void *send, const COUNT counts[], const DISPLACEMENT places[],
                         MPI_Datatype send_type, void *recv, COUNT recv_count,
                         MPI_Datatype recv_type, int root, MPI_Comm comm)
{
    INTERCEPT(NAME(PMPI_Scatterv)(SENDBUF, counts, places, send_type, RECVBUF, recv_count,
                                  recv_type, root, comm),
              TM_SCATTERV, .root = root, .send = RAGGED(send, send_type, counts, places),
              .recv = UNIFORM(recv, recv_type, recv_count));
}

ENTRY NAME(MPI_Alltoallv)(const void *send, const COUNT send_counts[],
                          const DISPLACEMENT send_places[], MPI_Datatype send_type, void *recv,
                          const COUNT recv_counts[], const DISPLACEMENT recv_places[],
                          MPI_Datatype recv_type, MPI_Comm comm)
{
    INTERCEPT(NAME(PMPI_Alltoallv)(SENDBUF, send_counts, send_places, send_type, RECVBUF,
                                   recv_counts, recv_places, recv_type, comm),
              TM_ALLTOALLV, .send = RAGGED(send, send_type, send_counts, send_places),
              .recv = RAGGED(recv, recv_type, recv_counts, recv_places));
}
