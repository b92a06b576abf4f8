/* Which ranks are near each other. An island is a node's ranks, or those that share a GPU. Islands
 * are numbered by their lowest ranks, which lead them. */
#ifndef TT_TOPOLOGY_LAYOUT_H
#define TT_TOPOLOGY_LAYOUT_H

#include "core/util.h"

typedef struct tt_layout {
    int islands, widest;
    int island, local, near; /* this rank's island, its number there, and the island's size */
    bool even;               /* all islands have one size */
    bool consecutive;        /* each island is a run of ranks */
    int *island_of, *local_of;
    int *members, *start; /* island i is members[start[i]] to members[start[i + 1] - 1] */
    int *leaders;         /* by island */
    int *lane;            /* by island: the rank there with this rank's `local`, or -1 */
} tt_layout;

/* Ranks with equal labels are near. */
tutti_status tt_layout_make(const uint64_t *labels, int ranks, int rank, tt_layout *layout);

void tt_layout_free(tt_layout *layout);

static inline int tt_island_size(const tt_layout *layout, int island)
{
    return layout->start[island + 1] - layout->start[island];
}

/* The rank with a given number on this rank's island. */
static inline int tt_near_rank(const tt_layout *layout, int local)
{
    return layout->members[layout->start[layout->island] + local];
}

#endif
