/* The CPU's vector loops. Their sources are compiled once for each instruction set, and the best
 * set that the processor has is picked at run time. All sets give the same bits, except in the math
 * library's functions. An output may be exactly one of the inputs. */
#ifndef TT_BACKEND_CPU_LOOPS_H
#define TT_BACKEND_CPU_LOOPS_H

#include "core/chain.h"

/* Elements in a tile: enough to hide a call, and few enough that a chain's values stay in L1. */
enum { TT_TILE = 512, TT_WIDEST_TILE = 1 << 14 };

enum { TT_MOST_FIELDS = 8, TT_VALUE_TYPES = TUTTI_F64 + 1, TT_ARITHMETIC = TT_FN_mul + 1 };

typedef void tt_map_loop(void *out, const void *a, const void *b, const void *c, int64_t n);

typedef void tt_fused_loop(void *out, const void *a, const void *b, const void *c, const void *d,
                           int64_t n);

/* Between stored elements `stride` bytes apart and dense values. `mask` may be NULL. */
typedef void tt_load_loop(void *values, const void *elements, int64_t stride, int64_t n);
typedef void tt_store_loop(void *elements, int64_t stride, const void *values, const int32_t *mask,
                           int64_t n);

typedef tt_partial tt_fold_loop(tt_partial partial, const void *a, const void *b, int64_t n);

typedef struct tt_spaced {
    const char *first;
    int64_t stride;
} tt_spaced;

/* The loops that chains are made of, by the tutti_type of their values or elements. Those that only
 * move bits or wrap around are under the unsigned type if they are narrow, selects or pairs. */
typedef struct tt_chain_loops {
    tt_map_loop *call[TT_FUNCTION_COUNT][TT_VALUE_TYPES];
    tt_map_loop *cast[TT_VALUE_TYPES][TT_VALUE_TYPES]; /* [to][from] */
    tt_map_loop *select[TT_VALUE_TYPES]; /* a narrow one has a condition of its type */
    /* second(first(a, b), c), or with the sides of the second swapped */
    tt_fused_loop *pair[TT_ARITHMETIC][TT_ARITHMETIC][2][TT_VALUE_TYPES];
    tt_fused_loop *products[TT_ARITHMETIC][TT_VALUE_TYPES]; /* a * b + c * d, or with - */
    /* Of whole complex numbers, by the type of their parts: a * b, with b complex or real. */
    tt_map_loop *complex_product[TT_VALUE_TYPES][2];
    tt_fused_loop *choose[2][TT_VALUE_TYPES]; /* a < b ? c : d, or with <= */

    tt_load_loop *load[TUTTI_TYPE_COUNT];
    /* Copies the elements with given numbers, by the logarithm of their size and by whether the
     * numbers are i64 or i32. It does nothing and returns false if one is past `length`. */
    bool (*gather[4][2])(void *values, const void *elements, int64_t stride, int64_t length,
                         const void *numbers, int64_t n);
    tt_store_loop *store[TT_VALUE_TYPES];
    /* Between records and an array for each field, by whether a field has 8 bytes or 4, and by
     * their number. A field whose array is NULL is not written. */
    void (*split[2][TT_MOST_FIELDS + 1])(char *const *fields, const void *records, int64_t n);
    void (*join[2][TT_MOST_FIELDS + 1])(void *records, const char *const *fields, int64_t n);
    tt_fold_loop *fold[TT_FOLD_KINDS][TT_VALUE_TYPES];
    tt_fold_loop *dot[TT_VALUE_TYPES];
    /* The place of the first value that equals a fold's, or else 0. */
    int64_t (*find[TT_VALUE_TYPES])(const void *values, tt_word wanted, int64_t n);
    void (*exact_sum[TT_VALUE_TYPES])(tt_accumulator *sum, const void *values, int64_t n);
    void (*repeat)(char *out, uint64_t word, int64_t bytes);
    void (*count_up)(int64_t *out, int64_t first, int64_t step, int64_t n);
    /* All the values of `n` blocks in a row. */
    void (*blocks[TT_VARIATE_COUNT])(void *out, uint64_t seed, uint64_t draw, uint64_t first,
                                     int64_t n);
    /* Value positions[i] * parts + part, for each i. */
    void (*picks[TT_VARIATE_COUNT])(void *out, uint64_t seed, uint64_t draw,
                                    const uint64_t *positions, int part, int parts, int64_t n);
    void (*sample[TT_SAMPLER_COUNT])(void *out, uint64_t seed, uint64_t draw,
                                     const uint64_t *positions, const void *a, const void *b,
                                     int64_t n);
    /* Returns the fold of `before` and all `n` values. */
    tt_word (*scan[TT_FOLD_ARGMIN][TT_VALUE_TYPES])(void *out, int64_t out_stride, const void *in,
                                                    int64_t in_stride, tt_word before,
                                                    bool exclusive, int64_t n);
    /* Adds the `wanted` values, or all, to f64 or 64-bit integer sums. Returns the place of one
     * whose bin, an i64 or an i32, is out of range; or -1. */
    int64_t (*bin[TT_VALUE_TYPES][2])(tt_word *sums, int64_t length, tt_spaced bins,
                                      tt_spaced values, const int32_t *wanted, int64_t n);
} tt_chain_loops;

/* The loops that collectives reduce with, by the type that they accumulate in. */
typedef struct tt_reduce_loops {
    tt_map_loop *pair[TT_REDUCE_MERGE + 1][TUTTI_TYPE_COUNT];
    tt_map_loop *scale[TUTTI_TYPE_COUNT];  /* `b` is one number */
    tt_map_loop *divide[TUTTI_TYPE_COUNT]; /* `b` is one i64 */
    /* For f32 and f64. Each sum is a `high` and a `low`; adding returns false if one is not exact.
     */
    bool (*add_exactly[TT_VALUE_TYPES])(double *high, double *low, const void *values, int64_t n);
    void (*round_exactly[TT_VALUE_TYPES])(void *out, const double *high, const double *low,
                                          int64_t n);
} tt_reduce_loops;

typedef struct tt_loops {
    const char *name;
    const tt_chain_loops *chain;
    const tt_reduce_loops *reduce;
    const struct tt_fft_loops *fft;
} tt_loops;

tt_loops tt_loops_pick(void);

#define TT_SIMD _Pragma("omp simd")

#endif
