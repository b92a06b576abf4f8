/* cuRAND's generators, held to cuRAND's own host generators. */
#include "reference.h"
#include "support.h"

#include <math.h>
#include <string.h>

static const char curand[] = "libcurand.so.10";
static const uint64_t seed = 77;

static struct {
    int (*create)(void **, int), (*destroy)(void *), (*seed)(void *, uint64_t),
        (*dimensions)(void *, unsigned);
    int (*words[2])(void *, void *, size_t), (*uniform[2])(void *, void *, size_t);
    int (*normal)(void *, void *, size_t, float, float),
        (*wide_normal)(void *, void *, size_t, double, double);
} oracle;

static tutti_rng *generator(tutti_rng_kind kind, int dimensions)
{
    tutti_rng *rng = NULL;
    const tutti_status status = kind >= TUTTI_RNG_SOBOL32
                                    ? tutti_rng_create_sobol(world, kind, dimensions, &rng)
                                    : tutti_rng_create(world, kind, seed, &rng);
    if (status == TUTTI_ERR_UNSUPPORTED) {
        assert_true(strstr(tutti_last_error(), "XORWOW needs cuRAND") ||
                    strstr(tutti_last_error(), "Sobol32 needs cuRAND"));
        skip();
    }
    OK(status);
    return rng;
}

static void *open_oracle(tutti_rng_kind kind, int dimensions)
{
    static const int types[TUTTI_RNG_KIND_COUNT] = {0, 101, 121, 141, 201, 202, 203, 204};
    void *made = NULL;
    find_function(curand, "curandCreateGeneratorHost", &oracle.create);
    find_function(curand, "curandDestroyGenerator", &oracle.destroy);
    find_function(curand, "curandSetPseudoRandomGeneratorSeed", &oracle.seed);
    find_function(curand, "curandSetQuasiRandomGeneratorDimensions", &oracle.dimensions);
    find_function(curand, "curandGenerate", &oracle.words[0]);
    find_function(curand, "curandGenerateLongLong", &oracle.words[1]);
    find_function(curand, "curandGenerateUniform", &oracle.uniform[0]);
    find_function(curand, "curandGenerateUniformDouble", &oracle.uniform[1]);
    find_function(curand, "curandGenerateNormal", &oracle.normal);
    find_function(curand, "curandGenerateNormalDouble", &oracle.wide_normal);
    assert_int_equal(oracle.create(&made, types[kind]), 0);
    assert_int_equal(kind >= TUTTI_RNG_SOBOL32
                         ? oracle.dimensions(made, (unsigned)dimensions)
                         : oracle.seed(made, seed + (uint64_t)rank * 0x9e3779b97f4a7c15U),
                     0);
    return made;
}

/* Words into integers, and into floats, uniforms or normals. */
static void fill(tutti_rng *rng, bool normal, tutti_view out)
{
    OK(is_integer(out.type) ? tutti_rng_bits(rec, rng, tutti_by_box(), out)
       : normal             ? tutti_rng_normal(rec, rng, tutti_by_box(), 1, 2, out)
                            : tutti_rng_uniform(rec, rng, tutti_by_box(), 0, 1, out));
}

static const char *expect(void *sequence, bool normal, tutti_type type, size_t count)
{
    const bool wide = tutti_type_size(type) == 8;
    void *values = host_array((int64_t)count, 8);
    assert_int_equal(is_integer(type) ? oracle.words[wide](sequence, values, count)
                     : !normal        ? oracle.uniform[wide](sequence, values, count)
                     : wide           ? oracle.wide_normal(sequence, values, count, 1, 2)
                                      : oracle.normal(sequence, values, count, 1, 2),
                     0);
    return values;
}

/* cuRAND's normals differ a little between the GPU and the host, some f64 ones by as much as f32's.
 */
