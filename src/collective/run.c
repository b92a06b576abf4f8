/* Turns a collective on the user's views into calls on dense memory. What cannot be used where it
 * lies goes through the staging areas, in pieces if it is larger than they are. */
#include "collective/run.h"

#include "collective/host/exchange.h"
#include "collective/host/steps.h"
#include "collective/pack.h"

static tt_call call_of(const tt_collective *op)
{
    return (tt_call){.pattern = op->pattern,
                     .ragged = op->ragged,
                     .type = op->type,
                     .reduction = op->reduction,
                     .root = op->root,
                     .count = op->count,
                     .ranks = op->comm->size,
                     .factor = op->factor_address ? op->factor_address : &op->factor,
                     .factor_on_backend = op->factor_address != NULL};
}

/* The leader of a GPU works on the buffers of all its ranks, so it must be able to map them. */
static bool is_unusable(const tutti_comm *comm, const tt_buffer *buffer)
{
    return !buffer->footprint.dense || buffer->on_host ||
           (comm->gpu && comm->device.layout.local > 0 && !buffer->mappable);
}

static bool is_scaled_first(const tt_collective *op)
{
    if (op->reduction != TUTTI_REDUCE_PREMUL_SUM)
        return false;
    const tt_call call = call_of(op);
    return !tt_fabric_is_native(op->comm->data, &call);
}

static bool is_rounded(const tt_collective *op)
{
    return op->type == TUTTI_ACCUMULATOR && op->recv.view.type != op->type;
}

static bool packs(const tt_collective *op)
{
    return is_unusable(op->comm, &op->send) || is_scaled_first(op) ||
           (op->in_place && op->pattern == TT_ALLTOALL);
}

static bool unpacks(const tt_collective *op)
{
    return is_unusable(op->comm, &op->recv) || is_rounded(op);
}

bool tt_collective_is_staged(const tt_collective *op)
{
    return packs(op) || unpacks(op);
}

/* A side as the user's view lays it out. Ranks that do not use it still learn its geometry. */
static void set_side(const tt_collective *op, const tt_buffer *buffer, bool blocks, tt_side *side)
{
    side->base = buffer->view.data;
    side->count = !op->ragged || buffer->counts ? op->count : blocks ? 0 : buffer->footprint.count;
    side->pitch = op->ragged ? 0 : op->count;
    side->offsets = buffer->offsets;
    side->counts = buffer->counts;
    side->skipped = side->end = 0;
}

/* One side of the user's op, and the same side of the call that stands in for a piece of it. */
typedef struct {
    const tt_collective *op;
    const tt_buffer *buffer;
    tt_side whole, staged;
    int blocks;
    int64_t first; /* of the piece, within each block */
} mapping;

static tutti_status pack_run(const mapping *m, int64_t first, int64_t count, char *dense)
{
    const tt_collective *op = m->op;
    tt_fabric *fabric = op->comm->data;
    if (!is_scaled_first(op) || count == 0)
        return tt_pack(op->comm->session, m->buffer, first, count, dense);
    const char *from = tt_advance(m->buffer->view.data, first * tt_size_of(op->type));
    if (!m->buffer->footprint.dense || m->buffer->on_host) {
        TT_TRY(tt_pack(op->comm->session, m->buffer, first, count, dense));
        from = dense;
    }
    const tt_call call = call_of(op);
    return tt_fabric_finish(fabric, tt_combine_for(&call, count, NULL), from, dense);
}

static tutti_status unpack_run(const mapping *m, int64_t first, int64_t count, char *dense)
{
    const tt_collective *op = m->op;
    if (!is_rounded(op) || count == 0)
        return tt_unpack(op->comm->session, dense, m->buffer, first, count);
    const tutti_type real = m->buffer->view.type;
    const bool direct = m->buffer->footprint.dense && !m->buffer->on_host;
    char *rounded = tt_advance(m->buffer->view.data, first * tt_size_of(real));
    if (!direct)
        TT_TRY(tt_heap_area(op->comm->data->heap, TT_AREA_PARTIAL, &rounded));
    TT_TRY(tt_fabric_finish(
        op->comm->data,
        (tt_combine){
            .type = op->type, .out_type = real, .reduction = op->reduction, .count = count},
        dense, rounded));
    return direct ? TUTTI_OK : tt_unpack(op->comm->session, rounded, m->buffer, first, count);
}

