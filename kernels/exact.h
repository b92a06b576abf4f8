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

TT_FN void tt_exact_merge(tt_accumulator *sum, const tt_accumulator *other)
{
    for (int i = 0; i < TT_LIMBS; i++)
        sum->limb[i] = (tt_i64)((tt_u64)sum->limb[i] + (tt_u64)other->limb[i]);
    for (int k = 0; k < 3; k++)
        sum->special[k] = sum->special[k] || other->special[k];
}

/* A normalised accumulator has all limbs but the last, which keeps the sign, in [0, 2^32). */
TT_FN tt_i64 tt_normal_word(int word, tt_i64 value, tt_i64 carry)
{
    const tt_i64 limb = (tt_i64)((tt_u64)value + (tt_u64)carry);
    return word < TT_LIMBS - 1 ? limb & 0xffffffffLL : word < TT_LIMBS ? limb : value != 0;
}

TT_FN tt_i64 tt_carry_from(tt_i64 limb, tt_i64 carry)
{
    return (tt_i64)((tt_u64)limb + (tt_u64)carry) >> 32;
}

/* `to` may be `sum`. */
TT_FN void tt_exact_normalize_into(tt_accumulator *to, const tt_accumulator *sum)
{
    tt_i64 carry = 0;
    TT_ROLLED
    for (int word = 0; word < TT_ACCUMULATOR_WORDS; word++) {
        const tt_i64 value = ((const tt_i64 *)sum)[word];
        ((tt_i64 *)to)[word] = tt_normal_word(word, value, carry);
        carry = tt_carry_from(value, carry);
    }
}

TT_FN void tt_exact_normalize(tt_accumulator *sum)
{
    tt_exact_normalize_into(sum, sum);
}

/* Limbs `first` to `first + count - 1` of an accumulator whose others are 0, and then its three
 * special counts, each `stride` words after the last. */
typedef struct {
    const tt_i64 *words;
    int stride, first, count;
} tt_limbs;

TT_FN tt_limbs tt_limbs_of(const tt_accumulator *sum)
{
    const tt_limbs limbs = {(const tt_i64 *)sum, 1, 0, TT_LIMBS};
    return limbs;
}

TT_FN tt_i64 tt_limb(tt_limbs limbs, int i)
{
    return limbs.words[(tt_i64)i * limbs.stride];
}

/* Only words `low` to `high` are not 0. There are few of them in most sums. */
typedef struct {
    int low, high;
} tt_span;

TT_COLD_FN tt_span tt_limbs_in_use(tt_limbs limbs)
{
    enum { BATCH = 18 }; /* loads in flight */
    const int last = limbs.count + 2;
    tt_span span = {last + 1, -1};
    TT_ROLLED
    for (int first = 0; first <= last; first += BATCH) {
        tt_i64 words[BATCH];
        for (int k = 0; k < BATCH; k++)
            words[k] = tt_limb(limbs, first + k < last ? first + k : last);
        for (int k = 0, i = first; k < BATCH; k++, i++) {
            span.low = words[k] && i < span.low ? i : span.low;
            span.high = words[k] && i <= last ? i : span.high;
        }
    }
    return span;
}

/* A number is `digits` * 2^`exponent` times the weight of its limb 0. The top bit of the digits is
 * set unless all are 0, and the lowest also stands for all that were cut off. */
typedef struct {
    tt_u64 digits;
    int exponent;
} tt_exact_lead;

/* Of the magnitude of a sum that has the given sign. */
TT_FN tt_exact_lead tt_exact_leading(tt_limbs limbs, tt_span span, tt_i64 sign)
{
    tt_u64 carry = 0, window = 0, below = 0, top = 0, next = 0, rest = 0;
    int place = 0;
    for (int i = span.low; i <= span.high + 1; i++) {
        const tt_u64 limb = carry + (i <= span.high ? (tt_u64)tt_limb(limbs, i) * (tt_u64)sign : 0),
                     digit = limb & 0xffffffffU;
        if (digit)
            top = digit, next = window, rest = below, place = i;
        carry = (tt_u64)((tt_i64)limb >> 32);
        below |= window & 0xffffffffU;
        window = window >> 32 | digit << 32;
    }
    /* A digit converts exactly, so the exponent of that gives its length. */
    const int length = top ? (int)(tt_f64_bits((tt_f64)(tt_i64)top) >> 52) - 1022 : 1;
    const tt_exact_lead lead = {top << (64 - length) | next >> length |
                                    (tt_u64)((rest | next << (64 - length)) != 0),
                                32 * place + length - 64};
    return lead;
}

/* Rounds to nearest even, to `precision` bits of which none lies below bit `lowest`. */
TT_COLD_FN tt_f64 tt_exact_round(tt_limbs limbs, tt_span span, int precision, int lowest)
{
    if (span.high >= limbs.count) {
        const tt_f64 infinity = tt_f64_from_bits(0x7ffULL << 52);
        const tt_i64 ups = tt_limb(limbs, limbs.count + 1), downs = tt_limb(limbs, limbs.count + 2);
        if (tt_limb(limbs, limbs.count) || (ups && downs))
            return tt_f64_from_bits(0x7ff8ULL << 48);
        return ups ? infinity : -infinity;
    }
    tt_i64 carry = 0;
    for (int i = span.low; i <= span.high; i++)
        carry = tt_carry_from(tt_limb(limbs, i), carry);
    const tt_i64 sign = carry < 0 ? -1 : 1;
    const tt_exact_lead lead = tt_exact_leading(limbs, span, sign);
    const int exponent = 32 * limbs.first + lead.exponent,
              cut = 64 - precision > lowest - exponent ? 64 - precision : lowest - exponent;
    if (cut > 64)
        return (tt_f64)sign * 0.0;
    const tt_u64 halves = lead.digits >> (cut - 1), kept = halves >> 1,
                 up = halves & (kept | (tt_u64)(lead.digits != halves << (cut - 1))) & 1;
    return (tt_f64)sign * ldexp((tt_f64)(kept + up), exponent + cut - 1074);
}

TT_FN tt_f64 tt_limbs_round_f64(tt_limbs limbs, tt_span span)
{
    return tt_exact_round(limbs, span, 53, 0);
}

TT_FN tt_f32 tt_limbs_round_f32(tt_limbs limbs, tt_span span)
{
    const tt_f64 rounded = tt_exact_round(limbs, span, 24, 1074 - 149);
    /* A GPU's conversion would pick other bits for NaN than a CPU's. */
    return rounded != rounded ? tt_f32_from_bits(0x7fc00000U) : (tt_f32)rounded;
}

TT_FN tt_f64 tt_exact_round_f64(const tt_accumulator *sum)
{
    return tt_limbs_round_f64(tt_limbs_of(sum), tt_limbs_in_use(tt_limbs_of(sum)));
}

TT_FN tt_f32 tt_exact_round_f32(const tt_accumulator *sum)
{
    return tt_limbs_round_f32(tt_limbs_of(sum), tt_limbs_in_use(tt_limbs_of(sum)));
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
