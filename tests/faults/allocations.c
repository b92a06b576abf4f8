/* usage: mpirun -n N faults-allocations VICTIM
 * Runs each tour of the API again and again. Each time, the victim rank is refused memory at the
 * first place in the library that has not yet been, until a tour meets no such place. A place is a
 * call of an allocator, together with its callers. */
#include "harness.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* The allocators run before any sanitizer has started. */
#define BARE __attribute__((no_sanitize("address", "thread", "undefined")))

enum { CALLERS = 2, MOST_PLACES = 4096, MOST_RANKS = 64, COUNT = 40000 };

static _Thread_local bool armed;
static uint64_t places[MOST_PLACES];
static int place_count, victim;

static bool is_new_place(const void *caller)
{
    Dl_info about;
    void *frames[12];
    uint64_t place = 0;
    if (!dladdr(caller, &about) || !strstr(about.dli_fname, "libtutti"))
        return false;
    const int depth = backtrace(frames, COUNT_OF(frames));
    for (int k = 0, left = 0; k < depth; k++) {
        left = frames[k] == caller ? 1 + CALLERS : left;
        if (left-- > 0)
            place = scramble(place, (uintptr_t)frames[k], 0);
    }
    for (int k = 0; k < place_count; k++)
        if (places[k] == place)
            return false;
    assert_true(place_count < MOST_PLACES);
    places[place_count++] = place;
    return true;
}

BARE static bool refuses(const void *caller)
{
    if (!armed)
        return false;
    armed = false;
    const bool refused = is_new_place(caller);
    armed = !refused;
    errno = refused ? ENOMEM : errno;
    return refused;
}

/* A sanitizer that is linked statically has its allocators in this program, under other names. */
#define REFUSABLE(Result, name, refusal, parameters, arguments, exempt)                            \
    __attribute__((weak)) __typeof__(name) __interceptor_##name;                                   \
    BARE Result name parameters                                                                    \
    {                                                                                              \
        static __typeof__(name) *next = __interceptor_##name;                                      \
        if (!next)                                                                                 \
            *(void **)&next = dlsym(RTLD_NEXT, #name);                                             \
        return !(exempt) && refuses(__builtin_return_address(0)) ? refusal : next arguments;       \
    }

/* Without the link of the list in which tt_abandon keeps memory, a leak checker reports that. */
#define IS_FOR_LEAK_CHECKER(size) (__interceptor_malloc && (size) == 2 * sizeof(void *))

/* clang-format off */
REFUSABLE(void *, malloc, NULL, (size_t size), (size), IS_FOR_LEAK_CHECKER(size))
REFUSABLE(void *, calloc, NULL, (size_t count, size_t size), (count, size), false)
REFUSABLE(void *, reallocarray, NULL, (void *old, size_t count, size_t size), (old, count, size), false)
REFUSABLE(void *, aligned_alloc, NULL, (size_t alignment, size_t size), (alignment, size), false)
REFUSABLE(char *, strdup, NULL, (const char *text), (text), false)
REFUSABLE(void *, mmap, MAP_FAILED, (void *at, size_t size, int access, int flags, int file, off_t offset),
          (at, size, access, flags, file, offset), false)
/* clang-format on */

typedef struct {
    tutti_comm *comm, *child;
    tutti_recorder *rec;
    tutti_rng *rng;
    tutti_program *program;
    tutti_dfft *dfft;
    tutti_view x, y, grid, total;
} tour;

static bool disagreeing; /* the tour has a mismatch in it */

/* Each call must return on all ranks by itself, with no deadline's help. Returns whether it has
 * succeeded on all. A set-up must fail on all or none. */
static bool passes(tutti_status status, bool set_up, int line)
{
    describe("place %d, line %d", place_count, line);
    if (status != TUTTI_OK && !(disagreeing && status == TUTTI_ERR_MISMATCH) &&
        !strstr(tutti_last_error(), "memory") && !strstr(tutti_last_error(), "cannot allocate"))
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
    const tutti_view grid = tutti_dfft_view(t->dfft, TUTTI_SPACE, t->grid);
    return tutti_dfft_run(t->rec, t->dfft, grid, grid, TUTTI_FFT_FORWARD, 0);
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
    const tutti_dfft_description description = {.axes = 2, .extent = {12, 12}, .type = TUTTI_C64};
    double total = 0;
    const bool arrived =
        SETS_UP(tutti_comm_split(t->comm, 0, -rank, &t->child)) &&
        PASSES(tutti_alloc(t->comm, TUTTI_C64, 144, &t->grid)) &&
        PASSES(tutti_alloc_host(t->comm, TUTTI_F64, 1, &t->total)) &&
        PASSES(tutti_rng_create(t->comm, TUTTI_RNG_PHILOX, 1, &t->rng)) &&
        PASSES(tutti_zip(t->rec, "x = index", tutti_arg_view("x", t->x))) &&
        PASSES(tutti_allreduce(t->rec, t->comm, tutti_view_reverse(t->x, 0), t->y, TUTTI_SUM)) &&
        PASSES(tutti_group_begin(t->rec, NULL)) && PASSES(end_group(t)) && PASSES(record(t)) &&
        PASSES(tutti_program_rebind(t->program, &t->y, &t->x, 1)) && PASSES(print(t)) &&
        PASSES(tutti_replay(t->program)) &&
        SETS_UP(tutti_dfft_create(t->comm, &description, &t->dfft)) && PASSES(transform(t)) &&
        PASSES(tutti_download(t->rec, t->total, &total)) && PASSES(tutti_wait(t->rec));
    if (arrived)
        CLOSE(total, 2.0 * COUNT * ranks, 0);
    return arrived;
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
    tutti_rng_destroy(t->rng);
    (void)PASSES(tutti_dfft_destroy(t->dfft));
    (void)PASSES(tutti_comm_destroy(t->child));
    (void)PASSES(tutti_comm_destroy(t->comm));
}

/* Returns how many refusals ended in an error. */
static int sweep(bool (*calls)(tour *))
{
    int errors = 0;
    for (int refused = 1; refused;) {
        tour t = {0};
        disagreeing = false;
        armed = rank == victim;
        const bool arrived = set_out(&t) && calls(&t);
        go_home(&t);
        refused = !armed;
        armed = false;
        MPI_Bcast(&refused, 1, MPI_INT, victim, MPI_COMM_WORLD);
        assert_true(arrived || refused);
        errors += !arrived;
    }
    return errors;
}

int main(int argc, char **argv)
{
    (void)backtrace(&(void *){NULL}, 1); /* its first call allocates */
    setenv("TUTTI_FFTW_EFFORT", "estimate", 1);
    start_job();
    assert_true(ranks <= MOST_RANKS);
    victim = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
    int errors = sweep(everyday_calls);
    assert_true(errors > 0);
    errors += sweep(mismatches);
    errors += sweep(slow_ranks);
    if (rank == victim)
        printf("memory was refused in %d places, and %d of those ended in an error\n", place_count,
               errors);
    OK(tutti_comm_destroy(world));
    MPI_Finalize();
    return 0;
}
