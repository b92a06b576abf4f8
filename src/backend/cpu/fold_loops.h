/* The loops that reduce a tile. Part of chain_loops.c. */
#ifndef TT_BACKEND_CPU_FOLD_LOOPS_H
#define TT_BACKEND_CPU_FOLD_LOOPS_H

#include "backend/cpu/map_loops.h"

/* A fixed number of running results, so that every instruction set rounds alike. */
enum { LANES = 32 };

#define DOMAIN_f32 f64
#define DOMAIN_f64 f64
#define DOMAIN_i32 i64
#define DOMAIN_i64 i64
#define DOMAIN_u32 u64
#define DOMAIN_u64 u64
enum { ID_f64 = TT_ID_F64, ID_i64 = TT_ID_I64, ID_u64 = TT_ID_U64 };

/* Folds `n` values into `total`. `start` is a value that changes nothing when folded in again. */
#define FOLD_IN(reduction, type, domain, start)                                                    \
    TT_FN tt_##domain fold_##reduction##_##type(tt_##domain total, const tt_##type *x, int64_t n)  \
    {                                                                                              \
        int64_t i = 0;                                                                             \
        if (n >= LANES) {                                                                          \
            tt_##domain lane[LANES];                                                               \
            for (int k = 0; k < LANES; k++)                                                        \
                lane[k] = (start);                                                                 \
            for (; i + LANES <= n; i += LANES) {                                                   \
                for (int k = 0; k < LANES; k++)                                                    \
                    lane[k] = tt_##reduction##_##domain(lane[k], (tt_##domain)x[i + k]);           \
            }                                                                                      \
            TT_UNROLL                                                                              \
            for (int half = LANES / 2; half > 0; half /= 2)                                        \
                for (int k = 0; k < half; k++)                                                     \
                    lane[k] = tt_##reduction##_##domain(lane[k], lane[k + half]);                  \
            total = tt_##reduction##_##domain(total, lane[0]);                                     \
        }                                                                                          \
        for (; i < n; i++)                                                                         \
            total = tt_##reduction##_##domain(total, (tt_##domain)x[i]);                           \
        return total;                                                                              \
    }                                                                                              \
    static tt_partial reduction##_of_##type(tt_partial partial, const void *a, const void *b,      \
                                            int64_t n)                                             \
    {                                                                                              \
        (void)b;                                                                                   \
        partial.value.domain = fold_##reduction##_##type(partial.value.domain, a, n);              \
        return partial;                                                                            \
    }

