/* The loops that reduce a tile. Part of chain_loops.c. */
#ifndef TT_BACKEND_CPU_FOLD_LOOPS_H
#define TT_BACKEND_CPU_FOLD_LOOPS_H

#include "backend/cpu/fused_loops.h"

/* A fixed number of running results, so that every instruction set rounds alike. */
enum { LANES = 32 };

#define DOMAIN_f32 f64
#define DOMAIN_f64 f64
#define DOMAIN_i32 i64
#define DOMAIN_i64 i64
#define DOMAIN_u32 u64
#define DOMAIN_u64 u64
enum { ID_f64 = TT_ID_F64, ID_i64 = TT_ID_I64, ID_u64 = TT_ID_U64 };

#define FOLD_LOOP(loop, type, domain, expression)                                                  \
    static tt_partial loop(tt_partial partial, const void *a, const void *b, int64_t n)            \
    {                                                                                              \
        const tt_##type *x = a, *y = b;                                                            \
        const tt_##domain total = partial.value.domain;                                            \
        (void)y;                                                                                   \
        partial.value.domain = (expression);                                                       \
        return partial;                                                                            \
    }

/* Combines LANES running results into the first. */
#define JOIN_LANES(lane, combine)                                                                  \
    TT_UNROLL                                                                                      \
    for (int half = LANES / 2; half > 0; half /= 2)                                                \
        for (int k = 0; k < half; k++)                                                             \
    (lane)[k] = combine((lane)[k], (lane)[k + half])

#define PLAIN_TERM(type, i) x[i]
#define PRODUCT_TERM(type, i) FUNCTION(mul, type)(x[i], y[i], 0)

