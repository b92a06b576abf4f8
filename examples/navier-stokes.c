/* Two-dimensional turbulence on a periodic square of side 2 pi, by the pseudo-spectral method:
 *
 *     dw/dt + u . grad w = viscosity * laplacian w + force
 *
 * for the vorticity w. A time step is one program: four Runge-Kutta stages and a random kick. The
 * flow is the same, to rounding, at any number of ranks. */
#include "cli.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Pieces of the zips over a spectrum. Products of resolved modes alias only onto other modes. */
#define SQUARED_WAVENUMBER "kk = k0 * k0 + k1 * k1;"
#define RESOLVED "kk > 0 && 9 * kk < n0 * n0"
#define FORCED "abs(sqrt(kk) - ring) <= 1"
#define COPIES "(k1 == 0 ? 1.0 : 2.0)" /* a stored mode also stands for its conjugate */
#define HALF_STEP_DECAY SQUARED_WAVENUMBER "e = exp(-viscosity * kk * dt / 2);"
#define POSITION "x = 2 * pi * i0 / n0; y = 2 * pi * i1 / n1;"

static const struct {
    const char *name, *text;
} starts[] = {
    {"rest", "w = 0"},
    {"taylor-green", POSITION "w = 2 * sin(x) * sin(y)"},
    {"waves", POSITION "w = cos(x) + 4 * cos(2 * y) + 3 * sin(x + 2 * y) + cos(3 * x - y)"},
};

typedef struct options {
    int64_t grid, steps, every;
    int64_t ring; /* the force acts on wavenumbers within 1 of this */
    double dt, viscosity;
    double power; /* the mean energy that the force adds in unit time */
    const char *start;
    uint64_t seed;
    bool print;
} options;

typedef struct flow {
    tutti_comm *comm;
    tutti_recorder *rec;
    tutti_dfft *dfft;
    tutti_rng *rng;
    tutti_view w;          /* the vorticity's Fourier coefficients */
    tutti_view ring_total; /* the sum of 1 / kk over the forced modes */
} flow;

static const char *read_amount(const cli_option *option, const char *text)
{
    char *end = NULL;
    const double amount = *(double *)option->value = strtod(text, &end);
    return end != text && !*end && amount >= 0 && isfinite(amount) ? NULL : "a number, 0 or more";
}

static const char *read_start(const cli_option *option, const char *text)
{
    for (size_t s = 0; s < sizeof starts / sizeof *starts; s++)
        if (strcmp(text, starts[s].name) == 0) {
            *(const char **)option->value = starts[s].text;
            return NULL;
        }
    return "rest, taylor-green or waves";
}

static options read_options(int *argc, char ***argv)
{
    options o = {.grid = 128, .steps = 1000, .every = 100, .ring = 4, .seed = 1};
    o.dt = 0.005, o.viscosity = 0.002, o.power = 0.1, o.start = starts[0].text;
    cli_start(argc, argv,
              "[--grid N] [--steps N] [--every N] [--dt T] [--viscosity NU] [--power P]\n"
              "    [--ring K] [--start rest|taylor-green|waves] [--seed S] [--print]",
              (cli_option[]){cli_count("--grid", &o.grid, 10),
                             cli_count("--steps", &o.steps, 0),
                             cli_count("--every", &o.every, 1),
                             {.name = "--dt", .read = read_amount, .value = &o.dt},
                             {.name = "--viscosity", .read = read_amount, .value = &o.viscosity},
                             {.name = "--power", .read = read_amount, .value = &o.power},
                             cli_count("--ring", &o.ring, 2),
                             {.name = "--start", .read = read_start, .value = &o.start},
                             cli_seed("--seed", &o.seed),
                             cli_flag("--print", &o.print),
                             {0}});
    if (o.power > 0 && o.grid <= 3 * (o.ring + 1))
        cli_usage_error("--grid must be above %lld to resolve the force of --ring %lld",
                        3 * (o.ring + 1LL), (long long)o.ring);
    return o;
}

/* The Fourier coefficients of a field in space. */
static tutti_view analyse(const flow *f, tutti_view field)
{
    const tutti_view modes = tutti_dfft_temp(f->dfft, TUTTI_SPECTRUM);
    tutti_dfft_run(f->rec, f->dfft, field, modes, TUTTI_FFT_FORWARD, TUTTI_FFT_NORMALIZE);
    return modes;
}

