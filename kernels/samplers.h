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

/* An integer below `bound`, or any if that is 0. `word` is the first try. This is Lemire's method,
 * from "Fast random integer generation in an interval" (2019). */
TT_FN tt_u64 tt_sample_BELOW(tt_stream stream, tt_u64 word, tt_u64 bound)
{
    if (bound == 0)
        return word;
    if (word * bound < bound) {
        const tt_u64 surplus = (0 - bound) % bound;
        for (int tries = 0; word * bound < surplus && tries < TT_MOST_TRIES; tries++)
            word = tt_block_half(tt_stream_next(&stream), 0);
    }
    return tt_mulhi_u64(word, bound, 0);
}

/* One try of Marsaglia and Tsang, "A simple method for generating gamma variables" (2000). */
typedef struct {
    tt_f64 value, x, y, u;
} tt_gamma_try;

TT_FN tt_f64 tt_gamma_offset(tt_f64 shape)
{
    return (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
}

TT_FN tt_gamma_try tt_try_gamma(tt_block block, tt_f64 d)
{
    tt_f64 normal[2];
    tt_polar_f64(sqrt(-2 * tt_log_f64_of_unit(tt_inside_unit(tt_block_half(block, 0)))),
                 (tt_u64)block.word[2] << 32, normal);
    const tt_f64 y = 1 / sqrt(9 * d) * normal[0];
    const tt_gamma_try attempt = {d * ((1 + y) * (1 + y) * (1 + y)), normal[0], y,
                                  ((tt_f64)block.word[3] + 0.5) * 0x1p-32};
    return attempt;
}

/* Most tries pass this, which takes no logarithm. */
TT_FN bool tt_gamma_is_sure(tt_gamma_try t)
{
    return (t.y > -1) & (t.u < 1 - 0.0331 * t.x * t.x * t.x * t.x);
}

/* A gamma value is the result times exp(*boost), which for a small shape can be far below the
 * smallest f64. */
TT_FN tt_f64 tt_gamma_parts(tt_stream *stream, tt_f64 shape, tt_f64 *boost)
{
    const tt_f64 d = tt_gamma_offset(shape);
    *boost = 0;
    if (shape < 1)
        *boost =
            tt_log_f64_of_unit(tt_inside_unit(tt_block_half(tt_stream_next(stream), 0))) / shape;
    for (int tries = 0; tries < TT_MOST_TRIES; tries++) {
        const tt_gamma_try t = tt_try_gamma(tt_stream_next(stream), d);
        /* The test is in terms of y, since 1 - cube would lose its digits at a large shape. */
        if (tt_gamma_is_sure(t) ||
            (t.y > -1 &&
             log(t.u) < t.x * t.x / 2 + d * (3 * (log1p(t.y) - t.y) - t.y * t.y * (3 + t.y))))
            return t.value;
    }
    return d;
}

TT_FN tt_f64 tt_sample_GAMMA(tt_stream stream, tt_f64 shape, tt_f64 scale)
{
    tt_f64 boost;
    const tt_f64 value = tt_gamma_parts(&stream, shape, &boost);
    return (shape < 1 ? value * exp(boost) : value) * scale;
}

TT_FN tt_f64 tt_sample_BETA(tt_stream stream, tt_f64 a, tt_f64 b)
{
    tt_f64 boost_x, boost_y;
    const tt_f64 x = tt_gamma_parts(&stream, a, &boost_x), y = tt_gamma_parts(&stream, b, &boost_y);
    return x / (x + (a < 1 || b < 1 ? y * exp(boost_y - boost_x) : y));
}

/* The logarithm of Poisson's probability of k, in a form that keeps its digits at a large mean. */
TT_FN tt_f64 tt_log_poisson(tt_f64 k, tt_f64 mean)
{
    enum { STIRLING_FROM = 16 };
    if (k < STIRLING_FROM) {
        tt_f64 factorial = 1;
        for (int j = 2; j <= (int)k; j++)
            factorial *= j;
        return k * log(mean) - mean - log(factorial);
    }
    const tt_f64 rest = (1.0 / 12 - (1.0 / 360 - 1 / (1260 * k * k)) / (k * k)) / k;
    return (k - mean) - k * log1p((k - mean) / mean) - log(6.283185307179586 * k) / 2 - rest;
}

enum { TT_SMALL_MEAN = 10 };

/* `none` is exp(-mean). A small mean is inverted term by term. A larger one takes Hoermann's
 * "The transformed rejection method for generating Poisson random variables" (1993). */
TT_FN tt_f64 tt_sample_POISSON(tt_stream stream, tt_f64 mean, tt_f64 none)
{
    if (mean < TT_SMALL_MEAN) {
        /* The terms are taken off u, and it ends in the tail if rounding has left some over. */
        tt_f64 u = tt_inside_unit(tt_block_half(tt_stream_next(&stream), 0)), term = none;
        int k = 0;
        while (u > term && term > 0x1p-60) {
            u -= term;
            term *= mean / ++k;
        }
        return k;
    }
    const tt_f64 b = 0.931 + 2.53 * sqrt(mean), a = -0.059 + 0.02483 * b;
    for (int tries = 0; tries < TT_MOST_TRIES; tries++) {
        const tt_block block = tt_stream_next(&stream);
        const tt_f64 u = tt_inside_unit(tt_block_half(block, 0)) - 0.5, edge = 0.5 - fabs(u),
                     v = tt_inside_unit(tt_block_half(block, 1));
        const tt_f64 whole = floor(mean),
                     k = whole + floor((2 * a / edge + b) * u + (mean - whole) + 0.43);
        if (edge >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2))
            return k;
        if (k >= 0 && (edge >= 0.013 || v <= edge) &&
            log(v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b)) <=
                tt_log_poisson(k, mean))
            return k;
    }
    return floor(mean);
}

#endif
