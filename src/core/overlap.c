/* Whether strided views share a byte. That is the question whether a sum of multiples of their
 * strides can fall in a window, which a pruned search settles in a few steps for real layouts. */
#include "core/view.h"

#include <stdlib.h>

enum { MAX_TERMS = 2 * TUTTI_MAX_AXES, MAX_STEPS = 1 << 16 };

/* Is the sum of stride[t] * x[t], with 0 <= x[t] <= most[t], ever in [low, high]? */
typedef struct {
    int terms;
    int64_t stride[MAX_TERMS], most[MAX_TERMS]; /* by falling stride */
    int64_t low, high;
} question;

/* Adds the term stride * x for least <= x <= most. */
static void add_term(question *q, int64_t stride, int64_t least, int64_t most)
{
    const int64_t smallest = tt_min(stride * least, stride * most);
    q->low -= smallest;
    q->high -= smallest;
    stride = llabs(stride);
    if (stride == 0 || least == most)
        return;
    int t = 0;
    while (t < q->terms && q->stride[t] > stride)
        t++;
    if (t < q->terms && q->stride[t] == stride) {
        q->most[t] += most - least;
        return;
    }
    for (int u = q->terms++; u > t; u--) {
        q->stride[u] = q->stride[u - 1];
        q->most[u] = q->most[u - 1];
    }
    q->stride[t] = stride;
    q->most[t] = most - least;
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    while (b) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static bool search(const question *q, int t, int64_t low, int64_t high, int *steps)
{
    if (high < 0 || t == q->terms)
        return low <= 0 && high >= 0;
    int64_t divisor = q->stride[t], rest = 0;
    for (int u = t + 1; u < q->terms; u++) {
        divisor = common_divisor(divisor, q->stride[u]);
        rest += q->stride[u] * q->most[u];
    }
    if (high / divisor * divisor < low)
        return false;
    const int64_t stride = q->stride[t], last = tt_min(q->most[t], high / stride);
    for (int64_t x = tt_divide_up(tt_max(low - rest, 0), stride); x <= last; x++)
        if (++*steps > MAX_STEPS || search(q, t + 1, low - x * stride, high - x * stride, steps))
            return true;
    return false;
}

static bool answer(const question *q)
{
    int steps = 0;
    return search(q, 0, q->low, q->high, &steps);
}

bool tt_view_overlap(const tutti_view *a, const tutti_view *b)
{
    tt_footprint x, y;
    if (a->temp != b->temp || tt_view_measure(a, &x) || tt_view_measure(b, &y) ||
        !tt_footprints_meet(&x, &y))
        return false;
    if (x.dense && y.dense)
        return true;

    const int64_t distance = (int64_t)((uintptr_t)b->data - (uintptr_t)a->data);
    question q = {.low = distance - tt_size_of(a->type) + 1,
                  .high = distance + tt_size_of(b->type) - 1};
    for (int k = 0; k < a->axes; k++)
        add_term(&q, a->axis[k].stride, 0, a->axis[k].extent - 1);
    for (int k = 0; k < b->axes; k++)
        add_term(&q, b->axis[k].stride, 1 - b->axis[k].extent, 0);
    return answer(&q);
}

bool tt_view_self_overlap(const tutti_view *view)
{
    const tutti_view flat = tt_view_collapse(view);
    const int64_t size = tt_size_of(flat.type);
    /* Two different elements first differ on some axis, and one is further along it. */
    for (int first = 0; first < flat.axes && flat.axis[first].extent > 1; first++) {
        question q = {.low = 1 - size, .high = size - 1};
        add_term(&q, flat.axis[first].stride, 1, flat.axis[first].extent - 1);
        for (int k = first + 1; k < flat.axes; k++)
            add_term(&q, flat.axis[k].stride, 1 - flat.axis[k].extent, flat.axis[k].extent - 1);
        if (answer(&q))
            return true;
    }
    return false;
}
