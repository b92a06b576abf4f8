/* Arrays of structs, bundles, live counts and fills. */
#include "reference.h"
#include "support.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    double x, v;
    float mass;
    int32_t hits;
} body;

static body *bodies(int64_t count)
{
    body *values = host_array(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (body){(double)i, 2, 0.5F, -1};
    return array_of(TUTTI_U64, 3 * count, values).data;
}

static void bundles_nest_and_pair_their_members(void **state)
{
    (void)state;
    enum { N = 1003 };
    const body *all = bodies(N);
    const double dt = 0.25;
    const tutti_view energy = allocate(TUTTI_MEMORY, TUTTI_F64, 1);
    const tutti_arg motion =
        TUTTI_BUNDLE("motion", TUTTI_MEMBER(all, x, N), TUTTI_MEMBER(all, v, N));
    OK(tutti_zip(rec, "b.motion.x += b.motion.v * b.dt; energy = sum(b.mass * b.motion.v)",
                 TUTTI_BUNDLE("b", motion, TUTTI_MEMBER(all, mass, N), TUTTI_PARAM(dt)),
                 V(energy)));
    const body *after = fetch(tutti_view_array(all, TUTTI_U64, 3 * (int64_t)N));
    for (int i = 0; i < N; i++)
        assert_true(after[i].x == i + 0.5 && after[i].v == 2 && after[i].hits == -1);
    CLOSE(*(double *)fetch(energy), N, 0);

    REFUSED(tutti_zip(rec, "b.mass = 0", TUTTI_BUNDLE("b", motion, TUTTI_MEMBER(all, mass, N - 1))),
            TUTTI_ERR_ARGUMENT, "`b.motion.x` has 1003 elements and `b.mass` has 1002");
    REFUSED(tutti_zip(rec, "energy = 0", V(energy), tutti_arg_bundle("b", NULL, 0)),
            TUTTI_ERR_ARGUMENT, "no members");
    tutti_arg endless = tutti_arg_bundle("loop", &endless, 1);
    REFUSED(tutti_zip(rec, "energy = 0", V(energy), endless), TUTTI_ERR_ARGUMENT, "63 characters");
}

/* Random choices of fields to write, for structs of several sizes. The array ends where the last
 * field in use does. */
static void only_the_written_fields_change(void **state)
{
    (void)state;
    enum { N = 1100 };
    uint64_t seed = 1;
    for (int trial = 0; trial < (on_gpu() ? 12 : 200); trial++) {
        const tutti_type type = (tutti_type[]){TUTTI_U32, TUTTI_U64, TUTTI_U16}[trial % 3];
        const int64_t fields = 2 + choose(&seed, 7), used = 2 + choose(&seed, fields - 1),
                      written = 1 + choose(&seed, (1 << used) - 1),
                      size = (int64_t)tutti_type_size(type);
        const tutti_view all = allocate(PLAIN_MEMORY, type, (N - 1) * fields + used);
        tutti_arg args[8];
        char text[200] = "first = a";
        for (int64_t f = 0; f < used; f++) {
            args[f] = tutti_arg_view(
                &"a\0b\0c\0d\0e\0f\0g\0h"[2 * f],
                tutti_view_step(tutti_view_slice(all, 0, f, (N - 1) * fields + 1), 0, fields));
            if (written >> f & 1)
                (void)snprintf(text + strlen(text), sizeof text - strlen(text), "; %s += first",
                               args[f].name);
        }
        describe("%s on %lld fields of %s", text, (long long)fields, tutti_type_name(type));
        OK(tutti_zip(rec, "all = index", V(all)));
        OK(tutti_zip_args(rec, text, args, (size_t)used));
        const char *after = fetch(all);
        for (int64_t i = 0; i < tutti_view_count(all); i++)
            assert_int_equal(load_number(type, after + i * size).bits,
                             i + (written >> i % fields & 1) * (i - i % fields));
        release_all();
    }
}

static void boxes_of_one_grid_overlap_only_where_they_share_cells(void **state)
{
    (void)state;
    const tutti_view grid = SHAPED(allocate(TUTTI_MEMORY, TUTTI_I32, 48), 6, 8);
    const tutti_view left = tutti_view_slice(grid, 1, 0, 4),
                     right = tutti_view_slice(grid, 1, 4, 4),
                     middle = tutti_view_slice(grid, 1, 3, 4);
    OK(tutti_zip(rec, "grid = index", V(grid)));
    OK(tutti_zip(rec, "left = right", V(left), V(right)));
    REFUSED(tutti_zip(rec, "left = middle", V(left), V(middle)), TUTTI_ERR_ARGUMENT,
            "overlap in part");
    const int32_t *cells = fetch(grid);
    for (int i = 0; i < 48; i++)
        assert_int_equal(cells[i], i | 4);
}

static void check_live_part(tutti_view whole, int64_t count, int64_t first, int64_t step)
{
    const int64_t *values = fetch(whole);
    for (int64_t i = 0; i < tutti_view_count(whole); i++)
        if (values[i] != (i < count ? first + step * i : -7))
            FAIL("element %lld is %lld", (long long)i, (long long)values[i]);
}

static void a_live_count_changes_between_replays(void **state)
{
    (void)state;
    static const int64_t shapes[][3] = {{3001, 1, 1}, {3001, 1, 2}, {40, 3, 1},
                                        {5, 700, 2},  {1, 9, 1},    {1, 1, 1}};
    for (size_t k = 0; k < COUNT_OF(shapes); k++) {
        const int64_t rows = shapes[k][0], columns = shapes[k][1], padding = shapes[k][2];
        const tutti_view count = allocate(TUTTI_MEMORY, TUTTI_I64, 1),
                         total = allocate(TUTTI_MEMORY, TUTTI_I64, 1);
        tutti_view whole[3], live[3];
        for (int v = 0; v < 3; v++) {
            const tutti_view room = allocate(TUTTI_MEMORY, TUTTI_I64, rows * columns * padding);
            whole[v] = tutti_view_slice(SHAPED(room, rows, columns * padding), 1, 0, columns);
            whole[v] = tutti_view_place(whole[v], 1, (tutti_range){0, columns, columns});
            live[v] = tutti_view_live(whole[v], count);
        }
        const tutti_view x = live[0], y = whole[1];
        OK(tutti_record_begin(rec));
        for (int v = 0; v < 3; v++)
            OK(tutti_fill(rec, &(int64_t){-7}, whole[v]));
        OK(tutti_zip(rec, "x = 2 * index; y = scan_sum(3); total = sum(1)", V(x), V(y), V(total)));
        OK(tutti_copy(rec, x, whole[2]));
        tutti_program *program = finish();
        for (int64_t fifths = 5; fifths >= 0; fifths--) {
            const int64_t now = rows * fifths / 5, elements = now * columns;
            describe("shape %zu, %lld rows", k, (long long)now);
            OK(tutti_fill(rec, &now, count));
            OK(tutti_replay(program));
            check_live_part(whole[0], elements, 0, 2);
            check_live_part(whole[1], elements, 3, 3);
            check_live_part(whole[2], elements, 0, 2);
            assert_int_equal(*(int64_t *)fetch(total), elements);
        }
        OK(tutti_program_destroy(program));
    }
}

static void a_live_fill_is_the_start_of_a_whole_one(void **state)
{
    (void)state;
    const tutti_range range = {3, 2000, 2003};
    const tutti_view count = array_of(TUTTI_I64, 1, &(int64_t){1001});
    tutti_view x[2];
    for (int live = 0; live < 2; live++) {
        tutti_rng *rng = NULL;
        x[live] = allocate(TUTTI_MEMORY, TUTTI_U32, range.count);
        OK(tutti_rng_create(world, TUTTI_RNG_PHILOX, 5, &rng));
        OK(tutti_fill(rec, &(uint32_t){0}, x[live]));
        OK(tutti_rng_bits(rec, rng, tutti_by_range(range),
                          live ? tutti_view_live(x[1], count) : x[0]));
        tutti_rng_destroy(rng);
    }
    const uint32_t *whole = fetch(x[0]), *part = fetch(x[1]);
    for (int i = 0; i < range.count; i++)
        assert_int_equal(part[i], i < 1001 ? whole[i] : 0);
}

static void a_sum_of_ones_counts_an_unnamed_view(void **state)
{
    (void)state;
    const tutti_view n = allocate(TUTTI_MEMORY, TUTTI_I64, 1),
                     x = allocate(TUTTI_MEMORY, TUTTI_I64, 7),
                     zero = array_of(TUTTI_I64, 1, &(int64_t){0}),
                     none = tutti_view_live(tutti_view_slice(x, 0, 0, 1), zero);
    OK(tutti_zip(rec, "n = sum(1)", V(n), V(x)));
    assert_int_equal(*(int64_t *)fetch(n), 7);
    OK(tutti_zip(rec, "n = sum(zero + 1)", V(n), V(x), V(zero)));
    assert_int_equal(*(int64_t *)fetch(n), 1);
    OK(tutti_zip(rec, "n = sum(index + 1)", V(n), V(none)));
    assert_int_equal(*(int64_t *)fetch(n), 0);
}

static void mistakes_with_live_counts(void **state)
{
    (void)state;
    const tutti_view counts = array_of(TUTTI_I64, 2, (int64_t[]){9, 3}),
                     whole = array_of(TUTTI_I64, 8, (int64_t[]){-7, -7, -7, -7, -7, -7, -7, -7});
    const tutti_view x = tutti_view_live(whole, tutti_view_slice(counts, 0, 0, 1)),
                     y = tutti_view_live(whole, tutti_view_slice(counts, 0, 1, 1));
    OK(tutti_zip(rec, "x = 1", V(x)));
    REFUSED(tutti_wait(rec), TUTTI_ERR_ARGUMENT, "live count is 9, and its view has room for 8");
    check_live_part(whole, 0, 0, 0);
    OK(tutti_zip(rec, "out = y[index]", V(y),
                 tutti_arg_view("out", allocate(TUTTI_MEMORY, TUTTI_I64, 4))));
    REFUSED(tutti_wait(rec), TUTTI_ERR_ARGUMENT, "index 3 is outside a table of 3");

    REFUSED(tutti_zip(rec, "counts = y[0]", V(counts), V(y)), TUTTI_ERR_ARGUMENT,
            "holds the live count of `y`");
    REFUSED(tutti_zip(rec, "x = y", V(x), V(y)), TUTTI_ERR_ARGUMENT, "two different live counts");
    REFUSED(tutti_allreduce(rec, world, y, y, TUTTI_SUM), TUTTI_ERR_ARGUMENT, "has a live count");
    REFUSED(tutti_fill(rec, &(int64_t){0}, tutti_view_reverse(y, 0)), TUTTI_ERR_ARGUMENT,
            "call that last");
    REFUSED(tutti_fill(rec, &(int64_t){0}, tutti_view_live(whole, counts)), TUTTI_ERR_ARGUMENT,
            "one i64");
    REFUSED(
        tutti_fill(rec, &(int64_t){0}, tutti_view_live(counts, tutti_view_slice(counts, 0, 1, 1))),
        TUTTI_ERR_ARGUMENT, "holds the live count");
}

static void a_fill_of_every_type(void **state)
{
    (void)state;
    enum { N = 37 };
    for (tutti_type type = 0; type < TUTTI_TYPE_COUNT; type++) {
        const size_t size = tutti_type_size(type);
        const tutti_view all = array_of(type, N, memset(host_array(N, size), 0x11, N * size));
        char *element = host_array(1, size), *untouched = memset(host_array(1, size), 0x11, size);
        if (type != TUTTI_ACCUMULATOR)
            store_number(type, (number){3, -3, 5}, element);
        describe("%s", tutti_type_name(type));
        OK(tutti_fill(rec, element, tutti_view_step(all, 0, 2)));
        const char *after = fetch(all);
        for (size_t i = 0; i < N; i++)
            assert_memory_equal(after + i * size, i % 2 ? untouched : element, size);
    }
    REFUSED(tutti_fill(rec, NULL, allocate(TUTTI_MEMORY, TUTTI_F32, 1)), TUTTI_ERR_ARGUMENT,
            "NULL");
}

SUITE(records, TEST(bundles_nest_and_pair_their_members),
      TEST(boxes_of_one_grid_overlap_only_where_they_share_cells),
      TEST(only_the_written_fields_change), TEST(a_live_count_changes_between_replays),
      TEST(a_live_fill_is_the_start_of_a_whole_one), TEST(a_sum_of_ones_counts_an_unnamed_view),
      TEST(mistakes_with_live_counts), TEST(a_fill_of_every_type));
