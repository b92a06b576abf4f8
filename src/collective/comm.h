/* A communicator, and the two fabrics that connect its ranks. */
#ifndef TT_COLLECTIVE_COMM_H
#define TT_COLLECTIVE_COMM_H

#include "collective/fabric.h"
#include "collective/host/board.h"
#include "collective/session.h"
#include "collective/signature.h"

typedef struct tt_device_comm tt_device_comm;

enum { TT_RECEIVING, TT_SENDING };

/* The host's traffic with one other rank. Arrays are indexed by direction. */
typedef struct tt_link {
    uint64_t queued[2], served[2];       /* transfers, which go strictly in turn */
    uint64_t finished[2];                /* of those; the watchdog reads it */
    uint64_t recorded[2];                /* sends and receives in programs */
    uint64_t cells[2], cells_freed;      /* of its near queues */
    uint64_t pieces[2], peers_pieces[2]; /* of paced GPU transfers, that each end has queued */
    int64_t unconfirmed;                 /* bytes sent far since it was last seen to receive */
    uint32_t remark;                     /* of the latest transfer from it */
} tt_link;

/* A failure as the watchdog knows it, under its lock. */
typedef struct tt_alarm {
    tt_error cause; /* in the words for other ranks */
    double time;
    bool found_here; /* by this rank's watchdog */
    bool heeded;     /* the rank's own thread has failed the communicator, */
    bool drained;    /* and has then seen the GPU's queue empty */
} tt_alarm;

struct tutti_comm {
    tt_session *session;
    uint64_t id; /* the same on all its ranks, and higher than that of any earlier one of theirs */
    int rank, size, tag;
    int transforms; /* distributed FFTs that were made on it, and still exist */
    int *session_rank;
    atomic_bool troubled; /* it has failed, or the watchdog knows why it must */
    tt_error failure;     /* once set, the answer to every call */
    tt_error refusal;     /* the latest, and its sequence number */
    uint64_t refused;
    tt_fabric host; /* carries agreement, and on the CPU the data too */
    tt_fabric device;
    tt_fabric *data;
    tt_device_comm *gpu;
    tt_link *links;
    const tt_transfer *connecting; /* whose wires are being opened */
    uint64_t
        unmatched; /* xor of the user's sends and receives; over all ranks, 0 if they pair up */
    uint64_t familiar[64]; /* hashes of signatures that NCCL has run, by their low bits */
    int64_t *scratch;      /* 4 entries for each rank, for a lone v-form */
    tt_board board;
    tutti_capabilities about;
    tt_alarm alarm;
    _Atomic double warned,
        summoned; /* when another rank last looked into a slow wait, or a timeout */
    tt_ledger ledger;
};

static inline tt_peer *tt_peer_of(const tutti_comm *comm, int rank)
{
    return &comm->session->peers[comm->session_rank[rank]];
}

static inline const char *tt_host_of(const tutti_comm *comm, int rank)
{
    return tt_peer_of(comm, rank)->host;
}

/* The rank of one of the session's, or -1 if it is no member. */
int tt_comm_rank_of(const tutti_comm *comm, int session_rank);

/* The communicator of all of a new session's ranks. `earlier` is this rank's error so far. */
tutti_status tt_comm_open_root(tt_session *session, tutti_status earlier, tutti_comm **comm);

/* `refusal` is this rank's error so far; if any rank has one, all return it. */
tutti_status tt_comm_split(tutti_comm *parent, int color, int key, tutti_status refusal,
                           tutti_comm **comm);

/* Collective, unless it has failed. The queue is drained and no graph uses it. Always frees it. */
tutti_status tt_comm_close(tutti_comm *comm);

/* Fails the communicator if the watchdog knows a cause. Returns the first failure, or TUTTI_OK. */
tutti_status tt_comm_heed_alarm(tutti_comm *comm);

/* The same, at the cost of one load. Every call begins with it, as some never wait. */
static inline tutti_status tt_comm_check(tutti_comm *comm)
{
    return __builtin_expect(atomic_load_explicit(&comm->troubled, memory_order_relaxed), 0)
               ? tt_comm_heed_alarm(comm)
               : TUTTI_OK;
}

/* If `status` is an error, makes it and the thread's message the communicator's first failure, and
 * tells the other ranks. Returns the first failure, or TUTTI_OK. */
tutti_status tt_comm_fail(tutti_comm *comm, tutti_status status);

/* The same, for a failure that the other ranks learn by themselves. */
tutti_status tt_comm_fail_quietly(tutti_comm *comm, tutti_status status);

#endif
