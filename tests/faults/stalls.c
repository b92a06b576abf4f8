/* usage: mpirun -n N faults-stalls TRIALS
 * In each trial the ranks repeat a collective, and one of them stalls wherever it happens to be
 * until the others have timed out and reused their buffers. No call may succeed with a wrong value,
 * and nothing may write to a buffer once its call has failed. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REUSED = 0x55 };

typedef enum {
    ALLREDUCE,
    REDUCE,
    SCAN,
    REDUCE_SCATTER,
    BROADCAST,
    ALLGATHER,
    GATHER,
    SCATTER,
    ALLTOALL,
    KINDS
} kind;

/* Returns how many elements of `y` this rank gets, and sets the value of each. All inputs are 1. */
static int64_t result_of(kind which, int64_t block, int32_t *value)
{
    *value = which == SCAN ? rank + 1 : which <= REDUCE_SCATTER ? ranks : 1;
    if (rank > 0 && (which == REDUCE || which == GATHER))
        return 0;
    return which == REDUCE_SCATTER || which == SCATTER ? block : block * ranks;
}

static tutti_status call(tutti_comm *comm, kind which, tutti_view x, tutti_view y, int64_t block)
{
    tutti_recorder *own = tutti_comm_recorder(comm);
    const tutti_view x_block = tutti_view_slice(x, 0, 0, block),
                     y_block = tutti_view_slice(y, 0, 0, block);
    switch (which) {
    case ALLREDUCE: return tutti_allreduce(own, comm, x, y, TUTTI_SUM);
    case REDUCE: return tutti_reduce(own, comm, x, y, TUTTI_SUM, 0);
    case SCAN: return tutti_scan(own, comm, x, y, TUTTI_SUM);
    case REDUCE_SCATTER: return tutti_reduce_scatter(own, comm, x, y_block, TUTTI_SUM);
    case BROADCAST: return tutti_broadcast(own, comm, x, y, 0);
    case ALLGATHER: return tutti_allgather(own, comm, x_block, y);
    case GATHER: return tutti_gather(own, comm, x_block, y, 0);
    case SCATTER: return tutti_scatter(own, comm, x, y_block, 0);
    default: return tutti_alltoall(own, comm, x, y);
    }
}

static void repeat_until_failure(tutti_comm *comm, kind which, tutti_view x, tutti_view y,
                                 int64_t block)
{
    int32_t wanted = 0, *out = y.data;
    const int64_t count = result_of(which, block, &wanted);
    for (int64_t k = 0; k < block * ranks; k++)
        ((int32_t *)x.data)[k] = 1;
    /* The barrier keeps a rank that only sends from running ahead. */
    while (call(comm, which, x, y, block) == TUTTI_OK) {
        for (int64_t k = 0; k < count; k += 256) {
            CLOSE(out[k], wanted, 0);
            out[k] = 0;
        }
        if (tutti_barrier(tutti_comm_recorder(comm), comm) != TUTTI_OK)
            return;
    }
}

static void try_stall(uint64_t *seed, kind which)
{
    const int64_t block = (int64_t)1 << (12 + choose(seed, 8));
    const size_t bytes = (size_t)(block * ranks) * sizeof(int32_t);
    const int staller = (int)choose(seed, ranks);
    const bool plain = choose(seed, 3) == 0;
    tutti_comm *comm = NULL;
    tutti_view both[2];
    describe("collective %d, blocks of %lld, rank %d stalls, %s memory", which, (long long)block,
             staller, plain ? "plain" : "shared");
    OK(tutti_comm_create(MPI_COMM_WORLD, NULL, &comm));
    for (int k = 0; k < 2; k++) {
        OK(tutti_alloc(comm, TUTTI_I32, block * ranks, &both[k]));
        both[k].data = plain ? host_array(1, bytes) : both[k].data;
    }
    MPI_Barrier(MPI_COMM_WORLD);
    set_deadlines(comm, 0.1, 0);
    if (rank == staller)
        stall_soon(0.6);
    repeat_until_failure(comm, which, both[0], both[1], block);
    SAYS("timed out");
    for (int k = 0; k < 2; k++)
        memset(both[k].data, REUSED, bytes);
    call_off_stall();
    MPI_Barrier(MPI_COMM_WORLD);
    for (size_t k = 0; k < 2 * bytes; k++)
        if (((char *)both[k / bytes].data)[k % bytes] != REUSED)
            FAIL("byte %zu was written after the failure", k);
    REFUSED(tutti_comm_destroy(comm), TUTTI_ERR_TIMEOUT, NULL);
    release_all();
}

int main(int argc, char **argv)
{
    uint64_t seed = 1;
    const long trials = argc > 1 ? strtol(argv[1], NULL, 10) : KINDS;
    start_job();
    for (long trial = 0; trial < trials; trial++)
        try_stall(&seed, (kind)(trial % KINDS));
    if (rank == 0)
        printf("%ld stalls did no harm\n", trials);
    OK(tutti_comm_destroy(world));
    MPI_Finalize();
    return 0;
}
