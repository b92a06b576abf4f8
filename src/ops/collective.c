/* Validates and describes collectives, sends and receives. */
#include "ops/check.h"

typedef struct {
    tt_pattern pattern;
    bool ragged;
    const tutti_view *send, *recv;
    tutti_blocks send_blocks, recv_blocks;
    tutti_reduction reduction;
    int root;
} request;

static tutti_status check_blocks(const tutti_comm *comm, tutti_blocks blocks, const char *name,
                                 int64_t *room, tt_buffer *buffer, int64_t *longest)
{
    if (!blocks.counts)
        return tt_fail(TUTTI_ERR_ARGUMENT, "the counts of `%s` are NULL", name);
    for (int64_t r = 0, next = 0; r < comm->size; r++) {
        const int64_t count = blocks.counts[r],
                      offset = blocks.offsets && count ? blocks.offsets[r] : next;
        if (count < 0 || offset < 0 || offset > buffer->footprint.count - count)
            return tt_fail(
                TUTTI_ERR_ARGUMENT,
                "block %d of `%s`, %lld elements from %lld on, is outside its %lld elements",
                (int)r, name, (long long)count, (long long)offset,
                (long long)buffer->footprint.count);
        room[r] = offset;
        next = offset + count;
        *longest = tt_max(*longest, count);
    }
    buffer->counts = blocks.counts;
    buffer->offsets = room;
    return TUTTI_OK;
}

static int by_offset(const void *a, const void *b, void *context)
{
    const int64_t *offsets = context, x = offsets[*(const int64_t *)a],
                  y = offsets[*(const int64_t *)b];
    return (x > y) - (x < y);
}

static tutti_status check_blocks_apart(const tutti_comm *comm, const tt_buffer *recv,
                                       int64_t *order)
{
    size_t blocks = 0;
    bool sorted = true;
    for (int r = 0; r < comm->size; r++)
        if (recv->counts[r]) {
            sorted &= blocks == 0 || recv->offsets[order[blocks - 1]] < recv->offsets[r];
            order[blocks++] = r;
        }
    if (!sorted)
        qsort_r(order, blocks, sizeof *order, by_offset, (void *)recv->offsets);
    for (size_t k = 1; k < blocks; k++)
        if (recv->offsets[order[k - 1]] + recv->counts[order[k - 1]] > recv->offsets[order[k]])
            return tt_fail(TUTTI_ERR_ARGUMENT, "blocks %d and %d of `recv` overlap",
                           (int)order[k - 1], (int)order[k]);
    return TUTTI_OK;
}

/* The elements of this rank's own block, on either side. */
static int64_t own_count(const tt_collective *op, const tt_buffer *buffer, bool blocks)
{
    return buffer->counts ? buffer->counts[op->comm->rank]
           : blocks       ? buffer->footprint.count / op->comm->size
                          : buffer->footprint.count;
}

static tutti_status check_side(const tutti_recorder *rec, const request *r, bool sending,
                               tt_collective *op)
{
    const tutti_comm *comm = op->comm;
    const bool blocks =
        (sending ? tt_patterns[r->pattern].send : tt_patterns[r->pattern].recv).blocks;
    const char *name = sending ? "send" : "recv";
    tt_buffer *buffer = sending ? &op->send : &op->recv;
    TT_TRY(tt_check_view(rec, sending ? r->send : r->recv, name,
                         (sending ? TT_READ : TT_WRITTEN) | TT_MAY_BE_ON_HOST, buffer));
    if (blocks && r->ragged) {
        TT_TRY(check_blocks(comm, sending ? r->send_blocks : r->recv_blocks, name,
                            comm->scratch + (sending ? 0 : comm->size), buffer, &op->count));
        return sending ? TUTTI_OK
                       : check_blocks_apart(comm, buffer, comm->scratch + 2 * (size_t)comm->size);
    }
    if (blocks && buffer->footprint.count % comm->size)
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "`%s` has %lld elements, which is not a block for each of %d ranks", name,
                       (long long)buffer->footprint.count, comm->size);
    op->count = tt_max(op->count, own_count(op, buffer, blocks));
    return TUTTI_OK;
}

