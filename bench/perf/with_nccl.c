/* NCCL called directly, and the little else that needs CUDA. */
#include "perf/perf.h"

#ifdef BENCH_CUDA

#include "baseline/vendor.h"

static ncclComm_t world;
static cudaStream_t stream;
static cudaGraphExec_t graph;

static ncclDataType_t type_of(tutti_type type)
{
    static const ncclDataType_t by_type[] = {
        [TUTTI_I8] = ncclInt8,           [TUTTI_U8] = ncclUint8,
        [TUTTI_I32] = ncclInt32,         [TUTTI_U32] = ncclUint32,
        [TUTTI_I64] = ncclInt64,         [TUTTI_U64] = ncclUint64,
        [TUTTI_F8E4M3] = ncclFloat8e4m3, [TUTTI_F8E5M2] = ncclFloat8e5m2,
        [TUTTI_F16] = ncclFloat16,       [TUTTI_BF16] = ncclBfloat16,
        [TUTTI_F32] = ncclFloat32,       [TUTTI_F64] = ncclFloat64};
    return by_type[type];
}

static const char *refusal(const job *j)
{
    /* On one rank, NCCL refuses to scale 8-bit floats, and before 2.29.7 can skip a tail. */
    if (ranks == 1 && (j->reduction == TUTTI_REDUCE_AVG || j->reduction == TUTTI_REDUCE_PREMUL_SUM))
        return "avg and mulsum on one rank";
    return j->collective == SCAN || j->collective == EXSCAN ? "a scan"
           : j->collective == ALLTOALL && j->in_place       ? "an alltoall in place"
           : j->type == TUTTI_I16 || j->type >= TUTTI_C64   ? "this type"
           : j->reduction >= TUTTI_REDUCE_AND               ? "a bitwise reduction"
                                                            : NULL;
}

static void group(bool begin)
{
    NCCL(begin ? ncclGroupStart() : ncclGroupEnd());
}

/* NCCL has no v-forms, so they are a group with a call for each block. */
static void issue_uneven(const job *j, ncclDataType_t type, ncclRedOp_t op)
{
    const collective_info *info = &collectives[j->collective];
    const int64_t *counts = j->blocks->counts, size = (int64_t)tutti_type_size(j->type);
    group(true);
    for (int peer = 0; peer < ranks; peer++) {
        const int64_t place = j->blocks->places[peer] * size;
        const char *from = j->send + (info->send_blocks ? place : 0);
        char *to = j->recv + (info->recv_blocks ? place : 0);
        if (j->collective == REDUCE_SCATTER)
            NCCL(ncclReduce(from, to, (size_t)counts[peer], type, op, peer, world, stream));
        else if (j->collective == ALLGATHER)
            NCCL(ncclBroadcast(from, to, (size_t)counts[peer], type, peer, world, stream));
        else {
            if (j->collective == GATHER ? peer == j->root : sends(j))
                NCCL(ncclSend(from, (size_t)counts[info->send_blocks ? peer : rank], type, peer,
                              world, stream));
            if (j->collective == SCATTER ? peer == j->root : receives(j))
                NCCL(ncclRecv(to, (size_t)counts[info->recv_blocks ? peer : rank], type, peer,
                              world, stream));
        }
    }
    group(false);
}

/* A job's factor is always 2, so each type needs one pre-multiplied sum. They go with `world`. */
static ncclRedOp_t reduction_of(const job *j)
{
    static const ncclRedOp_t reductions[] = {[TUTTI_REDUCE_SUM] = ncclSum,
                                             [TUTTI_REDUCE_PROD] = ncclProd,
                                             [TUTTI_REDUCE_MIN] = ncclMin,
                                             [TUTTI_REDUCE_MAX] = ncclMax,
                                             [TUTTI_REDUCE_AVG] = ncclAvg};
    static ncclRedOp_t doubling[TUTTI_TYPE_COUNT];
    if (j->reduction != TUTTI_REDUCE_PREMUL_SUM)
        return reductions[j->reduction];
    if (doubling[j->type] < ncclNumOps)
        NCCL(ncclRedOpCreatePreMulSum(&doubling[j->type], (void *)j->factor, type_of(j->type),
                                      ncclScalarHostImmediate, world));
    return doubling[j->type];
}

