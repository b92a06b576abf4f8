/* Lone FFTs, against the sum that defines them. */
#include "spectra.h"

static transform random_transform(uint64_t *seed)
{
    static const int64_t longest[] = {300, 48, 17, 9};
    transform t = {.axes = 1 + (int)choose(seed, TUTTI_MAX_AXES)};
    t.kind = (fft_kind)choose(seed, FFT_KINDS);
    t.doubles = choose(seed, 2);
    t.inverse = choose(seed, 2);
    for (int a = 0; a < t.axes; a++)
        t.extents[a] =
            choose(seed, 3) ? 1 + choose(seed, longest[t.axes - 1]) : 1 << choose(seed, 8 - t.axes);
    t.along = 1 + (unsigned)choose(seed, (1 << t.axes) - 1 - (t.axes == 4));
    for (int side = 0; side < 2; side++)
        t.layouts[side] = (layout)choose(seed, LAYOUTS);
    t.in_place = choose(seed, 3) == 0;
    t.flags = choose(seed, 4) ? 0 : TUTTI_FFT_NORMALIZE;
    t.flags |= choose(seed, 3) ? 0 : TUTTI_FFT_OVERWRITE_INPUT;
    t.how = (mode)choose(seed, MODES);
    return t;
}

static void random_kinds_shapes_and_layouts(void **state)
{
    (void)state;
    uint64_t seed = 0;
    /* No other rank takes part, so the jobs of several ranks need only a sample. */
    const int rounds = (on_gpu() ? 90 : 400) / (ranks > 1 ? 5 : 1);
    for (int round = 0; round < rounds; round++) {
        transform t = random_transform(&seed);
        try_transform(&t);
    }
}

static void complex_to_real_keeps_its_input(void **state)
{
    (void)state;
    for (int k = 0; k < 6; k++)
        try_transform(&(transform){.kind = C2R,
                                   .doubles = k % 2,
                                   .axes = 3,
                                   .extents = {6, 7, k < 3 ? 64 : 14},
                                   .along = 7U << k % 3 & 7,
                                   .how = (mode)(k % MODES)});
}

/* cuFFT loads more code for such lengths, which it cannot do while a graph is captured. */
static void a_prime_length_is_first_planned_in_a_recording(void **state)
{
    (void)state;
    for (fft_kind kind = C2C; kind < FFT_KINDS; kind++)
        try_transform(&(transform){
            .kind = kind, .axes = 2, .extents = {5, 131}, .along = TUTTI_AXIS(1), .how = RECORDED});
}

/* On CUDA, this length is scaled by a pass of its own, and the next by cuFFT. */
static void long_lines_are_scaled_once(void **state)
{
    (void)state;
    if (ranks > 1)
        skip();
    for (int k = 0; k < 4; k++) {
        const tutti_view x = allocate(TUTTI_MEMORY, TUTTI_C64, k < MODES ? 1 << 15 : 1 << 14);
        OK(tutti_zip(rec, "x = index == 0 ? 3 * n0 : 0", V(x)));
        begin((mode)(k % MODES));
        OK(tutti_fft_with(rec, x, x, TUTTI_AXIS(0), TUTTI_FFT_INVERSE,
                          &(tutti_fft_options){.flags = TUTTI_FFT_NORMALIZE}));
        end((mode)(k % MODES));
        const float complex *values = fetch(x);
        for (int64_t i = 0; i < tutti_view_count(x); i++)
            CLOSE(cabsf(values[i] - 3), 0, 1e-5);
    }
}

static void transforms_that_differ_only_in_strides_have_their_own_plans(void **state)
{
    (void)state;
    for (int k = 0; k < LAYOUTS * LAYOUTS; k++)
        try_transform(&(transform){.axes = 2,
                                   .extents = {12, 12},
                                   .along = TUTTI_AXIS(1),
                                   .layouts = {(layout)(k / LAYOUTS), (layout)(k % LAYOUTS)}});
}

