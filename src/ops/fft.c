/* Validates and describes FFTs. */
#include "ops/check.h"

static tutti_status describe(const tutti_recorder *rec, tt_op *op)
{
    const tt_fft *fft = &op->fft;
    tt_buffer in, out;
    char in_shape[TT_SHAPE_TEXT_BYTES], out_shape[TT_SHAPE_TEXT_BYTES];
    TT_TRY(tt_check_view(rec, &fft->in, "in", TT_READ, &in));
    TT_TRY(tt_check_view(rec, &fft->out, "out", TT_WRITTEN, &out));
    if (fft->direction != TUTTI_FFT_FORWARD && fft->direction != TUTTI_FFT_INVERSE)
        return tt_fail(TUTTI_ERR_ARGUMENT, "`direction` is %d, which is not a tutti_fft_direction",
                       (int)fft->direction);
    if (fft->in.type != fft->out.type || !tt_type_in(fft->in.type, TT_COMPLEX_FAMILY))
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "`in` is %s and `out` is %s; both must be c64, or both c128",
                       tt_types[fft->in.type].name, tt_types[fft->out.type].name);
    if (!tt_view_same_shape(&fft->in, &fft->out))
        return tt_fail(TUTTI_ERR_ARGUMENT, "`in` is %s and `out` is %s",
                       tt_view_shape_text(&fft->in, in_shape),
                       tt_view_shape_text(&fft->out, out_shape));
    if (fft->axes == 0 || fft->axes >> fft->in.axes || __builtin_popcount(fft->axes) > 3)
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "`axes` must hold TUTTI_AXIS(a) for one to three of the views' %d axes",
                       fft->in.axes);
    TT_TRY(tt_check_apart(&fft->in, "in", &fft->out, "out"));
    if (in.footprint.count == 0)
        op->kind = TT_OP_NONE;
    return TUTTI_OK;
}

tutti_status tutti_fft(tutti_recorder *rec, tutti_view in, tutti_view out, unsigned axes,
                       tutti_fft_direction direction)
{
    TT_REQUIRE(rec);
    tt_op op = {.kind = TT_OP_FFT, .site = tt_take_site(rec), .fft = {in, out, axes, direction}};
    return tt_submit(rec, "fft", &op, describe(rec, &op));
}
