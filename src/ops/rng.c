/* Generators, and fills described as chains. */
#include "ops/check.h"

#include <float.h>
#include <math.h>

tutti_status tutti_rng_create(tutti_comm *comm, tutti_rng_kind kind, uint64_t seed,
                              tutti_rng **result)
{
    TT_REQUIRE(comm);
    TT_REQUIRE(result);
    if (kind != TUTTI_RNG_PHILOX)
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "tutti_rng_create: `kind` is %d, which is not a tutti_rng_kind", (int)kind);
    tutti_rng *rng = malloc(sizeof *rng);
    if (!rng)
        return tt_out_of_memory("a generator");
    *rng = (tutti_rng){.seed = seed, .holders = 1, .recorder = comm->session->recorder};
    *result = rng;
    return TUTTI_OK;
}

tutti_status tutti_rng_seed(tutti_rng *rng, uint64_t seed)
{
    TT_REQUIRE(rng);
    if (rng->pending)
        return tt_fail(TUTTI_ERR_STATE, "tutti_rng_seed: the open group or recording has a fill of "
                                        "this generator; end it first");
    rng->seed = seed;
    rng->draw = 0;
    return TUTTI_OK;
}

void tutti_rng_destroy(tutti_rng *rng)
{
    if (rng)
        tt_rng_release(rng);
}

tutti_index tutti_by_range(tutti_range range)
{
    return (tutti_index){.kind = TUTTI_INDEX_RANGE, .range = range};
}

tutti_index tutti_by_box(void)
{
    return (tutti_index){.kind = TUTTI_INDEX_BOX};
}

/* A fill under construction. */
typedef struct {
    tt_chain *chain;
    tutti_type real; /* f32 or f64 */
    int key, parts;
    tt_ref position;
    double a, b; /* the distribution's parameters */
} fill;

static tt_ref variate(const fill *f, tt_variate single, tt_variate twice, int part)
{
    return tt_chain_random(f->chain, f->real == TUTTI_F32 ? single : twice, f->key, f->position,
                           part, f->parts);
}

static tt_ref number(const fill *f, double value)
{
    return tt_chain_fixed(f->chain, f->real,
                          f->real == TUTTI_F32 ? (tt_word){.f32 = (float)value}
                                               : (tt_word){.f64 = value});
}

static tt_ref affine(const fill *f, tt_ref x, double scale, double shift)
{
    if (scale != 1)
        x = tt_chain_call(f->chain, TT_FN_mul, x, number(f, scale), 0);
    return shift != 0 ? tt_chain_call(f->chain, TT_FN_add, x, number(f, shift), 0) : x;
}

static double largest(const fill *f)
{
    return f->real == TUTTI_F32 ? (double)FLT_MAX : DBL_MAX;
}

static tutti_status uniform(const fill *f, tt_ref value[2])
{
    const bool single = f->real == TUTTI_F32;
    const double low = single ? (double)(float)f->a : f->a,
                 high = single ? (double)(float)f->b : f->b;
    if (!isfinite(low) || !isfinite(high) || low >= high)
        return tt_fail(TUTTI_ERR_ARGUMENT, "[%g, %g) is not a finite range with an %s in it", f->a,
                       f->b, tt_types[f->real].name);
    for (int part = 0; part < f->parts; part++)
        value[part] = variate(f, TT_VARIATE_UNIFORM_32, TT_VARIATE_UNIFORM_64, part);
    for (int part = 0; part < f->parts && (low != 0 || high != 1); part++) {
        /* A width that would overflow is taken in halves. Rounding may reach `high`, which is out.
         */
        const double halves = high - low > largest(f) ? 2 : 1;
        const tt_ref x = affine(
            f, affine(f, value[part], high / halves - low / halves, low / halves), halves, 0);
        const double last =
            single ? (double)nextafterf((float)high, (float)low) : nextafter(high, low);
        value[part] = tt_chain_call(f->chain, TT_FN_min, x, number(f, last), 0);
    }
    return TUTTI_OK;
}

static tutti_status normal(const fill *f, tt_ref value[2])
{
    enum { MOST_DEVIATIONS = 9 };
    if (!(f->b >= 0 && fabs(f->a) + MOST_DEVIATIONS * f->b <= largest(f)))
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "a mean of %g and a deviation of %g do not give finite %s values", f->a,
                       f->b, tt_types[f->real].name);
    for (int part = 0; part < f->parts; part++)
        value[part] = variate(f, TT_VARIATE_NORMAL_32, TT_VARIATE_NORMAL_64, part);
    for (int part = 0; part < f->parts; part++)
        value[part] = affine(f, value[part], f->b, f->a);
    return TUTTI_OK;
}