static void an_empty_transform_touches_nothing(void **state)
{
    (void)state;
    const tutti_fft_options options = {TUTTI_FFT_NORMALIZE,
                                       {TUTTI_FFT_LOAD_F32, .expression = "x + 1"},
                                       {TUTTI_FFT_STORE_C64, .expression = "x + 1"}};
    transform t = {R2C, .axes = 2, .extents = {3, 8}, .along = TUTTI_AXIS(1)};
    set_up_transform(&t);
    put_values(&t.out, t.wanted);
    for (int k = 0; k < 2 * MODES; k++) {
        begin((mode)(k % MODES));
        OK(tutti_fft_with(rec, tutti_view_slice(t.in.view, k % 2, 0, 0),
                          tutti_view_slice(t.out.view, k % 2, 0, 0), t.along, t.direction,
                          k < MODES ? &options : NULL));
        end((mode)(k % MODES));
    }
    check_transform(&t);
}

static void bad_real_transforms_are_refused(void **state)
{
    (void)state;
    const tutti_view x = allocate(TUTTI_MEMORY, TUTTI_F32, 16),
                     z = allocate(TUTTI_MEMORY, TUTTI_C64, 9), rows = SHAPED(z, 3, 3);
    REFUSED(tutti_fft(rec, x, x, 1, TUTTI_FFT_FORWARD), TUTTI_ERR_ARGUMENT, "one must be c64");
    REFUSED(tutti_fft(rec, x, z, 1, TUTTI_FFT_INVERSE), TUTTI_ERR_ARGUMENT, "must be forward");
    REFUSED(tutti_fft(rec, z, x, 1, TUTTI_FFT_FORWARD), TUTTI_ERR_ARGUMENT, "must be an inverse");
    REFUSED(tutti_fft(rec, x, tutti_view_slice(z, 0, 0, 8), 1, TUTTI_FFT_FORWARD),
            TUTTI_ERR_ARGUMENT, "`out` must be 9");
    REFUSED(tutti_fft(rec, tutti_view_array(x.data, TUTTI_F32, 17), z, 1, TUTTI_FFT_FORWARD),
            TUTTI_ERR_ARGUMENT, "past the end");
    REFUSED(tutti_fft(rec, SHAPED(tutti_view_reals(z, 12), 3, 4), rows, 2, TUTTI_FFT_FORWARD),
            TUTTI_ERR_ARGUMENT, "not row on row");
    REFUSED(tutti_fft(rec, tutti_view_reals(z, 19), z, 1, TUTTI_FFT_FORWARD), TUTTI_ERR_ARGUMENT,
            "does not fit in a row");
    REFUSED(tutti_fft_with(rec, x, z, 1, TUTTI_FFT_FORWARD, &(tutti_fft_options){.flags = 4}),
            TUTTI_ERR_ARGUMENT, "`flags`");
}

static void bad_transforms_are_refused(void **state)
{
    (void)state;
    const tutti_view x = allocate(TUTTI_MEMORY, TUTTI_C64, 9),
                     y = allocate(TUTTI_MEMORY, TUTTI_C128, 9);
    REFUSED(tutti_fft(rec, x, y, TUTTI_AXIS(0), TUTTI_FFT_FORWARD), TUTTI_ERR_ARGUMENT,
            "`in` is c64 and `out` is c128");
    REFUSED(tutti_fft(rec, x, x, TUTTI_AXIS(1), TUTTI_FFT_FORWARD), TUTTI_ERR_ARGUMENT, "`axes`");
    REFUSED(tutti_fft(rec, x, SHAPED(x, 3, 3), TUTTI_AXIS(0), TUTTI_FFT_FORWARD),
            TUTTI_ERR_ARGUMENT, "3 x 3");
    REFUSED(tutti_fft(rec, tutti_view_slice(x, 0, 0, 8), tutti_view_slice(x, 0, 1, 8),
                      TUTTI_AXIS(0), TUTTI_FFT_FORWARD),
            TUTTI_ERR_ARGUMENT, "overlap in part");
}

SUITE(fft, TEST(a_prime_length_is_first_planned_in_a_recording),
      TEST(random_kinds_shapes_and_layouts), TEST(complex_to_real_keeps_its_input),
      TEST(long_lines_are_scaled_once),
      TEST(transforms_that_differ_only_in_strides_have_their_own_plans),
      TEST(an_empty_transform_touches_nothing), TEST(bad_real_transforms_are_refused),
      TEST(bad_transforms_are_refused));
