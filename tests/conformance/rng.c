#include "reference.h"
#include "support.h"

#include "kernels/philox.h" /* which the unit tests hold to its published answers */

#include <math.h>

static const uint64_t seed = 0x1234567890abcdefU;

static tutti_rng *generator(void)
{
    tutti_rng *rng = NULL;
    OK(tutti_rng_create(world, TUTTI_RNG_PHILOX, seed, &rng));
    return rng;
}

/* Word `position` of a draw, counted in words of 32 or 64 bits. */
static uint64_t word_at(uint64_t draw, uint64_t position, bool single)
{
    const tt_block block = tt_philox(seed, draw, position / (single ? 4 : 2));
    return single ? block.word[position % 4]
                  : (uint64_t)block.word[position % 2 * 2 + 1] << 32 | block.word[position % 2 * 2];
}

static double uniform_at(uint64_t draw, uint64_t position, bool single)
{
    return single ? ldexp((double)(word_at(draw, position, true) >> 8), -24)
                  : ldexp((double)(word_at(draw, position, false) >> 11), -53);
}

static double normal_at(uint64_t draw, uint64_t position, bool single)
{
    const uint64_t radial = word_at(draw, position & ~UINT64_C(1), single),
                   angular = word_at(draw, position | 1, single);
    const double u =
        single ? (float)radial * 0x1p-32F + 0x1p-33F : ldexp((double)(radial >> 11) + 1, -53);
    const double angle =
        M_PI * (single ? ldexp((int32_t)angular, -31) : ldexp((double)(int64_t)angular, -63));
    return sqrt(-2 * log(u)) * (position % 2 ? sin(angle) : cos(angle));
}

static void check_values(tutti_view view, uint64_t draw, int64_t first, bool normal)
{
    const bool single = view.type == TUTTI_F32 || view.type == TUTTI_C64;
    const uint64_t parts = is_complex(view.type) ? 2 : 1;
    const void *values = fetch(view);
    for (uint64_t i = 0; i < (uint64_t)tutti_view_count(view) * parts; i++) {
        const double got = single ? ((const float *)values)[i] : ((const double *)values)[i];
        const uint64_t position = (uint64_t)first * parts + i;
        if (normal)
            CLOSE(got, normal_at(draw, position, single), single ? 1e-4 : 1e-14);
        else
            CLOSE(got, uniform_at(draw, position, single), 0);
    }
}

static void values_depend_only_on_seed_draw_and_index(void **state)
{
    (void)state;
    tutti_rng *rng = generator();
    uint64_t draw = 0;
    for (tutti_type type = TUTTI_F32; type <= TUTTI_C128; type++)
        for (int variant = 0; variant < 3; variant++) {
            tutti_range mine = tutti_split(world, 4099);
            mine.begin += variant == 1 ? ((int64_t)1 << 34) - 5 : 0;
            const int64_t step = variant == 2 ? 3 : 1;
            const tutti_view out =
                tutti_view_step(allocate(TUTTI_MEMORY, type, mine.count * step), 0, step);
            describe("%s, variant %d", tutti_type_name(type), variant);
            OK(tutti_rng_uniform(rec, rng, tutti_by_range(mine), 0, 1, out));
            check_values(out, draw++, mine.begin, false);
            OK(tutti_rng_normal(rec, rng, tutti_by_range(mine), 0, 1, out));
            check_values(out, draw++, mine.begin, true);
        }
    tutti_rng_destroy(rng);
}

static void a_field_is_the_same_at_any_rank_count(void **state)
{
    (void)state;
    enum { ROWS = 9, COLUMNS = 1001 };
    const tutti_range columns = tutti_split(world, COLUMNS);
    tutti_rng *rng = generator();
    for (uint64_t transposed = 0; transposed < 2; transposed++) {
        const tutti_view room = allocate(TUTTI_MEMORY, TUTTI_F32, ROWS * columns.count);
        const tutti_view shaped =
            transposed ? tutti_view_transpose(SHAPED(room, columns.count, ROWS), 0, 1)
                       : SHAPED(room, ROWS, columns.count);
        const tutti_view box = tutti_view_place(shaped, 1, columns);
        OK(tutti_rng_normal(rec, rng, tutti_by_box(), 0, 1, box));
        for (int64_t row = 0; row < ROWS; row++)
            check_values(tutti_view_slice(box, 0, row, 1), transposed,
                         row * COLUMNS + columns.begin, true);
    }
    tutti_rng_destroy(rng);
}

