#include "core/view.h"

#include <stdio.h>

static bool beyond_limit(int64_t a, int64_t b, int64_t *product)
{
    return __builtin_mul_overflow(a, b, product) || *product > TT_MAX_SPAN ||
           *product < -TT_MAX_SPAN;
}

const char *tt_view_measure_any(const tutti_view *view, tt_footprint *footprint)
{
    if (view->fault)
        return view->fault;
    if (!tt_type_valid(view->type))
        return "its element type is not a tutti_type";
    if (view->axes < 1 || view->axes > TUTTI_MAX_AXES)
        return "it must have 1 to 4 axes; make views with the tutti_view_* functions";

    const int64_t size = tt_size_of(view->type);
    int64_t count = 1, bytes = size, cells = 1, below = 0, above = size;
    uintptr_t misalignment = (uintptr_t)view->data;
    bool dense = true;
    for (int a = view->axes - 1; a >= 0; a--) {
        const tutti_axis *axis = &view->axis[a];
        int64_t reach = 0;
        if (axis->extent < 0)
            return "an extent is negative";
        if (axis->offset < 0 || axis->global < axis->extent ||
            axis->offset > axis->global - axis->extent)
            return "it lies outside its global array";
        if (beyond_limit(cells, tt_max(axis->global, 1), &cells))
            return "its element count overflows";
        if (axis->extent > 1) {
            if (beyond_limit(axis->stride, axis->extent - 1, &reach))
                return "its size in bytes overflows";
            *(reach < 0 ? &below : &above) += reach;
            misalignment |= (uintptr_t)axis->stride;
            dense = dense && axis->stride == bytes;
        }
        count *= axis->extent;
        if (beyond_limit(count, size, &bytes))
            return "its size in bytes overflows";
    }
    if (count == 0) {
        *footprint = (tt_footprint){.dense = true};
        return NULL;
    }

    if (!view->data && !view->temp)
        return "its address is NULL";
    if (misalignment & (uintptr_t)(tt_types[view->type].alignment - 1))
        return "its address or a stride is misaligned for its element type";
    const uintptr_t first = (uintptr_t)view->data;
    *footprint = (tt_footprint){count, first + (uintptr_t)below, first + (uintptr_t)above, dense};
    return footprint->low < footprint->high ? NULL : "it wraps around the address space";
}

tutti_view tt_view_collapse(const tutti_view *view)
{
    tutti_view flat = *view;
    flat.axes = 0;
    for (int a = 0; a < view->axes; a++) {
        tutti_axis axis = view->axis[a];
        if (axis.extent == 0) {
            flat.axes = 0;
            break;
        }
        if (axis.extent == 1)
            continue;
        if (flat.axes && flat.axis[flat.axes - 1].stride == axis.stride * axis.extent)
            axis.extent *= flat.axis[--flat.axes].extent;
        flat.axis[flat.axes++] = (tutti_axis){axis.extent, axis.stride, 0, axis.extent};
    }
    if (flat.axes == 0) {
        const int64_t count = tt_view_count(view);
        flat.axis[flat.axes++] = (tutti_axis){count, tt_size_of(view->type), 0, count};
    }
    return flat;
}

bool tt_view_same_shape(const tutti_view *a, const tutti_view *b)
{
    bool same = a->axes == b->axes;
    for (int k = 0; same && k < a->axes; k++)
        same = a->axis[k].extent == b->axis[k].extent;
    return same;
}

bool tt_view_same_place(const tutti_view *a, const tutti_view *b)
{
    if (a->data != b->data || a->temp != b->temp || tt_size_of(a->type) != tt_size_of(b->type))
        return false;
    if (a->axes == 1 && b->axes == 1)
        return a->axis->extent == b->axis->extent &&
               (a->axis->stride == b->axis->stride || a->axis->extent <= 1);
    const tutti_view x = tt_view_collapse(a), y = tt_view_collapse(b);
    bool same = tt_view_same_shape(&x, &y);
    for (int k = 0; same && k < x.axes; k++)
        same = x.axis[k].stride == y.axis[k].stride;
    return same;
}

bool tt_view_same_lines(const tutti_view *a, const tutti_view *b, int axis)
{
    if (a->data != b->data || a->temp != b->temp || a->axes != b->axes)
        return false;
    for (int k = 0; k < a->axes; k++)
        if (k != axis && (a->axis[k].extent != b->axis[k].extent ||
                          (a->axis[k].extent > 1 && a->axis[k].stride != b->axis[k].stride)))
            return false;
    if (tt_view_same_place(a, b))
        return true;
    const tutti_axis x = a->axis[axis], y = b->axis[axis];
    const int64_t a_size = tt_size_of(a->type), b_size = tt_size_of(b->type);
    return (x.extent == 1 || x.stride == a_size) && (y.extent == 1 || y.stride == b_size) &&
           !tt_view_self_overlap(x.extent * a_size > y.extent * b_size ? a : b);
}

tutti_view tt_view_dense_like(const tutti_view *view, unsigned inner)
{
    tutti_view dense = *view;
    int64_t stride = tt_size_of(view->type);
    dense.data = NULL;
    dense.temp = 0;
    for (int outer = 0; outer < 2; outer++)
        for (int a = view->axes - 1; a >= 0; a--)
            if ((int)(inner >> a & 1) != outer) {
                dense.axis[a].stride = stride;
                stride *= view->axis[a].extent;
            }
    return dense;
}

bool tt_view_is_run_of(const tutti_view *part, const tutti_view *whole, int64_t first)
{
    tutti_view run = tt_view_collapse(whole);
    const int64_t count = tt_view_count(part);
    /* Narrow the outermost axis for as long as the run stays within one of its slices. */
    for (int a = 0; a < run.axes && count > 0; a++) {
        run.axis[a].extent = 1;
        const int64_t slice = tt_view_count(&run);
        run.data = tt_advance(run.data, first / slice * run.axis[a].stride);
        first %= slice;
        if (first == 0 && count % slice == 0) {
            run.axis[a].extent = count / slice;
            return tt_view_same_place(part, &run);
        }
        if (first + count > slice)
            return false;
    }
    return false;
}

const char *tt_view_shape_text(const tutti_view *view, char text[TT_SHAPE_TEXT_BYTES])
{
    int length = 0;
    for (int a = 0; a < view->axes; a++)
        length += snprintf(text + length, (size_t)(TT_SHAPE_TEXT_BYTES - length), "%s%lld",
                           a ? " x " : "", (long long)view->axis[a].extent);
    return text;
}
