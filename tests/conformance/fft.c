/* FFTs, against the sum that defines them. */
#include "reference.h"
#include "support.h"

#include <complex.h>
#include <math.h>
#include <string.h>

/* Transforms a C array of a view's shape along one axis. */
static void direct_dft(double complex *values, const tutti_view *shape, int axis, int sign)
{
    const int64_t length = shape->axis[axis].extent, count = tutti_view_count(*shape);
    int64_t stride = 1;
    for (int a = axis + 1; a < shape->axes; a++)
        stride *= shape->axis[a].extent;
    double complex *line = host_array(length, sizeof *line),
                   *root = host_array(length, sizeof *root);
    for (int64_t k = 0; k < length; k++)
        root[k] = cexp(sign * 2 * M_PI * I * (double)k / (double)length);
    for (int64_t first = 0; first < count; first++) {
        if (first / stride % length)
            continue;
        for (int64_t k = 0; k < length; k++) {
            line[k] = 0;
            for (int64_t j = 0; j < length; j++)
                line[k] += values[first + j * stride] * root[j * k % length];
        }
        for (int64_t k = 0; k < length; k++)
            values[first + k * stride] = line[k];
    }
}

/* A view of the extents, which may be padded, spread out, reversed or transposed in memory. */
static tutti_view random_view(tutti_type type, int axes, const int64_t *extents, uint64_t *seed)
{
    const int style = (int)choose(seed, 6), swapped = style == 1 ? (int)choose(seed, axes) : 0;
    int64_t stored[TUTTI_MAX_AXES], count = style == 2 ? 2 : 1;
    for (int a = 0; a < axes; a++) {
        stored[a] = extents[a == 0 ? swapped : a == swapped ? 0 : a] + (style == 3);
        count *= stored[a];
    }
    tutti_view view = tutti_view_step(allocate(TUTTI_MEMORY, type, count), 0, style == 2 ? 2 : 1);
    view = tutti_view_transpose(tutti_view_reshape(view, axes, stored), 0, swapped);
    for (int a = 0; a < axes; a++)
        view = tutti_view_slice(view, a, 0, extents[a]);
    return style == 4 ? tutti_view_reverse(view, axes - 1) : view;
}

static void check_transform(tutti_view in, tutti_view out, unsigned axes,
                            tutti_fft_direction direction, mode how)
{
    const int64_t count = tutti_view_count(in);
    const size_t size = tutti_type_size(in.type);
    double complex *wanted = host_array(count, sizeof *wanted);
    char *elements = host_array(count, size);
    for (size_t i = 0; i < (size_t)count; i++) {
        const number value = input_number(in.type, TUTTI_REDUCE_SUM, 0, scramble(i, 1, 1));
        store_number(in.type, value, elements + i * size);
        wanted[i] = value.re + I * value.im;
    }
    OK(tutti_upload(rec, elements, in));
    begin(how);
    OK(tutti_fft(rec, in, out, axes, direction));
    end(how);
    for (int axis = 0; axis < in.axes; axis++)
        if (axes & TUTTI_AXIS(axis))
            direct_dft(wanted, &in, axis, direction);

    const char *got = fetch(out);
    double error = 0, norm = 0;
    for (size_t i = 0; i < (size_t)count; i++) {
        const number value = load_number(out.type, got + i * size);
        error = hypot(error, cabs(value.re + I * value.im - wanted[i]));
        norm = hypot(norm, cabs(wanted[i]));
    }
    CLOSE(error / norm, 0, 30 * unit_roundoff(in.type));
    if (in.data != out.data)
        assert_memory_equal(fetch(in), elements, (size_t)count * size);
}

static void random_shapes_and_layouts(void **state)
{
    (void)state;
    static const int64_t lengths[] = {1, 2, 3, 4, 6, 8, 15, 16, 17, 32, 64, 131};
    uint64_t seed = 0;
    for (int round = 0; round < 60; round++) {
        const int axes = 1 + (int)choose(&seed, TUTTI_MAX_AXES);
        const tutti_type type = choose(&seed, 2) ? TUTTI_C64 : TUTTI_C128;
        int64_t extents[TUTTI_MAX_AXES];
        for (int a = 0; a < axes; a++)
            extents[a] = lengths[choose(&seed, (int64_t)COUNT_OF(lengths) - (axes > 2 ? 3 : 0))];
        const unsigned along = 1 + (unsigned)choose(&seed, (1 << axes) - 1 - (axes == 4));
        const tutti_view in = random_view(type, axes, extents, &seed);
        const tutti_view out = choose(&seed, 3) ? random_view(type, axes, extents, &seed) : in;
        describe("round %d", round);
        check_transform(in, out, along, round % 2 ? TUTTI_FFT_FORWARD : TUTTI_FFT_INVERSE,
                        (mode)(round % MODES));
        release_all();
    }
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

SUITE(fft, TEST(random_shapes_and_layouts), TEST(bad_transforms_are_refused));
