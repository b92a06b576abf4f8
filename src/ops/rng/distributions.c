/* The distributions. Each checks its parameters, and describes its values. */
#include "ops/rng/fill.h"

#include <float.h>
#include <math.h>

#define INTEGERS .families = TT_INTEGERS, .types = "an integer type"
#define REALS .families = TT_REAL_FAMILY, .types = "f32 or f64"
#define FLOATS .families = TT_REAL_FAMILY | TT_COMPLEX_FAMILY, .types = "f32, f64, c64 or c128"
#define COUNTS .families = TT_INTEGERS | TT_REAL_FAMILY, .types = "an integer type, f32 or f64"

#define CALL(function, a, b) tt_chain_call(f->chain, TT_FN_##function, a, b, 0)
#define EACH_PART(part) for (int(part) = 0; (part) < f->parts; (part)++)

static bool is_single(const tt_fill *f)
{
    return f->real == TUTTI_F32;
}

static tt_ref f64(const tt_fill *f, double value)
{
    return tt_chain_fixed(f->chain, TUTTI_F64, (tt_word){.f64 = value});
}

static tt_ref number(const tt_fill *f, double value)
{
    return is_single(f) ? tt_chain_fixed(f->chain, TUTTI_F32, (tt_word){.f32 = (float)value})
                        : f64(f, value);
}

static tt_ref affine(const tt_fill *f, tt_ref x, double scale, double shift)
{
    if (scale != 1)
        x = CALL(mul, x, number(f, scale));
    return shift != 0 ? CALL(add, x, number(f, shift)) : x;
}

static double largest(const tt_fill *f)
{
    return is_single(f) ? (double)FLT_MAX : DBL_MAX;
}

/* The largest integer up to which `out` holds them all. */
static uint64_t largest_count(const tt_fill *f)
{
    const tutti_type type = f->out->type;
    if (tt_type_in(type, TT_REAL_FAMILY))
        return UINT64_C(1) << (is_single(f) ? FLT_MANT_DIG : DBL_MANT_DIG);
    return UINT64_MAX >> (64 - 8 * tt_size_of(type) + tt_type_in(type, TT_SIGNED_FAMILY));
}

static const char *type_name(const tt_fill *f)
{
    return tt_types[tt_part_type(f->out->type, 0)].name;
}

static tutti_status describe_bits(tt_fill *f, tt_ref value[2])
{
    if (tt_size_of(f->out->type) < 4)
        return tt_fail(TUTTI_ERR_ARGUMENT, "`out` is %s, and words have 32 or 64 bits",
                       type_name(f));
    return tt_fill_variates(
        f, tt_size_of(f->out->type) == 4 ? TT_VARIATE_WORD_32 : TT_VARIATE_WORD_64, value);
}

tutti_status tutti_rng_bits(tutti_recorder *rec, tutti_rng *rng, tutti_index index, tutti_view out)
{
    static const tt_distribution its = {"rng_bits", describe_bits, INTEGERS};
    return tt_fill_submit(rec, rng, &index, &out, &(tt_fill){.distribution = &its});
}

static tt_ref whole_number(const tt_fill *f, tutti_type type, tt_word value)
{
    return tt_chain_fixed(f->chain, type,
                          tt_size_of(type) == 4 ? (tt_word){.u32 = (uint32_t)value.u64} : value);
}

