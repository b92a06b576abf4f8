/* Each distribution against its CDF, with fixed seeds. */
#include "reference.h"
#include "support.h"

#include <math.h>
#include <string.h>

typedef enum {
    UNIFORM,
    NORMAL,
    LOGNORMAL,
    EXPONENTIAL,
    CAUCHY,
    GAMMA,
    BETA,
    POISSON,
    INTEGER,
    DISCRETE
} family;

typedef struct {
    family family;
    double a, b;
} law;

static const double weights[] = {0, 5, 1e-5, 0, 3, 0.25, 40, 1, 0};

static tutti_status fill(law l, tutti_rng *rng, tutti_index index, tutti_view out)
{
    switch (l.family) {
    case UNIFORM: return tutti_rng_uniform(rec, rng, index, l.a, l.b, out);
    case NORMAL: return tutti_rng_normal(rec, rng, index, l.a, l.b, out);
    case LOGNORMAL: return tutti_rng_lognormal(rec, rng, index, l.a, l.b, out);
    case EXPONENTIAL: return tutti_rng_exponential(rec, rng, index, l.a, out);
    case CAUCHY: return tutti_rng_cauchy(rec, rng, index, l.a, l.b, out);
    case GAMMA: return tutti_rng_gamma(rec, rng, index, l.a, l.b, out);
    case BETA: return tutti_rng_beta(rec, rng, index, l.a, l.b, out);
    case POISSON: return tutti_rng_poisson(rec, rng, index, l.a, out);
    case INTEGER: return tutti_rng_integer(rec, rng, index, (int64_t)l.a, (int64_t)l.b, out);
    default: return tutti_rng_discrete(rec, rng, index, weights, COUNT_OF(weights), out);
    }
}

/* The regularised incomplete gamma function: its power series, or for a huge shape, Wilson and
 * Hilferty's cube root. */
static double gamma_cdf(double shape, double x)
{
    if (x <= 0 || x > shape + 40 * sqrt(shape) + 60)
        return x > 0;
    if (shape > 1e7)
        return erfc((1 - 1 / (9 * shape) - cbrt(x / shape)) * 3 * sqrt(shape / 2)) / 2;
    long double term = 1, sum = 1;
    for (int k = 1; term > 1e-18L * sum; k++)
        sum += term *= x / ((long double)shape + k);
    return (double)expl(shape * logl(x) - x - lgammal(shape + 1) + logl(sum));
}

/* The regularised incomplete beta function, by its hypergeometric series. */
static double beta_cdf(double a, double b, double x)
{
    if (x <= 0 || x >= 1)
        return x >= 1;
    if (x > 0.5)
        return 1 - beta_cdf(b, a, 1 - x);
    double term = 1, sum = 1;
    for (int k = 0; term > 1e-17 * sum; k++)
        sum += term *= x * (a + b + k) / (a + 1 + k);
    return exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a + 1) - lgamma(b)) * sum;
}

static double cdf(law l, double x)
{
    double below = 0, total = 0;
    switch (l.family) {
    case UNIFORM: return (x - l.a) / (l.b - l.a);
    case NORMAL: return erfc((l.a - x) / l.b * M_SQRT1_2) / 2;
    case LOGNORMAL: return x > 0 ? cdf((law){NORMAL, l.a, l.b}, log(x)) : 0;
    case EXPONENTIAL: return x > 0 ? -expm1(-l.a * x) : 0;
    case CAUCHY: return 0.5 + atan((x - l.a) / l.b) / M_PI;
    case GAMMA: return gamma_cdf(l.a, x / l.b);
    case BETA: return beta_cdf(l.a, l.b, x);
    case POISSON: return x < 0 ? 0 : 1 - gamma_cdf(floor(x) + 1, l.a);
    case INTEGER: return fmin(fmax((floor(x) - l.a + 1) / (l.b - l.a + 1), 0), 1);
    default: break;
    }
    for (size_t k = 0; k < COUNT_OF(weights); k++) {
        below += (double)k <= x ? weights[k] : 0;
        total += weights[k];
    }
    return below / total;
}

