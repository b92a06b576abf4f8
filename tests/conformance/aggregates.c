/* Binned sums and scans. */
#include "reference.h"
#include "support.h"

#include <math.h>
#include <stdio.h>

static void histograms_and_spectra(void **state)
{
    (void)state;
    enum { N = 70001 };
    static const int64_t lengths[] = {1, 10, 5000};
    const tutti_view x = allocate(TUTTI_MEMORY, TUTTI_F32, N);
    OK(tutti_zip(rec, "x = (index * 7919 % 1001 - 500) / 64.0", V(x)));
    for (size_t k = 0; k < COUNT_OF(lengths); k++) {
        const int64_t bins = lengths[k];
        const tutti_view counts = allocate(TUTTI_MEMORY, TUTTI_I32, bins),
                         power = tutti_view_step(allocate(TUTTI_MEMORY, TUTTI_F64, 2 * bins), 0, 2),
                         waves = allocate(TUTTI_MEMORY, TUTTI_C128, bins);
        for (mode how = 0; how < MODES; how++) { /* each run replaces the last one's sums */
            begin(how);
            OK(tutti_zip(rec,
                         "bin = index * index % (bins + 1); if (bin < bins) { counts[bin] = sum(x "
                         "< 0 ? -1 : 2);"
                         "power[bin] = sum(x * x); waves[bin] = sum(complex(f64(x), 1)) }",
                         V(x), V(counts), V(power), V(waves), TUTTI_PARAM(bins)));
            end(how);
        }
        const float *values = fetch(x);
        int32_t *counted = fetch(counts);
        double *powers = fetch(power), *parts = fetch(waves);
        for (int64_t i = 0; i < N; i++) {
            const int64_t bin = i * i % (bins + 1);
            if (bin == bins)
                continue;
            counted[bin] -= values[i] < 0 ? -1 : 2;
            powers[bin] -= values[i] * values[i];
            parts[2 * bin] -= values[i];
            parts[2 * bin + 1] -= 1;
        }
        for (int64_t bin = 0; bin < bins; bin++)
            assert_true(!counted[bin] && powers[bin] == 0 && parts[2 * bin] == 0 &&
                        parts[2 * bin + 1] == 0);
    }
}

static void exact_bins_do_not_depend_on_the_rank_count(void **state)
{
    (void)state;
    static const double terms[] = {1e30, 0x1p-140, -1e30, 0x1p-140, 1, INFINITY,
                                   2,    3,        1,     NAN,      2, 3};
    const tutti_range mine = tutti_split(world, 1200);
    const tutti_view table = array_of(TUTTI_F64, COUNT_OF(terms), terms),
                     shape =
                         tutti_view_place(allocate(TUTTI_MEMORY, TUTTI_U8, mine.count), 0, mine),
                     partial = allocate(TUTTI_MEMORY, TUTTI_ACCUMULATOR, 4),
                     sums = allocate(TUTTI_MEMORY, TUTTI_F64, 4);
    for (int single = 0; single < 2; single++) {
        OK(tutti_zip(rec,
                     single ? "partial[index % 12 / 4] = exact_sum(f32(table[index % 12]))"
                            : "partial[index % 12 / 4] = exact_sum(table[index % 12])",
                     V(shape), V(table), V(partial)));
        OK(tutti_allreduce(rec, world, partial, sums, TUTTI_EXACT_SUM));
        const double *got = fetch(sums);
        assert_true(got[0] == 200 * 0x1p-140 && got[1] == INFINITY && isnan(got[2]) && got[3] == 0);
    }
}

static number fold_step(tutti_type type, int fold, number before, number term)
{
    static const tutti_reduce_kind kinds[] = {TUTTI_REDUCE_SUM, TUTTI_REDUCE_PROD, TUTTI_REDUCE_MIN,
                                              TUTTI_REDUCE_MAX};
    return reduce_numbers(type, kinds[fold], before, term);
}

/* The terms of a product are 1 and -1, and those of a sum small integers, so all are exact. */
static void check_scan(tutti_type type, int fold, bool exclusive, tutti_view x, tutti_view y)
{
    static const char *const names[] = {"sum", "prod", "min", "max"};
    const size_t size = tutti_type_size(type);
    const int64_t count = tutti_view_count(x), spread = fold == 1 ? 0 : fold ? 100003 : 4;
    char text[64], wanted[16];
    (void)snprintf(text, sizeof text, "y = %sscan_%s(x)", exclusive ? "ex" : "", names[fold]);
    describe("%s of %lld %s", text, (long long)count, tutti_type_name(type));
    OK(tutti_zip(rec, "h = (index + 3) * 7919; x = spread ? h % spread : h % 11 ? 1 : -1", V(x),
                 TUTTI_PARAM(spread)));
    const char *terms = fetch(x);
    OK(tutti_zip(rec, text, V(x), V(y)));
    const char *results = fetch(y);
    number running = {0};
    for (size_t i = 0; i + exclusive < (size_t)count; i++) {
        const number term = load_number(type, terms + i * size);
        running = i ? fold_step(type, fold, running, term) : term;
        store_number(type, running, wanted);
        assert_memory_equal(results + (i + exclusive) * size, wanted, size);
    }
    if (exclusive && fold < 2 && count) {
        store_number(type, (number){(uint64_t)fold, fold, 0}, wanted);
        assert_memory_equal(results, wanted, size);
    }
}