static void compare(tutti_view got, const char *wanted, bool normal)
{
    const char *values = fetch(got);
    const size_t size = tutti_type_size(got.type);
    for (size_t i = 0; i < (size_t)tutti_view_count(got); i++) {
        const number ours = load_number(got.type, values + i * size),
                     theirs = load_number(got.type, wanted + i * size);
        assert_true(!is_integer(got.type) || ours.bits == theirs.bits);
        CLOSE(ours.re, theirs.re,
              !on_gpu() || is_integer(got.type) ? 0
              : normal                          ? 1e-3
                                                : 2 * unit_roundoff(got.type));
    }
}

static void replays_go_through_curands_sequence(void **state)
{
    (void)state;
    static const tutti_type types[] = {TUTTI_U32, TUTTI_F32, TUTTI_F64, TUTTI_F32, TUTTI_F64};
    for (tutti_rng_kind kind = TUTTI_RNG_XORWOW; kind <= TUTTI_RNG_MTGP32; kind++) {
        tutti_rng *rng = generator(kind, 1);
        void *sequence = open_oracle(kind, 1);
        tutti_view out[COUNT_OF(types)];
        OK(tutti_record_begin(rec));
        for (int k = 0; k < (int)COUNT_OF(types); k++) {
            out[k] = tutti_view_step(allocate(TUTTI_MEMORY, types[k], 5001 + 9 * k), 0, 1 + k % 2);
            fill(rng, k > 2, out[k]);
        }
        tutti_program *program = finish();
        for (int replay = 0; replay < 3; replay++) {
            OK(tutti_replay(program));
            for (int k = 0; k < (int)COUNT_OF(types); k++) {
                const size_t count = (size_t)tutti_view_count(out[k]);
                const bool pairs = k > 2 && kind != TUTTI_RNG_MTGP32;
                describe("kind %d, replay %d, fill %d", kind, replay, k);
                compare(out[k], expect(sequence, k > 2, types[k], count + (pairs && count % 2)),
                        k > 2);
            }
        }
        OK(tutti_program_destroy(program));
        oracle.destroy(sequence);
        tutti_rng_destroy(rng);
    }
}

static void sobol_points_do_not_depend_on_the_rank_count(void **state)
{
    (void)state;
    enum { DIMENSIONS = 3, POINTS = 1001 };
    const tutti_range mine = tutti_split(world, POINTS);
    for (tutti_rng_kind kind = TUTTI_RNG_SOBOL32; kind < TUTTI_RNG_KIND_COUNT; kind++) {
        const bool wide = kind >= TUTTI_RNG_SOBOL64;
        tutti_rng *rng = generator(kind, DIMENSIONS);
        void *sequence = open_oracle(kind, DIMENSIONS);
        for (mode how = 0; how < MODES; how++) {
            const tutti_type type = how ? TUTTI_F32 + wide : wide ? TUTTI_U64 : TUTTI_U32;
            const tutti_view out =
                tutti_view_place(SHAPED(allocate(TUTTI_MEMORY, type, DIMENSIONS * mine.count),
                                        DIMENSIONS, mine.count),
                                 1, mine);
            describe("kind %d, mode %d", kind, how);
            begin(how);
            fill(rng, how == RECORDED, out);
            end(how);
            const char *all = expect(sequence, how == RECORDED, type, (size_t)DIMENSIONS * POINTS);
            for (int64_t d = 0; d < DIMENSIONS; d++)
                compare(tutti_view_slice(out, 0, d, 1),
                        all + (d * POINTS + mine.begin) * (wide ? 8 : 4), how == RECORDED);
        }
        oracle.destroy(sequence);
        tutti_rng_destroy(rng);
    }
}

/* The history is one fill, or two of different kinds. */
static void check_resuming(tutti_rng_kind kind, int history, bool normal, tutti_type type)
{
    const tutti_view x = allocate(TUTTI_MEMORY, type, 90002),
                     y = allocate(TUTTI_MEMORY, TUTTI_F32, 90001);
    tutti_rng *rng = generator(kind, 1);
    tutti_rng_state saved;
    describe("kind %d, history %d, %s", kind, history, tutti_type_name(type));
    for (int k = 0; k < history; k++)
        fill(rng, k ? !normal : normal, k ? y : x);
    OK(tutti_rng_save(rng, &saved));
    fill(rng, normal, x);
    const void *before = fetch(x);
    OK(tutti_rng_restore(rng, &saved));
    fill(rng, normal, x);
    assert_memory_equal(fetch(x), before, 90002 * tutti_type_size(type));
    tutti_rng_destroy(rng);
}

