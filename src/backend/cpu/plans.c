#include "backend/cpu/plans.h"

#include <fftw3.h>
#include <pthread.h>
#include <string.h>

enum { MOST_PLANS = 64 };

/* FFTW's planner is one for the process, and is not thread-safe. */
static pthread_mutex_t planner = PTHREAD_MUTEX_INITIALIZER;

static bool is_single(const tt_cpu_plan *plan)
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
    tt_cpu_plan *plan = (tt_cpu_plan *)cached;
    if (plan->plan)
        FFTW(plan, destroy_plan, plan->plan);
    free(plan->lanes);
    free(plan->plane.at);
    free(plan->tile[TT_IN]);
    free(plan->tile[TT_OUT]);
    free(plan);
}

static void *ask_fftw(const tt_cpu_plan *plan, unsigned flags)
{
    const tt_plan_key *key = &plan->key;
    const fftw_iodim64 line = {key->length, key->side[TT_IN].stride, key->side[TT_OUT].stride},
                       batch = {key->lines, key->side[TT_IN].distance, key->side[TT_OUT].distance};
    void *in = plan->tile[TT_IN] + key->side[TT_IN].misalignment,
         *out = key->in_place ? in : plan->tile[TT_OUT] + key->side[TT_OUT].misalignment;
    flags |= key->kind == TT_FFTW_ON_MEMORY ? FFTW_PRESERVE_INPUT : 0;
    if (key->in == key->out)
        return PLAN(plan, plan_guru64_dft, 1, &line, 1, &batch, in, out, (int)key->direction,
                    flags);
    return key->direction == TUTTI_FFT_FORWARD
               ? PLAN(plan, plan_guru64_dft_r2c, 1, &line, 1, &batch, in, out, flags)
               : PLAN(plan, plan_guru64_dft_c2r, 1, &line, 1, &batch, in, out, flags);
}

/* FFTW has one piece of code for each short length, so there is nothing to time, and a plan for
 * memory needs no arrays. */
static bool is_guessed(const tt_plan_key *key)
{
    return key->kind == TT_FFTW_ON_MEMORY && key->length <= TT_SHORT_LINE;
}

static tutti_status make_tiles(tt_cpu_plan *plan)
{
    const tt_plan_key *key = &plan->key;
    for (int side = TT_IN; side <= TT_OUT; side++) {
        plan->bytes[side] = is_guessed(key) ? 0 : tt_plan_span(key, side);
        plan->tile[side] = aligned_alloc(
            TT_CACHE_LINE, (size_t)tt_round_up(plan->bytes[side] + TT_CACHE_LINE, TT_CACHE_LINE));
        if (!plan->tile[side])
            return tt_out_of_memory("an FFT plan");
        plan->cached.bytes += plan->bytes[side];
    }
    return TUTTI_OK;
}

static void drop_tiles(tt_cpu_plan *plan)
{
    for (int side = TT_IN; side <= TT_OUT; side++) {
        free(plan->tile[side]);
        plan->tile[side] = NULL;
        plan->bytes[side] = 0;
    }
}

static tutti_status plan_in_lanes(const tt_cpu *cpu, tt_cpu_plan *plan)
{
    const tt_plan_key *key = &plan->key;
    const tt_transform transform = {(tutti_type)key->in, (tutti_type)key->out,
                                    (tutti_fft_direction)key->direction};
    TT_TRY(tt_lanes_plan_make(&transform, key->length, cpu->loops.fft->vector_bytes, &plan->lanes));
    plan->cached.bytes += plan->lanes->bytes;
    return TUTTI_OK;
}

static tutti_status plan_with_fftw(const tt_cpu *cpu, tt_cpu_plan *plan)
{
    static const unsigned efforts[] = {FFTW_ESTIMATE, FFTW_MEASURE, FFTW_PATIENT, FFTW_EXHAUSTIVE};
    const unsigned flags = is_guessed(&plan->key) ? FFTW_ESTIMATE : efforts[cpu->fftw_effort];
    if (cpu->fftw_wisdom)
        TT_TRY(tt_wisdom_read(cpu->fftw_wisdom));
    plan->plan = cpu->fftw_wisdom ? ask_fftw(plan, flags | FFTW_WISDOM_ONLY) : NULL;
    const bool known = plan->plan != NULL;
    if (!known)
        plan->plan = ask_fftw(plan, flags);
    if (!plan->plan)
        return tt_out_of_memory("an FFT plan");
    if (plan->key.kind == TT_FFTW_ON_MEMORY)
        drop_tiles(plan);
    /* A last tile leaves lines unused, which must not hold numbers that are slow to compute with.
     */
    if (plan->key.kind == TT_FFTW_ON_TILES && plan->key.lines > 1)
        memset(plan->tile[TT_IN], 0, (size_t)plan->bytes[TT_IN]);
    return cpu->fftw_wisdom && !known ? tt_wisdom_write(cpu->fftw_wisdom) : TUTTI_OK;
}

tutti_status tt_plan_hold(tt_cpu *cpu, const tt_plan_key *key, tt_cpu_plan **held)
{
    *held = tt_plan_cache_hold(&cpu->plans, key, sizeof *key);
    if (*held)
        return TUTTI_OK;
    tt_cpu_plan *plan = calloc(1, sizeof *plan);
    if (!plan)
        return tt_out_of_memory("an FFT plan");
    plan->key = *key;
    plan->cached = (tt_cached_plan){.key = &plan->key, .destroy = destroy_plan};
    pthread_mutex_lock(&planner);
    tutti_status status = tt_plan_cache_make_room(&cpu->plans, MOST_PLANS);
    if (status == TUTTI_OK)
        status = make_tiles(plan);
    if (status == TUTTI_OK)
        status = key->kind == TT_IN_LANES ? plan_in_lanes(cpu, plan) : plan_with_fftw(cpu, plan);
    if (status == TUTTI_OK)
        tt_plan_cache_add(&cpu->plans, &(*held = plan)->cached);
    else
        destroy_plan(&plan->cached);
    pthread_mutex_unlock(&planner);
    return status;
}

void tt_plan_run(const tt_cpu_plan *plan, void *in, void *out)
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
