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

static void try_gammas(tt_f64 *restrict out, streams s, uint64_t earlier_blocks, tt_f64 shape)
{
    const tt_f64 d = tt_gamma_offset(shape);
    for (int64_t i = 0; i < s.n; i++) {
        const tt_gamma_try t = tt_try_gamma(block_of(s, i, earlier_blocks), d);
        out[i] = tt_gamma_is_sure(t) ? t.value : -1;
    }
}

static bool try_GAMMA(tt_f64 *out, streams s, tt_f64 shape, tt_f64 scale)
{
    if (shape < 1)
        return false;
    try_gammas(out, s, 0, shape);
    for (int64_t i = 0; i < s.n; i++)
        out[i] = out[i] < 0 ? -1 : out[i] * scale;
    return true;
}

static bool try_BETA(tt_f64 *out, streams s, tt_f64 a, tt_f64 b)
{
    tt_f64 other[TT_TILE];
    if (a < 1 || b < 1)
        return false;
    try_gammas(out, s, 0, a);
    try_gammas(other, s, 1, b);
    for (int64_t i = 0; i < s.n; i++)
        out[i] = ((out[i] < 0) | (other[i] < 0)) ? -1 : out[i] / (out[i] + other[i]);
    return true;
}

/* The first terms are taken off all values together. */
static bool try_POISSON(tt_f64 *restrict out, streams s, tt_f64 mean, tt_f64 none)
{
    tt_f64 left[TT_TILE], term = none;
    if (mean >= TT_SMALL_MEAN)
        return false;
    for (int64_t i = 0; i < s.n; i++) {
        left[i] = tt_inside_unit(tt_block_half(block_of(s, i, 0), 0));
        out[i] = -1;
    }
    for (int k = 0; k <= (int)(2 * mean) + 3 && term > 0x1p-60; k++) {
        for (int64_t i = 0; i < s.n; i++) {
            out[i] = ((out[i] < 0) & (left[i] <= term)) ? k : out[i];
            left[i] -= term;
        }
        term *= mean / (k + 1);
    }
    return true;
}

#define SAMPLE_REALS(id)                                                                           \
    static void sample_##id(void *out, uint64_t seed, uint64_t draw, const uint64_t *positions,    \
                            const void *a, const void *b, int64_t n)                               \
    {                                                                                              \
        const tt_f64 first = *(const tt_f64 *)a, second = *(const tt_f64 *)b;                      \
        tt_f64 tries[TT_TILE];                                                                     \
        const bool tried = try_##id(tries, (streams){seed, draw, positions, n}, first, second);    \
        for (int64_t i = 0; i < n; i++)                                                            \
            ((tt_f64 *)out)[i] =                                                                   \
                tried && tries[i] >= 0                                                             \
                    ? tries[i]                                                                     \
                    : tt_sample_##id(tt_stream_at(seed, draw, positions[i]), first, second);       \
    }
SAMPLE_REALS(GAMMA)
SAMPLE_REALS(BETA)
SAMPLE_REALS(POISSON)

/* Its first try comes as a parameter. */
static void sample_BELOW(void *out, uint64_t seed, uint64_t draw, const uint64_t *positions,
                         const void *words, const void *bound, int64_t n)
{
    for (int64_t i = 0; i < n; i++)
        ((tt_u64 *)out)[i] = tt_sample_BELOW(tt_stream_at(seed, draw, positions[i]),
                                             ((const tt_u64 *)words)[i], *(const tt_u64 *)bound);
}

#endif
