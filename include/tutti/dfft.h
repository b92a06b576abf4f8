/* Distributed FFTs of a 2-D or 3-D grid. docs/distributed-fft.md says who holds what. */
#ifndef TUTTI_DFFT_H
#define TUTTI_DFFT_H

#include "tutti/fft.h"

typedef struct tutti_dfft tutti_dfft;

/* Zero the fields that you do not set. */
typedef struct tutti_dfft_description {
    int axes; /* 2 or 3 */
    int64_t extent[3];
    tutti_type type; /* of the grid in space: f32, f64, c64 or c128 */
    /* If above 1, every view has one more axis, in front, and the fields share each exchange. */
    int fields;
    /* How many ranks share axis 0, and how many axis 1, in space. {0, 0} lets Tutti choose. */
    int grid[2];
    /* If not 0, the spectrum stays shared out as the last exchange leaves it, which saves half of
     * the communication. Else it is shared out as in space. */
    int transposed;
} tutti_dfft_description;

/* Collective, and refused on all ranks if their descriptions differ. */
TUTTI_API tutti_status tutti_dfft_create(tutti_comm *comm,
                                         const tutti_dfft_description *description,
                                         tutti_dfft **dfft);

/* Collective, and before its communicator goes. Programs that hold its transforms can then only be
 * destroyed. NULL is ignored. */
TUTTI_API tutti_status tutti_dfft_destroy(tutti_dfft *dfft);

typedef enum tutti_domain { TUTTI_SPACE, TUTTI_SPECTRUM } tutti_domain;

/* A rank's part of the grid, which may be empty. */
typedef struct tutti_box {
    tutti_type type;
    int axes;
    /* A real grid's spectrum has only the first total / 2 + 1 indices of its last axis. */
    tutti_range range[3];
    int64_t count; /* of its elements, in all fields together */
} tutti_box;

/* The box of any rank. Invalid arguments give a negative count. */
TUTTI_API tutti_box tutti_dfft_box(const tutti_dfft *dfft, tutti_domain domain, int rank);

/* Shapes the start of an array as this rank's box, and places it, so that zips and random fills see
 * global coordinates and wavenumbers. */
TUTTI_API tutti_view tutti_dfft_view(const tutti_dfft *dfft, tutti_domain domain, tutti_view array);

/* Allocates such a view, which tutti_free frees. */
TUTTI_API tutti_status tutti_dfft_alloc(const tutti_dfft *dfft, tutti_domain domain,
                                        tutti_view *view);

/* Such a view as a temporary of the open group or recording. */
TUTTI_API tutti_view tutti_dfft_temp(const tutti_dfft *dfft, tutti_domain domain);

/* Transforms from space to the spectrum, or back. The views have their boxes' shapes, with any
 * strides, and may share memory in any way. `flags` are those of tutti_fft_options. Collective. */
TUTTI_API tutti_status tutti_dfft_run(tutti_recorder *rec, const tutti_dfft *dfft, tutti_view in,
                                      tutti_view out, tutti_fft_direction direction,
                                      unsigned flags);

#ifndef TUTTI_NO_CALL_SITES
#define tutti_dfft_run(rec, ...) tutti_dfft_run(TUTTI_HERE(rec), __VA_ARGS__)
#endif

#endif