static void every_scan(void **state)
{
    (void)state;
    static const tutti_type types[] = {TUTTI_I32, TUTTI_U64, TUTTI_F32, TUTTI_F64, TUTTI_C64};
    for (size_t t = 0; t < COUNT_OF(types); t++)
        for (int fold = 0; fold < (is_complex(types[t]) ? 1 : 4); fold++) {
            const tutti_view a = allocate(TUTTI_MEMORY, types[t], 9009),
                             b = allocate(TUTTI_MEMORY, types[t], 9009);
            check_scan(types[t], fold, false, a, b);
            check_scan(types[t], fold, true, a, a);
            check_scan(types[t], fold, fold % 2, SHAPED(a, 99, 91),
                       tutti_view_transpose(SHAPED(b, 91, 99), 0, 1));
        }
    for (int64_t count = 0; count < 3000000; count = count * 130 + 1) {
        const tutti_view x = allocate(TUTTI_MEMORY, TUTTI_F32, count);
        check_scan(TUTTI_F32, 0, false, x, x);
    }
}

static void a_scan_sees_the_statements_before_it(void **state)
{
    (void)state;
    const tutti_view x = array_of(TUTTI_I32, 4, (int32_t[]){5, -1, 7, 9}),
                     y = allocate(TUTTI_MEMORY, TUTTI_I32, 4),
                     places = allocate(TUTTI_MEMORY, TUTTI_I64, 4);
    OK(tutti_zip(rec, "y = scan_sum(x); places = exscan_sum(x > 0); x = 0", V(x), V(y), V(places)));
    assert_memory_equal(fetch(y), ((int32_t[]){5, 4, 11, 20}), 16);
    assert_memory_equal(fetch(places), ((int64_t[]){0, 1, 1, 2}), 32);
}

static void tiny_and_huge_f32_values_sum_well(void **state)
{
    (void)state;
    const tutti_view x = allocate(TUTTI_MEMORY, TUTTI_F32, 4096),
                     total = allocate(TUTTI_MEMORY, TUTTI_F64, 1);
    for (int k = 0; k < 2; k++) {
        const float term = k ? 0x1p127F : 0x1p-149F;
        OK(tutti_fill(rec, &term, x));
        OK(tutti_zip(rec, "total = sum(x)", V(x), V(total)));
        CLOSE(*(double *)fetch(total), 4096.0 * term, 0);
    }
}

static void mistakes_with_bins_and_scans(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"bins[x] = 1", "bins take only a sum"},
        {"bins[x] += 1", "bins take only a sum"},
        {"bins[x] = max(x)", "only sum and exact_sum"},
        {"bins[0.5 * x] = sum(1)", "must be an integer"},
        {"bins[x] = sum(0.5)", "cannot take this reduction of f64"},
        {"bins[x] = sum(1); x = bins[0]", "ready only for the next zip"},
        {"x = scan_sum(x); x += 1", "ready only for the next zip"},
        {"if (x) x = scan_sum(x)", "cannot be under `if`"},
        {"x = 1 + scan_sum(x)", "a scan must be all that is assigned"},
        {"y = scan_sum(x)", "must be one of the zip's views"}};
    const tutti_view x = array_of(TUTTI_I32, 3, (int32_t[]){0, 1, 2}),
                     bins = allocate(TUTTI_MEMORY, TUTTI_I32, 2);
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        REFUSED(tutti_zip(rec, cases[k][0], V(x), V(bins)), TUTTI_ERR_ARGUMENT, cases[k][1]);
    OK(tutti_zip(rec, "bins[x] = sum(1)", V(x), V(bins)));
    REFUSED(tutti_wait(rec), TUTTI_ERR_ARGUMENT, "index 2 is outside a table of 2 bins");
}

SUITE(aggregates, TEST(histograms_and_spectra), TEST(exact_bins_do_not_depend_on_the_rank_count),
      TEST(every_scan), TEST(a_scan_sees_the_statements_before_it),
      TEST(tiny_and_huge_f32_values_sum_well), TEST(mistakes_with_bins_and_scans));
