/* NCCL. */
#include "backend/cuda/queue.h"

#include <nccl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { EVENTS = 16 };

struct tt_wire {
    ncclComm_t comm;
    CUstream side;        /* for transfers that run beside the queue */
    CUevent done[EVENTS]; /* of the latest starts there, by number */
    uint64_t starts;
    bool forked;      /* during a start */
    atomic_int users; /* calls that are inside NCCL with it */
    atomic_bool interrupted;
};

static tutti_status nccl_status(ncclResult_t result, const char *function)
{
    if (result == ncclSuccess)
        return TUTTI_OK;
    return tt_fail(TUTTI_ERR_SYSTEM, "%s failed: %s; %s", function, ncclGetErrorString(result),
                   ncclGetLastError(NULL));
}

#define NCCL(function, ...) nccl_status(function(__VA_ARGS__), #function)

void tt_nccl_version(char *text, size_t size)
{
    int version = 0;
    (void)ncclGetVersion(&version);
    (void)snprintf(text, size, "%d.%d.%d", version / 10000, version / 100 % 100, version % 100);
}

static tutti_status wire_make_id(tt_backend *backend, tt_wire_id *id)
{
    TT_ENTER(gpu, backend);
    ncclUniqueId own;
    _Static_assert(sizeof own == sizeof *id, "an id must fit");
    TT_TRY(NCCL(ncclGetUniqueId, &own));
    memcpy(id, &own, sizeof own);
    return TUTTI_OK;
}

/* Each use is followed by `leave`, whatever the status. */
static tutti_status use(tt_wire *wire)
{
    atomic_fetch_add(&wire->users, 1);
    return atomic_load(&wire->interrupted)
               ? tt_fail(TUTTI_ERR_SYSTEM, "NCCL was aborted, as another rank has failed")
               : TUTTI_OK;
}

static tutti_status leave(tt_wire *wire, tutti_status status)
{
    atomic_fetch_sub(&wire->users, 1);
    return status;
}

/* NCCL promises a safe abort only while no other thread is inside it, so new calls are turned away
 * and one under way is waited for. One that stays is stuck on a peer, and only an abort frees it.
 */
static void wire_interrupt(tt_backend *backend, tt_wire *wire)
{
    TT_ENTER(gpu, backend);
    atomic_store(&wire->interrupted, true);
    for (const double end = tt_now() + 2; atomic_load(&wire->users) > 0 && tt_now() < end;)
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    (void)ncclCommAbort(wire->comm);
}

/* NCCL asks the CUDA runtime for the device, which goes by the thread's context. */
static void wire_close(tt_backend *backend, tt_wire *wire, bool abort)
{
    TT_ENTER(gpu, backend);
    if (wire->comm && !atomic_load(&wire->interrupted))
        (void)(abort ? ncclCommAbort : ncclCommDestroy)(wire->comm);
    if (wire->side)
        (void)cuStreamDestroy(wire->side);
    for (int e = 0; e < EVENTS; e++)
        if (wire->done[e])
            (void)cuEventDestroy(wire->done[e]);
    free(wire);
}

static tutti_status connect_wire(tt_wire *wire, const tt_wire_id *id, int ranks, int rank)
{
    ncclUniqueId own;
    memcpy(&own, id, sizeof own);
    TT_TRY(tt_gpu_make_stream(true, &wire->side));
    for (int e = 0; e < EVENTS; e++)
        TT_TRY(TT_CU(cuEventCreate, &wire->done[e], CU_EVENT_DISABLE_TIMING));
    return NCCL(ncclCommInitRank, &wire->comm, ranks, own, rank);
}

/* With either off, NCCL's calls would return unfinished, or overtake a graph that is running. */
static tutti_status check_settings(void)
{
    static const char *const needed[] = {"NCCL_COMM_BLOCKING", "NCCL_GRAPH_MIXING_SUPPORT"};
    for (size_t k = 0; k < TT_COUNT_OF(needed); k++) {
        const char *value = getenv(needed[k]);
        if (value && strcmp(value, "0") == 0)
            return tt_fail(TUTTI_ERR_UNSUPPORTED, "%s is 0, and Tutti needs it on; unset it",
                           needed[k]);
    }
    return TUTTI_OK;
}