static tutti_status describe_integer(tt_fill *f, tt_ref value[2])
{
    const uint64_t top = largest_count(f);
    const int64_t bottom = tt_type_in(f->out->type, TT_SIGNED_FAMILY) ? ~(int64_t)top : 0;
    if (f->least > f->most || f->least < bottom || (f->most > 0 && (uint64_t)f->most > top))
        return tt_fail(TUTTI_ERR_ARGUMENT, "%lld to %lld is not a range of %s values",
                       (long long)f->least, (long long)f->most, type_name(f));
    const tt_word least = {.i64 = f->least}, bound = {.u64 = (uint64_t)f->most - least.u64 + 1};
    /* Short words are quicker while few of them are rejected. */
    const bool narrow = bound.u64 - 1 < 1 << 24 && f->rng->kind == TUTTI_RNG_PHILOX;
    TT_TRY(tt_fill_sample(f, narrow ? TT_SAMPLER_BELOW_32 : TT_SAMPLER_BELOW_64, 0,
                          whole_number(f, narrow ? TUTTI_U32 : TUTTI_U64, bound), value));
    *value = CALL(add, tt_chain_cast(f->chain, *value, f->real), whole_number(f, f->real, least));
    return TUTTI_OK;
}

tutti_status tutti_rng_integer(tutti_recorder *rec, tutti_rng *rng, tutti_index index,
                               int64_t least, int64_t most, tutti_view out)
{
    static const tt_distribution its = {"rng_integer", describe_integer, INTEGERS, .rejects = true};
    return tt_fill_submit(rec, rng, &index, &out,
                          &(tt_fill){.distribution = &its, .least = least, .most = most});
}

static double next_towards(const tt_fill *f, double from, double to)
{
    return is_single(f) ? (double)nextafterf((float)from, (float)to) : nextafter(from, to);
}

static tutti_status describe_uniform(tt_fill *f, tt_ref value[2])
{
    const double low = is_single(f) ? (double)(float)f->a : f->a,
                 high = is_single(f) ? (double)(float)f->b : f->b;
    if (!isfinite(low) || !isfinite(high) || low >= high)
        return tt_fail(TUTTI_ERR_ARGUMENT, "[%g, %g) is not a finite range with an %s in it", f->a,
                       f->b, type_name(f));
    TT_TRY(
        tt_fill_variates(f, is_single(f) ? TT_VARIATE_UNIFORM_32 : TT_VARIATE_UNIFORM_64, value));
    if (low == 0 && high == 1)
        return TUTTI_OK;
    /* A width that would overflow is taken in halves. Rounding may reach the end that is out. */
    const double halves = high - low > largest(f) ? 2 : 1;
    EACH_PART (part) {
        const tt_ref x = affine(
            f, affine(f, value[part], high / halves - low / halves, low / halves), halves, 0);
        value[part] =
            f->rng->kind == TUTTI_RNG_PHILOX
                ? CALL(min, x, number(f, next_towards(f, high, low)))
                : CALL(max, CALL(min, x, number(f, high)), number(f, next_towards(f, low, high)));
    }
    return TUTTI_OK;
}

tutti_status tutti_rng_uniform(tutti_recorder *rec, tutti_rng *rng, tutti_index index, double low,
                               double high, tutti_view out)
{
    static const tt_distribution its = {"rng_uniform", describe_uniform, FLOATS};
    return tt_fill_submit(rec, rng, &index, &out,
                          &(tt_fill){.distribution = &its, .a = low, .b = high});
}

static tutti_status describe_normal(tt_fill *f, tt_ref value[2])
{
    enum { MOST_DEVIATIONS = 9 };
    if (!(f->b >= 0 && fabs(f->a) + MOST_DEVIATIONS * f->b <= largest(f)))
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "a mean of %g and a deviation of %g do not give finite %s values", f->a,
                       f->b, type_name(f));
    TT_TRY(tt_fill_variates(f, is_single(f) ? TT_VARIATE_NORMAL_32 : TT_VARIATE_NORMAL_64, value));
    f->draw.draw.mean = f->a;
    f->draw.draw.deviation = f->b;
    if (f->rng->kind == TUTTI_RNG_PHILOX)
        EACH_PART (part)
            value[part] = affine(f, value[part], f->b, f->a);
    return TUTTI_OK;
}

tutti_status tutti_rng_normal(tutti_recorder *rec, tutti_rng *rng, tutti_index index, double mean,
                              double deviation, tutti_view out)
{
    static const tt_distribution its = {"rng_normal", describe_normal, FLOATS};
    return tt_fill_submit(rec, rng, &index, &out,
                          &(tt_fill){.distribution = &its, .a = mean, .b = deviation});
}

