/* Validates and describes local FFTs. A callback that is an expression is a zip beside the
 * transform, which the passes then fuse with it. */
#include "ops/fft.h"

#include "ops/check.h"
#include "ops/zip/zip.h"

enum { MOST_SOURCE_BYTES = 1 << 20 };

tutti_status tt_check_fft_request(tutti_fft_direction direction, unsigned flags)
{
    if (direction != TUTTI_FFT_FORWARD && direction != TUTTI_FFT_INVERSE)
        return tt_fail(TUTTI_ERR_ARGUMENT, "`direction` is %d, which is not a tutti_fft_direction",
                       (int)direction);
    if (flags & ~(unsigned)(TUTTI_FFT_NORMALIZE | TUTTI_FFT_OVERWRITE_INPUT))
        return tt_fail(TUTTI_ERR_ARGUMENT, "`flags` has bits that are no TUTTI_FFT_* flag");
    return TUTTI_OK;
}

static tutti_status check_kind(const tt_fft *fft)
{
    const tutti_type in = fft->in.type, out = fft->out.type;
    const unsigned floats = TT_REAL_FAMILY | TT_COMPLEX_FAMILY;
    if (!tt_type_in(in, floats) || !tt_type_in(out, floats) ||
        tt_types[in].value != tt_types[out].value || (in == out && tt_type_in(in, TT_REAL_FAMILY)))
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "`in` is %s and `out` is %s; one must be c64 or c128, and the other that or "
                       "its real type",
                       tt_types[in].name, tt_types[out].name);
    if (in != out && tt_type_in(in, TT_REAL_FAMILY) != (fft->direction == TUTTI_FFT_FORWARD))
        return tt_fail(TUTTI_ERR_ARGUMENT, "a transform %s real numbers must be %s",
                       tt_type_in(in, TT_REAL_FAMILY) ? "from" : "to",
                       tt_type_in(in, TT_REAL_FAMILY) ? "forward" : "an inverse");
    return TUTTI_OK;
}

static tutti_status check_geometry(const tt_fft *fft)
{
    char shapes[3][TT_SHAPE_TEXT_BYTES];
    if (fft->axes == 0 || fft->axes >> fft->in.axes || __builtin_popcount(fft->axes) > 3)
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "`axes` must hold TUTTI_AXIS(a) for one to three of the views' %d axes",
                       fft->in.axes);
    const tutti_view *points = tt_fft_points(fft),
                     *other = points == &fft->in ? &fft->out : &fft->in;
    const int last = tt_last_axis(fft->axes);
    const bool real = fft->in.type != fft->out.type;
    tutti_view wanted = *points;
    if (real && last < wanted.axes && wanted.axis[last].extent)
        wanted.axis[last].extent = wanted.axis[last].extent / 2 + 1;
    if (!tt_view_same_shape(&wanted, other))
        return tt_fail(TUTTI_ERR_ARGUMENT, "`in` is %s and `out` is %s; `%s` must be %s",
                       tt_view_shape_text(&fft->in, shapes[0]),
                       tt_view_shape_text(&fft->out, shapes[1]), other == &fft->in ? "in" : "out",
                       tt_view_shape_text(&wanted, shapes[2]));
    if (!real)
        return tt_check_apart(&fft->in, "in", &fft->out, "out");
    if (tt_view_overlap(&fft->in, &fft->out) && !tt_view_same_lines(&fft->in, &fft->out, last))
        return tt_fail(TUTTI_ERR_ARGUMENT, "`in` and `out` overlap, but not row on row as "
                                           "tutti_view_reals lays them");
    return TUTTI_OK;
}

static tutti_status check_callback(const tutti_fft_callback *callback, int side, tutti_type type)
{
    const char *name = side == TT_IN ? "load" : "store";
    const int fitting =
        (side == TT_IN ? TUTTI_FFT_LOAD_F32 : TUTTI_FFT_STORE_F32) + (int)(type - TUTTI_F32);
    if (!callback->kind && !callback->expression && !callback->source)
        return TUTTI_OK;
    if ((int)callback->kind != fitting)
        return tt_fail(
            TUTTI_ERR_ARGUMENT,
            "the %s callback's kind does not fit: `%s` is %s, so it must be TUTTI_FFT_%s_%c%s",
            name, side == TT_IN ? "in" : "out", tt_types[type].name,
            side == TT_IN ? "LOAD" : "STORE", tt_type_in(type, TT_REAL_FAMILY) ? 'F' : 'C',
            tt_types[type].name + 1);
    if (!callback->expression == !callback->source || (callback->source && !callback->name))
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "the %s callback needs either an expression, or a source and a name", name);
    return TUTTI_OK;
}

static tutti_status take_source(const tutti_recorder *rec, const tutti_fft_callback *callback,
                                int side, tt_fft *fft, tt_sources *sources)
{
    tt_buffer data;
    sources->data[side] = callback->source && callback->data.axes
                              ? callback->data
                              : tutti_view_array(NULL, TUTTI_U8, 0);
    if (!callback->source)
        return TUTTI_OK;
    if (!rec->session->backend->device)
        return tt_fail(TUTTI_ERR_UNSUPPORTED,
                       "a callback in CUDA C needs the CUDA backend; an expression runs on both");
    if (strnlen(callback->source, MOST_SOURCE_BYTES + 1) > MOST_SOURCE_BYTES)
        return tt_fail(TUTTI_ERR_ARGUMENT, "a callback's source is longer than %d bytes",
                       MOST_SOURCE_BYTES);
    sources->text[side] = callback->source;
    sources->name[side] = callback->name;
    fft->sources = sources;
    return tt_check_view(rec, &sources->data[side], "data", TT_READ | TT_WRITTEN, &data);
}

