/* A chain: what happens to each element of one shape. Zips and random fills each describe
 * themselves as one, fusing appends one to another, and each backend turns it into a single pass.
 *
 * Nodes are real scalars in static single assignment; a complex number is two. A load sees memory
 * as it was before the chain, and each operand is written at most once, after all loads. */
#ifndef TT_CORE_CHAIN_H
#define TT_CORE_CHAIN_H

#include "core/generator.h"
#include "core/view.h"
#include "kernels/fold.h"

/* The last axis of a shape that has been padded to TUTTI_MAX_AXES, and the one before it. */
enum { TT_INNER = TUTTI_MAX_AXES - 1, TT_ROW = TT_INNER - 1 };

enum {
    TT_MAX_NODES = 8192,
    TT_MAX_OPERANDS = 64,
    TT_MAX_SCALARS = 128,
    TT_NAME_BYTES = 64,
    TT_MAX_BINS = 1 << 22
};

/* A node's number. Node 0 stands for none. */
typedef uint16_t tt_ref;

typedef enum tt_function {
#define TT_BOTH(name, ...) TT_FN_##name,
#define TT_REAL TT_BOTH
#define TT_MATH TT_BOTH
#define TT_BITS TT_BOTH
#include "kernels/functions.def"
#undef TT_BOTH
#undef TT_REAL
#undef TT_MATH
#undef TT_BITS
    TT_FUNCTION_COUNT
} tt_function;

typedef struct tt_function_info {
    const char *name;
    int arity;
    bool truth, floats, integers;
} tt_function_info;

extern const tt_function_info tt_functions[TT_FUNCTION_COUNT];

typedef enum tt_variate {
#define TT_VARIATE(id, type, name) TT_VARIATE_##id,
#include "kernels/variates.def"
#undef TT_VARIATE
    TT_VARIATE_COUNT
} tt_variate;

extern const tutti_type tt_variate_types[TT_VARIATE_COUNT];

typedef enum tt_sampler {
#define TT_SAMPLER(id, type, name) TT_SAMPLER_##id,
#include "kernels/samplers.def"
#undef TT_SAMPLER
    TT_SAMPLER_COUNT
} tt_sampler;

typedef enum tt_node_code {
    TT_NODE_NONE,
    TT_NODE_CONSTANT,
    TT_NODE_SCALAR, /* scalars[scalar] */
    TT_NODE_LOAD,   /* `part` of this element of operands[operand] */
    TT_NODE_LOOKUP, /* `part` of a table's element arg[0] if arg[1]; arg[2] is any live length */
    TT_NODE_INDEX,  /* this element's number in a TT_INDICES operand */
    TT_NODE_RANDOM, /* the variate `detail`; see tt_chain_random */
    TT_NODE_SAMPLE, /* the sampler `detail` at position arg[0], with two parameters */
    TT_NODE_CAST,   /* arg[0] as `type` */
    TT_NODE_ROUND,  /* arg[0] as it would be after a store and a load of the type `detail` */
    TT_NODE_SELECT, /* arg[0] ? arg[1] : arg[2] */
    TT_NODE_CALL    /* the tt_function `detail` */
} tt_node_code;

/* It has no padding, so nodes are compared and hashed as bytes. */
typedef struct tt_node {
    tt_word constant;
    tt_ref arg[3];
    uint8_t code, type, detail, part, parts;
    uint8_t operand, scalar;
    uint8_t uniform; /* the same for every element */
    uint16_t zero;
} tt_node;

typedef enum tt_role {
    TT_ELEMENTS, /* has the chain's shape, and is loaded and stored element by element */
    TT_INDICES,  /* has the shape but no memory: its "addresses" are numbers */
    TT_TABLE,    /* has one axis, and is read at computed places */
    TT_RESULT,   /* one element, which takes a reduction */
    TT_BINS,     /* has one axis; each element takes the sum of the value[0] whose value[1] it is */
    TT_LIVE,     /* one i64: how much of axis 0 the chain runs over */
    TT_LINE_IN,  /* as TT_ELEMENTS, with no memory: what the transform before the chain gives, */
    TT_LINE_OUT  /* and what the one after it takes; see lines.h */
} tt_role;

