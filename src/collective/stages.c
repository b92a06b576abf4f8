/* Cuts a collective into near and far stages. The choices depend only on the signature and the
 * layout, so all ranks make the same ones. */
#include "collective/stages.h"

static tutti_status run_alone(tt_fabric *fabric, const tt_call *call)
{
    if (!tt_call_receives(call, 0))
        return TUTTI_OK;
    const char *from = tt_element(call, &call->send, tt_block_start(&call->send, 0));
    char *to = tt_element(call, &call->recv, tt_block_start(&call->recv, 0));
    const int64_t count = tt_block_count(&call->send, 0);
    tt_number factor;
    return tt_patterns[call->pattern].reduces
               ? tt_fabric_finish(fabric, tt_combine_for(call, count, &factor), from, to)
               : tt_fabric_copy(fabric, to, from, count * tt_size_of(call->type));
}

tutti_status tt_near_stage(tt_fabric *fabric, const tt_call *call)
{
    return fabric->layout.near == 1 ? run_alone(fabric, call) : fabric->ops->near(fabric, call);
}

static bool has_native(const tt_fabric *fabric, const tt_call *call)
{
    return fabric->ops->has_native && fabric->ops->has_native(fabric, call);
}

bool tt_fabric_is_native(const tt_fabric *fabric, const tt_call *call)
{
    return fabric->layout.islands > 1 && fabric->layout.widest == 1 && has_native(fabric, call);
}

static tutti_status connect_all(tt_fabric *fabric)
{
    return fabric->ops->connect_all ? fabric->ops->connect_all(fabric) : TUTTI_OK;
}

tt_team tt_far_team(tt_fabric *fabric, int stand_in)
{
    const tt_layout *layout = &fabric->layout;
    const bool stands_in = layout->local_of[stand_in] != 0;
    return (tt_team){.fabric = fabric,
                     .size = layout->islands,
                     .me = layout->island,
                     .members = stands_in ? layout->leaders : layout->lane,
                     .stand_in = stands_in ? stand_in : 0,
                     .stand_in_place = layout->island_of[stand_in]};
}

tutti_status tt_far_stage(tt_fabric *fabric, const tt_call *call, int stand_in)
{
    if (fabric->layout.local_of[stand_in] == 0 && has_native(fabric, call))
        return fabric->ops->native(fabric, call);
    const tt_team team = tt_far_team(fabric, stand_in);
    return tt_team_run(&team, call);
}

static tutti_status barrier(tt_fabric *fabric, const tt_call *call)
{
    TT_TRY(tt_near_stage(fabric, call));
    if (fabric->layout.local == 0) {
        char *token = NULL;
        TT_TRY(tt_heap_area(fabric->heap, TT_AREA_PARTIAL, &token));
        TT_TRY(tt_far_stage(fabric,
                            &(tt_call){.pattern = TT_ALLREDUCE,
                                       .type = TUTTI_U32, /* any bits add with no trap */
                                       .count = 1,
                                       .send = tt_one_block(token, 1),
                                       .recv = tt_one_block(token, 1)},
                            0));
    }
    return tt_near_stage(fabric, call);
}

tt_call tt_stage_of(const tt_call *call, tt_pattern pattern, bool first)
{
    tt_call stage = *call;
    stage.pattern = pattern;
    if (call->reduction == TUTTI_REDUCE_AVG && tt_type_in(call->type, TT_INTEGERS) == first)
        stage.reduction = TUTTI_REDUCE_SUM;
    return stage;
}

static tutti_status broadcast_near(tt_fabric *fabric, const tt_call *call, int root)
{
    return tt_near_stage(fabric, &(tt_call){.pattern = TT_BROADCAST,
                                            .type = call->type,
                                            .root = root,
                                            .count = call->count,
                                            .send = call->recv,
                                            .recv = call->recv});
}

static tutti_status allreduce_by_leaders(tt_fabric *fabric, const tt_call *call)
{
    const tt_call near = tt_stage_of(call, TT_REDUCE, true);
    tt_call far = tt_stage_of(call, TT_ALLREDUCE, false);
    far.send = call->recv;
    TT_TRY(tt_near_stage(fabric, &near));
    if (fabric->layout.local == 0)
        TT_TRY(tt_far_stage(fabric, &far, 0));
    return broadcast_near(fabric, call, 0);
}

