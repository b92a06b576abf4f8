/* The stream, its marks, and graphs. */
#include "backend/cuda/gpu.h"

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
    return TT_CU(cuStreamCreate, &gpu->capture_stream, CU_STREAM_NON_BLOCKING);
}

void tt_gpu_close_streams(tt_gpu *gpu)
{
    tt_workspace_release(gpu->scratch);
    tt_workspace_release(gpu->bins);
    tt_workspace_release(gpu->work);
    for (int m = 0; m < TT_MARKS; m++)
        if (gpu->mark[m])
            (void)cuEventDestroy(gpu->mark[m]);
    if (gpu->fork)
        (void)cuEventDestroy(gpu->fork);
    if (gpu->owns_stream)
        (void)cuStreamDestroy(gpu->stream);
    if (gpu->capture_stream)
        (void)cuStreamDestroy(gpu->capture_stream);
    (void)cuMemFree(gpu->arrivals);
}

static void *stream(tt_backend *backend)
{
    return ((tt_gpu *)backend)->stream;
}

static tutti_status lend(tt_backend *backend, tutti_status (*borrower)(void *stream, void *context),
                         void *context)
{
    TT_ENTER(gpu, backend);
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
    return TT_CU(cuMemcpyAsync, (CUdeviceptr)to, (CUdeviceptr)from, (size_t)bytes, gpu->queue);
}

/* Relaxed, because a collective's first run may load a kernel or map a peer's memory. */
static tutti_status capture_begin(tt_backend *backend)
{
    TT_ENTER(gpu, backend);
    TT_TRY(TT_CU(cuStreamBeginCapture, gpu->capture_stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    gpu->queue = gpu->capture_stream;
    return TUTTI_OK;
}

static tutti_status capture_end(tt_backend *backend, tt_graph **graph)
{
    TT_ENTER(gpu, backend);
    CUgraph captured = NULL;
    gpu->queue = gpu->stream;
    TT_TRY(TT_CU(cuStreamEndCapture, gpu->capture_stream, &captured));
    const tutti_status status = graph ? TT_CU(cuGraphInstantiate, (CUgraphExec *)graph, captured,
                                              CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY)
                                      : TUTTI_OK;
    (void)cuGraphDestroy(captured);
    return status;
}

static tutti_status graph_launch(tt_backend *backend, tt_graph *graph)
{
    TT_ENTER(gpu, backend);
    return TT_CU(cuGraphLaunch, (CUgraphExec)graph, gpu->stream);
}

static void graph_destroy(tt_backend *backend, tt_graph *graph)
{
    TT_ENTER(gpu, backend);
    (void)cuGraphExecDestroy((CUgraphExec)graph);
}

static tutti_status mark(tt_backend *backend, uint64_t number)
{
    TT_ENTER(gpu, backend);
    CUevent *event = &gpu->mark[number % TT_MARKS];
    if (!*event)
        TT_TRY(TT_CU(cuEventCreate, event, CU_EVENT_DISABLE_TIMING));
    TT_TRY(TT_CU(cuEventRecord, *event, gpu->stream));
    gpu->last_mark = number;
    return TUTTI_OK;
}

static tutti_status reached(tt_backend *backend, uint64_t number, bool *done)
{
    TT_ENTER(gpu, backend);
    /* A mark whose event has been used again is answered for by the oldest one that has not. */
    const uint64_t kept = gpu->last_mark - number < TT_MARKS ? number : gpu->last_mark + 1;
    const CUresult result =
        number ? cuEventQuery(gpu->mark[kept % TT_MARKS]) : cuStreamQuery(gpu->stream);
    *done = result == CUDA_SUCCESS;
    return result == CUDA_ERROR_NOT_READY ? TUTTI_OK : tt_cuda_status(result, "work on the GPU");
}

void tt_gpu_add_queue(tt_device_ops *device)
{
    device->stream = stream;
    device->lend = lend;
    device->order = order;
    device->copy_host = copy_host;
    device->capture_begin = capture_begin;
    device->capture_end = capture_end;
    device->graph_launch = graph_launch;
    device->graph_destroy = graph_destroy;
    device->mark = mark;
    device->reached = reached;
}