static tutti_status describe_lognormal(tt_fill *f, tt_ref value[2])
{
    TT_TRY(describe_normal(f, value));
    EACH_PART (part)
        value[part] = CALL(min, CALL(exp, value[part], 0), number(f, largest(f)));
    return TUTTI_OK;
}

tutti_status tutti_rng_lognormal(tutti_recorder *rec, tutti_rng *rng, tutti_index index,
                                 double mean, double deviation, tutti_view out)
{
    static const tt_distribution its = {"rng_lognormal", describe_lognormal, FLOATS};
    return tt_fill_submit(rec, rng, &index, &out,
                          &(tt_fill){.distribution = &its, .a = mean, .b = deviation});
}

static tutti_status positives(tt_fill *f, tt_ref value[2])
{
    return tt_fill_variates(f, is_single(f) ? TT_VARIATE_POSITIVE_32 : TT_VARIATE_POSITIVE_64,
                            value);
}

static tutti_status describe_exponential(tt_fill *f, tt_ref value[2])
{
    enum { MOST_MEANS = 46 };
    if (!(f->a > 0 && isfinite(f->a) && MOST_MEANS / f->a <= largest(f)))
        return tt_fail(TUTTI_ERR_ARGUMENT, "a rate of %g does not give finite, positive %s values",
                       f->a, type_name(f));
    TT_TRY(positives(f, value));
    EACH_PART (part)
        value[part] = affine(f, CALL(abs, CALL(log, value[part], 0), 0), 1 / f->a, 0);
    return TUTTI_OK;
}

tutti_status tutti_rng_exponential(tutti_recorder *rec, tutti_rng *rng, tutti_index index,
                                   double rate, tutti_view out)
{
    static const tt_distribution its = {"rng_exponential", describe_exponential, FLOATS};
    return tt_fill_submit(rec, rng, &index, &out, &(tt_fill){.distribution = &its, .a = rate});
}

/* Pi is rounded down, so that the angle stays short of the tangent's poles. */
static tutti_status describe_cauchy(tt_fill *f, tt_ref value[2])
{
    const double pi = is_single(f) ? 0x1.921fb4p1 : M_PI, most_scales = is_single(f) ? 2e7 : 2e16;
    if (!(f->b > 0 && fabs(f->a) + most_scales * f->b <= largest(f)))
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "a median of %g and a scale of %g do not give finite %s values", f->a, f->b,
                       type_name(f));
    TT_TRY(positives(f, value));
    EACH_PART (part)
        value[part] =
            affine(f, CALL(tan, affine(f, affine(f, value[part], 1, -0.5), pi, 0), 0), f->b, f->a);
    return TUTTI_OK;
}

tutti_status tutti_rng_cauchy(tutti_recorder *rec, tutti_rng *rng, tutti_index index, double median,
                              double scale, tutti_view out)
{
    static const tt_distribution its = {"rng_cauchy", describe_cauchy, FLOATS};
    return tt_fill_submit(rec, rng, &index, &out,
                          &(tt_fill){.distribution = &its, .a = median, .b = scale});
}

static tutti_status check_shape(const char *name, double shape)
{
    return shape >= 1e-100 && shape <= 1e100
               ? TUTTI_OK
               : tt_fail(TUTTI_ERR_ARGUMENT, "`%s` is %g; it must be 1e-100 to 1e100", name, shape);
}

/* In f32, values of a smaller shape would underflow too soon, and those of a larger one be coarse.
 */
static bool suits_f32(const tt_fill *f, double shape)
{
    return is_single(f) && shape >= 0.25 && shape <= 1e4;
}

