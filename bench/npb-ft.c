/* The NAS Parallel Benchmarks' FT: a 3-D diffusion equation, solved with FFTs.
 *
 * In real space a rank holds a slab of z, as [z][y][x]. In Fourier space it holds a slab of y, as
 * [z][its y][x]. One alltoallv turns either into the other. */
#include "cli.h"
#include "measure.h"
#include "npb-ft-classes.h"

#include <math.h>
#include <string.h>

#define V TUTTI_VIEW

enum { Z, Y, X, POINTS = 1024 };

typedef struct {
    tutti_comm *comm;
    tutti_recorder *rec;
    int64_t nx, ny, nz;
    tutti_range z, y;                      /* this rank's slabs */
    int64_t *real_counts, *fourier_counts; /* of the exchange, by peer */
} grid;

static tutti_view shaped(tutti_view flat, int64_t nz, int64_t ny, int64_t nx)
{
    return tutti_view_reshape(flat, 3, (int64_t[]){nz, ny, nx});
}

static tutti_view real_slab(const grid *g)
{
    return tutti_view_place(shaped(tutti_temp(g->rec, TUTTI_C128, g->z.count * g->ny * g->nx),
                                   g->z.count, g->ny, g->nx),
                            Z, g->z);
}

static tutti_view as_fourier_slab(const grid *g, tutti_view flat)
{
    return tutti_view_place(shaped(flat, g->nz, g->y.count, g->nx), Y, g->y);
}

static void exchange(const grid *g, tutti_view real, tutti_view fourier, bool forward)
{
    const int ranks = tutti_comm_size(g->comm);
    const tutti_view packed = tutti_temp(g->rec, TUTTI_C128, tutti_view_count(real));
    const tutti_blocks by_y = {g->real_counts, NULL}, by_z = {g->fourier_counts, NULL};
    if (!forward)
        tutti_alltoallv(g->rec, g->comm, fourier, by_z, packed, by_y);
    for (int peer = 0; peer < ranks; peer++) {
        const tutti_range rows = tutti_range_part(g->ny, ranks, peer);
        const tutti_view part = tutti_view_slice(real, Y, rows.begin, rows.count);
        const tutti_view block =
            tutti_view_slice(packed, 0, g->z.count * rows.begin * g->nx, g->real_counts[peer]);
        tutti_copy(g->rec, forward ? part : block, forward ? block : part);
    }
    if (forward)
        tutti_alltoallv(g->rec, g->comm, packed, by_y, fourier, by_z);
}

/* 5^(13 n) modulo 2^64. */
static uint64_t leap(uint64_t n)
{
    uint64_t power = 1;
    for (uint64_t square = 1220703125; n; n /= 2, square *= square)
        power *= n % 2 ? square : 1;
    return power;
}

/* Each coordinate's factor in the generator's state at a point, so that any point can start alone.
 */
static tutti_view leaps(const grid *g, int64_t count, int64_t points_apart)
{
    uint64_t *factors = cli_calloc(count, sizeof *factors);
    tutti_view table;
    for (int64_t i = 0; i < count; i++)
        factors[i] = leap((uint64_t)(2 * i * points_apart));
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
    const tutti_view u = real_slab(g);
    tutti_zip(g->rec,
              "a = 1220703125; modulus = 1 << 46; re = 314159265 * a * z[i0] * y[i1] * x[i2];"
              "u = complex(f64(re & modulus - 1), f64(re * a & modulus - 1)) * (1.0 / modulus)",
              V(u), V(x), V(y), V(z));
    tutti_fft(g->rec, u, u, TUTTI_AXIS(Y) | TUTTI_AXIS(X), TUTTI_FFT_FORWARD);
    exchange(g, u, spectrum, true);
    tutti_fft(g->rec, spectrum, spectrum, TUTTI_AXIS(Z), TUTTI_FFT_FORWARD);
    CHECK(tutti_record_end(g->rec, &program));
    return program;
}

/* Where the checksum's points that this rank holds are in its slab. */
static tutti_view checksum_points(const grid *g)
{
    int64_t places[POINTS], count = 0;
    tutti_view points;
    for (int64_t q = 1; q <= POINTS; q++) {
        const int64_t z = 5 * q % g->nz - g->z.begin;
        if (z >= 0 && z < g->z.count)
            places[count++] = (z * g->ny + 3 * q % g->ny) * g->nx + q % g->nx;
    }
    CHECK(tutti_alloc(g->comm, TUTTI_I64, count, &points));
    CHECK(tutti_upload(g->rec, places, points));
    CHECK(tutti_wait(g->rec));
    return points;
}