static tutti_status position_of(tt_chain *chain, const tutti_index *index, const tt_buffer *out,
                                tt_ref *position)
{
    if (index->kind == TUTTI_INDEX_BOX) {
        *position = tt_chain_global_index(chain, &out->view);
        return TUTTI_OK;
    }
    if (index->kind != TUTTI_INDEX_RANGE)
        return tt_fail(TUTTI_ERR_ARGUMENT, "`index` must come from a tutti_by_* function");
    const tutti_range *range = &index->range;
    if (range->count != out->footprint.count || range->begin < 0 || range->begin > TT_MAX_SPAN)
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "the range has %lld indices from %lld on, and `out` has %lld elements",
                       (long long)range->count, (long long)range->begin,
                       (long long)out->footprint.count);
    int64_t weight[TUTTI_MAX_AXES] = {0}, next = 1;
    for (int a = out->view.axes - 1; a >= 0; next *= out->view.axis[a--].extent)
        weight[a] = next;
    *position = tt_chain_index(chain, range->begin, weight);
    return TUTTI_OK;
}

typedef tutti_status distribution(const fill *f, tt_ref value[2]);

static tutti_status describe(tutti_recorder *rec, tutti_rng *rng, const tutti_index *index,
                             distribution *draw, fill *f, const tutti_view *view)
{
    tt_buffer out;
    tt_ref value[2] = {0, 0};
    if (!rng || rng->recorder != rec)
        return tt_fail(TUTTI_ERR_ARGUMENT, "`rng` is %s",
                       rng ? "from another communicator" : "NULL");
    TT_TRY(tt_check_view(rec, view, "out", TT_WRITTEN, &out));
    if (!tt_type_in(view->type, TT_REAL_FAMILY | TT_COMPLEX_FAMILY))
        return tt_fail(TUTTI_ERR_ARGUMENT, "`out` is %s; it must be f32, f64, c64 or c128",
                       tt_types[view->type].name);
    f->chain = &rec->chain;
    f->real = tt_types[view->type].value;
    f->parts = tt_parts_of(view->type);
    tt_chain_start(f->chain, view);
    f->key = tt_chain_scalar(f->chain, &(tt_scalar){.kind = TT_SCALAR_SEED, .rng = rng});
    (void)tt_chain_scalar(
        f->chain, &(tt_scalar){.kind = TT_SCALAR_DRAW, .rng = rng, .value.u64 = rng->pending});
    TT_TRY(position_of(f->chain, index, &out, &f->position));
    TT_TRY(draw(f, value));
    tt_chain_store(f->chain, tt_chain_operand(f->chain, view, TT_ELEMENTS), value, 0);
    TT_TRY(tt_chain_finish(f->chain));
    return tt_recorder_is_open(rec) ? tt_program_count_fills(&rec->open, rng, 1) : TUTTI_OK;
}

static tutti_status submit(tutti_recorder *rec, const char *name, tutti_rng *rng,
                           const tutti_index *index, distribution *draw, fill f,
                           const tutti_view *out)
{
    if (!rec)
        return tt_fail(TUTTI_ERR_ARGUMENT, "tutti_%s: `rec` is NULL", name);
    tt_op op = {.kind = TT_OP_CHAIN, .site = tt_take_site(rec), .chain = &rec->chain};
    TT_TRY(tt_submit(rec, name, &op, describe(rec, rng, index, draw, &f, out)));
    rng->draw += !tt_recorder_is_open(rec);
    return TUTTI_OK;
}

tutti_status tutti_rng_uniform(tutti_recorder *rec, tutti_rng *rng, tutti_index index, double low,
                               double high, tutti_view out)
{
    return submit(rec, "rng_uniform", rng, &index, uniform, (fill){.a = low, .b = high}, &out);
}

tutti_status tutti_rng_normal(tutti_recorder *rec, tutti_rng *rng, tutti_index index, double mean,
                              double deviation, tutti_view out)
{
    return submit(rec, "rng_normal", rng, &index, normal, (fill){.a = mean, .b = deviation}, &out);
}
