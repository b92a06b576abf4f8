/* Finds where the ranks' claims differ, and puts that into words. */
#ifndef TT_COLLECTIVE_MISMATCH_H
#define TT_COLLECTIVE_MISMATCH_H

#include "collective/signature.h"

bool tt_claims_differ(const tt_claim *claims, int ranks);

/* Sets the message for claims that differ, one for each rank. `what` is like "collective 7". */
tutti_status tt_report_mismatch(const tutti_comm *comm, const tt_claim *claims, const char *what);

/* The same for a v-form in which this rank expects another count than `sender` has for it. */
tutti_status tt_report_pair(const tutti_comm *comm, const tt_claim *own, int sender,
                            const tt_claim *theirs, int64_t sent, int64_t expected);

/* One end of a send or a receive that has no other. */
typedef struct tt_stray_transfer {
    int rank, peer;
    tt_claim transfer;   /* of `rank` */
    tt_claim collective; /* to which `peer` went on instead */
    uint64_t sequence;
} tt_stray_transfer;

tutti_status tt_report_stray_transfer(const tutti_comm *comm, const tt_stray_transfer *stray);

#endif
