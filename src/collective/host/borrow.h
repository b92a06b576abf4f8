/* An alltoall on one node whose blocks are read where their senders have them. */
#ifndef TT_COLLECTIVE_HOST_BORROW_H
#define TT_COLLECTIVE_HOST_BORROW_H

#include "collective/comm.h"

/* Sets each peer's block for this rank. The send buffer must be in memory that peers can map, as
 * temporaries are. */
tutti_status tt_blocks_borrow(const tt_collective *op, char **blocks);

/* Returns when all ranks have read theirs, so that this rank's blocks may change. */
tutti_status tt_blocks_return(tutti_comm *comm);

#endif
