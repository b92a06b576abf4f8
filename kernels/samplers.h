/* tt_sample_ID(stream, a, b) for each row of samplers.def. */
#ifndef TT_KERNELS_SAMPLERS_H
#define TT_KERNELS_SAMPLERS_H

#include "functions.h"
#include "variates.h"

/* An element's own blocks. The top bits of the draw count them, from 1, so no other fill has them.
 */
typedef struct {
    tt_u64 seed, draw, position;
} tt_stream;

/* Every try succeeds at least half of the time, so this only keeps each loop bounded. */
enum { TT_MOST_TRIES = 256 };

TT_FN tt_stream tt_stream_at(tt_u64 seed, tt_u64 draw, tt_u64 position)
{
    const tt_stream stream = {seed, draw, position};
    return stream;
}

TT_FN tt_block tt_stream_next(tt_stream *stream)
{
    stream->draw += 1ULL << 48;
    return tt_philox(stream->seed, stream->draw, stream->position);
}

/* In (0, 1). */
TT_FN tt_f64 tt_inside_unit(tt_u64 word)
{
    return ((tt_f64)(tt_i64)(word >> 12) + 0.5) * 0x1p-52;
}

/* A sampler of integers takes a word as its first parameter. That gives tt_guess_ID, which stands
 * unless tt_doubts_ID, and then tt_settle_ID draws more. */