static void a_saved_state_resumes_the_sequence(void **state)
{
    (void)state;
    for (tutti_rng_kind kind = TUTTI_RNG_XORWOW; kind < TUTTI_RNG_KIND_COUNT; kind++) {
        for (int variant = 0; variant < 4; variant++)
            check_resuming(kind, 1, variant / 2, variant % 2 ? TUTTI_F64 : TUTTI_F32);
        check_resuming(kind, 2, true, TUTTI_F64);
    }
}

static void misuse_is_named(void **state)
{
    (void)state;
    const tutti_view x = allocate(TUTTI_MEMORY, TUTTI_U64, 6);
    tutti_rng *xorwow = generator(TUTTI_RNG_XORWOW, 1), *sobol = generator(TUTTI_RNG_SOBOL32, 1),
              *plane = generator(TUTTI_RNG_SOBOL64, 2);
    tutti_rng_state saved;
    REFUSED(tutti_rng_seed(sobol, 5), TUTTI_ERR_ARGUMENT, "Sobol32 has no seed");
    REFUSED(tutti_rng_bits(rec, xorwow, tutti_by_ids(x), x), TUTTI_ERR_UNSUPPORTED,
            "this is XORWOW");
    REFUSED(tutti_rng_bits(rec, sobol, tutti_by_box(), x), TUTTI_ERR_ARGUMENT,
            "no words of the size of u64");
    REFUSED(tutti_rng_bits(rec, plane, tutti_by_box(), x), TUTTI_ERR_ARGUMENT, "2 dimensions");
    REFUSED(tutti_rng_uniform(rec, sobol, tutti_by_range((tutti_range){0, 1, (int64_t)1 << 33}), 0,
                              1, allocate(TUTTI_MEMORY, TUTTI_F32, 1)),
            TUTTI_ERR_ARGUMENT, "4294967296 points left");
    OK(tutti_rng_save(xorwow, &saved));
    REFUSED(tutti_rng_restore(sobol, &saved), TUTTI_ERR_ARGUMENT,
            "of XORWOW, and the generator is Sobol32");
    MPI_Bcast(&saved, sizeof saved, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (rank > 0)
        REFUSED(tutti_rng_restore(xorwow, &saved), TUTTI_ERR_ARGUMENT, "from rank 0");
    tutti_rng_destroy(xorwow);
    tutti_rng_destroy(sobol);
    tutti_rng_destroy(plane);
}

/* The second fill is a remembered call. */
static void running_out_of_points_in_a_group_fails_all_ranks(void **state)
{
    (void)state;
    tutti_rng *sobol = generator(TUTTI_RNG_SOBOL32, 1);
    tutti_comm *comm = NULL;
    const tutti_view x = allocate(TUTTI_MEMORY, TUTTI_U32, 64);
    tutti_status status = TUTTI_OK;
    OK(tutti_comm_dup(world, &comm));
    for (int round = 0; round < 2; round++) {
        OK(status);
        OK(tutti_group_begin(rec, NULL));
        if (rank == 0)
            OK(tutti_rng_bits(rec, sobol, tutti_by_range((tutti_range){0, 64, 3000000000}), x));
        OK(tutti_allreduce(rec, comm, x, x, TUTTI_SUM));
        status = tutti_group_end(rec);
        status = status == TUTTI_OK ? tutti_wait(rec) : status;
    }
    REFUSED(status, TUTTI_ERR_ARGUMENT, "points left");
    (void)tutti_comm_destroy(comm);
    (void)tutti_wait(rec);
    tutti_rng_destroy(sobol);
}

SUITE(generators, TEST(replays_go_through_curands_sequence),
      TEST(sobol_points_do_not_depend_on_the_rank_count), TEST(a_saved_state_resumes_the_sequence),
      TEST(misuse_is_named), TEST(running_out_of_points_in_a_group_fails_all_ranks));
