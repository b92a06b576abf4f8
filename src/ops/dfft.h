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
    tutti_view side[2];  /* this rank's box in each domain, dense and at address 0 */
    tutti_view stage[3]; /* and while each axis of the spectrum is whole */
    int works;           /* the temporaries that a transform takes turns at */
};

/* The number, in views, of an axis of the grid. */
static inline int tt_dfft_view_axis(const tutti_dfft *dfft, int axis)
{
    return axis + (dfft->description.fields > 1);
}

#endif