static void issue(const job *j)
{
    const ncclRedOp_t op = reduction_of(j);
    const ncclDataType_t type = type_of(j->type);
    const size_t count = (size_t)j->count;
    if (j->blocks) {
        issue_uneven(j, type, op);
        return;
    }
    switch (j->collective) {
    case BARRIER: NCCL(ncclAllReduce(j->send, j->send, 1, type, op, world, stream)); break;
    case ALLREDUCE: NCCL(ncclAllReduce(j->send, j->recv, count, type, op, world, stream)); break;
    case REDUCE: NCCL(ncclReduce(j->send, j->recv, count, type, op, j->root, world, stream)); break;
    case REDUCE_SCATTER:
        NCCL(ncclReduceScatter(j->send, j->recv, count, type, op, world, stream));
        break;
    case BROADCAST:
        NCCL(ncclBroadcast(j->send, j->recv, count, type, j->root, world, stream));
        break;
    case ALLGATHER: NCCL(ncclAllGather(j->send, j->recv, count, type, world, stream)); break;
    case GATHER: NCCL(ncclGather(j->send, j->recv, count, type, j->root, world, stream)); break;
    case SCATTER: NCCL(ncclScatter(j->send, j->recv, count, type, j->root, world, stream)); break;
    case ALLTOALL: NCCL(ncclAlltoAll(j->send, j->recv, count, type, world, stream)); break;
    default:
        group(true);
        NCCL(ncclSend(j->send, count, type, (rank + 1) % ranks, world, stream));
        NCCL(ncclRecv(j->recv, count, type, (rank + ranks - 1) % ranks, world, stream));
        group(false);
    }
}

static void forget_graph(void)
{
    if (graph)
        CUDA(cudaGraphExecDestroy(graph));
    graph = NULL;
}

static void record(bool begin)
{
    cudaGraph_t captured = NULL;
    if (begin) {
        forget_graph();
        CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
        return;
    }
    CUDA(cudaStreamEndCapture(stream, &captured));
    CUDA(cudaGraphInstantiate(&graph, captured, 0));
    CUDA(cudaGraphDestroy(captured));
}

static void replay(void)
{
    CUDA(cudaGraphLaunch(graph, stream));
}

static void wait(void)
{
    CUDA(cudaStreamSynchronize(stream));
}

static void close_nccl(void)
{
    forget_graph();
    NCCL(ncclCommDestroy(world));
}

library nccl_library(void)
{
    if (!on_gpu())
        cli_usage_error("--vs nccl needs a GPU, and the backend is the CPU; use --vs mpi");
    stream =
        tutti_recorder_stream(tutti_comm_recorder(comm)); /* the same one, for the same costs */
    world = nccl_world();
    return (library){"nccl", refusal, issue, group, record, replay, wait, close_nccl, NULL, NULL};
}

char *device_memory(int64_t bytes)
{
    void *memory = NULL;
    CUDA(cudaMalloc(&memory, (size_t)bytes));
    return memory;
}

void device_bus_id(char *text, int size)
{
    CUDA(cudaDeviceGetPCIBusId(text, size, tutti_comm_capabilities(comm)->device));
}

#else

library nccl_library(void)
{
    cli_usage_error("--vs nccl needs a build with CUDA and NCCL");
}

char *device_memory(int64_t bytes)
{
    cli_usage_error("%lld bytes of plain GPU memory need a build with CUDA", (long long)bytes);
}

void device_bus_id(char *text, int size)
{
    (void)snprintf(text, (size_t)size, "unknown");
}

#endif
