/* Exact sums. Integer addition is associative, so an accumulator's value does not depend on the
 * order of its addends, and after normalisation neither do its bits. */
#ifndef TT_KERNELS_EXACT_H
#define TT_KERNELS_EXACT_H

#include "elements.h"

enum { TT_ACCUMULATOR_WORDS = TT_LIMBS + 3 };

/* What adding one f64 does to an accumulator, seen as an array of words. */
typedef struct {
    int first;
    tt_i64 piece[3];
} tt_exact_addend;

TT_FN tt_exact_addend tt_exact_split(tt_f64 x)
{
    const tt_u64 bits = tt_f64_bits(x), fraction = bits & 0xfffffffffffffULL;
    const int exponent = (int)(bits >> 52 & 0x7ff);
    const tt_i64 sign = bits >> 63 ? -1 : 1;
    tt_exact_addend addend;
    if (exponent == 0x7ff) {
        addend.first = TT_LIMBS;
        addend.piece[0] = fraction != 0;
        addend.piece[1] = fraction == 0 && sign > 0;
        addend.piece[2] = fraction == 0 && sign < 0;
        return addend;
    }
    const tt_u64 mantissa = exponent ? fraction | 1ULL << 52 : fraction;
    const int position = exponent ? exponent - 1 : 0, shift = position % 32;
    const tt_u64 upper = mantissa >> (32 - shift);
    addend.first = position / 32;
    addend.piece[0] = sign * (tt_i64)(mantissa << shift & 0xffffffffU);
    addend.piece[1] = sign * (tt_i64)(upper & 0xffffffffU);
    addend.piece[2] = sign * (tt_i64)(upper >> 32);
    return addend;
}

TT_FN tt_i64 *tt_exact_word(tt_accumulator *sum, int word)
{
    return word < TT_LIMBS ? &sum->limb[word] : &sum->special[word - TT_LIMBS];
}

TT_FN void tt_exact_add(tt_accumulator *sum, tt_f64 x)
{
    const tt_exact_addend addend = tt_exact_split(x);
    for (int k = 0; k < 3; k++)
        *tt_exact_word(sum, addend.first + k) += addend.piece[k];
}

TT_FN void tt_exact_clear(tt_accumulator *sum)
{
    for (int word = 0; word < TT_ACCUMULATOR_WORDS; word++)
        *tt_exact_word(sum, word) = 0;
}

TT_FN void tt_exact_copy(tt_accumulator *to, const tt_accumulator *from)
{
    TT_ROLLED
    for (int i = 0; i < TT_LIMBS; i++)
        to->limb[i] = from->limb[i];
    for (int k = 0; k < 3; k++)
        to->special[k] = from->special[k];
}

TT_FN void tt_exact_merge(tt_accumulator *sum, const tt_accumulator *other)
{
    for (int i = 0; i < TT_LIMBS; i++)
        sum->limb[i] = (tt_i64)((tt_u64)sum->limb[i] + (tt_u64)other->limb[i]);
    for (int k = 0; k < 3; k++)
        sum->special[k] = sum->special[k] || other->special[k];
}

/* Brings all limbs but the last, which keeps the sign, into [0, 2^32). */
TT_FN void tt_exact_normalize(tt_accumulator *sum)
{
    tt_i64 carry = 0;
    TT_ROLLED
    for (int i = 0; i < TT_LIMBS - 1; i++) {
        const tt_i64 limb = (tt_i64)((tt_u64)sum->limb[i] + (tt_u64)carry);
        sum->limb[i] = limb & 0xffffffffLL;
        carry = limb >> 32;
    }
    sum->limb[TT_LIMBS - 1] = (tt_i64)((tt_u64)sum->limb[TT_LIMBS - 1] + (tt_u64)carry);
    for (int k = 0; k < 3; k++)
        sum->special[k] = sum->special[k] != 0;
}

/* Bits `first` to `first + 63` of a normalised magnitude. */
TT_FN tt_u64 tt_exact_window(const tt_accumulator *magnitude, int first)
{
    const int i = first / 32, shift = first % 32;
    const tt_u64 low = (tt_u64)magnitude->limb[i] | (tt_u64)magnitude->limb[i + 1] << 32;
    return shift ? low >> shift | (tt_u64)magnitude->limb[i + 2] << (64 - shift) : low;
}

