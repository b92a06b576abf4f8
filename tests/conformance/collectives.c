#include "reference.h"
#include "trial.h"

#include <math.h>
#include <string.h>
#include <time.h>

static void every_reduction_of_every_type(void **state)
{
    (void)state;
    uint64_t seed = 0;
    for (tutti_type type = 0; type < TUTTI_ACCUMULATOR; type++)
        for (tutti_reduce_kind kind = 0; kind < TUTTI_REDUCE_COUNT; kind++)
            for (collective c = ALLREDUCE; c < BROADCAST && tutti_reduction_takes(kind, type);
                 c++) {
                if (kind == TUTTI_REDUCE_AVG && (c == SCAN || c == EXSCAN))
                    continue;
                const int64_t count =
                    choose(&seed, 4) ? 1 + choose(&seed, 70) : 2000 + choose(&seed, 4000);
                const int root = (int)choose(&seed, ranks);
                trial_run((trial){.collective = c,
                                  .type = type,
                                  .reduction = kind,
                                  .count = count,
                                  .root = root,
                                  .seed = seed},
                          (mode)(scramble(seed, 0, 0) % MODES));
            }
}

static void every_movement_of_every_type(void **state)
{
    (void)state;
    uint64_t seed = 0;
    for (tutti_type type = 0; type < TUTTI_ACCUMULATOR; type++)
        for (collective c = BROADCAST; c < COLLECTIVES; c++) {
            const int root = (int)choose(&seed, ranks);
            trial_run(
                (trial){.collective = c, .type = type, .count = 37, .root = root, .seed = seed},
                (mode)(scramble(seed, 0, 0) % MODES));
        }
}

/* Half of the trials have one kind of buffer on all ranks. In the rest, each rank picks its own. */
static trial varied(collective c, int64_t count, uint64_t *seed)
{
    static const tutti_type types[] = {TUTTI_U8,  TUTTI_I16, TUTTI_I32,
                                       TUTTI_F32, TUTTI_F64, TUTTI_C128};
    static const tutti_reduce_kind kinds[] = {TUTTI_REDUCE_SUM, TUTTI_REDUCE_SUM,
                                              TUTTI_REDUCE_PREMUL_SUM, TUTTI_REDUCE_AVG};
    trial t = {.collective = c, .count = count};
    t.type = types[choose(seed, COUNT_OF(types))];
    t.reduction =
        c < BROADCAST ? kinds[choose(seed, c == SCAN || c == EXSCAN ? 3 : 4)] : TUTTI_REDUCE_SUM;
    t.root = (int)choose(seed, ranks);
    t.in_place = choose(seed, 3) == 0;
    const bool alike = choose(seed, 2);
    uint64_t own = scramble(*seed, alike ? 0 : (uint64_t)rank, 0);
    t.seed = *seed;
    t.send.memory = (memory_kind)choose(&own, MEMORY_KINDS);
    t.recv.memory = alike ? t.send.memory : (memory_kind)choose(&own, MEMORY_KINDS);
    t.send.layout = choose(&own, 2) ? DENSE : (layout)choose(&own, LAYOUTS);
    t.recv.layout = choose(&own, 2) ? DENSE : (layout)choose(&own, LAYOUTS);
    return t;
}

static void layouts_memories_and_in_place_forms(void **state)
{
    (void)state;
    static const int64_t counts[] = {0, 1, 3, 12, 129, 1500, 9000, 70002};
    uint64_t seed = 1000;
    for (collective c = 0; c < COLLECTIVES; c++)
        for (size_t k = 0; k < COUNT_OF(counts); k++)
            for (mode how = 0; how < MODES; how++)
                trial_run(varied(c, counts[k], &seed), how);
}

static void messages_larger_than_the_staging_areas(void **state)
{
    (void)state;
    uint64_t seed = 2000;
    for (collective c = 0; c < COLLECTIVES; c++)
        for (int variant = 0; variant < 2; variant++) {
            const bool one_block = c <= EXSCAN || c == BROADCAST;
            trial t = varied(c, (one_block ? 450003 : 900000 / ranks + 3), &seed);
            t.type = TUTTI_C128;
            if (variant == 0)
                t.send = t.recv = (trial_buffer){0};
            else if (rank == ranks - 1)
                t.send = t.recv = (trial_buffer){.layout = STRIDED};
            trial_run(t, (mode)choose(&seed, MODES));
        }
}