#define TT_FROM_A_WORD(id, T, Parameter)                                                           \
    TT_FN T tt_sample_##id(tt_stream stream, T word, Parameter b)                                  \
    {                                                                                              \
        const T guess = tt_guess_##id(word, b);                                                    \
        return __builtin_expect(tt_doubts_##id(word, b), 0) ? tt_settle_##id(stream, word, b)      \
                                                            : guess;                               \
    }

/* An integer below `bound`, or any if that is 0. This is Lemire's method, from "Fast random integer
 * generation in an interval" (2019). */
#define TT_BELOW(id, name)                                                                         \
    TT_FN tt_##name tt_guess_##id(tt_##name word, tt_##name bound)                                 \
    {                                                                                              \
        return bound ? tt_mulhi_##name(word, bound, 0) : word;                                     \
    }                                                                                              \
    TT_FN bool tt_doubts_##id(tt_##name word, tt_##name bound)                                     \
    {                                                                                              \
        return word * bound < bound;                                                               \
    }                                                                                              \
    TT_COLD_FN tt_##name tt_settle_##id(tt_stream stream, tt_##name word, tt_##name bound)         \
    {                                                                                              \
        const tt_##name surplus = (0 - bound) % bound;                                             \
        for (int tries = 0; word * bound < surplus && tries < TT_MOST_TRIES; tries++)              \
            word = (tt_##name)tt_block_half(tt_stream_next(&stream), 0);                           \
        return tt_guess_##id(word, bound);                                                         \
    }                                                                                              \
    TT_FROM_A_WORD(id, tt_##name, tt_##name)
TT_BELOW(BELOW_32, u32)
TT_BELOW(BELOW_64, u64)

/* Walker's alias table of 2^bits numbers starts with its handle: its own address, plus `bits`. An
 * entry for each number follows, whose low bits are the alias, and whose others begin the chance
 * that the number is kept. Last come 64 more bits of each chance.
 *
 * A word's top bits pick the number, and the rest begin the uniform that is held to its chance. */
enum { TT_HANDLE_BITS = 31 };

TT_FN int tt_alias_bits(tt_u64 handle)
{
    return (int)(handle & TT_HANDLE_BITS);
}

TT_FN const tt_u32 *tt_alias_entries(tt_u64 handle)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): chains have no values that are pointers */
    return (const tt_u32 *)((handle & ~(tt_u64)TT_HANDLE_BITS) + sizeof handle);
}

TT_FN tt_u32 tt_guess_ALIAS(tt_u32 word, tt_u64 handle)
{
    const int bits = tt_alias_bits(handle);
    const tt_u32 mask = (1U << bits) - 1, number = word >> (32 - bits),
                 entry = tt_alias_entries(handle)[(tt_i32)number];
    return (word << bits | mask) < entry ? number : entry & mask;
}

TT_FN bool tt_doubts_ALIAS(tt_u32 word, tt_u64 handle)
{
    const int bits = tt_alias_bits(handle);
    return (word << bits ^ tt_alias_entries(handle)[(tt_i32)(word >> (32 - bits))]) < 1U << bits;
}

TT_COLD_FN tt_u32 tt_settle_ALIAS(tt_stream stream, tt_u32 word, tt_u64 handle)
{
    const int bits = tt_alias_bits(handle);
    const tt_u64 *rests = (const tt_u64 *)(tt_alias_entries(handle) + (1U << bits));
    const tt_u32 number = word >> (32 - bits);
    return tt_block_half(tt_stream_next(&stream), 0) < rests[number] ? number
                                                                     : tt_guess_ALIAS(word, handle);
}

TT_FROM_A_WORD(ALIAS, tt_u32, tt_u64)

/* Gamma values follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).
 * A try is d (1 + y)^3, where y is a normal x over sqrt(9 d). tt_next_gamma_TYPE tries both normals
 * of a block, so that a warp seldom needs another, and gives -1 if it rejects both.
 * tt_sure_gamma_TYPE tries the first with no branch, and gives -1 unless that surely passes. */

/* By how much the logarithm of a try's chance exceeds that of the uniform from `word`. `root` is
 * 1 + y. The error is below 2e-5 (1 + x^2), and far below that for a usual x. */
TT_FN tt_f32 tt_gamma_lead(tt_f32 x, tt_f32 y, tt_f32 root, tt_f32 d, tt_u32 word)
{
    const tt_f32 series = -1.0F / 12 +
                          y * (1.0F / 15 + y * (-1.0F / 18 + y * (1.0F / 21 - y * (1.0F / 24)))),
                 whole = 3 * tt_log_f32_of_unit(root) - y * (3 + y * (y - 1.5F));
    return (fabsf(y) < 0.125F ? x * y * (x * y) * series : d * whole) -
           tt_log_f32_of_unit(tt_positive_f32(word));
}

TT_FN tt_f32 tt_gamma_try_f32(tt_f32 x, tt_u32 word, tt_f32 d)
{
    const tt_f32 y = 1 / sqrtf(9 * d) * x, root = 1 + y;
    return ((root > 0) & (tt_gamma_lead(x, y, root, d, word) >= 0)) ? d * (root * root * root) : -1;
}

TT_FN tt_f32 tt_sure_gamma_f32(tt_block block, tt_f32 d)
{
    tt_f32 normal[2];
    tt_box_muller_f32(block.word[0], block.word[1], normal);
    return tt_gamma_try_f32(normal[0], block.word[2], d);
}

TT_FN tt_f32 tt_next_gamma_f32(tt_stream *stream, tt_f32 d)
{
    const tt_block block = tt_stream_next(stream);
    tt_f32 normal[2];
    tt_box_muller_f32(block.word[0], block.word[1], normal);
    const tt_f32 first = tt_gamma_try_f32(normal[0], block.word[2], d);
    return first >= 0 ? first : tt_gamma_try_f32(normal[1], block.word[3], d);
}

TT_FN tt_f32 tt_log_uniform_f32(tt_block block)
{
    return tt_log_f32_of_unit(tt_positive_f32(block.word[0]));
}

TT_FN tt_f64 tt_log_uniform_f64(tt_block block)
{
    return tt_log_f64_of_unit(tt_inside_unit(tt_block_half(block, 0)));
}

/* The test in f32 decides all but those whose lead is within the margin. */
typedef struct {
    tt_f64 value, y;
    tt_f32 lead, margin;
} tt_gamma_try;

TT_FN void tt_gamma_normals(tt_block block, tt_f64 *normal)
{
    tt_polar_f64(sqrt(-2 * tt_log_uniform_f64(block)), (tt_u64)block.word[2] << 32, normal);
}

TT_FN tt_gamma_try tt_gamma_try_f64(tt_f64 normal, tt_u32 word, tt_f64 d)
{
    const tt_f64 y = 1 / sqrt(9 * d) * normal, root = 1 + y;
    const tt_f32 x = (tt_f32)normal;
    const tt_gamma_try attempt = {d * (root * root * root), y,
                                  tt_gamma_lead(x, (tt_f32)y, (tt_f32)root, (tt_f32)d, word),
                                  1e-4F * (1 + x * x)};
    return attempt;
}

TT_FN tt_f64 tt_sure_gamma_f64(tt_block block, tt_f64 d)
{
    tt_f64 normal[2];
    tt_gamma_normals(block, normal);
    const tt_gamma_try t = tt_gamma_try_f64(normal[0], block.word[3], d);
    return ((t.y > -1) & (t.lead > t.margin)) ? t.value : -1;
}

/* The test is in terms of y, since 1 - cube would lose its digits at a large shape. */
TT_COLD_FN bool tt_gamma_passes(tt_f64 x, tt_f64 y, tt_f64 d, tt_u32 word)
{
    const tt_f64 u = ((tt_f64)word + 0.5) * 0x1p-32;
    return u < 1 - 0.0331 * x * x * x * x ||
           log(u) < x * x / 2 + d * (3 * (log1p(y) - y) - y * y * (3 + y));
}

TT_FN tt_f64 tt_judge_gamma(tt_f64 normal, tt_u32 word, tt_f64 d)
{
    const tt_gamma_try t = tt_gamma_try_f64(normal, word, d);
    return t.y > -1 && (t.lead > t.margin ||
                        (t.lead > -t.margin && tt_gamma_passes(normal, t.y, d, word)))
               ? t.value
               : -1;
}

/* The second try's uniform comes from another block. */
TT_FN tt_f64 tt_next_gamma_f64(tt_stream *stream, tt_f64 d)
{
    const tt_block block = tt_stream_next(stream);
    tt_f64 normal[2];
    tt_gamma_normals(block, normal);
    const tt_f64 first = tt_judge_gamma(normal[0], block.word[3], d);
    return first >= 0 ? first : tt_judge_gamma(normal[1], tt_stream_next(stream).word[3], d);
}

/* A standard gamma value is `value` times exp(`boost`), which for a small shape can be far below
 * the type's smallest. A boost takes the stream's next block, and the tries take those after it. */
#define TT_GAMMA(bits, name, exponential)                                                          \
    typedef struct {                                                                               \
        tt_##name value, boost;                                                                    \
    } tt_gamma_parts_##name;                                                                       \
    TT_FN tt_##name tt_gamma_offset_##name(tt_##name shape)                                        \
    {                                                                                              \
        return (shape < 1 ? shape + 1 : shape) - (tt_##name)(1.0 / 3);                             \
    }                                                                                              \
    TT_FN tt_gamma_parts_##name tt_draw_gamma_##name(tt_stream *stream, tt_##name shape)           \
    {                                                                                              \
        tt_gamma_parts_##name parts = {-1, 0};                                                     \
        if (shape < 1)                                                                             \
            parts.boost = tt_log_uniform_##name(tt_stream_next(stream)) / shape;                   \
        for (int tries = 0; parts.value < 0 && tries < TT_MOST_TRIES; tries++)                     \
            parts.value = tt_next_gamma_##name(stream, tt_gamma_offset_##name(shape));             \
        parts.value = parts.value < 0 ? shape : parts.value;                                       \
        return parts;                                                                              \
    }                                                                                              \
    TT_FN tt_##name tt_gamma_from_##name(tt_gamma_parts_##name x, bool boosted, tt_##name scale)   \
    {                                                                                              \
        return (boosted ? x.value * exponential(x.boost) : x.value) * scale;                       \
    }                                                                                              \
    TT_FN tt_##name tt_beta_from_##name(tt_gamma_parts_##name x, tt_gamma_parts_##name y,          \
                                        bool boosted)                                              \
    {                                                                                              \
        return x.value /                                                                           \
               (x.value + (boosted ? y.value * exponential(y.boost - x.boost) : y.value));         \
    }                                                                                              \
    TT_FN tt_##name tt_sample_GAMMA_##bits(tt_stream stream, tt_##name shape, tt_##name scale)     \
    {                                                                                              \
        return tt_gamma_from_##name(tt_draw_gamma_##name(&stream, shape), shape < 1, scale);       \
    }                                                                                              \
    TT_FN tt_##name tt_sample_BETA_##bits(tt_stream stream, tt_##name a, tt_##name b)              \
    {                                                                                              \
        const tt_gamma_parts_##name x = tt_draw_gamma_##name(&stream, a);                          \
        return tt_beta_from_##name(x, tt_draw_gamma_##name(&stream, b), a < 1 || b < 1);           \
    }
TT_GAMMA(32, f32, expf)
TT_GAMMA(64, f64, exp)

/* Poisson counts with a mean of some hundreds or more follow Hoermann, "The transformed rejection
 * method for generating Poisson random variables" (1993). `root` is the mean's square root. */
typedef struct {
    tt_f64 k, edge, v, a, b;
} tt_poisson_try;

TT_FN tt_poisson_try tt_try_poisson(tt_block block, tt_f64 mean, tt_f64 root)
{
    const tt_f64 b = 0.931 + 2.53 * root, a = -0.059 + 0.02483 * b, whole = floor(mean),
                 u = tt_inside_unit(tt_block_half(block, 0)) - 0.5, edge = 0.5 - fabs(u);
    const tt_poisson_try attempt = {whole + floor((2 * a / edge + b) * u + (mean - whole) + 0.43),
                                    edge, tt_inside_unit(tt_block_half(block, 1)), a, b};
    return attempt;
}

TT_FN bool tt_poisson_is_sure(tt_poisson_try t)
{
    return (t.edge >= 0.07) & (t.v <= 0.9277 - 3.6224 / (t.b - 2));
}

/* The logarithm of the probability of k, by Stirling's series, in a form that keeps its digits. */
TT_FN tt_f64 tt_log_poisson(tt_f64 k, tt_f64 mean)
{
    const tt_f64 rest = (1.0 / 12 - (1.0 / 360 - 1 / (1260 * k * k)) / (k * k)) / k;
    return (k - mean) - k * log1p((k - mean) / mean) - log(6.283185307179586 * k) / 2 - rest;
}

TT_FN tt_f64 tt_sample_POISSON(tt_stream stream, tt_f64 mean, tt_f64 root)
{
    for (int tries = 0; tries < TT_MOST_TRIES; tries++) {
        const tt_poisson_try t = tt_try_poisson(tt_stream_next(&stream), mean, root);
        if (tt_poisson_is_sure(t) ||
            (t.k > 0 && (t.edge >= 0.013 || t.v <= t.edge) &&
             log(t.v * (1.1239 + 1.1328 / (t.b - 3.4)) / (t.a / (t.edge * t.edge) + t.b)) <=
                 tt_log_poisson(t.k, mean)))
            return t.k;
    }
    return floor(mean);
}

#endif
