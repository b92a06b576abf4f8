/* Launches the copies and reductions of collectives, and the gates around them. */
#include "backend/cuda/emit.h"
#include "backend/cuda/queue.h"

#include <string.h>

tutti_status tt_gpu_load_movers(tt_gpu *gpu)
{
    if (gpu->movers)
        return TUTTI_OK;
    tt_text source = {0};
    tt_emit_movers(&source);
    return tt_kernel_load(gpu, (tt_digest){{0}}, &source,
                          (const char *[]){"tutti_move_few", "tutti_move_many", "tutti_gate",
                                           "tutti_copy_view", "tutti_transpose", NULL},
                          &gpu->movers);
}

static tutti_status launch(const tt_gpu *gpu, CUfunction function, int64_t blocks, int threads,
                           void *arguments)
{
    tt_grid grid = tt_early_grid(gpu, blocks);
    grid.threads = threads;
    return tt_kernel_launch(gpu, function, grid, arguments);
}

typedef struct {
    CUstreamBatchMemOpParams operation[3 * TT_MAX_SHARERS];
    unsigned count;
} memory_operations;

static void add_operation(memory_operations *list, CUstreamBatchMemOpType type,
                          const uint32_t *flag, unsigned value)
{
    CUstreamBatchMemOpParams *next = &list->operation[list->count++];
    memset(next, 0, sizeof *next);
    next->writeValue.operation = type; /* a wait has the same layout */
    next->writeValue.address = (CUdeviceptr)flag;
    next->writeValue.value = value;
}

/* When processes take turns on the GPU, a spinning kernel would hold it for a whole time slice. The
 * stream itself waits instead. */
static tutti_status pass_by_stream(const tt_gpu *gpu, const tt_gate *gate, int done, uint64_t to,
                                   uint64_t from)
{
    memory_operations list;
    list.count = 0;
    for (int peer = 0; peer < gate->ranks; peer++)
        if (to >> peer & 1)
            add_operation(&list, CU_STREAM_MEM_OP_WRITE_VALUE_32,
                          tt_gate_flag(gate, done, peer, gate->me), 1);
    for (int peer = 0; peer < gate->ranks; peer++)
        if (from >> peer & 1) {
            const uint32_t *flag = tt_gate_flag(gate, done, gate->me, peer);
            add_operation(&list, CU_STREAM_MEM_OP_WAIT_VALUE_32, flag, 1);
            add_operation(&list, CU_STREAM_MEM_OP_WRITE_VALUE_32, flag, 0);
        }
    return list.count ? TT_CU(cuStreamBatchMemOp, gpu->queue, list.count, list.operation, 0)
                      : TUTTI_OK;
}

/* Passes a gate with no work in it. */
static tutti_status pass(tt_gpu *gpu, tt_gate gate)
{
    if (!(gate.ready_to | gate.ready_from | gate.done_to | gate.done_from))
        return TUTTI_OK;
    if (!gate.spin) {
        tt_gpu_keep_pace(gpu);
        TT_TRY(pass_by_stream(gpu, &gate, 0, gate.ready_to, gate.ready_from));
        return pass_by_stream(gpu, &gate, 1, gate.done_to, gate.done_from);
    }
    TT_TRY(tt_gpu_load_movers(gpu));
    return launch(gpu, gpu->movers->function[TT_GATE], 1, (int)tt_round_up(gate.ranks, 32), &gate);
}

static tt_gate first_half(tt_gate gate)
{
    gate.done_to = gate.done_from = 0;
    return gate;
}

static tt_gate second_half(tt_gate gate)
{
    gate.ready_to = gate.ready_from = 0;
    return gate;
}

/* The gate of the launch that does rows `first` to `first + count - 1` of `rows`. */
static tt_gate gate_of_part(const tt_gate *gate, int first, int count, int rows)
{
    tt_gate part = gate ? *gate : (tt_gate){0};
    part = first > 0 ? second_half(part) : part;
    return first + count < rows ? first_half(part) : part;
}

/* Launches a thread for every 16 bytes of `rows` rows that are each as long as the longest, within
 * limits. `inside` is the gate in the kernel's arguments. */
static tutti_status launch_gated(tt_gpu *gpu, CUfunction function, int rows, int64_t longest,
                                 tt_gate *inside, void *arguments)
{
    enum { WARPS = TT_THREADS / 32, WARP_BYTES = 32 * 16, ROUNDS_FOR_A_LAUNCH = 8 };
    const tt_gate gate = *inside;
    const int64_t small = tt_small_grid(gpu),
                  wanted = tt_divide_up(rows * tt_divide_up(longest, WARP_BYTES), WARPS);
    const bool stays_small = gate.spin && gate.ready_from && wanted <= small * ROUNDS_FOR_A_LAUNCH;
    const int64_t blocks =
        tt_clamp(wanted, 1, stays_small ? small : (int64_t)gpu->multiprocessors * 8);
    if (!gate.spin || (gate.ready_from && blocks > small)) {
        TT_TRY(pass(gpu, first_half(gate)));
        *inside = gate.spin ? second_half(gate) : (tt_gate){0};
    }
    TT_TRY(launch(gpu, function, blocks, TT_THREADS, arguments));
    return gate.spin ? TUTTI_OK : pass(gpu, second_half(gate));
}

