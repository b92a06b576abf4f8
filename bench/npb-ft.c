/* The NAS Parallel Benchmarks' FT: a 3-D diffusion equation, solved with FFTs. The grid's axes are
 * z, y and x, and its spectrum stays transposed. */
#include "baseline/npb_ft.h"
#include "cli.h"
#include "measure.h"

#include <math.h>
#include <string.h>

#define V TUTTI_VIEW

enum { Z, Y, X };

typedef struct {
    tutti_comm *comm;
    tutti_recorder *rec;
    int64_t nx, ny, nz;
    tutti_dfft *dfft;
    tutti_box box[2]; /* by domain */
} grid;

/* Each coordinate's factor in the generator's state at a point, so that any point can start alone.
 */
static tutti_view leaps(const grid *g, int64_t count, int64_t points_apart)
{
    uint64_t *factors = cli_calloc(count, sizeof *factors);
    tutti_view table;
    for (int64_t i = 0; i < count; i++)
        factors[i] = ft_leap((uint64_t)(2 * i * points_apart));
    CHECK(tutti_alloc(g->comm, TUTTI_U64, count, &table));
    CHECK(tutti_upload(g->rec, factors, table));
    CHECK(tutti_wait(g->rec));
    free(factors);
    return table;
}

static tutti_program *record_start(const grid *g, tutti_view spectrum)
{
    const tutti_view x = leaps(g, g->nx, 1), y = leaps(g, g->ny, g->nx),
                     z = leaps(g, g->nz, g->nx * g->ny);
    tutti_program *program = NULL;
    CHECK(tutti_record_begin(g->rec));
    const tutti_view u = tutti_dfft_temp(g->dfft, TUTTI_SPACE);
    tutti_zip(g->rec,
              "a = 1220703125; modulus = 1 << 46; re = 314159265 * a * z[i0] * y[i1] * x[i2];"
              "u = complex(f64(re & modulus - 1), f64(re * a & modulus - 1)) * (1.0 / modulus)",
              V(u), V(x), V(y), V(z));
    tutti_dfft_run(g->rec, g->dfft, u, spectrum, TUTTI_FFT_FORWARD, TUTTI_FFT_OVERWRITE_INPUT);
    CHECK(tutti_record_end(g->rec, &program));
    return program;
}

/* Where the checksum's points that this rank holds are in its box. */
static tutti_view checksum_points(const grid *g)
{
    const tutti_range *held = g->box[TUTTI_SPACE].range;
    int64_t places[FT_POINTS], count = 0;
    tutti_view points;
    for (int64_t q = 1; q <= FT_POINTS; q++) {
        const int64_t z = 5 * q % g->nz - held[Z].begin, y = 3 * q % g->ny - held[Y].begin;
        if (z >= 0 && z < held[Z].count && y >= 0 && y < held[Y].count)
            places[count++] = (z * held[Y].count + y) * g->nx + q % g->nx;
    }
    CHECK(tutti_alloc(g->comm, TUTTI_I64, count, &points));
    CHECK(tutti_upload(g->rec, places, points));
    CHECK(tutti_wait(g->rec));
    return points;
}

/* The decay is a factor for z times one for y and x, so no point needs an exponential of its own.
 */
static void evolve(const grid *g, tutti_view spectrum, tutti_view evolved)
{
    const tutti_range *held = g->box[TUTTI_SPECTRUM].range;
    const double t = 0, scale = 1 / (double)(g->nx * g->ny * g->nz);
    tutti_view line = tutti_temp(g->rec, TUTTI_F64, g->nz),
               plane =
                   tutti_view_reshape(tutti_temp(g->rec, TUTTI_F64, held[Y].count * held[X].count),
                                      2, (int64_t[]){held[Y].count, held[X].count});
    plane = tutti_view_place(tutti_view_place(plane, 0, held[Y]), 1, held[X]);
    tutti_zip(g->rec, "line = scale * exp(-4e-6 * pi * pi * t * (k0 * k0))", V(line),
              TUTTI_PARAM(t), TUTTI_PARAM(scale));
    tutti_zip(g->rec, "plane = exp(-4e-6 * pi * pi * t * (k0 * k0 + k1 * k1))", V(plane),
              TUTTI_PARAM(t));
    line = tutti_view_broadcast(tutti_view_broadcast(line, Y, held[Y].count), X, held[X].count);
    line = tutti_view_place(tutti_view_place(line, Y, held[Y]), X, held[X]);
    plane = tutti_view_broadcast(plane, Z, g->nz);
    tutti_zip(g->rec, "evolved = spectrum * (line * plane)", V(evolved), V(spectrum), V(line),
              V(plane));
}