/* Bisects on a scale that is fine near 0 and wide far out, to a number that `type` holds. */
static double quantile(law l, double p, tutti_type type)
{
    double low = -120, high = 120;
    for (int step = 0; step < 70; step++)
        *(cdf(l, 1e-30 * sinh((low + high) / 2)) < p ? &low : &high) = (low + high) / 2;
    const double x = 1e-30 * sinh(high);
    return l.family >= POISSON ? round(x) : type == TUTTI_F32 ? (double)(float)x : x;
}

static void check_law(law l, tutti_type type, tutti_rng *rng, int64_t draws)
{
    static const double levels[] = {5e-6, 1e-4, 0.01, 0.1,      0.3,     0.5,
                                    0.7,  0.9,  0.99, 1 - 1e-4, 1 - 5e-6};
    enum { LEVELS = COUNT_OF(levels) };
    const tutti_range mine = tutti_split(world, draws);
    const tutti_view x = allocate(TUTTI_MEMORY, type, mine.count),
                     counts = allocate(TUTTI_MEMORY, TUTTI_I64, LEVELS);
    double bounds[LEVELS];
    describe("law %d (%g, %g) in %s", l.family, l.a, l.b, tutti_type_name(type));
    OK(fill(l, rng, tutti_by_range(mine), x));
    for (int k = 0; k < LEVELS; k++) {
        const double bound = bounds[k] = quantile(l, levels[k], type);
        OK(tutti_zip(rec, "below = sum(isfinite(x) ? x <= bound : 1 << 30)", V(x),
                     TUTTI_PARAM(bound),
                     tutti_arg_view("below", tutti_view_slice(counts, 0, k, 1))));
    }
    OK(tutti_allreduce(rec, world, counts, counts, TUTTI_SUM));
    const int64_t *below = fetch(counts);
    for (int k = 0; k < LEVELS; k++) {
        /* Values up to half a last place above a bound round down to it. */
        const double bound = bounds[k], n = (double)draws,
                     next = type == TUTTI_F32 ? nextafterf((float)bound, INFINITY) : bound,
                     p = cdf(l, l.family >= POISSON ? bound : (bound + next) / 2);
        CLOSE((double)below[k], n * p, 4.5 * sqrt(n * p * (1 - p)) + (p > 0 && p < 1));
    }
    release_all();
}

static const law laws[] = {
    {UNIFORM, -2, 7},       {NORMAL, 1, 3},      {LOGNORMAL, 0.5, 1.5}, {EXPONENTIAL, 0.25, 0},
    {CAUCHY, -1, 2},        {GAMMA, 0.3, 2},     {GAMMA, 1, 1},         {GAMMA, 7.5, 0.1},
    {GAMMA, 1e5, 3},        {GAMMA, 1e4, 1},     {GAMMA, 0.1, 1e6},     {BETA, 0.4, 0.9},
    {BETA, 2, 5},           {BETA, 30, 1},       {POISSON, 0.01, 0},    {POISSON, 9.99, 0},
    {POISSON, 256, 0},      {POISSON, 256.5, 0}, {POISSON, 1e12, 0},    {INTEGER, -3, 3},
    {INTEGER, -6e18, 7e18}, {DISCRETE, 0, 0}};

static void philox_follows_each_law_into_its_tails(void **state)
{
    (void)state;
    tutti_rng *rng = NULL;
    OK(tutti_rng_create(world, TUTTI_RNG_PHILOX, 2027, &rng));
    for (const law *l = laws; l < laws + COUNT_OF(laws); l++) {
        check_law(*l, l->family >= POISSON ? TUTTI_I64 : TUTTI_F64, rng, 1 << 23);
        if (l->family < POISSON)
            check_law(*l, TUTTI_F32, rng, 1 << 23);
    }
    tutti_rng_destroy(rng);
}

