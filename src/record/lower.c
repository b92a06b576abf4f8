/* Turns FFTs into lines, which can fuse. On the CPU that is every axis. On a GPU it is those where
 * that gains something, and cuFFT does the rest.
 *
 * A forward transform takes its axes from the last to the first, and an inverse the other way
 * round, so that the two meet on one axis. A real axis is thus where the real data is. */
#include "record/recorder.h"

enum { NEIGHBOURHOOD = 4 };

static int end_axis(const tt_fft *fft, int side)
{
    return (fft->direction == TUTTI_FFT_FORWARD) == (side == TT_IN) ? tt_last_axis(fft->axes)
                                                                    : __builtin_ctz(fft->axes);
}

static bool is_strided(const tutti_view *view, int axis)
{
    for (int a = 0; a < view->axes; a++)
        if (view->axis[a].extent > 1 && view->axis[a].stride &&
            llabs(view->axis[a].stride) < llabs(view->axis[axis].stride))
            return true;
    return false;
}

bool tt_fft_needs_lines(const tt_backend *backend, const tt_fft *fft)
{
    const int axis = tt_last_axis(fft->axes);
    const tutti_view *out = &fft->out;
    bool outermost = fft->axes == TUTTI_AXIS(axis), strided = true;
    for (int a = 0; a < out->axes; a++) {
        if (out->axis[a].extent == 1)
            continue;
        outermost &= llabs(out->axis[a].stride) <= llabs(out->axis[axis].stride);
        strided &= !(fft->axes & TUTTI_AXIS(a)) || is_strided(out, a);
    }
    return !backend->ops->takes_lines || (strided && !outermost);
}

bool tt_fft_can_be_lines(tt_backend *backend, const tt_fft *fft, int axis)
{
    const tutti_view *points = tt_fft_points(fft);
    const tutti_type type = axis == tt_last_axis(fft->axes) ? points->type
                            : points == &fft->in            ? fft->out.type
                                                            : fft->in.type;
    return !backend->ops->takes_lines ||
           (!fft->sources &&
            backend->ops->takes_lines(backend, type, points->axis[axis].extent,
                                      is_strided(&fft->in, axis) || is_strided(&fft->out, axis)));
}

static bool may_fuse_with(tt_op *other, const tt_fft *fft, int side)
{
    const tutti_view *view = side == TT_IN ? &fft->in : &fft->out;
    const int axis = end_axis(fft, side);
    tt_access access;
    if (other->kind == TT_OP_CHAIN ? tt_chain_find(other->chain, TT_LIVE) != NULL
        : other->kind == TT_OP_LINES
            ? other->lines->axis != axis
            : other->kind != TT_OP_FFT || end_axis(&other->fft, !side) != axis)
        return false;
    TT_EACH_ACCESS (access, other)
        if ((side == TT_IN ? access.writes : access.reads) &&
            tt_view_same_shape(&access.view, view) && tt_view_same_place(&access.view, view) &&
            (other->kind != TT_OP_CHAIN ||
             other->chain->operands.at[access_index].role == TT_ELEMENTS))
            return true;
    return false;
}

static bool has_neighbour(const tutti_program *program, size_t k, int side)
{
    const tt_fft *fft = &program->ops.at[k].fft;
    for (size_t distance = 1; distance <= NEIGHBOURHOOD; distance++) {
        const size_t other = side == TT_IN ? k - distance : k + distance;
        if (other >= program->ops.count || program->ops.at[other].kind == TT_OP_COLLECTIVE)
            break;
        if (may_fuse_with(&program->ops.at[other], fft, side))
            return program->rec->session->settings.optimize;
    }
    return false;
}

static tutti_status give_own_origin(tutti_program *program, size_t k)
{
    if (!program->kept)
        return TUTTI_OK;
    tt_origin origin = program->origins.at[program->ops.at[k].origin];
    origin.fused_into = program->ops.at[k].origin = (uint32_t)program->origins.count;
    return tt_push(&program->origins, origin);
}