static tutti_status move(tt_backend *backend, const tt_move *moves, int count, const tt_gate *gate)
{
    TT_ENTER(gpu, backend);
    tt_many_moves arguments; /* a short list is the start of a long one */
    if (count == 0)
        return gate ? pass(gpu, *gate) : TUTTI_OK;
    TT_TRY(tt_gpu_load_movers(gpu));
    arguments.arrivals = tt_pointer(gpu->arrivals);
    for (int first = 0; first < count; first += TT_MAX_MOVES) {
        const int rows = (int)tt_min(count - first, TT_MAX_MOVES);
        int64_t longest = 0;
        for (int k = 0; k < rows; k++) {
            arguments.moves[k] = moves[first + k];
            longest = tt_max(longest, moves[first + k].bytes * moves[first + k].rows);
        }
        arguments.rows = rows;
        arguments.gate = gate_of_part(gate, first, rows, count);
        TT_TRY(launch_gated(gpu, gpu->movers->function[rows <= TT_FEW ? TT_MOVE_FEW : TT_MOVE_MANY],
                            rows, longest, &arguments.gate, &arguments));
    }
    return TUTTI_OK;
}

static tutti_status find_combiner(tt_gpu *gpu, tt_combine_form form, tt_kernel **kernel)
{
    tt_digest key = {{1}};
    memcpy(&key.half[1], &form, sizeof form);
    *kernel = tt_kernel_find(gpu, key);
    if (*kernel)
        return TUTTI_OK;
    tt_text source = {0};
    tt_emit_combine(form, &source);
    return tt_kernel_load(gpu, key, &source, (const char *[]){"tutti_combine", NULL}, kernel);
}

static int listed(int arrays, int64_t pitch)
{
    return pitch ? 1 : arrays;
}

static tutti_status combine_rows(tt_backend *backend, const tt_combine *work, const uint64_t *table,
                                 int rows, const tt_gate *gate)
{
    TT_ENTER(gpu, backend);
    const tt_arrays *arrays = &work->arrays;
    const int width =
        1 + listed(arrays->inputs, arrays->in_pitch) + listed(arrays->outputs, arrays->out_pitch);
    const int words = rows * width <= TT_SHORT_TABLE    ? TT_SHORT_TABLE
                      : rows * width <= TT_MEDIUM_TABLE ? TT_MEDIUM_TABLE
                                                        : TT_LONG_TABLE;
    tt_kernel *kernel = NULL;
    TT_TRY(
        find_combiner(gpu,
                      (tt_combine_form){(uint8_t)work->type, (uint8_t)work->reduction,
                                        work->factor != NULL, work->divisor != 0, (uint16_t)words},
                      &kernel));

    TT_COMBINE_ARGUMENTS(TT_LONG_TABLE) arguments;
    tt_combine_head *head = &arguments.head;
    *head = (tt_combine_head){.arrivals = tt_pointer(gpu->arrivals),
                              .in_pitch = arrays->in_pitch,
                              .out_pitch = arrays->out_pitch,
                              .divisor = work->divisor,
                              .factor_address = work->factor_on_backend ? work->factor : NULL,
                              .inputs = arrays->inputs,
                              .outputs = arrays->outputs,
                              .prefix = arrays->prefix,
                              .factor_is_wide = work->factor_type != work->type,
                              .out_type = (int32_t)work->out_type};
    if (work->factor && !work->factor_on_backend)
        memcpy(head->factor, work->factor, (size_t)tt_size_of(work->factor_type));
    for (int first = 0; first < rows; first += head->rows) {
        uint64_t offsets = (uint64_t)(arrays->in_pitch | arrays->out_pitch), *to = arguments.table;
        int64_t longest = 0;
        head->rows = (int32_t)tt_min(rows - first, words / width);
        for (int row = 0; row < head->rows; row++) {
            longest = tt_max(longest, (int64_t)(*to++ = *table++));
            for (int k = 1; k < width; k++)
                offsets |= *to++ = *table++;
        }
        head->aligned = offsets % 16 == 0;
        head->gate = gate_of_part(gate, first, head->rows, rows);
        TT_TRY(launch_gated(gpu, kernel->function[0], head->rows, longest * tt_size_of(work->type),
                            &head->gate, &arguments));
    }
    return TUTTI_OK;
}

static tutti_status combine(tt_backend *backend, const tt_combine *work)
{
    const tt_arrays *arrays = &work->arrays;
    uint64_t row[1 + 2 * TT_MAX_SHARERS] = {(uint64_t)work->count}, *next = row + 1;
    for (int j = 0; j < listed(arrays->inputs, arrays->in_pitch); j++)
        *next++ = (uintptr_t)arrays->in[j];
    for (int j = 0; j < listed(arrays->outputs, arrays->out_pitch); j++)
        *next++ = (uintptr_t)arrays->out[j];
    return combine_rows(backend, work, row, 1, NULL);
}

void tt_gpu_add_movers(tt_backend_ops *ops, tt_device_ops *device)
{
    ops->move = move;
    ops->combine = combine;
    ops->copy_view = tt_gpu_copy_view;
    device->combine_rows = combine_rows;
}
