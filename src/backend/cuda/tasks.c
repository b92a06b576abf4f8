/* Chains, scans and FFTs, made ready to launch. */
#include "backend/cuda/emit.h"
#include "backend/cuda/fft.h"

#include <string.h>

struct tt_task {
    tt_op_kind kind;
    tt_cufft_task *fft;
    tt_scan_task scan;
    const tt_chain *chain;
    tt_kernel *kernel;
    int64_t blocks, finishing_blocks;
    tt_workspace *scratch, *bins, *frame;
    uint16_t scalar_word;
    tt_chain_arguments arguments;
    bool uploaded;
    tt_frame_entry foreseen[TT_MAX_SCALARS]; /* what the frame will hold when the queue has run */
};

static void release(tt_backend *backend, tt_task *task)
{
    TT_ENTER(gpu, backend);
    tt_cufft_free(task->fft);
    tt_workspace_release(task->scan.posts);
    tt_workspace_release(task->scratch);
    tt_workspace_release(task->bins);
    tt_workspace_release(task->frame);
    free(gpu->spare);
    gpu->spare = task;
}

/* A kernel that only maps gets a thread for each group. One that reduces gets only as many blocks
 * as run at once, but enough that none overflows an exact sum's limbs. */
static int64_t count_blocks(const tt_gpu *gpu, const tt_task *task)
{
    enum { LIVE_WAVES = 8 };   /* few enough that a small live count is quick */
    enum { GROUPS_EACH = 16 }; /* enough to pay for a block's epilogue */
    const tt_chain *chain = task->chain;
    const int64_t groups = task->arguments.head.groups, blocks = tt_divide_up(groups, TT_THREADS),
                  resident =
                      (int64_t)gpu->multiprocessors * task->kernel->blocks_per_multiprocessor;

    int64_t most = INT32_MAX / TT_THREADS;
    if (tt_chain_find(chain, TT_RESULT) || tt_chain_find(chain, TT_BINS))
        most = tt_max(resident, groups >> 26);
    else if (tt_chain_find(chain, TT_LIVE))
        most = LIVE_WAVES * resident;
    else if (tt_chain_has_epilogue(chain))
        most = tt_clamp(blocks / GROUPS_EACH, resident, most);
    return tt_clamp(blocks, 1, most);
}

static tutti_status prepare_bins(tt_gpu *gpu, tt_task *task)
{
    task->finishing_blocks = 1;
    TT_EACH (bins, &task->chain->operands)
        if (bins->role == TT_BINS)
            task->finishing_blocks =
                tt_max(task->finishing_blocks, tt_divide_up(bins->view.axis[0].extent, TT_THREADS));
    TT_TRY(tt_workspace_hold(gpu, &gpu->bins,
                             (size_t)(tt_chain_bin_words(task->chain) + 1) * sizeof(uint64_t),
                             &task->bins));
    task->arguments.head.bins = tt_pointer(task->bins->address);
    return TUTTI_OK;
}

static tutti_status prepare_chain(tt_gpu *gpu, const tt_op *op, bool kept, tt_task *task)
{
    const tt_chain *chain = task->chain = op->chain;
    tt_chain_head *head = &task->arguments.head;
    const bool binned = tt_chain_find(chain, TT_BINS) != NULL;
    tt_chain_form form;
    tt_chain_lay_out(chain, &form, &task->arguments);
    const tt_digest key = tt_chain_digest(chain, &form);
    task->kernel = tt_kernel_find(gpu, key);
    if (!task->kernel) {
        tt_text source = {0};
        tt_emit_chain(chain, &form, &source);
        TT_TRY(tt_kernel_load(gpu, key, &source,
                              (const char *[]){"tutti_chain", binned ? "tutti_finish" : NULL, NULL},
                              &task->kernel));
    }
    task->blocks = count_blocks(gpu, task);
    task->scalar_word = form.scalar_word;
    head->fault = tt_pointer(gpu->fault_alias);

    size_t partials = 0;
    TT_EACH (operand, &chain->operands)
        partials += operand->role == TT_RESULT ? (size_t)task->blocks : 0;
    TT_TRY(tt_workspace_hold(
        gpu, &gpu->scratch,
        (size_t)tt_round_up((int64_t)(sizeof(tt_chain_scratch) + partials * sizeof(tt_partial)),
                            256 * TT_KIB),
        &task->scratch));
    head->scratch = tt_pointer(task->scratch->address);
    if (binned)
        TT_TRY(prepare_bins(gpu, task));
    if (!kept || chain->scalars.count == 0)
        return TUTTI_OK;
    tt_workspace *own = NULL;
    const tutti_status status =
        tt_workspace_hold(gpu, &own, chain->scalars.count * sizeof(tt_frame_entry), &task->frame);
    tt_workspace_release(own);
    head->frame = task->frame ? tt_pointer(task->frame->address) : NULL;
    return status;
}

