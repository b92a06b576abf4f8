/* Launches scans. */
#include "backend/cuda/emit.h"
#include "backend/cuda/gpu.h"

static int64_t count_tiles(const tt_scan_task *task)
{
    return tt_max(tt_divide_up(task->arguments.count, TT_SCAN_TILE_BYTES / task->size), 1);
}

static size_t post_bytes(const tt_scan_task *task)
{
    return (size_t)(2 + count_tiles(task) + count_tiles(task) / TT_THREADS) * sizeof(tt_scan_post);
}

tutti_status tt_scan_prepare(tt_gpu *gpu, const tt_op *op, tt_scan_task *task)
{
    const tt_prefix *scan = &op->prefix;
    const tutti_type type = scan->out.type;
    const tt_digest key = {{2, (uint64_t)type << 8 | scan->fold}};
    task->kernel = tt_kernel_find(gpu, key);
    if (!task->kernel) {
        tt_text source = {0};
        tt_emit_scan(type, scan->fold, &source);
        TT_TRY(
            tt_kernel_load(gpu, key, &source, (const char *[]){"tutti_scan", NULL}, &task->kernel));
    }
    uint64_t offsets = 0;
    tt_scan_arguments *arguments = &task->arguments;
    const int64_t count = tt_view_count(&scan->out);
    task->size = tt_size_of(type);
    *arguments = (tt_scan_arguments){.in = tt_gpu_strided(&scan->in, 0, &offsets),
                                     .out = tt_gpu_strided(&scan->out, 0, &offsets),
                                     .count = count,
                                     .each = count ? count / scan->out.axis[0].extent : 1,
                                     .live = count ? scan->out.live : NULL,
                                     .identity = tt_fold_identity(scan->fold, type),
                                     .site = (uintptr_t)op->site,
                                     .fault = tt_pointer(gpu->fault_alias),
                                     .exclusive = scan->exclusive};
    arguments->dense = arguments->in.axes == 1 && arguments->in.stride[0] == task->size &&
                       arguments->out.axes == 1 && arguments->out.stride[0] == task->size &&
                       ((uintptr_t)scan->in.data | (uintptr_t)scan->out.data) % 16 == 0;
    TT_TRY(tt_workspace_hold(gpu, &gpu->work, post_bytes(task), &task->posts));
    arguments->posts = tt_pointer(task->posts->address);
    return TUTTI_OK;
}

tutti_status tt_scan_run(const tt_gpu *gpu, tt_scan_task *task)
{
    TT_TRY(TT_CU(cuMemsetD8Async, task->posts->address, 0, post_bytes(task), gpu->queue));
    return tt_kernel_launch(gpu, task->kernel->function[0],
                            (tt_grid){.blocks = count_tiles(task), .threads = TT_THREADS},
                            &task->arguments);
}
