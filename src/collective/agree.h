/* Agreement that takes a round of its own, on the host. Lone collectives on the CPU need none:
 * their data carries the ledger's chain. Every error here but a list's has failed the communicator.
 */
#ifndef TT_COLLECTIVE_AGREE_H
#define TT_COLLECTIVE_AGREE_H

#include "collective/comm.h"

/* What ranks must know of each other's buffers to choose alike. Sizes are upper bounds. */
typedef struct tt_terms {
    bool staged;     /* some rank goes through the staging areas */
    int64_t widest;  /* bytes in any view of a v-form */
    int64_t longest; /* elements in any block of a v-form */
} tt_terms;

/* Adds this rank's needs for one collective. */
void tt_terms_add(tt_terms *terms, const tt_collective *op);

/* Takes the next sequence number for a lone collective, and settles its terms if it has to. */
tutti_status tt_agree_on_op(const tt_collective *op, const char *site, tt_terms *terms);

/* Takes the next sequence number for a replay of the program recorded at sequence `recorded`. */
tutti_status tt_agree_on_replay(tutti_comm *comm, uint64_t recorded, const char *site);

/* One collective of a group or a recording. The flags become true if they are so on any rank. */
typedef struct tt_item {
    const tt_op *op;
    bool apart;           /* it cannot be packed with the one before it */
    bool after_transfers; /* earlier sends and receives must be done before it */
} tt_item;

typedef struct tt_list_terms {
    tt_terms terms;
    bool among_several; /* some rank's list has collectives on another communicator too */
    bool pinned; /* its collectives depend on another communicator's, or on sends and receives */
} tt_list_terms;

/* Compares the ranks' lists. If any rank has a `refusal`, which is then its thread's error, all
 * return that and the communicator goes on. So it does after a mismatch in a recording. */
tutti_status tt_agree_on_list(tutti_comm *comm, bool recording, const char *site,
                              tutti_status refusal, tt_item *items, size_t count,
                              tt_list_terms *terms);

/* Returns `status` if it is an error, and else the error of the lowest rank that has one. */
tutti_status tt_agree_on_error(tutti_comm *comm, tutti_status status);

/* Checks that every send so far has met its receive. */
tutti_status tt_agree_on_transfers(tutti_comm *comm);

/* The same, and taints the session if any rank's is. */
tutti_status tt_agree_to_close(tutti_comm *comm);

/* Collectives on the host, within the present sequence number. They do not fail the communicator.
 */
tutti_status tt_host_barrier(tutti_comm *comm);
tutti_status tt_host_allgather(tutti_comm *comm, const void *mine, size_t bytes, void *all);

#endif
