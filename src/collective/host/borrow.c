#include "collective/host/borrow.h"

#include "collective/host/steps.h"
#include "collective/run.h"

tutti_status tt_blocks_borrow(const tt_collective *op, char **blocks)
{
    tutti_comm *comm = op->comm;
    const int64_t each = op->bytes / comm->size,
                  own = tt_heap_file_offset(comm->host.heap, op->send.view.data);
    _Static_assert(sizeof own == sizeof *blocks, "offsets arrive in the place of the addresses");
    TT_TRY(tt_host_allgather(comm, &own, sizeof own, blocks));
    for (int peer = 0; peer < comm->size; peer++)
        if (peer != comm->rank)
            TT_TRY(tt_step_reach(comm, comm->host.layout.local_of[peer],
                                 (intptr_t)blocks[peer] + comm->rank * each, each, &blocks[peer]));
    blocks[comm->rank] = tt_advance(op->send.view.data, comm->rank * each);
    return TUTTI_OK;
}

tutti_status tt_blocks_return(tutti_comm *comm)
{
    for (int local = 0; local < comm->size; local++)
        if (local != comm->host.layout.local)
            TT_TRY(tt_board_vouch(comm, local));
    return tt_host_barrier(comm);
}
