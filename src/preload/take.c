/* A reduction runs on its elements. All other collectives run on bytes, because ranks may describe
 * the same data with different types. What Tutti cannot use where it lies is packed into scratch.
 */
#include "preload/take.h"

#include "preload/process.h"

/* Scratch beyond these sizes is not kept on the host, and is not asked for on a GPU. */
#define HOST_SCRATCH_BYTES (32 * TT_MIB)
#define GPU_SCRATCH_BYTES (256 * TT_MIB)

/* A side as Tutti sees it. */
typedef struct {
    void *data;
    int64_t count;
    tutti_blocks blocks;
    bool packed;
} operand;

typedef struct {
    const tm_call *call;
    tm_session *session;
    tm_engine *engine;
    tutti_type unit;
    int64_t unit_bytes;
    operand send, recv;
} job;

static bool is_on_gpu(const job *j)
{
    return j->engine == &j->session->gpu;
}

static int64_t units_in(const job *j, const tm_side *side, int64_t count)
{
    return j->call->info->reduces ? count : count * side->type.size;
}

static bool needs_packing(const tm_call *call, const tm_side *side)
{
    if (!tm_side_has_bytes(side))
        return false;
    const int64_t alignment = call->info->reduces ? tt_min(side->type.size, sizeof(double)) : 1;
    return (!side->type.dense || call->reduction.in ||
            (uintptr_t)tt_advance(side->base, side->low) & (uintptr_t)(alignment - 1));
}

/* MPI allows this where the blocks of the two interleave, and Tutti does not. */
static bool overlap(const tm_side *a, const tm_side *b)
{
    return tm_side_has_bytes(a) && tm_side_has_bytes(b) &&
           (uintptr_t)tt_advance(a->base, a->low) < (uintptr_t)tt_advance(b->base, b->high) &&
           (uintptr_t)tt_advance(b->base, b->low) < (uintptr_t)tt_advance(a->base, a->high);
}

static tutti_status reserve(tm_engine *engine, int which, int64_t bytes, void **room)
{
    tutti_view *scratch = &engine->scratch[which];
    if (bytes > scratch->axis[0].extent) {
        const int64_t doubled = tt_min(2 * scratch->axis[0].extent, HOST_SCRATCH_BYTES);
        const tutti_view old = *scratch;
        *scratch = (tutti_view){0};
        TT_TRY(tutti_free(engine->comm, old));
        TT_TRY(tutti_alloc(engine->comm, TUTTI_U8, tt_max(bytes, doubled), scratch));
    }
    *room = scratch->data;
    return TUTTI_OK;
}

/* Ranks that share a GPU can map scratch but not the program's memory, which Tutti would stage in
 * many pieces, with a meeting for each. With no room for scratch, it still does that. */
static bool prefers_scratch(const job *j, const tm_side *side, int which)
{
    void *room = NULL;
    return tm_side_has_bytes(side) && tutti_comm_capabilities(j->engine->comm)->near_ranks > 1 &&
           tm_side_bytes(side) <= GPU_SCRATCH_BYTES &&
           reserve(j->engine, which, tm_side_bytes(side), &room) == TUTTI_OK;
}

static void list_blocks(const job *j, const tm_side *side, tm_table table, operand *o)
{
    int64_t *counts = tm_communicator_table(j->call->communicator, table);
    int64_t *offsets = counts + side->runs, next = 0;
    for (int k = 0; k < side->runs; k++) {
        counts[k] = units_in(j, side, side->counts[k]);
        offsets[k] = o->packed || j->call->info->reduces || counts[k] == 0
                         ? next
                         : side->starts[k] + side->type.low - side->low;
        next = offsets[k] + counts[k];
    }
    o->blocks = (tutti_blocks){counts, offsets};
}

