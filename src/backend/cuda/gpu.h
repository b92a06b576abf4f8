/* The CUDA backend: a module that the library loads where there is a GPU. It uses the driver API on
 * the device's primary context, so it shares memory and streams with the CUDA runtime. */
#ifndef TT_BACKEND_CUDA_GPU_H
#define TT_BACKEND_CUDA_GPU_H

#include "backend/cuda/compile.h"
#include "backend/device.h"
#include "core/plan_cache.h"

#include <cuda.h>

enum { TT_MARKS = 64, TT_POSTS = 64 };

typedef struct tt_branch {
    CUstream stream; /* made on first use */
    bool open;       /* it has work that the main stream has not waited for */
} tt_branch;

typedef struct tt_kernel {
    tt_digest key;
    CUmodule module;
    CUfunction function[5];
    int blocks_per_multiprocessor;
    bool has_twiddles;
} tt_kernel;

/* Device memory with several holders. */
typedef struct tt_workspace {
    CUdeviceptr address;
    size_t bytes;
    int holders;
} tt_workspace;

typedef struct tt_cufft_plan tt_cufft_plan;

typedef struct tt_gpu {
    tt_backend base;
    CUdevice device;
    CUcontext context;
    CUstream stream, capture_stream;
    CUstream queue;                /* the stream that takes work now */
    CUstream origin;               /* the stream on which a capture began, or NULL */
    TT_VECTOR(tt_branch) branches; /* by their numbers in the stream plan; the first is unused */
    bool branched;
    CUevent post[TT_POSTS];
    TT_VECTOR(CUevent) stamps;
    bool owns_stream;
    int architecture, multiprocessors;
    int shared_bytes; /* the most that a block may have */
    CUevent mark[TT_MARKS];
    uint64_t last_mark;
    struct tt_pace *pace; /* see queue.c */
    CUevent fork;
    CUdeviceptr arrivals, fault_alias;
    tt_workspace *scratch, *bins, *work; /* for the next task to share; only `work` is left dirty */
    TT_VECTOR(tt_kernel *) kernels;
    tt_kernel *movers;
    tt_plan_cache plans;
    TT_VECTOR(void *) pinned; /* what a failed communicator leaves goes with the backend */
    tt_task *spare;
    char text[5][96]; /* of the capabilities */
} tt_gpu;

tutti_status tt_cuda_status(CUresult result, const char *function);

#define TT_CU(function, ...) tt_cuda_status(function(__VA_ARGS__), #function)

tt_gpu *tt_gpu_enter(tt_backend *backend, bool *pushed);
void tt_gpu_leave(const bool *pushed);

/* Declares `gpu`, and makes its context current until the scope ends. */
#define TT_ENTER(gpu, backend)                                                                     \
    bool pushed __attribute__((cleanup(tt_gpu_leave))) = false;                                    \
    tt_gpu *(gpu) __attribute__((unused)) = tt_gpu_enter(backend, &pushed)

static inline void *tt_pointer(CUdeviceptr address)
{
    return tt_advance(NULL, (int64_t)address);
}

typedef struct tt_grid {
    int64_t blocks;
    int threads;
    bool early; /* it may start before the kernel ahead has ended, since it begins with tt_take_turn
                 */
    int shared_bytes;
} tt_grid;

/* Only so small a grid may wait on a GPU that ranks share. A kernel that needs more shared memory
 * starts only on an empty multiprocessor, so if all ranks' waiting blocks covered them all, it
 * would never start. Each rank may have two such grids: one in a gate, and one launched early
 * behind it. */
static inline int64_t tt_small_grid(const tt_gpu *gpu)
{
    return tt_max(gpu->multiprocessors / (3 * (gpu->base.sharers + 1)), 1);
}

/* For a kernel that begins with tt_take_turn. A caller's stream may have another backend's gates.
 */
static inline tt_grid tt_early_grid(const tt_gpu *gpu, int64_t blocks)
{
    const bool ungated = gpu->owns_stream && gpu->base.sharers == 0;
    return (tt_grid){
        .blocks = blocks, .threads = TT_THREADS, .early = ungated || blocks <= tt_small_grid(gpu)};
}

/* queue.c. `callers` is the stream to run on, or NULL. Closing also follows a failed opening. */
tutti_status tt_gpu_open_streams(tt_gpu *gpu, CUstream callers);
void tt_gpu_close_streams(tt_gpu *gpu);

/* kernels.c: the loaded kernels. */
tt_kernel *tt_kernel_find(tt_gpu *gpu, tt_digest key);

/* Compiles and loads `source`, which it frees. `names` ends with NULL. */
tutti_status tt_kernel_load(tt_gpu *gpu, tt_digest key, tt_text *source, const char *const *names,
                            tt_kernel **kernel);
tutti_status tt_kernel_launch_with(const tt_gpu *gpu, CUfunction function, tt_grid grid,
                                   void **parameters);

static inline tutti_status tt_kernel_launch(const tt_gpu *gpu, CUfunction function, tt_grid grid,
                                            void *arguments)
{
    return tt_kernel_launch_with(gpu, function, grid, &arguments);
}

void tt_kernels_unload(tt_gpu *gpu);

/* memory.c. Takes a hold on `*shared`, which it first replaces if that is too small. New memory is
 * zeroed. */
tutti_status tt_workspace_hold(tt_gpu *gpu, tt_workspace **shared, size_t bytes,
                               tt_workspace **held);
void tt_workspace_release(tt_workspace *workspace);

/* movers.c. Loads these kernels, unless they are there. */
enum { TT_MOVE_FEW, TT_MOVE_MANY, TT_GATE, TT_COPY_VIEW, TT_TRANSPOSE };
tutti_status tt_gpu_load_movers(tt_gpu *gpu);

/* views.c */
tutti_status tt_gpu_copy_view(tt_backend *backend, const tt_view_copy *copy);

/* A view as kernels take it. Its address and strides are ored into `offsets`. */
tt_strided tt_gpu_strided(const tutti_view *view, int64_t first, uint64_t *offsets);

/* scan.c */
typedef struct tt_scan_task {
    tt_kernel *kernel;
    tt_workspace *posts;
    int64_t size; /* of an element */
    tt_scan_arguments arguments;
} tt_scan_task;

tutti_status tt_scan_prepare(tt_gpu *gpu, const tt_op *op, tt_scan_task *task);
tutti_status tt_scan_run(const tt_gpu *gpu, tt_scan_task *task);

/* Each file fills in its own entries. */
void tt_gpu_add_memory(tt_backend_ops *ops, tt_device_ops *device);
void tt_gpu_add_queue(tt_device_ops *device);
void tt_gpu_add_tasks(tt_backend_ops *ops, tt_device_ops *device);
void tt_gpu_add_movers(tt_backend_ops *ops, tt_device_ops *device);
void tt_gpu_add_wires(tt_device_ops *device);

void tt_nccl_version(char *text, size_t size);

#endif
