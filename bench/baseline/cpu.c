/* Plain C, libm and MPI, compiled with -O3 -march=native. */
#include "baseline/baseline.h"

#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    step step;
    share mine;
    uint64_t draw;
    double total;
    void *a, *b;
} state;

void baseline_fail(const char *what, const char *why)
{
    (void)fprintf(stderr, "the baseline failed in %s: %s\n", what, why);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static void *allocate(int64_t count, size_t size)
{
    void *memory = aligned_alloc(64, (size_t)count * size / 64 * 64 + 64);
    if (!memory)
        baseline_fail("aligned_alloc", "out of memory");
    return memset(memory, 0, (size_t)count * size);
}

static void done_already(step *self)
{
    (void)self;
}

static double total_of(step *self)
{
    return ((state *)self)->total;
}

static void close_state(step *self)
{
    free(((state *)self)->a);
    free(((state *)self)->b);
    free(self);
}

static state *start(share mine, void (*run)(step *))
{
    state *s = allocate(1, sizeof *s);
    *s = (state){.step = {run, done_already, total_of, close_state}, .mine = mine};
    return s;
}

enum { BLOCKS = 256, WORDS = 4 * BLOCKS };

/* A batch of Philox4x32-10 blocks, in a form that the compiler vectorises. */
static void philox(uint64_t draw, uint64_t first, uint32_t words[WORDS])
{
    for (uint64_t b = 0; b < BLOCKS; b++) {
        uint32_t x = (uint32_t)(first + b), y = (uint32_t)((first + b) >> 32), z = (uint32_t)draw,
                 w = 0;
#pragma GCC unroll 10
        for (uint32_t round = 0; round < 10; round++) {
            const uint64_t left = x * UINT64_C(0xd2511f53), right = z * UINT64_C(0xcd9e8d57);
            x = (uint32_t)(right >> 32) ^ y ^ (BENCH_SEED + round * 0x9e3779b9U);
            z = (uint32_t)(left >> 32) ^ w ^ (round * 0xbb67ae85U);
            y = (uint32_t)right;
            w = (uint32_t)left;
        }
        memcpy(&words[4 * b], (uint32_t[]){x, y, z, w}, 4 * sizeof *words);
    }
}

static void normals(uint64_t draw, int64_t first, float z[WORDS])
{
    uint32_t words[WORDS];
    philox(draw, (uint64_t)first / 4, words);
    for (int i = 0; i < WORDS; i += 2) {
        const float radius = sqrtf(-2 * logf(((float)words[i] + 0.5F) * 0x1p-32F));
        sincosf((float)words[i + 1] * (0x1p-31F * (float)M_PI), &z[i + 1], &z[i]);
        z[i] *= radius;
        z[i + 1] *= radius;
    }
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
