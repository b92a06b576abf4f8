/* The collectives that reduce. Inputs meet in the inbox, one row for each, and are reduced there in
 * the order of their ranks. */
#include "collective/team.h"

typedef struct {
    const tt_team *team;
    const tt_call *call;
    char *inbox;
    int64_t size;    /* of an element */
    const void *own; /* this rank's input, if it is left out of the inbox */
} job;

static tutti_status reduce_rows(const job *j, const tt_call *call, int rows, int64_t pitch,
                                int64_t count, int prefix, void *out)
{
    tt_backend *backend = j->team->fabric->backend;
    tt_number factor;
    tt_combine combine = tt_combine_for(call, count, &factor);
    const void *in[TT_FEW] = {j->inbox};
    for (int row = 0; j->own && row < rows; row++)
        in[row] = row == j->team->me ? j->own : j->inbox + row * pitch * j->size;
    combine.arrays = (tt_arrays){.in = in,
                                 .out = &out,
                                 .in_pitch = j->own ? 0 : pitch * j->size,
                                 .out_pitch = prefix == TT_TOTAL ? 0 : pitch * j->size,
                                 .inputs = rows,
                                 .outputs = prefix == TT_TOTAL ? 1 : rows,
                                 .prefix = prefix};
    return count ? backend->ops->combine(backend, &combine) : TUTTI_OK;
}

/* One step: each rank that gets a result is sent all the inputs for it. */
static tutti_status reduce_at_each(job *j)
{
    const tt_call *call = j->call;
    const int me = j->team->me, size = j->team->size;
    const int64_t pitch = tt_round_up(call->count, tt_call_grain(call));
    const int rows = tt_call_receives(call, me) ? tt_call_sources(call, me, size) : 0;
    tt_batch batch;
    tt_batch_start(&batch, j->team, call->type);
    j->own = call->send.base;
    for (int place = 0; place < size; place++) {
        if (place == me)
            continue;
        if (tt_call_receives(call, place) && me < tt_call_sources(call, place, size))
            tt_batch_add(&batch, true, place, call->send.base, call->count);
        if (place < rows)
            tt_batch_add(&batch, false, place, j->inbox + place * pitch * j->size, call->count);
    }
    TT_TRY(tt_batch_run(&batch));
    return rows ? reduce_rows(j, call, rows, pitch, call->count, TT_TOTAL, call->recv.base)
                : TUTTI_OK;
}

static tutti_status reduce_up_tree(const job *j)
{
    const tt_call *call = j->call;
    const tt_fabric *fabric = j->team->fabric;
    const int size = j->team->size, from_root = (j->team->me - call->root + size) % size;
    const int64_t span = tt_tree_span(from_root, size, TT_RADIX),
                  pitch = tt_round_up(call->count, tt_call_grain(call));
    tt_batch batch;
    tt_batch_start(&batch, j->team, call->type);

    /* An average scales at the leaves, or divides at the root. */
    tt_number factor;
    tt_combine own = tt_combine_for(call, call->count, &factor);
    tt_call sum = *call;
    if (call->reduction == TUTTI_REDUCE_AVG && (from_root || !own.divisor))
        sum.reduction = TUTTI_REDUCE_SUM;
    own.divisor = 0;
    TT_TRY(tt_fabric_finish(fabric, own, call->send.base, j->inbox));

    int rows = 1;
    for (int64_t step = 1; step < span; step *= TT_RADIX)
        for (int k = 1; k < TT_RADIX && from_root + k * step < size; k++)
            tt_batch_add(&batch, false, (int)((j->team->me + k * step) % size),
                         j->inbox + rows++ * pitch * j->size, call->count);
    TT_TRY(tt_batch_run(&batch));
    if (rows > 1)
        TT_TRY(reduce_rows(j, &sum, rows, pitch, call->count, TT_TOTAL,
                           from_root ? j->inbox : call->recv.base));
    if (from_root)
        tt_batch_add(&batch, true,
                     (int)((from_root - from_root % (span * TT_RADIX) + call->root) % size),
                     j->inbox, call->count);
    TT_TRY(tt_batch_run(&batch));
    if (call->pattern == TT_REDUCE)
        return TUTTI_OK;
    sum.pattern = TT_BROADCAST;
    sum.send = call->recv;
    return tt_team_broadcast(j->team, &sum);
}

/* A scan down the line of ranks, each of which sends its result on. */
static tutti_status scan_in_line(const job *j)
{
    const tt_call *call = j->call;
    const int me = j->team->me;
    const int64_t bytes = call->count * j->size;
    const bool inclusive = call->pattern == TT_SCAN, last = me == j->team->size - 1;
    tt_batch batch;
    tt_batch_start(&batch, j->team, call->type);
    if (me > 0)
        tt_batch_add(&batch, false, me - 1, j->inbox, call->count);
    TT_TRY(tt_batch_run(&batch));

    const void *in[] = {j->inbox, call->send.base};
    void *out = inclusive ? call->recv.base : j->inbox + tt_round_up(bytes, TT_CACHE_LINE);
    tt_combine add = tt_combine_for(call, call->count, NULL);
    add.arrays = (tt_arrays){.in = in + !me, .out = &out, .inputs = me ? 2 : 1, .outputs = 1};
    if (inclusive || !last)
        TT_TRY(j->team->fabric->backend->ops->combine(j->team->fabric->backend, &add));
    if (!last)
        tt_batch_add(&batch, true, me + 1, out, call->count);
    TT_TRY(tt_batch_run(&batch));
    return tt_fabric_copy(j->team->fabric, call->recv.base, j->inbox, me && !inclusive ? bytes : 0);
}

