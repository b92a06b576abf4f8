/* Broadcasts and allgathers among a node's ranks: a source shows its data once, and all copy it. */
#include "collective/host/steps.h"

#include "collective/team.h"

typedef struct {
    tutti_comm *comm;
    const tt_call *call;
    int me, first_source, sources;
    int64_t size;
} sharing;

/* The kth source, in an order that differs from rank to rank. */
static int source(const sharing *s, int k)
{
    return s->sources == 1 ? s->first_source : (s->me + 1 + k) % s->sources;
}

static int64_t bytes_from(const sharing *s, int local)
{
    return tt_block_count(&s->call->recv, s->sources == 1 ? 0 : local) * s->size;
}

static char *target_for(const sharing *s, int local)
{
    return tt_element(s->call, &s->call->recv,
                      tt_block_start(&s->call->recv, s->sources == 1 ? 0 : local));
}

static void copy(void *to, const void *from, int64_t bytes)
{
    if (bytes > 0 && to != from)
        memcpy(to, from, (size_t)bytes);
}

static tutti_status share_at_once(const sharing *s, int64_t longest)
{
    tt_board *board = &s->comm->board;
    const bool sends = tt_call_sends(s->call, s->me);
    TT_TRY(tt_step_begin(s->comm, sends && longest > TT_POST_BYTES));
    if (sends)
        copy(tt_board_payload(board, s->me, board->step, longest), s->call->send.base,
             bytes_from(s, s->me));
    tt_step_post_payload(s->comm, sends ? longest : 0);
    if (sends)
        copy(target_for(s, s->me), s->call->send.base, bytes_from(s, s->me));
    TT_TRY(s->sources > 1 ? tt_step_await_first(s->comm, s->sources)
           : sends        ? TUTTI_OK
                          : tt_step_await(s->comm, s->first_source));
    for (int k = 0; k < s->sources; k++)
        if (source(s, k) != s->me)
            copy(target_for(s, source(s, k)),
                 tt_board_payload(board, source(s, k), board->step, longest),
                 bytes_from(s, source(s, k)));
    return TUTTI_OK;
}

/* Takes a source's whole block if it can be mapped, and else this round's piece from its stage. */
static tutti_status take(const sharing *s, int local, int64_t first, int64_t piece)
{
    tt_board *board = &s->comm->board;
    int64_t *offset = &board->offsets[local];
    if (first > 0 && *offset != TT_STAGED)
        return TUTTI_OK;
    TT_TRY(tt_step_await(s->comm, local));
    memcpy(offset, tt_board_payload(board, local, board->step, sizeof *offset), sizeof *offset);
    if (*offset == TT_STAGED) {
        copy(tt_advance(target_for(s, local), first), tt_board_stage(board, local, board->step),
             tt_min(piece, bytes_from(s, local) - first));
        return TUTTI_OK;
    }
    char *block = NULL;
    TT_TRY(tt_step_reach(s->comm, local, *offset, bytes_from(s, local), &block));
    copy(target_for(s, local), block, bytes_from(s, local));
    return tt_board_vouch(s->comm, local);
}

static tutti_status share_in_rounds(const sharing *s, int64_t longest)
{
    tutti_comm *comm = s->comm;
    tt_board *board = &comm->board;
    const char *data = s->call->send.base;
    const int64_t bytes = tt_call_sends(s->call, s->me) ? bytes_from(s, s->me) : 0;
    /* Short pieces let readers start early, but with many sources each round is a barrier. */
    const int64_t shortest = (s->sources > 2 ? 128 : 16) * TT_KIB;
    const int64_t piece =
        tt_min(board->stage_bytes, tt_max(shortest, tt_round_up(longest / 8, TT_CACHE_LINE)));
    const int64_t mine = bytes ? tt_heap_file_offset(comm->host.heap, data) : 0;
    bool staged = true, mapped = false;
    board->offsets[s->me] = mine;
    for (int64_t first = 0; first < longest && staged; first += piece) {
        TT_TRY(tt_step_begin(comm, mine == TT_STAGED));
        if (mine == TT_STAGED)
            copy(tt_board_stage(board, s->me, board->step), data + first,
                 tt_min(piece, bytes - first));
        memcpy(tt_board_payload(board, s->me, board->step, sizeof mine), &mine, sizeof mine);
        tt_step_post(comm);
        if (bytes && (mine == TT_STAGED || first == 0))
            copy(target_for(s, s->me) + first, data + first,
                 mine == TT_STAGED ? tt_min(piece, bytes - first) : bytes);
        staged = false;
        for (int k = 0; k < s->sources; k++) {
            if (source(s, k) != s->me)
                TT_TRY(take(s, source(s, k), first, piece));
            *(board->offsets[source(s, k)] == TT_STAGED ? &staged : &mapped) = true;
        }
    }
    /* A source's own buffer must stay as it is until all have read it. */
    return mapped ? tt_step_empty(comm, bytes && mine != TT_STAGED) : TUTTI_OK;
}

tutti_status tt_near_share(tutti_comm *comm, const tt_call *call)
{
    const bool all = call->pattern == TT_ALLGATHER;
    const sharing s = {comm,
                       call,
                       comm->host.layout.local,
                       all ? 0 : call->root,
                       all ? comm->host.layout.near : 1,
                       tt_size_of(call->type)};
    const int64_t longest = call->count * s.size;
    /* A stage with one reader saves nothing, and a queue may do without the copy into it. */
    if (s.sources == 2 && longest >= 128 * TT_KIB) {
        const tt_team pair = tt_team_of_island(&comm->host, &comm->host.layout);
        return tt_team_move(&pair, call);
    }
    /* Staging costs a copy, but lets the root of a broadcast go on at once. */
    return longest <= (all ? 16 : 64) * TT_KIB ? share_at_once(&s, longest)
                                               : share_in_rounds(&s, longest);
}