typedef struct tt_operand {
    tutti_view view;
    tt_role role;
    const char *site; /* of a table, bins or a live count: the call to blame for a fault */
    bool read;        /* set by tt_chain_finish */
    tt_ref value[2];  /* the parts to store or to reduce, or none */
    tt_ref condition; /* which elements are stored; none for all */
    tt_fold_kind fold;
    tutti_type domain;
    tt_partial identity;
    int64_t step[TUTTI_MAX_AXES]; /* its strides along tt_chain.loop */
} tt_operand;

/* A value that may change between runs with no change to the generated code. */
typedef struct tt_scalar {
    enum { TT_SCALAR_FIXED, TT_SCALAR_PARAM, TT_SCALAR_SEED, TT_SCALAR_DRAW } kind;
    tutti_type type; /* of a parameter, as the caller gave it */
    int part;
    int argument;     /* of a parameter: its number in its call */
    tt_word value;    /* of a draw: how many fills come before it in a run */
    uint64_t per_run; /* of a draw: the fills in a whole run */
    tutti_rng *rng;
    char name[TT_NAME_BYTES];
} tt_scalar;

typedef struct tt_chain {
    tutti_view shape; /* only its axes count */
    TT_VECTOR(tt_node) nodes;
    TT_VECTOR(tt_operand) operands;
    TT_VECTOR(tt_scalar) scalars;
    int64_t loop[TUTTI_MAX_AXES]; /* the extents to run over, outermost first, padded with 1 */
    int live_slot;                /* which of them holds axis 0, if that has a live count */
    tutti_status status;          /* of building it: the first failure sticks */
} tt_chain;

/* Building. A function that fails sets chain->status and returns node or operand 0. */

/* Empties a chain, which keeps its memory. */
void tt_chain_start(tt_chain *chain, const tutti_view *shape);

/* Finds or adds an operand. As TT_ELEMENTS, a view of one element is repeated over the shape. */
int tt_chain_operand(tt_chain *chain, const tutti_view *view, tt_role role);

/* Limits the chain to the live part of a view that has its shape, if the view has a live count. */
void tt_chain_follow_live(tt_chain *chain, const tutti_view *view);

/* Adds a node, or finds its twin. */
tt_ref tt_chain_node(tt_chain *chain, tt_node node);

int tt_chain_scalar(tt_chain *chain, const tt_scalar *scalar);

tt_ref tt_chain_constant(tt_chain *chain, tutti_type type, tt_word value);
tt_ref tt_chain_integer(tt_chain *chain, tutti_type type, int64_t value);
tt_ref tt_chain_real(tt_chain *chain, tutti_type type, double value);

/* A number that should not be part of the generated code, so that kernels are shared. */
tt_ref tt_chain_fixed(tt_chain *chain, tutti_type type, tt_word value);

/* The same for an i64, which is kept once however often it is asked for. */
tt_ref tt_chain_size(tt_chain *chain, int64_t size);

/* What an element holds at this point of the chain, with earlier stores taken into account. */
tt_ref tt_chain_load(tt_chain *chain, int operand, int part);

void tt_chain_store(tt_chain *chain, int operand, const tt_ref value[2], tt_ref condition);

void tt_chain_reduce(tt_chain *chain, int operand, tt_fold_kind fold, const tt_ref value[2],
                     tt_ref condition);

/* Sums `value` into element `bin`, an i64, of a TT_BINS operand. */
void tt_chain_bin(tt_chain *chain, int operand, tt_fold_kind fold, tt_ref value, tt_ref bin,
                  tt_ref condition);

/* first + the sum of weight[a] * coordinate[a], as an i64. */
tt_ref tt_chain_index(tt_chain *chain, int64_t first, const int64_t weight[TUTTI_MAX_AXES]);

/* The elements' numbers in the global array that `placed` is a box of. */
tt_ref tt_chain_global_index(tt_chain *chain, const tutti_view *placed);

