/* A trial: one collective on fresh buffers, checked against the reference. It also checks that no
 * byte around or between the elements has changed. */
#ifndef TUTTI_TESTS_TRIAL_H
#define TUTTI_TESTS_TRIAL_H

#include "support.h"

typedef enum {
    ALLREDUCE,
    REDUCE,
    SCAN,
    EXSCAN,
    REDUCE_SCATTER,
    REDUCE_SCATTERV, /* these reduce */
    BROADCAST,
    ALLGATHER,
    ALLGATHERV,
    GATHER,
    GATHERV,
    SCATTER,
    SCATTERV,
    ALLTOALL,
    ALLTOALLV,
    COLLECTIVES
} collective;

typedef enum { DENSE, SHIFTED, STRIDED, REVERSED, ROWS, LAYOUTS } layout;

typedef struct {
    memory_kind memory;
    layout layout;
    tutti_view whole, view; /* the allocation, as bytes, and the elements in it */
    char *image;            /* what the allocation should hold */
    int64_t *counts, *offsets;
} trial_buffer;

typedef struct {
    tutti_comm *comm; /* NULL for the world */
    collective collective;
    tutti_type type;
    tutti_reduce_kind reduction;
    int64_t count; /* of each block; a v-form's have up to that many */
    int root;
    bool in_place;
    uint64_t seed;
    trial_buffer send, recv; /* set `memory` and `layout`, which may differ between ranks */
    tutti_view factor;
} trial;

void trial_prepare(trial *t);
void trial_issue(const trial *t);

/* After a wait. */
void trial_check(const trial *t);

/* All of those, and then frees all memory. */
void trial_run(trial t, mode how);

#endif
