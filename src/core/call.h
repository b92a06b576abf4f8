/* A call: a collective, or one stage of it, on dense memory that the backend can reach. */
#ifndef TT_CORE_CALL_H
#define TT_CORE_CALL_H

#include "core/op.h"

/* The send or receive buffer of a call. Sizes are in elements. A side with one block uses block 0,
 * with `count` elements. */
typedef struct tt_side {
    char *base;
    int64_t count;                   /* no block is longer */
    int64_t pitch;                   /* block j starts at j * pitch, */
    const int64_t *offsets, *counts; /* unless `offsets` says otherwise */
    int64_t skipped;                 /* what earlier pieces took of each of `counts` */
    int64_t end;                     /* if not 0, blocks are cut short at this element */
} tt_side;

typedef struct tt_call {
    tt_pattern pattern;
    bool ragged;    /* the blocks of some rank differ in size */
    bool but_self;  /* the block that a rank has for itself stays where it is */
    bool but_first; /* rank 0 receives nothing, as in the last step of an exclusive scan */
    tutti_type type;
    tutti_reduce_kind reduction;
    int root;
    int64_t count; /* the longest block of any rank, so the same on all */
    tt_side send, recv;
    int ranks;          /* what an average divides by */
    const void *factor; /* of a pre-multiplied sum */
    bool factor_on_backend;
} tt_call;

static inline int64_t tt_block_start(const tt_side *side, int block)
{
    return side->offsets ? side->offsets[block] : block * side->pitch;
}

static inline int64_t tt_block_count(const tt_side *side, int block)
{
    if (side->counts)
        return tt_clamp(side->counts[block] - side->skipped, 0, side->count);
    return side->end ? tt_clamp(side->end - block * side->pitch, 0, side->count) : side->count;
}

static inline char *tt_element(const tt_call *call, const tt_side *side, int64_t element)
{
    return tt_advance(side->base, element * tt_size_of(call->type));
}

static inline tt_side tt_one_block(const void *base, int64_t count)
{
    return (tt_side){.base = tt_advance(base, 0), .count = count};
}

/* At most `count` elements, from `first` on, of a call whose sides have one block. */
static inline tt_call tt_call_part(const tt_call *call, int64_t first, int64_t count)
{
    tt_call part = *call;
    part.count = tt_min(count, call->count - first);
    part.send = tt_one_block(tt_element(call, &call->send, first), part.count);
    part.recv = tt_one_block(tt_element(call, &call->recv, first), part.count);
    return part;
}

/* Whether a reduction may be done in stages. An exact sum of floats rounds, so it has just one. */
static inline bool tt_call_is_associative(const tt_call *call)
{
    return call->reduction != TUTTI_REDUCE_EXACT_SUM || call->type == TUTTI_ACCUMULATOR;
}

/* `count` elements cut into at most `parts` blocks, each a whole number of `grain`s. */
static inline tt_side tt_slices(const void *base, int64_t count, int parts, int64_t grain)
{
    const int64_t each = tt_round_up(tt_divide_up(count, parts), grain);
    return (tt_side){.base = tt_advance(base, 0), .count = each, .pitch = each, .end = count};
}

#endif