/* Value `position` * `parts` + `part` of a fill, whose seed and draw are `scalar` and the next. */
tt_ref tt_chain_random(tt_chain *chain, tt_variate variate, int scalar, tt_ref position, int part,
                       int parts);

tt_ref tt_chain_sample(tt_chain *chain, tt_sampler sampler, int scalar, tt_ref position, tt_ref a,
                       tt_ref b);

/* Converts to what a store and a load of `type`, which is not complex, would give. */
tt_ref tt_chain_cast(tt_chain *chain, tt_ref value, tutti_type type);

/* The arguments have one type. Unused ones are none. */
tt_ref tt_chain_call(tt_chain *chain, tt_function function, tt_ref a, tt_ref b, tt_ref c);

tt_ref tt_chain_select(tt_chain *chain, tt_ref condition, tt_ref yes, tt_ref no);

static inline tutti_type tt_chain_type(const tt_chain *chain, tt_ref value)
{
    return value ? (tutti_type)chain->nodes.at[value].type : TUTTI_I32;
}

static inline bool tt_operand_written(const tt_operand *operand)
{
    return operand->value[0] != 0;
}

static inline bool tt_operand_has_shape(const tt_operand *operand)
{
    return operand->role == TT_ELEMENTS || operand->role == TT_INDICES;
}

static inline bool tt_operand_is_line(const tt_operand *operand)
{
    return operand->role == TT_LINE_IN || operand->role == TT_LINE_OUT;
}

static inline bool tt_operand_has_memory(const tt_operand *operand)
{
    return operand->role != TT_INDICES && !tt_operand_is_line(operand);
}

static inline bool tt_node_draws(const tt_node *node)
{
    return node->code == TT_NODE_RANDOM || node->code == TT_NODE_SAMPLE;
}

/* Whole chains. */

/* The first operand with a role, or NULL. */
const tt_operand *tt_chain_find(const tt_chain *chain, tt_role role);

/* Names the call that is to blame if an index or a count is out of range. */
void tt_chain_blame(tt_chain *chain, const char *site);

/* Drops what no output depends on, and returns chain->status. */
tutti_status tt_chain_finish(tt_chain *chain);

/* Sets `loop` and each operand's `step`: few axes, with the innermost nearest to dense. */
void tt_chain_plan_loop(tt_chain *chain);

/* The same with one axis in each slot of the loop, or none for -1. */
void tt_chain_set_loop(tt_chain *chain, const int axes[TUTTI_MAX_AXES]);

/* The bytes that all operands move by along an axis. Stores count double, as they cost more. */
int64_t tt_chain_axis_cost(const tt_chain *chain, int axis);

/* Adds `next` to the end of `chain`. The caller has checked that one pass can do both. */
void tt_chain_append(tt_chain *chain, const tt_chain *next);

tutti_status tt_chain_clone(const tt_chain *chain, tt_chain **clone);

/* Frees what a chain holds, but not the chain. */
void tt_chain_free(tt_chain *chain);

/* What values of a type are reduced in: i64, u64 or f64. */
static inline tutti_type tt_fold_domain(tutti_type type)
{
    return tt_type_in(type, TT_REAL_FAMILY)     ? TUTTI_F64
           : tt_type_in(type, TT_SIGNED_FAMILY) ? TUTTI_I64
                                                : TUTTI_U64;
}

/* What a reduction of no such values gives. */
tt_partial tt_fold_identity(tt_fold_kind fold, tutti_type type);

/* What a scalar is worth in a run that starts now. */
static inline tt_word tt_scalar_value(const tt_scalar *scalar)
{
    if (scalar->kind == TT_SCALAR_SEED)
        return (tt_word){.u64 = scalar->rng->seed};
    if (scalar->kind == TT_SCALAR_DRAW)
        return (tt_word){.u64 = scalar->rng->draw + scalar->value.u64};
    return scalar->value;
}

/* Sets a parameter's part from an element of any number type. */
void tt_scalar_assign(tt_scalar *scalar, tutti_type type, const void *element);

#endif