static void so_do_the_other_generators(void **state)
{
    (void)state;
    for (tutti_rng_kind kind = TUTTI_RNG_XORWOW; kind < TUTTI_RNG_KIND_COUNT; kind++) {
        const bool sobol = kind >= TUTTI_RNG_SOBOL32;
        tutti_rng *rng = NULL;
        if (tutti_rng_create(world, kind, sobol ? 0 : 2027, &rng) == TUTTI_ERR_UNSUPPORTED)
            skip();
        for (const law *l = laws; l < laws + COUNT_OF(laws); l++)
            if (sobol && l->family >= GAMMA && l->family <= INTEGER)
                REFUSED(
                    fill(*l, rng, tutti_by_box(),
                         allocate(TUTTI_MEMORY, l->family == INTEGER ? TUTTI_I64 : TUTTI_F64, 1)),
                    TUTTI_ERR_UNSUPPORTED, "Sobol");
            else
                check_law(*l,
                          l->family >= POISSON ? TUTTI_I64
                          : kind % 2           ? TUTTI_F32
                                               : TUTTI_F64,
                          rng, 100001);
        tutti_rng_destroy(rng);
    }
}

/* With 3 * 2^62 integers, a word's remainder or its upper product would favour a third of them. */
static void integers_have_no_bias(void **state)
{
    (void)state;
    const tutti_view x = allocate(TUTTI_MEMORY, TUTTI_I64, 300000),
                     thirds = allocate(TUTTI_MEMORY, TUTTI_I64, 3),
                     small = allocate(TUTTI_MEMORY, TUTTI_I8, 30000),
                     counts = allocate(TUTTI_MEMORY, TUTTI_I64, 256);
    tutti_rng *rng = NULL;
    OK(tutti_rng_create(world, TUTTI_RNG_PHILOX, 3, &rng));
    OK(tutti_rng_integer(rec, rng, tutti_by_box(), INT64_MIN, ((int64_t)1 << 62) - 1, x));
    OK(tutti_zip(rec, "thirds[u64(x) % 3] = sum(1)", V(x), V(thirds)));
    for (int k = 0; k < 3; k++)
        CLOSE((double)((int64_t *)fetch(thirds))[k], 100000, 1200);
    OK(tutti_rng_integer(rec, rng, tutti_by_box(), -(3 << 21), (3 << 21) - 1, x));
    OK(tutti_zip(rec, "thirds[(x + (3 << 21)) >> 22] = sum(1)", V(x), V(thirds)));
    for (int k = 0; k < 3; k++)
        CLOSE((double)((int64_t *)fetch(thirds))[k], 100000, 1200);
    OK(tutti_rng_integer(rec, rng, tutti_by_box(), -128, 127, small));
    OK(tutti_zip(rec, "counts[small + 128] = sum(1)", V(small), V(counts)));
    const int64_t *counted = fetch(counts);
    for (int k = 0; k < 256; k++)
        CLOSE((double)counted[k], 30000 / 256.0, 50);
    tutti_rng_destroy(rng);
}

/* With so many numbers, a word has only 11 bits left for a chance, and theirs are smaller. */
static void a_long_table_keeps_small_chances(void **state)
{
    (void)state;
    enum { NUMBERS = (1 << 20) + 1, DRAWS = 1 << 22 };
    double *many = host_array(NUMBERS, sizeof *many);
    const tutti_view x = allocate(TUTTI_MEMORY, TUTTI_I32, DRAWS),
                     rare = allocate(TUTTI_MEMORY, TUTTI_I64, 1);
    tutti_rng *rng = NULL;
    for (int k = 0; k < NUMBERS; k++)
        many[k] = k ? 1e-4 / (NUMBERS - 1) : 1 - 1e-4;
    OK(tutti_rng_create(world, TUTTI_RNG_PHILOX, 4, &rng));
    OK(tutti_rng_discrete(rec, rng, tutti_by_box(), many, NUMBERS, x));
    OK(tutti_zip(rec, "rare = sum(x > 1 << 20 ? 1000 : x > 0)", V(x), V(rare)));
    CLOSE((double)*(int64_t *)fetch(rare), 1e-4 * DRAWS, 4.5 * sqrt(1e-4 * DRAWS));
    tutti_rng_destroy(rng);
}

/* Fills each element of `x` with its own number, from a table of its own. */
static void count_by_tables(tutti_rng *rng, tutti_view x, int first)
{
    static double sure[2000];
    for (int k = 0; k < x.axis[0].extent; k++) {
        sure[first + k] = 1;
        OK(tutti_rng_discrete(rec, rng, tutti_by_box(), sure, k % 5 ? 100 : COUNT_OF(sure),
                              tutti_view_slice(x, 0, k, 1)));
        sure[first + k] = 0;
    }
}