static int place(const job *j, const tm_side *side, int which, operand *o)
{
    if (!tm_side_is_used(side))
        return MPI_SUCCESS;
    o->data = tt_advance(side->base, side->low);
    o->count = o->packed || j->call->info->reduces ? units_in(j, side, side->count)
                                                   : side->high - side->low;
    if (side->counts)
        list_blocks(j, side, side == &j->call->send ? TM_SEND_BLOCKS : TM_RECV_BLOCKS, o);
    return o->packed ? tm_session_check(j->session, reserve(j->engine, which,
                                                            o->count * j->unit_bytes, &o->data))
                     : MPI_SUCCESS;
}

static int repack_run(const job *j, const tm_side *side, void *data, int64_t count, void *packed,
                      bool packing)
{
    tm_conversion *convert = packing ? j->call->reduction.in : j->call->reduction.out;
    if (convert) {
        convert(packing ? packed : data, packing ? data : packed, count);
        return MPI_SUCCESS;
    }
    if (!is_on_gpu(j))
        return tm_datatype_repack(&side->type, data, count, packed, packing);
    const int64_t bytes = count * side->type.size;
    const tutti_view own = tutti_view_array(tt_advance(data, side->type.low), TUTTI_U8, bytes);
    const tutti_view scratch = tutti_view_array(packed, TUTTI_U8, bytes);
    return tm_session_check(j->session,
                            tutti_copy(tutti_at(j->engine->rec, j->call->info->site),
                                       packing ? own : scratch, packing ? scratch : own));
}

/* Runs that follow each other go at once. */
static int repack(const job *j, const tm_side *side, const operand *o, bool packing)
{
    char *packed = o->data;
    for (int run = 0; run < side->runs;) {
        const int64_t start = tm_run_start(side, run);
        int64_t count = 0;
        do
            count += tm_run_count(side, run++);
        while (run < side->runs && tm_run_start(side, run) == start + count * side->type.extent);
        if (count)
            TM_TRY(repack_run(j, side, tt_advance(side->base, start), count, packed, packing));
        packed += units_in(j, side, count) * j->unit_bytes;
    }
    return MPI_SUCCESS;
}

/* A side that this rank leaves out is Tutti's in-place form: the other side, or its block of it. */
static operand stand_in(const job *j, const operand *other, unsigned role, unsigned others_role)
{
    const tm_communicator *communicator = j->call->communicator;
    if (role & TM_BLOCKS || !(others_role & TM_BLOCKS))
        return (operand){other->data, other->count, other->blocks, false};
    const int me = communicator->rank;
    const tutti_blocks *blocks = &other->blocks;
    const int64_t count = blocks->counts ? blocks->counts[me] : other->count / communicator->size;
    const int64_t offset = blocks->counts ? blocks->offsets[me] : me * count;
    return (operand){tt_advance(other->data, offset), count, {NULL, NULL}, false};
}

static tutti_view view_of(const job *j, const operand *o)
{
    return (tutti_view){.data = o->data,
                        .type = j->unit,
                        .axes = 1,
                        .axis = {{o->count, j->unit_bytes, 0, o->count}}};
}

