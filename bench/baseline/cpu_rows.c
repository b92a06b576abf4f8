/* Transforms of rows: FFTW, and a vectorised loop between its calls. */
#include "baseline/cpu.h"
#include "steps/rows.h"

#include <fftw3.h>
#include <mpi.h>

typedef struct {
    state base; /* `a` is the input, `b` the filter with each number twice, and `c` the output */
    rows_check *check;
    void *forward, *inverse;
} rows;

static void *plan(share mine, void *in, void *out, int sign)
{
    const fftw_iodim64 row = {mine.length, 1, 1},
                       batch = {mine.count / mine.length, mine.length, mine.length};
    void *made =
        mine.f64 ? (void *)fftw_plan_guru64_dft(1, &row, 1, &batch, in, out, sign, FFTW_MEASURE)
                 : (void *)fftwf_plan_guru64_dft(1, &row, 1, &batch, in, out, sign, FFTW_MEASURE);
    if (!made)
        baseline_fail("FFTW", "it made no plan");
    return made;
}

static void execute(share mine, void *made)
{
    if (mine.f64)
        fftw_execute(made);
    else
        fftwf_execute(made);
}

enum { LANES = 64, STRETCH = 64 * LANES };

/* The sum of squares reads whole stretches, so the output ends in zeros. */
#define DEFINE_LOOPS(real)                                                                         \
    static void multiply_##real(real *restrict y, const real *restrict gain, share mine)           \
    {                                                                                              \
        for (int64_t row = 0; row < 2 * mine.count; row += 2 * mine.length)                        \
            for (int64_t j = 0; j < 2 * mine.length; j++)                                          \
                y[row + j] *= gain[j];                                                             \
    }                                                                                              \
                                                                                                   \
    static double squares_##real(const real *y, int64_t count)                                     \
    {                                                                                              \
        double total = 0;                                                                          \
        for (int64_t done = 0; done < count; done += STRETCH) {                                    \
            real lane[LANES] = {0};                                                                \
            for (int64_t i = done; i < done + STRETCH; i += LANES)                                 \
                for (int k = 0; k < LANES; k++)                                                    \
                    lane[k] += y[i + k] * y[i + k];                                                \
            for (int k = 0; k < LANES; k++)                                                        \
                total += lane[k];                                                                  \
        }                                                                                          \
        return total;                                                                              \
    }

DEFINE_LOOPS(float)
DEFINE_LOOPS(double)

static void run_fft(step *self)
{
    execute(((state *)self)->mine, ((rows *)self)->forward);
}

static void run_filter(step *self)
{
    state *s = (state *)self;
    run_fft(self);
    if (s->mine.f64)
        multiply_double(s->c, s->b, s->mine);
    else
        multiply_float(s->c, s->b, s->mine);
    execute(s->mine, ((rows *)self)->inverse);
    const double energy = s->mine.f64 ? squares_double(s->c, 2 * s->mine.count)
                                      : squares_float(s->c, 2 * s->mine.count);
    MPI_Allreduce(&energy, &s->total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void double_normals(uint64_t draw, int64_t first, double z[WORDS / 2])
{
    uint32_t words[WORDS];
    int64_t wide[WORDS / 2];
    philox(draw, (uint64_t)first / 2, words);
    memcpy(wide, words, sizeof wide);
    for (int i = 0; i < WORDS / 2; i += 2) {
        const double radius = sqrt(-2 * log(((double)(wide[i] & INT64_MAX) + 0.5) * 0x1p-63));
        sincos((double)wide[i + 1] * (0x1p-63 * M_PI), &z[i + 1], &z[i]);
        z[i] *= radius;
        z[i + 1] *= radius;
    }
}

static void run_spectral(step *self)
{
    state *s = (state *)self;
    const int64_t first = 2 * s->mine.first, count = 2 * s->mine.count;
    if (s->mine.f64)
        for (int64_t done = 0; done < count; done += WORDS / 2)
            double_normals(s->draw, first + done, (double *)s->c + done);
    else
        for (int64_t done = 0; done < count; done += WORDS)
            normals(s->draw, first + done, (float *)s->c + done);
    memset((char *)s->c + (size_t)count * real_size(s->mine), 0, WORDS * sizeof(float));
    s->draw++;
    run_filter(self);
}

static double error_of(step *self)
{
    const state *s = (state *)self;
    return ((rows *)self)->check(s->mine, s->c, s->total);
}

static void close_rows(step *self)
{
    const rows *r = (rows *)self;
    if (r->base.mine.f64) {
        fftw_destroy_plan(r->forward);
        fftw_destroy_plan(r->inverse);
    } else {
        fftwf_destroy_plan(r->forward);
        fftwf_destroy_plan(r->inverse);
    }
    close_state(self);
}

static rows *start_rows(share mine, void (*run)(step *), rows_check *check)
{
    rows *r = allocate(1, sizeof *r);
    r->base = (state){.step = {run, done_already, error_of, close_rows}, .mine = mine};
    r->base.c = allocate(2 * mine.count + STRETCH, real_size(mine));
    r->check = check;
    return r;
}

/* Planning overwrites the arrays, so the input comes after it. */
static void plan_from_input(rows *r)
{
    state *s = &r->base;
    s->a = allocate(2 * s->mine.count, real_size(s->mine));
    r->forward = plan(s->mine, s->a, s->c, FFTW_FORWARD);
    void *input = rows_input(s->mine);
    memcpy(s->a, input, 2 * (size_t)s->mine.count * real_size(s->mine));
    free(input);
}

static void plan_filter(rows *r)
{
    state *s = &r->base;
    const size_t size = real_size(s->mine);
    char *once = rows_filter(s->mine), *twice = s->b = allocate(2 * s->mine.length, size);
    for (size_t j = 0; j < 2 * (size_t)s->mine.length; j++)
        memcpy(twice + j * size, once + j / 2 * size, size);
    free(once);
    r->inverse = plan(s->mine, s->c, s->c, FFTW_BACKWARD);
}

step *cpu_spectral(share mine)
{
    rows *r = start_rows(mine, run_spectral, check_spectral);
    r->forward = plan(mine, r->base.c, r->base.c, FFTW_FORWARD);
    plan_filter(r);
    return &r->base.step;
}

step *cpu_filter(share mine)
{
    rows *r = start_rows(mine, run_filter, check_filter);
    plan_from_input(r);
    plan_filter(r);
    return &r->base.step;
}

step *cpu_fft(share mine)
{
    rows *r = start_rows(mine, run_fft, check_fft);
    plan_from_input(r);
    return &r->base.step;
}
