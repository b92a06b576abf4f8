/* The cases that are distributed FFTs. */
#include "steps/ours.h"

#include "baseline/fft3d.h"

#include <stdlib.h>

/* With no FFTW-MPI there is no baseline, and so no case. */
#ifdef BENCH_FFTW_MPI

typedef struct {
    ours base;
    void (*close_base)(step *self);
    tutti_dfft *dfft;
    tutti_view space;
} round_trip;

static double product_with_pattern(step *self)
{
    const round_trip *r = (round_trip *)self;
    const tutti_view total = r->base.total, space = r->space;
    const int period = FFT3D_PERIOD;
    CHECK(tutti_zip(r->base.rec, "total = sum(real(space) * (" BENCH_PATTERN "))", V(total),
                    V(space), TUTTI_PARAM(period)));
    CHECK(tutti_allreduce(r->base.rec, r->base.comm, total, total, TUTTI_SUM));
    return sum_of_total(self);
}

static void close_round_trip(step *self)
{
    tutti_dfft *dfft = ((round_trip *)self)->dfft;
    ((round_trip *)self)->close_base(self);
    CHECK(tutti_dfft_destroy(dfft));
}

static void there_and_back(ours *o)
{
    const round_trip *r = (round_trip *)o;
    const tutti_box modes = tutti_dfft_box(r->dfft, TUTTI_SPECTRUM, o->mine.rank);
    const tutti_view spectrum =
        tutti_dfft_view(r->dfft, TUTTI_SPECTRUM, temporary(o, modes.type, modes.count));
    CHECK(tutti_dfft_run(o->rec, r->dfft, r->space, spectrum, TUTTI_FFT_FORWARD,
                         TUTTI_FFT_OVERWRITE_INPUT));
    CHECK(tutti_dfft_run(o->rec, r->dfft, spectrum, r->space, TUTTI_FFT_INVERSE,
                         TUTTI_FFT_OVERWRITE_INPUT | TUTTI_FFT_NORMALIZE));
}

static step *start_round_trip(tutti_comm *comm, share mine, tutti_type type)
{
    const fft3d_grid grid = fft3d_grid_of(mine, type < TUTTI_C64);
    const tutti_dfft_description description = {.axes = grid.axes,
                                                .extent = {grid.n[0], grid.n[1], grid.n[2]},
                                                .type = type,
                                                .transposed = !mine.natural};
    const int period = FFT3D_PERIOD;
    ours *plain = start(comm, mine);
    round_trip *r = cli_calloc(1, sizeof *r);
    *r = (round_trip){.base = *plain, .close_base = plain->step.close};
    free(plain);
    r->base.step.result = product_with_pattern;
    r->base.step.close = close_round_trip;
    CHECK(tutti_dfft_create(comm, &description, &r->dfft));

    const int64_t points = tutti_dfft_box(r->dfft, TUTTI_SPACE, mine.rank).count;
    const tutti_view space = r->space =
        tutti_dfft_view(r->dfft, TUTTI_SPACE, array(&r->base, type, points));
    CHECK(tutti_zip(r->base.rec, "space = " BENCH_PATTERN, V(space), TUTTI_PARAM(period)));
    return offer(&r->base, there_and_back, RECORDED);
}

static step *fft3d(tutti_comm *comm, share mine)
{
    return start_round_trip(comm, mine, mine.single ? TUTTI_C64 : TUTTI_C128);
}

static step *fft3d_real(tutti_comm *comm, share mine)
{
    return start_round_trip(comm, mine, mine.single ? TUTTI_F32 : TUTTI_F64);
}

/* The errors of thousands of runs add up. */
static double square_of_pattern(share mine, bool real, double *tolerance)
{
    const int64_t points = fft3d_grid_of(mine, real).points;
    double sum = 0;
    for (int64_t i = 0; i < points; i++)
        sum += bench_pattern(i, FFT3D_PERIOD) * bench_pattern(i, FFT3D_PERIOD);
    *tolerance = (mine.single ? 1e-2 : 1e-8) * sum;
    return sum;
}

static double fft3d_expected(share mine, double *tolerance)
{
    return square_of_pattern(mine, false, tolerance);
}

static double fft3d_real_expected(share mine, double *tolerance)
{
    return square_of_pattern(mine, true, tolerance);
}

const bench_case fft3d_cases[] = {
    {"fft3d", "c128 points", 1 << 27, 1 << 24, fft3d, BASELINES(fft3d), fft3d_expected},
    {"fft3d-real", "f64 points, roughly", 1 << 27, 1 << 24, fft3d_real, BASELINES(fft3d_real),
     fft3d_real_expected},
    {0}};
#else
const bench_case fft3d_cases[] = {{0}};
#endif
