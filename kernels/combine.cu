/* The reduction step of collectives, behind a gate. It is compiled for one type and reduction:
 * TT_STORED and TT_WIDE name the types, TT_TYPE_ID is the first's number, TT_REDUCTION names the
 * reduction unless it is the exact sum, and TT_TABLE_WORDS is the length of the table. With
 * TT_SCALED the inputs can be multiplied, and with TT_DIVIDE the result divided. */
#include "arrays.h"
#include "exact.cuh"
#include "gate.cuh"

typedef TT_PASTE(tt_, TT_STORED) stored;

#ifdef TT_REDUCTION
typedef TT_PASTE(tt_, TT_WIDE) wide;
#define WIDEN TT_PASTE(tt_widen_, TT_STORED)
#define NARROW TT_PASTE(tt_narrow_, TT_STORED)
#define REDUCE TT_PASTE(TT_PASTE(tt_, TT_REDUCTION), TT_PASTE(_, TT_WIDE))

struct work {
    const tt_combine_head &head;
    tt_arrays arrays;

    wide factor;
};

template <int UNIT, int LANES>
TT_FN void fetch(const work &w, int input, tt_i64 first, wide (&values)[LANES])
{
    stored elements[LANES];
    tt_read<UNIT>(elements, (const stored *)tt_input(&w.arrays, input) + first);
    TT_UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        values[lane] = WIDEN(elements[lane]);
#ifdef TT_SCALED
        values[lane] = TT_PASTE(tt_PROD_, TT_WIDE)(values[lane], w.factor);
#endif
    }
}

template <int UNIT, int LANES>
TT_FN void deliver(const work &w, int begin, int end, tt_i64 first, const wide (&values)[LANES])
{
    stored elements[LANES];
    TT_UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        elements[lane] = NARROW(values[lane]);
#ifdef TT_DIVIDE
        elements[lane] = (stored)TT_DIVIDE(elements[lane], w.head.divisor);
#endif
    }
    for (int output = begin; output < end; output++)
        tt_write<UNIT>((stored *)tt_output(&w.arrays, output) + first, elements);
}

/* All inputs of a batch are loaded before any is used, or any output is written. */
template <int UNIT, int LANES> TT_FN void combine_at(const work &w, tt_i64 first)
{
    enum { BATCH = 4 };
    wide total[LANES], next[BATCH][LANES];
    for (int j = 0; j < w.arrays.inputs; j += BATCH) {
        TT_UNROLL
        for (int k = 0; k < BATCH; k++)
            if (j + k < w.arrays.inputs)
                fetch<UNIT>(w, j + k, first, next[k]);
        TT_UNROLL
        for (int k = 0; k < BATCH; k++) {
            if (j + k >= w.arrays.inputs)
                break;
            if (w.arrays.prefix == TT_EXCLUSIVE && j + k > 0)
                deliver<UNIT>(w, j + k, j + k + 1, first, total);
            TT_UNROLL
            for (int lane = 0; lane < LANES; lane++)
                total[lane] = j + k ? REDUCE(total[lane], next[k][lane]) : next[k][lane];
            if (w.arrays.prefix == TT_INCLUSIVE)
                deliver<UNIT>(w, j + k, j + k + 1, first, total);
        }
    }
    if (w.arrays.prefix == TT_TOTAL)
        deliver<UNIT>(w, 0, w.arrays.outputs, first, total);
}

TT_FN void combine(const tt_combine_head &head, tt_arrays arrays, tt_i64 count, tt_i64 thread,
                   tt_i64 threads)
{
    enum { LANES = 16 / sizeof(stored) };
    work w = {head, arrays};
#ifdef TT_SCALED
    w.factor =
        head.factor_is_wide
            ? *(const wide *)head.factor
            : WIDEN(*(const stored *)(head.factor_address ? head.factor_address : head.factor));
#endif
    const tt_i64 packs = head.aligned ? count / LANES : 0;
    for (tt_i64 pack = thread; pack < packs; pack += threads)
        combine_at<16, LANES>(w, pack * LANES);
    for (tt_i64 i = packs * LANES + thread; i < count; i += threads)
        combine_at<alignof(stored), 1>(w, i);
}
#else
/* As tt_exact_combine, with a warp for the element. */
TT_FN void combine_accumulators(const tt_arrays &arrays, int out_type, tt_i64 i)
{
    __shared__ tt_accumulator sums[TT_THREADS / 32];
    tt_accumulator *const sum = sums + threadIdx.x / 32;
    const tt_i64 out_bytes = out_type == TT_ID_F32 ? 4 : out_type == TT_ID_F64 ? 8 : sizeof *sum;
    const int lane = threadIdx.x % 32;
    tt_u64 total[TT_WORDS_EACH] = {};
    for (int j = 0; j < arrays.inputs; j++) {
        const tt_u64 *in = (const tt_u64 *)tt_input(&arrays, j) + i * TT_ACCUMULATOR_WORDS;
        const bool last = j == arrays.inputs - 1;
        __syncwarp();
        TT_UNROLL
        for (int k = 0, word = lane; k < TT_WORDS_EACH; k++, word += 32)
            if (word < TT_ACCUMULATOR_WORDS) {
                const tt_u64 before = total[k];
                total[k] += in[word];
                ((tt_u64 *)sum)[word] = arrays.prefix == TT_EXCLUSIVE ? before : total[k];
            }
        __syncwarp();
        const int first =
                      arrays.prefix == TT_TOTAL ? 0 : max(j, (int)(arrays.prefix == TT_EXCLUSIVE)),
                  end = arrays.prefix != TT_TOTAL ? j + 1
                        : last                    ? arrays.outputs
                                                  : 0;
        for (int o = first; o < end; o++)
            tt_exact_store_together(sum, out_type, (char *)tt_output(&arrays, o) + i * out_bytes);
    }
}

TT_FN void combine(const tt_combine_head &head, tt_arrays arrays, tt_i64 count, tt_i64 thread,
                   tt_i64 threads)
{
    if constexpr (TT_TYPE_ID == TT_ID_ACCUMULATOR)
        for (tt_i64 i = thread / 32; i < count; i += threads / 32)
            combine_accumulators(arrays, head.out_type, i);
    else
        for (tt_i64 i = thread; i < count; i += threads)
            tt_exact_combine(&arrays, TT_TYPE_ID, head.out_type, i);
}
#endif

typedef TT_COMBINE_ARGUMENTS(TT_TABLE_WORDS) combine_arguments;

extern "C" __global__ void __launch_bounds__(TT_THREADS)
    tutti_combine(const __grid_constant__ combine_arguments arguments)
{
    const tt_combine_head &head = arguments.head;
    const int ins = head.in_pitch ? 1 : head.inputs, outs = head.out_pitch ? 1 : head.outputs;
    if (tt_gate_enter(head.gate))
        tt_for_rows(head.rows, [&](unsigned row, tt_i64 thread, tt_i64 threads) {
            const tt_u64 *words = arguments.table + row * (1 + ins + outs);
            const tt_arrays arrays = {(const void *const *)words + 1,
                                      (void *const *)words + 1 + ins,
                                      head.in_pitch,
                                      head.out_pitch,
                                      head.inputs,
                                      head.outputs,
                                      head.prefix};
            combine(head, arrays, words[0], thread, threads);
        });
    tt_gate_leave(head.gate, head.arrivals);
}
