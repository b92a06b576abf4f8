/* Opens and closes the CUDA backend. */
#include "backend/cuda/gpu.h"

#include "backend/cuda/fft.h"
#include "backend/module.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void (*set_library_message)(const char *text);

void tt_set_message(const char *format, ...)
{
    char text[TT_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    set_library_message(text);
}

tutti_status tt_cuda_status(CUresult result, const char *function)
{
    if (result == CUDA_SUCCESS)
        return TUTTI_OK;
    const char *text = "an unknown error";
    (void)cuGetErrorString(result, &text);
    return tt_fail(result == CUDA_ERROR_OUT_OF_MEMORY ? TUTTI_ERR_MEMORY : TUTTI_ERR_SYSTEM,
                   "%s failed: %s (CUDA error %d)", function, text, (int)result);
}

tt_gpu *tt_gpu_enter(tt_backend *backend, bool *pushed)
{
    tt_gpu *gpu = (tt_gpu *)backend;
    CUcontext current = NULL;
    (void)cuCtxGetCurrent(&current);
    *pushed = current != gpu->context && cuCtxPushCurrent(gpu->context) == CUDA_SUCCESS;
    return gpu;
}

void tt_gpu_leave(const bool *pushed)
{
    CUcontext popped = NULL;
    if (*pushed)
        (void)cuCtxPopCurrent(&popped);
}

/* The context is kept for the life of the process, as the CUDA runtime keeps it. */
static void close_backend(tt_backend *backend)
{
    TT_ENTER(gpu, backend);
    free(gpu->spare);
    TT_EACH (host, &gpu->pinned)
        (void)cuMemHostUnregister(*host);
    free(gpu->pinned.at);
    tt_cufft_forget_plans(gpu);
    tt_kernels_unload(gpu);
    tt_workspace_release(gpu->scratch);
    tt_workspace_release(gpu->bins);
    tt_workspace_release(gpu->work);
    tt_gpu_close_streams(gpu);
    (void)cuMemFreeHost(gpu->base.fault);
    free(gpu);
}

static int attribute(const tt_gpu *gpu, CUdevice_attribute which)
{
    int value = 0;
    (void)cuDeviceGetAttribute(&value, which, gpu->device);
    return value;
}

static bool concurrent(tt_backend *backend)
{
    return attribute((tt_gpu *)backend, CU_DEVICE_ATTRIBUTE_MPS_ENABLED);
}

static tt_backend_ops ops = {.close = close_backend};
static tt_device_ops device_ops = {.concurrent = concurrent};

static void fill_tables(void)
{
    tt_gpu_add_memory(&ops, &device_ops);
    tt_gpu_add_queue(&device_ops);
    tt_gpu_add_tasks(&ops, &device_ops);
    tt_gpu_add_movers(&ops, &device_ops);
    tt_gpu_add_wires(&device_ops);
}

static void describe(tt_gpu *gpu)
{
    const size_t size = sizeof *gpu->text;
    int driver = 0;
    (void)cuDeviceGetName(gpu->text[0], (int)size, gpu->device);
    (void)cuDriverGetVersion(&driver);
    (void)snprintf(gpu->text[1], size, "%d.%d", driver / 1000, driver % 1000 / 10);
    tt_nvrtc_version(gpu->text[2], size);
    tt_nccl_version(gpu->text[3], size);
    tt_cufft_version(gpu->text[4], size);
    gpu->base.about = (tutti_capabilities){.backend = TUTTI_BACKEND_CUDA,
                                           .backend_name = "cuda",
                                           .device = gpu->device,
                                           .processor = gpu->text[0],
                                           .fftw_version = "",
                                           .cuda_version = gpu->text[1],
                                           .nvrtc_version = gpu->text[2],
                                           .nccl_version = gpu->text[3],
                                           .cufft_version = gpu->text[4]};
}

static tutti_status start(tt_gpu *gpu, const tt_module_request *request)
{
    TT_TRY(TT_CU(cuDeviceGet, &gpu->device, request->device));
    TT_TRY(TT_CU(cuDevicePrimaryCtxRetain, &gpu->context, gpu->device));
    TT_TRY(TT_CU(cuCtxSetCurrent, gpu->context));
    gpu->architecture = 10 * attribute(gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                        attribute(gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    gpu->multiprocessors = attribute(gpu, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    gpu->shared_bytes = attribute(gpu, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    TT_TRY(tt_gpu_open_streams(gpu, request->settings->stream));
    TT_TRY(TT_CU(cuMemHostAlloc, (void **)&gpu->base.fault, sizeof(tt_fault),
                 CU_MEMHOSTALLOC_DEVICEMAP));
    *gpu->base.fault = (tt_fault){0};
    TT_TRY(TT_CU(cuMemHostGetDevicePointer, &gpu->fault_alias, gpu->base.fault, 0));
    describe(gpu);

    /* NCCL takes these only from the environment. Registration would map the user's memory into
     * peers. */
    if (setenv("NCCL_GRAPH_REGISTER", "0", 0) != 0 ||
        (request->pretend_host && setenv("NCCL_HOSTID", request->pretend_host, 1) != 0))
        return tt_out_of_memory("NCCL's settings");
    return TUTTI_OK;
}

__attribute__((visibility("default"))) tt_module_open tutti_module_open;

tutti_status tutti_module_open(const tt_module_request *request, tt_backend **backend)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    set_library_message = request->set_message;
    if (request->version != TT_MODULE_VERSION)
        return tt_fail(TUTTI_ERR_SYSTEM, "the CUDA backend is from another version of Tutti");
    pthread_once(&once, fill_tables);
    tt_gpu *gpu = calloc(1, sizeof *gpu);
    if (!gpu)
        return tt_out_of_memory("the CUDA backend");
    gpu->base.ops = &ops;
    gpu->base.device = &device_ops;
    const tutti_status status = start(gpu, request);
    if (status == TUTTI_OK)
        *backend = &gpu->base;
    else
        close_backend(&gpu->base);
    return status;
}
