/* The streams, their marks, and graphs. */
#include "backend/cuda/queue.h"

#include "topology/streams.h"

#include <nvtx3/nvToolsExt.h>

/* CUDA does not say how far a stream has come. So between pieces of work, the queue writes a count
 * to the host. That costs as much as a launch, and is done ever more rarely while the pieces prove
 * quick. */
struct tt_pace {
    volatile uint32_t passed; /* the GPU writes it */
    uint32_t placed, passed_before;
    double placed_at;
    int stride, since; /* in pieces */
};

enum { LONGEST_STRIDE = 128 };
static const double QUICK = 1; /* seconds for a stride */

void tt_gpu_keep_pace(const tt_gpu *gpu)
{
    struct tt_pace *pace = gpu->pace;
    if (gpu->origin || ++pace->since < pace->stride)
        return;
    const double now = tt_now();
    const uint32_t passed = pace->passed;
    if (now > pace->placed_at + QUICK)
        pace->stride = 1;
    else if (passed != pace->passed_before && pace->stride < LONGEST_STRIDE)
        pace->stride *= 2;
    pace->since = 0;
    pace->passed_before = passed;
    pace->placed_at = now;
    (void)cuStreamWriteValue32(gpu->queue, (CUdeviceptr)&pace->passed, ++pace->placed, 0);
}

static uint32_t progress(const tt_backend *backend)
{
    return ((const tt_gpu *)backend)->pace->passed;
}

tutti_status tt_gpu_make_stream(bool urgent, CUstream *stream)
{
    int lowest = 0, highest = 0;
    TT_TRY(TT_CU(cuCtxGetStreamPriorityRange, &lowest, &highest));
    return TT_CU(cuStreamCreateWithPriority, stream, CU_STREAM_NON_BLOCKING,
                 urgent ? highest : lowest);
}

tutti_status tt_gpu_open_streams(tt_gpu *gpu, CUstream callers)
{
    CUcontext owner = gpu->context;
    if (callers)
        TT_TRY(TT_CU(cuStreamGetCtx, callers, &owner));
    if (owner != gpu->context)
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "config.stream belongs to another GPU than this rank's, which is %d",
                       gpu->device);
    gpu->stream = callers;
    /* A blocking stream, so that work on the default stream, such as cudaMemcpy, keeps its order.
     */
    if (!callers)
        TT_TRY(TT_CU(cuStreamCreate, &gpu->stream, CU_STREAM_DEFAULT));
    gpu->owns_stream = !callers;
    gpu->queue = gpu->stream;
    TT_TRY(TT_CU(cuMemAlloc, &gpu->arrivals, sizeof(uint32_t)));
    TT_TRY(TT_CU(cuMemsetD32Async, gpu->arrivals, 0, 1, gpu->stream));
    TT_TRY(TT_CU(cuEventCreate, &gpu->fork, CU_EVENT_DISABLE_TIMING));
    TT_TRY(
        TT_CU(cuMemHostAlloc, (void **)&gpu->pace, sizeof *gpu->pace, CU_MEMHOSTALLOC_DEVICEMAP));
    *gpu->pace = (struct tt_pace){.stride = 1};
    return tt_gpu_make_stream(false, &gpu->capture_stream);
}

void tt_gpu_close_streams(tt_gpu *gpu)
{
    for (int m = 0; m < TT_MARKS; m++)
        if (gpu->mark[m])
            (void)cuEventDestroy(gpu->mark[m]);
    for (int number = 0; number < TT_POSTS; number++)
        if (gpu->post[number])
            (void)cuEventDestroy(gpu->post[number]);
    TT_EACH (branch, &gpu->branches)
        if (branch->stream)
            (void)cuStreamDestroy(branch->stream);
    free(gpu->branches.at);
    TT_EACH (event, &gpu->stamps)
        if (*event)
            (void)cuEventDestroy(*event);
    free(gpu->stamps.at);
    if (gpu->fork)
        (void)cuEventDestroy(gpu->fork);
    if (gpu->owns_stream)
        (void)cuStreamDestroy(gpu->stream);
    if (gpu->capture_stream)
        (void)cuStreamDestroy(gpu->capture_stream);
    (void)cuMemFree(gpu->arrivals);
    (void)cuMemFreeHost(gpu->pace);
}

