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
            "holds the live count");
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

static void bins_and_scans_take_fields(void **state)
{
    (void)state;
    enum { N = 1003, BINS = 5 };
    const body *all = bodies(N);
    const tutti_view sums = allocate(TUTTI_MEMORY, TUTTI_F64, BINS), x = TUTTI_FIELD(all, x, N),
                     v = TUTTI_FIELD(all, v, N), hits = TUTTI_FIELD(all, hits, N);
    OK(tutti_zip(rec, "hits = index % 5; v = scan_sum(x)", V(hits), V(v), V(x)));
    OK(tutti_zip(rec, "sums[hits] = sum(v)", V(sums), V(hits), V(v)));
    double wanted[BINS] = {0};
    for (int i = 0; i < N; i++)
        wanted[i % BINS] += i * (i + 1.0) / 2;
    assert_memory_equal(fetch(sums), wanted, sizeof wanted);
    OK(tutti_zip(rec, "if (index == 700) hits = 77", V(hits)));
    OK(tutti_zip(rec, "sums[hits] = sum(v)", V(sums), V(hits), V(v)));
    REFUSED(tutti_wait(rec), TUTTI_ERR_ARGUMENT, "index 77 is outside");
}

/* A box of three axes in any order, each with any step, in an array of `CELLS` elements. */
enum { CELLS = 40000 };

static tutti_view any_box(tutti_view all, const int64_t *extents, uint64_t *seed)
{
    const int64_t size = (int64_t)tutti_type_size(all.type), fastest = choose(seed, 3),
                  turn = 1 + choose(seed, 2);
    int64_t stride = choose(seed, 2) ? 1 : 1 + choose(seed, 9);
    tutti_view box = tutti_view_slice(all, 0, choose(seed, 5), 1);
    box.axes = 3;
    for (int64_t k = 0, a = fastest; k < 3; k++, a = (a + turn) % 3) {
        box.axis[a] = (tutti_axis){extents[a], stride * size, 0, extents[a]};
        stride = stride * extents[a] + (choose(seed, 3) == 0);
    }
    return box;
}

static size_t offset_in(tutti_view all, tutti_view box, int64_t element)
{
    int64_t offset = (char *)box.data - (char *)all.data;
    for (int a = box.axes - 1; a >= 0; element /= box.axis[a--].extent)
        offset += element % box.axis[a].extent * box.axis[a].stride;
    return (size_t)offset;
}

static void copies_between_any_strides_leave_the_gaps(void **state)
{
    (void)state;
    static const tutti_type types[] = {TUTTI_U8, TUTTI_U16, TUTTI_U32, TUTTI_U64, TUTTI_C128};
    uint64_t seed = 1;
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        const size_t size = tutti_type_size(types[t]);
        char *source = host_array(CELLS, size), *model = host_array(CELLS, size);
        for (size_t byte = 0; byte < CELLS * size; byte++)
            source[byte] = (char)(byte * 7 + byte / 251);
        const tutti_view x = array_of(types[t], CELLS, source),
                         y = array_of(types[t], CELLS, model);
        for (int trial = 0; trial < 60; trial++) {
            int64_t extents[3] = {1 + choose(&seed, 2), 1 + choose(&seed, 20),
                                  1 + choose(&seed, 80)};
            const tutti_view from = any_box(x, extents, &seed);
            const int64_t count = tutti_view_count(from);
            const tutti_view to =
                trial % 4 ? any_box(y, extents, &seed) : tutti_view_slice(y, 0, trial, count);
            OK(tutti_copy(rec, from, to));
            for (int64_t i = 0; i < count; i++)
                memcpy(model + offset_in(y, to, i), source + offset_in(x, from, i), size);
            if (trial % 6 == 5)
                assert_memory_equal(fetch(y), model, CELLS * size);
        }
    }
}

/* Calls that are made again come from one line, so that they can share a description. */
static tutti_status again(const char *text, tutti_view y, tutti_view x, int64_t p)
{
    return tutti_zip(rec, text, V(y), V(x), TUTTI_PARAM(p));
}

