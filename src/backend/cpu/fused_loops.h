/* The loops for ?:, for narrow integers, and for two operations in one pass. Part of chain_loops.c.
 */
#ifndef TT_BACKEND_CPU_FUSED_LOOPS_H
#define TT_BACKEND_CPU_FUSED_LOOPS_H

#include "backend/cpu/map_loops.h"

/* clang-format off */
#define FOR_NARROW_BITS(X, ...) X(U8, u8, __VA_ARGS__) X(U16, u16, __VA_ARGS__)
#define FOR_NARROW(X, ...)                                                                         \
    X(I8, i8, __VA_ARGS__) X(I16, i16, __VA_ARGS__) FOR_NARROW_BITS(X, __VA_ARGS__)
#define FOR_BITS(X, ...)                                                                           \
    FOR_NARROW_BITS(X, __VA_ARGS__) X(U32, u32, __VA_ARGS__) X(U64, u64, __VA_ARGS__)

/* The low bits of these need only those of their arguments; the rest need whole values. */
#define FOR_NARROW_CALLS(X)                                                                        \
    FOR_NARROW_BITS(X, add, 2) FOR_NARROW_BITS(X, sub, 2) FOR_NARROW_BITS(X, mul, 2)               \
    FOR_NARROW_BITS(X, neg, 1) FOR_NARROW_BITS(X, bit_and, 2) FOR_NARROW_BITS(X, bit_or, 2)        \
    FOR_NARROW_BITS(X, bit_xor, 2) FOR_NARROW_BITS(X, bit_not, 1)                                  \
    FOR_NARROW(X, min, 2) FOR_NARROW(X, max, 2) FOR_NARROW(X, lt, 2) FOR_NARROW(X, le, 2)          \
    FOR_NARROW(X, eq, 2) FOR_NARROW(X, ne, 2)

#define FOR_INNER(id, type, X) X(id, type, add) X(id, type, sub) X(id, type, mul)
#define FOR_PAIRS(X) FOR_BITS(FOR_INNER, X) FOR_REALS(FOR_INNER, X)
#define FOR_CHOICES(X)                                                                             \
    FOR_NARROW(X, lt) FOR_VALUES(X, lt) FOR_NARROW(X, le) FOR_VALUES(X, le)
/* clang-format on */

/* The type whose functions another is computed with. */
#define COMPUTED_i8 i32
#define COMPUTED_u8 i32
#define COMPUTED_i16 i32
#define COMPUTED_u16 i32
#define COMPUTED_i32 i32
#define COMPUTED_u32 u32
#define COMPUTED_i64 i64
#define COMPUTED_u64 u64
#define COMPUTED_f32 f32
#define COMPUTED_f64 f64
#define FUNCTION(name, type) TT_PASTE(tt_##name##_, COMPUTED_##type)
#define OF(name, type, a, b) (tt_##type) FUNCTION(name, type)(a, b, 0)

#define NARROW_CALL(id, type, name, arity)                                                         \
    MAP_LOOP(name##_##type, tt_##type, tt_##type, tt_##type,                                       \
             (tt_##type)APPLY(tt_##name##_i32, ARGUMENTS_##arity))
FOR_NARROW_CALLS(NARROW_CALL)

/* Both sides are read first, or the compiler would not know that it may. */
#define EITHER(id, type, unused)                                                                   \
    TT_FN tt_##type either_##type(bool condition, tt_##type yes, tt_##type no)                     \
    {                                                                                              \
        return condition ? yes : no;                                                               \
    }
FOR_NARROW(EITHER, 0)
FOR_VALUES(EITHER, 0)

#define SELECT(id, type, Condition)                                                                \
    MAP_LOOP(select_##type, tt_##type, Condition, tt_##type, either_##type(a[i], b[i], c[i]))
SELECT(U8, u8, tt_u8)
SELECT(U16, u16, tt_u16)
SELECT(U32, u32, tt_i32)
SELECT(U64, u64, tt_i32)

#define FUSED_LOOP(loop, type, expression)                                                         \
    static void loop(void *out, const void *first, const void *second, const void *third,          \
                     const void *fourth, int64_t n)                                                \
    {                                                                                              \
        const tt_##type *a = first, *b = second, *c = third, *d = fourth;                          \
        (void)d;                                                                                   \
        TT_SIMD                                                                                    \
        for (int64_t i = 0; i < n; i++)                                                            \
            ((tt_##type *)out)[i] = (expression);                                                  \
    }

#define PAIRS(id, type, inner)                                                                     \
    FUSED_LOOP(inner##_add_##type, type, OF(add, type, OF(inner, type, a[i], b[i]), c[i]))         \
    FUSED_LOOP(inner##_sub_##type, type, OF(sub, type, OF(inner, type, a[i], b[i]), c[i]))         \
    FUSED_LOOP(inner##_from_##type, type, OF(sub, type, c[i], OF(inner, type, a[i], b[i])))        \
    FUSED_LOOP(inner##_mul_##type, type, OF(mul, type, OF(inner, type, a[i], b[i]), c[i]))
FOR_PAIRS(PAIRS)

#define PRODUCTS(id, type, outer)                                                                  \
    FUSED_LOOP(outer##_products_##type, type, OF(outer, type, a[i] * b[i], c[i] * d[i]))
FOR_REALS(PRODUCTS, add)
FOR_REALS(PRODUCTS, sub)

/* A sum with a negated factor is the same as a difference, from which GCC 12 would make a fused
 * multiply-add even where that is forbidden. */
#define COMPLEX_PRODUCTS(id, type, unused)                                                         \
    static void times_complex_##type(void *out, const void *first, const void *second,             \
                                     const void *third, int64_t n)                                 \
    {                                                                                              \
        const tt_##type *a = first, *b = second;                                                   \
        (void)third;                                                                               \
        TT_SIMD                                                                                    \
        for (int64_t i = 0; i < 2 * n; i += 2) {                                                   \
            const tt_##type re = a[i] * b[i] + FLIPPED(type, a[i + 1]) * b[i + 1],                 \
                            im = a[i] * b[i + 1] + a[i + 1] * b[i];                                \
            ((tt_##type *)out)[i] = re;                                                            \
            ((tt_##type *)out)[i + 1] = im;                                                        \
        }                                                                                          \
    }                                                                                              \
    static void times_real_##type(void *out, const void *first, const void *second,                \
                                  const void *third, int64_t n)                                    \
    {                                                                                              \
        const tt_##type *a = first, *b = second;                                                   \
        (void)third;                                                                               \
        TT_SIMD                                                                                    \
        for (int64_t i = 0; i < n; i++) {                                                          \
            const tt_##type re = a[2 * i] * b[i], im = a[2 * i + 1] * b[i];                        \
            ((tt_##type *)out)[2 * i] = re;                                                        \
            ((tt_##type *)out)[2 * i + 1] = im;                                                    \
        }                                                                                          \
    }
#define FLIPPED(type, x)                                                                           \
    tt_##type##_from_bits(tt_##type##_bits(x) ^ tt_##type##_bits((tt_##type) - 0.0))
FOR_REALS(COMPLEX_PRODUCTS, 0)

#define CHOICE(id, type, test)                                                                     \
    FUSED_LOOP(if_##test##_##type, type,                                                           \
               either_##type(FUNCTION(test, type)(a[i], b[i], 0), c[i], d[i]))
FOR_CHOICES(CHOICE)

#endif
