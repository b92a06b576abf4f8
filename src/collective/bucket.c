/* Packs small collectives of one kind into one. Block j of the bucket is block j of each in turn.
 */
#include "collective/run.h"

/* A larger collective is not held back by latency, so packing would only add two copies. */
#define MOST_BYTES_EACH (16 * TT_KIB)
#define MOST_BYTES_ON_DEVICE (256 * TT_KIB)

bool tt_bucket_takes(const tt_collective *first, int64_t bytes, const tt_collective *next)
{
    const int64_t most = first->comm->gpu || first->comm->host.layout.islands > 1
                             ? MOST_BYTES_ON_DEVICE
                             : MOST_BYTES_EACH;
    return first->pattern == next->pattern && first->type == next->type &&
           first->reduction == next->reduction && first->root == next->root && !first->ragged &&
           !next->ragged && first->count > 0 && next->count > 0 && first->comm->size > 1 &&
           first->bytes <= most && next->bytes <= most && bytes + next->bytes <= TT_AREA_BYTES;
}

bool tt_bucket_fits(const tt_collective *op)
{
    return op->send.footprint.dense && op->recv.footprint.dense && !op->send.on_host &&
           !op->recv.on_host && op->reduction != TUTTI_REDUCE_PREMUL_SUM &&
           op->recv.view.type == op->type;
}

static tutti_status move_all(const tt_item *items, size_t count, const tt_call *call, bool packing)
{
    const tt_fabric *fabric = items->op->collective.comm->data;
    const tt_pattern_info *pattern = &tt_patterns[call->pattern];
    const int64_t rows = (packing ? pattern->send : pattern->recv).blocks ? fabric->comm->size : 1;
    const int64_t size = tt_size_of(call->type), pitch = call->count * size;
    char *place = packing ? call->send.base : call->recv.base;
    tt_move moves[TT_MAX_MOVES];
    int held = 0;
    for (size_t k = 0; k < count; k++) {
        const tt_collective *op = &items[k].op->collective;
        const int64_t bytes = op->count * size;
        moves[held++] = packing ? (tt_move){place, op->send.view.data, bytes, rows, pitch, bytes}
                                : (tt_move){op->recv.view.data, place, bytes, rows, bytes, pitch};
        place += bytes;
        if (held == TT_MAX_MOVES || k + 1 == count) {
            TT_TRY(fabric->backend->ops->move(fabric->backend, moves, held, NULL));
            held = 0;
        }
    }
    return TUTTI_OK;
}

/* Where one rank works on everybody's buffers, it can take the whole list as it lies. */
static tutti_status run_unpacked(const tt_item *items, size_t count, const tt_call *call)
{
    tt_fabric *fabric = items->op->collective.comm->data;
    tt_part parts[TT_MOST_PACKED];
    for (size_t k = 0; k < count; k++) {
        const tt_collective *op = &items[k].op->collective;
        parts[k] = (tt_part){op->send.view.data, op->recv.view.data, op->count};
    }
    return fabric->ops->near_parts(fabric, call, parts, (int)count);
}

tutti_status tt_bucket_run(const tt_item *items, size_t count, const tt_terms *terms)
{
    const tt_collective *first = &items->op->collective;
    tutti_comm *comm = first->comm;
    tt_call call = {.pattern = first->pattern,
                    .type = first->type,
                    .reduction = first->reduction,
                    .root = first->root,
                    .ranks = comm->size};
    if (comm->data->ops->near_parts && comm->data->layout.islands == 1 && !terms->staged)
        return run_unpacked(items, count, &call);
    for (size_t k = 0; k < count; k++)
        call.count += items[k].op->collective.count;
    call.send = call.recv = (tt_side){.count = call.count, .pitch = call.count};
    TT_TRY(tt_heap_area(comm->data->heap, TT_AREA_PACKED, &call.send.base));
    TT_TRY(tt_heap_area(comm->data->heap, TT_AREA_UNPACKED, &call.recv.base));
    if (!tt_patterns[call.pattern].send.blocks && !tt_patterns[call.pattern].recv.blocks)
        call.recv.base = call.send.base; /* in place, fewer cache lines change hands */
    if (tt_call_sends(&call, comm->rank))
        TT_TRY(move_all(items, count, &call, true));
    TT_TRY(tt_fabric_run(comm->data, &call));
    return tt_call_receives(&call, comm->rank) ? move_all(items, count, &call, false) : TUTTI_OK;
}
