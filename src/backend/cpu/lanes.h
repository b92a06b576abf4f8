/* FFTs of many short lines, each in one lane of the processor's vectors. FFTW puts its vectors
 * along one line and knows nothing of the lines to come, so on a batch this is quicker: it takes
 * any layout as it lies, and fetches the next lines from memory while it computes. */
#ifndef TT_BACKEND_CPU_LANES_H
#define TT_BACKEND_CPU_LANES_H

#include "core/lines.h"

enum { TT_LANES_LONGEST = 4096, TT_LANES_MOST_RADIX = 127, TT_LANES_MOST_PASSES = 12 };

/* The work space has a vector of real parts and one of imaginary parts for each point. Passes work
 * on it in place, and are always forward: an inverse exchanges the parts as it loads and stores. */
typedef struct tt_lanes_pass {
    int radix;
    int64_t span;         /* the points in each of the transforms that are left after it */
    const void *roots;    /* of unity, for an odd radix */
    const void *twiddles; /* radix - 1 for each of `span` butterflies */
} tt_lanes_pass;

typedef struct tt_lanes_plan {
    tt_transform transform;
    int64_t length;
    int64_t points; /* of the complex transform: half of an even real length */
    int64_t elements[2];
    int passes;
    tt_lanes_pass pass[TT_LANES_MOST_PASSES];
    const void *turns; /* the twiddles between a real spectrum and that of half the length */
    int32_t *order;    /* where the passes leave each point */
    int32_t *row[2];   /* by side: the vector that has each real number of a line */
    void *work;
    int64_t bytes;
} tt_lanes_plan;

/* Element j of line i is at block[j / length] + corner + i * line_step + j * step. */
typedef struct tt_lanes_side {
    char *corner;
    int64_t line_step, step;
    int64_t length;
    const int64_t *block;
    bool streams; /* whole cache lines may be stored past the caches */
} tt_lanes_side;

/* Cache lines to fetch meanwhile, as offsets from a side's corner. The lowest bit names the side.
 */
typedef struct tt_lanes_ahead {
    const char *corner[2];
    const int64_t *offsets;
    int64_t count;
    int64_t done, due, rate; /* for the loops' own use; the last two are in 256ths */
} tt_lanes_ahead;

/* The sides may be the same lines. The output is multiplied by `factor`. */
typedef void tt_lanes_loop(const tt_lanes_plan *plan, const tt_lanes_side side[2], int64_t lines,
                           double factor, tt_lanes_ahead *ahead);

typedef struct tt_fft_loops {
    int vector_bytes;
    tt_lanes_loop *f32, *f64;
} tt_fft_loops;

/* Odd radices come last, and rise. Returns 0 if the length can have no plan. */
int tt_lanes_last_radix(const tt_transform *transform, int64_t length);

/* The plan is one block of malloc memory. */
tutti_status tt_lanes_plan_make(const tt_transform *transform, int64_t length, int vector_bytes,
                                tt_lanes_plan **plan);

#endif
