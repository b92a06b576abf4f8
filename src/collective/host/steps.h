/* Taking steps on the board. */
#ifndef TT_COLLECTIVE_HOST_STEPS_H
#define TT_COLLECTIVE_HOST_STEPS_H

#include "collective/comm.h"

/* Posted in place of an offset in a rank's arena, for a buffer that lies elsewhere. */
enum { TT_STAGED = -1 };

tutti_status tt_step_make_room(tutti_comm *comm, uint64_t wanted);

tutti_status tt_step_await_slowly(tutti_comm *comm, int local);

/* Starts the next step, once its post, and its stage if it is to be `staged`, may be written. */
static inline tutti_status tt_step_begin(tutti_comm *comm, bool staged)
{
    tt_board *board = &comm->board;
    const uint64_t step = ++board->step, ring = staged ? TT_STAGES : TT_POSTS;
    /* Waiting for more than is needed makes the next few steps free. */
    return step < board->reached + ring ? TUTTI_OK : tt_step_make_room(comm, step - ring / 2);
}

static inline void tt_step_post(tutti_comm *comm)
{
    tt_board *board = &comm->board;
    tt_post *post = &board->sheet[comm->host.layout.local]->post[board->step % TT_POSTS];
    board->only_reads = true;
    post->chain = comm->ledger.chain;
    atomic_store_explicit(&post->step, board->step, memory_order_release);
}

/* Waits for a near rank's post of this step, and checks that it has made the same calls. */
static inline tutti_status tt_step_await(tutti_comm *comm, int local)
{
    const tt_board *board = &comm->board;
    tt_post *post = &board->sheet[local]->post[board->step % TT_POSTS];
    if (atomic_load_explicit(&post->step, memory_order_acquire) != board->step ||
        post->chain != comm->ledger.chain)
        return tt_step_await_slowly(comm, local);
    /* It is ahead, so its next post may be there too. If it waits for nothing, so may the payload.
     */
    const char *next = (const char *)&board->sheet[local]->post[(board->step + 1) % TT_POSTS];
    for (ptrdiff_t line = 0; line < (board->only_reads ? 3 : 1); line++)
        __builtin_prefetch(next + line * TT_CACHE_LINE);
    return TUTTI_OK;
}

static inline void tt_step_take_back(const void *line)
{
#ifdef __x86_64__
    __asm__ volatile("prefetchw %0" ::"m"(*(const char *)line));
#else
    __builtin_prefetch(line, 1);
#endif
}

/* Posts a step whose payload has `bytes`. The next is likely to be as long, so its cache lines are
 * taken back from their readers now, off the critical path. */
static inline void tt_step_post_payload(tutti_comm *comm, int64_t bytes)
{
    tt_board *board = &comm->board;
    const int me = comm->host.layout.local;
    const char *next = tt_board_payload(board, me, board->step + 1, bytes);
    tt_step_post(comm);
    board->only_reads = bytes == 0;
    if (bytes)
        tt_step_take_back(&board->sheet[me]->post[(board->step + 1) % TT_POSTS]);
    for (size_t at = TT_CACHE_LINE - offsetof(tt_post, payload);
         (int64_t)at < bytes && bytes <= 8 * TT_KIB; at += TT_CACHE_LINE)
        tt_step_take_back(next + at);
}

/* Pushes what this rank has posted out to the shared cache, where a reader finds it sooner. */
static inline void tt_step_hand_over(const char *payload, int64_t bytes)
{
#ifdef __x86_64__
    for (int64_t at = 0; at < bytes && bytes <= TT_POST_BYTES; at += TT_CACHE_LINE)
        __asm__ volatile(
            ".byte 0x0f, 0x1c, 0x00" ::"a"(payload + at)); /* cldemote; older CPUs ignore it */
#else
    (void)payload, (void)bytes;
#endif
}

/* The same for the ranks 0 to `ranks` - 1. */
static inline tutti_status tt_step_await_first(tutti_comm *comm, int ranks)
{
    tt_board *board = &comm->board;
    const int me = comm->host.layout.local;
    for (int local = 0; local < ranks && ranks > 2; local++)
        __builtin_prefetch(&board->sheet[local]->post[board->step % TT_POSTS]);
    for (int local = 0; local < ranks; local++)
        if (local != me)
            TT_TRY(tt_step_await(comm, local));
    if (ranks == comm->host.layout.near)
        board->reached = board->step;
    return TUTTI_OK;
}

/* A step with nothing to say, after which this rank waits for the others' if it `waits`. */
static inline tutti_status tt_step_empty(tutti_comm *comm, bool waits)
{
    TT_TRY(tt_step_begin(comm, false));
    tt_step_post(comm);
    return waits ? tt_step_await_first(comm, comm->host.layout.near) : TUTTI_OK;
}

/* Maps `bytes` at an offset in a near rank's arena. */
static inline tutti_status tt_step_reach(tutti_comm *comm, int local, int64_t offset, int64_t bytes,
                                         char **address)
{
    return tt_peer_arena_reach(&tt_peer_of(comm, tt_near_rank(&comm->host.layout, local))->arena,
                               offset, bytes, address);
}

tutti_status tt_near_reduce(tutti_comm *comm, const tt_call *call);

/* Both set `taken`, and leave a call that they do not take to the queues. */
tutti_status tt_near_gather(tutti_comm *comm, const tt_call *call, bool *taken);
tutti_status tt_near_scatter(tutti_comm *comm, const tt_call *call, bool *taken);

/* Whether tt_pairs_run can run a gatherv, scatterv or alltoallv. All ranks say the same. */
bool tt_pairs_suit(const tt_collective *op);

/* Checks its counts and moves its short blocks. Unless that leaves `rest->count` 0, `rest` is the
 * op without those, and is valid until the communicator's next collective. */
tutti_status tt_pairs_run(const tt_collective *op, tt_collective *rest);

/* Names a pair of ranks that differ in a count of the current v-form. This rank receives. */
__attribute__((cold)) tutti_status tt_pair_mismatch(tutti_comm *comm, int sender, int64_t sent,
                                                    int64_t expected);

/* A broadcast or an allgather. */
tutti_status tt_near_share(tutti_comm *comm, const tt_call *call);

#endif
