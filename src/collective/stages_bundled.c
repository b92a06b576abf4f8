/* Collectives in which an island bundles its ranks' blocks, or reduces them, before they go far.
 * Bundles are made in the two halves of a staging area. */

#include "collective/stages.h"

#define HALF (TT_AREA_BYTES / 2)

/* A longer block is worth a message of its own, and a longer bundle is not worth sending twice. */
#define SHORT_BLOCK (16 * TT_KIB)
#define RELAYED_BUNDLE (8 * TT_KIB)

static tt_side blocks_at(char *base, int64_t count)
{
    return (tt_side){.base = base, .count = count, .pitch = count};
}

static tt_call moving(const tt_call *call, int root, int64_t count, char *send, char *recv)
{
    return (tt_call){.pattern = call->pattern,
                     .type = call->type,
                     .root = root,
                     .count = count,
                     .send = blocks_at(send, count),
                     .recv = blocks_at(recv, count)};
}

/* A table with a block for each rank. The steps are in blocks. */
typedef struct {
    char *base;
    int island_step, local_step, first_island;
} table;

static int turn_of(const tt_layout *layout, int island, int first)
{
    return island >= first ? island - first : island - first + layout->islands;
}

/* Copies `count` elements of each rank's block, from `first` on, into a table or out of it. */
static tutti_status sort_blocks(const tt_fabric *fabric, const tt_call *call, bool sending,
                                int64_t first, int64_t count, table t)
{
    const tt_layout *layout = &fabric->layout;
    const tt_side *side = sending ? &call->send : &call->recv;
    const int64_t bytes = count * tt_size_of(call->type);
    for (int rank = 0; rank < fabric->comm->size; rank++) {
        char *block = tt_element(call, side, tt_block_start(side, rank) + first);
        const int island = turn_of(layout, layout->island_of[rank], t.first_island);
        char *entry =
            t.base + bytes * (island * t.island_step + layout->local_of[rank] * t.local_step);
        TT_TRY(tt_fabric_copy(fabric, sending ? entry : block, sending ? block : entry, bytes));
    }
    return TUTTI_OK;
}

/* A gather or a scatter. Every island's bundle is as long as the widest one's. */
static tutti_status through_speakers(tt_fabric *fabric, const tt_call *call)
{
    const tt_layout *layout = &fabric->layout;
    const bool gathers = call->pattern == TT_GATHER, is_root = fabric->comm->rank == call->root;
    const int speaker = tt_speaker(layout, call->root);
    char *all = NULL;
    TT_TRY(tt_heap_area(fabric->heap, TT_AREA_PARTIAL, &all));
    const int64_t count = call->count * layout->widest;
    const int64_t bytes = count * tt_size_of(call->type);
    const int home = layout->island_of[call->root];
    const bool relayed = bytes <= RELAYED_BUNDLE;
    const table sorted = {all, layout->widest, 1, relayed ? home : 0};
    char *own = all + turn_of(layout, layout->island, sorted.first_island) * bytes;
    const tt_team speakers = tt_far_team(fabric, call->root);
    const tt_call near = moving(call, speaker, call->count, gathers ? call->send.base : own,
                                gathers ? own : call->recv.base);
    const tt_call far = moving(call, home, count, gathers ? own : all, gathers ? all : own);
    if (gathers)
        TT_TRY(tt_near_stage(fabric, &near));
    else if (is_root)
        TT_TRY(sort_blocks(fabric, call, true, 0, call->count, sorted));
    if (layout->local == speaker)
        TT_TRY(relayed ? tt_team_relay(&speakers, &far, all) : tt_team_move(&speakers, &far));
    if (!gathers)
        return tt_near_stage(fabric, &near);
    return is_root ? sort_blocks(fabric, call, false, 0, call->count, sorted) : TUTTI_OK;
}

/* Each rank collects all that its island has for its lane, and sends one message to each island. */
static tutti_status alltoall_by_lanes(tt_fabric *fabric, const tt_call *call)
{
    const int islands = fabric->layout.islands, near = fabric->layout.near;
    const int64_t bytes = call->count * tt_size_of(call->type);
    char *out = NULL;
    TT_TRY(tt_heap_area(fabric->heap, TT_AREA_PARTIAL, &out));
    char *in = out + HALF;
    const tt_call within = moving(call, 0, call->count * islands, out, in),
                  across = moving(call, 0, call->count * near, out, in);
    TT_TRY(sort_blocks(fabric, call, true, 0, call->count, (table){out, 1, islands, 0}));
    TT_TRY(tt_near_stage(fabric, &within));
    for (int local = 0; local < near; local++)
        TT_TRY(
            fabric->backend->ops->move(fabric->backend,
                                       &(tt_move){out + local * bytes, in + local * bytes * islands,
                                                  bytes, islands, near * bytes, bytes},
                                       1, NULL));
    TT_TRY(tt_far_stage(fabric, &across, 0));
    return sort_blocks(fabric, call, false, 0, call->count, (table){in, near, 1, 0});
}