/* Every rank of a node takes a slice across the network, so that all its cores work. */
static tutti_status allreduce_by_lanes(tt_fabric *fabric, const tt_call *call)
{
    const tt_layout *layout = &fabric->layout;
    const tt_side slices =
        tt_slices(call->recv.base, call->count, layout->near, tt_call_grain(call));
    const tt_side mine =
        tt_one_block(tt_element(call, &slices, tt_block_start(&slices, layout->local)),
                     tt_block_count(&slices, layout->local));
    tt_call near = tt_stage_of(call, TT_REDUCE_SCATTER, true),
            far = tt_stage_of(call, TT_ALLREDUCE, false);
    near.count = slices.count;
    near.send = slices;
    near.send.base = call->send.base;
    near.recv = far.send = far.recv = mine;
    far.count = mine.count;
    TT_TRY(tt_near_stage(fabric, &near));
    TT_TRY(tt_far_stage(fabric, &far, 0));
    return tt_near_stage(fabric, &(tt_call){.pattern = TT_ALLGATHER,
                                            .type = call->type,
                                            .count = slices.count,
                                            .send = mine,
                                            .recv = slices});
}

int tt_speaker(const tt_layout *layout, int root)
{
    return layout->island_of[root] == layout->island ? layout->local_of[root] : 0;
}

static tutti_status reduce(tt_fabric *fabric, const tt_call *call)
{
    const tt_layout *layout = &fabric->layout;
    const int64_t piece = TT_AREA_BYTES / tt_size_of(call->type);
    char *partial = NULL;
    TT_TRY(tt_heap_area(fabric->heap, TT_AREA_PARTIAL, &partial));
    for (int64_t first = 0; first < call->count; first += piece) {
        const tt_call part = tt_call_part(call, first, piece);
        tt_call near = tt_stage_of(&part, TT_REDUCE, true),
                far = tt_stage_of(&part, TT_REDUCE, false);
        near.root = tt_speaker(layout, call->root);
        far.root = layout->island_of[call->root];
        near.recv = far.send = tt_one_block(partial, part.count);
        TT_TRY(tt_near_stage(fabric, &near));
        if (layout->local == near.root)
            TT_TRY(tt_far_stage(fabric, &far, call->root));
    }
    return TUTTI_OK;
}

static tutti_status broadcast(tt_fabric *fabric, const tt_call *call)
{
    const tt_layout *layout = &fabric->layout;
    tt_call far = *call;
    far.root = layout->island_of[call->root];
    if (layout->local == tt_speaker(layout, call->root))
        TT_TRY(tt_far_stage(fabric, &far, call->root));
    return broadcast_near(fabric, call, tt_speaker(layout, call->root));
}

/* The islands are equal runs of ranks, so each one's blocks are one block of the far stage. */
static tutti_status allgather(tt_fabric *fabric, const tt_call *call)
{
    const tt_layout *layout = &fabric->layout;
    const int64_t share = call->count * layout->near;
    tt_call near = *call, far = *call, whole = *call;
    near.pattern = TT_GATHER;
    near.recv.base = tt_element(call, &call->recv, share * layout->island);
    far.send = tt_one_block(near.recv.base, share);
    far.count = far.recv.count = far.recv.pitch = share;
    whole.count = share * layout->islands;
    whole.recv = tt_one_block(call->recv.base, whole.count);
    TT_TRY(tt_near_stage(fabric, &near));
    if (layout->local == 0)
        TT_TRY(tt_far_stage(fabric, &far, 0));
    return broadcast_near(fabric, &whole, 0);
}

tutti_status tt_fabric_run(tt_fabric *fabric, const tt_call *call)
{
    const tt_layout *layout = &fabric->layout;
    if (layout->islands == 1)
        return tt_near_stage(fabric, call);
    if (call->pattern == TT_BARRIER)
        return barrier(fabric, call);
    const tt_staging bundled = fabric->backend->device ? NULL : tt_bundled_staging(layout, call);
    if (bundled)
        return bundled(fabric, call);
    if (layout->widest == 1)
        return tt_far_stage(fabric, call, 0);

    if (call->pattern == TT_ALLREDUCE && tt_call_is_associative(call))
        return layout->even && !fabric->backend->device &&
                       call->count * tt_size_of(call->type) > TT_SMALL_MESSAGE
                   ? allreduce_by_lanes(fabric, call)
                   : allreduce_by_leaders(fabric, call);
    if (call->pattern == TT_ALLGATHER && !call->ragged && layout->even && layout->consecutive)
        return allgather(fabric, call);

    const bool staged = call->pattern == TT_BROADCAST ||
                        (call->pattern == TT_REDUCE && tt_call_is_associative(call));
    if (!staged || layout->local_of[call->root] != 0)
        TT_TRY(connect_all(fabric));
    if (staged)
        return call->pattern == TT_BROADCAST ? broadcast(fabric, call) : reduce(fabric, call);
    const tt_team all = tt_team_of_all(fabric);
    return tt_team_run(&all, call);
}