/* Brings block `me` of every rank's `blocks` into the inbox. Returns the rows as a side. */
static tutti_status collect_rows(job *j, tt_side blocks, tt_side *rows)
{
    /* Few enough rows can be listed one by one, which saves copying this rank's own. */
    const bool leaves_own = j->team->size <= TT_FEW && tt_call_prefix(j->call) == TT_TOTAL;
    j->own = leaves_own ? tt_element(j->call, &blocks, tt_block_start(&blocks, j->team->me)) : NULL;
    *rows = (tt_side){.base = j->inbox,
                      .count = tt_block_count(&blocks, j->team->me),
                      .pitch = tt_round_up(blocks.count, tt_call_grain(j->call))};
    return tt_team_move(j->team, &(tt_call){.pattern = TT_ALLTOALL,
                                            .but_self = leaves_own,
                                            .type = j->call->type,
                                            .send = blocks,
                                            .recv = *rows});
}

static tutti_status reduce_scatter(job *j, int64_t piece)
{
    const tt_call *call = j->call;
    for (int64_t first = 0; first < call->count; first += piece) {
        tt_side blocks = call->send, rows;
        blocks.base = tt_element(call, &blocks, first);
        blocks.count = tt_min(piece, call->count - first);
        blocks.skipped += first;
        TT_TRY(collect_rows(j, blocks, &rows));
        TT_TRY(reduce_rows(j, call, j->team->size, rows.pitch, rows.count, TT_TOTAL,
                           tt_element(call, &call->recv, first)));
    }
    return TUTTI_OK;
}

/* Each rank reduces one slice, and then the slices go to whoever gets them. */
static tutti_status reduce_slices(job *j)
{
    const tt_call *call = j->call;
    const int me = j->team->me, size = j->team->size, prefix = tt_call_prefix(call);
    /* Very short slices would cost more in messages than they save in arithmetic. */
    const int64_t grain =
        tt_max(tt_call_grain(call), tt_min(TT_KIB, TT_AREA_BYTES / size / 4) / j->size);
    tt_side slices = tt_slices(call->send.base, call->count, size, grain), rows;
    TT_TRY(collect_rows(j, slices, &rows));

    slices.base = call->recv.base;
    char *out = prefix == TT_TOTAL && tt_call_receives(call, me)
                    ? tt_element(call, &slices, tt_block_start(&slices, me))
                    : j->inbox;
    TT_TRY(reduce_rows(j, call, size, rows.pitch, rows.count, prefix, out));

    tt_call spread = {.type = call->type,
                      .root = call->root,
                      .send = tt_one_block(out, rows.count),
                      .recv = slices};
    spread.pattern = call->pattern == TT_REDUCE ? TT_GATHER : TT_ALLGATHER;
    if (prefix != TT_TOTAL) {
        spread.pattern = TT_ALLTOALL;
        spread.send = rows;
        spread.but_first = prefix == TT_EXCLUSIVE;
    }
    return tt_team_run(j->team, &spread);
}

tutti_status tt_team_reduce(const tt_team *team, const tt_call *call)
{
    job j = {team, call, NULL, tt_size_of(call->type), NULL};
    TT_TRY(tt_heap_area(team->fabric->heap, TT_AREA_INBOX, &j.inbox));
    const int64_t bytes = call->count * j.size, grain = tt_call_grain(call);
    /* Half of the inbox leaves room for rounding slices up. */
    const int64_t row = tt_max(TT_AREA_BYTES / 2 / team->size / j.size / grain, 1) * grain;
    if (row * j.size * team->size > TT_AREA_BYTES)
        return tt_fail(TUTTI_ERR_UNSUPPORTED, "a %s of %s spans at most %lld far ranks",
                       tt_patterns[call->pattern].name, tt_types[call->type].name,
                       (long long)(TT_AREA_BYTES / grain / j.size));
    if (call->pattern == TT_REDUCE_SCATTER)
        return reduce_scatter(&j, row);

    const bool few = team->size <= TT_RADIX, small = bytes <= TT_SMALL_MESSAGE;
    const bool in_line = !team->fabric->backend->device && tt_call_scans_in_steps(call) &&
                         tt_line_pays(team->size, bytes);
    if (few && small && !in_line)
        return reduce_at_each(&j);
    if (small && tt_call_prefix(call) == TT_TOTAL && tt_call_is_associative(call))
        return reduce_up_tree(&j);

    /* Between two ranks, slices save no traffic, unless both get the result. */
    const bool whole = team->size == 2 && call->pattern != TT_ALLREDUCE;
    const int64_t piece = in_line ? tt_divide_up(TT_LINE_PIECE, j.size)
                          : whole ? row
                                  : row * team->size;
    for (int64_t first = 0; first < call->count; first += piece) {
        const tt_call part = tt_call_part(call, first, piece);
        j.call = &part;
        TT_TRY(in_line ? scan_in_line(&j) : whole ? reduce_at_each(&j) : reduce_slices(&j));
    }
    return TUTTI_OK;
}
