/* The stream plan: compute streams, and then one of high priority for each communicator and link
 * tier in use. It is a pure function of the layouts. */
#ifndef TT_TOPOLOGY_STREAMS_H
#define TT_TOPOLOGY_STREAMS_H

#include "topology/layout.h"

enum { TT_MAIN_STREAM, TT_COMPUTE_STREAMS = 2 };

typedef enum tt_tier {
    TT_TIER_GPU,     /* ranks that share a GPU */
    TT_TIER_NODE,    /* the other ranks of a node */
    TT_TIER_NETWORK, /* other nodes */
    TT_TIERS
} tt_tier;

/* A communicator's part of the plan. */
typedef struct tt_link_streams {
    int of_tier[TT_TIERS]; /* TT_MAIN_STREAM for a tier that is not in use */
    tt_tier widest;        /* which is the one that a collective takes */
} tt_link_streams;

/* `gpus` is NULL on the CPU. */
tt_tier tt_tier_of_peer(const tt_layout *nodes, const tt_layout *gpus, int peer);

/* Gives a communicator its streams, from number `*count` on. That starts as TT_COMPUTE_STREAMS. */
tt_link_streams tt_streams_plan(const tt_layout *nodes, const tt_layout *gpus, int *count);

const char *tt_tier_name(tt_tier tier);

#endif