static bool is_in_place(const tt_collective *op)
{
    const tt_pattern_info *pattern = &tt_patterns[op->pattern];
    const size_t table = (size_t)op->comm->size * sizeof(int64_t);
    if (op->send.view.type != op->recv.view.type)
        return false;
    if (pattern->send.blocks == pattern->recv.blocks)
        return tt_view_same_place(&op->send.view, &op->recv.view) &&
               (!op->ragged || (memcmp(op->send.counts, op->recv.counts, table) == 0 &&
                                memcmp(op->send.offsets, op->recv.offsets, table) == 0));
    const tt_buffer *whole = pattern->send.blocks ? &op->send : &op->recv;
    const tt_buffer *part = pattern->send.blocks ? &op->recv : &op->send;
    return tt_view_is_run_of(&part->view, &whole->view,
                             whole->offsets ? whole->offsets[op->comm->rank]
                                            : op->comm->rank * op->count);
}

static tutti_status check_both_sides(tt_collective *op)
{
    const tt_pattern_info *pattern = &tt_patterns[op->pattern];
    const tutti_type from = op->send.view.type, to = op->recv.view.type;
    const int64_t sent = own_count(op, &op->send, pattern->send.blocks);
    const int64_t received = own_count(op, &op->recv, pattern->recv.blocks);
    if (from != to &&
        !(pattern->reduces && from == TUTTI_ACCUMULATOR && tt_type_in(to, TT_REAL_FAMILY)))
        return tt_fail(TUTTI_ERR_ARGUMENT, "`send` is %s and `recv` is %s", tt_types[from].name,
                       tt_types[to].name);
    if (sent != received)
        return tt_fail(TUTTI_ERR_ARGUMENT, "%s`send` has %lld elements and %s`recv` has %lld",
                       pattern->send.blocks ? "this rank's block of " : "", (long long)sent,
                       pattern->recv.blocks ? "this rank's block of " : "", (long long)received);
    if (!tt_footprints_meet(&op->send.footprint, &op->recv.footprint) ||
        !tt_view_overlap(&op->send.view, &op->recv.view))
        return TUTTI_OK;
    op->in_place = true;
    return is_in_place(op)
               ? TUTTI_OK
               : tt_fail(
                     TUTTI_ERR_ARGUMENT,
                     "`send` and `recv` overlap, but not in the in-place form of this collective");
}

static tutti_status check_reduction(const tutti_recorder *rec, tutti_reduction reduction,
                                    tt_collective *op)
{
    op->reduction = reduction.kind;
    if (!tt_reduction_takes(reduction.kind, op->type))
        return tt_fail(TUTTI_ERR_ARGUMENT, "%s has no meaning for %s",
                       tutti_reduction_name(reduction.kind), tt_types[op->type].name);
    if (reduction.kind == TUTTI_REDUCE_AVG && (op->pattern == TT_SCAN || op->pattern == TT_EXSCAN))
        return tt_fail(TUTTI_ERR_ARGUMENT, "average has no meaning for a scan");
    if (reduction.kind != TUTTI_REDUCE_PREMUL_SUM)
        return TUTTI_OK;
    if ((unsigned)reduction.residence > TUTTI_SCALAR_BACKEND)
        return tt_fail(TUTTI_ERR_ARGUMENT, "the scalar's residence is not a tutti_residence");

    const bool on_host = reduction.residence == TUTTI_SCALAR_HOST;
    const tutti_view view = tutti_view_array(reduction.scalar, op->type, 1);
    tt_buffer scalar;
    TT_TRY(tt_check_view(rec, &view, "scalar", on_host ? TT_READ | TT_MAY_BE_ON_HOST : TT_READ,
                         &scalar));
    if (on_host &&
        rec->session->backend->ops->locate(rec->session->backend, reduction.scalar).kind ==
            TT_DEVICE_ONLY)
        return tt_fail(TUTTI_ERR_ARGUMENT, "`scalar` is on the GPU; pass TUTTI_SCALAR_BACKEND");
    if (on_host)
        memcpy(&op->factor, reduction.scalar, (size_t)tt_size_of(op->type));
    else if (tt_view_overlap(&view, &op->recv.view))
        return tt_fail(TUTTI_ERR_ARGUMENT, "`scalar` lies inside `recv`");
    else
        op->factor_address = reduction.scalar;
    return TUTTI_OK;
}

