/* Chains around FFTs. Each is one step, and gives what its calls give one by one. */
#include "spectra.h"

#include <string.h>

enum { BINS = 8 };

typedef struct {
    transform t; /* forward, from `t.in` to `t.out` */
    padded_array result, gains, sums, bins;
    tutti_rng *rng;
    bool recording;
    float a;
} scene;

static tutti_view work_like(const scene *s, tutti_view like)
{
    const int64_t count = tutti_view_count(like);
    return SHAPED(s->recording ? tutti_temp(rec, like.type, count)
                               : allocate(TUTTI_MEMORY, like.type, count),
                  like.axis[0].extent, like.axis[1].extent);
}

static tutti_arg sum_number(const scene *s, int number)
{
    return tutti_arg_view("total", tutti_view_slice(s->sums.view, 0, number, 1));
}

static void forward(const scene *s, tutti_view x, tutti_view z)
{
    OK(tutti_fft(rec, x, z, s->t.along, TUTTI_FFT_FORWARD));
}

static void inverse(const scene *s, tutti_view z, tutti_view x)
{
    OK(tutti_fft_with(rec, z, x, s->t.along, TUTTI_FFT_INVERSE,
                      &(tutti_fft_options){.flags = TUTTI_FFT_NORMALIZE}));
}

static void smoothed_noise(const scene *s)
{
    const tutti_view x = work_like(s, s->t.in.view), z = work_like(s, s->t.out.view),
                     y = s->result.view;
    const float a = s->a;
    OK(tutti_rng_normal(rec, s->rng, tutti_by_box(), 0, 1, x));
    forward(s, x, z);
    OK(tutti_zip(rec, "z /= 1 + a * ((k0 * k0 + k1 * k1) % 5); total = sum(norm(z))", V(z),
                 TUTTI_PARAM(a), sum_number(s, 0)));
    inverse(s, z, x);
    OK(tutti_zip(rec, "y = x * a; total = max(abs(x))", V(x), V(y), TUTTI_PARAM(a),
                 sum_number(s, 1)));
}

static void filter_with_a_table(const scene *s)
{
    const int axis = s->t.along == TUTTI_AXIS(1);
    const tutti_view z = work_like(s, s->t.out.view),
                     h = tutti_view_broadcast(s->gains.view, !axis, z.axis[!axis].extent);
    forward(s, s->t.in.view, z);
    OK(tutti_zip(rec, "z *= h", V(z), V(h)));
    inverse(s, z, s->result.view);
}

static void binned_power(const scene *s)
{
    const tutti_view in = s->t.in.view, x = work_like(s, in), z = s->t.out.view,
                     power = s->bins.view;
    const float a = s->a;
    OK(tutti_zip(rec, "x = in + a; total = sum(abs(x))", V(x), V(in), TUTTI_PARAM(a),
                 sum_number(s, 0)));
    forward(s, x, z);
    OK(tutti_zip(rec, "power[(i0 + 3 * i1) % 8] = sum(norm(z))", V(z), V(power)));
}

/* All in the caller's memory, so that the last value of each array must be stored. */
static void two_round_trips(const scene *s)
{
    const tutti_view x = s->t.in.view, z = s->t.out.view;
    const float a = s->a;
    forward(s, x, z);
    OK(tutti_zip(rec, "if ((i0 + i1) % 3 == 0) z *= a", V(z), TUTTI_PARAM(a)));
    inverse(s, z, s->result.view);
    forward(s, s->result.view, z);
    inverse(s, z, x);
}

static padded_array counting(const transform *t, int64_t count)
{
    const padded_array array = make_array(t->doubles ? TUTTI_F64 : TUTTI_F32, 1, &count, DENSE);
    precise *values = host_array(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = 1 + i % 5;
    put_values(&array, values);
    return array;
}

static scene make_scene(const transform *t, bool recording)
{
    scene s = {.t = *t, .recording = recording, .a = 0.5F};
    set_up_transform(&s.t);
    put_values(&s.t.out, s.t.wanted);
    s.result = make_array(s.t.in.view.type, 2, t->extents, t->layouts[0]);
    put_values(&s.result, s.t.input);
    s.gains = counting(t, s.t.out.view.axis[t->along == TUTTI_AXIS(1)].extent);
    s.sums = counting(t, 2);
    s.bins = counting(t, BINS);
    OK(tutti_rng_create(world, TUTTI_RNG_PHILOX, 11, &s.rng));
    return s;
}

static void expect_same(const char *name, const padded_array *got, const padded_array *wanted)
{
    const double error =
        relative_error(get_values(got), get_values(wanted), tutti_view_count(got->view));
    if (!(error <= 3 * error_bound(got->view.type)))
        FAIL("%s differs from that of separate calls by %g", name, error);
}

static void try_chain(void (*issue)(const scene *), bool has_parameter)
{
    static const transform shapes[] = {
        {C2C, false, .axes = 2, .extents = {37, 256}, .along = TUTTI_AXIS(1)},
        {R2C, false, .axes = 2, .extents = {21, 240}, .along = TUTTI_AXIS(1), .layouts = {PADDED}},
        {C2C, true, .axes = 2, .extents = {60, 45}, .along = TUTTI_AXIS(0)},
        {R2C, true, .axes = 2, .extents = {64, 19}, .along = TUTTI_AXIS(0), .layouts = {PADDED}},
    };
    for (size_t k = 0; k < COUNT_OF(shapes); k++) {
        scene plain = make_scene(&shapes[k], false), fused = make_scene(&shapes[k], true);
        OK(tutti_record_begin(rec));
        issue(&fused);
        tutti_program *program = finish();
        const char *text = text_of(program);
        if (!strstr(text, "step 1: fused pass with FFTs") || strstr(text, "step 2"))
            FAIL("it is not one step:\n%s", text);
        for (int replay = 0; replay < 2; replay++) {
            issue(&plain);
            OK(tutti_replay(program));
            expect_same("the input", &fused.t.in, &plain.t.in);
            expect_same("the spectrum", &fused.t.out, &plain.t.out);
            expect_same("the result", &fused.result, &plain.result);
            for (int s = 0; s < 2; s++) {
                padded_array sums[] = {fused.sums, plain.sums};
                sums[0].view = sum_number(&fused, s).view;
                sums[1].view = sum_number(&plain, s).view;
                expect_same("a reduction", &sums[0], &sums[1]);
            }
            expect_same("a binned sum", &fused.bins, &plain.bins);
            plain.a = 1.25F;
            if (has_parameter)
                OK(tutti_program_set(program, "a", TUTTI_F32, &plain.a));
        }
        OK(tutti_program_destroy(program));
        tutti_rng_destroy(plain.rng);
        tutti_rng_destroy(fused.rng);
        release_all();
    }
}

static void noise_is_drawn_smoothed_and_reduced(void **state)
{
    (void)state;
    try_chain(smoothed_noise, true);
}

static void a_signal_is_filtered(void **state)
{
    (void)state;
    try_chain(filter_with_a_table, false);
}

static void a_spectrum_is_stored_and_binned(void **state)
{
    (void)state;
    try_chain(binned_power, true);
}

static void four_transforms_follow_each_other(void **state)
{
    (void)state;
    try_chain(two_round_trips, true);
}

SUITE(fft_fusion, TEST(a_signal_is_filtered), TEST(noise_is_drawn_smoothed_and_reduced),
      TEST(a_spectrum_is_stored_and_binned), TEST(four_transforms_follow_each_other));