static tutti_status submit(job *j)
{
    const tm_collective_info *info = j->call->info;
    if (!tm_side_is_used(&j->call->send))
        j->send = stand_in(j, &j->recv, info->send, info->recv);
    else if (!tm_side_is_used(&j->call->recv))
        j->recv = stand_in(j, &j->send, info->recv, info->send);

    tutti_comm *comm = j->engine->comm;
    tutti_recorder *rec = tutti_at(j->engine->rec, info->site);
    const tutti_reduction by = tutti_reduction_of(j->call->reduction.kind);
    const tutti_blocks sent = j->send.blocks, received = j->recv.blocks;
    const int root = j->call->arguments->root;
    /* Views are large, so each is made where its function expects it. */
#define SEND view_of(j, &j->send)
#define RECV view_of(j, &j->recv)
    switch (j->call->arguments->collective) {
    case TM_BCAST: return tutti_broadcast(rec, comm, SEND, RECV, root);
    case TM_ALLREDUCE: return tutti_allreduce(rec, comm, SEND, RECV, by);
    case TM_REDUCE: return tutti_reduce(rec, comm, SEND, RECV, by, root);
    case TM_SCAN: return tutti_scan(rec, comm, SEND, RECV, by);
    case TM_EXSCAN: return tutti_exscan(rec, comm, SEND, RECV, by);
    case TM_REDUCE_SCATTER_BLOCK: return tutti_reduce_scatter(rec, comm, SEND, RECV, by);
    case TM_REDUCE_SCATTER: return tutti_reduce_scatterv(rec, comm, SEND, sent.counts, RECV, by);
    case TM_ALLGATHER: return tutti_allgather(rec, comm, SEND, RECV);
    case TM_ALLGATHERV: return tutti_allgatherv(rec, comm, SEND, RECV, received);
    case TM_GATHER: return tutti_gather(rec, comm, SEND, RECV, root);
    case TM_GATHERV: return tutti_gatherv(rec, comm, SEND, RECV, received, root);
    case TM_SCATTER: return tutti_scatter(rec, comm, SEND, RECV, root);
    case TM_SCATTERV: return tutti_scatterv(rec, comm, SEND, sent, RECV, root);
    case TM_ALLTOALL: return tutti_alltoall(rec, comm, SEND, RECV);
    case TM_ALLTOALLV: return tutti_alltoallv(rec, comm, SEND, sent, RECV, received);
    default: return tutti_barrier(rec, comm);
    }
}

static int run(job *j)
{
    const tm_side *send = &j->call->send, *recv = &j->call->recv;
    const tm_collective_info *info = j->call->info;
    /* Sides of one block share their scratch, and so run in place. */
    const int recv_scratch = (info->send | info->recv) & TM_BLOCKS ? 1 : 0;
    j->send.packed = needs_packing(j->call, send) || (is_on_gpu(j) && prefers_scratch(j, send, 0));
    j->recv.packed = needs_packing(j->call, recv) || (!j->send.packed && overlap(send, recv)) ||
                     (is_on_gpu(j) && prefers_scratch(j, recv, recv_scratch));
    TM_TRY(place(j, send, 0, &j->send));
    TM_TRY(place(j, recv, recv_scratch, &j->recv));
    if (j->send.packed)
        TM_TRY(repack(j, send, &j->send, true));
    if (j->recv.packed && recv->read)
        TM_TRY(repack(j, recv, &j->recv, true));
    TM_TRY(tm_session_check(j->session, submit(j)));
    if (j->recv.packed && recv->written)
        TM_TRY(repack(j, recv, &j->recv, false));
    /* On the CPU, a lone operation is over when its call returns. */
    return is_on_gpu(j) ? tm_session_check(j->session, tutti_wait(j->engine->rec)) : MPI_SUCCESS;
}

static job job_for(const tm_call *call, tm_engine *engine)
{
    job j = {call, call->communicator->session, engine, TUTTI_U8, 1, {0}, {0}};
    if (call->info->reduces) {
        j.unit = call->send.read ? call->send.type.element : call->recv.type.element;
        j.unit_bytes = call->send.read ? call->send.type.extent : call->recv.type.extent;
    }
    return j;
}

bool tm_take_is_plain(const tm_call *call)
{
    return !needs_packing(call, &call->send) && !needs_packing(call, &call->recv) &&
           !overlap(&call->send, &call->recv);
}

int tm_take_plain(const tm_call *call)
{
    job j = job_for(call, &call->communicator->session->host);
    TM_TRY(place(&j, &call->send, 0, &j.send));
    TM_TRY(place(&j, &call->recv, 0, &j.recv));
    return tm_session_check(j.session, submit(&j));
}

int tm_take(const tm_call *call, tm_engine *engine)
{
    job j = job_for(call, engine);
    TM_TRY(run(&j));
    for (int k = 0; k < 2 && (j.send.packed || j.recv.packed) && !is_on_gpu(&j); k++)
        if (engine->scratch[k].axis[0].extent > HOST_SCRATCH_BYTES) {
            TM_TRY(tm_session_check(j.session, tutti_free(engine->comm, engine->scratch[k])));
            engine->scratch[k] = (tutti_view){0};
        }
    return MPI_SUCCESS;
}
