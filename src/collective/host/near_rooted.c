/* Gathers and scatters among a node's ranks, where the board does better than a queue for each. */
#include "collective/host/steps.h"

#define SMALL (4 * TT_KIB) /* in a block of a gather, or in all of a scatter */

static void copy_own_block(const tt_call *call, int root)
{
    const bool gathers = call->pattern == TT_GATHER;
    char *to = tt_element(call, &call->recv, gathers ? tt_block_start(&call->recv, root) : 0);
    const char *from =
        tt_element(call, &call->send, gathers ? 0 : tt_block_start(&call->send, root));
    if (to != from)
        memcpy(to, from, (size_t)(call->count * tt_size_of(call->type)));
}

/* The root fetches all the posts at once, and tells nobody that it has. */
static tutti_status gather_posts(tutti_comm *comm, const tt_call *call, int64_t bytes)
{
    const tt_board *board = &comm->board;
    const int me = comm->host.layout.local, ranks = comm->host.layout.near;
    TT_TRY(tt_step_begin(comm, me != call->root && bytes > TT_POST_BYTES));
    if (me != call->root)
        memcpy(tt_board_payload(board, me, board->step, bytes), call->send.base, (size_t)bytes);
    tt_step_post_payload(comm, me != call->root ? bytes : 0);
    if (me != call->root)
        return TUTTI_OK;
    copy_own_block(call, me);
    TT_TRY(tt_step_await_first(comm, ranks));
    for (int local = 0; local < ranks; local++)
        if (local != me)
            memcpy(tt_element(call, &call->recv, tt_block_start(&call->recv, local)),
                   tt_board_payload(board, local, board->step, bytes), (size_t)bytes);
    return TUTTI_OK;
}

/* If the root's buffer can be mapped, all ranks write their blocks into it at the same time. */
static tutti_status gather_in_place(tutti_comm *comm, const tt_call *call, int64_t bytes,
                                    bool *taken)
{
    const tt_board *board = &comm->board;
    const int me = comm->host.layout.local;
    int64_t offset = me == call->root ? tt_heap_file_offset(comm->host.heap, call->recv.base) : -1;
    TT_TRY(tt_step_begin(comm, false));
    memcpy(tt_board_payload(board, me, board->step, sizeof offset), &offset, sizeof offset);
    tt_step_post(comm);
    if (me != call->root)
        TT_TRY(tt_step_await(comm, call->root));
    memcpy(&offset, tt_board_payload(board, call->root, board->step, sizeof offset), sizeof offset);
    *taken = offset >= 0;
    if (!*taken)
        return TUTTI_OK;
    if (me == call->root) {
        copy_own_block(call, me);
        return tt_step_empty(comm, true);
    }
    char *block = NULL;
    TT_TRY(tt_board_begin_writing(comm));
    TT_TRY(tt_step_reach(comm, call->root, offset + me * bytes, bytes, &block));
    memcpy(block, call->send.base, (size_t)bytes);
    tt_board_end_writing(comm);
    return tt_step_empty(comm, false);
}

tutti_status tt_near_gather(tutti_comm *comm, const tt_call *call, bool *taken)
{
    const int64_t bytes = call->count * tt_size_of(call->type);
    *taken = true;
    return bytes <= SMALL ? gather_posts(comm, call, bytes)
                          : gather_in_place(comm, call, bytes, taken);
}

/* The root posts all the blocks together. Larger ones are as quickly read from the queues. */
tutti_status tt_near_scatter(tutti_comm *comm, const tt_call *call, bool *taken)
{
    const tt_board *board = &comm->board;
    const int me = comm->host.layout.local;
    const int64_t bytes = call->count * tt_size_of(call->type),
                  all = bytes * comm->host.layout.near;
    *taken = all <= SMALL;
    if (!*taken)
        return TUTTI_OK;
    TT_TRY(tt_step_begin(comm, me == call->root && all > TT_POST_BYTES));
    char *payload = tt_board_payload(board, call->root, board->step, all);
    if (me == call->root)
        memcpy(payload, call->send.base, (size_t)all);
    tt_step_post_payload(comm, me == call->root ? all : 0);
    if (me == call->root) {
        copy_own_block(call, me);
        return TUTTI_OK;
    }
    TT_TRY(tt_step_await(comm, call->root));
    memcpy(call->recv.base, payload + me * bytes, (size_t)bytes);
    return TUTTI_OK;
}
