#include "spectra.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { BLANK = 0xff, GUARD = 4, LONGEST_DIRECT = 64 };

bool is_real(tutti_type type)
{
    return type == TUTTI_F32 || type == TUTTI_F64;
}

static bool is_single(tutti_type type)
{
    return type == TUTTI_F32 || type == TUTTI_C64;
}

static char *blank_image(const padded_array *array)
{
    const int64_t bytes = tutti_view_count(array->bytes);
    return memset(host_array(bytes, 1), BLANK, (size_t)bytes);
}

padded_array make_array(tutti_type type, int axes, const int64_t *extents, layout style)
{
    const int last = axes - 1, swapped = style == TRANSPOSED ? last : 0;
    const int64_t step = style == SPREAD ? 2 : 1, size = (int64_t)tutti_type_size(type);
    int64_t stored[TUTTI_MAX_AXES], count = step;
    for (int a = 0; a < axes; a++) {
        stored[a] = extents[a == 0 ? swapped : a == swapped ? 0 : a] + (style == PADDED);
        count *= stored[a];
    }
    padded_array array = {.bytes = allocate(TUTTI_MEMORY, TUTTI_U8, (count + 2L * GUARD) * size)};
    tutti_view view = tutti_view_array((char *)array.bytes.data + GUARD * size, type, count);
    view = tutti_view_reshape(tutti_view_step(view, 0, step), axes, stored);
    view = tutti_view_transpose(view, 0, swapped);
    for (int a = 0; a < axes; a++)
        view = tutti_view_place(tutti_view_slice(view, a, 0, extents[a]), a,
                                (tutti_range){0, extents[a], extents[a]});
    if (style == REVERSED || (style == UPSIDE_DOWN && axes > 1))
        view = tutti_view_reverse(view, style == REVERSED ? last : 0);
    array.view = array.owned = view;
    OK(tutti_upload(rec, blank_image(&array), array.bytes));
    return array;
}

static int64_t offset_of(const padded_array *array, const tutti_view *view, int64_t index)
{
    int64_t offset = (char *)view->data - (char *)array->bytes.data;
    for (int a = view->axes - 1; a >= 0; index /= view->axis[a--].extent)
        offset += index % view->axis[a].extent * view->axis[a].stride;
    return offset;
}

static precise load(tutti_type type, const void *element)
{
    switch (type) {
    case TUTTI_F32: return *(const float *)element;
    case TUTTI_F64: return *(const double *)element;
    case TUTTI_C64: return *(const float complex *)element;
    default: return *(const double complex *)element;
    }
}

static void store(tutti_type type, precise value, void *element)
{
    switch (type) {
    case TUTTI_F32: *(float *)element = (float)creall(value); break;
    case TUTTI_F64: *(double *)element = (double)creall(value); break;
    case TUTTI_C64: *(float complex *)element = (float complex)value; break;
    default: *(double complex *)element = (double complex)value;
    }
}

void put_values(const padded_array *array, precise *values)
{
    char *image = blank_image(array);
    for (int64_t i = 0, count = tutti_view_count(array->view); i < count; i++) {
        char *element = image + offset_of(array, &array->view, i);
        store(array->view.type, values[i], element);
        values[i] = load(array->view.type, element);
    }
    OK(tutti_upload(rec, image, array->bytes));
    OK(tutti_wait(rec));
}

