/* Random programs over a few arrays of u64, and a plain model of what they do on every rank. */
#ifndef TUTTI_TESTS_MODEL_H
#define TUTTI_TESTS_MODEL_H

#include "support.h"

/* The last arrays are temporaries, which a program's first ops fill. */
enum { KEPT = 3, ARRAYS = 5, CELLS = 96, OPS = 16, MOST_RANKS = 16 };

/* Element (r, c) is cell first + r * steps[0] + c * steps[1]. */
typedef struct {
    int array, first, rows, columns, steps[2];
} window;

typedef enum {
    MIX,
    SWAP_IF,
    TOTAL,
    BROADCAST_ONE,
    LOOK_UP,
    BINS,
    SCAN,
    WORDS,
    FILL,
    COPY,
    USER_COPY,
    ALLREDUCE,
    BROADCAST,
    SHIFT,
    OP_KINDS
} op_kind;

typedef struct {
    op_kind kind;
    window out, a, b;
    bool live; /* a local op that runs over only `live_rows` */
} random_op;

typedef struct {
    uint64_t cell[MOST_RANKS][ARRAYS][CELLS];
    uint64_t seed, draw, parameter;
    int live_rows;
} model;

void make_program(uint64_t seed, random_op ops[OPS]);

void model_run(model *m, const random_op *op);

#endif