/* Most tiles hold no new extreme, which the vector loop shows without looking at an index. */
#define PICK_IN(reduction, type, domain, loses)                                                    \
    static tt_partial ARG##reduction##_of_##type(tt_partial partial, const void *a, const void *b, \
                                                 int64_t n)                                        \
    {                                                                                              \
        const tt_##type *x = a;                                                                    \
        const tt_##domain best = fold_##reduction##_##type((tt_##domain)x[0], x, n);               \
        tt_i64 first = TT_I64_MAX;                                                                 \
        if (best loses partial.value.domain)                                                       \
            return partial;                                                                        \
        for (int64_t i = 0; i < n; i++)                                                            \
            first = tt_min(first, x[i] == (tt_##type)best ? ((const tt_i64 *)b)[i] : TT_I64_MAX);  \
        if (first != TT_I64_MAX) /* else all are NaN */                                            \
            return tt_fold_merge(TT_FOLD_ARG##reduction, ID_##domain, partial,                     \
                                 (tt_partial){{.domain = best}, {.i64 = first}});                  \
        for (int64_t i = 0; i < n; i++) {                                                          \
            const tt_partial next = {{.domain = (tt_##domain)x[i]},                                \
                                     {.i64 = ((const tt_i64 *)b)[i]}};                             \
            partial = tt_fold_merge(TT_FOLD_ARG##reduction, ID_##domain, partial, next);           \
        }                                                                                          \
        return partial;                                                                            \
    }

#define SCAN_IN(reduction, type, domain)                                                           \
    static tt_word scan_##reduction##_##type(void *out, const void *values, tt_word before,        \
                                             bool exclusive, int64_t n)                            \
    {                                                                                              \
        tt_##domain running = before.domain;                                                       \
        for (int64_t i = 0; i < n; i++) {                                                          \
            const tt_##domain next =                                                               \
                tt_##reduction##_##domain(running, (tt_##domain)((const tt_##type *)values)[i]);   \
            ((tt_##type *)out)[i] = (tt_##type)(exclusive ? running : next);                       \
            running = next;                                                                        \
        }                                                                                          \
        return (tt_word){.domain = running};                                                       \
    }

#define BIN_IN(type, domain)                                                                       \
    static int64_t bin_##type(tt_word *sums, int64_t length, const int64_t *bins,                  \
                              const void *values, const int32_t *wanted, int64_t n)                \
    {                                                                                              \
        int64_t stray = -1;                                                                        \
        _Pragma("GCC unroll 4") for (int64_t i = 0; i < n; i++)                                    \
        {                                                                                          \
            if (wanted && !wanted[i])                                                              \
                continue;                                                                          \
            if (__builtin_expect((uint64_t)bins[i] >= (uint64_t)length, 0))                        \
                stray = stray < 0 ? i : stray;                                                     \
            else                                                                                   \
                sums[bins[i]].domain = tt_SUM_##domain(                                            \
                    sums[bins[i]].domain, (tt_##domain)((const tt_##type *)values)[i]);            \
        }                                                                                          \
        return stray;                                                                              \
    }

/* clang-format off */
#define FOLDS_IN(type, domain)                                                                     \
    FOLD_IN(SUM, type, domain, 0) FOLD_IN(PROD, type, domain, 1)                                   \
    FOLD_IN(MIN, type, domain, total) FOLD_IN(MAX, type, domain, total)                            \
    PICK_IN(MIN, type, domain, >) PICK_IN(MAX, type, domain, <)                                    \
    SCAN_IN(SUM, type, domain) SCAN_IN(PROD, type, domain)                                         \
    SCAN_IN(MIN, type, domain) SCAN_IN(MAX, type, domain) BIN_IN(type, domain)
/* clang-format on */
#define FOLDS(id, type, unused) FOLDS_IN(type, DOMAIN_##type)
FOR_VALUES(FOLDS, 0)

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

/* Adding and taking away a power of two that is 2 TT_TILE times the largest value rounds all values
 * to one grid, on which their sum is exact in any order (Rump, Ogita and Oishi's extraction). What
 * is left goes on a finer grid in the same pass, which for most data leaves nothing. Meanwhile the
 * memory at `next` is fetched, as the next tile most likely lies there. `n` is a multiple of LANES.
 */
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
        const tt_f64 coarse = tt_f64_from_bits((tt_u64)exponent << 52),
                     fine = tt_f64_from_bits((tt_u64)(exponent - FINER) << 52);
        tt_f64 high[LANES] = {0}, low[LANES] = {0};
        tt_u64 left[LANES] = {0};
        for (int64_t i = 0; i < n; i += LANES) {
            for (int64_t line = 0; line < LANES * (int64_t)sizeof *x; line += TT_CACHE_LINE)
                __builtin_prefetch(next + i * size + line);
            TT_SIMD
            for (int k = 0; k < LANES; k++) {
                const tt_f64 upper = (coarse + x[i + k]) - coarse, below = x[i + k] - upper;
                const tt_f64 lower = (fine + below) - fine;
                high[k] += upper;
                low[k] += lower;
                rest[i + k] = below - lower;
                left[k] |= tt_f64_bits(rest[i + k]);
            }
        }
        tt_u64 any = 0;
        for (int k = 0; k < LANES; k++)
            any |= left[k] << 1;
        tt_exact_add(sum, fold_SUM_f64(0, high, LANES));
        tt_exact_add(sum, fold_SUM_f64(0, low, LANES));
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
        partial.value.f64 = fold_SUM_##type(partial.value.f64, a, n);                              \
        partial.second.f64 = fold_SUM_##type(partial.second.f64, b, n);                            \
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