/* Each rank reduces its island's inputs for its lane, so a block leaves an island just once. */
static tutti_status reduce_scatter_by_lanes(tt_fabric *fabric, const tt_call *call)
{
    const int islands = fabric->layout.islands;
    const int64_t piece = HALF / tt_size_of(call->type) / fabric->comm->size;
    char *sorted = NULL;
    TT_TRY(tt_heap_area(fabric->heap, TT_AREA_PARTIAL, &sorted));
    tt_call near = tt_stage_of(call, TT_REDUCE_SCATTER, true),
            far = tt_stage_of(call, TT_REDUCE_SCATTER, false);
    for (int64_t first = 0; first < call->count; first += piece) {
        far.count = tt_min(piece, call->count - first);
        near.count = far.count * islands;
        near.send = blocks_at(sorted, near.count);
        near.recv = tt_one_block(sorted + HALF, near.count);
        far.send = blocks_at(sorted + HALF, far.count);
        far.recv = tt_one_block(tt_element(call, &call->recv, first), far.count);
        TT_TRY(sort_blocks(fabric, call, true, first, far.count, (table){sorted, 1, islands, 0}));
        TT_TRY(tt_near_stage(fabric, &near));
        TT_TRY(tt_far_stage(fabric, &far, 0));
    }
    return TUTTI_OK;
}

/* The leaders scan their islands' totals, and each adds what came before to its own input. */
static tutti_status scan_part(tt_fabric *fabric, const tt_call *call, char *total, char *before)
{
    const tt_layout *layout = &fabric->layout;
    const bool carries = layout->local == 0 && layout->island > 0;
    tt_call step = *call;
    step.pattern = TT_REDUCE;
    step.root = 0;
    step.recv = tt_one_block(total, call->count);
    if (layout->island < layout->islands - 1) /* nobody needs the last total */
        TT_TRY(tt_near_stage(fabric, &step));
    step.pattern = TT_EXSCAN;
    step.send = step.recv;
    step.recv = tt_one_block(before, call->count);
    if (layout->local == 0)
        TT_TRY(tt_far_stage(fabric, &step, 0));
    if (!carries)
        return tt_near_stage(fabric, call);

    tt_combine add = tt_combine_for(call, call->count, NULL);
    const void *in[] = {before, call->send.base};
    void *out = total;
    add.arrays = (tt_arrays){.in = in, .out = &out, .inputs = 2, .outputs = 1};
    TT_TRY(fabric->backend->ops->combine(fabric->backend, &add));
    step.pattern = call->pattern;
    step.recv = call->recv;
    TT_TRY(tt_near_stage(fabric, &step));
    return call->pattern == TT_SCAN ? TUTTI_OK
                                    : tt_fabric_copy(fabric, call->recv.base, before,
                                                     call->count * tt_size_of(call->type));
}

static tutti_status scan_by_leaders(tt_fabric *fabric, const tt_call *call)
{
    const int64_t piece = HALF / tt_size_of(call->type);
    char *area = NULL;
    TT_TRY(tt_heap_area(fabric->heap, TT_AREA_PARTIAL, &area));
    for (int64_t first = 0; first < call->count; first += piece) {
        const tt_call part = tt_call_part(call, first, piece);
        TT_TRY(scan_part(fabric, &part, area, area + HALF));
    }
    return TUTTI_OK;
}

tt_staging tt_bundled_staging(const tt_layout *layout, const tt_call *call)
{
    const int64_t size = tt_size_of(call->type), bytes = call->count * size,
                  places = (int64_t)layout->islands * layout->widest;
    const bool is_short = bytes <= SHORT_BLOCK && bytes * places <= HALF;
    if (call->ragged)
        return NULL;
    if (call->pattern == TT_GATHER || call->pattern == TT_SCATTER)
        return is_short && (layout->widest > 1 || layout->islands > 3) ? through_speakers : NULL;
    if (layout->widest == 1)
        return NULL;
    if (call->pattern == TT_ALLTOALL)
        return is_short && layout->even ? alltoall_by_lanes : NULL;
    if (call->pattern == TT_REDUCE_SCATTER && tt_call_is_associative(call))
        return layout->even && size * places <= HALF ? reduce_scatter_by_lanes : NULL;
    return tt_call_scans_in_steps(call) && layout->consecutive &&
                   !tt_line_pays(layout->start[layout->islands], bytes)
               ? scan_by_leaders
               : NULL;
}
