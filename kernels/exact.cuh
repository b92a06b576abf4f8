/* Accumulators as a warp handles them, since one thread takes microseconds over 72 words. */
#ifndef TT_KERNELS_EXACT_CUH
#define TT_KERNELS_EXACT_CUH

#include "fold.h"

enum { TT_WORDS_EACH = (TT_ACCUMULATOR_WORDS + 31) / 32 };

/* As tt_exact_store, by all threads of a warp, which must all see `sum` as it is. */
TT_FN void tt_exact_store_together(const tt_accumulator *sum, int type, void *out)
{
    const tt_limbs limbs = tt_limbs_of(sum);
    const int lane = threadIdx.x % 32;
    tt_span span = {TT_ACCUMULATOR_WORDS, -1};
    TT_UNROLL
    for (int first = 0; first < TT_ACCUMULATOR_WORDS; first += 32) {
        const unsigned used =
            __ballot_sync(~0U, first + lane < TT_ACCUMULATOR_WORDS && tt_limb(limbs, first + lane));
        if (used)
            span = {min(span.low, first + __ffs(used) - 1), first + 31 - __clz(used)};
    }
    if (type == TT_ID_ACCUMULATOR) {
        /* From the second limb after the span on, the carry is the sign. */
        tt_i64 carry = 0, into[TT_WORDS_EACH] = {};
        TT_ROLLED
        for (int i = span.low; i <= min(span.high + 1, TT_LIMBS - 2); i++) {
            carry = tt_carry_from(tt_limb(limbs, i), carry);
            TT_UNROLL
            for (int k = 0; k < TT_WORDS_EACH; k++)
                into[k] = i < lane + 32 * k ? carry : into[k];
        }
        TT_UNROLL
        for (int k = 0, word = lane; k < TT_WORDS_EACH; k++, word += 32)
            if (word < TT_ACCUMULATOR_WORDS)
                ((tt_i64 *)out)[word] = tt_normal_word(word, tt_limb(limbs, word), into[k]);
    } else if (lane == 0 && type == TT_ID_F32) {
        *(tt_f32 *)out = tt_limbs_round_f32(limbs, span);
    } else if (lane == 0) {
        *(tt_f64 *)out = tt_limbs_round_f64(limbs, span);
    }
}

#endif