static tutti_status wire_open(tt_backend *backend, const tt_wire_id *id, int ranks, int rank,
                              int sender, tt_wire **opened)
{
    TT_TRY(check_settings());
    TT_ENTER(gpu, backend);
    tt_wire *wire = calloc(1, sizeof *wire);
    if (!wire)
        return tt_out_of_memory("an NCCL communicator");
    tutti_status status = connect_wire(wire, id, ranks, rank);
    void *nothing = tt_pointer(gpu->arrivals);
    if (status == TUTTI_OK && sender >= 0)
        status = rank == sender
                     ? NCCL(ncclSend, nothing, 0, ncclUint8, !rank, wire->comm, wire->side)
                     : NCCL(ncclRecv, nothing, 0, ncclUint8, !rank, wire->comm, wire->side);
    if (status == TUTTI_OK)
        *opened = wire;
    else
        wire_close(backend, wire, true);
    return status;
}

static tutti_status wire_check(tt_backend *backend, tt_wire *wire)
{
    ncclResult_t result = ncclSuccess;
    (void)backend;
    tutti_status status = use(wire);
    if (status == TUTTI_OK)
        status = NCCL(ncclCommGetAsyncError, wire->comm, &result);
    TT_TRY(leave(wire, status));
    return nccl_status(result, "NCCL");
}

/* fp8 is left out because only some GPUs have it in NCCL, and all ranks must choose alike. */
static ncclDataType_t nccl_type(tutti_type type)
{
    switch (type) {
    case TUTTI_I8: return ncclInt8;
    case TUTTI_U8: return ncclUint8;
    case TUTTI_I32: return ncclInt32;
    case TUTTI_U32: return ncclUint32;
    case TUTTI_I64: return ncclInt64;
    case TUTTI_U64: return ncclUint64;
    case TUTTI_F16: return ncclFloat16;
    case TUTTI_BF16: return ncclBfloat16;
    case TUTTI_F32:
    case TUTTI_C64: return ncclFloat32;
    case TUTTI_F64:
    case TUTTI_C128: return ncclFloat64;
    default: return ncclNumTypes;
    }
}

static bool wire_takes(tt_backend *backend, const tt_call *call)
{
    (void)backend;
    if (call->pattern == TT_BROADCAST || call->pattern == TT_ALLGATHER)
        return !call->ragged;
    if (call->ragged || nccl_type(call->type) == ncclNumTypes ||
        (call->pattern != TT_ALLREDUCE && call->pattern != TT_REDUCE &&
         call->pattern != TT_REDUCE_SCATTER))
        return false;
    return tt_type_in(call->type, TT_COMPLEX_FAMILY)
               ? call->reduction == TUTTI_REDUCE_SUM || call->reduction == TUTTI_REDUCE_AVG
               : call->reduction <= TUTTI_REDUCE_PREMUL_SUM;
}

static tutti_status reduce(const tt_gpu *gpu, ncclComm_t comm, const tt_call *call,
                           ncclRedOp_t reduction)
{
    const size_t count = (size_t)(call->count * tt_parts_of(call->type));
    const ncclDataType_t type = nccl_type(call->type);
    const void *send = call->send.base;
    void *recv = call->recv.base;
    if (call->pattern == TT_ALLREDUCE)
        return NCCL(ncclAllReduce, send, recv, count, type, reduction, comm, gpu->queue);
    if (call->pattern == TT_REDUCE)
        return NCCL(ncclReduce, send, recv, count, type, reduction, call->root, comm, gpu->queue);
    return NCCL(ncclReduceScatter, send, recv, count, type, reduction, comm, gpu->queue);
}

static tutti_status run_collective(tt_backend *backend, tt_wire *wire, const tt_call *call)
{
    static const ncclRedOp_t reductions[] = {[TUTTI_REDUCE_SUM] = ncclSum,
                                             [TUTTI_REDUCE_PROD] = ncclProd,
                                             [TUTTI_REDUCE_MIN] = ncclMin,
                                             [TUTTI_REDUCE_MAX] = ncclMax,
                                             [TUTTI_REDUCE_AVG] = ncclAvg};
    TT_ENTER(gpu, backend);
    tt_gpu_keep_pace(gpu);
    const size_t bytes = (size_t)(call->count * tt_size_of(call->type));
    if (call->pattern == TT_BROADCAST)
        return NCCL(ncclBroadcast, call->send.base, call->recv.base, bytes, ncclUint8, call->root,
                    wire->comm, gpu->queue);
    if (call->pattern == TT_ALLGATHER)
        return NCCL(ncclAllGather, call->send.base, call->recv.base, bytes, ncclUint8, wire->comm,
                    gpu->queue);
    if (call->reduction != TUTTI_REDUCE_PREMUL_SUM)
        return reduce(gpu, wire->comm, call, reductions[call->reduction]);

    ncclRedOp_t scaled = ncclSum;
    TT_TRY(NCCL(ncclRedOpCreatePreMulSum, &scaled, (void *)call->factor, nccl_type(call->type),
                call->factor_on_backend ? ncclScalarDevice : ncclScalarHostImmediate, wire->comm));
    const tutti_status status = reduce(gpu, wire->comm, call, scaled);
    (void)ncclRedOpDestroy(scaled, wire->comm);
    return status;
}

