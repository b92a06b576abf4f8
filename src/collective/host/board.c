#include "collective/host/steps.h"

#include "collective/notes.h"
#include "collective/wait.h"
#include "collective/watch/life.h"

#include <sched.h>

static int64_t sheet_bytes(const tt_board *board, int ranks)
{
    return (int64_t)sizeof(tt_sheet) + TT_STAGES * board->stage_bytes +
           ranks * tt_board_queue_bytes(board);
}

tutti_status tt_board_make(tutti_comm *comm, int64_t *file_offset)
{
    tt_board *board = &comm->board;
    const int near = comm->host.layout.near;
    if (near == 1)
        return TUTTI_OK;
    board->sheet = calloc((size_t)near, sizeof(tt_sheet *));
    board->in = calloc((size_t)near, sizeof *board->in);
    board->out = calloc((size_t)near, sizeof *board->out);
    board->offsets = calloc((size_t)near, sizeof *board->offsets);
    if (!board->sheet || !board->in || !board->out || !board->offsets)
        return tt_out_of_memory("a communicator");

    /* Pages are used only when touched. At most 4 MiB of stages and 8 MiB of queues can be. */
    board->stage_bytes = tt_clamp(16 * TT_KIB * near, 256 * TT_KIB, TT_MIB);
    board->crate_bytes = tt_clamp(TT_MIB / near / TT_KIB, 1, 32) * TT_KIB;
    board->segment.bytes = sheet_bytes(board, near);
    TT_TRY(tt_arena_alloc(&comm->session->cpu->arena, &board->segment));
    *file_offset = board->segment.file_offset;
    /* Each post has its own page, which would otherwise fault in one of the first calls. */
    for (int k = 0; k < TT_POSTS; k++)
        ((tt_sheet *)board->segment.base)->post[k].chain = 0;
    return TUTTI_OK;
}

tutti_status tt_board_meet(tutti_comm *comm, int local, int64_t file_offset)
{
    tt_board *board = &comm->board;
    char *sheet = board->segment.base;
    if (!sheet)
        return TUTTI_OK;
    if (local != comm->host.layout.local)
        TT_TRY(tt_step_reach(comm, local, file_offset, board->segment.bytes, &sheet));
    board->sheet[local] = (tt_sheet *)sheet;
    return TUTTI_OK;
}

tutti_status tt_board_leave(tutti_comm *comm)
{
    tt_board *board = &comm->board;
    const tt_layout *layout = &comm->host.layout;
    if (!board->segment.base)
        return TUTTI_OK;
    for (int local = 0; local < layout->near; local++)
        atomic_fetch_add(&board->sheet[local]->departures, 1);
    tt_waiter waiter = tt_waiter_for_rank(comm, -1);
    while (atomic_load(&board->sheet[layout->local]->departures) < layout->near)
        TT_TRY(tt_waiter_pause(&waiter));
    board->left = true;
    return TUTTI_OK;
}

/* A peer that is writing is let finish. One that takes seconds over it has been stopped. */
void tt_board_withdraw(tutti_comm *comm)
{
    const tt_board *board = &comm->board;
    const tt_layout *layout = &comm->host.layout;
    const double end = tt_now() + 3;
    if (!board->segment.base)
        return;
    tt_board_end_writing(comm);
    atomic_store(&((tt_sheet *)board->segment.base)->withdrawn, true);
    /* Keeps later writes to the buffers behind the flag too, for the fence of a vouch. */
    atomic_thread_fence(memory_order_seq_cst);
    for (int local = 0; local < layout->near; local++)
        while (board->sheet[local] && atomic_load(&board->sheet[local]->writing) &&
               !tt_life_is_lost(comm->session, comm->session_rank[tt_near_rank(layout, local)]) &&
               tt_now() < end)
            sched_yield();
}

void tt_board_free(tutti_comm *comm)
{
    tt_board *board = &comm->board;
    /* Otherwise peers may still use it, and it goes with the arena. */
    if (board->left)
        tt_arena_free(&comm->session->cpu->arena, &board->segment);
    free(board->sheet);
    free(board->in);
    free(board->out);
    free(board->offsets);
}

tutti_status tt_board_vouch(tutti_comm *comm, int local)
{
    tt_waiter waiter = tt_waiter_for_rank(comm, tt_near_rank(&comm->host.layout, local));
    atomic_thread_fence(memory_order_acquire);
    /* The cause is on its way in a note, which ends the wait. */
    while (atomic_load_explicit(&comm->board.sheet[local]->withdrawn, memory_order_relaxed))
        TT_TRY(tt_waiter_pause(&waiter));
    return TUTTI_OK;
}

tutti_status tt_board_begin_writing(tutti_comm *comm)
{
    tt_sheet **sheet = comm->board.sheet;
    atomic_store_explicit(&sheet[comm->host.layout.local]->writing, true, memory_order_relaxed);
    /* With the fence of a withdrawal: one of the two ranks sees the other's flag. */
    atomic_thread_fence(memory_order_seq_cst);
    for (int local = 0; local < comm->host.layout.near; local++)
        if (atomic_load_explicit(&sheet[local]->withdrawn, memory_order_relaxed)) {
            tt_board_end_writing(comm);
            return tt_board_vouch(comm, local);
        }
    return TUTTI_OK;
}

void tt_board_end_writing(const tutti_comm *comm)
{
    atomic_thread_fence(memory_order_release);
    atomic_store_explicit(&((tt_sheet *)comm->board.segment.base)->writing, false,
                          memory_order_relaxed);
}

static tutti_status await_step(tutti_comm *comm, int local, uint64_t step)
{
    tt_post *post = &comm->board.sheet[local]->post[step % TT_POSTS];
    tt_waiter waiter = tt_waiter_for_rank(comm, tt_near_rank(&comm->host.layout, local));
    while (atomic_load_explicit(&post->step, memory_order_acquire) < step)
        TT_TRY(tt_waiter_pause(&waiter));
    return TUTTI_OK;
}

tutti_status tt_step_make_room(tutti_comm *comm, uint64_t wanted)
{
    for (int local = 0; local < comm->host.layout.near; local++)
        TT_TRY(await_step(comm, local, wanted));
    comm->board.reached = wanted;
    return TUTTI_OK;
}

tutti_status tt_step_await_slowly(tutti_comm *comm, int local)
{
    const tt_board *board = &comm->board;
    TT_TRY(await_step(comm, local, board->step));
    return board->sheet[local]->post[board->step % TT_POSTS].chain == comm->ledger.chain
               ? TUTTI_OK
               : tt_notes_inquire(comm);
}
