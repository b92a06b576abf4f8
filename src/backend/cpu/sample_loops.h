/* The samplers' loops. Most values are settled by their first try, which is a vector loop; it
 * leaves the others negative, for the sampler itself. Parameters are the same for all of a tile.
 * Part of chain_loops.c. */
#ifndef TT_BACKEND_CPU_SAMPLE_LOOPS_H
#define TT_BACKEND_CPU_SAMPLE_LOOPS_H

#include "backend/cpu/loops.h"
#include "kernels/samplers.h"

typedef struct {
    uint64_t seed, draw;
    const uint64_t *positions;
    int64_t n;
} streams;

TT_FN tt_block block_of(streams s, int64_t i, uint64_t earlier_blocks)
{
    tt_stream stream = tt_stream_at(s.seed, s.draw + (earlier_blocks << 48), s.positions[i]);
    return tt_stream_next(&stream);
}

/* `boosts` is not set for a shape that takes none. Returns the blocks taken, with the earlier ones.
 */
#define TRY_GAMMAS(bits, name)                                                                     \
    static uint64_t try_standard_##name(tt_##name *restrict values, tt_##name *restrict boosts,    \
                                        streams s, uint64_t blocks, tt_##name shape)               \
    {                                                                                              \
        const tt_##name d = tt_gamma_offset_##name(shape);                                         \
        if (shape < 1) {                                                                           \
            for (int64_t i = 0; i < s.n; i++)                                                      \
                boosts[i] = tt_log_uniform_##name(block_of(s, i, blocks)) / shape;                 \
            blocks++;                                                                              \
        }                                                                                          \
        for (int64_t i = 0; i < s.n; i++)                                                          \
            values[i] = tt_sure_gamma_##name(block_of(s, i, blocks), d);                           \
        return blocks + 1;                                                                         \
    }                                                                                              \
    static void try_GAMMA_##bits(tt_##name *out, streams s, tt_##name shape, tt_##name scale)      \
    {                                                                                              \
        tt_##name boosts[TT_TILE];                                                                 \
        (void)try_standard_##name(out, boosts, s, 0, shape);                                       \
        for (int64_t i = 0; i < s.n; i++) {                                                        \
            const tt_gamma_parts_##name x = {out[i], shape < 1 ? boosts[i] : 0};                   \
            const tt_##name value = tt_gamma_from_##name(x, shape < 1, scale);                     \
            out[i] = x.value < 0 ? -1 : value;                                                     \
        }                                                                                          \
    }                                                                                              \
    static void try_BETA_##bits(tt_##name *out, streams s, tt_##name a, tt_##name b)               \
    {                                                                                              \
        tt_##name other[TT_TILE], boosts[2][TT_TILE];                                              \
        const bool boosted = (a < 1) | (b < 1);                                                    \
        (void)try_standard_##name(other, boosts[1], s,                                             \
                                  try_standard_##name(out, boosts[0], s, 0, a), b);                \
        for (int64_t i = 0; i < s.n; i++) {                                                        \
            const tt_gamma_parts_##name x = {out[i], a < 1 ? boosts[0][i] : 0},                    \
                                        y = {other[i], b < 1 ? boosts[1][i] : 0};                  \
            const tt_##name value = tt_beta_from_##name(x, y, boosted);                            \
            out[i] = ((x.value < 0) | (y.value < 0)) ? -1 : value;                                 \
        }                                                                                          \
    }
TRY_GAMMAS(32, f32)
TRY_GAMMAS(64, f64)

static void try_POISSON(tt_f64 *restrict out, streams s, tt_f64 mean, tt_f64 root)
{
    for (int64_t i = 0; i < s.n; i++) {
        const tt_poisson_try t = tt_try_poisson(block_of(s, i, 0), mean, root);
        out[i] = tt_poisson_is_sure(t) ? t.k : -1;
    }
}

#define SAMPLE_REALS(id, T)                                                                        \
    static void sample_##id(void *out, uint64_t seed, uint64_t draw, const uint64_t *positions,    \
                            const void *a, const void *b, int64_t n)                               \
    {                                                                                              \
        const T first = *(const T *)a, second = *(const T *)b;                                     \
        T tries[TT_TILE];                                                                          \
        try_##id(tries, (streams){seed, draw, positions, n}, first, second);                       \
        for (int64_t i = 0; i < n; i++)                                                            \
            if (tries[i] < 0)                                                                      \
                tries[i] = tt_sample_##id(tt_stream_at(seed, draw, positions[i]), first, second);  \
        memcpy(out, tries, (size_t)n * sizeof *tries);                                             \
    }
SAMPLE_REALS(GAMMA_32, tt_f32)
SAMPLE_REALS(GAMMA_64, tt_f64)
SAMPLE_REALS(BETA_32, tt_f32)
SAMPLE_REALS(BETA_64, tt_f64)
SAMPLE_REALS(POISSON, tt_f64)

#define SAMPLE_INTEGERS(id, T, Parameter)                                                          \
    static void sample_##id(void *out, uint64_t seed, uint64_t draw, const uint64_t *positions,    \
                            const void *a, const void *b, int64_t n)                               \
    {                                                                                              \
        const T *words = a;                                                                        \
        const Parameter second = *(const Parameter *)b;                                            \
        T guesses[TT_TILE], doubts = 0;                                                            \
        for (int64_t i = 0; i < n; i++) {                                                          \
            doubts += tt_doubts_##id(words[i], second);                                            \
            guesses[i] = tt_guess_##id(words[i], second);                                          \
        }                                                                                          \
        for (int64_t i = 0; doubts && i < n; i++)                                                  \
            guesses[i] = tt_sample_##id(tt_stream_at(seed, draw, positions[i]), words[i], second); \
        memcpy(out, guesses, (size_t)n * sizeof *guesses);                                         \
    }
SAMPLE_INTEGERS(BELOW_32, tt_u32, tt_u32)
SAMPLE_INTEGERS(BELOW_64, tt_u64, tt_u64)
SAMPLE_INTEGERS(ALIAS, tt_u32, tt_u64)

#endif