static tutti_status describe_gamma(tt_fill *f, tt_ref value[2])
{
    TT_TRY(check_shape("shape", f->a));
    if (!(f->b > 0 && f->a * f->b <= largest(f)))
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "a shape of %g and a scale of %g do not give finite, positive %s values",
                       f->a, f->b, type_name(f));
    if (suits_f32(f, f->a) && f->b >= 1e-30 && f->b <= 1e30)
        return tt_fill_sample(f, TT_SAMPLER_GAMMA_32, number(f, f->a), number(f, f->b), value);
    TT_TRY(tt_fill_sample(f, TT_SAMPLER_GAMMA_64, f64(f, f->a), f64(f, f->b), value));
    *value = CALL(min, *value, f64(f, largest(f)));
    return TUTTI_OK;
}

tutti_status tutti_rng_gamma(tutti_recorder *rec, tutti_rng *rng, tutti_index index, double shape,
                             double scale, tutti_view out)
{
    static const tt_distribution its = {"rng_gamma", describe_gamma, REALS, .rejects = true};
    return tt_fill_submit(rec, rng, &index, &out,
                          &(tt_fill){.distribution = &its, .a = shape, .b = scale});
}

static tutti_status describe_beta(tt_fill *f, tt_ref value[2])
{
    TT_TRY(check_shape("a", f->a));
    TT_TRY(check_shape("b", f->b));
    if (suits_f32(f, f->a) && suits_f32(f, f->b))
        return tt_fill_sample(f, TT_SAMPLER_BETA_32, number(f, f->a), number(f, f->b), value);
    return tt_fill_sample(f, TT_SAMPLER_BETA_64, f64(f, f->a), f64(f, f->b), value);
}

tutti_status tutti_rng_beta(tutti_recorder *rec, tutti_rng *rng, tutti_index index, double a,
                            double b, tutti_view out)
{
    static const tt_distribution its = {"rng_beta", describe_beta, REALS, .rejects = true};
    return tt_fill_submit(rec, rng, &index, &out, &(tt_fill){.distribution = &its, .a = a, .b = b});
}

static tutti_status describe_poisson(tt_fill *f, tt_ref value[2])
{
    if (!(f->a >= 0 && f->a <= 1e15))
        return tt_fail(TUTTI_ERR_ARGUMENT, "`mean` is %g; it must be 0 to 1e15", f->a);
    if (tt_type_in(f->out->type, TT_INTEGERS) && tt_poisson_limit(f->a) > (double)largest_count(f))
        return tt_fail(TUTTI_ERR_ARGUMENT, "counts with a mean of %g may not fit in %s", f->a,
                       type_name(f));
    if (f->a <= TT_MOST_TABLED_MEAN)
        return tt_fill_by_poisson_table(f, f->a, value);
    return tt_fill_sample(f, TT_SAMPLER_POISSON, f64(f, f->a), f64(f, sqrt(f->a)), value);
}

tutti_status tutti_rng_poisson(tutti_recorder *rec, tutti_rng *rng, tutti_index index, double mean,
                               tutti_view out)
{
    static const tt_distribution its = {"rng_poisson", describe_poisson, COUNTS, .rejects = true,
                                        .has_table = true};
    return tt_fill_submit(rec, rng, &index, &out, &(tt_fill){.distribution = &its, .a = mean});
}

static tutti_status describe_discrete(tt_fill *f, tt_ref value[2])
{
    if (f->most > 0 && (uint64_t)f->most - 1 > largest_count(f))
        return tt_fail(TUTTI_ERR_ARGUMENT, "the numbers below %lld do not fit in %s",
                       (long long)f->most, type_name(f));
    return tt_fill_by_weights(f, f->weights, f->most, value);
}

tutti_status tutti_rng_discrete(tutti_recorder *rec, tutti_rng *rng, tutti_index index,
                                const double *weights, int64_t count, tutti_view out)
{
    static const tt_distribution its = {"rng_discrete", describe_discrete, COUNTS,
                                        .has_table = true};
    return tt_fill_submit(rec, rng, &index, &out,
                          &(tt_fill){.distribution = &its, .weights = weights, .most = count});
}
