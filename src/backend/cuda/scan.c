/* Launches scans. */
#include "backend/cuda/emit.h"
#include "backend/cuda/gpu.h"

static int64_t count_tiles(const tt_scan_task *task)
{
    return tt_max(tt_divide_up(task->arguments.count, TT_SCAN_TILE_BYTES / task->size), 1);
}

static size_t post_bytes(const tt_scan_task *task)
{
    return (size_t)(1 + count_tiles(task) + count_tiles(task) / TT_THREADS) * sizeof(tt_scan_post);
}

static tutti_status find_kernel(tt_gpu *gpu, const tt_prefix *scan, tt_scan_task *task)
{
    const tt_strided *in = &task->arguments.in, *out = &task->arguments.out;
    const bool packed = in->stride[0] == task->size && out->stride[0] == task->size &&
                        ((uintptr_t)in->data | (uintptr_t)out->data) % 16 == 0;
    const tt_scan_layout layout = in->axes > 1 || out->axes > 1 ? TT_SCAN_IN_AXES
                                  : packed                      ? TT_SCAN_PACKED
                                                                : TT_SCAN_STRIDED;
    const tt_digest key = {{2, (uint64_t)scan->out.type << 16 | scan->fold << 8 | layout}};
    task->kernel = tt_kernel_find(gpu, key);
    if (task->kernel)
        return TUTTI_OK;
    tt_text source = {0};
    tt_emit_scan(scan->out.type, scan->fold, layout, &source);
    return tt_kernel_load(gpu, key, &source, (const char *[]){"tutti_scan", NULL}, &task->kernel);
}

tutti_status tt_scan_prepare(tt_gpu *gpu, const tt_op *op, tt_scan_task *task)
{
    const tt_prefix *scan = &op->prefix;
    const tutti_type type = scan->out.type;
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
    TT_TRY(find_kernel(gpu, scan, task));
    TT_TRY(tt_workspace_hold(gpu, &gpu->work, post_bytes(task), &task->posts));
    arguments->posts = tt_pointer(task->posts->address);
    return TUTTI_OK;
}

tutti_status tt_scan_run(const tt_gpu *gpu, tt_scan_task *task)
{
    const int64_t tiles = count_tiles(task);
    if (tiles > 1) /* the first reads no post */
        TT_TRY(TT_CU(cuMemsetD8Async, task->posts->address, 0, post_bytes(task), gpu->queue));
    return tt_kernel_launch(gpu, task->kernel->function[0], tt_early_grid(gpu, tiles),
                            &task->arguments);
}