static tutti_program *record_iteration(const grid *g, tutti_view spectrum, tutti_view checksum)
{
    const tutti_view points = checksum_points(g);
    tutti_program *program = NULL;
    CHECK(tutti_record_begin(g->rec));
    const tutti_view evolved = tutti_dfft_temp(g->dfft, TUTTI_SPECTRUM),
                     u = tutti_dfft_temp(g->dfft, TUTTI_SPACE);
    evolve(g, spectrum, evolved);
    tutti_dfft_run(g->rec, g->dfft, evolved, u, TUTTI_FFT_INVERSE, TUTTI_FFT_OVERWRITE_INPUT);
    tutti_zip(g->rec, "checksum = sum(u[points])", V(checksum), V(u), V(points));
    tutti_allreduce(g->rec, g->comm, checksum, checksum, TUTTI_SUM);
    CHECK(tutti_record_end(g->rec, &program));
    return program;
}

/* Fills in a checksum for each iteration, and returns the seconds that the benchmark counts. */
static double solve(tutti_comm *comm, const ft_class *problem, double (*sums)[2])
{
    grid g = {.comm = comm,
              .rec = tutti_comm_recorder(comm),
              .nx = problem->nx,
              .ny = problem->ny,
              .nz = problem->nz};
    const tutti_dfft_description description = {
        .axes = 3, .extent = {g.nz, g.ny, g.nx}, .type = TUTTI_C128, .transposed = 1};
    CHECK(tutti_dfft_create(comm, &description, &g.dfft));
    for (tutti_domain domain = TUTTI_SPACE; domain <= TUTTI_SPECTRUM; domain++)
        g.box[domain] = tutti_dfft_box(g.dfft, domain, tutti_comm_rank(comm));
    tutti_view spectrum, checksum, checksums;
    CHECK(tutti_alloc(comm, TUTTI_C128, g.box[TUTTI_SPECTRUM].count, &spectrum));
    CHECK(tutti_alloc(comm, TUTTI_C128, 1, &checksum));
    CHECK(tutti_alloc(comm, TUTTI_C128, problem->iterations, &checksums));
    spectrum = tutti_dfft_view(g.dfft, TUTTI_SPECTRUM, spectrum);
    tutti_program *start = record_start(&g, spectrum),
                  *iteration = record_iteration(&g, spectrum, checksum);

    /* NASA's code, too, runs the start once before the clock, to touch all its memory. */
    CHECK(tutti_replay(start));
    CHECK(tutti_replay(iteration));
    CHECK(tutti_copy(g.rec, checksum, tutti_view_slice(checksums, 0, 0, 1)));
    CHECK(tutti_wait(g.rec));
    MPI_Barrier(MPI_COMM_WORLD);
    const double began = now();
    CHECK(tutti_replay(start));
    for (int64_t t = 1; t <= problem->iterations; t++) {
        CHECK(TUTTI_SET(iteration, t));
        CHECK(tutti_replay(iteration));
        CHECK(tutti_copy(g.rec, checksum, tutti_view_slice(checksums, 0, t - 1, 1)));
    }
    CHECK(tutti_download(g.rec, checksums, sums));
    CHECK(tutti_wait(g.rec));
    const double seconds = over_ranks(now() - began, MPI_MAX);
    CHECK(tutti_program_destroy(start));
    CHECK(tutti_program_destroy(iteration));
    CHECK(tutti_free(comm, spectrum));
    CHECK(tutti_dfft_destroy(g.dfft));
    return seconds;
}

static const char *read_class(const cli_option *option, const char *text)
{
    for (size_t c = 0; c < COUNT_OF(ft_classes); c++)
        if (strcasecmp(text, ft_classes[c].name) == 0) {
            *(ft_class *)option->value = ft_classes[c];
            return NULL;
        }
    return "S, W, A, B or C";
}

