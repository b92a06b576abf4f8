/* The geometry of views: their size, their footprint and how two of them relate. */
#ifndef TT_CORE_VIEW_H
#define TT_CORE_VIEW_H

#include "core/types.h"

/* No view may span more bytes, or hold more elements. Sums of a few spans then cannot overflow. */
#define TT_MAX_SPAN ((int64_t)1 << 56)

typedef struct tt_footprint {
    int64_t count;
    uintptr_t low, high; /* all its bytes are in [low, high) */
    bool dense;          /* the elements lie side by side, in order */
} tt_footprint;

const char *tt_view_measure_any(const tutti_view *view, tt_footprint *footprint);

/* Fills `footprint` and returns NULL, or returns why the view is unusable. A plain array is quick.
 */
static inline const char *tt_view_measure(const tutti_view *view, tt_footprint *footprint)
{
    const tutti_axis *axis = view->axis;
    const uintptr_t first = (uintptr_t)view->data;
    if (view->axes != 1 || view->fault || !tt_type_valid(view->type) ||
        axis->stride != tt_size_of(view->type) || axis->offset != 0 ||
        axis->global != axis->extent || (uint64_t)axis->extent - 1 > INT32_MAX ||
        (intptr_t)first <= 0 || first & (uintptr_t)(tt_types[view->type].alignment - 1))
        return tt_view_measure_any(view, footprint);
    *footprint =
        (tt_footprint){axis->extent, first, first + (uintptr_t)(axis->extent * axis->stride), true};
    return NULL;
}

static inline bool tt_footprints_meet(const tt_footprint *a, const tt_footprint *b)
{
    return a->low < b->high && b->low < a->high;
}

static inline bool tt_footprint_within(const tt_footprint *footprint, uintptr_t low, uintptr_t high)
{
    return footprint->low >= low && footprint->high <= high;
}

/* The rest take only views that tt_view_measure has passed. */

static inline int64_t tt_view_count(const tutti_view *view)
{
    int64_t count = 1;
    for (int a = 0; a < view->axes; a++)
        count *= view->axis[a].extent;
    return count;
}

/* The elements of the distributed array that it is a box of. */
static inline int64_t tt_view_global_count(const tutti_view *view)
{
    int64_t count = 1;
    for (int a = 0; a < view->axes; a++)
        count *= view->axis[a].global;
    return count;
}

/* Addresses are summed as integers, because a temporary's is an offset from NULL. */
static inline void *tt_advance(const void *address, int64_t bytes)
{
    return (void *)((uintptr_t)address + (uintptr_t)bytes); /* NOLINT(performance-no-int-to-ptr) */
}

/* The same elements in the same order, on as few axes as can be, and at least one. */
tutti_view tt_view_collapse(const tutti_view *view);

bool tt_view_same_shape(const tutti_view *a, const tutti_view *b);

/* Whether element i of one has the very bytes of element i of the other, for all i. */
bool tt_view_same_place(const tutti_view *a, const tutti_view *b);

/* Whether each line along an axis of one lies on that line of the other, and on no other. */
bool tt_view_same_lines(const tutti_view *a, const tutti_view *b, int axis);

/* A dense array of a view's shape and place, at address 0, with the axes in `inner` innermost. */
tutti_view tt_view_dense_like(const tutti_view *view, unsigned inner);

/* Whether `part` is the elements of `whole` from number `first` on. */
bool tt_view_is_run_of(const tutti_view *part, const tutti_view *whole, int64_t first);

/* Whether two views share a byte. Exact, except that a very intricate pair counts as sharing. */
bool tt_view_overlap(const tutti_view *a, const tutti_view *b);

/* Whether two elements of one view share a byte, which rules it out as an output. */
bool tt_view_self_overlap(const tutti_view *view);

/* Writes a shape such as "4 x 1024" and returns `text`. */
enum { TT_SHAPE_TEXT_BYTES = 96 };
const char *tt_view_shape_text(const tutti_view *view, char text[TT_SHAPE_TEXT_BYTES]);

#endif