/* Rounds to nearest even, to `precision` bits of which none lies below bit `lowest`. */
TT_COLD_FN tt_f64 tt_exact_round(const tt_accumulator *sum, int precision, int lowest)
{
    const tt_f64 infinity = tt_f64_from_bits(0x7ffULL << 52);
    if (sum->special[0] || (sum->special[1] && sum->special[2]))
        return tt_f64_from_bits(0x7ff8ULL << 48);
    if (sum->special[1] || sum->special[2])
        return sum->special[1] ? infinity : -infinity;

    tt_accumulator magnitude;
    tt_exact_copy(&magnitude, sum);
    tt_exact_normalize(&magnitude);
    const tt_f64 sign = magnitude.limb[TT_LIMBS - 1] < 0 ? -1.0 : 1.0;
    if (sign < 0) {
        TT_ROLLED
        for (int i = 0; i < TT_LIMBS; i++)
            magnitude.limb[i] = (tt_i64)(0 - (tt_u64)magnitude.limb[i]);
        tt_exact_normalize(&magnitude);
    }
    int top = TT_LIMBS - 1;
    TT_ROLLED
    while (top >= 0 && magnitude.limb[top] == 0)
        top--;
    if (top < 0)
        return 0.0;
    if (top > TT_LIMBS - 4)
        return sign * infinity;

    int length = 32 * top;
    for (tt_i64 rest = magnitude.limb[top]; rest; rest >>= 1)
        length++;
    const int last = length - precision > lowest ? length - precision : lowest;
    tt_u64 kept = tt_exact_window(&magnitude, last);
    if (last > 0 && tt_exact_window(&magnitude, last - 1) & 1) {
        const int half = last - 1;
        tt_i64 beyond_half = magnitude.limb[half / 32] & (((tt_i64)1 << half % 32) - 1);
        for (int i = 0; i < half / 32; i++)
            beyond_half |= magnitude.limb[i];
        kept += beyond_half != 0 || (kept & 1) != 0;
    }
    return sign * ldexp((tt_f64)kept, last - 1074);
}

TT_FN tt_f64 tt_exact_round_f64(const tt_accumulator *sum)
{
    return tt_exact_round(sum, 53, 0);
}

TT_FN tt_f32 tt_exact_round_f32(const tt_accumulator *sum)
{
    const tt_f64 rounded = tt_exact_round(sum, 24, 1074 - 149);
    /* A GPU's conversion would pick other bits for NaN than a CPU's. */
    return rounded != rounded ? tt_f32_from_bits(0x7fc00000U) : (tt_f32)rounded;
}

/* Adds x to *sum and returns what rounding lost (Knuth's TwoSum). */
TT_FN tt_f64 tt_two_sum(tt_f64 *sum, tt_f64 x)
{
    const tt_f64 before = *sum, after = before + x, taken = after - before;
    *sum = after;
    return (before - (after - taken)) + (x - taken);
}

/* Most sums of a few numbers fit in two f64 without loss, which is far quicker than limbs. */
typedef struct {
    tt_f64 high, low;
    bool spilled; /* then `spill` holds the sum instead */
    tt_accumulator *spill;
} tt_running_sum;

TT_FN tt_running_sum tt_running_start(tt_accumulator *spill)
{
    const tt_running_sum sum = {0.0, 0.0, false, spill};
    return sum;
}

TT_COLD_FN void tt_running_spill(tt_running_sum sum, tt_f64 x)
{
    if (!sum.spilled) {
        tt_exact_clear(sum.spill);
        tt_exact_add(sum.spill, sum.high);
        tt_exact_add(sum.spill, sum.low);
    }
    tt_exact_add(sum.spill, x);
}

TT_FN void tt_running_add(tt_running_sum *sum, tt_f64 x)
{
    tt_f64 high = sum->high, low = sum->low;
    /* An overflow, an infinity or a NaN shows as a NaN loss. */
    if (!sum->spilled && tt_two_sum(&low, tt_two_sum(&high, x)) == 0) {
        sum->high = high;
        sum->low = low;
    } else {
        tt_running_spill(*sum, x);
        sum->spilled = true;
    }
}

TT_FN tt_f64 tt_running_round_f64(const tt_running_sum *sum)
{
    return sum->spilled ? tt_exact_round_f64(sum->spill) : sum->high + sum->low;
}

TT_FN tt_f32 tt_running_round_f32(const tt_running_sum *sum)
{
    if (sum->spilled)
        return tt_exact_round_f32(sum->spill);
    /* Rounding to odd first keeps the second rounding from seeing a false tie. */
    tt_f64 total = sum->high;
    const tt_f64 lost = tt_two_sum(&total, sum->low);
    tt_u64 bits = tt_f64_bits(total);
    if (lost != 0 && !(bits & 1))
        bits = (lost > 0) == (total > 0) ? bits + 1 : bits - 1;
    return (tt_f32)tt_f64_from_bits(bits);
}

#endif
