/* With volume V and M points, a mode of the field's unscaled transform has the mean square
 * P(k) M^2 / V, and one of unit white noise has M. */
#include "field.h"

#include "cli.h"

#include <stdlib.h>

#define V TUTTI_VIEW

/* The last axis holds only wavenumbers from 0 up, so there they equal the coordinates. */
#define SQUARED_K "k0 * k0 + k1 * k1 + i2 * i2"

enum { MODES, RADII, MEASURED, INPUT, INPUT_SQUARES, SUMS };

/* The zips look P(k) up by the squared length of a wave vector, a whole number. The mean gets no
 * power. */
static tutti_view power_by_squared_k(tutti_comm *comm, recipe r, const table *spectrum)
{
    tutti_recorder *rec = tutti_comm_recorder(comm);
    const int64_t count = most_squared(r) + 1;
    double *host = cli_calloc(count, sizeof *host);
    for (int64_t squared = 1; squared < count; squared++)
        host[squared] = table_power(spectrum, fundamental_k(r) * sqrt((double)squared));
    tutti_view power;
    CHECK(tutti_alloc(comm, TUTTI_F64, count, &power));
    CHECK(tutti_upload(rec, host, power));
    CHECK(tutti_wait(rec));
    free(host);
    return power;
}

static void colour_noise(tutti_recorder *rec, recipe r, tutti_view modes, tutti_view power)
{
    const double scale = pow(r.box * (double)r.grid, -1.5); /* with the inverse transform's 1 / M */
    tutti_zip(rec, "modes *= scale * sqrt(power[" SQUARED_K "])", V(modes), V(power),
              TUTTI_PARAM(scale));
}

/* A stored mode also stands for its mirror image, unless that is stored too. */
static void sum_shells(tutti_recorder *rec, recipe r, tutti_view modes, tutti_view power,
                       tutti_view sums)
{
    static const char *const names[SUMS] = {"count", "radii", "measured", "input", "squares"};
    const int64_t shells = tutti_view_count(sums) / SUMS, grid = r.grid;
    const double scale = pow(r.box / (double)(grid * grid), 3);
    tutti_arg sum[SUMS];
    for (int s = 0; s < SUMS; s++)
        sum[s] = tutti_arg_view(names[s], tutti_view_slice(sums, 0, s * shells, shells));
    tutti_zip(rec,
              "squared = " SQUARED_K "; radius = sqrt(f64(squared)); shell = i32(radius + 0.5);"
              "weight = f64(i2 == 0 || 2 * i2 == grid ? 1 : 2); p = power[squared];"
              "count[shell] = sum(weight); radii[shell] = sum(weight * radius);"
              "measured[shell] = sum(weight * scale * norm(modes));"
              "input[shell] = sum(weight * p); squares[shell] = sum(weight * p * p)",
              V(modes), V(power), TUTTI_PARAM(grid), TUTTI_PARAM(scale), sum[MODES], sum[RADII],
              sum[MEASURED], sum[INPUT], sum[INPUT_SQUARES]);
}

/* Shell 0 is the mean, and is left out. */
static void list_shells(field *f, recipe r, const double *sums, int64_t shells)
{
    f->shells = cli_calloc(shells, sizeof *f->shells);
    for (const double *sum = sums + 1; sum < sums + shells; sum++) {
        const double modes = sum[MODES * shells];
        if (modes > 0)
            f->shells[f->shell_count++] =
                (shell){.k = fundamental_k(r) * sum[RADII * shells] / modes,
                        .measured = sum[MEASURED * shells] / modes,
                        .input = sum[INPUT * shells] / modes,
                        .error = sqrt(2 * sum[INPUT_SQUARES * shells]) / modes,
                        .modes = (int64_t)modes};
    }
}

field field_make(tutti_comm *comm, recipe r, const table *spectrum)
{
    tutti_recorder *rec = tutti_comm_recorder(comm);
    const tutti_dfft_description cube = {
        .axes = 3, .extent = {r.grid, r.grid, r.grid}, .type = TUTTI_F64, .transposed = 1};
    tutti_dfft *dfft = NULL;
    tutti_rng *rng = NULL;
    CHECK(tutti_dfft_create(comm, &cube, &dfft));
    CHECK(tutti_rng_create(comm, TUTTI_RNG_PHILOX, r.seed, &rng));
    field f = {.box = tutti_dfft_box(dfft, TUTTI_SPACE, tutti_comm_rank(comm))};
    const tutti_box half = tutti_dfft_box(dfft, TUTTI_SPECTRUM, tutti_comm_rank(comm));
    const int64_t shells = llround(sqrt((double)most_squared(r))) + 1;
    tutti_view reals, complexes, sums;
    CHECK(tutti_alloc(comm, f.box.type, f.box.count, &reals));
    CHECK(tutti_alloc(comm, half.type, half.count, &complexes));
    CHECK(tutti_alloc(comm, TUTTI_F64, SUMS * shells, &sums));
    const tutti_view points = tutti_dfft_view(dfft, TUTTI_SPACE, reals),
                     modes = tutti_dfft_view(dfft, TUTTI_SPECTRUM, complexes),
                     power = power_by_squared_k(comm, r, spectrum);

    /* A point's noise goes with its place in the cube, so the rank count does not matter. */
    tutti_program *program = NULL;
    CHECK(tutti_record_begin(rec));
    tutti_rng_normal(rec, rng, tutti_by_box(), 0, 1, points);
    tutti_dfft_run(rec, dfft, points, modes, TUTTI_FFT_FORWARD, TUTTI_FFT_OVERWRITE_INPUT);
    colour_noise(rec, r, modes, power);
    tutti_dfft_run(rec, dfft, modes, points, TUTTI_FFT_INVERSE, TUTTI_FFT_OVERWRITE_INPUT);
    tutti_dfft_run(rec, dfft, points, modes, TUTTI_FFT_FORWARD, 0);
    sum_shells(rec, r, modes, power, sums);
    tutti_allreduce(rec, comm, sums, sums, TUTTI_SUM);
    CHECK(tutti_record_end(rec, &program));

    double *host_sums = cli_calloc(SUMS * shells, sizeof *host_sums);
    f.values = cli_calloc(f.box.count, sizeof *f.values);
    CHECK(tutti_replay(program));
    CHECK(tutti_download(rec, points, f.values));
    CHECK(tutti_download(rec, sums, host_sums));
    CHECK(tutti_wait(rec));
    list_shells(&f, r, host_sums, shells);

    free(host_sums);
    CHECK(tutti_program_destroy(program));
    CHECK(tutti_free(comm, power));
    CHECK(tutti_free(comm, sums));
    CHECK(tutti_free(comm, complexes));
    CHECK(tutti_free(comm, reals));
    tutti_rng_destroy(rng);
    CHECK(tutti_dfft_destroy(dfft));
    return f;
}
