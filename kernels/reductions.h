/* The arithmetic of reductions: tt_REDUCTION_WIDE(a, b) for each type that is accumulated in.
 * Integers wrap, and min and max drop NaN, as in NCCL. Averages and pre-multiplied sums are sums
 * with a factor or a divisor; exact.h has the exact sum. */
#ifndef TT_KERNELS_REDUCTIONS_H
#define TT_KERNELS_REDUCTIONS_H

#include "elements.h"

/* TT_REDUCTIONS_OF_FAMILY(X, name) expands X(reduction, name, body) for each one that it has. */
#define TT_REDUCTIONS_OF_SIGNED(X, name)                                                           \
    X(SUM, name, return (T)((tt_u64)a + (tt_u64)b))                                                \
    X(PROD, name, return (T)((tt_u64)a * (tt_u64)b))                                               \
    X(MIN, name, return b < a ? b : a)                                                             \
    X(MAX, name, return b > a ? b : a)                                                             \
    X(AND, name, return (T)(a & b))                                                                \
    X(OR, name, return (T)(a | b))                                                                 \
    X(XOR, name, return (T)(a ^ b))
#define TT_REDUCTIONS_OF_UNSIGNED TT_REDUCTIONS_OF_SIGNED
#define TT_REDUCTIONS_OF_REAL(X, name)                                                             \
    X(SUM, name, return (T)(a + b))                                                                \
    X(PROD, name, return (T)(a * b))                                                               \
    X(MIN, name, return ((b < a) | (a != a)) ? b : a)                                              \
    X(MAX, name, return ((b > a) | (a != a)) ? b : a)
#define TT_REDUCTIONS_OF_COMPLEX(X, name)                                                          \
    X(SUM, name, a.re += b.re; a.im += b.im; return a)                                             \
    X(PROD, name, T c; c.re = a.re * b.re - a.im * b.im; c.im = a.re * b.im + a.im * b.re; return c)
#define TT_REDUCTIONS_OF_LOCATED(X, name)                                                          \
    X(MINLOC, name, return TT_BEATS(b.value, <, a.value, b.index < a.index) ? b : a)               \
    X(MAXLOC, name, return TT_BEATS(b.value, >, a.value, b.index < a.index) ? b : a)
#define TT_REDUCTIONS_OF_SMALL(X, name)
#define TT_REDUCTIONS_OF_EXACT(X, name)

/* Whether x comes before y in an order in which NaN is last. `tie` decides between equals. */
#define TT_IS_NAN(x) ((tt_f64)(x) != (tt_f64)(x))
#define TT_BEATS(x, before, y, tie)                                                                \
    (TT_IS_NAN(y) ? !TT_IS_NAN(x) || (tie) : (x)before(y) || ((x) == (y) && (tie)))

#define TT_DEFINE_REDUCTION(reduction, name, body)                                                 \
    TT_FN tt_##name tt_##reduction##_##name(tt_##name a, tt_##name b)                              \
    {                                                                                              \
        typedef tt_##name T __attribute__((unused));                                               \
        body;                                                                                      \
    }
#define TT_TYPE(id, name, family, wide, value) TT_REDUCTIONS_OF_##family(TT_DEFINE_REDUCTION, name)
#include "types.def"
#undef TT_TYPE

/* The last step of an integer average, which truncates. */
#define TT_DIVIDE_SIGNED(x, divisor) ((tt_i64)(x) / (tt_i64)(divisor))
#define TT_DIVIDE_UNSIGNED(x, divisor) ((tt_u64)(x) / (tt_u64)(divisor))

#endif
