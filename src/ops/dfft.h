/* How a distributed FFT shares its grid out.
 *
 * At any time one axis is whole on each rank: the last in space, and axis 0 in a transposed
 * spectrum. The others, in order, are cut over the dimensions of the process grid. So axes k and
 * k + 1 take turns at being whole through an exchange along dimension k. */
#ifndef TT_OPS_DFFT_H
#define TT_OPS_DFFT_H

#include "collective/comm.h"
#include "tutti/dfft.h"

struct tutti_dfft {
    tutti_comm *comm;
    tutti_dfft_description description; /* with its fields and grid filled in */
    /* The ranks along each dimension: NULL for this one alone, and `comm` for all of them. */
    tutti_comm *along[2];
};

/* The number, in views, of an axis of the grid. */
static inline int tt_dfft_view_axis(const tutti_dfft *dfft, int axis)
{
    return axis + (dfft->description.fields > 1);
}

/* A rank's box while an axis is whole. Once the last axis is transformed, it is a spectrum's. */
tutti_box tt_dfft_box_at(const tutti_dfft *dfft, tutti_domain domain, int whole, int rank);

/* This rank's box as a dense, placed view at address 0. */
tutti_view tt_dfft_shape(const tutti_dfft *dfft, const tutti_box *box);

#endif