static void weights_may_change_between_calls(void **state)
{
    (void)state;
    enum { TABLES = 21 };
    const tutti_view x = allocate(TUTTI_MEMORY, TUTTI_I32, TABLES),
                     y = allocate(TUTTI_MEMORY, TUTTI_I32, TABLES);
    tutti_rng *rng = NULL;
    tutti_program *program = NULL;
    OK(tutti_rng_create(world, TUTTI_RNG_PHILOX, 5, &rng));
    OK(tutti_record_begin(rec));
    count_by_tables(rng, y, 70);
    OK(tutti_record_end(rec, &program));
    for (mode how = 0; how < MODES; how++) {
        begin(how);
        count_by_tables(rng, x, (int)how);
        end(how);
        OK(tutti_replay(program));
        const int32_t *now = fetch(x), *recorded = fetch(y);
        for (int k = 0; k < TABLES; k++) {
            assert_int_equal(now[k], (int)how + k);
            assert_int_equal(recorded[k], 70 + k);
        }
    }
    OK(tutti_program_destroy(program));
    tutti_rng_destroy(rng);
}

/* Runs Philox backwards from a block of four equal words, to its counter. */
static void find_counter(uint64_t seed, uint32_t word, uint64_t *block, uint64_t *draw)
{
    const uint32_t left = 0xd2511f53U, right = 0xcd9e8d57U;
    uint32_t c[4] = {word, word, word, word}, by_left = 1, by_right = 1;
    for (int step = 0; step < 5; step++) { /* Newton's inverses modulo 2^32 */
        by_left *= 2 - left * by_left;
        by_right *= 2 - right * by_right;
    }
    for (uint32_t round = 10; round-- > 0;) {
        const uint32_t first = c[3] * by_left, third = c[1] * by_right;
        c[1] = c[0] ^ (uint32_t)((uint64_t)third * right >> 32) ^
               ((uint32_t)seed + round * 0x9e3779b9U);
        c[3] = c[2] ^ (uint32_t)((uint64_t)first * left >> 32) ^ round * 0xbb67ae85U;
        c[0] = first;
        c[2] = third;
    }
    *block = (uint64_t)c[1] << 32 | c[0];
    *draw = (uint64_t)c[3] << 32 | c[2];
}

/* Writes the seed and the draw into a saved state, as docs/rng.md lays it out. */
static void aim(tutti_rng *rng, uint64_t seed, uint64_t draw)
{
    tutti_rng_state saved;
    uint64_t sum = 0xcbf29ce484222325U;
    OK(tutti_rng_save(rng, &saved));
    memcpy(saved.bytes + 24, (uint64_t[]){seed, draw}, 16);
    for (int k = 0; k < 120; k++)
        sum = (sum ^ saved.bytes[k]) * 0x100000001b3U;
    memcpy(saved.bytes + 120, &sum, sizeof sum);
    OK(tutti_rng_restore(rng, &saved));
}

static void check_edge(tutti_rng *rng, uint32_t word, law l, tutti_type type)
{
    uint64_t seed = 0, block = UINT64_MAX, draw = 0;
    while (block >> 62)
        find_counter(++seed, word, &block, &draw);
    const bool tabled = l.family == DISCRETE || (l.family == POISSON && l.a <= 256),
               own_blocks = l.family >= GAMMA && !tabled;
    const uint64_t each = tabled ? 4 : 16 / tutti_type_size(type), id = block * each;
    const tutti_view ids = array_of(TUTTI_U64, 2, (uint64_t[]){id, id + 1}),
                     x = allocate(TUTTI_MEMORY, type, 2);
    const tutti_view words = allocate(TUTTI_MEMORY, each == 4 ? TUTTI_U32 : TUTTI_U64, 2);
    describe("word %x, law %d in %s", word, l.family, tutti_type_name(type));
    aim(rng, seed, draw);
    OK(tutti_rng_bits(rec, rng, tutti_by_ids(ids), words));
    assert_int_equal(*(uint32_t *)fetch(words), word);
    aim(rng, seed, draw - (own_blocks ? UINT64_C(1) << 48 : 0));
    OK(fill(l, rng,
            tutti_by_ids(own_blocks ? array_of(TUTTI_U64, 2, (uint64_t[]){block, block}) : ids),
            x));
    for (size_t k = 0; k < 2; k++) {
        const double value = load_number(type, (char *)fetch(x) + k * tutti_type_size(type)).re;
        assert_true(isfinite(value));
        assert_true(l.family < LOGNORMAL || l.family == CAUCHY || value >= 0);
        assert_true(l.family != DISCRETE || weights[(int)value] > 0);
        assert_true(l.family != CAUCHY || word % UINT32_MAX || (value > 0) == (word > 0));
    }
    release_all();
}

