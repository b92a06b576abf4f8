/* FFTs, and their fused form: a row of chains with a one-dimensional transform between each two.
 * All of it is done for a few lines along one axis before the next are touched, so it is one pass
 * over memory. A chain loads the transform before it as TT_LINE_IN, and stores to the next as
 * TT_LINE_OUT. Chains share memory only within a line. */
#ifndef TT_CORE_LINES_H
#define TT_CORE_LINES_H

#include "core/chain.h"
#include "tutti/fft.h"

enum { TT_IN, TT_OUT, TT_MAX_STAGES = 5 };

/* A temporary whose lines are cut into blocks that lie apart, as an alltoall needs them. */
typedef struct tt_blocking {
    int64_t length; /* of a block, or 0 if there are none */
    int64_t gap;    /* the bytes that each block lies further on than the view's stride says */
    int64_t bytes;  /* of the whole temporary */
} tt_blocking;

/* A view in blocks reaches further than its strides say, so it counts as its whole temporary. */
static inline tutti_view tt_blocked_reach(const tutti_view *view, const tt_blocking *blocking)
{
    tutti_view all = tutti_view_array(view->data, TUTTI_U8, blocking->bytes);
    all.temp = view->temp;
    return all;
}

/* cuFFT's callbacks, by side. The strings lie behind the struct in a kept op. */
typedef struct tt_sources {
    const char *text[2], *name[2];
    tutti_view data[2];
} tt_sources;

typedef struct tt_fft {
    tutti_view in, out;
    unsigned axes;
    tutti_fft_direction direction;
    double scale;
    bool overwrites;         /* it may destroy `in` */
    bool consumes;           /* `in` is the library's own, and nothing else reads what it holds */
    tt_blocking blocking[2]; /* only with one axis, that the backend can make lines of */
    tt_sources *sources;     /* or NULL */
} tt_fft;

static inline int tt_last_axis(unsigned axes)
{
    return 31 - __builtin_clz(axes);
}

static inline bool tt_fft_has_source(const tt_fft *fft, int side)
{
    return fft->sources && fft->sources->text[side];
}

/* The side that has all points: the real one, if there is one. */
static inline const tutti_view *tt_fft_points(const tt_fft *fft)
{
    return tt_type_in(fft->out.type, TT_REAL_FAMILY) ? &fft->out : &fft->in;
}

/* Whether it is complex to real and must keep its input, which the vendors' libraries would not. */
static inline bool tt_fft_keeps_input(const tt_fft *fft)
{
    return tt_type_in(fft->out.type, TT_REAL_FAMILY) && !fft->overwrites;
}

typedef struct tt_transform {
    tutti_type in, out;
    tutti_fft_direction direction;
} tt_transform;

typedef struct tt_lines {
    int axis, stages;
    int64_t length; /* of each transform, in points */
    tt_chain *stage[TT_MAX_STAGES];
    tt_transform transform[TT_MAX_STAGES - 1];
    tt_blocking blocking[2]; /* of the first and the last chain, which then only copy */
    bool consumes;           /* as in tt_fft, of what the first chain loads */
} tt_lines;

/* The lines of an FFT along one axis. */
tutti_status tt_lines_of(const tt_fft *fft, tt_lines **lines);

/* A chain that scales an FFT's output where it lies. `*chain` may need freeing after a failure. */
tutti_status tt_scaling_of(const tt_fft *fft, tt_chain **chain);

tutti_status tt_lines_clone(const tt_lines *lines, tt_lines **clone);
void tt_lines_free(tt_lines *lines);

/* Plans each chain's loop: the line is innermost, and the other axes have one order in all. */
void tt_lines_plan_loop(tt_lines *lines);

/* Whether a planned chain's memory is denser from line to line than along a line. */
bool tt_stage_goes_across(const tt_chain *stage);

/* exp(-2 pi i k / n) */
void tt_unit_root(int64_t k, int64_t n, long double root[2]);

/* Stores it as a c64 if `single`, and else as a c128. */
void tt_store_unit_root(int64_t k, int64_t n, bool single, void *to);

#endif