static void replays_draw_as_lone_fills_do(void **state)
{
    (void)state;
    const tutti_range mine = tutti_split(world, 1000);
    const tutti_view a = allocate(TUTTI_MEMORY, TUTTI_F32, mine.count),
                     b = allocate(TUTTI_MEMORY, TUTTI_F64, mine.count);
    tutti_rng *rng = NULL;
    tutti_program *program = NULL;
    OK(tutti_rng_create(world, TUTTI_RNG_PHILOX, 1, &rng));
    OK(tutti_record_begin(rec));
    OK(tutti_rng_uniform(rec, rng, tutti_by_range(mine), 0, 1, a));
    OK(tutti_rng_uniform(rec, rng, tutti_by_range(mine), 0, 1,
                         tutti_temp(rec, TUTTI_F32, mine.count))); /* unread, but a draw */
    OK(tutti_rng_normal(rec, rng, tutti_by_range(mine), 0, 1, b));
    REFUSED(tutti_rng_seed(rng, 2), TUTTI_ERR_STATE, "has a fill");
    OK(tutti_record_end(rec, &program));
    OK(tutti_replay(program));
    OK(tutti_rng_seed(rng, seed));
    for (uint64_t draw = 0; draw < 9; draw += 3) {
        OK(tutti_replay(program));
        check_values(a, draw, mine.begin, false);
        check_values(b, draw + 2, mine.begin, true);
    }
    OK(tutti_rng_uniform(rec, rng, tutti_by_range(mine), 0, 1, a));
    check_values(a, 9, mine.begin, false);
    tutti_rng_destroy(rng);
    OK(tutti_replay(program));
    check_values(a, 10, mine.begin, false);
    OK(tutti_program_destroy(program));
}

/* Counts how many of 2^26 normals lie beyond each of six bounds, which reach far into both tails.
 */
static void normals_have_the_right_tails(void **state)
{
    (void)state;
    static const double bounds[] = {-4.75, -3, -0.5, 0.01, 2, 4.75};
    const tutti_range mine = tutti_split(world, 1 << 26);
    const tutti_view counts = allocate(TUTTI_MEMORY, TUTTI_I64, COUNT_OF(bounds));
    tutti_rng *rng = generator();
    for (tutti_type type = TUTTI_F32; type <= TUTTI_F64; type++) {
        begin(RECORDED);
        const tutti_view z = tutti_temp(rec, type, mine.count);
        OK(tutti_rng_normal(rec, rng, tutti_by_range(mine), 10, 2, z));
        for (int64_t b = 0; b < (int64_t)COUNT_OF(bounds); b++) {
            const double bound = 10 + 2 * bounds[b];
            OK(tutti_zip(rec, "below = sum(z < bound)",
                         tutti_arg_view("below", tutti_view_slice(counts, 0, b, 1)), TUTTI_VIEW(z),
                         TUTTI_PARAM(bound)));
        }
        OK(tutti_allreduce(rec, world, counts, counts, TUTTI_SUM));
        end(RECORDED);
        const int64_t *below = fetch(counts);
        for (size_t b = 0; b < COUNT_OF(bounds); b++) {
            const double p = erfc(-bounds[b] * M_SQRT1_2) / 2, n = (double)mine.total;
            CLOSE((double)below[b], n * p, 4 * sqrt(n * p * (1 - p)));
        }
    }
    tutti_rng_destroy(rng);
}

static void uniforms_stay_in_their_range(void **state)
{
    (void)state;
    static const double ranges[][2] = {{-3, 5}, {1, 1 + 0x1p-22}, {-3e38, 3e38}};
    const tutti_view x = allocate(TUTTI_MEMORY, TUTTI_F32, 5000);
    tutti_rng *rng = generator();
    for (uint64_t r = 0; r < COUNT_OF(ranges); r++) {
        const double low = ranges[r][0], high = ranges[r][1];
        OK(tutti_rng_uniform(rec, rng, tutti_by_box(), low, high, x));
        const float *values = fetch(x);
        for (uint64_t i = 0; i < 5000; i++) {
            assert_true(values[i] >= (float)low && values[i] < (float)high);
            CLOSE(values[i], low + (high - low) * uniform_at(r, i, true), 0x1p-22 * high);
        }
    }
    REFUSED(tutti_rng_uniform(rec, rng, tutti_by_box(), 1, 1, x), TUTTI_ERR_ARGUMENT,
            "not a finite range");
    REFUSED(tutti_rng_normal(rec, rng, tutti_by_box(), 0, -1, x), TUTTI_ERR_ARGUMENT,
            "deviation of -1");
    REFUSED(tutti_rng_normal(rec, rng, tutti_by_range((tutti_range){0, 7, 7}), 0, 1, x),
            TUTTI_ERR_ARGUMENT, "7 indices");
    tutti_rng_destroy(rng);
}