/* Folds `n` terms into `total`. `start` changes nothing when it is folded in. */
#define ROUNDING_FOLD(name, reduction, type, term, start)                                          \
    TT_FN tt_f64 fold_##name##_##type(tt_f64 total, const tt_##type *x, const tt_##type *y,        \
                                      int64_t n)                                                   \
    {                                                                                              \
        int64_t i = 0;                                                                             \
        (void)y;                                                                                   \
        if (n >= LANES) {                                                                          \
            tt_f64 lane[LANES];                                                                    \
            for (int k = 0; k < LANES; k++)                                                        \
                lane[k] = (start);                                                                 \
            for (; i + LANES <= n; i += LANES) {                                                   \
                for (int k = 0; k < LANES; k++)                                                    \
                    lane[k] = tt_##reduction##_f64(lane[k], (tt_f64)term(type, i + k));            \
            }                                                                                      \
            JOIN_LANES(lane, tt_##reduction##_f64);                                                \
            total = tt_##reduction##_f64(total, lane[0]);                                          \
        }                                                                                          \
        for (; i < n; i++)                                                                         \
            total = tt_##reduction##_f64(total, (tt_f64)term(type, i));                            \
        return total;                                                                              \
    }                                                                                              \
    FOLD_LOOP(name##_of_##type, type, f64, fold_##name##_##type(total, x, y, n))

#define TAKE_LANES(better, next)                                                                   \
    TT_SIMD                                                                                        \
    for (int k = 0; k < LANES; k++)                                                                \
    lane[k] = better(lane[k], (next)[k])

/* A comparison passes over NaN, so only a tile that gives `worst` may have no number. The last
 * lanes step back to fit. */
#define REAL_EXTREME(reduction, type, beats, worst)                                                \
    TT_FN tt_##type better_##reduction##_##type(tt_##type best, tt_##type x)                       \
    {                                                                                              \
        return x beats best ? x : best;                                                            \
    }                                                                                              \
    TT_FN tt_f64 fold_##reduction##_##type(tt_f64 total, const tt_##type *x, int64_t n)            \
    {                                                                                              \
        tt_##type lane[LANES];                                                                     \
        for (int k = 0; k < LANES; k++)                                                            \
            lane[k] = (worst);                                                                     \
        for (int64_t i = 0; i + LANES <= n; i += LANES)                                            \
            TAKE_LANES(better_##reduction##_##type, x + i);                                        \
        if (n > LANES)                                                                             \
            TAKE_LANES(better_##reduction##_##type, x + n - LANES);                                \
        JOIN_LANES(lane, better_##reduction##_##type);                                             \
        if (lane[0] != (worst))                                                                    \
            return tt_##reduction##_f64(total, (tt_f64)lane[0]);                                   \
        for (int64_t i = 0; i < n; i++)                                                            \
            total = tt_##reduction##_f64(total, (tt_f64)x[i]);                                     \
        return total;                                                                              \
    }                                                                                              \
    FOLD_LOOP(reduction##_of_##type, type, f64, fold_##reduction##_##type(total, x, n))

/* Integers give one result in any order. `Running` holds that of a tile. */
#define INTEGER_FOLD(name, reduction, type, domain, Running, term, start)                          \
    TT_FN tt_##domain fold_##name##_##type(const tt_##type *x, const tt_##type *y, int64_t n)      \
    {                                                                                              \
        tt_##Running running = (start);                                                            \
        (void)y;                                                                                   \
        _Pragma("GCC unroll 2") for (int64_t i = 0; i < n; i++) running =                          \
            tt_##reduction##_##Running(running, (tt_##Running)term(type, i));                      \
        return running;                                                                            \
    }                                                                                              \
    FOLD_LOOP(name##_of_##type, type, domain,                                                      \
              tt_##reduction##_##domain(total, fold_##name##_##type(x, y, n)))

/* Two halves at once, which may share an element, hide the wait for the running result. */
#define INTEGER_EXTREME(reduction, type, domain)                                                   \
    INTEGER_FOLD(reduction##_halves, reduction, type, domain, type, reduction##_TERM, x[0])        \
    static tt_partial reduction##_of_##type(tt_partial partial, const void *a, const void *b,      \
                                            int64_t n)                                             \
    {                                                                                              \
        (void)b;                                                                                   \
        return reduction##_halves_of_##type(partial, a, (const tt_##type *)a + n / 2, n - n / 2);  \
    }
#define MIN_TERM(type, i) tt_MIN_##type(x[i], y[i])
#define MAX_TERM(type, i) tt_MAX_##type(x[i], y[i])

/* Sums terms of 32 bits with no wider numbers: what the upper halves leave of the wrapped sum is
 * the sum of the lower ones. */
#define HALVES_SUM(name, type, domain, Term, term)                                                 \
    TT_FN tt_##domain fold_##name##_##type(const tt_##type *x, const tt_##type *y, int64_t n)      \
    {                                                                                              \
        tt_u32 wrapped = 0;                                                                        \
        tt_##Term upper = 0;                                                                       \
        (void)y;                                                                                   \
        _Pragma("GCC unroll 2") for (int64_t i = 0; i < n; i++)                                    \
        {                                                                                          \
            const tt_##Term one = term(type, i);                                                   \
            wrapped += (tt_u32)one;                                                                \
            upper += one >> 16;                                                                    \
        }                                                                                          \
        return (tt_##domain)upper * 65536 + (wrapped - ((tt_u32)upper << 16));                     \
    }                                                                                              \
    FOLD_LOOP(name##_of_##type, type, domain, tt_SUM_##domain(total, fold_##name##_##type(x, y, n)))
#define PLAIN_SUM(name, type, domain, Running, term)                                               \
    INTEGER_FOLD(name, SUM, type, domain, Running, term, 0)

#define FIND_IN(type, domain, Bits)                                                                \
    static int64_t find_##type(const void *values, tt_word wanted, int64_t n)                      \
    {                                                                                              \
        enum { BLOCK = 128 / sizeof(tt_##type) };                                                  \
        const tt_##type *x = values, value = (tt_##type)wanted.domain;                             \
        int64_t i = 0;                                                                             \
        for (; i + BLOCK <= n; i += BLOCK) {                                                       \
            Bits found = 0;                                                                        \
            _Pragma("GCC unroll 1") for (int k = 0; k < BLOCK; k++) found =                        \
                (Bits)(found | (x[i + k] == value));                                               \
            if (found != 0)                                                                        \
                break;                                                                             \
        }                                                                                          \
        while (i < n && x[i] != value)                                                             \
            i++;                                                                                   \
        return i < n ? i : 0;                                                                      \
    }

/* For indices in any order. Most tiles hold no new extreme, and then those are not looked at. */
#define PICK_IN(reduction, type, domain, loses)                                                    \
    static tt_partial ARG##reduction##_of_##type(tt_partial partial, const void *a, const void *b, \
                                                 int64_t n)                                        \
    {                                                                                              \
        const tt_##type *x = a;                                                                    \
        const tt_partial start = {{.domain = (tt_##domain)x[0]}, {0}};                             \
        const tt_##domain best = reduction##_of_##type(start, x, NULL, n).value.domain;            \
        tt_i64 first = TT_I64_MAX;                                                                 \
        if (best loses partial.value.domain)                                                       \
            return partial;                                                                        \
        for (int64_t i = 0; i < n; i++)                                                            \
            first = tt_min(first, ((x[i] == (tt_##type)best) | TT_IS_NAN(best))                    \
                                      ? ((const tt_i64 *)b)[i]                                     \
                                      : TT_I64_MAX);                                               \
        return tt_fold_merge(TT_FOLD_ARG##reduction, ID_##domain, partial,                         \
                             (tt_partial){{.domain = best}, {.i64 = first}});                      \
    }

#define SCAN_IN(reduction, type, domain)                                                           \
    static tt_word scan_##reduction##_##type(void *out, int64_t out_stride, const void *in,        \
                                             int64_t in_stride, tt_word before, bool exclusive,    \
                                             int64_t n)                                            \
    {                                                                                              \
        tt_##domain running = before.domain;                                                       \
        _Pragma("GCC unroll 4") for (int64_t i = 0; i < n; i++)                                    \
        {                                                                                          \
            const tt_##domain next = tt_##reduction##_##domain(                                    \
                running, (tt_##domain) * (const tt_##type *)tt_advance(in, i * in_stride));        \
            *(tt_##type *)tt_advance(out, i *out_stride) =                                         \
                (tt_##type)(exclusive ? running : next);                                           \
            running = next;                                                                        \
        }                                                                                          \
        return (tt_word){.domain = running};                                                       \
    }

#define BIN_IN(type, domain, Index)                                                                \
    TT_FN int64_t add_##type##_##Index(tt_word *restrict sums, int64_t length, tt_spaced bins,     \
                                       tt_spaced values, const int32_t *wanted, int64_t n)         \
    {                                                                                              \
        int64_t stray = -1;                                                                        \
        _Pragma("GCC unroll 4") for (int64_t i = 0; i < n; i++)                                    \
        {                                                                                          \
            const int64_t bin = *(const tt_##Index *)(bins.first + i * bins.stride);               \
            const tt_##type value = *(const tt_##type *)(values.first + i * values.stride);        \
            if (wanted && !wanted[i])                                                              \
                continue;                                                                          \
            if (__builtin_expect((uint64_t)bin >= (uint64_t)length, 0))                            \
                stray = stray < 0 ? i : stray;                                                     \
            else                                                                                   \
                sums[bin].domain = tt_SUM_##domain(sums[bin].domain, (tt_##domain)value);          \
        }                                                                                          \
        return stray;                                                                              \
    }                                                                                              \
    static int64_t bin_##type##_##Index(tt_word *sums, int64_t length, tt_spaced bins,             \
                                        tt_spaced values, const int32_t *wanted, int64_t n)        \
    {                                                                                              \
        const tt_##type first = *(const tt_##type *)values.first;                                  \
        return values.stride || wanted                                                             \
                   ? add_##type##_##Index(sums, length, bins, values, wanted, n)                   \
                   : add_##type##_##Index(sums, length, bins,                                      \
                                          (tt_spaced){(const char *)&first, 0}, NULL, n);          \
    }

/* clang-format off */
#define REAL_SUMS(id, type, unused)                                                                \
    ROUNDING_FOLD(SUM, SUM, type, PLAIN_TERM, 0) ROUNDING_FOLD(DOT, SUM, type, PRODUCT_TERM, 0)    \
    ROUNDING_FOLD(PROD, PROD, type, PLAIN_TERM, 1) FIND_IN(type, f64, __typeof__(tt_##type##_bits(0)))                              \
    REAL_EXTREME(MIN, type, <, (tt_##type)INFINITY) REAL_EXTREME(MAX, type, >, -(tt_##type)INFINITY)
FOR_REALS(REAL_SUMS, 0)

#define INTEGER_SUMS(type, domain, Running, SUM_BY, DOT_BY)                                        \
    SUM_BY(SUM, type, domain, Running, PLAIN_TERM) DOT_BY(DOT, type, domain, Running, PRODUCT_TERM) \
    INTEGER_EXTREME(MIN, type, domain) INTEGER_EXTREME(MAX, type, domain)                          \
    FIND_IN(type, domain, tt_##type)
#define WIDE_SUMS(type, domain, SUM_BY)                                                            \
    INTEGER_SUMS(type, domain, type, SUM_BY, SUM_BY)                                               \
    INTEGER_FOLD(PROD, PROD, type, domain, domain, PLAIN_TERM, 1)
_Static_assert(TT_WIDEST_TILE <= INT32_MAX / UINT16_MAX, "a tile's 16-bit terms must fit an i32");
INTEGER_SUMS(i8, i64, i32, PLAIN_SUM, PLAIN_SUM) INTEGER_SUMS(i16, i64, i32, PLAIN_SUM, HALVES_SUM)
INTEGER_SUMS(u8, i64, i32, PLAIN_SUM, PLAIN_SUM) INTEGER_SUMS(u16, i64, i32, PLAIN_SUM, HALVES_SUM)
WIDE_SUMS(i32, i64, HALVES_SUM) WIDE_SUMS(i64, i64, PLAIN_SUM)
WIDE_SUMS(u32, u64, HALVES_SUM) WIDE_SUMS(u64, u64, PLAIN_SUM)

#define FOLDS_IN(type, domain)                                                                     \
    PICK_IN(MIN, type, domain, >) PICK_IN(MAX, type, domain, <)                                    \
    SCAN_IN(SUM, type, domain) SCAN_IN(PROD, type, domain)                                         \
    SCAN_IN(MIN, type, domain) SCAN_IN(MAX, type, domain)                                          \
    BIN_IN(type, domain, i32) BIN_IN(type, domain, i64)
#define FOLDS(id, type, unused) FOLDS_IN(type, DOMAIN_##type)
FOR_VALUES(FOLDS, 0)
    /* clang-format on */

    /* The bits of the largest magnitude, which is NaN if there is one. */
    TT_FN tt_i64 largest_magnitude(const tt_f64 *x, int64_t n)
{
    tt_i64 largest = 0;
    TT_UNROLL
    for (int64_t i = 0; i < n; i++) {
        const tt_i64 bits = (tt_i64)tt_f64_bits(x[i]) & TT_I64_MAX;
        largest = bits > largest ? bits : largest;
    }
    return largest;
}

/* A running sum that starts at 3 TT_TILE times the largest value or more keeps its exponent, so it
 * rounds all values to one grid, on which their sum is exact in any order (Demmel and Nguyen's
 * extraction). What is left goes on a finer grid in the same pass, which for most data leaves
 * nothing. Meanwhile the memory at `next` is fetched, as the next tile most likely lies there. `n`
 * is a multiple of LANES. */
static void exact_sum_of(tt_accumulator *sum, const tt_f64 *x, int64_t n, const char *next,
                         int64_t size)
{
    enum { HEADROOM = 11, FINER = 53 - HEADROOM, LARGEST_EXPONENT = 0x7fe };
    _Static_assert(2 * TT_TILE <= 1 << (HEADROOM - 1), "a tile's sum must fit the grid");
    _Alignas(TT_CACHE_LINE) tt_f64 rest[TT_TILE];
    for (;; x = rest) {
        const tt_i64 exponent = (largest_magnitude(x, n) >> 52) + HEADROOM;
        if (exponent <= FINER || exponent >= LARGEST_EXPONENT)
            break;
        const tt_f64 coarse = 1.5 * tt_f64_from_bits((tt_u64)exponent << 52),
                     fine = 1.5 * tt_f64_from_bits((tt_u64)(exponent - FINER) << 52);
        tt_f64 high[LANES], low[LANES];
        for (int k = 0; k < LANES; k++)
            high[k] = coarse, low[k] = fine;
        tt_u64 left[LANES] = {0};
        for (int64_t i = 0; i < n; i += LANES) {
            for (int64_t line = 0; line < LANES * (int64_t)sizeof *x; line += TT_CACHE_LINE)
                __builtin_prefetch(next + i * size + line);
            NO_ALIASING for (int k = 0; k < LANES; k++)
            {
                const tt_f64 upper = high[k] + x[i + k], below = x[i + k] - (upper - high[k]);
                const tt_f64 lower = low[k] + below;
                rest[i + k] = below - (lower - low[k]);
                high[k] = upper;
                low[k] = lower;
                left[k] |= tt_f64_bits(rest[i + k]);
            }
        }
        tt_u64 any = 0;
        for (int k = 0; k < LANES; k++) {
            any |= left[k] << 1;
            high[k] -= coarse;
            low[k] -= fine;
        }
        tt_exact_add(sum, fold_SUM_f64(0, high, NULL, LANES));
        tt_exact_add(sum, fold_SUM_f64(0, low, NULL, LANES));
        if (!any)
            return;
    }
    /* At the two ends of the range there are no such grids. */
    for (int64_t i = 0; i < n; i++)
        if (x[i] != 0)
            tt_exact_add(sum, x[i]);
}

#define REAL_FOLDS(id, type, unused)                                                               \
    static tt_partial COMPLEX_SUM_of_##type(tt_partial partial, const void *a, const void *b,      \
                                            int64_t n)                                             \
    {                                                                                              \
        partial.value.f64 = fold_SUM_##type(partial.value.f64, a, NULL, n);                        \
        partial.second.f64 = fold_SUM_##type(partial.second.f64, b, NULL, n);                      \
        return partial;                                                                            \
    }                                                                                              \
    static tt_partial COMPLEX_PROD_of_##type(tt_partial partial, const void *a, const void *b,     \
                                             int64_t n)                                            \
    {                                                                                              \
        for (int64_t i = 0; i < n; i++) {                                                          \
            const tt_partial next = {{.f64 = (tt_f64)((const tt_##type *)a)[i]},                   \
                                     {.f64 = (tt_f64)((const tt_##type *)b)[i]}};                  \
            partial = tt_fold_merge(TT_FOLD_COMPLEX_PROD, TT_ID_F64, partial, next);               \
        }                                                                                          \
        return partial;                                                                            \
    }                                                                                              \
    static void exact_sum_##type(tt_accumulator *sum, const void *values, int64_t n)               \
    {                                                                                              \
        const int64_t size = sizeof(tt_##type), padded = tt_round_up(n, LANES);                    \
        const bool as_it_is = size == sizeof(tt_f64) && padded == n;                               \
        _Alignas(TT_CACHE_LINE) tt_f64 wide[TT_TILE];                                              \
        for (int64_t i = 0; !as_it_is && i < n; i++)                                               \
            wide[i] = (tt_f64)((const tt_##type *)values)[i];                                      \
        for (int64_t i = n; i < padded; i++)                                                       \
            wide[i] = 0;                                                                           \
        exact_sum_of(sum, as_it_is ? values : wide, padded, tt_advance(values, n *size), size);    \
    }
FOR_REALS(REAL_FOLDS, 0)

#endif
