/* Chains, lines, scans and FFTs, made ready to launch. */
#include "backend/cuda/fft.h"
#include "backend/cuda/lines.h"
#include "backend/cuda/queue.h"

#include <string.h>

struct tt_task {
    tt_op_kind kind;
    tt_cufft_task *fft;
    tt_scan_task scan;
    int stages;
    const tt_chain *chain[TT_MAX_STAGES];
    uint16_t scalar_word[TT_MAX_STAGES];
    tt_kernel *kernel; /* or NULL for a short fill */
    tt_grid grid;
    int64_t finishing_blocks; /* or 0 if no bins are left for a second kernel */
    tt_workspace *scratch, *bins, *frame;
    bool uploaded, shares_memory;
    tt_lines_head lines;
    tt_chain_arguments arguments[TT_MAX_STAGES];
    /* What the frame will hold when the queue has run. */
    tt_frame_entry foreseen[TT_MAX_STAGES * TT_MAX_SCALARS];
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

static bool has_role(const tt_task *task, tt_role role)
{
    for (int s = 0; s < task->stages; s++)
        if (tt_chain_find(task->chain[s], role))
            return true;
    return false;
}

static bool has_epilogue(const tt_task *task)
{
    for (int s = 0; s < task->stages; s++)
        if (tt_chain_has_epilogue(task->chain[s]))
            return true;
    return false;
}

/* A kernel that only maps gets all the `blocks` that it has work for. One that reduces gets only as
 * many as run at once, but enough that none overflows an exact sum's limbs. */
static int64_t count_blocks(const tt_gpu *gpu, const tt_task *task, int64_t blocks)
{
    enum { LIVE_WAVES = 8 };  /* few enough that a small live count is quick */
    enum { TURNS_EACH = 16 }; /* enough to pay for a block's epilogue */
    const int64_t resident =
        (int64_t)gpu->multiprocessors * task->kernel->blocks_per_multiprocessor;
    int64_t most = INT32_MAX / TT_THREADS, groups = 0;

    for (int s = 0; s < task->stages; s++)
        groups = tt_max(groups, task->arguments[s].head.groups);
    if (has_role(task, TT_RESULT) || has_role(task, TT_BINS))
        most = tt_max(resident, groups >> 24);
    else if (has_role(task, TT_LIVE))
        most = LIVE_WAVES * resident;
    else if (has_epilogue(task))
        most = tt_clamp(blocks / TURNS_EACH, resident, most);

    return tt_clamp(blocks, 1, most);
}

static void count_finishing_blocks(tt_task *task)
{
    for (int s = 0; s < task->stages; s++)
        TT_EACH (bins, &task->chain[s]->operands)
            if (bins->role == TT_BINS)
                task->finishing_blocks =
                    tt_max(task->finishing_blocks,
                           tt_divide_up(tt_max(bins->view.axis[0].extent, 1), TT_THREADS));
}

static tutti_status load(tt_gpu *gpu, tt_digest key, tt_text *source, tt_task *task)
{
    const char *names[] = {"tutti_chain", task->finishing_blocks ? "tutti_finish" : NULL, NULL};
    return tt_kernel_load(gpu, key, source, names, &task->kernel);
}

/* Blocks that reduce meet through memory, which takes longer than a few light turns. And each ends
 * with an atomic for each bin that it met, so it should meet them a few times. */
static int64_t blocks_wanted(const tt_gpu *gpu, const tt_chain *chain, const tt_chain_form *form,
                             int64_t groups)
{
    enum { FEW_TURNS = 4, FEWEST_TERMS = 16, TERMS_FOR_A_BIN = 4 };
    const int64_t blocks = tt_divide_up(groups, TT_THREADS);
    int64_t bins = 0;
    TT_EACH (operand, &chain->operands)
        bins += operand->role == TT_BINS ? operand->view.axis[0].extent : 0;
    if (blocks <= FEW_TURNS && (form->counts || tt_chain_find(chain, TT_RESULT)) &&
        tt_chain_is_light(chain))
        return 1;
    if (!bins || bins > form->bin_room)
        return blocks;
    const int64_t terms = tt_max(FEWEST_TERMS, TERMS_FOR_A_BIN * bins / TT_THREADS);
    return tt_max(blocks * form->lanes / terms, tt_min(blocks, gpu->multiprocessors));
}

static tutti_status find_chain_kernel(tt_gpu *gpu, const tt_chain *chain, tt_task *task)
{
    tt_chain_form form;
    tt_chain_lay_out(chain, TT_FREELY, &form, task->arguments);
    if (!form.rounds)
        count_finishing_blocks(task);
    const tt_digest key = tt_chain_digest(chain, &form);
    task->kernel = tt_kernel_find(gpu, key);
    if (!task->kernel) {
        tt_text source = {0};
        tt_emit_chain(chain, &form, &source);
        TT_TRY(load(gpu, key, &source, task));
    }
    task->scalar_word[0] = form.scalar_word;
    const int64_t blocks = blocks_wanted(gpu, chain, &form, task->arguments->head.groups);
    task->grid = tt_early_grid(gpu, count_blocks(gpu, task, blocks));
    return TUTTI_OK;
}

static tutti_status set_up_lines_kernel(const tt_gpu *gpu, const tt_lines_plan *plan, tt_task *task)
{
    tt_kernel *kernel = task->kernel;
    CUdeviceptr address = 0;
    tt_binary twiddles;
    TT_TRY(TT_CU(cuFuncSetAttribute, kernel->function[0],
                 CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, task->grid.shared_bytes));
    TT_TRY(TT_CU(cuOccupancyMaxActiveBlocksPerMultiprocessor, &kernel->blocks_per_multiprocessor,
                 kernel->function[0], plan->threads, (size_t)task->grid.shared_bytes));
    TT_TRY(TT_CU(cuModuleGetGlobal, &address, NULL, kernel->module, "tutti_twiddles"));
    TT_TRY(tt_lines_twiddles(plan, &twiddles));
    const tutti_status status =
        TT_CU(cuMemcpyHtoDAsync, address, twiddles.bytes, twiddles.size, gpu->stream);
    free(twiddles.bytes);
    kernel->has_twiddles = status == TUTTI_OK;
    return status;
}

static tutti_status find_lines_kernel(tt_gpu *gpu, const tt_lines *lines, tt_task *task)
{
    tt_lines_form form;
    const tt_lines_plan *plan = &form.plan;
    tt_lines_lay_out(lines, gpu->shared_bytes, &form, &task->lines, task->arguments);
    count_finishing_blocks(task);
    const tt_digest key = tt_lines_digest(lines, &form);
    task->kernel = tt_kernel_find(gpu, key);
    if (!task->kernel) {
        tt_text source = {0};
        tt_emit_lines(lines, &form, &source);
        TT_TRY(load(gpu, key, &source, task));
    }
    for (int s = 0; s < lines->stages; s++)
        task->scalar_word[s] = form.stage[s].scalar_word;
    task->grid = (tt_grid){.blocks = tt_divide_up(task->lines.count, plan->lines),
                           .threads = plan->threads,
                           .early = plan->little,
                           .shared_bytes = plan->shared * (int)tt_size_of((tutti_type)plan->type)};
    if (!task->kernel->has_twiddles)
        TT_TRY(set_up_lines_kernel(gpu, plan, task));
    task->grid.blocks = count_blocks(gpu, task, task->grid.blocks);
    return TUTTI_OK;
}

static tutti_status hold_alone(tt_gpu *gpu, size_t bytes, tt_workspace **held)
{
    tt_workspace *own = NULL;
    const tutti_status status = tt_workspace_hold(gpu, &own, bytes, held);
    tt_workspace_release(own);
    return status;
}

/* The scratch memory has a part for each stage that a kernel may have, and then partial results. */
static tutti_status prepare_memory(tt_gpu *gpu, bool graphed, tt_task *task)
{
    int64_t offset[TT_MAX_STAGES + 1] = {TT_MAX_STAGES * sizeof(tt_chain_scratch)};
    size_t scalars[TT_MAX_STAGES + 1] = {0};
    for (int s = 0; s < task->stages; s++) {
        const tt_chain *chain = task->chain[s];
        offset[s + 1] = offset[s];
        TT_EACH (operand, &chain->operands)
            offset[s + 1] +=
                operand->role == TT_RESULT ? task->grid.blocks * (int64_t)sizeof(tt_partial) : 0;
        scalars[s + 1] = scalars[s] + chain->scalars.count;
        if (tt_chain_find(chain, TT_BINS))
            TT_TRY(tt_workspace_hold(gpu, &gpu->bins,
                                     (size_t)(tt_chain_bin_words(chain) + 1) * sizeof(uint64_t),
                                     &task->bins));
    }
    /* In a graph it is the task's own, so that kernels that reduce can run side by side. */
    if (graphed && has_epilogue(task))
        TT_TRY(hold_alone(gpu, (size_t)offset[task->stages], &task->scratch));
    else
        TT_TRY(tt_workspace_hold(gpu, &gpu->scratch,
                                 (size_t)tt_round_up(offset[task->stages], 256 * TT_KIB),
                                 &task->scratch));
    task->shares_memory = task->bins || (has_epilogue(task) && !graphed);
    if (graphed && scalars[task->stages])
        TT_TRY(hold_alone(gpu, scalars[task->stages] * sizeof(tt_frame_entry), &task->frame));
    for (int s = 0; s < task->stages; s++) {
        tt_chain_head *head = &task->arguments[s].head;
        head->fault = tt_pointer(gpu->fault_alias);
        head->scratch = (tt_chain_scratch *)tt_pointer(task->scratch->address) + s;
        head->partials = tt_advance(tt_pointer(task->scratch->address), offset[s]);
        head->bins = task->bins ? tt_pointer(task->bins->address) : NULL;
        head->frame =
            task->frame ? (tt_frame_entry *)tt_pointer(task->frame->address) + scalars[s] : NULL;
    }
    return TUTTI_OK;
}

/* Whether it stores one scalar in a short, dense array. The driver does that sooner than a kernel
 * could start. It takes patterns of up to 4 bytes, and narrower scalars would need converting. */
static bool is_short_fill(const tt_chain *chain)
{
    enum { MOST_BYTES = 8 * TT_KIB };
    const tt_operand *to = chain->operands.at;
    if (chain->operands.count != 1 || chain->scalars.count != 1 || to->role != TT_ELEMENTS ||
        to->condition || to->value[1] || chain->scalars.at->kind != TT_SCALAR_FIXED)
        return false;
    const tt_node *node = &chain->nodes.at[to->value[0]];
    const int64_t size = tt_size_of(to->view.type), count = tt_view_count(&to->view);
    node = node->code == TT_NODE_ROUND && size < 4 ? &chain->nodes.at[node->arg[0]] : node;
    return node->code == TT_NODE_SCALAR && (size == 4 || chain->scalars.at->value.u64 == 0) &&
           count > 0 && count * size <= MOST_BYTES && chain->loop[TUTTI_MAX_AXES - 1] == count &&
           (count == 1 || to->step[TUTTI_MAX_AXES - 1] == size);
}

static tutti_status fill_short(const tt_gpu *gpu, const tt_chain *chain)
{
    const tutti_view *to = &chain->operands.at->view;
    const size_t count = (size_t)tt_view_count(to), size = (size_t)tt_size_of(to->type);
    return size == 4 ? TT_CU(cuMemsetD32Async, (CUdeviceptr)to->data, chain->scalars.at->value.u32,
                             count, gpu->queue)
                     : TT_CU(cuMemsetD8Async, (CUdeviceptr)to->data, 0, count * size, gpu->queue);
}

static tutti_status prepare_kernel(tt_gpu *gpu, const tt_op *op, bool graphed, tt_task *task)
{
    for (; task->stages < tt_op_stages(op); task->stages++)
        task->chain[task->stages] = tt_op_stage(op, task->stages);
    if (op->kind == TT_OP_CHAIN && !graphed && is_short_fill(op->chain))
        return TUTTI_OK;
    TT_TRY(op->kind == TT_OP_CHAIN ? find_chain_kernel(gpu, op->chain, task)
                                   : find_lines_kernel(gpu, op->lines, task));
    return prepare_memory(gpu, graphed, task);
}

static tutti_status prepare(tt_backend *backend, const tt_op *op, bool graphed, tt_task **prepared)
{
    TT_ENTER(gpu, backend);
    tt_task *task = gpu->spare ? gpu->spare : malloc(sizeof *task);
    if (!task)
        return tt_out_of_memory("a task");
    gpu->spare = NULL;
    memset(task, 0, offsetof(tt_task, arguments));
    task->kind = op->kind;
    const tutti_status status = tt_op_stages(op) ? prepare_kernel(gpu, op, graphed, task)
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
    if (!task->stages && task->fft)
        tt_gpu_keep_pace(gpu);
    if (!task->stages)
        return task->fft ? tt_cufft_run(gpu, task->fft) : tt_scan_run(gpu, &task->scan);
    if (!task->kernel)
        return fill_short(gpu, *task->chain);
    void *all[TT_MAX_STAGES + 1] = {&task->lines}, **parameters = all + (task->kind == TT_OP_CHAIN);
    for (int s = 0; s < task->stages; s++) {
        uint64_t *word = task->arguments[s].word + task->scalar_word[s];
        TT_EACH (scalar, &task->chain[s]->scalars)
            *word++ = tt_scalar_value(scalar).u64;
        all[s + 1] = &task->arguments[s];
    }
    TT_TRY(tt_kernel_launch_with(gpu, task->kernel->function[0], task->grid, parameters));
    return task->finishing_blocks
               ? tt_kernel_launch_with(gpu, task->kernel->function[1],
                                       tt_early_grid(gpu, task->finishing_blocks), parameters)
               : TUTTI_OK;
}

/* The kernel advances its own draws, so a steady replay uploads nothing. An upload is ordered by
 * the stream, and the driver has taken its own copy of the bytes when the call returns. */
static tutti_status refresh(tt_backend *backend, tt_task *task, bool anew)
{
    if (!task->frame)
        return TUTTI_OK;
    size_t count = 0;
    for (int s = 0; s < task->stages; s++)
        TT_EACH (scalar, &task->chain[s]->scalars) {
            const tt_frame_entry wanted = {tt_scalar_value(scalar).u64, scalar->per_run};
            task->uploaded = task->uploaded && !anew && task->foreseen[count].value == wanted.value;
            task->foreseen[count++] = wanted;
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

static bool shares_memory(const tt_task *task)
{
    return !task->stages || task->shares_memory;
}

static bool takes_lines(tt_backend *backend, tutti_type type, int64_t length, bool across)
{
    return tt_lines_fit(type, length, across, ((tt_gpu *)backend)->shared_bytes);
}

void tt_gpu_add_tasks(tt_backend_ops *ops, tt_device_ops *device)
{
    ops->prepare = prepare;
    ops->run = run;
    ops->release = release;
    ops->takes_lines = takes_lines;
    device->refresh = refresh;
    device->shares_memory = shares_memory;
}