static tutti_view synthesise(const flow *f, tutti_view modes)
{
    const tutti_view field = tutti_dfft_temp(f->dfft, TUTTI_SPACE);
    tutti_dfft_run(f->rec, f->dfft, modes, field, TUTTI_FFT_INVERSE, 0);
    return field;
}

static flow start_flow(const options *o)
{
    flow f = {0};
    const tutti_dfft_description square = {
        .axes = 2, .extent = {o->grid, o->grid}, .type = TUTTI_F64, .transposed = 1};
    CHECK(tutti_comm_create(MPI_COMM_WORLD, NULL, &f.comm));
    CHECK(tutti_dfft_create(f.comm, &square, &f.dfft));
    CHECK(tutti_rng_create(f.comm, TUTTI_RNG_PHILOX, o->seed, &f.rng));
    CHECK(tutti_dfft_alloc(f.dfft, TUTTI_SPECTRUM, &f.w));
    CHECK(tutti_alloc(f.comm, TUTTI_F64, 1, &f.ring_total));
    f.rec = tutti_comm_recorder(f.comm);

    CHECK(tutti_group_begin(f.rec, NULL));
    const tutti_view field = tutti_dfft_temp(f.dfft, TUTTI_SPACE);
    tutti_zip(f.rec, o->start, tutti_arg_view("w", field));
    const tutti_view modes = analyse(&f, field), w = f.w, total = f.ring_total;
    const int64_t ring = o->ring;
    tutti_zip(f.rec,
              SQUARED_WAVENUMBER "w = " RESOLVED " ? modes : 0;"
                                 "if (" FORCED ") total = sum(" COPIES " / kk)",
              TUTTI_VIEW(w), TUTTI_VIEW(modes), TUTTI_VIEW(total), TUTTI_PARAM(ring));
    tutti_allreduce(f.rec, f.comm, total, total, TUTTI_SUM);
    CHECK(tutti_group_end(f.rec));
    return f;
}

/* The spectrum of -u . grad w. Where the velocity (u, v) has no divergence, u . grad w equals
 * (dxx - dyy)(u v) + dxy(v v - u u), which takes four transforms in place of five. */
static tutti_view advection(const flow *f, tutti_view w)
{
    tutti_view u = tutti_dfft_temp(f->dfft, TUTTI_SPECTRUM),
               v = tutti_dfft_temp(f->dfft, TUTTI_SPECTRUM);
    tutti_zip(f->rec,
              SQUARED_WAVENUMBER "psi = w / max(kk, 1); u = I * k1 * psi; v = -I * k0 * psi",
              TUTTI_VIEW(w), TUTTI_VIEW(u), TUTTI_VIEW(v));
    u = synthesise(f, u);
    v = synthesise(f, v);

    tutti_view shear = tutti_dfft_temp(f->dfft, TUTTI_SPACE),
               normal = tutti_dfft_temp(f->dfft, TUTTI_SPACE);
    tutti_zip(f->rec, "shear = u * v; normal = v * v - u * u", TUTTI_VIEW(u), TUTTI_VIEW(v),
              TUTTI_VIEW(shear), TUTTI_VIEW(normal));
    shear = analyse(f, shear);
    normal = analyse(f, normal);

    const tutti_view slope = tutti_dfft_temp(f->dfft, TUTTI_SPECTRUM);
    tutti_zip(f->rec,
              SQUARED_WAVENUMBER "slope = " RESOLVED
                                 " ? (k0 * k0 - k1 * k1) * shear + k0 * k1 * normal : 0",
              TUTTI_VIEW(slope), TUTTI_VIEW(shear), TUTTI_VIEW(normal));
    return slope;
}

/* A force that is white in time. Noise that is drawn in space has the symmetry of a real field. */
static void kick(const flow *f, const options *o)
{
    const tutti_view field = tutti_dfft_temp(f->dfft, TUTTI_SPACE), w = f->w, total = f->ring_total;
    tutti_rng_normal(f->rec, f->rng, tutti_by_box(), 0, 1, field);
    const tutti_view noise = analyse(f, field);
    const double energy = o->power * o->dt;
    const int64_t ring = o->ring;
    tutti_zip(f->rec,
              SQUARED_WAVENUMBER "if (" FORCED ") w += n0 * sqrt(2 * energy / total) * noise",
              TUTTI_VIEW(w), TUTTI_VIEW(noise), TUTTI_VIEW(total), TUTTI_PARAM(energy),
              TUTTI_PARAM(ring));
}

