/* Device memory, and sharing it between processes. */
#include "backend/cuda/gpu.h"

#include <string.h>

static tutti_status allocate(size_t bytes, CUdeviceptr *address)
{
    const CUresult result = cuMemAlloc(address, bytes);
    size_t free_bytes = 0, total = 0;
    if (result != CUDA_ERROR_OUT_OF_MEMORY || cuMemGetInfo(&free_bytes, &total) != CUDA_SUCCESS)
        return tt_cuda_status(result, "cuMemAlloc");
    return tt_fail(TUTTI_ERR_MEMORY,
                   "cannot allocate %zu bytes on the GPU, which has %zu free of %zu", bytes,
                   free_bytes, total);
}

static tutti_status segment_alloc(tt_backend *backend, tt_segment *segment)
{
    TT_ENTER(gpu, backend);
    CUdeviceptr address = 0;
    if (segment->pinned)
        return TT_CU(cuMemHostAlloc, (void **)&segment->base, (size_t)segment->bytes,
                     CU_MEMHOSTALLOC_DEVICEMAP);
    TT_TRY(allocate((size_t)segment->bytes, &address));
    segment->base = tt_pointer(address);
    return TUTTI_OK;
}

static void segment_free(tt_backend *backend, tt_segment *segment)
{
    TT_ENTER(gpu, backend);
    (void)(segment->pinned ? cuMemFreeHost(segment->base) : cuMemFree((CUdeviceptr)segment->base));
}

static tt_location locate(tt_backend *backend, const void *address)
{
    const tt_gpu *gpu = (tt_gpu *)backend;
    unsigned type = 0, managed = 0;
    int ordinal = 0;
    CUdeviceptr start = 0;
    size_t size = 0;
    CUpointer_attribute wanted[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    if (cuPointerGetAttributes(TT_COUNT_OF(wanted), wanted,
                               (void *[]){&type, &managed, &ordinal, &start, &size},
                               (CUdeviceptr)address) != CUDA_SUCCESS ||
        type == 0)
        return (tt_location){.kind = TT_HOST_ONLY};
    const bool device_only = type == CU_MEMORYTYPE_DEVICE && !managed;
    return (tt_location){!device_only             ? TT_REACHABLE
                         : ordinal == gpu->device ? TT_DEVICE_ONLY
                                                  : TT_OTHER_DEVICE,
                         start, start + size};
}

static tutti_status export_segment(tt_backend *backend, const tt_segment *segment,
                                   tt_memory_handle *handle)
{
    TT_ENTER(gpu, backend);
    CUipcMemHandle own;
    _Static_assert(sizeof own == sizeof *handle, "a handle must fit");
    TT_TRY(TT_CU(cuIpcGetMemHandle, &own, (CUdeviceptr)segment->base));
    memcpy(handle, &own, sizeof own);
    return TUTTI_OK;
}

static tutti_status import_segment(tt_backend *backend, const tt_memory_handle *handle, char **base)
{
    TT_ENTER(gpu, backend);
    CUipcMemHandle theirs;
    CUdeviceptr address = 0;
    memcpy(&theirs, handle, sizeof theirs);
    TT_TRY(TT_CU(cuIpcOpenMemHandle, &address, theirs, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    *base = tt_pointer(address);
    return TUTTI_OK;
}

static void forget_segment(tt_backend *backend, char *base)
{
    TT_ENTER(gpu, backend);
    (void)cuIpcCloseMemHandle((CUdeviceptr)base);
}

static tutti_status pin(tt_backend *backend, void *host, int64_t bytes, void **alias)
{
    TT_ENTER(gpu, backend);
    CUdeviceptr address = 0;
    TT_TRY(tt_reserve(&gpu->pinned, gpu->pinned.count + 1));
    TT_TRY(TT_CU(cuMemHostRegister, host, (size_t)bytes, CU_MEMHOSTREGISTER_DEVICEMAP));
    gpu->pinned.at[gpu->pinned.count++] = host;
    TT_TRY(TT_CU(cuMemHostGetDevicePointer, &address, host, 0));
    *alias = tt_pointer(address);
    return TUTTI_OK;
}

static void unpin(tt_backend *backend, void *host)
{
    TT_ENTER(gpu, backend);
    (void)cuMemHostUnregister(host);
    TT_EACH (other, &gpu->pinned)
        if (*other == host)
            *other = gpu->pinned.at[--gpu->pinned.count];
}

tutti_status tt_workspace_hold(tt_gpu *gpu, tt_workspace **shared, size_t bytes,
                               tt_workspace **held)
{
    if (!*shared || (*shared)->bytes < bytes) {
        tt_workspace_release(*shared);
        tt_workspace *fresh = *shared = calloc(1, sizeof *fresh);
        if (!fresh)
            return tt_out_of_memory("a work space");
        fresh->holders = 1;
        TT_TRY(allocate(bytes, &fresh->address));
        TT_TRY(TT_CU(cuMemsetD8Async, fresh->address, 0, bytes, gpu->stream));
        fresh->bytes = bytes;
    }
    (*shared)->holders++;
    *held = *shared;
    return TUTTI_OK;
}

/* Freeing waits for the work that may still use it. */
void tt_workspace_release(tt_workspace *workspace)
{
    if (workspace && --workspace->holders == 0) {
        (void)cuMemFree(workspace->address);
        free(workspace);
    }
}

void tt_gpu_add_memory(tt_backend_ops *ops, tt_device_ops *device)
{
    ops->segment_alloc = segment_alloc;
    ops->segment_free = segment_free;
    ops->locate = locate;
    device->export_segment = export_segment;
    device->import_segment = import_segment;
    device->forget_segment = forget_segment;
    device->pin = pin;
    device->unpin = unpin;
}