static void *stream(tt_backend *backend)
{
    return ((tt_gpu *)backend)->stream;
}

static tutti_status lend(tt_backend *backend, tutti_status (*borrower)(void *stream, void *context),
                         void *context)
{
    TT_ENTER(gpu, backend);
    tt_gpu_keep_pace(gpu);
    return borrower(gpu->queue, context);
}

static tutti_status order(tt_backend *backend, void *callers, bool queue_waits)
{
    TT_ENTER(gpu, backend);
    TT_TRY(TT_CU(cuEventRecord, gpu->fork, queue_waits ? callers : gpu->stream));
    return TT_CU(cuStreamWaitEvent, queue_waits ? gpu->stream : callers, gpu->fork, 0);
}

static tutti_status copy_host(tt_backend *backend, void *to, const void *from, int64_t bytes)
{
    TT_ENTER(gpu, backend);
    tt_gpu_keep_pace(gpu);
    return TT_CU(cuMemcpyAsync, (CUdeviceptr)to, (CUdeviceptr)from, (size_t)bytes, gpu->queue);
}

static tutti_status record(CUevent *event, CUstream stream)
{
    if (!*event)
        TT_TRY(TT_CU(cuEventCreate, event, CU_EVENT_DISABLE_TIMING));
    return TT_CU(cuEventRecord, *event, stream);
}

static tutti_status post(tt_backend *backend, int number)
{
    TT_ENTER(gpu, backend);
    return record(&gpu->post[number], gpu->queue);
}

static tutti_status find_branch(tt_gpu *gpu, int number, tt_branch **branch)
{
    while (gpu->branches.count <= (size_t)number)
        TT_TRY(tt_push(&gpu->branches, (tt_branch){0}));
    *branch = &gpu->branches.at[number];
    return (*branch)->stream ? TUTTI_OK
                             : tt_gpu_make_stream(number >= TT_COMPUTE_STREAMS, &(*branch)->stream);
}

static CUstream main_stream(const tt_gpu *gpu)
{
    return gpu->origin ? gpu->origin : gpu->stream;
}

static tutti_status switch_stream(tt_backend *backend, int number, uint64_t posts)
{
    TT_ENTER(gpu, backend);
    tt_branch *branch = NULL;
    if (number != TT_MAIN_STREAM)
        TT_TRY(find_branch(gpu, number, &branch));
    gpu->queue = branch ? branch->stream : main_stream(gpu);
    for (; posts; posts &= posts - 1)
        TT_TRY(TT_CU(cuStreamWaitEvent, gpu->queue, gpu->post[__builtin_ctzll(posts)], 0));
    if (branch)
        branch->open = gpu->branched = true;
    return TUTTI_OK;
}

static tutti_status join_streams(tt_backend *backend)
{
    TT_ENTER(gpu, backend);
    gpu->queue = main_stream(gpu);
    gpu->branched = false;
    TT_EACH (branch, &gpu->branches) {
        if (!branch->open)
            continue;
        branch->open = false;
        TT_TRY(record(&gpu->fork, branch->stream));
        TT_TRY(TT_CU(cuStreamWaitEvent, gpu->queue, gpu->fork, 0));
    }
    return TUTTI_OK;
}

/* Relaxed, because a collective's first run may load a kernel or map a peer's memory. */
static tutti_status capture_begin(tt_backend *backend, int number)
{
    TT_ENTER(gpu, backend);
    tt_branch *branch = NULL;
    if (number != TT_MAIN_STREAM)
        TT_TRY(find_branch(gpu, number, &branch));
    CUstream origin = branch ? branch->stream : gpu->capture_stream;
    TT_TRY(TT_CU(cuStreamBeginCapture, origin, CU_STREAM_CAPTURE_MODE_RELAXED));
    gpu->queue = gpu->origin = origin;
    return TUTTI_OK;
}

