/* The public functions that make views. */
#include "core/view.h"
#include "tutti/fft.h"

static tutti_view faulty(tutti_view view, const char *fault)
{
    view.fault = fault;
    return view;
}

/* Passes on an earlier fault, or finds one in the view or in the choice of axis. */
static bool usable(tutti_view *view, int axis, const char *no_such_axis)
{
    tt_footprint footprint;
    view->fault = tt_view_measure(view, &footprint);
    if (!view->fault && (axis < 0 || axis >= view->axes))
        view->fault = no_such_axis;
    return !view->fault;
}

/* A live count belongs to axis 0 as it was. */
static bool changeable(tutti_view *view, int axis, const char *no_such_axis)
{
    if (usable(view, axis, no_such_axis) && view->live && axis == 0)
        view->fault = "its axis 0 was changed after tutti_view_live; call that last";
    return !view->fault;
}

static tutti_axis whole_axis(int64_t extent, int64_t stride)
{
    return (tutti_axis){extent, stride, 0, extent};
}

tutti_range tutti_range_part(int64_t total, int parts, int part)
{
    if (total < 0 || part < 0 || part >= parts)
        return (tutti_range){0, -1, total};
    const int64_t least = total / parts, longer = total % parts;
    return (tutti_range){part * least + tt_min(part, longer), least + (part < longer), total};
}

tutti_view tutti_view_strided(const void *data, tutti_type type, int64_t count, int64_t stride)
{
    return (tutti_view){
        .data = tt_advance(data, 0), .type = type, .axes = 1, .axis = {whole_axis(count, stride)}};
}

tutti_view tutti_view_array(const void *data, tutti_type type, int64_t count)
{
    return tutti_view_strided(data, type, count, tt_type_valid(type) ? tt_size_of(type) : 0);
}

tutti_view tutti_view_reshape(tutti_view view, int axes, const int64_t *extents)
{
    if (!changeable(&view, 0, NULL))
        return view;
    if (axes < 1 || axes > TUTTI_MAX_AXES || !extents)
        return faulty(view, "tutti_view_reshape needs 1 to 4 extents");
    tutti_view shaped = tt_view_collapse(&view);
    if (shaped.axes > 1)
        return faulty(view, "tutti_view_reshape needs evenly spaced elements");

    const tutti_axis flat = shaped.axis[0];
    int64_t count = 1, stride = flat.stride;
    shaped.axes = axes;
    for (int a = axes - 1; a >= 0; a--) {
        shaped.axis[a] = whole_axis(extents[a], stride);
        if (extents[a] < 0 || __builtin_mul_overflow(count, extents[a], &count) ||
            __builtin_mul_overflow(stride, extents[a], &stride))
            return faulty(view, "tutti_view_reshape got a negative or overflowing extent");
    }
    if (count != flat.extent)
        return faulty(view, "tutti_view_reshape got extents whose product is not the view's count");
    return shaped;
}

tutti_view tutti_view_slice(tutti_view view, int axis, int64_t begin, int64_t count)
{
    if (!changeable(&view, axis, "tutti_view_slice got an axis that the view does not have"))
        return view;
    tutti_axis *cut = &view.axis[axis];
    if (begin < 0 || count < 0 || begin > cut->extent - count)
        return faulty(view, "tutti_view_slice got a range outside the axis");
    if (count)
        view.data = tt_advance(view.data, begin * cut->stride);
    cut->extent = count;
    cut->offset += begin;
    return view;
}

tutti_view tutti_view_select(tutti_view view, int axis, int64_t index)
{
    if (!changeable(&view, axis, "tutti_view_select got an axis that the view does not have"))
        return view;
    if (index < 0 || index >= view.axis[axis].extent)
        return faulty(view, "tutti_view_select got an index outside the axis");
    view = tutti_view_slice(view, axis, index, 1);
    if (view.axes == 1) {
        view.axis[0] = whole_axis(1, tt_size_of(view.type));
        return view;
    }
    for (int a = axis + 1; a < view.axes; a++)
        view.axis[a - 1] = view.axis[a];
    view.axis[--view.axes] = (tutti_axis){0};
    return view;
}

