/* The eight kinds of callback, as expressions and as CUDA C. */
#include "spectra.h"

#include <stdio.h>

enum { ROWS = 5, LENGTH = 64, SOURCE_BYTES = 1024 };

static bool loads(tutti_fft_callback_kind kind)
{
    return kind < TUTTI_FFT_STORE_F32;
}

static transform transform_for(tutti_fft_callback_kind kind, bool in_place, mode how)
{
    const int type = (int)(kind - TUTTI_FFT_LOAD_F32) % 4;
    const fft_kind real = loads(kind) ? R2C : C2R;
    return (transform){.kind = type < 2 ? real : C2C,
                       .doubles = type % 2,
                       .axes = 2,
                       .extents = {ROWS, LENGTH},
                       .along = TUTTI_AXIS(1),
                       .in_place = in_place,
                       .how = how};
}

/* Each callback multiplies an element by a weight that lies at the element's own offset. */
static tutti_view make_weights(const transform *t, tutti_view side)
{
    const int64_t row = side.axis[0].stride / side.axis[1].stride;
    const padded_array weights =
        make_array(t->doubles ? TUTTI_F64 : TUTTI_F32, 2, (int64_t[]){ROWS, row}, DENSE);
    precise *values = host_array(ROWS * row, sizeof *values);
    for (int64_t i = 0; i < ROWS * row; i++)
        values[i] = 1 + (i / row + i % row) % 7;
    put_values(&weights, values);
    return weights.view;
}

static precise *weighted(const precise *values, tutti_view shape)
{
    const int64_t row = shape.axis[1].extent;
    precise *products = host_array(ROWS * row, sizeof *products);
    for (int64_t i = 0; i < ROWS * row; i++)
        products[i] = values[i] * (1 + (i / row + i % row) % 7);
    return products;
}

static void write_source(tutti_fft_callback_kind kind, char source[SOURCE_BYTES])
{
    static const char *const types[] = {"cufftReal", "cufftDoubleReal", "cufftComplex",
                                        "cufftDoubleComplex"};
    const int type = (int)(kind - TUTTI_FFT_LOAD_F32) % 4;
    (void)snprintf(
        source, SOURCE_BYTES,
        "#include <cufftXt.h>\ntypedef %s element;\n"
        "__device__ %s weigh(void *data, unsigned long long offset, %svoid *info, void *shared)\n"
        "{\n    const %s w = ((const %s *)info)[offset];\n    %s\n    %s\n    %s\n}\n",
        types[type], loads(kind) ? "element" : "void", loads(kind) ? "" : "element x, ",
        types[type % 2], types[type % 2],
        loads(kind) ? "element x = ((element *)data)[offset];" : "",
        type < 2 ? "x *= w;" : "x.x *= w, x.y *= w;",
        loads(kind) ? "return x;" : "((element *)data)[offset] = x;");
}

static void try_callback(transform t, tutti_fft_callback_kind kind, bool as_source)
{
    char source[SOURCE_BYTES];
    set_up_transform(&t);
    const tutti_view side = loads(kind) ? t.in.view : t.out.view, weights = make_weights(&t, side),
                     w = tutti_view_slice(weights, 1, 0, side.axis[1].extent);
    const tutti_arg args[] = {V(w)};
    tutti_fft_options options = {.flags = t.flags};
    write_source(kind, source);
    *(loads(kind) ? &options.load : &options.store) =
        as_source ? (tutti_fft_callback){kind, .source = source, .name = "weigh", .data = weights}
                  : (tutti_fft_callback){kind, .expression = "x * w", .args = args, .count = 1};
    t.wanted =
        loads(kind) ? reference_transform(&t, weighted(t.input, side)) : weighted(t.wanted, side);
    if (t.how == RECORDED)
        OK(tutti_record_begin(rec));
    OK(tutti_fft_with(rec, t.in.view, t.out.view, t.along, t.direction, &options));
    source[0] = '?';
    tutti_program *program = t.how == RECORDED ? finish() : NULL;
    for (int replay = 0; program && replay < 2; replay++) {
        put_values(&t.in, t.input);
        OK(tutti_replay(program));
    }
    check_transform(&t);
    OK(tutti_program_destroy(program));
    release_all();
}

static void try_all_kinds(bool as_source)
{
    for (tutti_fft_callback_kind kind = TUTTI_FFT_LOAD_F32; kind <= TUTTI_FFT_STORE_C128; kind++)
        for (int k = 0; k < 4; k++)
            try_callback(transform_for(kind, k % 2, k < 2 ? ALONE : RECORDED), kind, as_source);
}

static void all_kinds_as_expressions(void **state)
{
    (void)state;
    try_all_kinds(false);
}