static void words_follow_their_ids(void **state)
{
    (void)state;
    enum { N = 1500 };
    uint64_t *ids = host_array(N, sizeof *ids), draw = 0;
    for (uint64_t i = 0; i < N; i++)
        ids[i] = i % 3 ? scramble(i, (uint64_t)rank, 0) : i;
    const tutti_view own = array_of(TUTTI_U64, N, ids),
                     narrow = allocate(TUTTI_MEMORY, TUTTI_U32, N),
                     normals = allocate(TUTTI_MEMORY, TUTTI_F64, N);
    tutti_rng *rng = generator();
    for (mode how = 0; how < MODES; how++, draw += 2) {
        begin(how);
        OK(tutti_rng_bits(rec, rng, tutti_by_ids(own), narrow));
        OK(tutti_rng_normal(rec, rng, tutti_by_ids(own), 0, 1, normals));
        end(how);
        const uint32_t *words = fetch(narrow);
        const double *values = fetch(normals);
        for (int i = 0; i < N; i++) {
            assert_int_equal(words[i], word_at(draw, ids[i], true));
            CLOSE(values[i], normal_at(draw + 1, ids[i], false), 1e-14);
        }
    }
    OK(tutti_rng_bits(rec, rng, tutti_by_ids(own), own));
    const uint64_t *words = fetch(own);
    for (int i = 0; i < N; i++)
        assert_int_equal(words[i], word_at(draw, ids[i], false));
    REFUSED(tutti_rng_bits(rec, rng, tutti_by_ids(narrow), own), TUTTI_ERR_ARGUMENT, "i64 or u64");
    tutti_rng_destroy(rng);
}

/* Format 1, as one rank saved it after five draws. Every release must go on reading it. */
static const tutti_rng_state saved = {
    {'T',          'u',  't',  't',  'i',  'R',  'N',  'G',      [8] = 1,  [24] = 0xef,
     0xcd,         0xab, 0x90, 0x78, 0x56, 0x34, 0x12, [32] = 5, [48] = 1, [56] = 1,
     [120] = 0xc9, 0x3e, 0xde, 0xab, 0xec, 0xf7, 0x40, 0x5b}};

static void a_saved_state_goes_on_at_any_rank_count(void **state)
{
    (void)state;
    const tutti_range mine = tutti_split(world, 999);
    const tutti_view x = allocate(TUTTI_MEMORY, TUTTI_F64, mine.count);
    tutti_rng *rng = NULL;
    tutti_rng_state again;
    OK(tutti_rng_create(world, TUTTI_RNG_PHILOX, 0, &rng));
    OK(tutti_record_begin(rec));
    OK(tutti_rng_uniform(rec, rng, tutti_by_range(mine), 0, 1, x));
    tutti_program *program = finish();
    OK(tutti_replay(program));
    OK(tutti_rng_restore(rng, &saved));
    OK(tutti_rng_save(rng, &again));
    assert_memory_equal(&again, &saved, sizeof saved);
    for (size_t k = 0; k < sizeof again; k++) {
        again = saved;
        again.bytes[k] ^= 4;
        REFUSED(tutti_rng_restore(rng, &again), TUTTI_ERR_ARGUMENT, k < 8 ? "not from" : "damaged");
    }
    OK(tutti_replay(program));
    check_values(x, 5, mine.begin, false);
    OK(tutti_rng_save(rng, &again));
    OK(tutti_replay(program));
    OK(tutti_rng_restore(rng, &again));
    OK(tutti_replay(program));
    check_values(x, 6, mine.begin, false);
    OK(tutti_program_destroy(program));
    tutti_rng_destroy(rng);
}

SUITE(rng, TEST(words_follow_their_ids), TEST(a_saved_state_goes_on_at_any_rank_count),
      TEST(values_depend_only_on_seed_draw_and_index), TEST(a_field_is_the_same_at_any_rank_count),
      TEST(replays_draw_as_lone_fills_do), TEST(normals_have_the_right_tails),
      TEST(uniforms_stay_in_their_range));