static tutti_status prepare(tt_backend *backend, const tt_op *op, bool kept, tt_task **prepared)
{
    TT_ENTER(gpu, backend);
    tt_task *task = gpu->spare ? gpu->spare : malloc(sizeof *task);
    if (!task)
        return tt_out_of_memory("a task");
    gpu->spare = NULL;
    memset(task, 0, offsetof(tt_task, arguments));
    task->uploaded = false;
    task->kind = op->kind;
    const tutti_status status = op->kind == TT_OP_CHAIN ? prepare_chain(gpu, op, kept, task)
                                : op->kind == TT_OP_FFT
                                    ? tt_cufft_prepare(gpu, &op->fft, &task->fft)
                                    : tt_scan_prepare(gpu, op, &task->scan);
    if (status == TUTTI_OK)
        *prepared = task;
    else
        release(backend, task);
    return status;
}

static tutti_status run(tt_backend *backend, tt_task *task)
{
    TT_ENTER(gpu, backend);
    if (task->kind != TT_OP_CHAIN)
        return task->fft ? tt_cufft_run(gpu, task->fft) : tt_scan_run(gpu, &task->scan);
    for (size_t s = 0; s < task->chain->scalars.count; s++)
        task->arguments.word[task->scalar_word + s] =
            tt_scalar_value(&task->chain->scalars.at[s]).u64;
    TT_TRY(tt_kernel_launch(gpu, task->kernel->function[0],
                            (tt_grid){task->blocks, TT_THREADS, false}, &task->arguments));
    return task->bins ? tt_kernel_launch(gpu, task->kernel->function[1],
                                         (tt_grid){task->finishing_blocks, TT_THREADS, false},
                                         &task->arguments)
                      : TUTTI_OK;
}

/* The kernel advances its own draws, so a steady replay uploads nothing. An upload is ordered by
 * the stream, and the driver has taken its own copy of the bytes when the call returns. */
static tutti_status refresh(tt_backend *backend, tt_task *task, bool anew)
{
    if (!task->frame)
        return TUTTI_OK;
    const size_t count = task->chain->scalars.count;
    for (size_t s = 0; s < count; s++) {
        const tt_scalar *scalar = &task->chain->scalars.at[s];
        const tt_frame_entry wanted = {tt_scalar_value(scalar).u64, scalar->per_run};
        task->uploaded = task->uploaded && !anew && task->foreseen[s].value == wanted.value;
        task->foreseen[s] = wanted;
    }
    if (!task->uploaded) {
        TT_ENTER(gpu, backend);
        TT_TRY(TT_CU(cuMemcpyHtoDAsync, task->frame->address, task->foreseen,
                     count * sizeof(tt_frame_entry), gpu->stream));
    }
    task->uploaded = true;
    for (size_t s = 0; s < count; s++)
        task->foreseen[s].value += task->foreseen[s].step;
    return TUTTI_OK;
}

static bool takes_lines(tt_backend *backend, tutti_type type, int64_t length, bool across)
{
    (void)backend, (void)type, (void)length, (void)across;
    return false;
}

void tt_gpu_add_tasks(tt_backend_ops *ops, tt_device_ops *device)
{
    ops->prepare = prepare;
    ops->run = run;
    ops->takes_lines = takes_lines;
    ops->release = release;
    device->refresh = refresh;
}
