/* The collectives that only move data. */
#include "collective/team.h"

static void add_block(tt_batch *batch, const tt_call *call, bool sending, int place)
{
    const tt_pattern_info *pattern = &tt_patterns[call->pattern];
    const tt_side *side = sending ? &call->send : &call->recv;
    const int block = (sending ? pattern->send : pattern->recv).blocks ? place : 0;
    tt_batch_add(batch, sending, place, tt_element(call, side, tt_block_start(side, block)),
                 tt_block_count(side, block));
}

/* Step k pairs each rank with those k places away, so no rank is everybody's first. */
tutti_status tt_team_move(const tt_team *team, const tt_call *call)
{
    const int me = team->me, size = team->size;
    const bool sends = tt_call_sends(call, me), receives = tt_call_receives(call, me);
    tt_batch batch;
    tt_batch_start(&batch, team, call->type);
    for (int k = call->but_self; k < size; k++) {
        const int to = me + k < size ? me + k : me + k - size,
                  from = me >= k ? me - k : me - k + size;
        if (sends && tt_call_receives(call, to))
            add_block(&batch, call, true, to);
        if (receives && tt_call_sends(call, from))
            add_block(&batch, call, false, from);
        if (k % TT_BATCH_PEERS == TT_BATCH_PEERS - 1)
            TT_TRY(tt_batch_run(&batch));
    }
    return tt_batch_run(&batch);
}

/* Adds the blocks of `places` places from `first` on, which lie end to end but may wrap around. */
static void add_run(tt_batch *batch, const tt_call *call, bool sending, int peer, int first,
                    int places)
{
    const tt_side *side = &call->recv;
    for (; places > 0; places -= batch->team->size - first, first = 0) {
        const int last = (int)tt_min(first + places, batch->team->size) - 1;
        int64_t count = 0;
        for (int place = first; place <= last; place++)
            count += tt_block_count(side, place);
        tt_batch_add(batch, sending, peer, tt_element(call, side, tt_block_start(side, first)),
                     count);
    }
}

/* An allgather in log n steps, in each of which the blocks that a rank has are doubled (Bruck). */
static tutti_status allgather_by_doubling(const tt_team *team, const tt_call *call)
{
    const int me = team->me, size = team->size;
    tt_batch batch;
    tt_batch_start(&batch, team, call->type);
    TT_TRY(tt_fabric_copy(team->fabric,
                          tt_element(call, &call->recv, tt_block_start(&call->recv, me)),
                          call->send.base, call->send.count * tt_size_of(call->type)));
    for (int have = 1; have < size; have *= 2) {
        const int more = (int)tt_min(have, size - have), next = (me + have) % size;
        add_run(&batch, call, true, (me - have + size) % size, me, more);
        add_run(&batch, call, false, next, next, more);
        TT_TRY(tt_batch_run(&batch));
    }
    return TUTTI_OK;
}

/* Moves a message between this rank and its parent, or its children, in a tree of two branches.
 * With a `pitch`, the message is the blocks of the lower one's branch. */
static tutti_status move_in_tree(const tt_team *team, const tt_call *call, bool with_parent,
                                 bool sending, const char *data, int64_t pitch)
{
    const int size = team->size, from_root = (team->me - call->root + size) % size;
    const int64_t span = tt_tree_span(from_root, size, 2);
    tt_batch batch;
    tt_batch_start(&batch, team, call->type);
    for (int64_t step = with_parent ? span : span / 2; step >= (with_parent ? span : 1);
         step /= 2) {
        const int64_t lower = with_parent ? from_root : from_root + step,
                      peer = with_parent ? from_root - step : lower;
        if (peer >= 0 && peer < size)
            tt_batch_add(&batch, sending, (int)((peer + call->root) % size), data + lower * pitch,
                         call->count * (pitch ? tt_min(step, size - lower) : 1));
    }
    return tt_batch_run(&batch);
}

tutti_status tt_team_relay(const tt_team *team, const tt_call *call, char *blocks)
{
    const bool down = call->pattern == TT_SCATTER;
    const int64_t pitch = call->count * tt_size_of(call->type);
    TT_TRY(move_in_tree(team, call, down, false, blocks, pitch));
    return move_in_tree(team, call, !down, true, blocks, pitch);
}

static tutti_status broadcast_down_tree(const tt_team *team, const tt_call *call)
{
    const char *data = team->me == call->root ? call->send.base : call->recv.base;
    TT_TRY(move_in_tree(team, call, true, false, data, 0));
    TT_TRY(move_in_tree(team, call, false, true, data, 0));
    return tt_fabric_copy(team->fabric, call->recv.base, data,
                          call->count * tt_size_of(call->type));
}

/* A large message is scattered and then gathered by all, so that the root sends it about twice. */
tutti_status tt_team_broadcast(const tt_team *team, const tt_call *call)
{
    if (team->size <= 3 || call->count * tt_size_of(call->type) <= TT_SMALL_MESSAGE * team->size)
        return broadcast_down_tree(team, call);
    tt_call step = *call;
    const tt_side slices = tt_slices(call->recv.base, call->count, team->size, tt_call_grain(call));
    step.pattern = TT_SCATTER;
    step.send = slices;
    step.send.base = call->send.base;
    step.recv = tt_one_block(tt_element(call, &slices, tt_block_start(&slices, team->me)),
                             tt_block_count(&slices, team->me));
    /* The root's buffer may be read-only, if it is its `send`. */
    tt_team others = *team;
    others.has_source = true;
    others.source = call->root;
    step.but_self = true;
    TT_TRY(tt_team_move(team, &step));
    if (team->me == call->root)
        TT_TRY(tt_fabric_copy(team->fabric, call->recv.base, call->send.base,
                              call->count * tt_size_of(call->type)));
    step.pattern = TT_ALLGATHER;
    step.send = step.recv;
    step.recv = slices;
    return tt_team_run(&others, &step);
}

tutti_status tt_team_run(const tt_team *team, const tt_call *call)
{
    if (tt_patterns[call->pattern].reduces)
        return tt_team_reduce(team, call);
    if (call->pattern == TT_BROADCAST)
        return tt_team_broadcast(team, call);
    if (call->pattern == TT_ALLGATHER && !call->ragged && team->size > TT_RADIX)
        return allgather_by_doubling(team, call);
    return tt_team_move(team, call);
}