static tutti_status check_root(const tutti_recorder *rec, const tt_collective *op)
{
    const bool transfer = op->pattern >= TT_SEND;
    if (op->root < 0 || op->root >= op->comm->size)
        return tt_fail(TUTTI_ERR_ARGUMENT, "`%s` is %d, and the ranks are 0 to %d",
                       transfer ? "peer" : "root", op->root, op->comm->size - 1);
    if (transfer && op->root == op->comm->rank && !tt_recorder_is_open(rec))
        return tt_fail(TUTTI_ERR_STATE, "a send to oneself and its receive must be in one group");
    return TUTTI_OK;
}

static void leave_unused(tt_buffer *buffer, tutti_type type)
{
    *buffer =
        (tt_buffer){.view = {.type = type, .axes = 1}, .footprint.dense = true, .mappable = true};
}

static tutti_status describe(const tutti_recorder *rec, const request *r, tt_collective *op)
{
    const tt_pattern_info *pattern = &tt_patterns[r->pattern];
    const bool sends = tt_side_used(pattern->send, op->comm->rank, r->root);
    const bool receives = tt_side_used(pattern->recv, op->comm->rank, r->root);
    TT_TRY(check_root(rec, op));
    if (sends)
        TT_TRY(check_side(rec, r, true, op));
    if (receives)
        TT_TRY(check_side(rec, r, false, op));
    op->type = sends ? op->send.view.type : receives ? op->recv.view.type : TUTTI_U8;
    if (!sends)
        leave_unused(&op->send, op->type);
    if (!receives)
        leave_unused(&op->recv, op->type);
    if (sends && receives)
        TT_TRY(check_both_sides(op));
    const int64_t blocks = pattern->send.blocks || pattern->recv.blocks ? op->comm->size : 1;
    if (__builtin_mul_overflow(
            op->ragged ? tt_max(op->send.footprint.count, op->recv.footprint.count) : op->count,
            (op->ragged ? 1 : blocks) * tt_size_of(op->type), &op->bytes))
        return tt_fail(TUTTI_ERR_ARGUMENT, "the size of all ranks' blocks together overflows");
    return pattern->reduces ? check_reduction(rec, r->reduction, op) : TUTTI_OK;
}

static tutti_status submit(tutti_recorder *rec, tutti_comm *comm, const request *r)
{
    tutti_recorder *own = comm ? comm->session->recorder : rec;
    const char *name =
        tt_call_name((tt_signature){.call = (uint8_t)r->pattern, .ragged = r->ragged});
    if (!own)
        return tt_fail(TUTTI_ERR_ARGUMENT, "%s: `rec` and `comm` are NULL", name);

    /* The two buffers are most of an op, and are filled in place. */
    tt_op lone, *op = tt_recorder_draft(own, &lone);
    tt_collective *c = &op->collective;
    op->kind = TT_OP_COLLECTIVE;
    op->site = tt_take_site(rec ? rec : own);
    memset(c, 0, offsetof(tt_collective, send));
    c->comm = comm;
    c->pattern = r->pattern;
    c->ragged = r->ragged;
    c->root = r->root;
    c->pairing = TT_PAIRED_NOW;

    tutti_status status = TUTTI_OK;
    if (!comm)
        status = tt_fail(TUTTI_ERR_ARGUMENT, "`comm` is NULL");
    else if (rec != own)
        status =
            tt_fail(TUTTI_ERR_ARGUMENT, "`rec` is %s", rec ? "not the recorder of `comm`" : "NULL");
    else if (r->pattern >= TT_SEND && r->root == TUTTI_NOBODY)
        op->kind = TT_OP_NONE;
    else
        status = describe(rec, r, c);
    return tt_submit(own, name, op, status);
}

#define SUBMIT(...)                                                                                \
    submit(rec, comm, &(request){.send = &send, .recv = &recv, .pattern = __VA_ARGS__})

tutti_status tutti_allreduce(tutti_recorder *rec, tutti_comm *comm, tutti_view send,
                             tutti_view recv, tutti_reduction reduction)
{
    return SUBMIT(TT_ALLREDUCE, .reduction = reduction);
}

