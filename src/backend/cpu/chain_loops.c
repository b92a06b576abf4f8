/* Compiled once for each instruction set, whose name is TT_ISA. */
#include "backend/cpu/fold_loops.h"
#include "backend/cpu/memory_loops.h"
#include "backend/cpu/sample_loops.h"

#define TT_VARIATE(id, value, name)                                                                \
    static void blocks_##id(void *out, uint64_t seed, uint64_t draw, uint64_t first, int64_t n)    \
    {                                                                                              \
        enum { EACH = sizeof(tt_block) / sizeof(tt_##name) };                                      \
        for (int64_t i = 0; i < n; i++)                                                            \
            tt_variate_##id(tt_philox(seed, draw, first + (uint64_t)i),                            \
                            (tt_##name *)out + EACH * i);                                          \
    }                                                                                              \
    static void picks_##id(void *restrict out, uint64_t seed, uint64_t draw,                       \
                           const uint64_t *restrict positions, int part, int parts, int64_t n)     \
    {                                                                                              \
        enum { EACH = sizeof(tt_block) / sizeof(tt_##name) };                                      \
        const int shift = EACH / 2 - parts / 2;                                                    \
        tt_##name all[TT_TILE * EACH];                                                             \
        for (int64_t i = 0; i < n; i++)                                                            \
            tt_variate_##id(tt_philox(seed, draw, positions[i] >> shift), all + EACH * i);         \
        for (int64_t i = 0; i < n; i++)                                                            \
            ((tt_##name *)out)[i] =                                                                \
                all[EACH * i + (int64_t)(positions[i] * (uint64_t)parts % EACH) + part];           \
    }
#include "kernels/variates.def"
#undef TT_VARIATE

#define TT_SAMPLER(id, value, name) .sample[TT_SAMPLER_##id] = sample_##id,
#define SCAN_ENTRY(id, type, kind) .scan[TT_FOLD_##kind][TUTTI_##id] = scan_##kind##_##type,
#define CALL_ENTRY(id, type, name) .call[TT_FN_##name][TUTTI_##id] = name##_##type,
#define TT_BOTH(name, ...) FOR_VALUES(CALL_ENTRY, name)
#define TT_REAL(name, ...) FOR_REALS(CALL_ENTRY, name)
#define TT_MATH TT_REAL
#define TT_BITS(name, ...) FOR_INTEGERS(CALL_ENTRY, name)
#define TT_VARIATE(id, value, name)                                                                \
    .blocks[TT_VARIATE_##id] = blocks_##id, .picks[TT_VARIATE_##id] = picks_##id,
#define CAST_ENTRY(to_id, to, from_id, from)                                                       \
    .cast[TUTTI_##to_id][TUTTI_##from_id] = cast_##to##_##from,
#define STORED_ENTRY(id, name, value)                                                              \
    .load[TUTTI_##id] = load_##name, .store[TUTTI_##id] = store_##name,
#define NARROW_ENTRY(id, type, name, arity) CALL_ENTRY(id, type, name)
#define PAIR_ENTRY(id, type, inner)                                                                \
    .pair[TT_FN_##inner][TT_FN_add][0][TUTTI_##id] = inner##_add_##type,                           \
    .pair[TT_FN_##inner][TT_FN_add][1][TUTTI_##id] = inner##_add_##type,                           \
    .pair[TT_FN_##inner][TT_FN_sub][0][TUTTI_##id] = inner##_sub_##type,                           \
    .pair[TT_FN_##inner][TT_FN_sub][1][TUTTI_##id] = inner##_from_##type,                          \
    .pair[TT_FN_##inner][TT_FN_mul][0][TUTTI_##id] = inner##_mul_##type,                           \
    .pair[TT_FN_##inner][TT_FN_mul][1][TUTTI_##id] = inner##_mul_##type,
#define PRODUCTS_ENTRY(id, type, outer)                                                            \
    .products[TT_FN_##outer][TUTTI_##id] = outer##_products_##type,
#define CHOICE_ENTRY(id, type, test)                                                               \
    .choose[TT_FN_##test == TT_FN_le][TUTTI_##id] = if_##test##_##type,
#define BITS_ENTRY(id, type, unused)                                                               \
    .select[TUTTI_##id] = select_##type,                                                           \
    .gather[TUTTI_##id / 2] = {gather_##type##_i32, gather_##type##_i64},
#define SEARCH_ENTRY(id, type, unused)                                                             \
    FOLD_ENTRY(id, type, SUM)                                                                      \
    FOLD_ENTRY(id, type, MIN)                                                                      \
    FOLD_ENTRY(id, type, MAX).dot[TUTTI_##id] = DOT_of_##type, .find[TUTTI_##id] = find_##type,
#define FOLD_ENTRY(id, type, kind) .fold[TT_FOLD_##kind][TUTTI_##id] = kind##_of_##type,
#define BIN_ENTRY(id, type, unused) .bin[TUTTI_##id] = {bin_##type##_i32, bin_##type##_i64},
#define REAL_ENTRY(id, type, unused)                                                               \
    .complex_product[TUTTI_##id] = {times_complex_##type, times_real_##type},                      \
    .exact_sum[TUTTI_##id] = exact_sum_##type,
#define RECORD_ENTRY(name, fields)                                                                 \
    .split[sizeof(tt_##name) == 8][fields] = split_##name##_##fields,                              \
                                .join[sizeof(tt_##name) == 8][fields] = join_##name##_##fields,

/* clang-format off */
const tt_chain_loops TT_PASTE(tt_chain_loops_, TT_ISA) = {
#include "kernels/functions.def"
#include "kernels/variates.def"
#include "kernels/samplers.def"
    FOR_VALUES(FOR_SOURCES, CAST_ENTRY)
    FOR_STORED(STORED_ENTRY)
    FOR_RECORDS(RECORD_ENTRY)
    FOR_NARROW_CALLS(NARROW_ENTRY)
    FOR_PAIRS(PAIR_ENTRY)
    FOR_REALS(PRODUCTS_ENTRY, add)
    FOR_REALS(PRODUCTS_ENTRY, sub)
    FOR_CHOICES(CHOICE_ENTRY)
    FOR_BITS(BITS_ENTRY, 0)
    FOR_VALUES(BIN_ENTRY, 0)
    FOR_NARROW(SEARCH_ENTRY, 0)
    FOR_VALUES(SEARCH_ENTRY, 0)
    FOR_REALS(REAL_ENTRY, 0)
    FOR_VALUES(FOLD_ENTRY, PROD)
    FOR_VALUES(FOLD_ENTRY, ARGMIN)
    FOR_VALUES(FOLD_ENTRY, ARGMAX)
    FOR_VALUES(SCAN_ENTRY, SUM)
    FOR_VALUES(SCAN_ENTRY, PROD)
    FOR_VALUES(SCAN_ENTRY, MIN)
    FOR_VALUES(SCAN_ENTRY, MAX)
    FOR_REALS(FOLD_ENTRY, COMPLEX_SUM)
    FOR_REALS(FOLD_ENTRY, COMPLEX_PROD)
    .load[TUTTI_ACCUMULATOR] = load_accumulator,
    .repeat = repeat,
    .count_up = count_up,
};
/* clang-format on */