/* Many ranks of a node take turns at these, the longer ones in several rounds. */
static void long_reductions_of_plain_memory(void **state)
{
    (void)state;
    uint64_t seed = 3000;
    for (collective c = 0; c < BROADCAST; c++)
        for (int64_t count = 3001; count < 20000; count *= 6) {
            trial t = varied(c, c <= EXSCAN ? count * ranks : count, &seed);
            t.type = TUTTI_F64;
            t.reduction = TUTTI_REDUCE_SUM;
            t.send = t.recv = (trial_buffer){.memory = rank == 1 ? TUTTI_MEMORY : PLAIN_MEMORY};
            trial_run(t, ALONE);
        }
}

static void a_rank_with_no_data_and_null_buffers(void **state)
{
    (void)state;
    const bool idle = rank == ranks - 1;
    int64_t *counts = host_array(ranks, sizeof *counts);
    int32_t *values = host_array(ranks, sizeof *values);
    for (int peer = 0; peer < ranks - 1; peer++) {
        counts[peer] = !idle;
        values[peer] = 100 * rank + peer;
    }
    const tutti_view nothing = tutti_view_array(NULL, TUTTI_I32, 0);
    const tutti_view send = idle ? nothing : array_of(TUTTI_I32, ranks - 1, values);
    const tutti_view recv = idle ? nothing : allocate(TUTTI_MEMORY, TUTTI_I32, ranks - 1);
    OK(tutti_alltoallv(rec, world, send, (tutti_blocks){counts, NULL}, recv,
                       (tutti_blocks){counts, NULL}));
    OK(tutti_allreduce(rec, world, nothing, nothing, TUTTI_SUM));
    const int32_t *got = fetch(recv);
    for (int peer = 0; peer < ranks - 1 && !idle; peer++)
        assert_int_equal(got[peer], 100 * peer + rank);
    trial_run((trial){.collective = ALLREDUCE, .type = TUTTI_I32, .count = 5}, ALONE);
}

static void one_field_of_an_array_of_structs(void **state)
{
    (void)state;
    enum { COUNT = 1001 };
    typedef struct {
        double before, mass;
        int32_t after[2];
    } particle;
    particle *host = host_array(COUNT, sizeof *host);
    for (int i = 0; i < COUNT; i++)
        host[i] = (particle){-1.0 - rank, i + rank, {i, rank}};
    const tutti_view bytes = array_of(TUTTI_U8, COUNT * sizeof *host, host);
    const tutti_view mass = TUTTI_FIELD((particle *)bytes.data, mass, COUNT);
    OK(tutti_allreduce(rec, world, mass, mass, TUTTI_SUM));
    for (int i = 0; i < COUNT; i++)
        host[i].mass = ranks * (i + (ranks - 1) / 2.0);
    assert_memory_equal(fetch(bytes), host, COUNT * sizeof *host);
}

static number reduced(tutti_type type, tutti_reduction reduction, number mine)
{
    void *element = host_array(1, tutti_type_size(type));
    store_number(type, mine, element);
    const tutti_view view = array_of(type, 1, element);
    describe("%s of %s", tutti_reduction_name(reduction.kind), tutti_type_name(type));
    OK(tutti_allreduce(rec, world, view, view, reduction));
    return load_number(type, fetch(view));
}

