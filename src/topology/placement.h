/* Where a rank runs. */
#ifndef TT_TOPOLOGY_PLACEMENT_H
#define TT_TOPOLOGY_PLACEMENT_H

#include "topology/host.h"

typedef struct tt_placement {
    int local_rank, local_size; /* among the session's ranks on this host */
} tt_placement;

#endif