static void edge_words_give_finite_values(void **state)
{
    (void)state;
    static const uint32_t words[] = {0, UINT32_MAX, 0x80000000U};
    static const law extremes[] = {{LOGNORMAL, 80, 100},
                                   {GAMMA, 1e-100, 1},
                                   {GAMMA, 1e100, 1e-99},
                                   {BETA, 1e-100, 1e-100},
                                   {POISSON, 0, 0}};
    tutti_rng *rng = NULL;
    OK(tutti_rng_create(world, TUTTI_RNG_PHILOX, 0, &rng));
    for (size_t w = 0; w < COUNT_OF(words); w++)
        for (size_t k = 0; k < COUNT_OF(laws) + COUNT_OF(extremes); k++) {
            const law l = k < COUNT_OF(laws) ? laws[k] : extremes[k - COUNT_OF(laws)];
            if (l.family != INTEGER)
                check_edge(rng, words[w], l, TUTTI_F64);
            if (l.family < POISSON)
                check_edge(rng, words[w], l, TUTTI_F32);
        }
    tutti_rng_destroy(rng);
}

static void bad_parameters_are_named(void **state)
{
    (void)state;
    static const struct {
        law law;
        tutti_type type;
        const char *words;
    } cases[] = {{{LOGNORMAL, NAN, 1}, TUTTI_F32, "mean of nan"},
                 {{EXPONENTIAL, 0, 0}, TUTTI_F64, "rate of 0"},
                 {{CAUCHY, 0, 1e33}, TUTTI_F32, "scale of 1e+33"},
                 {{GAMMA, -1, 1}, TUTTI_F64, "`shape` is -1"},
                 {{GAMMA, 1, 1}, TUTTI_C64, "must be f32 or f64"},
                 {{BETA, 1, INFINITY}, TUTTI_F64, "`b` is inf"},
                 {{POISSON, 200, 0}, TUTTI_U8, "may not fit in u8"},
                 {{POISSON, -1, 0}, TUTTI_I32, "`mean` is -1"},
                 {{INTEGER, 5, 4}, TUTTI_I32, "5 to 4"},
                 {{INTEGER, -1, 4}, TUTTI_U64, "range of u64"},
                 {{INTEGER, 0, 128}, TUTTI_I8, "range of i8"}};
    const tutti_view x = allocate(TUTTI_MEMORY, TUTTI_I32, 1);
    tutti_rng *rng = NULL;
    OK(tutti_rng_create(world, TUTTI_RNG_PHILOX, 0, &rng));
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        REFUSED(fill(cases[k].law, rng, tutti_by_box(), allocate(TUTTI_MEMORY, cases[k].type, 1)),
                TUTTI_ERR_ARGUMENT, cases[k].words);
    REFUSED(tutti_rng_discrete(rec, rng, tutti_by_box(), (double[]){1, -2}, 2, x),
            TUTTI_ERR_ARGUMENT, "weight 1 is -2");
    REFUSED(tutti_rng_discrete(rec, rng, tutti_by_box(), (double[]){0, 0}, 2, x),
            TUTTI_ERR_ARGUMENT, "all weights are 0");
    tutti_rng_destroy(rng);
}

SUITE(distributions, TEST(philox_follows_each_law_into_its_tails), TEST(so_do_the_other_generators),
      TEST(integers_have_no_bias), TEST(a_long_table_keeps_small_chances),
      TEST(weights_may_change_between_calls), TEST(edge_words_give_finite_values),
      TEST(bad_parameters_are_named));