static void nan_and_overflow_follow_nccl(void **state)
{
    (void)state;
    const bool last = rank == ranks - 1;
    for (tutti_type type = TUTTI_F8E4M3; type <= TUTTI_F64; type++) {
        const number first_is_nan = {.re = rank == 0 && !last ? NAN : 2},
                     last_is_nan = {.re = last && rank > 0 ? NAN : 2};
        CLOSE(reduced(type, TUTTI_MIN, first_is_nan).re, 2, 0);
        CLOSE(reduced(type, TUTTI_MAX, last_is_nan).re, 2, 0);
        CLOSE(reduced(type, TUTTI_MAX, (number){.re = NAN}).re, NAN, 0);
        CLOSE(reduced(type, TUTTI_SUM, (number){.re = last ? NAN : 1}).re, NAN, 0);
    }
    CLOSE(reduced(TUTTI_F8E4M3, TUTTI_SUM, (number){.re = 448}).re, 448, 0);
    CLOSE(reduced(TUTTI_F8E5M2, TUTTI_SUM, (number){.re = -57344}).re, -57344, 0);
    CLOSE(reduced(TUTTI_F16, TUTTI_SUM, (number){.re = 65504}).re, ranks > 1 ? INFINITY : 65504, 0);
    /* A float average scales first, so it does not overflow; an integer one wraps first. */
    CLOSE(reduced(TUTTI_F32, TUTTI_AVG, (number){.re = 3e38}).re, 3e38, 3e32);
    assert_int_equal(reduced(TUTTI_U8, TUTTI_AVG, (number){.bits = 200}).bits,
                     200 * ranks % 256 / ranks);
    const number located =
        reduced(TUTTI_F64_LOC, TUTTI_MINLOC, (number){.re = last ? 5 : NAN, .im = rank});
    CLOSE(located.re, 5, 0);
    CLOSE(located.im, ranks - 1, 0);
}

/* Rounded at each rank, 256 + 1 + 1 would stay 256 in bf16. */
static void small_floats_accumulate_in_f32(void **state)
{
    (void)state;
    const double sum =
        reduced(TUTTI_BF16, TUTTI_SUM, (number){.re = rank == 0 ? 256 : rank < 3 && ranks > 2}).re;
    CLOSE(sum, ranks > 2 ? 258 : 256, tutti_comm_capabilities(world)->islands == 1 ? 0 : 2);
}

/* The tests' nodes all share one machine's clock. */
static double host_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void a_barrier_waits_for_the_last_rank(void **state)
{
    (void)state;
    const double delay = 0.1;
    for (mode how = 0; how < MODES; how++) {
        double arrival = 0;
        tutti_program *program = NULL;
        if (how == RECORDED) {
            OK(tutti_record_begin(rec));
            OK(tutti_barrier(rec, world));
            OK(tutti_record_end(rec, &program));
        }
        if (rank == ranks - 1) {
            nanosleep(&(struct timespec){.tv_nsec = (long)(delay * 1e9)}, NULL);
            arrival = host_clock();
        }
        begin(how == GROUPED ? GROUPED : ALONE);
        OK(program ? tutti_replay(program) : tutti_barrier(rec, world));
        end(how == GROUPED ? GROUPED : ALONE);
        const double departure = host_clock();
        MPI_Bcast(&arrival, 1, MPI_DOUBLE, ranks - 1, MPI_COMM_WORLD);
        assert_true(departure >= arrival);
        OK(tutti_program_destroy(program));
    }
}

static void capabilities_name_the_backend(void **state)
{
    (void)state;
    const tutti_capabilities *about = tutti_comm_capabilities(world);
    assert_string_equal(about->backend_name, on_gpu() ? "cuda" : "cpu");
    assert_non_null(strstr(about->mpi_version, "MPI"));
    assert_true(strlen(on_gpu() ? about->nccl_version : about->fftw_version) > 0);
    assert_true(on_gpu() ? about->device >= 0 : about->device == -1);
    double share = 1.0 / about->near_ranks;
    MPI_Allreduce(MPI_IN_PLACE, &share, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    CLOSE(share, about->islands, 1e-9);
}

SUITE(collectives, TEST(capabilities_name_the_backend), TEST(every_movement_of_every_type),
      TEST(every_reduction_of_every_type), TEST(layouts_memories_and_in_place_forms),
      TEST(messages_larger_than_the_staging_areas), TEST(long_reductions_of_plain_memory),
      TEST(a_rank_with_no_data_and_null_buffers), TEST(one_field_of_an_array_of_structs),
      TEST(nan_and_overflow_follow_nccl), TEST(small_floats_accumulate_in_f32),
      TEST(a_barrier_waits_for_the_last_rank));

/* Short enough for more ranks than the other suites have time for, where the algorithms differ. */
static void short_blocks_of_every_collective(void **state)
{
    (void)state;
    uint64_t seed = 4000;
    for (collective c = 0; c < COLLECTIVES; c++)
        for (int64_t count = 1; count < 1000; count *= 5)
            trial_run(varied(c, count, &seed), ALONE);
}

SUITE(many_ranks, TEST(short_blocks_of_every_collective));
