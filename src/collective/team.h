/* Collectives among any set of ranks, made of nothing but transfers and local reductions. */
#ifndef TT_COLLECTIVE_TEAM_H
#define TT_COLLECTIVE_TEAM_H

#include "collective/comm.h"

/* A call's root and blocks are numbered by place in the team. */
typedef struct tt_team {
    tt_fabric *fabric;
    int size, me;
    const int *members;           /* ranks by place, or NULL for all ranks */
    int stand_in_place, stand_in; /* if `stand_in` is not 0, that rank takes that place instead */
    bool has_source; /* the rank in place `source` has all the data, and is sent none */
    int source;
} tt_team;

static inline tt_team tt_team_of_all(tt_fabric *fabric)
{
    return (tt_team){.fabric = fabric, .size = fabric->comm->size, .me = fabric->comm->rank};
}

static inline tt_team tt_team_of_island(tt_fabric *fabric, const tt_layout *layout)
{
    return (tt_team){.fabric = fabric,
                     .size = layout->near,
                     .me = layout->local,
                     .members = layout->members + layout->start[layout->island]};
}

tutti_status tt_team_run(const tt_team *team, const tt_call *call);

/* A broadcast, allgather, gather, scatter or alltoall in which every block goes straight to its
 * rank. */
tutti_status tt_team_move(const tt_team *team, const tt_call *call);

tutti_status tt_team_broadcast(const tt_team *team, const tt_call *call);

/* A gather or a scatter along a tree. Every rank's `blocks` has room for all, in the order of their
 * places from the root. */
tutti_status tt_team_relay(const tt_team *team, const tt_call *call, char *blocks);

tutti_status tt_team_reduce(const tt_team *team, const tt_call *call);

/* Transfers that are run together. */
enum { TT_BATCH_PEERS = 32 };
typedef struct tt_batch {
    const tt_team *team;
    tutti_type type;
    int count;
    tt_transfer transfer[2 * TT_BATCH_PEERS];
} tt_batch;

static inline void tt_batch_start(tt_batch *batch, const tt_team *team, tutti_type type)
{
    batch->team = team;
    batch->type = type;
    batch->count = 0;
}

/* Both ends leave out an empty transfer. */
static inline void tt_batch_add(tt_batch *batch, bool sending, int place, const void *data,
                                int64_t count)
{
    const tt_team *team = batch->team;
    const int peer = team->stand_in && place == team->stand_in_place ? team->stand_in
                     : team->members                                 ? team->members[place]
                                                                     : place;
    if (count > 0 && !(team->has_source && (sending ? place : team->me) == team->source))
        batch->transfer[batch->count++] = (tt_transfer){.comm = team->fabric->comm,
                                                        .peer = peer,
                                                        .sending = sending,
                                                        .type = batch->type,
                                                        .count = count,
                                                        .data = tt_advance(data, 0),
                                                        .bytes = count * tt_size_of(batch->type)};
}

static inline tutti_status tt_batch_run(tt_batch *batch)
{
    const int count = batch->count;
    batch->count = 0;
    return count ? batch->team->fabric->ops->exchange(batch->transfer, count, NULL) : TUTTI_OK;
}

/* Small messages go up a tree with this many branches at each level. They go down one with two,
 * since a send takes a rank longer than a receive. */
enum { TT_RADIX = 4 };
#define TT_SMALL_MESSAGE (32 * TT_KIB)

/* A scan down a line of ranks sends the least, but its steps add up unless the line is short, or
 * each rank has a piece to work on. */
#define TT_LINE_PIECE (248 * TT_KIB)

static inline bool tt_line_pays(int ranks, int64_t bytes)
{
    return ranks <= 16 || bytes >= TT_LINE_PIECE * ranks;
}

/* A tree numbers places from the root. A place's children are at distances below this span. */
static inline int64_t tt_tree_span(int from_root, int size, int radix)
{
    int64_t span = 1;
    while (span < size && from_root % (span * radix) == 0)
        span *= radix;
    return span;
}

#endif
