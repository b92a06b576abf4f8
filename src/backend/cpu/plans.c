#include "backend/cpu/plans.h"

#include <fftw3.h>
#include <pthread.h>
#include <string.h>

enum { MOST_PLANS = 64 };

/* FFTW's planner is one for the process, and is not thread-safe. */
static pthread_mutex_t planner = PTHREAD_MUTEX_INITIALIZER;

static bool is_single(const tt_fftw_plan *plan)
{
    return tt_types[plan->key.in].value == TUTTI_F32;
}

/* Calls FFTW's function of the plan's precision. */
#define FFTW(plan, function, ...)                                                                  \
    (is_single(plan) ? fftwf_##function(__VA_ARGS__) : fftw_##function(__VA_ARGS__))
#define PLAN(plan, function, ...)                                                                  \
    (is_single(plan) ? (void *)fftwf_##function(__VA_ARGS__) : (void *)fftw_##function(__VA_ARGS__))

static void destroy_plan(tt_cached_plan *cached)
{
    tt_fftw_plan *plan = (tt_fftw_plan *)cached;
    if (plan->plan)
        FFTW(plan, destroy_plan, plan->plan);
    free(plan->tile[TT_IN]);
    free(plan->tile[TT_OUT]);
    free(plan);
}

static void *ask_fftw(const tt_fftw_plan *plan, unsigned flags)
{
    const tt_plan_key *key = &plan->key;
    const int64_t stride = key->pitch ? key->pitch : 1;
    const fftw_iodim64 line = {key->length, stride, stride},
                       batch = {key->lines, key->pitch ? 1 : tt_plan_elements(key, TT_IN),
                                key->pitch ? 1 : tt_plan_elements(key, TT_OUT)};
    void *in = plan->tile[TT_IN], *out = plan->tile[TT_OUT];
    if (key->in == key->out)
        return PLAN(plan, plan_guru64_dft, 1, &line, 1, &batch, in, out, (int)key->direction,
                    flags);
    return key->direction == TUTTI_FFT_FORWARD
               ? PLAN(plan, plan_guru64_dft_r2c, 1, &line, 1, &batch, in, out, flags)
               : PLAN(plan, plan_guru64_dft_c2r, 1, &line, 1, &batch, in, out, flags);
}

static tutti_status make_plan(tt_cpu *cpu, tt_fftw_plan *plan)
{
    static const unsigned efforts[] = {FFTW_ESTIMATE, FFTW_MEASURE, FFTW_PATIENT, FFTW_EXHAUSTIVE};
    const unsigned flags = efforts[cpu->fftw_effort];
    for (int side = TT_IN; side <= TT_OUT; side++) {
        plan->bytes[side] = tt_plan_elements(&plan->key, side) *
                            tt_max(plan->key.lines, plan->key.pitch) *
                            tt_size_of((tutti_type)(side ? plan->key.out : plan->key.in));
        plan->tile[side] =
            aligned_alloc(TT_CACHE_LINE, (size_t)tt_round_up(plan->bytes[side], TT_CACHE_LINE));
        if (!plan->tile[side])
            return tt_out_of_memory("an FFT plan");
        plan->cached.bytes += plan->bytes[side];
    }
    if (cpu->fftw_wisdom)
        TT_TRY(tt_wisdom_read(cpu->fftw_wisdom));
    plan->plan = cpu->fftw_wisdom ? ask_fftw(plan, flags | FFTW_WISDOM_ONLY) : NULL;
    const bool known = plan->plan != NULL;
    if (!known)
        plan->plan = ask_fftw(plan, flags);
    if (!plan->plan)
        return tt_out_of_memory("an FFT plan");
    /* A last tile leaves lines unused, which must not hold numbers that are slow to compute with.
     */
    if (plan->key.lines > 1)
        memset(plan->tile[TT_IN], 0, (size_t)plan->bytes[TT_IN]);
    return cpu->fftw_wisdom && !known ? tt_wisdom_write(cpu->fftw_wisdom) : TUTTI_OK;
}

tutti_status tt_plan_hold(tt_cpu *cpu, const tt_plan_key *key, tt_fftw_plan **held)
{
    *held = tt_plan_cache_hold(&cpu->plans, key, sizeof *key);
    if (*held)
        return TUTTI_OK;
    tt_fftw_plan *plan = calloc(1, sizeof *plan);
    if (!plan)
        return tt_out_of_memory("an FFT plan");
    plan->key = *key;
    plan->cached = (tt_cached_plan){.key = &plan->key, .destroy = destroy_plan};
    pthread_mutex_lock(&planner);
    tutti_status status = tt_plan_cache_make_room(&cpu->plans, MOST_PLANS);
    if (status == TUTTI_OK)
        status = make_plan(cpu, plan);
    if (status == TUTTI_OK)
        tt_plan_cache_add(&cpu->plans, &(*held = plan)->cached);
    else
        destroy_plan(&plan->cached);
    pthread_mutex_unlock(&planner);
    return status;
}

void tt_plan_run(const tt_fftw_plan *plan, void *in, void *out)
{
    if (plan->key.in == plan->key.out)
        FFTW(plan, execute_dft, plan->plan, in, out);
    else if (plan->key.direction == TUTTI_FFT_FORWARD)
        FFTW(plan, execute_dft_r2c, plan->plan, in, out);
    else
        FFTW(plan, execute_dft_c2r, plan->plan, in, out);
}

void tt_plans_forget(tt_cpu *cpu)
{
    pthread_mutex_lock(&planner);
    tt_plan_cache_free(&cpu->plans);
    pthread_mutex_unlock(&planner);
}

const char *tt_fftw_version(void)
{
    return fftw_version;
}