static tutti_status capture_end(tt_backend *backend, tt_graph **graph)
{
    TT_ENTER(gpu, backend);
    CUgraph captured = NULL;
    CUstream origin = gpu->origin;
    gpu->queue = gpu->stream;
    gpu->origin = NULL;
    gpu->pace->stride = 1; /* a new graph may take any time */
    TT_TRY(TT_CU(cuStreamEndCapture, origin, &captured));
    const tutti_status status = graph ? TT_CU(cuGraphInstantiate, (CUgraphExec *)graph, captured,
                                              CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY)
                                      : TUTTI_OK;
    (void)cuGraphDestroy(captured);
    return status;
}

static tutti_status graph_launch(tt_backend *backend, tt_graph *graph)
{
    TT_ENTER(gpu, backend);
    tt_gpu_keep_pace(gpu);
    return TT_CU(cuGraphLaunch, (CUgraphExec)graph, gpu->queue);
}

static void graph_destroy(tt_backend *backend, tt_graph *graph)
{
    TT_ENTER(gpu, backend);
    (void)cuGraphExecDestroy((CUgraphExec)graph);
}

static tutti_status mark(tt_backend *backend, uint64_t number)
{
    TT_ENTER(gpu, backend);
    TT_TRY(record(&gpu->mark[number % TT_MARKS], gpu->stream));
    gpu->last_mark = number;
    return TUTTI_OK;
}

static tutti_status reached(tt_backend *backend, uint64_t number, bool *done)
{
    TT_ENTER(gpu, backend);
    /* A mark whose event has been used again is answered for by the oldest one that has not. */
    const uint64_t kept = gpu->last_mark - number < TT_MARKS ? number : gpu->last_mark + 1;
    CUresult result =
        number ? cuEventQuery(gpu->mark[kept % TT_MARKS]) : cuStreamQuery(gpu->stream);
    TT_EACH (branch, &gpu->branches)
        if (result == CUDA_SUCCESS && !number && branch->open && !gpu->origin)
            result = cuStreamQuery(branch->stream);
    *done = result == CUDA_SUCCESS;
    return result == CUDA_ERROR_NOT_READY ? TUTTI_OK : tt_cuda_status(result, "work on the GPU");
}

static void stamp(tt_backend *backend, int number)
{
    TT_ENTER(gpu, backend);
    while (gpu->stamps.count <= (size_t)number)
        if (tt_push(&gpu->stamps, NULL) != TUTTI_OK)
            return;
    CUevent *event = &gpu->stamps.at[number];
    if (*event || cuEventCreate(event, CU_EVENT_DEFAULT) == CUDA_SUCCESS)
        (void)cuEventRecord(*event, gpu->queue);
}

static bool between_stamps(tt_backend *backend, int first, int second, double *seconds)
{
    TT_ENTER(gpu, backend);
    float milliseconds = 0;
    if ((size_t)tt_max(first, second) >= gpu->stamps.count ||
        cuEventElapsedTime(&milliseconds, gpu->stamps.at[first], gpu->stamps.at[second]) !=
            CUDA_SUCCESS)
        return false;
    *seconds = 1e-3 * (double)milliseconds;
    return true;
}

static void range(const char *name)
{
    (void)(name ? nvtxRangePushA(name) : nvtxRangePop());
}

void tt_gpu_add_queue(tt_device_ops *device)
{
    device->stream = stream;
    device->lend = lend;
    device->order = order;
    device->copy_host = copy_host;
    device->stamp = stamp;
    device->between_stamps = between_stamps;
    device->range = range;
    device->post = post;
    device->switch_stream = switch_stream;
    device->join_streams = join_streams;
    device->capture_begin = capture_begin;
    device->capture_end = capture_end;
    device->graph_launch = graph_launch;
    device->graph_destroy = graph_destroy;
    device->mark = mark;
    device->reached = reached;
    device->progress = progress;
}