/* Moves the blocks between the view and the staging area; those end to end in both go at once. */
static tutti_status move_blocks(const mapping *m, bool packing)
{
    for (int block = 0; block < m->blocks;) {
        const int64_t in_view = tt_block_start(&m->whole, block) + m->first;
        const int64_t in_area = tt_block_start(&m->staged, block);
        int64_t count = 0;
        do
            count += tt_block_count(&m->staged, block++);
        while (block < m->blocks &&
               tt_block_start(&m->whole, block) + m->first == in_view + count &&
               tt_block_start(&m->staged, block) == in_area + count);
        char *dense = m->staged.base + in_area * tt_size_of(m->op->type);
        TT_TRY(packing ? pack_run(m, in_view, count, dense) : unpack_run(m, in_view, count, dense));
    }
    return TUTTI_OK;
}

/* Maps `count` elements of each block, from `first` on; or with `count` 0, the whole view. A
 * piece's blocks lie end to end on all ranks, so they are staged even where the view would do,
 * unless each goes in a transfer of its own. */
static tutti_status map_side(const tt_collective *op, bool sending, int64_t first, int64_t count,
                             mapping *m)
{
    const tt_side_info info =
        sending ? tt_patterns[op->pattern].send : tt_patterns[op->pattern].recv;
    const tt_buffer *buffer = sending ? &op->send : &op->recv;
    const bool used =
        buffer->footprint.count > 0 && (sending || op->pattern != TT_EXSCAN || op->comm->rank > 0);
    *m = (mapping){.op = op, .buffer = buffer, .first = first};
    set_side(op, buffer, info.blocks, &m->whole);
    const bool needed = sending ? packs(op) : unpacks(op);
    const bool stays = !needed && !op->comm->gpu && tt_is_pairwise(op);
    m->staged = m->whole;
    if (count) {
        m->staged.count = m->whole.counts ? count : tt_clamp(m->whole.count - first, 0, count);
        m->staged.pitch = count;
        m->staged.offsets = stays ? m->whole.offsets : NULL;
        m->staged.skipped = first;
        m->staged.base = tt_advance(m->whole.base, first * tt_size_of(op->type));
    }
    if (!used || stays || !(needed || (count && info.blocks)))
        return TUTTI_OK;
    m->blocks = info.blocks ? op->comm->size : 1;
    return tt_heap_area(op->comm->data->heap, sending ? TT_AREA_PACKED : TT_AREA_UNPACKED,
                        &m->staged.base);
}

static tutti_status run_piece(const tt_collective *op, int64_t first, int64_t count)
{
    mapping send, recv;
    TT_TRY(map_side(op, true, first, count, &send));
    TT_TRY(map_side(op, false, first, count, &recv));
    tt_call call = call_of(op);
    call.count = count ? count : op->count;
    call.send = send.staged;
    call.recv = recv.staged;
    if (is_scaled_first(op))
        call.reduction = TUTTI_REDUCE_SUM;
    TT_TRY(move_blocks(&send, true));
    TT_TRY(tt_fabric_run(op->comm->data, &call));
    return move_blocks(&recv, false);
}

tutti_status tt_collective_run(const tt_collective *op, const tt_terms *terms)
{
    tutti_comm *comm = op->comm;
    const tt_pattern_info *pattern = &tt_patterns[op->pattern];
    const int64_t longest = tt_is_pairwise(op) ? terms->longest : op->count;
    /* With no data, the ranks still meet, so that one whose count is wrongly 0 finds out. */
    if (longest == 0)
        return op->pattern == TT_BARRIER || !comm->gpu
                   ? tt_fabric_run(comm->data, &(tt_call){.pattern = TT_BARRIER})
                   : TUTTI_OK;

    if (terms->staged && (op->ragged ? terms->widest : op->bytes) > TT_AREA_BYTES) {
        const int64_t blocks = pattern->send.blocks || pattern->recv.blocks ? comm->size : 1;
        const int64_t piece = TT_AREA_BYTES / tt_size_of(op->type) / blocks;
        if (piece == 0)
            return tt_fail(TUTTI_ERR_UNSUPPORTED,
                           "one element for each rank must fit in %lld bytes",
                           (long long)TT_AREA_BYTES);
        for (int64_t first = 0; first < longest; first += piece)
            TT_TRY(run_piece(op, first, tt_min(piece, longest - first)));
        return TUTTI_OK;
    }
    if (tt_collective_is_staged(op))
        return run_piece(op, 0, 0);
    tt_call call = call_of(op);
    set_side(op, &op->send, pattern->send.blocks, &call.send);
    set_side(op, &op->recv, pattern->recv.blocks, &call.recv);
    return tt_fabric_run(comm->data, &call);
}