static tutti_status describe(const tutti_recorder *rec, const tutti_fft_options *options, tt_op *op,
                             tt_sources *sources)
{
    tt_fft *fft = &op->fft;
    tt_buffer in, out;
    TT_TRY(tt_check_fft_request(fft->direction, options->flags));
    fft->overwrites = options->flags & TUTTI_FFT_OVERWRITE_INPUT;
    TT_TRY(tt_check_view(rec, &fft->in, "in", TT_READ | (fft->overwrites ? TT_WRITTEN : 0), &in));
    TT_TRY(tt_check_view(rec, &fft->out, "out", TT_WRITTEN, &out));
    TT_TRY(check_kind(fft));
    TT_TRY(check_geometry(fft));
    TT_TRY(check_callback(&options->load, TT_IN, fft->in.type));
    TT_TRY(check_callback(&options->store, TT_OUT, fft->out.type));
    if (options->load.source || options->store.source) {
        *sources = (tt_sources){0};
        TT_TRY(take_source(rec, &options->load, TT_IN, fft, sources));
        TT_TRY(take_source(rec, &options->store, TT_OUT, fft, sources));
    }
    if ((options->flags & TUTTI_FFT_NORMALIZE) && options->load.source && options->store.source)
        return tt_fail(TUTTI_ERR_UNSUPPORTED,
                       "with two callbacks in CUDA C, one of them must do the scaling");
    fft->overwrites |= tt_view_overlap(&fft->in, &fft->out);
    int64_t points = 1;
    for (int a = 0; a < fft->in.axes; a++)
        points *= fft->axes & TUTTI_AXIS(a) ? tt_fft_points(fft)->axis[a].extent : 1;
    fft->scale = options->flags & TUTTI_FFT_NORMALIZE && points ? 1 / (double)points : 1;
    const bool idle = points == 1 && fft->in.type == fft->out.type && !options->load.kind &&
                      !options->store.kind && tt_view_same_place(&fft->in, &fft->out);
    op->kind = in.footprint.count && !idle ? TT_OP_FFT : TT_OP_NONE;
    return TUTTI_OK;
}

static tutti_status add_formula(tutti_recorder *rec, const char *site, const char *name,
                                const tutti_fft_callback *callback, const tutti_view *source,
                                const tutti_view *target)
{
    const tutti_status status = tt_zip_formula(rec, site, callback->expression, callback->args,
                                               callback->count, source, target);
    if (status != TUTTI_OK)
        return tt_fail(status, "in the %s: %s", name, tutti_last_error());
    return tt_recorder_add(rec, name,
                           &(tt_op){.kind = TT_OP_CHAIN, .site = site, .chain = &rec->chain});
}

static bool any_overlaps(const tutti_arg *args, size_t count, const tutti_view *view, int depth)
{
    for (const tutti_arg *arg = args; args && arg < args + count && depth < TT_NAME_BYTES; arg++)
        if (arg->kind == TUTTI_ARG_BUNDLE
                ? any_overlaps(arg->members, arg->count, view, depth + 1)
                : arg->kind == TUTTI_ARG_VIEW && tt_view_overlap(&arg->view, view))
            return true;
    return false;
}

static tutti_status add_ops(tutti_recorder *rec, const tutti_fft_options *options, tt_op *op)
{
    tt_fft *fft = &op->fft;
    const tutti_view in = fft->in, out = fft->out;
    if (options->load.expression) {
        TT_TRY(tt_program_add_temp(&rec->open, &in, &fft->in));
        fft->overwrites = true;
        TT_TRY(add_formula(rec, op->site, "load callback", &options->load, &in, &fft->in));
    }
    /* The expression may use what `in` or `out` holds now, under another name. */
    const tutti_fft_callback *store = &options->store;
    const bool needs_in = store->expression && any_overlaps(store->args, store->count, &fft->in, 0);
    if ((needs_in && tt_view_overlap(&fft->in, &out)) ||
        (store->expression && any_overlaps(store->args, store->count, &out, 0)))
        TT_TRY(tt_program_add_temp(&rec->open, &out, &fft->out));
    fft->overwrites &= !needs_in;
    if (op->kind != TT_OP_NONE)
        TT_TRY(tt_recorder_add(rec, "fft", op));
    return options->store.expression
               ? add_formula(rec, op->site, "store callback", &options->store, &fft->out, &out)
               : TUTTI_OK;
}

tutti_status tutti_fft_with(tutti_recorder *rec, tutti_view in, tutti_view out, unsigned axes,
                            tutti_fft_direction direction, const tutti_fft_options *options)
{
    static const tutti_fft_options none;
    TT_REQUIRE(rec);
    tt_sources sources;
    tt_op op = {.site = tt_take_site(rec),
                .fft = {.in = in, .out = out, .axes = axes, .direction = direction}};
    options = options ? options : &none;
    tutti_status status = describe(rec, options, &op, &sources);
    /* Only a transform that goes to cuFFT as it is needs no passes, and so no list. */
    const bool whole = status == TUTTI_OK && !tt_fft_needs_lines(rec->session->backend, &op.fft) &&
                       op.fft.scale == 1 && !tt_fft_keeps_input(&op.fft) &&
                       !options->load.expression && !options->store.expression;
    if (status != TUTTI_OK || whole)
        return tt_submit(rec, "fft", &op, status);
    TT_TRY(tutti_group_begin(tutti_at(rec, op.site), NULL));
    status = add_ops(rec, options, &op);
    op.kind = TT_OP_NONE;
    return tt_end_call(rec, tt_submit(rec, "fft", &op, status));
}

tutti_status tutti_fft(tutti_recorder *rec, tutti_view in, tutti_view out, unsigned axes,
                       tutti_fft_direction direction)
{
    return tutti_fft_with(rec, in, out, axes, direction, NULL);
}