tutti_view tutti_view_step(tutti_view view, int axis, int64_t step)
{
    if (!changeable(&view, axis, "tutti_view_step got an axis that the view does not have"))
        return view;
    if (step < 1)
        return faulty(view, "tutti_view_step needs a step of at least 1");
    const int64_t extent = tt_divide_up(view.axis[axis].extent, step);
    view.axis[axis] = whole_axis(extent, view.axis[axis].stride * (extent > 1 ? step : 1));
    return view;
}

tutti_view tutti_view_reverse(tutti_view view, int axis)
{
    if (!changeable(&view, axis, "tutti_view_reverse got an axis that the view does not have"))
        return view;
    const tutti_axis old = view.axis[axis];
    view.data = tt_advance(view.data, tt_max(old.extent - 1, 0) * old.stride);
    view.axis[axis] = whole_axis(old.extent, old.extent > 1 ? -old.stride : old.stride);
    return view;
}

tutti_view tutti_view_transpose(tutti_view view, int axis, int other)
{
    const char *no_such_axis = "tutti_view_transpose got an axis that the view does not have";
    if (!changeable(&view, axis, no_such_axis) || !changeable(&view, other, no_such_axis))
        return view;
    const tutti_axis moved = view.axis[axis];
    view.axis[axis] = view.axis[other];
    view.axis[other] = moved;
    return view;
}

tutti_view tutti_view_broadcast(tutti_view view, int axis, int64_t extent)
{
    if (!(axis == 0 ? changeable : usable)(&view, 0, NULL))
        return view;
    if (view.axes == TUTTI_MAX_AXES || axis < 0 || axis > view.axes)
        return faulty(view, "tutti_view_broadcast cannot add that axis; a view has at most 4");
    for (int a = view.axes++; a > axis; a--)
        view.axis[a] = view.axis[a - 1];
    view.axis[axis] = whole_axis(extent, 0);
    return view;
}

tutti_view tutti_view_place(tutti_view view, int axis, tutti_range range)
{
    if (!usable(&view, axis, "tutti_view_place got an axis that the view does not have"))
        return view;
    if (range.count != view.axis[axis].extent)
        return faulty(view, "tutti_view_place got a range whose count is not the axis's extent");
    view.axis[axis].offset = range.begin;
    view.axis[axis].global = range.total;
    return view;
}

tutti_view tutti_view_live(tutti_view view, tutti_view count)
{
    if (!usable(&view, 0, NULL))
        return view;
    if (count.type != TUTTI_I64 || tutti_view_count(count) != 1 || count.temp || count.live)
        return faulty(view, "tutti_view_live needs a count that is one i64, and not a temporary");
    view.live = count.data;
    return view;
}

tutti_view tutti_view_reals(tutti_view view, int64_t count)
{
    if (!usable(&view, 0, NULL) || !changeable(&view, view.axes - 1, NULL))
        return view;
    tutti_axis *row = &view.axis[view.axes - 1];
    if (!tt_type_in(view.type, TT_COMPLEX_FAMILY) ||
        (row->extent > 1 && row->stride != tt_size_of(view.type)))
        return faulty(view, "tutti_view_reals needs rows of complex numbers that lie side by side");
    if (count < 0 || count > 2 * row->extent)
        return faulty(view, "tutti_view_reals got a count that does not fit in a row");
    view.type = tt_types[view.type].value;
    *row = whole_axis(count, tt_size_of(view.type));
    return view;
}

int64_t tutti_view_count(tutti_view view)
{
    tt_footprint footprint;
    return tt_view_measure(&view, &footprint) ? -1 : footprint.count;
}