static const char *read_size(const cli_option *option, const char *text)
{
    enum { LONGEST = 1 << 16 };
    ft_class *problem = option->value;
    int64_t *lengths[] = {&problem->nx, &problem->ny, &problem->nz};
    for (int k = 0; k < 3; k++) {
        char *end = NULL;
        *lengths[k] = *text >= '0' && *text <= '9' ? strtoll(text, &end, 10) : 0;
        if (*lengths[k] < 1 || *lengths[k] > LONGEST || !end ||
            (k < 2 ? *end != 'x' && *end != 'X' : *end))
            return "three lengths from 1 to 65536, such as 64x48x30";
        text = end + 1;
    }
    return NULL;
}

static ft_class read_problem(int *argc, char ***argv, bool *compares)
{
    enum { MOST_ITERATIONS = 1000000 };
    ft_class standard = {0}, custom = {0};
    cli_start(argc, argv, "--class S|W|A|B|C, or --size NXxNYxNZ --iters T; [--vs-cufft]",
              (cli_option[]){{.name = "--class", .read = read_class, .value = &standard},
                             {.name = "--size", .read = read_size, .value = &custom},
                             cli_count("--iters", &custom.iterations, 1),
                             cli_flag("--vs-cufft", compares),
                             {0}});
    if (standard.name && (custom.nx || custom.iterations))
        cli_usage_error("--class fixes the grid and the iterations, so it does not go with %s",
                        custom.nx ? "--size" : "--iters");
    if (!standard.name && (!custom.nx || !custom.iterations))
        cli_usage_error("%s", custom.nx           ? "--size needs --iters"
                              : custom.iterations ? "--iters needs --size"
                                                  : "give --class or --size");
    if (custom.iterations > MOST_ITERATIONS)
        cli_usage_error("--iters can be at most %d", MOST_ITERATIONS);
    return standard.name ? standard : custom;
}

static bool is_close(const double sum[2], const double wanted[2])
{
    return hypot(sum[0] - wanted[0], sum[1] - wanted[1]) <= 1e-12 * hypot(wanted[0], wanted[1]);
}

#ifdef BENCH_CUDA
static ft_solver *const baseline = gpu_npb_ft;
#else
static ft_solver *const baseline = NULL;
#endif

static void compare(const ft_class *problem, double (*sums)[2], double seconds)
{
    double(*theirs)[2] = cli_calloc(problem->iterations, sizeof *theirs);
    const double their_seconds = baseline ? baseline(problem, theirs) : 0;
    for (int64_t t = 0; t < problem->iterations; t++)
        if (!is_close(theirs[t], sums[t]))
            cli_fail("the baseline's checksum %lld is not Tutti's", (long long)t + 1);
    printf("cuFFT and kernels = %.6f seconds, %.2f times as long\n", their_seconds,
           their_seconds / seconds);
    free(theirs);
}

int main(int argc, char **argv)
{
    bool compares = false;
    const ft_class problem = read_problem(&argc, &argv, &compares);
    tutti_comm *comm = NULL;
    CHECK(tutti_comm_create(MPI_COMM_WORLD, NULL, &comm));
    if (compares && (!baseline || tutti_comm_size(comm) > 1 ||
                     tutti_comm_capabilities(comm)->backend != TUTTI_BACKEND_CUDA))
        cli_usage_error("--vs-cufft needs one rank, the CUDA backend and a build that had nvcc");
    double(*sums)[2] = cli_calloc(problem.iterations, sizeof *sums);
    const double seconds = solve(comm, &problem, sums);

    bool verified = true;
    for (int64_t t = 0; problem.name && t < problem.iterations; t++)
        verified &= is_close(sums[t], problem.checksum[t]);
    if (tutti_comm_rank(comm) == 0) {
        printf("NPB FT: %lldx%lldx%lld, %lld iterations, %d rank(s), %s backend\n",
               (long long)problem.nx, (long long)problem.ny, (long long)problem.nz,
               (long long)problem.iterations, tutti_comm_size(comm),
               tutti_comm_capabilities(comm)->backend_name);
        for (int64_t t = 0; t < problem.iterations; t++)
            printf("T = %lld Checksum = %.12E %.12E\n", (long long)t + 1, sums[t][0], sums[t][1]);
        printf("Time in seconds = %.6f\n", seconds);
        if (problem.name)
            printf("Verification = %s (class %s %s)\n", verified ? "SUCCESSFUL" : "FAILED",
                   problem.name, verified ? "verified" : "does not match");
    }
    if (compares)
        compare(&problem, sums, seconds);
    free(sums);
    CHECK(tutti_comm_destroy(comm));
    return cli_finish(!verified);
}
