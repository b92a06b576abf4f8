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
    .load[TUTTI_##id] = load_##name, .store[TUTTI_##id] = store_##name,                            \
    .round[TUTTI_##id] = as_stored_##name, .gather[TUTTI_##id] = gather_##name,
#define FOLD_ENTRY(id, type, kind) .fold[TT_FOLD_##kind][TUTTI_##id] = kind##_of_##type,
#define VALUE_ENTRY(id, type, unused)                                                              \
    .select[TUTTI_##id] = sizeof(tt_##type) == 4 ? select_4 : select_8,                            \
    .bin[TUTTI_##id] = bin_##type,
#define REAL_ENTRY(id, type, unused) .exact_sum[TUTTI_##id] = exact_sum_##type,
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
    FOR_VALUES(VALUE_ENTRY, 0)
    FOR_REALS(REAL_ENTRY, 0)
    FOR_VALUES(FOLD_ENTRY, SUM)
    FOR_VALUES(FOLD_ENTRY, PROD)
    FOR_VALUES(FOLD_ENTRY, MIN)
    FOR_VALUES(FOLD_ENTRY, MAX)
    FOR_VALUES(FOLD_ENTRY, ARGMIN)
    FOR_VALUES(FOLD_ENTRY, ARGMAX)
    FOR_VALUES(SCAN_ENTRY, SUM)
    FOR_VALUES(SCAN_ENTRY, PROD)
    FOR_VALUES(SCAN_ENTRY, MIN)
    FOR_VALUES(SCAN_ENTRY, MAX)
    FOR_REALS(FOLD_ENTRY, COMPLEX_SUM)
    FOR_REALS(FOLD_ENTRY, COMPLEX_PROD)
    .load[TUTTI_ACCUMULATOR] = load_accumulator,
    .count_up = count_up,
};
/* clang-format on */