tutti_status tutti_reduce(tutti_recorder *rec, tutti_comm *comm, tutti_view send, tutti_view recv,
                          tutti_reduction reduction, int root)
{
    return SUBMIT(TT_REDUCE, .reduction = reduction, .root = root);
}

tutti_status tutti_scan(tutti_recorder *rec, tutti_comm *comm, tutti_view send, tutti_view recv,
                        tutti_reduction reduction)
{
    return SUBMIT(TT_SCAN, .reduction = reduction);
}

tutti_status tutti_exscan(tutti_recorder *rec, tutti_comm *comm, tutti_view send, tutti_view recv,
                          tutti_reduction reduction)
{
    return SUBMIT(TT_EXSCAN, .reduction = reduction);
}

tutti_status tutti_reduce_scatter(tutti_recorder *rec, tutti_comm *comm, tutti_view send,
                                  tutti_view recv, tutti_reduction reduction)
{
    return SUBMIT(TT_REDUCE_SCATTER, .reduction = reduction);
}

tutti_status tutti_reduce_scatterv(tutti_recorder *rec, tutti_comm *comm, tutti_view send,
                                   const int64_t *counts, tutti_view recv,
                                   tutti_reduction reduction)
{
    return SUBMIT(TT_REDUCE_SCATTER, .ragged = true, .send_blocks.counts = counts,
                  .reduction = reduction);
}

tutti_status tutti_broadcast(tutti_recorder *rec, tutti_comm *comm, tutti_view send,
                             tutti_view recv, int root)
{
    return SUBMIT(TT_BROADCAST, .root = root);
}

tutti_status tutti_allgather(tutti_recorder *rec, tutti_comm *comm, tutti_view send,
                             tutti_view recv)
{
    return SUBMIT(TT_ALLGATHER);
}

tutti_status tutti_allgatherv(tutti_recorder *rec, tutti_comm *comm, tutti_view send,
                              tutti_view recv, tutti_blocks recv_blocks)
{
    return SUBMIT(TT_ALLGATHER, .ragged = true, .recv_blocks = recv_blocks);
}

tutti_status tutti_gather(tutti_recorder *rec, tutti_comm *comm, tutti_view send, tutti_view recv,
                          int root)
{
    return SUBMIT(TT_GATHER, .root = root);
}

tutti_status tutti_gatherv(tutti_recorder *rec, tutti_comm *comm, tutti_view send, tutti_view recv,
                           tutti_blocks recv_blocks, int root)
{
    return SUBMIT(TT_GATHER, .ragged = true, .recv_blocks = recv_blocks, .root = root);
}

tutti_status tutti_scatter(tutti_recorder *rec, tutti_comm *comm, tutti_view send, tutti_view recv,
                           int root)
{
    return SUBMIT(TT_SCATTER, .root = root);
}

tutti_status tutti_scatterv(tutti_recorder *rec, tutti_comm *comm, tutti_view send,
                            tutti_blocks send_blocks, tutti_view recv, int root)
{
    return SUBMIT(TT_SCATTER, .ragged = true, .send_blocks = send_blocks, .root = root);
}

tutti_status tutti_alltoall(tutti_recorder *rec, tutti_comm *comm, tutti_view send, tutti_view recv)
{
    return SUBMIT(TT_ALLTOALL);
}

tutti_status tutti_alltoallv(tutti_recorder *rec, tutti_comm *comm, tutti_view send,
                             tutti_blocks send_blocks, tutti_view recv, tutti_blocks recv_blocks)
{
    return SUBMIT(TT_ALLTOALL, .ragged = true, .send_blocks = send_blocks,
                  .recv_blocks = recv_blocks);
}

tutti_status tutti_barrier(tutti_recorder *rec, tutti_comm *comm)
{
    return submit(rec, comm, &(request){.pattern = TT_BARRIER});
}

tutti_status tutti_send(tutti_recorder *rec, tutti_comm *comm, tutti_view send, int peer)
{
    return submit(rec, comm, &(request){.pattern = TT_SEND, .send = &send, .root = peer});
}

tutti_status tutti_recv(tutti_recorder *rec, tutti_comm *comm, tutti_view recv, int peer)
{
    return submit(rec, comm, &(request){.pattern = TT_RECV, .recv = &recv, .root = peer});
}
