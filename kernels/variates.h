/* tt_variate_ID(block, out) for each row of variates.def. No word gives NaN or an infinity. */
#ifndef TT_KERNELS_VARIATES_H
#define TT_KERNELS_VARIATES_H

#include "philox.h"

TT_FN tt_u64 tt_block_half(tt_block block, tt_i64 half)
{
    return (tt_u64)block.word[2 * half + 1] << 32 | block.word[2 * half];
}

TT_FN void tt_variate_WORD_32(tt_block block, tt_u32 *out)
{
    TT_UNROLL
    for (int k = 0; k < 4; k++)
        out[k] = block.word[k];
}

TT_FN void tt_variate_WORD_64(tt_block block, tt_u64 *out)
{
    out[0] = tt_block_half(block, 0);
    out[1] = tt_block_half(block, 1);
}

/* Uniforms are in [0, 1). No step rounds, so both backends give the same bits. */
TT_FN void tt_variate_UNIFORM_32(tt_block block, tt_f32 *out)
{
    TT_UNROLL
    for (int k = 0; k < 4; k++)
        out[k] = (tt_f32)(tt_i32)(block.word[k] >> 8) * 0x1p-24F;
}

TT_FN void tt_variate_UNIFORM_64(tt_block block, tt_f64 *out)
{
    out[0] = (tt_f64)(tt_i64)(tt_block_half(block, 0) >> 11) * 0x1p-53;
    out[1] = (tt_f64)(tt_i64)(tt_block_half(block, 1) >> 11) * 0x1p-53;
}

/* In (0, 1], with all of a word's bits near 0, for the tails of logarithms. */
TT_FN tt_f32 tt_positive_f32(tt_u32 word)
{
    return (tt_f32)word * 0x1p-32F + 0x1p-33F;
}

TT_FN void tt_variate_POSITIVE_32(tt_block block, tt_f32 *out)
{
    TT_UNROLL
    for (int k = 0; k < 4; k++)
        out[k] = tt_positive_f32(block.word[k]);
}

TT_FN void tt_variate_POSITIVE_64(tt_block block, tt_f64 *out)
{
    out[0] = (tt_f64)tt_block_half(block, 0) * 0x1p-64 + 0x1p-65;
    out[1] = (tt_f64)tt_block_half(block, 1) * 0x1p-64 + 0x1p-65;
}

/* Normals come in pairs by Box and Muller's method: one word gives the radius sqrt(-2 ln u), with u
 * in (0, 1], and the next the angle, as a signed fraction of half a turn. */
#ifdef __CUDACC__

/* The approximate instructions stay in here: the user's arithmetic in the same kernel is IEEE. */
TT_FN void tt_box_muller_f32(tt_u32 radial, tt_u32 angular, tt_f32 *out)
{
    const tt_f32 u = __fmaf_rn((tt_f32)radial, 0x1p-32F, 0x1p-33F);
    const tt_f32 angle = (tt_f32)(tt_i32)angular * (0x1p-31F * 3.14159265F);
    tt_f32 log2_u, radius, cosine, sine;
    asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(log2_u) : "f"(u));
    asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(radius) : "f"(fabsf(log2_u) * 1.38629436F));
    asm("cos.approx.ftz.f32 %0, %1;" : "=f"(cosine) : "f"(angle));
    asm("sin.approx.ftz.f32 %0, %1;" : "=f"(sine) : "f"(angle));
    out[0] = radius * cosine;
    out[1] = radius * sine;
}

TT_FN tt_f32 tt_log_f32_of_unit(tt_f32 u)
{
    tt_f32 log2_u;
    asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(log2_u) : "f"(u));
    return log2_u * 0.693147181F;
}

TT_FN tt_f64 tt_log_f64_of_unit(tt_f64 u)
{
    return log(u);
}

TT_FN void tt_polar_f64(tt_f64 radius, tt_u64 angular, tt_f64 *out)
{
    tt_f64 sine, cosine;
    sincospi((tt_f64)((tt_i64)angular >> 10) * 0x1p-53, &sine, &cosine);
    out[0] = radius * cosine;
    out[1] = radius * sine;
}

