/* Random fills. The two sides have different values, so each is held to its distribution. */
#include "sweep/arrays.h"

#include <math.h>
#include <string.h>

#define WHOLE (ONE(TUTTI_U8) | LONG_INTEGERS)
#define RNG(name, kind, types, usual, ...)                                                         \
    {                                                                                              \
        name, kind, LINE, types, ANY_STRIDE, usual, .below = { __VA_ARGS__ }                       \
    }
#define GENERATOR(name, kind)                                                                      \
    {                                                                                              \
        name, kind, LINE, REALS, ONE(DENSE) | ONE(PLAIN), 21, .below = {                           \
            {0.25, 0.25},                                                                          \
            {0.9, 0.9}                                                                             \
        }                                                                                          \
    }

static const feature fills[] = {
    RNG("bits", TASK_BITS, ONE(TUTTI_I32), 24, {0, 0.5}, {0x1p30, 0.75}),
    RNG("integer", TASK_INTEGER, WHOLE, 24, {25, 0.25}, {INTEGERS, 1}),
    RNG("uniform", TASK_UNIFORM, REALS, 24, {0.25, 0.25}, {0.9, 0.9}),
    RNG("normal", TASK_NORMAL, REALS, 23, {0, 0.5}, {1, 0.841345}),
    RNG("lognormal", TASK_LOGNORMAL, REALS, 23, {1, 0.5}, {M_E, 0.841345}),
    RNG("exponential", TASK_EXPONENTIAL, REALS, 23, {M_LN2, 0.5}, {2, 0.864665}),
    RNG("cauchy", TASK_CAUCHY, REALS, 23, {0, 0.5}, {1, 0.75}),
    RNG("gamma", TASK_GAMMA, REALS, 22, {2, 0.323324}, {5, 0.875348}),
    RNG("beta", TASK_BETA, REALS, 21, {0.25, 0.103516}, {0.5, 0.5}),
    RNG("poisson", TASK_POISSON, WHOLE, 23, {3, 0.238103}, {7, 0.889326}),
    RNG("discrete", TASK_DISCRETE, WHOLE, 23, {32, 0.253846}, {56, 0.767308}),
#ifdef BENCH_CUDA
    GENERATOR("xorwow", TASK_XORWOW),
    GENERATOR("mrg32k3a", TASK_MRG32K3A),
    GENERATOR("mtgp32", TASK_MTGP32),
    GENERATOR("sobol64", TASK_SOBOL64), /* a GPU would soon use up the 32-bit form's points */
#endif
    {0}};

static double weights[OUTCOMES];

static demand demand_of(const trial *t)
{
    return (demand){.array[Z] = {.count = size_of(t), .type = type_in(t)}};
}

static tutti_status call(ours *o, const trial *t, const tutti_view at[ARRAYS])
{
    const int64_t n = *t->n;
    const tutti_index index = tutti_by_range((tutti_range){rank * n, n, ranks * n});
    switch (t->feature->kind) {
    case TASK_BITS: return tutti_rng_bits(o->rec, o->rng, index, at[Z]);
    case TASK_INTEGER: return tutti_rng_integer(o->rec, o->rng, index, 0, INTEGERS - 1, at[Z]);
    case TASK_NORMAL: return tutti_rng_normal(o->rec, o->rng, index, 0, 1, at[Z]);
    case TASK_LOGNORMAL: return tutti_rng_lognormal(o->rec, o->rng, index, 0, 1, at[Z]);
    case TASK_EXPONENTIAL: return tutti_rng_exponential(o->rec, o->rng, index, 1, at[Z]);
    case TASK_CAUCHY: return tutti_rng_cauchy(o->rec, o->rng, index, 0, 1, at[Z]);
    case TASK_GAMMA: return tutti_rng_gamma(o->rec, o->rng, index, GAMMA_SHAPE, 1, at[Z]);
    case TASK_BETA: return tutti_rng_beta(o->rec, o->rng, index, GAMMA_SHAPE, GAMMA_SHAPE, at[Z]);
    case TASK_POISSON: return tutti_rng_poisson(o->rec, o->rng, index, POISSON_MEAN, at[Z]);
    case TASK_DISCRETE: return tutti_rng_discrete(o->rec, o->rng, index, weights, OUTCOMES, at[Z]);
    default: return tutti_rng_uniform(o->rec, o->rng, index, 0, 1, at[Z]);
    }
}

static step *with_tutti(const side *s)
{
    static const tutti_rng_kind generators[] = {TUTTI_RNG_XORWOW, TUTTI_RNG_MRG32K3A,
                                                TUTTI_RNG_MTGP32, TUTTI_RNG_SOBOL64};
    const int kind = s->trial->feature->kind;
    for (int k = 0; k < OUTCOMES; k++)
        weights[k] = k + 1;
    return call_tutti(s, call,
                      kind < TASK_XORWOW ? TUTTI_RNG_PHILOX : generators[kind - TASK_XORWOW]);
}

static step *by_hand(const side *s)
{
    const task given = task_for(s);
    return BASELINE(random)(&given);
}

typedef struct {
    const feature *feature;
    tutti_view output;
    double seen, below[2];
} tally;

static const char *count_values(void *data, int64_t first, int64_t count,
                                const char *const *windows)
{
    tally *t = data;
    const uint64_t poison = POISON * UINT64_C(0x0101010101010101);
    (void)first;
    t->seen += (double)count;
    for (int64_t i = 0; i < count; i++) {
        const char *at = *windows + i * t->output.axis[0].stride;
        const double value = number_at(at, t->output.type, 0);
        if (t->feature->kind != TASK_BITS &&
            memcmp(at, &poison, tutti_type_size(t->output.type)) == 0)
            return "an element was not written";
        if (!isfinite(value))
            return "a value is not finite";
        for (int k = 0; k < 2; k++)
            t->below[k] += value < t->feature->below[k][0];
    }
    return NULL;
}

static const char *check(const trial *t, tutti_view output)
{
    static char text[96];
    tally found = {t->feature, output, 0, {0}};
    const char *complaint = visit_windows(&output, 1, count_values, &found);
    for (int k = 0; k < 2 && !complaint; k++) {
        const double chance = t->feature->below[k][1], mean = chance * found.seen,
                     deviation = sqrt(mean * (1 - chance));
        if (fabs(found.below[k] - mean) <= (chance < 1 ? 7 * deviation + 7 : 0))
            continue;
        (void)snprintf(text, sizeof text, "%.0f of %.0f values are below %g, not about %.0f",
                       found.below[k], found.seen, t->feature->below[k][0], mean);
        complaint = text;
    }
    return complaint;
}

static int64_t bytes(const trial *t)
{
    return bytes_for(t, demand_of(t));
}

static outcome run(const trial *t, pace how)
{
    return contest_on_arrays(t, &(rivals){demand_of, {with_tutti, by_hand}, .check = check}, how);
}

const family rng_family = {"rng", fills, DIRECT_WAYS, 4, {2, 0.1}, NULL, bytes, run, NULL};
