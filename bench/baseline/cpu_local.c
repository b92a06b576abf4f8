/* Single operations. */
#include "baseline/cpu.h"

static double sum_of_floats(step *self)
{
    const state *s = (state *)self;
    double sum = 0;
    for (int64_t i = 0; i < s->mine.count; i++)
        sum += ((const float *)s->c)[i];
    return sum;
}

/* The result is an array of floats, with room for a last, whole batch of random ones. */
static state *start_floats(share mine, void (*run)(step *))
{
    state *s = start(mine, run);
    s->c = allocate(mine.count + WORDS, sizeof(float));
    s->step.result = sum_of_floats;
    return s;
}

static void run_uniform(step *self)
{
    state *s = (state *)self;
    for (int64_t done = 0; done < s->mine.count; done += WORDS) {
        uint32_t words[WORDS];
        philox(s->draw, (uint64_t)(s->mine.first + done) / 4, words);
        for (int i = 0; i < WORDS; i++)
            ((float *)s->c)[done + i] = (float)(int32_t)(words[i] >> 8) * 0x1p-24F;
    }
    s->draw++;
}

step *cpu_rng_uniform(share mine)
{
    return &start_floats(mine, run_uniform)->step;
}

static void run_normal(step *self)
{
    state *s = (state *)self;
    for (int64_t done = 0; done < s->mine.count; done += WORDS) {
        float z[WORDS];
        normals(s->draw, s->mine.first + done, z);
        for (int i = 0; i < WORDS; i++)
            ((float *)s->c)[done + i] = 0.5F + 2 * z[i];
    }
    s->draw++;
}

step *cpu_rng_normal(share mine)
{
    return &start_floats(mine, run_normal)->step;
}

static void run_dense(step *self)
{
    const state *s = (state *)self;
    const float *restrict a = s->a, *restrict b = s->b;
    float *restrict c = s->c;
    for (int64_t i = 0; i < s->mine.count; i++)
        c[i] = a[i] * b[i];
}

step *cpu_zip_dense(share mine)
{
    state *s = start_floats(mine, run_dense);
    float *a = s->a = allocate(mine.count, sizeof *a), *b = s->b = allocate(mine.count, sizeof *b);
    for (int64_t i = 0; i < mine.count; i++)
        a[i] = b[i] = (float)bench_pattern(i, 7);
    return &s->step;
}

static void run_push(step *self)
{
    const state *s = (state *)self;
    particle *all = s->a;
    for (int64_t i = 0; i < s->mine.count; i++)
        push_particle(&all[i], bench_field);
}

static void start_particles(const state *s)
{
    for (int64_t i = 0; i < s->mine.count; i++)
        ((particle *)s->a)[i] = (particle){.charge = (float)bench_pattern(i, 7)};
}

static double heights_after_one_push(step *self)
{
    const state *s = (state *)self;
    double sum = 0;
    start_particles(s);
    run_push(self);
    for (int64_t i = 0; i < s->mine.count; i++)
        sum += ((const particle *)s->a)[i].z;
    return sum;
}

step *cpu_zip_records(share mine)
{
    state *s = start(mine, run_push);
    s->a = allocate(mine.count, sizeof(particle));
    s->step.result = heights_after_one_push;
    start_particles(s);
    return &s->step;
}

static state *start_integers(share mine, void (*run)(step *), int period)
{
    state *s = start(mine, run);
    int32_t *x = s->a = allocate(mine.count, sizeof *x);
    for (int64_t i = 0; i < mine.count; i++)
        x[i] = bench_pattern(i, period);
    return s;
}

static void run_histogram(step *self)
{
    state *s = (state *)self;
    const int32_t *x = s->a;
    int64_t counts[HISTOGRAM_BINS] = {0};
    for (int64_t i = 0; i < s->mine.count; i++)
        if ((uint32_t)x[i] < HISTOGRAM_BINS)
            counts[x[i]]++;
    s->total = 0;
    for (int bin = 0; bin < HISTOGRAM_BINS; bin += 2)
        s->total += (double)counts[bin];
}

step *cpu_histogram(share mine)
{
    return &start_integers(mine, run_histogram, HISTOGRAM_BINS)->step;
}

static void run_scan(step *self)
{
    const state *s = (state *)self;
    const int32_t *restrict x = s->a;
    int32_t *restrict y = s->b, running = 0;
    for (int64_t i = 0; i < s->mine.count; i++)
        y[i] = running += x[i];
}

static double sum_of_scan(step *self)
{
    const state *s = (state *)self;
    double sum = 0;
    for (int64_t i = 0; i < s->mine.count; i++)
        sum += ((const int32_t *)s->b)[i];
    return sum;
}

step *cpu_scan(share mine)
{
    state *s = start_integers(mine, run_scan, 7);
    s->b = allocate(mine.count, sizeof(int32_t));
    s->step.result = sum_of_scan;
    return &s->step;
}
