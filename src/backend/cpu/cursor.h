/* Walks a view's elements in order, a run along the innermost axis at a time. */
#ifndef TT_BACKEND_CPU_CURSOR_H
#define TT_BACKEND_CPU_CURSOR_H

#include "backend/cpu/cpu.h"

typedef struct tt_cursor {
    int axes;
    tutti_axis axis[TUTTI_MAX_AXES];
    int64_t at[TUTTI_MAX_AXES];
    char *address;
} tt_cursor;

static inline void tt_cursor_start(tt_cursor *c, const tutti_view *view, int64_t element)
{
    tutti_view flat;
    if (view->axes > 1) {
        flat = tt_view_collapse(view);
        view = &flat;
    }
    *c = (tt_cursor){.axes = view->axes, .address = view->data};
    for (int a = view->axes - 1; a >= 0; a--) {
        c->axis[a] = view->axis[a];
        c->at[a] = a && element ? element % view->axis[a].extent : element;
        c->address = tt_advance(c->address, c->at[a] * view->axis[a].stride);
        element = a && element ? element / view->axis[a].extent : 0;
    }
}

static inline const tutti_axis *tt_cursor_inner(const tt_cursor *c)
{
    return &c->axis[c->axes - 1];
}

/* The elements that are left of the present run. */
static inline int64_t tt_cursor_run(const tt_cursor *c)
{
    return tt_cursor_inner(c)->extent - c->at[c->axes - 1];
}

/* By no more than that. */
static inline void tt_cursor_advance(tt_cursor *c, int64_t elements)
{
    for (int a = c->axes - 1; a >= 0; a--, elements = 1) {
        if (c->at[a] + elements < c->axis[a].extent) {
            c->at[a] += elements;
            c->address += elements * c->axis[a].stride;
            return;
        }
        c->address -= c->at[a] * c->axis[a].stride;
        c->at[a] = 0;
    }
}

#endif
