/* An op: the plain description of one operation, and of the views that it reads and writes. */
#ifndef TT_CORE_OP_H
#define TT_CORE_OP_H

#include "core/lines.h"
#include "tutti/user.h"

typedef enum tt_pattern {
    TT_ALLREDUCE,
    TT_REDUCE,
    TT_SCAN,
    TT_EXSCAN,
    TT_REDUCE_SCATTER,
    TT_BROADCAST,
    TT_ALLGATHER,
    TT_GATHER,
    TT_SCATTER,
    TT_ALLTOALL,
    TT_BARRIER,
    TT_SEND,
    TT_RECV,
    TT_PATTERN_COUNT
} tt_pattern;

/* What one side, sending or receiving, of a pattern is like. */
typedef struct tt_side_info {
    enum { TT_NO_RANK, TT_THE_ROOT, TT_EVERY_RANK } who;
    bool blocks; /* its view has a block for each rank */
} tt_side_info;

typedef struct tt_pattern_info {
    const char *name;
    tt_side_info send, recv;
    bool reduces, rooted;
} tt_pattern_info;

extern const tt_pattern_info tt_patterns[TT_PATTERN_COUNT];

static inline bool tt_side_used(tt_side_info side, int rank, int root)
{
    return side.who == TT_EVERY_RANK || (side.who == TT_THE_ROOT && rank == root);
}

/* One element of any number type. */
typedef struct tt_number {
    _Alignas(8) unsigned char bytes[16];
} tt_number;

typedef struct tt_buffer {
    tutti_view view; /* empty on a rank that does not use this side */
    tt_footprint footprint;
    const int64_t *counts, *offsets; /* of ragged blocks; both or neither */
    bool mappable;                   /* near ranks can map it */
    bool on_host;                    /* host memory that the backend cannot reach */
} tt_buffer;

typedef struct tt_collective {
    tutti_comm *comm;
    tt_pattern pattern;
    bool ragged; /* a v-form */
    bool in_place;
    uint16_t transform; /* of a distributed FFT's exchange: 1 if inverse, 2, and 4 times a hash */
    tutti_type type;
    tutti_reduce_kind reduction;
    int root;      /* or the peer of a send or a receive */
    int64_t count; /* in each block; if ragged, in this rank's longest */
    int64_t
        bytes; /* of its wider view; unless ragged, the same on all ranks, even those with none */
    tt_number factor;           /* of a pre-multiplied sum, */
    const void *factor_address; /* unless it is in backend memory */
    int64_t *tables;            /* holds counts and offsets for a kept op */
    uint64_t pairing;           /* of a send or a receive: see tt_transfer */
    tt_buffer send, recv;       /* last, so that the rest can be cleared alone */
} tt_collective;

typedef struct tt_copy {
    tutti_view from, to;
    bool from_host, to_host; /* host memory that the backend cannot reach */
} tt_copy;

/* Running reductions of 32- or 64-bit numbers, in element order. `out` may have a live count. */
typedef struct tt_prefix {
    tutti_view in, out;
    tt_fold_kind fold;
    bool exclusive;
} tt_prefix;

/* Standard variates from one of cuRAND's sequences, into dense memory. */
typedef struct tt_draw {
    tutti_rng *rng;
    tt_variate variate;
    double mean, deviation; /* of normals */
    tutti_range points;     /* of Sobol's */
    tutti_view out;
} tt_draw;

enum { TT_MAX_USER_ARGUMENTS = 32 };

typedef struct tt_user {
    tutti_callback *callback;
    void *data;
    bool captured;
    int views, scalars;
    char name[TT_NAME_BYTES];
    tutti_view view[TT_MAX_USER_ARGUMENTS];
    tutti_access access[TT_MAX_USER_ARGUMENTS];
    tt_scalar scalar[2 * TT_MAX_USER_ARGUMENTS]; /* each part of each parameter */
} tt_user;

typedef enum tt_op_kind {
    TT_OP_NONE,
    TT_OP_CHAIN,
    TT_OP_FFT,
    TT_OP_LINES,
    TT_OP_PREFIX,
    TT_OP_DRAW,
    TT_OP_COPY,
    TT_OP_USER,
    TT_OP_COLLECTIVE
} tt_op_kind;

typedef struct tt_op {
    tt_op_kind kind;
    uint32_t origin; /* in a recording: see tt_origin */
    const char *site;
    union {
        tt_chain *chain;
        tt_fft fft;
        tt_lines *lines;
        tt_prefix prefix;
        tt_draw draw;
        tt_copy copy;
        tt_user *user;
        tt_collective collective;
    };
} tt_op;

static inline bool tt_op_is_transfer(const tt_op *op)
{
    return op->kind == TT_OP_COLLECTIVE && op->collective.pattern >= TT_SEND;
}

static inline bool tt_op_is_collective(const tt_op *op)
{
    return op->kind == TT_OP_COLLECTIVE && op->collective.pattern < TT_SEND;
}

/* Whether a graph can hold an op. The host queues the others anew at each replay. */
static inline bool tt_op_is_captured(const tt_op *op)
{
    return op->kind != TT_OP_DRAW && (op->kind != TT_OP_USER || op->user->captured);
}

typedef struct tt_access {
    tutti_view view;
    tutti_view *in_op; /* the op's own copy, for a pass to rewrite, */
    void *pointer;     /* or where it keeps just the address, of something that is no temporary */
    bool reads, writes;
} tt_access;

/* Sets `access` to an op's view number `index`, or returns false if it has no more. */
bool tt_op_access(tt_op *op, int index, tt_access *access);

#define TT_EACH_ACCESS(access, op)                                                                 \
    for (int access##_index = 0; tt_op_access(op, access##_index, &(access)); access##_index++)

/* Whether it could conflict with a collective that has these footprints. */
static inline bool tt_collective_may_clash(const tt_footprint *send, const tt_footprint *recv,
                                           const tt_collective *op)
{
    return tt_footprints_meet(recv, &op->send.footprint) ||
           tt_footprints_meet(recv, &op->recv.footprint) ||
           tt_footprints_meet(send, &op->recv.footprint);
}

/* An op's chains, in order. */
static inline int tt_op_stages(const tt_op *op)
{
    return op->kind == TT_OP_LINES ? op->lines->stages : op->kind == TT_OP_CHAIN;
}

static inline tt_chain *tt_op_stage(const tt_op *op, int stage)
{
    return op->kind == TT_OP_LINES ? op->lines->stage[stage] : op->chain;
}

/* An op's scalar number `index`, or NULL if it has no more. */
tt_scalar *tt_op_scalar(const tt_op *op, size_t index);

#define TT_EACH_SCALAR(scalar, op)                                                                 \
    for (size_t scalar##_index = 0; ((scalar) = tt_op_scalar(op, scalar##_index)); scalar##_index++)

/* Plans the loops of an op's chains. */
void tt_op_plan_loops(const tt_op *op);

/* Whether the order of two ops matters: one writes a byte that the other uses, or they share state.
 */
bool tt_op_conflict(tt_op *a, tt_op *b);

/* Copies an op that borrows the caller's arrays into one that owns all it needs. */
tutti_status tt_op_keep(const tt_op *op, int ranks, tt_op *kept);

/* Frees what a kept op owns, and makes it TT_OP_NONE. */
void tt_op_free(tt_op *op);

#endif
