/* Whole steps. */
#include "baseline/cpu.h"

#include <mpi.h>
#include <stdio.h>

void baseline_fail(const char *what, const char *why)
{
    (void)fprintf(stderr, "the baseline failed in %s: %s\n", what, why);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static void run_monte_carlo(step *self)
{
    state *s = (state *)self;
    double total = 0;
    for (int64_t done = 0; done < s->mine.count; done += WORDS) {
        float z[WORDS], sum = 0;
        normals(s->draw, s->mine.first + done, z);
        for (int i = 0; i < WORDS && done + i < s->mine.count; i++) {
            const float gain = 100 * expf(0.03F + 0.2F * z[i]) - 100;
            sum += (gain + fabsf(gain)) / 2; /* its positive part, with no branch to mispredict */
        }
        total += sum;
    }
    s->draw++;
    MPI_Allreduce(&total, &s->total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

step *cpu_monte_carlo(share mine)
{
    return &start(mine, run_monte_carlo)->step;
}

static void run_plain_sum(step *self)
{
    enum { LANES = 32 };
    state *s = (state *)self;
    const double *x = s->a;
    double lane[LANES] = {0}, total = 0;
    int64_t i = 0;
    for (; i + LANES <= s->mine.count; i += LANES)
        for (int k = 0; k < LANES; k++)
            lane[k] += x[i + k];
    for (int k = 0; k < LANES; k++)
        total += lane[k] + (i + k < s->mine.count ? x[i + k] : 0);
    MPI_Allreduce(&total, &s->total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

step *cpu_plain_sum(share mine)
{
    state *s = start(mine, run_plain_sum);
    double *x = s->a = allocate(mine.count, sizeof *x);
    for (int64_t i = 0; i < mine.count; i++)
        x[i] = sin((double)(mine.first + i));
    return &s->step;
}

void fill_with_ones(float *values, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        values[i] = 1;
}

static void run_bucket(step *self)
{
    const state *s = (state *)self;
    const int64_t each = s->mine.size, pitch = bucket_pitch(each);
    fill_with_ones(s->a, BUCKET_OPS * pitch);
    for (int64_t k = 0; k < BUCKET_OPS; k++)
        MPI_Allreduce((float *)s->a + k * pitch, (float *)s->b + k * pitch, (int)each, MPI_FLOAT,
                      MPI_SUM, MPI_COMM_WORLD);
}

static double sum_of_bucket(step *self)
{
    const state *s = (state *)self;
    double sum = 0;
    for (int64_t i = 0; i < BUCKET_OPS * bucket_pitch(s->mine.size); i++)
        sum += ((const float *)s->b)[i];
    return sum;
}

step *cpu_bucket(share mine)
{
    state *s = start(mine, run_bucket);
    s->step.result = sum_of_bucket;
    s->a = allocate(BUCKET_OPS * bucket_pitch(mine.size), sizeof(float));
    s->b = allocate(BUCKET_OPS * bucket_pitch(mine.size), sizeof(float));
    return &s->step;
}

/* `a` and `b` hold the allreduce's elements, and then the others. */
static void run_overlap(step *self)
{
    const state *s = (state *)self;
    const float *restrict x = (float *)s->a + s->mine.size;
    float *restrict y = (float *)s->b + s->mine.size;
    MPI_Allreduce(s->a, s->b, (int)s->mine.size, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    for (int64_t i = 0; i < s->mine.beside; i++)
        y[i] = 2 * x[i] + 1;
}

static double check_overlap(step *self)
{
    return overlap_result(((state *)self)->b, ((state *)self)->mine);
}

step *cpu_overlap(share mine)
{
    state *s = start(mine, run_overlap);
    s->step.result = check_overlap;
    s->a = allocate(mine.size + mine.beside, sizeof(float));
    s->b = allocate(mine.size + mine.beside, sizeof(float));
    fill_with_ones(s->a, mine.size + mine.beside);
    return &s->step;
}

double overlap_result(const float *values, share mine)
{
    double sums[2] = {0, 0};
    for (int64_t i = 0; i < mine.size + mine.beside; i++)
        sums[i >= mine.size] += values[i];
    return sums[0] + sums[1] / (double)mine.beside;
}