static tutti_program *record_iteration(const grid *g, tutti_view spectrum, tutti_view checksum)
{
    const tutti_view points = checksum_points(g);
    const double t = 0;
    tutti_program *program = NULL;
    CHECK(tutti_record_begin(g->rec));
    const tutti_view evolved =
        as_fourier_slab(g, tutti_temp(g->rec, TUTTI_C128, tutti_view_count(spectrum)));
    const tutti_view u = real_slab(g);
    tutti_zip(g->rec,
              "evolved = spectrum * (exp(-4e-6 * pi * pi * t * (k0 * k0 + k1 * k1 + k2 * k2)) * "
              "(1.0 / n0 / n1 / n2))",
              V(evolved), V(spectrum), TUTTI_PARAM(t));
    tutti_fft(g->rec, evolved, evolved, TUTTI_AXIS(Z), TUTTI_FFT_INVERSE);
    exchange(g, u, evolved, false);
    tutti_fft(g->rec, u, u, TUTTI_AXIS(Y) | TUTTI_AXIS(X), TUTTI_FFT_INVERSE);
    tutti_zip(g->rec, "checksum = sum(u[points])", V(checksum), V(u), V(points));
    tutti_allreduce(g->rec, g->comm, checksum, checksum, TUTTI_SUM);
    CHECK(tutti_record_end(g->rec, &program));
    return program;
}

/* Fills in a checksum for each iteration, and returns the seconds that the benchmark counts. */
static double solve(tutti_comm *comm, const ft_class *problem, double (*sums)[2])
{
    const int ranks = tutti_comm_size(comm);
    grid g = {comm,
              tutti_comm_recorder(comm),
              problem->nx,
              problem->ny,
              problem->nz,
              tutti_split(comm, problem->nz),
              tutti_split(comm, problem->ny),
              cli_calloc(ranks, sizeof(int64_t)),
              cli_calloc(ranks, sizeof(int64_t))};
    for (int peer = 0; peer < ranks; peer++) {
        g.real_counts[peer] = g.z.count * tutti_range_part(g.ny, ranks, peer).count * g.nx;
        g.fourier_counts[peer] = tutti_range_part(g.nz, ranks, peer).count * g.y.count * g.nx;
    }
    tutti_view spectrum, checksum, checksums;
    CHECK(tutti_alloc(comm, TUTTI_C128, g.nz * g.y.count * g.nx, &spectrum));
    CHECK(tutti_alloc(comm, TUTTI_C128, 1, &checksum));
    CHECK(tutti_alloc(comm, TUTTI_C128, problem->iterations, &checksums));
    spectrum = as_fourier_slab(&g, spectrum);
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
    free(g.real_counts);
    free(g.fourier_counts);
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

static ft_class read_problem(int *argc, char ***argv)
{
    enum { MOST_ITERATIONS = 1000000 };
    ft_class standard = {0}, custom = {0};
    cli_start(argc, argv, "--class S|W|A|B|C, or --size NXxNYxNZ --iters T",
              (cli_option[]){{.name = "--class", .read = read_class, .value = &standard},
                             {.name = "--size", .read = read_size, .value = &custom},
                             cli_count("--iters", &custom.iterations, 1),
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

int main(int argc, char **argv)
{
    const ft_class problem = read_problem(&argc, &argv);
    tutti_comm *comm = NULL;
    CHECK(tutti_comm_create(MPI_COMM_WORLD, NULL, &comm));
    double(*sums)[2] = cli_calloc(problem.iterations, sizeof *sums);
    const double seconds = solve(comm, &problem, sums);

    bool verified = true;
    for (int64_t t = 0; problem.name && t < problem.iterations; t++) {
        const double *published = problem.checksum[t];
        verified &= hypot(sums[t][0] - published[0], sums[t][1] - published[1]) <=
                    1e-12 * hypot(published[0], published[1]);
    }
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
    free(sums);
    CHECK(tutti_comm_destroy(comm));
    return cli_finish(!verified);
}
