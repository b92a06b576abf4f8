/* The part of a chain's kernel that does not depend on how threads go over the elements.
 *
 * In the source, node n is `vn`, scalar s is `ss`, and the reduction into operand o is `fo`. A
 * thread works on a few lanes at a time: operand o's elements are `ino[lane]` and `outo[lane]`, the
 * address or index of its lane 0 is `po`, and the random values of the fill with scalar s are `rs`.
 * A whole group is number `c0` of a row that starts at `rowo`, less `phase` elements.
 * `stepo` is the distance from one lane to the next. */
#ifndef TT_BACKEND_CUDA_EMIT_NODES_H
#define TT_BACKEND_CUDA_EMIT_NODES_H

#include "backend/cuda/emit.h"

typedef struct tt_emitter {
    const tt_chain *chain;
    const tt_chain_form *form;
    tt_text *source;
    bool held;        /* a line's element is in `cell`, and not in the shared memory at `room` */
    int block_length; /* of elements, after which memory skips `gap` bytes; or 0 */
} tt_emitter;

#define EMIT(...) tt_text_add(e->source, __VA_ARGS__)

/* The argument that holds an operand's step along the innermost axis. */
static inline int tt_inner_step_word(const tt_emitter *e, size_t operand)
{
    return e->form->operand[operand].word + e->form->axes;
}

static inline const char *tt_index_type(const tt_emitter *e)
{
    return e->form->wide ? "tt_u64" : "tt_u32";
}

/* emit.c */
void tt_emit_includes(const tt_emitter *e);

/* Splits coordinate `axis`, counted from the innermost, into itself and those outside it, and finds
 * the rows. A negative `phase` stands for the one in the arguments. */
void tt_emit_rows(const tt_emitter *e, int axis, int phase);

/* Does group `c0` of those rows, which have `row` elements and `whole` groups that lack none. */
void tt_emit_columns(const tt_emitter *e);

/* What tutti_finish does, or the last block if the form says that it `rounds`. */
void tt_emit_bin_rounding(const tt_emitter *e);

/* emit_nodes.c. Scalars, uniform nodes, and the start of each reduction. */
void tt_emit_prologue(const tt_emitter *e);

/* Loads, computes and stores `lanes` elements, which are a whole group or else one. */
void tt_emit_group(const tt_emitter *e, int lanes);

void tt_emit_epilogue(const tt_emitter *e);

#endif
