/* Exact sums are compared bit for bit with values that do not depend on the ranks or the backend.
 */
#include "reference.h"
#include "support.h"

#include <float.h>
#include <math.h>

static tutti_view floats_of(tutti_type type, const double *values, int64_t count)
{
    char *elements = host_array(count, tutti_type_size(type));
    for (int64_t i = 0; i < count; i++)
        store_number(type, (number){.re = values[i]}, elements + (size_t)i * tutti_type_size(type));
    return array_of(type, count, elements);
}

static void assert_bits(tutti_view view, double wanted)
{
    double element = 0;
    store_number(view.type, (number){.re = wanted}, &element);
    const void *got = fetch(view);
    CLOSE(load_number(view.type, got).re, wanted, 0);
    assert_memory_equal(got, &element, tutti_type_size(view.type));
}

/* Each rank zips its share of the addends, and the allreduce rounds. */
static void check_zip_sum(tutti_type type, const double *addends, int64_t count, double wanted,
                          mode how)
{
    const tutti_range mine = tutti_split(world, count);
    const tutti_view x = floats_of(type, addends + mine.begin, mine.count),
                     total = allocate(TUTTI_MEMORY, type, 1);
    const tutti_view partial = allocate(TUTTI_MEMORY, TUTTI_ACCUMULATOR, 1);
    begin(how);
    OK(tutti_zip(rec, "partial = exact_sum(x)", TUTTI_VIEW(partial), TUTTI_VIEW(x)));
    OK(tutti_allreduce(rec, world, partial, total, TUTTI_EXACT_SUM));
    end(how);
    assert_bits(total, wanted);
}

static const struct {
    tutti_type type;
    double addends[4], sum;
} cases[] = {
    {TUTTI_F32, {1e8, 1, -1e8, 1}, 2},
    {TUTTI_F64, {1e300, 1e-300, -1e300, 1e-300}, 2e-300},
    {TUTTI_F64, {DBL_MAX, DBL_MAX, -DBL_MAX, -1}, DBL_MAX},
    {TUTTI_F64, {-DBL_MAX, -DBL_MAX, 1, 1}, -INFINITY},
    {TUTTI_F32, {FLT_MAX, FLT_MAX, 1, 1}, INFINITY},
    {TUTTI_F64, {DBL_TRUE_MIN, 1, DBL_TRUE_MIN, -1}, 2 * DBL_TRUE_MIN},
    {TUTTI_F32, {FLT_TRUE_MIN, 1e30, -1e30, 0}, FLT_TRUE_MIN},
    {TUTTI_F64, {1, 0x1p-53, 0, 0}, 1},                  /* a tie goes to even, */
    {TUTTI_F64, {1, 0x1p-53, 0x1p-900, 0}, 1 + 0x1p-52}, /* but the least bit breaks it */
    {TUTTI_F64, {-1, -0x1p-52, -0x1p-53, 0}, -1 - 0x1p-51},
    {TUTTI_F32, {1, 0x1p-24, 0x1p-80, 0}, 1 + 0x1p-23},
    {TUTTI_F32, {1, 0x1p-23, 0x1p-24, -0x1p-80}, 1 + 0x1p-23},
    {TUTTI_F64, {-0.0, -0.0, -0.0, -0.0}, 0},
    {TUTTI_F64, {1, INFINITY, -DBL_MAX, 1}, INFINITY},
    {TUTTI_F32, {1, INFINITY, -INFINITY, 1}, NAN},
    {TUTTI_F64, {1, 2, -NAN, INFINITY}, NAN},
};

static void hard_sums_through_a_zip(void **state)
{
    (void)state;
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        describe("case %zu", c);
        check_zip_sum(cases[c].type, cases[c].addends, 4, cases[c].sum, (mode)(c % MODES));
    }
}

static void hard_sums_of_one_addend_from_each_rank(void **state)
{
    (void)state;
    if (ranks < 4)
        skip();
    tutti_view sums[COUNT_OF(cases)];
    for (mode how = 0; how < MODES; how++) {
        for (size_t c = 0; c < COUNT_OF(cases); c++)
            sums[c] = floats_of(cases[c].type, &(double){rank < 4 ? cases[c].addends[rank] : 0}, 1);
        begin(how); /* in a list, neighbours of one type are packed */
        for (size_t c = 0; c < COUNT_OF(cases); c++)
            OK(tutti_allreduce(rec, world, sums[c], sums[c], TUTTI_EXACT_SUM));
        end(how);
        for (size_t c = 0; c < COUNT_OF(cases); c++) {
            describe("case %zu", c);
            assert_bits(sums[c], cases[c].sum);
        }
    }
}

__extension__ typedef __int128 wide_integer;

/* An integer that the type holds, below 2^100, so that a wide integer sums many without loss. */
static double addend(tutti_type type, uint64_t a, uint64_t b)
{
    const uint64_t random = scramble(a, b, 3);
    const int precision = type == TUTTI_F32 ? 24 : 53;
    return ldexp((double)(random >> (64 - precision)),
                 (int)(random % (uint64_t)(100 - precision))) *
           (random & 1024 ? -1 : 1);
}