static tutti_status wire_collective(tt_backend *backend, tt_wire *wire, const tt_call *call)
{
    const tutti_status status = use(wire);
    return leave(wire, status == TUTTI_OK ? run_collective(backend, wire, call) : status);
}

static uint64_t wire_starts(const tt_wire *wire)
{
    return wire->starts;
}

/* An event that has been used again stands for a later start, which will do too. */
static tutti_status wire_join(tt_backend *backend, tt_wire *wire, uint64_t start)
{
    TT_ENTER(gpu, backend);
    return TT_CU(cuStreamWaitEvent, gpu->queue, wire->done[start % EVENTS], 0);
}

/* All wires but `kept` go on their own streams. */
static tutti_status fork_wires(const tt_gpu *gpu, const tt_wire_transfer *transfers, int count,
                               const tt_wire *kept)
{
    const tt_wire *last = NULL;
    for (const tt_wire_transfer *t = transfers; t < transfers + count; t++) {
        if (t->wire == kept || t->wire == last)
            continue;
        if (!last)
            TT_TRY(TT_CU(cuEventRecord, gpu->fork, gpu->queue));
        TT_TRY(TT_CU(cuStreamWaitEvent, t->wire->side, gpu->fork, 0));
        t->wire->forked = true;
        last = t->wire;
    }
    return TUTTI_OK;
}

static tutti_status start_transfers(tt_backend *backend, const tt_wire_transfer *transfers,
                                    int count, bool beside)
{
    TT_ENTER(gpu, backend);
    tt_gpu_keep_pace(gpu);
    /* Loading a kernel waits for those that run, which may be waiting for it. */
    TT_TRY(beside ? tt_gpu_load_movers(gpu) : TUTTI_OK);
    /* Each wire is a kernel of its own, and on one stream they would not progress together. */
    TT_TRY(fork_wires(gpu, transfers, count, beside ? NULL : transfers[count - 1].wire));

    TT_TRY(nccl_status(ncclGroupStart(), "ncclGroupStart"));
    ncclResult_t result = ncclSuccess;
    for (const tt_wire_transfer *t = transfers; t < transfers + count && result == ncclSuccess;
         t++) {
        CUstream stream = t->wire->forked ? t->wire->side : gpu->queue;
        result =
            t->sending
                ? ncclSend(t->data, (size_t)t->bytes, ncclUint8, t->peer, t->wire->comm, stream)
                : ncclRecv(t->data, (size_t)t->bytes, ncclUint8, t->peer, t->wire->comm, stream);
    }
    const ncclResult_t ended = ncclGroupEnd();
    TT_TRY(
        nccl_status(result == ncclSuccess ? ended : result, "a group of NCCL sends and receives"));
    for (const tt_wire_transfer *t = transfers; t < transfers + count; t++) {
        tt_wire *wire = t->wire;
        if (!wire->forked)
            continue;
        wire->forked = false;
        TT_TRY(TT_CU(cuEventRecord, wire->done[++wire->starts % EVENTS], wire->side));
        TT_TRY(beside ? TUTTI_OK : wire_join(backend, wire, wire->starts));
    }
    return TUTTI_OK;
}

static tutti_status wire_start(tt_backend *backend, const tt_wire_transfer *transfers, int count,
                               bool beside)
{
    tutti_status status = TUTTI_OK;
    int used = 0;
    while (used < count && status == TUTTI_OK)
        status = use(transfers[used++].wire);
    if (status == TUTTI_OK)
        status = start_transfers(backend, transfers, count, beside);
    while (used > 0)
        status = leave(transfers[--used].wire, status);
    return status;
}

void tt_gpu_add_wires(tt_device_ops *device)
{
    device->wire_make_id = wire_make_id;
    device->wire_open = wire_open;
    device->wire_close = wire_close;
    device->wire_interrupt = wire_interrupt;
    device->wire_check = wire_check;
    device->wire_takes = wire_takes;
    device->wire_collective = wire_collective;
    device->wire_start = wire_start;
    device->wire_starts = wire_starts;
    device->wire_join = wire_join;
}
