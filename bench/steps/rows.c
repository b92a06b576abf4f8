/* The cases that transform rows of complex points. */
#include "steps/rows.h"

#include "baseline/baseline.h"
#include "steps/ours.h"

#include <stdlib.h>

enum { OUTPUT = 1, INPUT }; /* among a step's arrays */

static tutti_type point_type(share mine)
{
    return mine.f64 ? TUTTI_C128 : TUTTI_C64;
}

static tutti_view as_rows(share mine, tutti_view points)
{
    return tutti_view_reshape(points, 2, (int64_t[]){mine.count / mine.length, mine.length});
}

/* Makes the step's next array, and frees `host`. */
static void store(ours *o, tutti_type type, int64_t count, void *host)
{
    CHECK(tutti_upload(o->rec, host, array(o, type, count)));
    CHECK(tutti_wait(o->rec));
    free(host);
}

static double checked(step *self, rows_check *check)
{
    const ours *o = (ours *)self;
    void *output = cli_calloc(2 * o->mine.count, real_size(o->mine));
    double energy = 0;
    CHECK(tutti_download(o->rec, o->arrays[OUTPUT], output));
    CHECK(tutti_download(o->rec, o->total, &energy));
    CHECK(tutti_wait(o->rec));
    const double error = check(o->mine, output, energy);
    free(output);
    return error;
}

static double spectral_error(step *self)
{
    return checked(self, check_spectral);
}

static double filter_error(step *self)
{
    return checked(self, check_filter);
}

static double fft_error(step *self)
{
    return checked(self, check_fft);
}

static double no_error_expected(share mine, double *tolerance)
{
    (void)mine;
    *tolerance = 1;
    return 0;
}

static ours *start_rows(tutti_comm *comm, share mine, double (*error)(step *))
{
    ours *o = start(comm, mine);
    o->step.result = error;
    (void)array(o, point_type(mine), mine.count);
    return o;
}

static void store_input(ours *o)
{
    store(o, point_type(o->mine), o->mine.count, rows_input(o->mine));
}

static void store_gain(ours *o)
{
    const share mine = o->mine;
    store(o, mine.f64 ? TUTTI_F64 : TUTTI_F32, mine.length, rows_filter(mine));
}

static tutti_view temporary_rows(ours *o)
{
    return as_rows(o->mine, temporary(o, point_type(o->mine), o->mine.count));
}

static void filter_rows(ours *o, tutti_view x, tutti_view row_of_gains)
{
    const tutti_view spectrum = temporary_rows(o), y = as_rows(o->mine, o->arrays[OUTPUT]),
                     gain = tutti_view_broadcast(row_of_gains, 0, y.axis[0].extent),
                     energy = o->total;
    CHECK(tutti_fft(o->rec, x, spectrum, TUTTI_AXIS(1), TUTTI_FFT_FORWARD));
    CHECK(tutti_zip(o->rec, "spectrum *= gain", V(spectrum), V(gain)));
    CHECK(tutti_fft(o->rec, spectrum, y, TUTTI_AXIS(1), TUTTI_FFT_INVERSE));
    CHECK(tutti_zip(o->rec, "energy = sum(norm(y))", V(energy), V(y)));
    CHECK(tutti_allreduce(o->rec, o->comm, energy, energy, TUTTI_SUM));
}

static void filter_noise(ours *o)
{
    const tutti_view noise = temporary_rows(o);
    CHECK(tutti_rng_normal(o->rec, o->rng, tutti_by_range(range_of(o->mine)), 0, 1, noise));
    filter_rows(o, noise, o->arrays[OUTPUT + 1]);
}

static step *spectral(tutti_comm *comm, share mine)
{
    ours *o = start_rows(comm, mine, spectral_error);
    store_gain(o);
    return offer(o, filter_noise, RECORDED);
}

static void filter_input(ours *o)
{
    filter_rows(o, as_rows(o->mine, o->arrays[INPUT]), o->arrays[INPUT + 1]);
}

static step *filter(tutti_comm *comm, share mine)
{
    ours *o = start_rows(comm, mine, filter_error);
    store_input(o);
    store_gain(o);
    return offer(o, filter_input, RECORDED);
}

static void transform_input(ours *o)
{
    CHECK(tutti_fft(o->rec, as_rows(o->mine, o->arrays[INPUT]), as_rows(o->mine, o->arrays[OUTPUT]),
                    TUTTI_AXIS(1), TUTTI_FFT_FORWARD));
}

static step *fft(tutti_comm *comm, share mine)
{
    ours *o = start_rows(comm, mine, fft_error);
    store_input(o);
    return offer(o, transform_input, ALONE);
}

const bench_case row_cases[] = {
    {"spectral", "points", 1 << 27, 1 << 23, spectral, BASELINES(spectral), no_error_expected},
    {"filter", "points", 1 << 27, 1 << 23, filter, BASELINES(filter), no_error_expected},
    {"small-step", "points", 4096, 4096, spectral, BASELINES(spectral), no_error_expected},
    {"small-graph", "points", 4096, 4096, spectral, cpu_spectral, GPU_BASELINE(spectral_graph),
     no_error_expected},
    {"fft", "points", 1 << 27, 1 << 23, fft, BASELINES(fft), no_error_expected},
    {0}};
