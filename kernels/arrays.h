/* The arrays of a collective's reduction step, and that step for exact sums. */
#ifndef TT_KERNELS_ARRAYS_H
#define TT_KERNELS_ARRAYS_H

#include "fold.h"

/* Every output gets the total, or output j gets the result of the inputs up to, or before, j. */
enum { TT_TOTAL, TT_INCLUSIVE, TT_EXCLUSIVE };

/* An output may be one of the inputs; in a prefix, only the one of its own number. */
typedef struct {
    const void *const *in;
    void *const *out;
    tt_i64 in_pitch, out_pitch; /* if not 0, array j lies j times this many bytes after array 0 */
    int inputs, outputs, prefix;
} tt_arrays;

TT_FN const void *tt_input(const tt_arrays *arrays, int j)
{
    return arrays->in_pitch ? (const char *)arrays->in[0] + j * arrays->in_pitch : arrays->in[j];
}

TT_FN void *tt_output(const tt_arrays *arrays, int j)
{
    return arrays->out_pitch ? (char *)arrays->out[0] + j * arrays->out_pitch : arrays->out[j];
}

TT_FN void tt_running_store(tt_running_sum *sum, int out_type, void *out, tt_i64 i)
{
    if (out_type == TT_ID_F32)
        ((tt_f32 *)out)[i] = tt_running_round_f32(sum);
    else if (out_type == TT_ID_F64)
        ((tt_f64 *)out)[i] = tt_running_round_f64(sum);
    else
        tt_exact_store(sum->spill, out_type, (tt_accumulator *)out + i);
}

/* Sums element i of f32, f64 or accumulator inputs without rounding on the way. */
TT_FN void tt_exact_combine(const tt_arrays *arrays, int type, int out_type, tt_i64 i)
{
    if (type == TT_ID_ACCUMULATOR && out_type != type && arrays->prefix == TT_TOTAL &&
        arrays->inputs == 1 && arrays->outputs == 1) { /* it only rounds */
        tt_exact_store((const tt_accumulator *)tt_input(arrays, 0) + i, out_type,
                       (char *)tt_output(arrays, 0) + i * (out_type == TT_ID_F32 ? 4 : 8));
        return;
    }
    tt_accumulator spill, whole;
    tt_running_sum sum = tt_running_start(&spill);
    if (type == TT_ID_ACCUMULATOR) {
        tt_exact_clear(&spill);
        sum.spilled = true;
    }
    for (int j = 0; j < arrays->inputs; j++) {
        const void *in = tt_input(arrays, j);
        tt_f64 x = 0;
        if (type == TT_ID_ACCUMULATOR)
            whole = ((const tt_accumulator *)in)[i];
        else
            x = type == TT_ID_F32 ? (tt_f64)((const tt_f32 *)in)[i] : ((const tt_f64 *)in)[i];
        if (arrays->prefix == TT_EXCLUSIVE && j > 0)
            tt_running_store(&sum, out_type, tt_output(arrays, j), i);
        if (type == TT_ID_ACCUMULATOR)
            tt_exact_merge(&spill, &whole);
        else
            tt_running_add(&sum, x);
        if (arrays->prefix == TT_INCLUSIVE)
            tt_running_store(&sum, out_type, tt_output(arrays, j), i);
    }
    for (int j = 0; j < arrays->outputs && arrays->prefix == TT_TOTAL; j++)
        tt_running_store(&sum, out_type, tt_output(arrays, j), i);
}

#endif
