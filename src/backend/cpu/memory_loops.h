/* The loops that load and store elements. Part of chain_loops.c. */
#ifndef TT_BACKEND_CPU_MEMORY_LOOPS_H
#define TT_BACKEND_CPU_MEMORY_LOOPS_H

#include "backend/cpu/fused_loops.h"

#ifdef __AVX512F__
#include <immintrin.h>
#endif

/* X(id, name, value type): every type that is stored as one real number. */
/* clang-format off */
#define FOR_STORED(X)                                                                              \
    X(I8, i8, i32) X(U8, u8, i32) X(I16, i16, i32) X(U16, u16, i32) X(I32, i32, i32)               \
    X(U32, u32, u32) X(I64, i64, i64) X(U64, u64, u64) X(F8E4M3, f8e4m3, f32)                      \
    X(F8E5M2, f8e5m2, f32) X(F16, f16, f32) X(BF16, bf16, f32) X(F32, f32, f32) X(F64, f64, f64)
/* clang-format on */

#define ELEMENT(name, base, stride) (*(tt_##name *)tt_advance(base, i * (stride)))
#define SIZE(name) ((int64_t)sizeof(tt_##name))

#define LOAD_BY(name, value, stride)                                                               \
    TT_SIMD                                                                                        \
    for (int64_t i = first; i < n; i++)                                                            \
    ((tt_##value *)values)[i] = (tt_##value)tt_widen_##name(ELEMENT(name, elements, stride))
#define NARROW(name, x) tt_narrow_##name((__typeof__(tt_widen_##name(0)))(x))
#define STORE_ONE(name, value, stride)                                                             \
    ELEMENT(name, elements, stride) = NARROW(name, ((const tt_##value *)values)[i])

/* The processor converts dense f16 itself. These return how many it has done. */
static inline int64_t widen_halves(void *values, const void *elements, int64_t n)
{
    int64_t i = 0;
#ifdef __AVX512F__
    for (; i + 16 <= n; i += 16)
        _mm512_storeu_ps((tt_f32 *)values + i,
                         _mm512_cvtph_ps(_mm256_loadu_si256(tt_advance(elements, 2 * i))));
#endif
    (void)values, (void)elements, (void)n;
    return i;
}

static inline int64_t narrow_halves(void *elements, const void *values, int64_t n)
{
    int64_t i = 0;
#ifdef __AVX512F__
    for (; i + 16 <= n; i += 16) {
        const __m512 x = _mm512_loadu_ps((const tt_f32 *)values + i);
        _mm256_storeu_si256(tt_advance(elements, 2 * i),
                            _mm512_mask_cvtps_ph(_mm256_set1_epi16((short)tt_narrow_f16(NAN)),
                                                 _mm512_cmp_ps_mask(x, x, _CMP_ORD_Q), x,
                                                 _MM_FROUND_TO_NEAREST_INT));
    }
#endif
    (void)values, (void)elements, (void)n;
    return i;
}

/* Strides that the compiler knows give vector moves. */
#define STORED(id, name, value)                                                                    \
    static void load_##name(void *values, const void *elements, int64_t stride, int64_t n)         \
    {                                                                                              \
        const int64_t first = TUTTI_##id == TUTTI_F16 && stride == SIZE(name)                      \
                                  ? widen_halves(values, elements, n)                              \
                                  : 0;                                                             \
        if (stride == SIZE(name)) {                                                                \
            LOAD_BY(name, value, SIZE(name));                                                      \
        } else if (SIZE(name) >= 4 && stride == 2 * SIZE(name)) {                                  \
            LOAD_BY(name, value, 2 * SIZE(name));                                                  \
        } else if (stride == 0) {                                                                  \
            LOAD_BY(name, value, 0);                                                               \
        } else {                                                                                   \
            LOAD_BY(name, value, stride);                                                          \
        }                                                                                          \
    }                                                                                              \
    static void store_##name(void *elements, int64_t stride, const void *values,                   \
                             const int32_t *mask, int64_t n)                                       \
    {                                                                                              \
        if (mask && stride == SIZE(name)) {                                                        \
            TT_SIMD                                                                                \
            for (int64_t i = 0; i < n; i++)                                                        \
                if (mask[i])                                                                       \
                    STORE_ONE(name, value, SIZE(name));                                            \
        } else if (mask) {                                                                         \
            for (int64_t i = 0; i < n; i++)                                                        \
                if (mask[i])                                                                       \
                    STORE_ONE(name, value, stride);                                                \
        } else if (stride == SIZE(name)) {                                                         \
            const int64_t first =                                                                  \
                TUTTI_##id == TUTTI_F16 ? narrow_halves(elements, values, n) : 0;                  \
            TT_SIMD                                                                                \
            for (int64_t i = first; i < n; i++)                                                    \
                STORE_ONE(name, value, SIZE(name));                                                \
        } else {                                                                                   \
            for (int64_t i = 0; i < n; i++)                                                        \
                STORE_ONE(name, value, stride);                                                    \
        }                                                                                          \
    }
FOR_STORED(STORED) /* NOLINT(bugprone-branch-clone): the branches differ in their constants */

#define GATHER(id, type, Index)                                                                    \
    static bool gather_##type##_##Index(void *values, const void *elements, int64_t stride,        \
                                        int64_t length, const void *numbers, int64_t n)            \
    {                                                                                              \
        const tt_##Index *number = numbers;                                                        \
        if (!all_below_##Index(number, n, length))                                                 \
            return false;                                                                          \
        if (stride == SIZE(type)) {                                                                \
            _Pragma("GCC unroll 8") for (int64_t i = 0; i < n; i++)((tt_##type *)values)[i] =      \
                ((const tt_##type *)elements)[number[i]];                                          \
        } else {                                                                                   \
            for (int64_t i = 0; i < n; i++)                                                        \
                ((tt_##type *)values)[i] =                                                         \
                    *(const tt_##type *)tt_advance(elements, number[i] * stride);                  \
        }                                                                                          \
        return true;                                                                               \
    }
#define GATHERS(Index, Bits)                                                                       \
    static bool all_below_##Index(const tt_##Index *numbers, int64_t n, int64_t length)            \
    {                                                                                              \
        Bits largest = 0;                                                                          \
        for (int64_t i = 0; i < n; i++)                                                            \
            largest = (Bits)numbers[i] > largest ? (Bits)numbers[i] : largest;                     \
        return (tt_##Index)largest >= 0 && (tt_##Index)largest < length;                           \
    }                                                                                              \
    FOR_BITS(GATHER, Index)
GATHERS(i32, tt_u32)
GATHERS(i64, tt_u64)

static void load_accumulator(void *values, const void *elements, int64_t stride, int64_t n)
{
    for (int64_t i = 0; i < n; i++)
        ((tt_f64 *)values)[i] = tt_exact_round_f64(&ELEMENT(accumulator, elements, stride));
}

/* The compiler turns these into permutations of vectors, for the numbers of fields that are listed.
 * Where some fields must stay as they are, records go through a block and a masked copy. */
#define RECORDS(name, FIELDS)                                                                      \
    static void split_##name##_##FIELDS(char *const *fields, const void *records, int64_t n)       \
    {                                                                                              \
        tt_##name *to[FIELDS];                                                                     \
        memcpy(to, fields, sizeof to);                                                             \
        NO_ALIASING for (int64_t i = 0; i < n; i++)                                                \
        {                                                                                          \
            TT_UNROLL                                                                              \
            for (int k = 0; k < (FIELDS); k++)                                                     \
                to[k][i] = ((const tt_##name *)records)[i * (FIELDS) + k];                         \
        }                                                                                          \
    }                                                                                              \
    TT_FN void weave_##name##_##FIELDS(tt_##name *out, const tt_##name *const *from,               \
                                       int64_t first, int64_t n)                                   \
    {                                                                                              \
        NO_ALIASING for (int64_t i = 0; i < n; i++)                                                \
        {                                                                                          \
            TT_UNROLL                                                                              \
            for (int k = 0; k < (FIELDS); k++)                                                     \
                out[i * (FIELDS) + k] = from[k][first + i];                                        \
        }                                                                                          \
    }                                                                                              \
    static void join_##name##_##FIELDS(void *records, const char *const *fields, int64_t n)        \
    {                                                                                              \
        enum { BLOCK = 32 };                                                                       \
        const tt_##name *from[FIELDS], *any = NULL;                                                \
        _Alignas(TT_CACHE_LINE) tt_##name block[BLOCK * (FIELDS)], mask[BLOCK * (FIELDS)];         \
        bool all = true;                                                                           \
        for (int k = 0; k < (FIELDS); k++) {                                                       \
            any = fields[k] ? (const tt_##name *)fields[k] : any;                                  \
            all &= fields[k] != NULL;                                                              \
        }                                                                                          \
        for (int k = 0; k < (FIELDS); k++)                                                         \
            from[k] = fields[k] ? (const tt_##name *)fields[k] : any;                              \
        if (all)                                                                                   \
            weave_##name##_##FIELDS(records, from, 0, n);                                          \
        for (int k = 0; k < (FIELDS); k++)                                                         \
            mask[k] = fields[k] != NULL;                                                           \
        TT_UNROLL                                                                                  \
        for (size_t filled = FIELDS; filled < BLOCK * (size_t)(FIELDS); filled *= 2)               \
            memcpy(mask + filled, mask, filled * sizeof *mask);                                    \
        for (int64_t first = 0; first < n && any && !all; first += BLOCK) {                        \
            const int64_t count = tt_min(BLOCK, n - first);                                        \
            tt_##name *out = (tt_##name *)records + first * (FIELDS);                              \
            weave_##name##_##FIELDS(block, from, first, count);                                    \
            TT_SIMD                                                                                \
            for (int64_t j = 0; j < count * (FIELDS); j++)                                         \
                if (mask[j])                                                                       \
                    out[j] = block[j];                                                             \
        }                                                                                          \
    }
#define FOR_RECORDS(X)                                                                             \
    X(u32, 2) X(u32, 3) X(u32, 4) X(u32, 8) X(u64, 2) X(u64, 3) X(u64, 4) X(u64, 8)
FOR_RECORDS(RECORDS)

static void repeat(char *out, uint64_t word, int64_t bytes)
{
    const int64_t whole = bytes & ~(SIZE(u64) - 1);
    for (int64_t at = 0; at < whole; at += SIZE(u64))
        memcpy(out + at, &word, sizeof word);
    if (whole < bytes)
        memcpy(out + whole, &word, (size_t)(bytes - whole));
}

static void count_up(int64_t *out, int64_t first, int64_t step, int64_t n)
{
    for (int64_t i = 0; i < n; i++, first += step)
        out[i] = first;
}

#endif