precise *get_values(const padded_array *array)
{
    const int64_t count = tutti_view_count(array->view);
    unsigned char *image = fetch(array->bytes);
    precise *values = host_array(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = load(array->view.type, image + offset_of(array, &array->view, i));
    for (int64_t i = tutti_view_count(array->owned); i-- > 0;)
        memset(image + offset_of(array, &array->owned, i), BLANK,
               tutti_type_size(array->owned.type));
    for (int64_t i = tutti_view_count(array->bytes); i-- > 0;)
        if (image[i] != BLANK)
            FAIL("the padding has changed, %lld bytes from the first element",
                 (long long)(i - offset_of(array, &array->view, 0)));
    return values;
}

static long double squared(precise z)
{
    return creall(z) * creall(z) + cimagl(z) * cimagl(z);
}

double relative_error(const precise *got, const precise *wanted, int64_t count)
{
    long double error = 0, norm = 0;
    for (int64_t i = 0; i < count; i++) {
        error += squared(got[i] - wanted[i]);
        norm += squared(wanted[i]);
    }
    return error == 0 ? 0 : (double)sqrtl(error / norm);
}

double error_bound(tutti_type type)
{
    return 15 * (is_single(type) ? FLT_EPSILON : DBL_EPSILON);
}

/* The defining sum. A long one is first cut in two, three or five, or tests would take minutes.
 * `root` has the roots of unity of `length * gap` points. */
static void dft(const precise *in, int64_t stride, int64_t length, const precise *root, int64_t gap,
                precise *out)
{
    const int64_t parts = length % 2 == 0 ? 2 : length % 3 == 0 ? 3 : 5, part = length / parts;
    if (length <= LONGEST_DIRECT / (gap > 1 ? 8 : 1) || length % parts) {
        for (int64_t k = 0; k < length; k++) {
            out[k] = 0;
            for (int64_t j = 0; j < length; j++)
                out[k] += in[j * stride] * root[j * k % length * gap];
        }
        return;
    }
    for (int64_t p = 0; p < parts; p++)
        dft(in + p * stride, stride * parts, part, root, gap * parts, out + p * part);
    for (int64_t k = 0; k < part; k++) {
        precise sums[5] = {0};
        for (int64_t q = 0; q < parts; q++)
            for (int64_t p = 0; p < parts; p++)
                sums[q] += out[k + p * part] * root[p * (k + q * part) % length * gap];
        for (int64_t q = 0; q < parts; q++)
            out[k + q * part] = sums[q];
    }
}

/* Transforms a C array of `extents` along an axis, which then has `kept` elements. What a line
 * lacks of `length` follows from its symmetry. */
static precise *along_axis(const precise *values, int64_t extents[TUTTI_MAX_AXES], int axis,
                           int64_t length, int64_t kept, int sign)
{
    const int64_t given = extents[axis];
    int64_t outer = 1, inner = 1;
    for (int a = 0; a < TUTTI_MAX_AXES; a++)
        *(a < axis ? &outer : &inner) *= a == axis ? 1 : extents[a];
    precise *result = host_array(outer * kept * inner, sizeof *result),
            *root = host_array(3 * length, sizeof *root), *line = root + length,
            *sums = line + length;
    for (int64_t k = 0; k < length; k++)
        root[k] = cexpl(sign * 2 * acosl(-1) * I * k / length);
    for (int64_t l = 0; l < outer * inner; l++) {
        const precise *from = values + l / inner * given * inner + l % inner;
        for (int64_t k = 0; k < length; k++)
            line[k] = k < given ? from[k * inner] : conjl(from[(length - k) * inner]);
        dft(line, 1, length, root, 1, sums);
        for (int64_t k = 0; k < kept; k++)
            result[(l / inner * kept + k) * inner + l % inner] = sums[k];
    }
    extents[axis] = kept;
    return result;
}

static int last_axis(const transform *t)
{
    return 31 - __builtin_clz(t->along);
}

precise *reference_transform(const transform *t, const precise *input)
{
    const int last = last_axis(t);
    int64_t extents[TUTTI_MAX_AXES], points = 1;
    precise *values = (precise *)input;
    for (int a = 0; a < TUTTI_MAX_AXES; a++)
        extents[a] = a < t->axes ? t->in.view.axis[a].extent : 1;
    for (int a = 0; a <= last; a++)
        if (t->along & TUTTI_AXIS(a)) {
            values = along_axis(values, extents, a, t->extents[a], t->out.view.axis[a].extent,
                                t->direction);
            points *= t->flags & TUTTI_FFT_NORMALIZE ? t->extents[a] : 1;
        }
    for (int64_t i = tutti_view_count(t->out.view); i-- > 0;)
        values[i] = (t->kind == C2R ? creall(values[i]) : values[i]) / points;
    return values;
}

static void describe_transform(const transform *t)
{
    static const char *const kinds[] = {"C2C", "R2C", "C2R"},
                             *const modes[] = {"alone", "grouped", "recorded"},
                             *const layouts[] = {"dense",  "padded",     "upside down",
                                                 "spread", "transposed", "reversed"};
    char shape[128] = "";
    for (int a = 0; a < t->axes; a++)
        (void)snprintf(shape + strlen(shape), sizeof shape - strlen(shape),
                       t->along & TUTTI_AXIS(a) ? " [length %lld]" : " [batch %lld]",
                       (long long)t->extents[a]);
    describe("%s %s %s of%s, %s to %s, flags %u, %s", kinds[t->kind], t->doubles ? "f64" : "f32",
             t->direction == TUTTI_FFT_FORWARD ? "forward" : "inverse", shape,
             layouts[t->layouts[0]], t->in_place ? "itself" : layouts[t->layouts[1]], t->flags,
             modes[t->how]);
}

static void make_arrays(transform *t)
{
    const tutti_type real = t->doubles ? TUTTI_F64 : TUTTI_F32,
                     pair = t->doubles ? TUTTI_C128 : TUTTI_C64;
    const int last = last_axis(t), side = t->kind == C2R;
    padded_array *points = side ? &t->out : &t->in, *spectrum = side ? &t->in : &t->out;
    int64_t halved[TUTTI_MAX_AXES];
    memcpy(halved, t->extents, sizeof halved);
    if (t->kind != C2C)
        halved[last] = halved[last] / 2 + 1;
    *spectrum = make_array(pair, t->axes, halved, t->layouts[t->in_place ? 0 : !side]);
    *points = t->in_place
                  ? *spectrum
                  : make_array(t->kind == C2C ? pair : real, t->axes, t->extents, t->layouts[side]);
    if (t->in_place && t->kind != C2C)
        points->view = tutti_view_reals(spectrum->view, t->extents[last]);
}

static precise *random_values(tutti_view view)
{
    const int64_t count = tutti_view_count(view);
    precise *values = host_array(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        for (int part = 0; part < (is_real(view.type) ? 1 : 2); part++)
            values[i] += (part ? I : 1) *
                         ((long double)scramble((uint64_t)i, (uint64_t)part, 3) * 0x1p-63L - 1);
    return values;
}

void set_up_transform(transform *t)
{
    const bool inverse = t->kind == C2C ? t->inverse : t->kind == C2R;
    t->direction = inverse ? TUTTI_FFT_INVERSE : TUTTI_FFT_FORWARD;
    if (t->kind != C2C && (last_axis(t) != t->axes - 1 || t->layouts[0] >= SPREAD))
        t->in_place = false;
    describe_transform(t);
    make_arrays(t);
    if (t->kind == C2R) {
        /* Only the spectrum of real numbers has a defined result. */
        transform back = *t;
        back.kind = R2C;
        back.direction = TUTTI_FFT_FORWARD;
        back.in = t->out;
        back.out = t->in;
        t->input = reference_transform(&back, random_values(t->out.view));
    } else {
        t->input = random_values(t->in.view);
    }
    put_values(&t->in, t->input);
    t->wanted = reference_transform(t, t->input);
}

double check_transform(const transform *t)
{
    const int64_t count = tutti_view_count(t->out.view);
    const precise *got = get_values(&t->out);
    const double error = relative_error(got, t->wanted, count);
    if (!(error <= error_bound(t->out.view.type))) {
        int64_t worst = 0;
        for (int64_t i = 0; i < count && !isnan(squared(got[worst])); i++)
            if (!(squared(got[i] - t->wanted[i]) <= squared(got[worst] - t->wanted[worst])))
                worst = i;
        FAIL("the rms error is %g; element %lld is %Lg%+Lgi, not %Lg%+Lgi", error, (long long)worst,
             creall(got[worst]), cimagl(got[worst]), creall(t->wanted[worst]),
             cimagl(t->wanted[worst]));
    }
    const precise *input = t->in_place ? NULL : get_values(&t->in);
    if (input && !(t->flags & TUTTI_FFT_OVERWRITE_INPUT) &&
        relative_error(input, t->input, tutti_view_count(t->in.view)) != 0)
        FAIL("the input has changed");
    return error;
}

double try_transform(transform *t)
{
    set_up_transform(t);
    begin(t->how);
    OK(tutti_fft_with(rec, t->in.view, t->out.view, t->along, t->direction,
                      &(tutti_fft_options){.flags = t->flags}));
    end(t->how);
    const double error = check_transform(t);
    release_all();
    return error;
}

const char *text_of(const tutti_program *program)
{
    enum { ROOM = 8192 };
    char *text = host_array(ROOM, 1);
    FILE *file = fmemopen(text, ROOM, "w");
    assert_non_null(file);
    OK(tutti_program_print(program, TUTTI_FORMAT_TEXT, file));
    assert_int_equal(fclose(file), 0);
    return text;
}
