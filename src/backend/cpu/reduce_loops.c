/* Compiled once for each instruction set, whose name is TT_ISA. */
#include "backend/cpu/loops.h"

#define PAIR(reduction, name, body)                                                                \
    static void reduction##_##name(void *out, const void *a, const void *b, const void *c,         \
                                   int64_t n)                                                      \
    {                                                                                              \
        (void)c;                                                                                   \
        TT_SIMD                                                                                    \
        for (int64_t i = 0; i < n; i++)                                                            \
            ((tt_##name *)out)[i] =                                                                \
                tt_##reduction##_##name(((const tt_##name *)a)[i], ((const tt_##name *)b)[i]);     \
    }

#define WITH_SCALAR(loop, name, Scalar, operation)                                                 \
    static void loop##_##name(void *out, const void *a, const void *b, const void *c, int64_t n)   \
    {                                                                                              \
        const Scalar scalar = *(const Scalar *)b;                                                  \
        (void)c;                                                                                   \
        TT_SIMD                                                                                    \
        for (int64_t i = 0; i < n; i++)                                                            \
            ((tt_##name *)out)[i] = operation(((const tt_##name *)a)[i], scalar);                  \
    }

/* Which families can be scaled and divided. */
#define SCALED_SIGNED(X, id, name) X(id, name)
#define SCALED_UNSIGNED SCALED_SIGNED
#define SCALED_REAL SCALED_SIGNED
#define SCALED_COMPLEX SCALED_SIGNED
#define SCALED_SMALL(X, id, name)
#define SCALED_LOCATED SCALED_SMALL
#define SCALED_EXACT SCALED_SMALL
#define DIVIDED_SIGNED(X, id, name) X(id, name, TT_DIVIDE_SIGNED)
#define DIVIDED_UNSIGNED(X, id, name) X(id, name, TT_DIVIDE_UNSIGNED)
#define DIVIDED_REAL SCALED_SMALL
#define DIVIDED_COMPLEX SCALED_SMALL
#define DIVIDED_SMALL SCALED_SMALL
#define DIVIDED_LOCATED SCALED_SMALL
#define DIVIDED_EXACT SCALED_SMALL

#define SCALE(id, name) WITH_SCALAR(scale, name, tt_##name, tt_PROD_##name)
#define DIVIDE(id, name, divide_as) WITH_SCALAR(divide, name, int64_t, (tt_##name)divide_as)
#define TT_TYPE(id, name, family, wide, value)                                                     \
    enum { TYPE_##name = TUTTI_##id };                                                             \
    TT_REDUCTIONS_OF_##family(PAIR, name) SCALED_##family(SCALE, id, name)                         \
        DIVIDED_##family(DIVIDE, id, name)
#include "kernels/types.def"
#undef TT_TYPE

TT_FN tt_i64_loc tt_MERGE_i64_loc(tt_i64_loc a, tt_i64_loc b)
{
    return (tt_i64_loc){a.value | b.value, a.index ^ b.index};
}
PAIR(MERGE, i64_loc, )

/* An overflow, an infinity or a NaN shows as a NaN loss. */
#define EXACTLY(name)                                                                              \
    static bool add_exactly_##name(double *restrict high, double *restrict low,                    \
                                   const void *values, int64_t n)                                  \
    {                                                                                              \
        tt_u64 lost = 0;                                                                           \
        for (int64_t i = 0; i < n; i++)                                                            \
            lost |= tt_f64_bits(tt_two_sum(                                                        \
                &low[i], tt_two_sum(&high[i], (tt_f64)((const tt_##name *)values)[i])));           \
        return lost << 1 == 0;                                                                     \
    }                                                                                              \
    static void round_exactly_##name(void *out, const double *restrict high,                       \
                                     const double *restrict low, int64_t n)                        \
    {                                                                                              \
        for (int64_t i = 0; i < n; i++)                                                            \
            ((tt_##name *)out)[i] =                                                                \
                tt_running_round_##name(&(tt_running_sum){.high = high[i], .low = low[i]});        \
    }
EXACTLY(f32)
EXACTLY(f64)

#define PAIR_ENTRY(reduction, name, body)                                                          \
    .pair[TUTTI_REDUCE_##reduction][TYPE_##name] = reduction##_##name,
#define SCALE_ENTRY(id, name) .scale[TUTTI_##id] = scale_##name,
#define DIVIDE_ENTRY(id, name, divide_as) .divide[TUTTI_##id] = divide_##name,
#define TT_TYPE(id, name, family, wide, value)                                                     \
    TT_REDUCTIONS_OF_##family(PAIR_ENTRY, name) SCALED_##family(SCALE_ENTRY, id, name)             \
        DIVIDED_##family(DIVIDE_ENTRY, id, name)

const tt_reduce_loops TT_PASTE(tt_reduce_loops_, TT_ISA) = {
    .pair[TT_REDUCE_MERGE][TUTTI_I64_LOC] = MERGE_i64_loc,
    .add_exactly = {[TUTTI_F32] = add_exactly_f32, [TUTTI_F64] = add_exactly_f64},
    .round_exactly = {[TUTTI_F32] = round_exactly_f32, [TUTTI_F64] = round_exactly_f64},
#include "kernels/types.def"
};