#else

/* These series take the place of libm, whose calls would keep the loops from vectorising. They use
 * no fused multiply-add, so every CPU gives the same bits. */

/* ln u = e ln 2 + 2 atanh((m - 1) / (m + 1)), where u = m 2^e and m is within sqrt 2 of 1. */
#define TT_LOG_OF_UNIT(name, Bits, Signed, mantissa_bits, root_half, terms)                        \
    TT_FN tt_##name tt_log_##name##_of_unit(tt_##name u)                                           \
    {                                                                                              \
        const Signed e =                                                                           \
            (Signed)(tt_##name##_bits(u) - tt_##name##_bits(root_half)) >> (mantissa_bits);        \
        const tt_##name m =                                                                        \
            tt_##name##_from_bits(tt_##name##_bits(u) - ((Bits)e << (mantissa_bits)));             \
        const tt_##name s = (m - 1) / (m + 1);                                                     \
        tt_##name series = 0;                                                                      \
        TT_UNROLL                                                                                  \
        for (int k = (terms)-1; k >= 0; k--)                                                       \
            series = series * (s * s) + (tt_##name)(2.0 / (2 * k + 1));                            \
        return (tt_##name)(tt_i32)e * (tt_##name)0.6931471805599453 + s * series;                  \
    }
TT_LOG_OF_UNIT(f32, tt_u32, tt_i32, 23, 0.70710678F, 5)
TT_LOG_OF_UNIT(f64, tt_u64, tt_i64, 52, 0.7071067811865476, 11)

/* Takes the nearest quarter turn off the angle, and sums Taylor's series for the rest. */
#define TT_POLAR(name, Bits, Signed, unit, unused_bits, terms)                                     \
    TT_FN void tt_polar_##name(tt_##name radius, Bits angular, tt_##name *out)                     \
    {                                                                                              \
        const int quarter_bits = 8 * (int)sizeof(Bits) - 2;                                        \
        const Bits quarter = (angular + ((Bits)1 << (quarter_bits - 1))) >> quarter_bits;          \
        const Signed rest = (Signed)(angular - (quarter << quarter_bits)) >> (unused_bits);        \
        const tt_##name x = (tt_##name)rest * (tt_##name)(3.141592653589793 * (unit));             \
        tt_##name sine = 1, cosine = 1;                                                            \
        TT_UNROLL                                                                                  \
        for (int k = (terms); k > 0; k--) {                                                        \
            sine = 1 - x * x * (tt_##name)(1.0 / (2 * k * (2 * k + 1))) * sine;                    \
            cosine = 1 - x * x * (tt_##name)(1.0 / (2 * k * (2 * k - 1))) * cosine;                \
        }                                                                                          \
        sine *= x;                                                                                 \
        radius = quarter & 2 ? -radius : radius;                                                   \
        out[0] = radius * (quarter & 1 ? -sine : cosine);                                          \
        out[1] = radius * (quarter & 1 ? cosine : sine);                                           \
    }
TT_POLAR(f32, tt_u32, tt_i32, 0x1p-31, 0, 4)
TT_POLAR(f64, tt_u64, tt_i64, 0x1p-53, 10, 8)

TT_FN void tt_box_muller_f32(tt_u32 radial, tt_u32 angular, tt_f32 *out)
{
    tt_polar_f32(sqrtf(-2 * tt_log_f32_of_unit(tt_positive_f32(radial))), angular, out);
}

#endif

TT_FN void tt_variate_NORMAL_32(tt_block block, tt_f32 *out)
{
    tt_box_muller_f32(block.word[0], block.word[1], out);
    tt_box_muller_f32(block.word[2], block.word[3], out + 2);
}

TT_FN void tt_variate_NORMAL_64(tt_block block, tt_f64 *out)
{
    const tt_f64 u = (tt_f64)(tt_i64)((tt_block_half(block, 0) >> 11) + 1) * 0x1p-53;
    tt_polar_f64(sqrt(-2 * tt_log_f64_of_unit(u)), tt_block_half(block, 1), out);
}

#endif