/* Whether NCCL may start before the ranks have agreed. It must need no terms, and it must have run
 * before, or NCCL could block while it connects to peers that never come. */
static bool is_familiar(const tt_collective *op)
{
    tutti_comm *comm = op->comm;
    if (!comm->gpu || op->ragged || op->count == 0 || op->bytes > TT_AREA_BYTES)
        return false;
    const tt_call call = call_of(op);
    const uint64_t hash = tt_signature_hash(0, tt_signature_of(op, comm->size));
    uint64_t *known = &comm->familiar[hash % TT_COUNT_OF(comm->familiar)];
    const bool familiar = *known == hash;
    *known = hash;
    return familiar && tt_fabric_is_native(comm->data, &call);
}

/* The ledger's chain spreads in log n rounds of empty messages, of which the first travels while
 * NCCL launches. If it differs anywhere, NCCL is aborted; with its buffer registration off, it has
 * written only to this rank's own views. */
static tutti_status run_while_agreeing(const tt_collective *op, const char *site)
{
    tutti_comm *comm = op->comm;
    tt_ledger_add(&comm->ledger, tt_signature_of(op, comm->size), site);
    for (int distance = 1; distance < comm->size; distance *= 2) {
        const tt_transfer round[] = {
            {.comm = comm, .peer = (comm->rank + distance) % comm->size, .sending = true},
            {.comm = comm, .peer = (comm->rank + comm->size - distance) % comm->size}};
        tt_exchange exchange;
        TT_TRY(tt_exchange_start(&exchange, round, 2));
        tutti_status status = tt_exchange_send(&exchange);
        if (status == TUTTI_OK && distance == 1)
            status = tt_collective_run(op, &(tt_terms){0});
        TT_TRY(tt_exchange_finish(&exchange, status));
    }
    return TUTTI_OK;
}

/* No rank knows whether the others stage their blocks, so all cut the long ones alike. */
static tutti_status run_pairs(const tt_collective *op)
{
    tt_collective rest;

    TT_TRY(tt_pairs_run(op, &rest));
    if (rest.count == 0)
        return TUTTI_OK;
    const int64_t piece = TT_AREA_BYTES / tt_size_of(op->type) / op->comm->size;
    for (int64_t first = 0; first < rest.count; first += piece)
        TT_TRY(run_piece(&rest, first, piece));
    return TUTTI_OK;
}

/* On the CPU, most v-forms need no round of agreement either. Where all ranks know the counts, the
 * signature holds them, and if the blocks fit in an area, a rank can stage them unannounced. */
static bool needs_no_terms(const tt_collective *op)
{
    return tt_is_pairwise(op)
               ? tt_pairs_suit(op)
               : !op->comm->gpu && op->count <= TT_AREA_BYTES &&
                     op->count * tt_size_of(op->type) * op->comm->size <= TT_AREA_BYTES;
}

static tutti_status run_on_own_terms(const tt_collective *op, const char *site)
{
    tt_ledger_add(&op->comm->ledger, tt_signature_of(op, op->comm->size), site);
    if (tt_is_pairwise(op))
        return run_pairs(op);
    /* An allgather's blocks may lie far apart. A reduce-scatter's are end to end on all ranks. */
    return tt_collective_run(op,
                             &(tt_terms){.staged = tt_collective_is_staged(op),
                                         .widest = op->pattern == TT_ALLGATHER ? op->bytes : 0});
}

tutti_status tt_collective_run_alone(const tt_collective *op, const char *site)
{
    if (op->ragged && needs_no_terms(op))
        return tt_comm_fail(op->comm, run_on_own_terms(op, site));
    if (is_familiar(op))
        return tt_comm_fail(op->comm, run_while_agreeing(op, site));
    tt_terms terms;
    TT_TRY(tt_agree_on_op(op, site, &terms));
    return tt_comm_fail(op->comm, tt_collective_run(op, &terms));
}

tt_transfer tt_transfer_of(const tt_op *op)
{
    const tt_collective *c = &op->collective;
    const tt_buffer *buffer = c->pattern == TT_SEND ? &c->send : &c->recv;
    return (tt_transfer){.comm = c->comm,
                         .peer = c->root,
                         .sending = c->pattern == TT_SEND,
                         .type = c->type,
                         .count = c->count,
                         .pairing = c->pairing,
                         .data = buffer->view.data,
                         .bytes = c->count * tt_size_of(c->type),
                         .buffer = buffer->footprint.dense && !buffer->on_host ? NULL : buffer,
                         .site = op->site};
}
