/* Expands functions.def into tt_NAME_TYPE(a, b, c) for the six types that chains compute in, and
 * adds the casts between those, tt_cast_TO_FROM(x). Unused arguments are ignored. */
#ifndef TT_KERNELS_FUNCTIONS_H
#define TT_KERNELS_FUNCTIONS_H

#include "prelude.h"

#define TT_WIDTH (8 * sizeof(T))
#define TT_IS_NEGATIVE(x) ((T)-1 < (T)1 && (U)(x) >> (TT_WIDTH - 1))
#define TT_IS_MINUS_ONE(x) ((T)-1 < (T)1 && (x) == (T)-1)

/* Both drop NaN and put -0 below +0. MULHI is the upper half of the unsigned product. */
#ifdef __CUDACC__
#define TT_LESSER(a, b) M(fmin)(a, b)
#define TT_GREATER(a, b) M(fmax)(a, b)
#define TT_MULHI(a, b) (sizeof(T) == 4 ? __umulhi((U)(a), (U)(b)) : __umul64hi((U)(a), (U)(b)))
#else
#define TT_MERGE_BITS(a, op, b)                                                                    \
    TT_TYPED(tt_, _from_bits)(TT_TYPED(tt_, _bits)(a) op TT_TYPED(tt_, _bits)(b))
#define TT_LESSER(a, b)                                                                            \
    ((a) == (b) ? TT_MERGE_BITS(a, |, b) : (((b) < (a)) | ((a) != (a))) ? (b) : (a))
#define TT_GREATER(a, b)                                                                           \
    ((a) == (b) ? TT_MERGE_BITS(a, &, b) : (((b) > (a)) | ((a) != (a))) ? (b) : (a))
#define TT_MULHI(a, b)                                                                             \
    (sizeof(T) == 4 ? (tt_u64)(U)(a) * (U)(b) >> 32                                                \
                    : (tt_u64)(__extension__(unsigned __int128)(U)(a) * (U)(b) >> 64))
#endif

#define TT_TYPED(prefix, suffix) TT_PASTE(TT_PASTE(prefix, TT_NAME), suffix)
#define T TT_PASTE(tt_, TT_NAME)
#define TT_RESULT_SAME T
#define TT_RESULT_TRUTH tt_i32
#define TT_DEFINE(name, result, expression)                                                        \
    TT_FN TT_RESULT_##result TT_PASTE(tt_##name##_, TT_NAME)(T a, T b, T c)                        \
    {                                                                                              \
        (void)b, (void)c;                                                                          \
        return (TT_RESULT_##result)(expression);                                                   \
    }
#define TT_ARGUMENTS_1 (a)
#define TT_ARGUMENTS_2 (a, b)

#define TT_BOTH(name, arity, result, real, integer) TT_DEFINE(name, result, real)
#define TT_REAL(name, arity, result, real) TT_DEFINE(name, result, real)
#define TT_MATH(name, arity) TT_DEFINE(name, SAME, M(name) TT_ARGUMENTS_##arity)
#define TT_BITS(name, arity, result, integer)

#define TT_NAME f32
#define M(function) function##f
#include "functions.def"
#undef TT_NAME
#undef M

#define TT_NAME f64
#define M(function) function
#include "functions.def"
#undef TT_NAME
#undef M

#undef TT_BOTH
#undef TT_REAL
#undef TT_MATH
#undef TT_BITS
#define TT_BOTH(name, arity, result, real, integer) TT_DEFINE(name, result, integer)
#define TT_REAL(name, arity, result, real)
#define TT_MATH(name, arity)
#define TT_BITS(name, arity, result, integer) TT_DEFINE(name, result, integer)

#define U tt_u32
#define TT_NAME i32
#include "functions.def"
#undef TT_NAME
#define TT_NAME u32
#include "functions.def"
#undef TT_NAME
#undef U

#define U tt_u64
#define TT_NAME i64
#include "functions.def"
#undef TT_NAME
#define TT_NAME u64
#include "functions.def"
#undef TT_NAME
#undef U

#undef TT_BOTH
#undef TT_REAL
#undef TT_MATH
#undef TT_BITS
#undef T

#define TT_PLAIN_CAST(to, from)                                                                    \
    TT_FN tt_##to tt_cast_##to##_##from(tt_##from x)                                               \
    {                                                                                              \
        return (tt_##to)x;                                                                         \
    }

/* C leaves these undefined out of range. Here they saturate, and NaN gives 0. */
#define TT_SATURATING_CAST(to, from, least, past_most)                                             \
    TT_FN tt_##to tt_cast_##to##_##from(tt_##from x)                                               \
    {                                                                                              \
        const tt_##to lowest = (tt_##to)(least), highest = (tt_##to) ~lowest;                      \
        const bool inside = (x > (tt_##from)(least)) & (x < (tt_##from)(past_most));               \
        const tt_##to outside = x > 0 ? highest : x < 0 ? lowest : 0;                              \
        const tt_##to truncated = (tt_##to)(inside ? x : 0);                                       \
        return inside ? truncated : outside;                                                       \
    }

#define TT_CASTS_FROM_INTEGERS(to)                                                                 \
    TT_PLAIN_CAST(to, i32) TT_PLAIN_CAST(to, u32) TT_PLAIN_CAST(to, i64) TT_PLAIN_CAST(to, u64)
#define TT_CASTS_TO_REAL(to)                                                                       \
    TT_CASTS_FROM_INTEGERS(to) TT_PLAIN_CAST(to, f32) TT_PLAIN_CAST(to, f64)
#define TT_CASTS_TO_INTEGER(to, least, past_most)                                                  \
    TT_CASTS_FROM_INTEGERS(to)                                                                     \
    TT_SATURATING_CAST(to, f32, least, past_most) TT_SATURATING_CAST(to, f64, least, past_most)

TT_CASTS_TO_REAL(f32)
TT_CASTS_TO_REAL(f64)
TT_CASTS_TO_INTEGER(i32, -0x1p31, 0x1p31)
TT_CASTS_TO_INTEGER(u32, 0, 0x1p32)
TT_CASTS_TO_INTEGER(i64, -0x1p63, 0x1p63)
TT_CASTS_TO_INTEGER(u64, 0, 0x1p64)

#endif
