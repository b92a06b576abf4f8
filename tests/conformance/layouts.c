/* Long arrays that are strided, misaligned or turned, for which the backends have other paths. */
#include "support.h"

#include <string.h>

enum { LONG = 150001, GAP = 0x5a };

typedef struct {
    int64_t rows, columns, offset, step, padding;
} layout;

static const layout layouts[] = {
    {1, LONG, 1, 1, 0}, {1, LONG, 0, 3, 0}, {150, 1001, 3, 1, 2}, {150, 1000, 0, 2, 0}};

typedef struct {
    tutti_view all, part;
} laid_out;

static laid_out lay_out(layout l, tutti_type type)
{
    const int64_t pitch = l.offset + l.columns * l.step + l.padding;
    char *gaps = host_array(l.rows * pitch, tutti_type_size(type));
    memset(gaps, GAP, (size_t)(l.rows * pitch) * tutti_type_size(type));
    const tutti_view all = array_of(type, l.rows * pitch, gaps),
                     rows = tutti_view_slice(SHAPED(all, l.rows, pitch), 1, l.offset,
                                             l.columns * l.step);
    describe("%s, %lld rows with a step of %lld", tutti_type_name(type), (long long)l.rows,
             (long long)l.step);
    return (laid_out){all, tutti_view_step(rows, 1, l.step)};
}

/* The part must hold `wanted`, and all else be as it was. */
static void expect_part(layout l, laid_out x, const char *wanted)
{
    const size_t size = tutti_type_size(x.all.type);
    const int64_t pitch = x.all.axis[0].extent / l.rows;
    char *all = fetch(x.all);
    for (int64_t i = 0; i < l.rows * l.columns; i++) {
        char *element =
            all + (size_t)(i / l.columns * pitch + l.offset + i % l.columns * l.step) * size;
        if (memcmp(element, wanted + (size_t)i * size, size) != 0)
            FAIL("element %lld is wrong", (long long)i);
        memset(element, GAP, size);
    }
    for (size_t byte = 0; byte < (size_t)x.all.axis[0].extent * size; byte++)
        if (all[byte] != GAP)
            FAIL("byte %zu is not the view's, and was written", byte);
}

static void fill(tutti_rng *rng, tutti_range range, tutti_view x)
{
    OK(tutti_rng_seed(rng, 7));
    if (x.type == TUTTI_U8 || x.type == TUTTI_I64)
        OK(tutti_rng_integer(rec, rng, tutti_by_range(range), 3, 200, x));
    else
        OK(tutti_rng_uniform(rec, rng, tutti_by_range(range), 0, 1, x));
}

static void random_values_do_not_depend_on_the_layout(void **state)
{
    (void)state;
    static const tutti_type types[] = {TUTTI_U8, TUTTI_I64, TUTTI_F32, TUTTI_C64};
    tutti_rng *rng = NULL;
    OK(tutti_rng_create(world, TUTTI_RNG_PHILOX, 7, &rng));
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        const tutti_view dense = allocate(TUTTI_MEMORY, types[t], LONG + 1000);
        fill(rng, (tutti_range){0, LONG + 1000, LONG + 1000}, dense);
        const char *wanted = fetch(dense);
        for (int64_t k = 0; k < (int64_t)COUNT_OF(layouts); k++) {
            const laid_out x = lay_out(layouts[k], types[t]);
            fill(rng, (tutti_range){k, tutti_view_count(x.part), LONG + 1000}, x.part);
            expect_part(layouts[k], x, wanted + (size_t)k * tutti_type_size(types[t]));
        }
    }
    tutti_rng_destroy(rng);
}

static void zips_reach_each_element_once(void **state)
{
    (void)state;
    const tutti_view sum = allocate(TUTTI_MEMORY, TUTTI_I64, 1),
                     top = allocate(TUTTI_MEMORY, TUTTI_I64, 1),
                     counts = allocate(TUTTI_MEMORY, TUTTI_I64, 251);
    for (const layout *l = layouts; l < layouts + COUNT_OF(layouts); l++) {
        const laid_out x = lay_out(*l, TUTTI_U8);
        const int64_t count = l->rows * l->columns;
        uint8_t *wanted = host_array(count, 1);
        int64_t total = 0, counted[251] = {0};
        for (int64_t i = 0; i < count; i++) {
            total += wanted[i] = (uint8_t)((i + GAP) % 251);
            counted[wanted[i]]++;
        }
        OK(tutti_zip(rec, "x = (index + x) % 251", tutti_arg_view("x", x.part)));
        OK(tutti_zip(rec, "sum = sum(x); top = argmax(x)", V(sum), V(top),
                     tutti_arg_view("x", x.part)));
        OK(tutti_zip(rec, "counts[x] = sum(1)", V(counts), tutti_arg_view("x", x.part)));
        expect_part(*l, x, (char *)wanted);
        assert_int_equal(*(int64_t *)fetch(sum), total);
        assert_int_equal(*(int64_t *)fetch(top), 250 - GAP);
        assert_memory_equal(fetch(counts), counted, sizeof counted);
    }
}

static void a_long_reduction_follows_its_live_count(void **state)
{
    (void)state;
    enum { MANY = 5000003 };
    const tutti_view x = allocate(TUTTI_MEMORY, TUTTI_I32, MANY),
                     sum = allocate(TUTTI_MEMORY, TUTTI_I64, 1);
    OK(tutti_zip(rec, "x = index", V(x)));
    for (int64_t step = 1; step <= 2; step++)
        for (int64_t live = MANY / step; live > 0; live /= 1500) {
            const tutti_view all = tutti_view_step(tutti_view_slice(x, 0, 1, MANY - 1), 0, step);
            const int64_t n = live < all.axis[0].extent ? live : all.axis[0].extent;
            const tutti_view part =
                n < all.axis[0].extent ? tutti_view_live(all, array_of(TUTTI_I64, 1, &n)) : all;
            OK(tutti_zip(rec, "sum = sum(part)", V(sum), V(part)));
            assert_int_equal(*(int64_t *)fetch(sum), n + step * n * (n - 1) / 2);
        }
}