static void all_kinds_in_cuda_c(void **state)
{
    (void)state;
    if (on_gpu()) {
        try_all_kinds(true);
        return;
    }
    const tutti_view x = allocate(TUTTI_MEMORY, TUTTI_C64, LENGTH);
    const tutti_fft_options options = {.load = {TUTTI_FFT_LOAD_C64, .source = "", .name = "f"}};
    REFUSED(tutti_fft_with(rec, x, x, 1, TUTTI_FFT_FORWARD, &options), TUTTI_ERR_UNSUPPORTED,
            "needs the CUDA backend");
}

static void callbacks_on_scaled_and_awkward_transforms(void **state)
{
    (void)state;
    for (int k = 0; k < (on_gpu() ? 8 : 4); k++) {
        const tutti_fft_callback_kind kind = k % 2 ? TUTTI_FFT_STORE_C64 : TUTTI_FFT_LOAD_C64;
        transform t = transform_for(kind, false, RECORDED);
        t.flags = TUTTI_FFT_NORMALIZE;
        if (k % 4 >= 2) {
            t.extents[1] = 14;
            t.along |= TUTTI_AXIS(0);
        }
        try_callback(t, kind, k >= 4);
    }
}

static void a_store_callback_adds_to_what_the_output_held(void **state)
{
    (void)state;
    transform t = transform_for(TUTTI_FFT_STORE_C64, false, ALONE);
    set_up_transform(&t);
    put_values(&t.out, t.input);
    const tutti_arg old = tutti_arg_view("old", t.out.view);
    const tutti_fft_options options = {
        .load = {TUTTI_FFT_LOAD_C64, .expression = "2 * x"},
        .store = {TUTTI_FFT_STORE_C64, .expression = "old + x", .args = &old, .count = 1}};
    OK(tutti_fft_with(rec, t.in.view, t.out.view, t.along, t.direction, &options));
    for (int i = 0; i < ROWS * LENGTH; i++)
        t.wanted[i] = t.input[i] + 2 * t.wanted[i];
    check_transform(&t);
}

static void a_store_callback_sees_an_input_that_the_transform_may_destroy(void **state)
{
    (void)state;
    transform t = transform_for(TUTTI_FFT_STORE_F64, true, ALONE);
    t.along |= TUTTI_AXIS(0);
    set_up_transform(&t);
    const precise *before = get_values(&t.out);
    const tutti_arg old = tutti_arg_view("old", t.out.view);
    const tutti_fft_options options = {
        .store = {TUTTI_FFT_STORE_F64, .expression = "old + x", .args = &old, .count = 1}};
    OK(tutti_fft_with(rec, t.in.view, t.out.view, t.along, t.direction, &options));
    for (int i = 0; i < ROWS * LENGTH; i++)
        t.wanted[i] += before[i];
    check_transform(&t);
}

static void bad_callbacks_are_refused(void **state)
{
    (void)state;
    static const struct {
        tutti_fft_options options;
        const char *words;
    } cases[] = {
        {{.load = {TUTTI_FFT_LOAD_C64, .expression = "x"}}, "must be TUTTI_FFT_LOAD_F32"},
        {{.load = {TUTTI_FFT_LOAD_F64, .expression = "x"}}, "must be TUTTI_FFT_LOAD_F32"},
        {{.store = {TUTTI_FFT_LOAD_C64, .expression = "x"}}, "must be TUTTI_FFT_STORE_C64"},
        {{.store = {.expression = "x"}}, "must be TUTTI_FFT_STORE_C64"},
        {{.load = {.kind = TUTTI_FFT_LOAD_F32}}, "either an expression"},
        {{.load = {TUTTI_FFT_LOAD_F32, .source = ""}}, "a source and a name"},
        {{.load = {TUTTI_FFT_LOAD_F32, .expression = "x +"}}, "in the load callback"},
        {{.load = {TUTTI_FFT_LOAD_F32, .expression = "x"},
          .store = {TUTTI_FFT_STORE_C64, .expression = "y"}},
         "in the store callback"},
    };
    transform t = transform_for(TUTTI_FFT_LOAD_F32, false, ALONE);
    set_up_transform(&t);
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        REFUSED(tutti_fft_with(rec, t.in.view, t.out.view, t.along, t.direction, &cases[k].options),
                TUTTI_ERR_ARGUMENT, cases[k].words);
    const tutti_fft_options broken = {
        .load = {TUTTI_FFT_LOAD_F32, .source = "__device__ no_such_type f();", .name = "f"}};
    if (on_gpu())
        REFUSED(tutti_fft_with(rec, t.in.view, t.out.view, t.along, t.direction, &broken),
                TUTTI_ERR_ARGUMENT, "no_such_type");
    OK(tutti_fft(rec, t.in.view, t.out.view, t.along, t.direction));
    check_transform(&t);
}

SUITE(fft_callbacks, TEST(all_kinds_as_expressions), TEST(all_kinds_in_cuda_c),
      TEST(callbacks_on_scaled_and_awkward_transforms),
      TEST(a_store_callback_adds_to_what_the_output_held),
      TEST(a_store_callback_sees_an_input_that_the_transform_may_destroy),
      TEST(bad_callbacks_are_refused));
