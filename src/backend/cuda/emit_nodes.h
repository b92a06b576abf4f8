/* The part of a chain's kernel that does not depend on how threads go over the elements.
 *
 * In the source, node n is `vn`, scalar s is `ss`, and the reduction into operand o is `fo`. A
 * thread works on a few lanes at a time: operand o's elements are `ino[lane]` and `outo[lane]`, the
 * address or index of its lane 0 is `po`, and the random values of the fill with scalar s are `rs`.
 * A whole group is number `c0` of a row that starts at `rowo`, less `phase` elements. */
#ifndef TT_BACKEND_CUDA_EMIT_NODES_H
#define TT_BACKEND_CUDA_EMIT_NODES_H

#include "backend/cuda/emit.h"

typedef struct tt_emitter {
    const tt_chain *chain;
    const tt_chain_form *form;
    tt_text *source;
} tt_emitter;

#define EMIT(...) tt_text_add(e->source, __VA_ARGS__)

/* The argument that holds an operand's step along the innermost axis. */
static inline int tt_inner_step_word(const tt_emitter *e, size_t operand)
{
    return e->form->operand[operand].word + e->form->axes;
}

/* Scalars, uniform nodes, and the start of each reduction. */
void tt_emit_prologue(const tt_emitter *e);

/* Loads, computes and stores `lanes` elements, which are a whole group or else one. */
void tt_emit_group(const tt_emitter *e, int lanes);

void tt_emit_epilogue(const tt_emitter *e);

#endif