/* Classical Runge-Kutta with an integrating factor, so that viscosity sets no limit on dt. */
static tutti_program *record_step(const flow *f, const options *o)
{
    static const char *const stages[] = {
        HALF_STEP_DECAY "next = e * e * (w + dt / 6 * slope); trial = e * (w + dt / 2 * slope)",
        HALF_STEP_DECAY "next += dt / 3 * e * slope; trial = e * w + dt / 2 * slope",
        HALF_STEP_DECAY "next += dt / 3 * e * slope; trial = e * (e * w + dt * slope)",
        "w = next + dt / 6 * slope"};
    const double dt = o->dt, viscosity = o->viscosity;
    CHECK(tutti_record_begin(f->rec));
    const tutti_view w = f->w, next = tutti_dfft_temp(f->dfft, TUTTI_SPECTRUM),
                     trial = tutti_dfft_temp(f->dfft, TUTTI_SPECTRUM);
    for (int s = 0; s < 4; s++) {
        const tutti_view slope = advection(f, s == 0 ? w : trial);
        tutti_zip(f->rec, stages[s], TUTTI_VIEW(w), TUTTI_VIEW(slope), TUTTI_VIEW(next),
                  TUTTI_VIEW(trial), TUTTI_PARAM(dt), TUTTI_PARAM(viscosity));
    }
    if (o->power > 0)
        kick(f, o);
    tutti_program *step = NULL;
    CHECK(tutti_record_end(f->rec, &step));
    return step;
}

/* Leaves the enstrophy in sums[0], and in sums[k] the energy of the wavenumbers that round to k. */
static tutti_program *record_measure(const flow *f, tutti_view sums)
{
    const tutti_view w = f->w, enstrophy = tutti_view_slice(sums, 0, 0, 1),
                     shells = tutti_view_slice(sums, 0, 1, tutti_view_count(sums) - 1);
    CHECK(tutti_record_begin(f->rec));
    tutti_zip(f->rec,
              SQUARED_WAVENUMBER "z = " COPIES " * norm(w) / 2; enstrophy = sum(z);"
                                 "if (" RESOLVED ") shells[i64(round(sqrt(kk))) - 1] = sum(z / kk)",
              TUTTI_VIEW(w), TUTTI_VIEW(enstrophy), TUTTI_VIEW(shells));
    tutti_allreduce(f->rec, f->comm, sums, sums, TUTTI_SUM);
    tutti_program *measure = NULL;
    CHECK(tutti_record_end(f->rec, &measure));
    return measure;
}

/* Prints the totals as it goes, and the spectrum at the end. Returns false if the flow blew up. */
static bool run(const flow *f, const options *o)
{
    const bool speaks = tutti_comm_rank(f->comm) == 0;
    const int64_t shells = (o->grid + 1) / 3;
    tutti_view sums;
    CHECK(tutti_alloc(f->comm, TUTTI_F64, 1 + shells, &sums));
    tutti_program *step = record_step(f, o), *measure = record_measure(f, sums);
    if (o->print && speaks)
        CHECK(tutti_program_print(step, TUTTI_FORMAT_TEXT, stdout));

    double *sum = cli_calloc(1 + shells, sizeof *sum);
    for (int64_t n = 0; n <= o->steps && isfinite(sum[0]); n++) {
        if (n > 0)
            CHECK(tutti_replay(step));
        if (n % o->every != 0 && n < o->steps)
            continue;
        CHECK(tutti_replay(measure));
        CHECK(tutti_download(f->rec, sums, sum));
        CHECK(tutti_wait(f->rec));
        double energy = 0;
        for (int64_t k = 1; k <= shells; k++)
            energy += sum[k];
        if (speaks)
            printf("time %.10g energy %.15e enstrophy %.15e\n", (double)n * o->dt, energy, sum[0]);
    }
    const bool stable = isfinite(sum[0]);
    for (int64_t k = 1; k <= shells && stable && speaks; k++)
        printf("shell %lld energy %.15e\n", (long long)k, sum[k]);
    if (!stable && speaks)
        (void)fputs("navier-stokes: the flow blew up; take a smaller --dt\n", stderr);
    free(sum);
    CHECK(tutti_program_destroy(measure));
    CHECK(tutti_program_destroy(step));
    return stable;
}

int main(int argc, char **argv)
{
    const options o = read_options(&argc, &argv);
    const flow f = start_flow(&o);
    const bool stable = run(&f, &o);
    tutti_rng_destroy(f.rng);
    CHECK(tutti_dfft_destroy(f.dfft));
    CHECK(tutti_comm_destroy(f.comm));
    return cli_finish(stable ? 0 : 1);
}
