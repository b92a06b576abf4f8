/* usage: mpirun -n N faults-allocations VICTIM [TOUR...]
 * Runs each tour of the API again and again. Each time, the victim rank is refused memory at the
 * first place in the library that has not yet been, until a tour meets no such place. */
#include "harness.h"
#include "refuse.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_RANKS = 64, COUNT = 40000, LONG_TABLE = (1 << 20) + 1 };

static int victim;

typedef struct {
    tutti_comm *comm, *child;
    tutti_recorder *rec;
    tutti_rng *rng;
    tutti_program *program, *inner;
    tutti_dfft *dfft;
    tutti_view x, y, grid, total;
} tour;

static bool disagreeing; /* the tour has a mismatch in it */

/* Each call must return on all ranks by itself, with no deadline's help. Returns whether it has
 * succeeded on all. A set-up must fail on all or none. */
static bool passes(tutti_status status, bool set_up, int line)
{
    describe("place %d, line %d", places_refused(), line);
    if (status != TUTTI_OK && status != TUTTI_ERR_MEMORY &&
        !(disagreeing && status == TUTTI_ERR_MISMATCH) && !strstr(tutti_last_error(), "memory") &&
        !strstr(tutti_last_error(), "cannot allocate"))
        OK(status);
    int failures = status != TUTTI_OK;
    MPI_Allreduce(MPI_IN_PLACE, &failures, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (failures && set_up) {
        REFUSED(status, TUTTI_ERR_MEMORY, NULL);
        if (failures < ranks)
            FAIL("only %d ranks got \"%s\"", failures, tutti_last_error());
    }
    return failures == 0;
}

#define PASSES(call) passes(call, false, __LINE__)
#define SETS_UP(call) passes(call, true, __LINE__)

static tutti_status record(tour *t)
{
    static const double weights[] = {1, 2, 3};
    const double scale = 2;
    const tutti_view total = t->total, grid = t->grid;
    OK(tutti_record_begin(t->rec));
    const tutti_view z = tutti_temp(t->rec, TUTTI_I32, COUNT);
    (void)tutti_allreduce(t->rec, t->child, total, total, TUTTI_MAX);
    (void)tutti_rng_discrete(t->rec, t->rng, tutti_by_range((tutti_range){0, COUNT, COUNT}),
                             weights, 3, z);
    (void)tutti_zip(t->rec, "total = sum(z < 3 ? scale : 0)", V(total), V(z), TUTTI_PARAM(scale));
    (void)tutti_zip(t->rec, "grid = 1", V(grid));
    (void)tutti_fft(t->rec, grid, grid, TUTTI_AXIS(0), TUTTI_FFT_FORWARD);
    (void)tutti_user(t->rec, &copy_by_user, TUTTI_READS(z),
                     tutti_arg_access("y", t->y, TUTTI_WRITE));
    (void)tutti_allreduce(t->rec, t->child, total, total, TUTTI_SUM);
    return tutti_record_end(t->rec, &t->program);
}

static tutti_blocks blocks_of(int64_t count, int64_t counts[MOST_RANKS])
{
    for (int r = 0; r < ranks; r++)
        counts[r] = count;
    return (tutti_blocks){counts, NULL};
}

static tutti_status end_group(const tour *t)
{
    int64_t counts[MOST_RANKS];
    for (int k = 0; k < 40; k++) { /* more than an exchange has room for by itself */
        (void)tutti_send(t->rec, t->comm, tutti_view_slice(t->y, 0, k, 1), (rank + 1) % ranks);
        (void)tutti_recv(t->rec, t->comm, tutti_view_slice(t->x, 0, k, 1),
                         (rank + ranks - 1) % ranks);
    }
    (void)tutti_barrier(t->rec, t->comm);
    (void)tutti_send(t->rec, t->comm, tutti_view_reverse(t->x, 0), (rank + 1) % ranks);
    (void)tutti_recv(t->rec, t->comm, t->y, (rank + ranks - 1) % ranks);
    (void)tutti_alltoallv(t->rec, t->comm, t->y, blocks_of(1, counts), t->x, blocks_of(1, counts));
    return tutti_group_end(t->rec);
}

static tutti_status print(const tour *t)
{
    FILE *nowhere = fopen("/dev/null", "w");
    const tutti_status status = tutti_program_print(t->program, TUTTI_FORMAT_GRAPHVIZ, nowhere);
    assert_int_equal(fclose(nowhere), 0);
    return status;
}

static tutti_status transform(const tour *t)
{
    return tutti_dfft_run(t->rec, t->dfft, tutti_dfft_view(t->dfft, TUTTI_SPACE, t->grid),
                          tutti_dfft_view(t->dfft, TUTTI_SPECTRUM, t->grid), TUTTI_FFT_FORWARD, 0);
}

static bool set_out(tour *t)
{
    if (!SETS_UP(tutti_comm_create(MPI_COMM_WORLD, NULL, &t->comm)))
        return false;
    t->rec = tutti_comm_recorder(t->comm);
    return PASSES(tutti_alloc(t->comm, TUTTI_I32, COUNT, &t->x)) &&
           PASSES(tutti_alloc(t->comm, TUTTI_I32, COUNT, &t->y));
}

static bool everyday_calls(tour *t)
{
    double total = 0;
    const bool arrived =
        SETS_UP(tutti_comm_split(t->comm, 0, -rank, &t->child)) &&
        PASSES(tutti_alloc(t->comm, TUTTI_C64, 144, &t->grid)) &&
        PASSES(tutti_alloc_host(t->comm, TUTTI_F64, 1, &t->total)) &&
        PASSES(tutti_rng_create(t->comm, TUTTI_RNG_PHILOX, 1, &t->rng)) &&
        PASSES(tutti_zip(t->rec, "x = index", tutti_arg_view("x", t->x))) && PASSES(record(t)) &&
        PASSES(tutti_program_rebind(t->program, &t->y, &t->x, 1)) && PASSES(print(t)) &&
        PASSES(tutti_replay(t->program)) && PASSES(tutti_download(t->rec, t->total, &total)) &&
        PASSES(tutti_wait(t->rec));
    if (arrived)
        CLOSE(total, 2.0 * COUNT * ranks, 0);
    return arrived;
}

static tutti_status record_transfers(tour *t)
{
    OK(tutti_record_begin(t->rec));
    (void)tutti_send(t->rec, t->comm, t->x, (rank + 1) % ranks);
    (void)tutti_recv(t->rec, t->comm, t->y, (rank + ranks - 1) % ranks);
    return tutti_record_end(t->rec, &t->program);
}

static bool communication(tour *t)
{
    return PASSES(record_transfers(t)) &&
           PASSES(tutti_allreduce(t->rec, t->comm, tutti_view_reverse(t->x, 0), t->y, TUTTI_SUM)) &&
           PASSES(tutti_group_begin(t->rec, NULL)) && PASSES(end_group(t)) &&
           PASSES(tutti_wait(t->rec));
}

static bool distributed_fft(tour *t)
{
    const tutti_dfft_description description = {.axes = 2, .extent = {12, 12}, .type = TUTTI_C64};
    return PASSES(tutti_alloc(t->comm, TUTTI_C64, 144, &t->grid)) &&
           SETS_UP(tutti_dfft_create(t->comm, &description, &t->dfft)) && PASSES(transform(t)) &&
           PASSES(tutti_wait(t->rec));
}

/* Large enough to go in bands between nodes. It is only recorded, so its memory is never touched.
 */
static bool banded_fft(tour *t)
{
    const int64_t rows = 1024 * (int64_t)ranks;
    const tutti_dfft_description description = {
        .axes = 2, .extent = {rows, 1024}, .type = TUTTI_C64};
    if (!PASSES(tutti_alloc(t->comm, TUTTI_C64, 1 << 20, &t->grid)) ||
        !SETS_UP(tutti_dfft_create(t->comm, &description, &t->dfft)))
        return false;
    OK(tutti_record_begin(t->rec));
    (void)transform(t);
    return PASSES(tutti_record_end(t->rec, &t->program));
}

/* Larger than the cache, and on one node read where the peers have it. */
static bool large_fft(tour *t)
{
    const tutti_dfft_description description = {.axes = 3,
                                                .extent = {36 * (int64_t)ranks, 60, 70},
                                                .type = TUTTI_C128,
                                                .grid = {ranks, 1},
                                                .transposed = 1};
    return PASSES(tutti_alloc(t->comm, TUTTI_C128, 1 << 18, &t->grid)) &&
           SETS_UP(tutti_dfft_create(t->comm, &description, &t->dfft)) && PASSES(transform(t)) &&
           PASSES(tutti_wait(t->rec));
}

/* Draws from tables of each length in a range, in one group. */
static bool draw_from_tables(tour *t, int64_t shortest, int64_t longest)
{
    static double weights[LONG_TABLE];
    const tutti_view few = tutti_view_slice(t->x, 0, 0, 4);
    weights[0] = 1;
    if (!PASSES(tutti_rng_create(t->comm, TUTTI_RNG_PHILOX, 1, &t->rng)))
        return false;
    OK(tutti_group_begin(t->rec, NULL));
    for (int64_t count = shortest; count <= longest; count++)
        (void)tutti_rng_discrete(t->rec, t->rng, tutti_by_range((tutti_range){0, 4, 4}), weights,
                                 count, few);
    return PASSES(tutti_group_end(t->rec));
}

static bool more_tables_than_are_kept(tour *t)
{
    return draw_from_tables(t, 1, 12);
}

static bool table_too_long_to_keep(tour *t)
{
    return draw_from_tables(t, LONG_TABLE, LONG_TABLE);
}

/* The recorder remembers a small call, and keeps its repeats in a group in a shorter form. */
static bool repeats(tour *t)
{
    const tutti_view few = tutti_view_slice(t->x, 0, 0, 4);
    OK(tutti_group_begin(t->rec, NULL));
    for (int k = 0; k < 3; k++)
        (void)tutti_zip(t->rec, "few = 1", V(few));
    return PASSES(tutti_group_end(t->rec));
}

static bool nested_groups(const tour *t)
{
    tutti_status status = TUTTI_OK;
    while (status == TUTTI_OK && tutti_group_depth(t->rec) < 40)
        status = tutti_group_begin(t->rec, NULL);
    while (tutti_group_depth(t->rec))
        (void)tutti_group_end(t->rec);
    return PASSES(status);
}

static bool aggregates(tour *t)
{
    const tutti_view x = t->x, y = t->y, bins = tutti_view_slice(y, 0, 0, 8),
                     a = tutti_view_strided(x.data, TUTTI_F32, 64, 8),
                     b = tutti_view_strided((float *)x.data + 1, TUTTI_F32, 64, 8),
                     total = tutti_view_array(y.data, TUTTI_F32, 1);
    return PASSES(tutti_zip(t->rec, "a = index; b = 1", V(a), V(b))) &&
           PASSES(tutti_zip(t->rec, "total = exact_sum(a * b)", V(total), V(a), V(b))) &&
           PASSES(tutti_zip(t->rec, "bins[x & 7] = sum(1)", V(x), V(bins))) &&
           PASSES(tutti_zip(t->rec, "y = scan_sum(x & 1)", V(x), V(y))) && nested_groups(t) &&
           repeats(t) && repeats(t) && PASSES(tutti_wait(t->rec));
}

/* A program with a parameter, called from one whose steps are long enough to overlap. */
static tutti_status record_overlap(tour *t)
{
    const tutti_view grid = t->grid;
    OK(tutti_record_begin(t->rec));
    (void)tutti_replay(t->inner);
    (void)tutti_allreduce(t->rec, t->comm, t->y, t->y, TUTTI_MAX);
    (void)tutti_zip(t->rec, "grid = index", V(grid));
    (void)tutti_send(t->rec, t->comm, tutti_view_slice(t->x, 0, 0, 1), (rank + 1) % ranks);
    (void)tutti_recv(t->rec, t->comm, tutti_view_slice(t->x, 0, 1, 1), (rank + ranks - 1) % ranks);
    return tutti_record_end(t->rec, &t->program);
}

static bool programs(tour *t)
{
    const int32_t scale = 2;
    OK(tutti_record_begin(t->rec));
    (void)tutti_zip(t->rec, "y = scale", tutti_arg_view("y", t->y), TUTTI_PARAM(scale));
    return PASSES(tutti_record_end(t->rec, &t->inner)) &&
           PASSES(tutti_alloc(t->comm, TUTTI_F32, 1 << 21, &t->grid)) &&
           PASSES(record_overlap(t)) && PASSES(tutti_replay(t->program)) &&
           PASSES(tutti_wait(t->rec));
}

/* On a GPU they go through cuFFT. One is wrong, so that the compiler has something to say. */
static bool source_callbacks(const tour *t, tutti_view line)
{
    tutti_fft_options options = {.load = {TUTTI_FFT_LOAD_C64, .source = "?", .name = "load"}};
    const tutti_status status = tutti_fft_with(t->rec, line, line, 1, TUTTI_FFT_FORWARD, &options);
    assert_int_not_equal(status, TUTTI_OK);
    options.load.source = "#include <cufftXt.h>\n__device__ cufftComplex load(void *data, unsigned "
                          "long long k, void *, void *) { return ((cufftComplex *)data)[k]; }";
    if (!PASSES(status == TUTTI_ERR_ARGUMENT ? TUTTI_OK : status) ||
        !PASSES(tutti_group_begin(t->rec, NULL)))
        return false;
    (void)tutti_fft_with(t->rec, line, line, 1, TUTTI_FFT_FORWARD, &options);
    return PASSES(tutti_group_end(t->rec));
}

/* Lowering makes two ops of each. */
static tutti_status record_ffts(tour *t, tutti_view square)
{
    OK(tutti_record_begin(t->rec));
    for (int k = 0; k < 8; k++)
        (void)tutti_fft(t->rec, square, square, 3, TUTTI_FFT_FORWARD);
    return tutti_record_end(t->rec, &t->program);
}

static bool ffts(tour *t)
{
    const tutti_fft_options options = {TUTTI_FFT_NORMALIZE,
                                       .store = {TUTTI_FFT_STORE_C64, .expression = "2 * x"}};
    if (!PASSES(tutti_alloc(t->comm, TUTTI_C64, 1 << 18, &t->grid)))
        return false;
    const tutti_view all = t->grid, line = tutti_view_slice(all, 0, 0, 64),
                     square = SHAPED(line, 8, 8),
                     reals = tutti_view_array(t->x.data, TUTTI_F32, 126);
    return PASSES(tutti_fft_with(t->rec, square, square, 3, TUTTI_FFT_FORWARD, &options)) &&
           PASSES(tutti_fft(t->rec, line, reals, 1, TUTTI_FFT_INVERSE)) &&
           PASSES(tutti_fft_with(t->rec, all, all, 1, TUTTI_FFT_FORWARD, &options)) &&
           PASSES(record_ffts(t, square)) && (!on_gpu() || source_callbacks(t, line)) &&
           PASSES(tutti_wait(t->rec));
}

static bool placement(tour *t)
{
    tutti_placement places[8];
    return PASSES(tutti_comm_placement(t->comm, places)) &&
           PASSES(tutti_plan_placement(EIGHT_GPUS, COUNT_OF(places), places));
}

/* With or without the memory to describe it, a mismatch is an error on every rank. */
static bool is_caught(tutti_status status)
{
    assert_int_not_equal(status, TUTTI_OK);
    return passes(status == TUTTI_ERR_MISMATCH && strstr(tutti_last_error(), "ranks disagree")
                      ? TUTTI_OK
                      : status,
                  false, __LINE__);
}

static bool mismatches(tour *t)
{
    int64_t sent[MOST_RANKS], expected[MOST_RANKS];
    disagreeing = true;
    for (int kind = 0; kind < 2; kind++) {
        OK(tutti_record_begin(t->rec));
        (void)(kind ? tutti_alltoallv(t->rec, t->comm, t->x, blocks_of(1 + odd, sent), t->y,
                                      blocks_of(1 + odd, expected))
                    : tutti_reduce(t->rec, t->comm, t->x, t->y, TUTTI_SUM, odd));
        if (!is_caught(tutti_record_end(t->rec, &t->program)))
            return false;
    }
    return is_caught(tutti_allreduce(t->rec, t->comm, t->x, t->y, odd ? TUTTI_MAX : TUTTI_SUM));
}

static bool slow_ranks(tour *t)
{
    set_deadlines(t->comm, 120, rank == victim ? 0.01 : 0);
    pause_for(rank == victim ? 0 : 0.1);
    return PASSES(tutti_barrier(t->rec, t->comm));
}

static void go_home(const tour *t)
{
    if (tutti_group_depth(t->rec))
        (void)tutti_group_end(t->rec);
    (void)tutti_program_destroy(t->program);
    (void)tutti_program_destroy(t->inner);
    tutti_rng_destroy(t->rng);
    (void)PASSES(tutti_dfft_destroy(t->dfft));
    (void)PASSES(tutti_comm_destroy(t->child));
    (void)PASSES(tutti_comm_destroy(t->comm));
}

static void dawdle(void)
{
    pause_for(rank == victim ? 0 : 0.1);
}

static const struct route {
    const char *name;
    bool (*calls)(tour *);
    const char *variable, *value; /* a setting for it, or NULL */
    void (*set_up)(void);
} routes[] = {{.name = "everyday", .calls = everyday_calls},
              {.name = "communication", .calls = communication},
              {.name = "dfft", .calls = distributed_fft},
              {.name = "bands", .calls = banded_fft},
              {.name = "large-fft", .calls = large_fft},
              {.name = "tables", .calls = more_tables_than_are_kept},
              {.name = "long-table", .calls = table_too_long_to_keep},
              {.name = "aggregates", .calls = aggregates},
              {.name = "programs", .calls = programs},
              {.name = "ffts", .calls = ffts},
              {.name = "placement", .calls = placement},
              {.name = "mismatches", .calls = mismatches},
              {.name = "slow-ranks", .calls = slow_ranks},
              {"slow-set-up", slow_ranks, "TUTTI_WARN_AFTER", "0.01", dawdle},
              {"trace", communication, "TUTTI_TRACE", "/dev/null", NULL},
              {"wisdom", slow_ranks, "TUTTI_FFTW_WISDOM", "no-such-wisdom", NULL}};

/* Returns how many refusals ended in an error. */
static int sweep(const struct route *route)
{
    int errors = 0;
    if (route->variable && rank == victim)
        setenv(route->variable, route->value, 1);
    spy.set_up = route->set_up;
    for (int refused = 1; refused;) {
        tour t = {0};
        disagreeing = false;
        (void)arm_refusal(rank == victim);
        const bool arrived = set_out(&t) && route->calls(&t);
        go_home(&t);
        refused = !arm_refusal(false);
        MPI_Bcast(&refused, 1, MPI_INT, victim, MPI_COMM_WORLD);
        assert_true(arrived || refused);
        errors += !arrived;
    }
    if (route->variable)
        unsetenv(route->variable);
    return errors;
}

int main(int argc, char **argv)
{
    int errors = 0;
    setenv("TUTTI_FFTW_EFFORT", "estimate", 1);
    start_job();
    assert_true(ranks <= MOST_RANKS);
    victim = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        bool wanted = argc <= 2;
        for (int a = 2; a < argc; a++)
            wanted |= strcmp(argv[a], route->name) == 0;
        if (!wanted)
            continue;
        errors += sweep(route);
        if (rank == victim)
            printf("%s: so far, memory was refused in %d places, and %d ended in an error\n",
                   route->name, places_refused(), errors);
    }
    assert_true(errors > 0);
    OK(tutti_comm_destroy(world));
    MPI_Finalize();
    return 0;
}