static void a_repeated_call_takes_its_own_text_addresses_and_values(void **state)
{
    (void)state;
    enum { ROWS = 6, LENGTH = 40, CALLS = 3000 };
    int64_t model[ROWS][LENGTH] = {0};
    const tutti_view all = array_of(TUTTI_I64, ROWS * (int64_t)LENGTH, model);
    uint64_t seed = 1;
    char text[64];
    for (int call = 0; call < CALLS / (on_gpu() ? 10 : 1); call++) {
        const int64_t to = choose(&seed, ROWS), from = choose(&seed, ROWS), p = choose(&seed, 99),
                      shift = choose(&seed, 2), n = LENGTH - choose(&seed, on_gpu() ? 2 : LENGTH);
        const bool copies = call % 7 == 0;
        const tutti_view y = tutti_view_array((int64_t *)all.data + to * LENGTH, TUTTI_I64, n),
                         x = tutti_view_array((int64_t *)all.data + from * LENGTH, TUTTI_I64, n);
        (void)snprintf(text, sizeof text, "y = x + p; y = (y ^ x >> %d) + index", (int)shift);
        if (call % 50 == 0)
            begin(call % 100 ? GROUPED : ALONE);
        OK(copies ? tutti_copy(rec, x, y) : again(text, y, x, p));
        for (int64_t i = 0; i < n; i++) {
            const int64_t first = model[from][i] + p;
            model[to][i] = copies ? model[from][i]
                                  : (first ^ (to == from ? first : model[from][i]) >> shift) + i;
        }
        if (call % 50 == 49) {
            end(call % 100 == 99 ? GROUPED : ALONE);
            assert_memory_equal(fetch(all), model, sizeof model);
        }
    }
}

static void a_repeated_call_is_checked_again(void **state)
{
    (void)state;
    tutti_view room;
    OK(tutti_alloc(world, TUTTI_I64, 20, &room));
    const int64_t *first = room.data;
    const tutti_view x = tutti_view_array(first, TUTTI_I64, 8);
    const struct {
        const void *address;
        const char *words;
    } mistakes[] = {{first + 1, "overlap in part"},
                    {first + 13, "past the end"},
                    {(const char *)(first + 8) + 1, "misaligned"},
                    {NULL, "is NULL"}};
    tutti_view y = tutti_view_array(first + 8, TUTTI_I64, 8);
    OK(again("x = p; y = p", y, x, 1));
    for (size_t m = 0; m < COUNT_OF(mistakes); m++) {
        y.data = (void *)mistakes[m].address;
        REFUSED(again("x = p; y = p", y, x, 2), TUTTI_ERR_ARGUMENT, mistakes[m].words);
    }

    /* A group's calls wait for its end, and none runs if a later one is refused. */
    y = tutti_view_array(first + 8, TUTTI_I64, 8);
    OK(tutti_group_begin(rec, NULL));
    OK(again("x = p; y = p", y, x, 3));
    REFUSED(again("x = q", y, x, 3), TUTTI_ERR_ARGUMENT, "`q` is not an argument");
    REFUSED(tutti_group_end(rec), TUTTI_ERR_ARGUMENT, "`q` is not an argument");
    assert_int_equal(((int64_t *)fetch(y))[7], 1);

    tutti_program *holder = NULL;
    OK(tutti_record_begin(rec));
    OK(again("x = p; y = p", y, x, 4));
    OK(tutti_record_end(rec, &holder));
    OK(tutti_free(world, room));
    REFUSED(again("x = p; y = p", y, x, 5), TUTTI_ERR_ARGUMENT, "has been freed");
    OK(tutti_program_destroy(holder));
}

SUITE(records, TEST(bins_and_scans_take_fields), TEST(copies_between_any_strides_leave_the_gaps),
      TEST(a_repeated_call_takes_its_own_text_addresses_and_values),
      TEST(a_repeated_call_is_checked_again), TEST(bundles_nest_and_pair_their_members),
      TEST(boxes_of_one_grid_overlap_only_where_they_share_cells),
      TEST(only_the_written_fields_change), TEST(a_live_count_changes_between_replays),
      TEST(a_live_fill_is_the_start_of_a_whole_one), TEST(a_sum_of_ones_counts_an_unnamed_view),
      TEST(mistakes_with_live_counts), TEST(a_fill_of_every_type));
