#include "backend/cpu/cpu.h"

#include "backend/cpu/lines.h"
#include "backend/cpu/plans.h"
#include "backend/cpu/tiles.h"

#include <string.h>
#include <unistd.h>

struct tt_task {
    const tt_op *op;
    tt_tiles tiles;
    tt_cpu_lines *lines;
};

static void free_task(tt_task *task)
{
    if (!task)
        return;
    tt_tiles_free(&task->tiles);
    tt_cpu_lines_free(task->lines);
    free(task);
}

static void close_backend(tt_backend *backend)
{
    tt_cpu *cpu = (tt_cpu *)backend;
    free_task(cpu->spare);
    tt_plans_forget(cpu);
    free(cpu->fftw_wisdom);
    tt_arena_close(&cpu->arena);
    free(cpu);
}

static tutti_status segment_alloc(tt_backend *backend, tt_segment *segment)
{
    return tt_arena_alloc(&((tt_cpu *)backend)->arena, segment);
}

static void segment_free(tt_backend *backend, tt_segment *segment)
{
    tt_arena_free(&((tt_cpu *)backend)->arena, segment);
}

static tt_location locate(tt_backend *backend, const void *address)
{
    const tt_cpu *cpu = (tt_cpu *)backend;
    return (tt_location){.kind = cpu->on_device && cpu->on_device(address) ? TT_OTHER_DEVICE
                                                                           : TT_REACHABLE};
}

static void release(tt_backend *backend, tt_task *task)
{
    tt_cpu *cpu = (tt_cpu *)backend;
    tt_cpu_lines_release(task->lines);
    /* The next task may take over its memory, unless bins have made that large. */
    const bool large = task->tiles.sums.count * sizeof *task->tiles.sums.at > TT_MIB;
    free_task(large ? task : cpu->spare);
    cpu->spare = large ? cpu->spare : task;
}

static tutti_status prepare(tt_backend *backend, const tt_op *op, bool graphed, tt_task **prepared)
{
    tt_cpu *cpu = (tt_cpu *)backend;
    tt_task *task = cpu->spare ? cpu->spare : calloc(1, sizeof *task);
    (void)graphed;
    if (!task)
        return tt_out_of_memory("a task");
    cpu->spare = NULL;
    task->op = op;
    const tutti_status status =
        op->kind == TT_OP_CHAIN   ? tt_tiles_prepare(&task->tiles, cpu, op->chain)
        : op->kind == TT_OP_LINES ? tt_cpu_lines_prepare(cpu, op->lines, &task->lines)
                                  : TUTTI_OK;
    if (status == TUTTI_OK)
        *prepared = task;
    else
        release(backend, task);
    return status;
}

tt_cpu_lines *tt_cpu_lines_of(const tt_task *task)
{
    return task->op->kind == TT_OP_LINES ? task->lines : NULL;
}

bool tt_cpu_run_slice(tt_task *task, bool first)
{
    return task->op->kind == TT_OP_CHAIN ? tt_tiles_run_slice(&task->tiles, first)
                                         : tt_cpu_lines_run_slice(task->lines, first);
}

static tutti_status run(tt_backend *backend, tt_task *task)
{
    if (!tt_op_stages(task->op))
        tt_cpu_scan((tt_cpu *)backend, task->op);
    else
        for (bool first = true; tt_cpu_run_slice(task, first);)
            first = false;
    return TUTTI_OK;
}

static tutti_status move(tt_backend *backend, const tt_move *moves, int count, const tt_gate *gate)
{
    (void)backend, (void)gate;
    for (const tt_move *one = moves; one < moves + count; one++)
        for (int64_t row = 0; row < one->rows && one->bytes; row++)
            memcpy((char *)one->to + row * one->to_pitch,
                   (const char *)one->from + row * one->from_pitch, (size_t)one->bytes);
    return TUTTI_OK;
}

static tutti_status combine(tt_backend *backend, const tt_combine *work)
{
    tt_cpu_combine((tt_cpu *)backend, work);
    return TUTTI_OK;
}

static tutti_status copy_view(tt_backend *backend, const tt_view_copy *copy)
{
    (void)backend;
    tt_cpu_copy_view(copy);
    return TUTTI_OK;
}

static const tt_backend_ops ops = {
    .close = close_backend,
    .segment_alloc = segment_alloc,
    .segment_free = segment_free,
    .locate = locate,
    .prepare = prepare,
    .run = run,
    .release = release,
    .move = move,
    .combine = combine,
    .copy_view = copy_view,
};

tutti_status tt_cpu_open(const tt_settings *settings, tt_cpu **opened)
{
    tt_cpu *cpu = calloc(1, sizeof *cpu);
    if (!cpu)
        return tt_out_of_memory("the CPU backend");
    cpu->loops = tt_loops_pick();
    cpu->base = (tt_backend){.ops = &ops,
                             .fault = &cpu->fault,
                             .about = {.backend = TUTTI_BACKEND_CPU,
                                       .backend_name = "cpu",
                                       .processor = cpu->loops.name,
                                       .device = -1,
                                       .fftw_version = tt_fftw_version(),
                                       .cuda_version = "",
                                       .nvrtc_version = "",
                                       .nccl_version = "",
                                       .cufft_version = ""}};
    cpu->l2_bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
    cpu->fftw_effort = settings->fftw_effort;
    cpu->fftw_wisdom = settings->fftw_wisdom ? strdup(settings->fftw_wisdom) : NULL;
    tutti_status status = tt_arena_open(&cpu->arena);
    if (settings->fftw_wisdom && !cpu->fftw_wisdom)
        status = tt_out_of_memory("a setting");
    if (status == TUTTI_OK)
        *opened = cpu;
    else
        close_backend(&cpu->base);
    return status;
}