static double rounded(tutti_type type, wide_integer sum)
{
    return type == TUTTI_F32 ? (double)(float)sum : (double)sum;
}

static void long_sums_with_cancellation(void **state)
{
    (void)state;
    enum { COUNT = 300007 };
    double *addends = host_array(COUNT, sizeof *addends);
    for (tutti_type type = TUTTI_F32; type <= TUTTI_F64; type++) {
        wide_integer sum = 0;
        for (int64_t i = 0; i < COUNT; i++) {
            /* Some are of any size at all, and cancel against their mirror images. */
            const int64_t mirror = COUNT - 1 - i, first = i < mirror ? i : mirror;
            const int range = type == TUTTI_F32 ? 120 : 1000;
            const bool paired = first % 1000 == 1;
            addends[i] =
                paired
                    ? ldexp(i < mirror ? 3 : -3,
                            (int)(scramble((uint64_t)first, 0, 0) % (2 * (uint64_t)range)) - range)
                    : addend(type, (uint64_t)i, 0);
            sum += paired ? 0 : (wide_integer)addends[i];
        }
        check_zip_sum(type, addends, COUNT, rounded(type, sum), RECORDED);
        const tutti_view x = floats_of(type, addends, COUNT),
                         total = allocate(TUTTI_MEMORY, type, 1);
        OK(tutti_zip(rec, "total = exact_sum(x)", TUTTI_VIEW(total),
                     tutti_arg_view("x", tutti_view_reverse(x, 0))));
        assert_bits(total, rounded(type, sum));
    }
}

static void arrays_and_their_prefixes(void **state)
{
    (void)state;
    enum { COUNT = 20001 };
    double *mine = host_array(COUNT, sizeof *mine);
    for (tutti_type type = TUTTI_F32; type <= TUTTI_F64; type++) {
        for (int64_t i = 0; i < COUNT; i++)
            mine[i] = addend(type, (uint64_t)i, (uint64_t)rank);
        const tutti_view all = floats_of(type, mine, COUNT), before = floats_of(type, mine, COUNT);
        OK(tutti_allreduce(rec, world, all, all, TUTTI_EXACT_SUM));
        OK(tutti_exscan(rec, world, before, before, TUTTI_EXACT_SUM));
        const char *totals = fetch(all), *prefixes = fetch(before);
        for (size_t i = 0; i < COUNT; i++) {
            wide_integer sum = 0;
            for (int r = 0; r < ranks; sum += (wide_integer)addend(type, i, (uint64_t)r++))
                if (r == rank && r > 0)
                    CLOSE(load_number(type, prefixes + i * tutti_type_size(type)).re,
                          rounded(type, sum), 0);
            CLOSE(load_number(type, totals + i * tutti_type_size(type)).re, rounded(type, sum), 0);
        }
    }
}

/* The two halves of each sum are in different collectives, so only an unrounded first one works. */
static void accumulators_stay_unrounded_in_every_collective(void **state)
{
    (void)state;
    const tutti_view sums = allocate(TUTTI_MEMORY, TUTTI_ACCUMULATOR, ranks),
                     moved = allocate(TUTTI_MEMORY, TUTTI_ACCUMULATOR, ranks);
    const tutti_view first = tutti_view_slice(moved, 0, 0, 1),
                     out = allocate(TUTTI_MEMORY, TUTTI_F64, 2 * (int64_t)ranks);
    const tutti_view x = array_of(TUTTI_F64, 2,
                                  (double[]){rank == 0           ? 1e200
                                             : rank == ranks - 1 ? -1e200
                                                                 : 0,
                                             ranks > 1 ? 1 : -1e200});
    const double each = ranks > 1 ? ranks : 0;
    for (int r = 0; r < ranks; r++)
        OK(tutti_zip(rec, "sum = exact_sum(x)",
                     tutti_arg_view("sum", tutti_view_slice(sums, 0, r, 1)), TUTTI_VIEW(x)));
    OK(tutti_alltoall(rec, world, sums, moved));
    OK(tutti_reduce_scatter(rec, world, sums, first, TUTTI_EXACT_SUM));
    OK(tutti_zip(rec, "y = first", tutti_arg_view("y", out), TUTTI_VIEW(first)));
    assert_bits(tutti_view_slice(out, 0, 1, 1), each);
    OK(tutti_scan(rec, world, sums, sums, TUTTI_EXACT_SUM));
    OK(tutti_broadcast(rec, world, sums, sums, ranks - 1));
    OK(tutti_reduce(rec, world, sums, tutti_view_step(out, 0, 2), TUTTI_EXACT_SUM, ranks / 2));
    assert_bits(tutti_view_slice(out, 0, 2 * (int64_t)ranks - 2, 1),
                rank == ranks / 2 ? each * ranks : each);
}

SUITE(exact, TEST(hard_sums_through_a_zip), TEST(hard_sums_of_one_addend_from_each_rank),
      TEST(long_sums_with_cancellation), TEST(arrays_and_their_prefixes),
      TEST(accumulators_stay_unrounded_in_every_collective));