static void scans_keep_to_their_views(void **state)
{
    (void)state;
    for (const layout *l = layouts; l < layouts + COUNT_OF(layouts); l++) {
        const laid_out x = lay_out(*l, TUTTI_I64);
        int64_t *wanted = host_array(l->rows * l->columns, sizeof *wanted);
        for (int64_t i = 0; i < l->rows * l->columns; i++)
            wanted[i] = i * (i + 1) / 2;
        OK(tutti_zip(rec, "x = index", tutti_arg_view("x", x.part)));
        OK(tutti_zip(rec, "x = scan_sum(x)", tutti_arg_view("x", x.part)));
        expect_part(*l, x, (char *)wanted);
    }
}

static void check_turn(tutti_type type, int64_t planes, int64_t rows, int64_t columns)
{
    const size_t size = tutti_type_size(type);
    const int64_t count = planes * rows * columns;
    const layout l = {planes * columns, rows, 1, 1, 2};
    char *from = host_array(count, size), *wanted = host_array(count, size);
    for (size_t byte = 0; byte < (size_t)count * size; byte++)
        from[byte] = (char)scramble(byte, 0, 0);
    for (int64_t i = 0; i < count; i++) {
        const int64_t plane = i / (rows * columns), row = i / columns % rows, column = i % columns;
        memcpy(wanted + (size_t)((plane * columns + column) * rows + row) * size,
               from + (size_t)i * size, size);
    }
    const tutti_view turned = tutti_view_transpose(
                         SHAPED(array_of(type, count, from), planes, rows, columns), 1, 2),
                     dense = allocate(TUTTI_MEMORY, type, count);
    const laid_out padded = lay_out(l, type);
    OK(tutti_copy(rec, turned, dense));
    OK(tutti_copy(rec, turned, padded.part));
    assert_memory_equal(fetch(dense), wanted, (size_t)count * size);
    expect_part(l, padded, wanted);
    release_all();
}

static void transposes_of_each_size_and_shape(void **state)
{
    (void)state;
    static const tutti_type types[] = {TUTTI_U8, TUTTI_I16, TUTTI_I32, TUTTI_I64, TUTTI_C128};
    static const int64_t shapes[][3] = {{1, 131, 259}, {1, 5, 4001}, {1, 4001, 5}, {7, 65, 63}};
    for (size_t t = 0; t < COUNT_OF(types); t++)
        for (size_t s = 0; s < COUNT_OF(shapes); s++)
            check_turn(types[t], shapes[s][0], shapes[s][1], shapes[s][2]);
}

static void short_fills_and_misaligned_copies(void **state)
{
    (void)state;
    const layout l = {1, 1001, 3, 1, 2};
    float *floats = host_array(l.columns, sizeof *floats);
    for (int k = 0; k < 2; k++) {
        const laid_out bytes = lay_out(l, TUTTI_U8), copy = lay_out(l, TUTTI_U8),
                       reals = lay_out(l, TUTTI_F32);
        char *wanted = host_array(l.columns, 1);
        memset(wanted, k, (size_t)l.columns);
        for (int64_t i = 0; i < l.columns; i++)
            floats[i] = 1.5F * (float)k;
        OK(tutti_fill(rec, wanted, bytes.part));
        OK(tutti_fill(rec, floats, reals.part));
        OK(tutti_copy(rec, bytes.part, copy.part));
        expect_part(l, bytes, wanted);
        expect_part(l, copy, wanted);
        expect_part(l, reals, (char *)floats);
    }
}

/* Whole numbers, so that no product rounds. */
static void complex_products_keep_to_their_views(void **state)
{
    (void)state;
    for (const layout *l = layouts; l < layouts + COUNT_OF(layouts); l++) {
        const laid_out x = lay_out(*l, TUTTI_C128), y = lay_out(*l, TUTTI_C128),
                       z = lay_out(*l, TUTTI_C128);
        double *wanted = host_array(2 * l->rows * l->columns, sizeof *wanted);
        for (int64_t i = 0; i < l->rows * l->columns; i++) {
            wanted[2 * i] = (double)(i * (i % 5) - 6);
            wanted[2 * i + 1] = (double)(3 * i + 2 * (i % 5));
        }
        const tutti_arg args[] = {tutti_arg_view("x", x.part), tutti_arg_view("y", y.part),
                                  tutti_arg_view("z", z.part)};
        OK(tutti_zip_args(rec, "x = complex(index, 2); y = complex(index % 5, 3)", args, 2));
        OK(tutti_zip_args(rec, "z = x * y", args, 3));
        OK(tutti_zip_args(rec, "x = x * y", args, 2));
        expect_part(*l, z, (char *)wanted);
        expect_part(*l, x, (char *)wanted);
    }
}

SUITE(layouts, TEST(complex_products_keep_to_their_views),
      TEST(random_values_do_not_depend_on_the_layout), TEST(zips_reach_each_element_once),
      TEST(a_long_reduction_follows_its_live_count), TEST(scans_keep_to_their_views),
      TEST(transposes_of_each_size_and_shape), TEST(short_fills_and_misaligned_copies));