/* Makes op `k` two, of which the first has `axes`. */
static tutti_status split(tutti_program *program, size_t k, unsigned axes)
{
    const tt_fft whole = program->ops.at[k].fft;
    tutti_view between = whole.out;
    if (tt_type_in(between.type, TT_REAL_FAMILY))
        between = whole.in;
    if (tt_type_in(whole.out.type, TT_REAL_FAMILY) && !whole.overwrites)
        TT_TRY(tt_program_add_temp(program, &whole.in, &between));
    TT_TRY(tt_program_repeat_op(program, k));
    tt_fft *first = &program->ops.at[k].fft, *second = &program->ops.at[k + 1].fft;
    first->axes = axes;
    first->out = second->in = between;
    second->axes &= ~axes;
    second->overwrites = true;
    second->consumes =
        tt_type_in(whole.out.type, TT_REAL_FAMILY) && (whole.consumes || !whole.overwrites);
    /* The scale goes to a part that will be lines, where it is free. */
    const bool last_is_lines =
        tt_fft_can_be_lines(program->rec->session->backend, second, end_axis(second, TT_OUT));
    (last_is_lines || axes & (axes - 1) ? first : second)->scale = 1;
    return give_own_origin(program, k + 1);
}

/* cuFFT scales in a callback, except where that loses it its best kernels: at these lengths it then
 * takes up to twice as long as with a pass of its own. */
static bool scales_apart(const tt_fft *fft)
{
    const int64_t length = tt_fft_points(fft)->axis[tt_last_axis(fft->axes)].extent;
    return fft->scale != 1 && !fft->sources && fft->in.type == TUTTI_C64 &&
           fft->out.type == TUTTI_C64 && (length == 1 << 15 || length == 1 << 16);
}

static tutti_status split_off_scale(tutti_program *program, size_t k)
{
    tt_chain *chain = NULL;
    TT_TRY(tt_program_repeat_op(program, k));
    tt_op *op = &program->ops.at[k];
    const tutti_status status = tt_scaling_of(&op->fft, &chain);
    op->fft.scale = 1;
    op[1].kind = chain ? TT_OP_CHAIN : TT_OP_NONE;
    op[1].chain = chain;
    return status == TUTTI_OK ? give_own_origin(program, k + 1) : status;
}

/* Makes lines of an FFT's first axis, or its last, or both. Moves `*k` past what it has become. */
static tutti_status lower(tutti_program *program, size_t *k, bool first, bool last)
{
    tt_backend *backend = program->rec->session->backend;
    tt_op *op = &program->ops.at[*k];
    const tt_fft fft = op->fft;
    const bool all = tt_fft_needs_lines(backend, &fft);
    const int axis[2] = {end_axis(&fft, TT_IN), end_axis(&fft, TT_OUT)};
    last = (last || all || fft.scale != 1) && tt_fft_can_be_lines(backend, &fft, axis[TT_OUT]);
    first = (first || all || (fft.scale != 1 && !last)) &&
            tt_fft_can_be_lines(backend, &fft, axis[TT_IN]);
    if (axis[TT_IN] == axis[TT_OUT] && (first || last)) {
        TT_TRY(tt_lines_of(&fft, &op->lines));
        op->kind = TT_OP_LINES;
    } else if (first || last) {
        TT_TRY(split(program, *k,
                     first ? TUTTI_AXIS(axis[TT_IN]) : fft.axes & ~TUTTI_AXIS(axis[TT_OUT])));
        TT_TRY(lower(program, k, first, false));
        return lower(program, k, false, last);
    } else if (scales_apart(&fft)) {
        TT_TRY(split_off_scale(program, (*k)++));
    }
    ++*k;
    return TUTTI_OK;
}

tutti_status tt_pass_lower_ffts(tutti_program *program)
{
    for (size_t k = 0; program->elaborate && k < program->ops.count;) {
        const tt_fft *fft = &program->ops.at[k].fft;
        if (program->ops.at[k].kind != TT_OP_FFT) {
            k++;
            continue;
        }
        TT_TRY(lower(program, &k,
                     tt_fft_keeps_input(fft) || fft->blocking[TT_IN].length ||
                         has_neighbour(program, k, TT_IN),
                     fft->blocking[TT_OUT].length || has_neighbour(program, k, TT_OUT)));
    }
    return TUTTI_OK;
}
