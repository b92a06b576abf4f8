/* The one kernel that runs lines: its plan and its source. This needs no GPU. */
#ifndef TT_BACKEND_CUDA_LINES_H
#define TT_BACKEND_CUDA_LINES_H

#include "backend/cuda/emit.h"

enum { TT_MAX_PASSES = 8 };

/* How threads go over a chain's elements. */
typedef enum tt_walk {
    TT_WALK_HELD,  /* each takes the points that it holds for a transform, in its registers */
    TT_WALK_TEAM,  /* a line's threads take its groups in turn, in shared memory */
    TT_WALK_BLOCK, /* all threads take the block's groups in turn, along the lines */
} tt_walk;

typedef struct tt_stage_plan {
    int32_t walk, heavy;
    int32_t groups, whole, phase; /* of a line, as in tt_chain_head */
    int32_t block_length;         /* see tt_blocking */
} tt_stage_plan;

/* All that the source depends on, besides the chains and their forms. It has no padding. */
typedef struct tt_lines_plan {
    int32_t type, real; /* the complex type, and whether a line is twice as many real numbers */
    int32_t points, passes, radix[TT_MAX_PASSES];
    int32_t team, held;        /* the threads of a line, and the points of a thread */
    int32_t lines, threads;    /* of a block */
    int32_t pitch;             /* the points of shared memory for each line */
    int32_t shared;            /* those of a block: its lines, and perhaps the twiddle factors */
    int32_t little;            /* so little work that latency is all that counts */
    int32_t across;            /* neighbouring threads have neighbouring lines */
    int32_t in_warp, resident; /* teams need no barrier; the blocks that share a multiprocessor */
    int32_t inverse[TT_MAX_STAGES - 1];
    tt_stage_plan stage[TT_MAX_STAGES];
} tt_lines_plan;

typedef struct tt_lines_form {
    tt_lines_plan plan;
    tt_chain_form stage[TT_MAX_STAGES];
} tt_lines_form;

/* See tt_backend_ops.takes_lines. `shared_bytes` is the most that a block may have. */
bool tt_lines_fit(tutti_type type, int64_t length, bool across, int64_t shared_bytes);

/* Chooses the form of lines that fit and whose loop has been planned, and fills in the geometry. */
void tt_lines_lay_out(const tt_lines *lines, int64_t shared_bytes, tt_lines_form *form,
                      tt_lines_head *head, tt_chain_arguments arguments[TT_MAX_STAGES]);

tt_digest tt_lines_digest(const tt_lines *lines, const tt_lines_form *form);

/* Every other transform takes the radices backwards. */
static inline int tt_lines_radix(const tt_lines_plan *plan, int transform, int pass)
{
    return plan->radix[transform % 2 ? plan->passes - 1 - pass : pass];
}

/* The points that are left free after each transform that a pass puts in shared memory. */
int tt_lines_padding(const tt_lines_plan *plan, int radix, int done);

/* The contents of the kernel's tutti_twiddles, which the caller frees. For each order of the
 * radices it has `points` entries: at k * done + j, the factor of point k in a pass's butterfly j.
 * Those that untangle a real line follow. */
tutti_status tt_lines_twiddles(const tt_lines_plan *plan, tt_binary *table);

/* The kernels are named as a chain's are. They take the head, then each chain's arguments. */
void tt_emit_lines(const tt_lines *lines, const tt_lines_form *form, tt_text *source);

#endif
