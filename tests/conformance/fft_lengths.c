/* A transform with a zip beside it, at the lengths for which the GPU has a generated kernel. */
#include "spectra.h"

/* Doubles the input on its way in, or the output on its way out. */
static double try_with_a_zip(transform *t, bool before)
{
    t->how = RECORDED;
    set_up_transform(t);
    const tutti_view x = t->in.view, y = t->out.view;
    const int64_t extents[] = {x.axis[0].extent, x.axis[1].extent};
    OK(tutti_record_begin(rec));
    const tutti_view in =
        before ? tutti_view_reshape(tutti_temp(rec, x.type, tutti_view_count(x)), 2, extents) : x;
    if (before)
        OK(tutti_zip(rec, "in = x * 2", V(in), V(x)));
    OK(tutti_fft_with(rec, in, y, t->along, t->direction, &(tutti_fft_options){.flags = t->flags}));
    if (!before)
        OK(tutti_zip(rec, "y *= 2", V(y)));
    tutti_program *program = finish();
    OK(tutti_replay(program));
    for (int64_t i = tutti_view_count(y); i-- > 0;)
        t->wanted[i] *= 2;
    const double error = check_transform(t);
    if (t->along == TUTTI_AXIS(1) && t->layouts[0] != TRANSPOSED && t->layouts[1] != TRANSPOSED &&
        info_of(program).steps != 1)
        FAIL("it is not one step:\n%s", text_of(program));
    OK(tutti_program_destroy(program));
    release_all();
    return error;
}

static transform batch_of(fft_kind kind, bool doubles, int64_t length, int64_t batch, int axis)
{
    transform t = {.kind = length % 2 || length == 2 ? C2C : kind,
                   .doubles = doubles && length <= 4096,
                   .axes = 2,
                   .extents = {batch, batch},
                   .along = TUTTI_AXIS(axis)};
    t.extents[axis] = length;
    return t;
}

static void lengths_with_factors_2_3_and_5(void **state)
{
    (void)state;
    static const int64_t lengths[] = {2,   3,   4,    5,    6,    8,    15,  16,
                                      30,  32,  64,   100,  128,  240,  243, 256,
                                      512, 625, 1000, 1024, 2048, 4096, 8192},
                         batches[] = {1, 3, 37, 301};
    uint64_t seed = 0;
    /* On the GPU, each takes a compilation. */
    for (size_t k = 0; k < (on_gpu() ? 2 : 6) * COUNT_OF(lengths); k++) {
        const int64_t length = lengths[k % COUNT_OF(lengths)];
        const int64_t batch = batches[(k + k / COUNT_OF(lengths)) % (length > 1024 ? 3 : 4)];
        transform t =
            batch_of((fft_kind)(k % FFT_KINDS), choose(&seed, 2), length, batch, k % 5 != 4);
        t.inverse = choose(&seed, 2);
        t.in_place = choose(&seed, 4) == 0;
        t.flags = choose(&seed, 3) ? 0 : TUTTI_FFT_NORMALIZE;
        for (int side = 0; side < 2; side++)
            t.layouts[side] = choose(&seed, 3) ? (layout)choose(&seed, LAYOUTS) : DENSE;
        try_with_a_zip(&t, choose(&seed, 2));
    }
}

static void large_batches(void **state)
{
    (void)state;
    transform cases[] = {batch_of(C2C, false, 64, 2500, 1), batch_of(C2C, false, 1024, 259, 1),
                         batch_of(C2C, false, 4096, 67, 1), batch_of(R2C, false, 1024, 300, 1),
                         batch_of(C2R, true, 4096, 35, 1),  batch_of(C2C, true, 64, 2101, 0)};
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        try_with_a_zip(&cases[k], k % 2);
    /* The CPU treats data that is too large for its caches differently. */
    transform large = batch_of(C2C, true, 256, 1100, 1);
    try_transform(&large);
}

/* The CPU takes two axes of these plane by plane, whatever lies between the two passes. */
static void grids_that_pass_the_caches(void **state)
{
    (void)state;
    for (int k = 0; k < 9; k++) {
        transform t = {.kind = (fft_kind)(k % FFT_KINDS),
                       .doubles = true,
                       .in_place = k / 3 == 1,
                       .inverse = k == 3,
                       .axes = 3,
                       .extents = {k % 3 ? 256 : 128, 32, 36},
                       .along = TUTTI_AXIS(1) | TUTTI_AXIS(2),
                       .flags = k < 6 ? TUTTI_FFT_NORMALIZE : TUTTI_FFT_OVERWRITE_INPUT,
                       .layouts = {k == 6 ? UPSIDE_DOWN : DENSE, k == 7 ? PADDED : DENSE}};
        try_transform(&t);
    }
}

/* The input is the same for both, and doubling is exact. */
static void a_fused_transform_has_at_most_twice_the_error_of_a_lone_one(void **state)
{
    (void)state;
    static const int64_t lengths[] = {16, 240, 256, 1000, 1024, 4096};
    for (int k = 0; k < 2 * FFT_KINDS * (int)COUNT_OF(lengths); k++) {
        const int64_t length = lengths[k / (2 * FFT_KINDS)];
        transform t = batch_of((fft_kind)(k % FFT_KINDS), k % 2, length, 16384 / length, 1);
        t.flags = TUTTI_FFT_OVERWRITE_INPUT;
        const double lone = try_transform(&t), fused = try_with_a_zip(&t, false);
        if (!(fused <= 2 * lone))
            FAIL("the rms error is %g fused and %g alone", fused, lone);
    }
}

SUITE(fft_lengths, TEST(lengths_with_factors_2_3_and_5), TEST(large_batches),
      TEST(grids_that_pass_the_caches));
SUITE(fft_accuracy, TEST(a_fused_transform_has_at_most_twice_the_error_of_a_lone_one));
