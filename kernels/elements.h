/* How each element type is stored, and its conversion to and from the type that reductions
 * accumulate in: tt_widen_NAME and tt_narrow_NAME. */
#ifndef TT_KERNELS_ELEMENTS_H
#define TT_KERNELS_ELEMENTS_H

#include "prelude.h"

/* The values of tutti_type, for device code. */
enum {
#define TT_TYPE(id, name, family, wide, value) TT_ID_##id,
#include "types.def"
#undef TT_TYPE
};

typedef tt_u8 tt_f8e4m3, tt_f8e5m2;
typedef tt_u16 tt_f16, tt_bf16;

typedef struct {
    tt_f32 re, im;
} tt_c64;

typedef struct {
    tt_f64 re, im;
} tt_c128;

#define TT_LOCATED(name, Index)                                                                    \
    typedef struct {                                                                               \
        tt_##name value;                                                                           \
        Index index;                                                                               \
    } tt_##name##_loc;
TT_LOCATED(i32, tt_i32)
TT_LOCATED(i64, tt_i64)
TT_LOCATED(f32, tt_i32)
TT_LOCATED(f64, tt_i64)

enum { TT_LIMBS = 69 };

/* A fixed-point number that spans all of f64. Limb i has the weight 2^(32 i - 1074). The upper
 * halves of the limbs absorb carries, so 2^31 additions can pass between normalisations. */
typedef struct {
    tt_i64 limb[TT_LIMBS];
    tt_i64 special[3]; /* how often NaN, +infinity and -infinity were added */
} tt_accumulator;

/* The conversions below have no branches, so that they vectorise, and use no subnormal f32. */

/* `top` is the code of infinity, or of the one NaN in a format that has no infinity. */
TT_FN tt_f32 tt_minifloat_decode(tt_u32 code, int exponent_bits, int mantissa_bits, tt_u32 top)
{
    const int width = exponent_bits + mantissa_bits, bias = (1 << (exponent_bits - 1)) - 1;
    const tt_u32 magnitude = code & ((1U << width) - 1);
    const tt_u32 shifted = magnitude << (23 - mantissa_bits);
    const tt_f32 quantum = tt_f32_from_bits((tt_u32)(128 - bias - mantissa_bits) << 23);
    tt_u32 bits = shifted + ((tt_u32)(127 - bias) << 23);
    bits = magnitude >> mantissa_bits ? bits : tt_f32_bits((tt_f32)(tt_i32)magnitude * quantum);
    bits = magnitude >= top ? shifted | 0x7f800000U : bits;
    return tt_f32_from_bits(bits | (code >> width) << 31);
}

/* Rounds to nearest even. Whatever is too large gets the code `largest`. */
TT_FN tt_u32 tt_minifloat_encode(tt_f32 x, int exponent_bits, int mantissa_bits, tt_u32 largest)
{
    const int width = exponent_bits + mantissa_bits, bias = (1 << (exponent_bits - 1)) - 1;
    const int dropped = 23 - mantissa_bits;
    const tt_u32 magnitude = tt_f32_bits(x) & 0x7fffffffU;
    /* Adding a number whose last place is the subnormal quantum makes the hardware round. */
    const tt_u32 anchor = (tt_u32)(128 - bias + dropped) << 23;
    const tt_u32 subnormal =
        tt_f32_bits(tt_f32_from_bits(magnitude) + tt_f32_from_bits(anchor)) - anchor;
    const tt_u32 half = (1U << (dropped - 1)) - 1 + (magnitude >> dropped & 1);
    const tt_u32 normal = (magnitude - ((tt_u32)(127 - bias) << 23) + half) >> dropped;
    tt_u32 code = magnitude < (tt_u32)(128 - bias) << 23 ? subnormal : normal;
    code = (code < largest ? code : largest) | (tt_f32_bits(x) >> 31) << width;
    return magnitude > 0x7f800000U ? (1U << width) - 1 : code;
}

#define TT_MINIFLOAT(name, exponent_bits, mantissa_bits, top, largest)                             \
    TT_FN tt_f32 tt_widen_##name(tt_##name x)                                                      \
    {                                                                                              \
        return tt_minifloat_decode(x, exponent_bits, mantissa_bits, top);                          \
    }                                                                                              \
    TT_FN tt_##name tt_narrow_##name(tt_f32 x)                                                     \
    {                                                                                              \
        return (tt_##name)tt_minifloat_encode(x, exponent_bits, mantissa_bits, largest);           \
    }

/* As in NCCL, the fp8 forms saturate at their largest finite value. */
TT_MINIFLOAT(f8e4m3, 4, 3, 0x7fU, 0x7eU)
TT_MINIFLOAT(f8e5m2, 5, 2, 0x7cU, 0x7bU)

#ifdef __CUDACC__
TT_FN tt_f32 tt_widen_f16(tt_f16 x)
{
    tt_f32 wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x));
    return wide;
}

TT_FN tt_f16 tt_narrow_f16(tt_f32 x)
{
    tt_f16 narrow;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow) : "f"(x));
    return narrow;
}
#else
TT_MINIFLOAT(f16, 5, 10, 0x7c00U, 0x7c00U)
#endif

TT_FN tt_f32 tt_widen_bf16(tt_bf16 x)
{
    return tt_f32_from_bits((tt_u32)x << 16);
}

TT_FN tt_bf16 tt_narrow_bf16(tt_f32 x)
{
    const tt_u32 bits = tt_f32_bits(x);
    const tt_u32 rounded = (bits + 0x7fffU + (bits >> 16 & 1)) >> 16;
    return (tt_bf16)((bits & 0x7fffffffU) > 0x7f800000U ? 0x7fffU : rounded);
}

#define TT_ALREADY_WIDE(name)                                                                      \
    TT_FN tt_##name tt_widen_##name(tt_##name x)                                                   \
    {                                                                                              \
        return x;                                                                                  \
    }                                                                                              \
    TT_FN tt_##name tt_narrow_##name(tt_##name x)                                                  \
    {                                                                                              \
        return x;                                                                                  \
    }
#define TT_WIDEN_SIGNED TT_ALREADY_WIDE
#define TT_WIDEN_UNSIGNED TT_ALREADY_WIDE
#define TT_WIDEN_REAL TT_ALREADY_WIDE
#define TT_WIDEN_COMPLEX TT_ALREADY_WIDE
#define TT_WIDEN_LOCATED TT_ALREADY_WIDE
#define TT_WIDEN_SMALL(name)
#define TT_WIDEN_EXACT(name)
#define TT_TYPE(id, name, family, wide, value) TT_WIDEN_##family(name)
#include "types.def"
#undef TT_TYPE

#endif
