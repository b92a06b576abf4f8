/* Transfers between hosts: through a queue in shared memory if near, and through MPI if far. */
#ifndef TT_COLLECTIVE_HOST_EXCHANGE_H
#define TT_COLLECTIVE_HOST_EXCHANGE_H

#include "collective/wait.h"

enum { TT_FAR_WINDOW = 16, TT_REMARK_MASK = 0xffffff };

/* Goes ahead of a transfer's data, and is compared before any of that is taken. */
typedef struct tt_header {
    uint64_t chain; /* the ledger's, with the pairing and the byte count folded in */
    int64_t count;
    uint32_t pairing, type : 8; /* for the message */
    uint32_t remark : 24;       /* is not compared */
} tt_header;

/* One message of a far transfer. */
typedef struct tt_piece {
    MPI_Request request;
    char *buffer; /* the library's, or NULL */
} tt_piece;

/* A transfer under way. */
typedef struct tt_flow {
    const tt_transfer *transfer;
    uint64_t turn;
    int64_t moved; /* bytes that are on their way, or for a near receive, taken */
    bool started, done;
    /* Near: a send that is read in place is done when its receiver has freed this many cells. */
    uint64_t last_cell;
    /* Far: */
    char *direct;           /* where MPI finds the pieces, or NULL if they go through buffers */
    int64_t posted, landed; /* pieces that MPI has been given, and that it is done with */
    tt_piece piece[TT_FAR_WINDOW];
} tt_flow;

typedef struct tt_exchange {
    tt_flow *flow;
    int count, pending;
    int stage; /* transfers that start later are left alone */
    tt_waiter waiter;
    tt_flow few[2 * 32];
} tt_exchange;

/* After a successful start, tt_exchange_finish must follow. Transfers to self are the caller's. */
tutti_status tt_exchange_start(tt_exchange *exchange, const tt_transfer *transfers, int count);

/* Sets the sends going. */
tutti_status tt_exchange_send(tt_exchange *exchange);

/* Does all that can be done without waiting. */
tutti_status tt_exchange_advance(tt_exchange *exchange);

/* Completes the transfers if `status` is TUTTI_OK, and else gives them up. */
tutti_status tt_exchange_finish(tt_exchange *exchange, tutti_status status);

/* For near_queue.c and far.c. A step sets `progress` if anything happened. */
tutti_status tt_near_step(tt_flow *flow, bool *progress);
tutti_status tt_far_step(tt_flow *flow, bool *progress);

/* Gives messages that are under way a moment from `start` to arrive, and then leaves them to MPI.
 */
void tt_far_abandon(tt_flow *flow, double start);

void tt_far_close(tt_session *session);

static inline tt_header tt_header_of(const tt_transfer *t)
{
    return (tt_header){t->comm->ledger.chain + t->pairing * 0x9e3779b97f4a7c15U +
                           (uint64_t)t->bytes * 0xbf58476d1ce4e5b9U,
                       t->count, (uint32_t)t->pairing, (uint8_t)t->type,
                       t->remark & TT_REMARK_MASK};
}

static inline bool tt_header_matches(const tt_transfer *receive, const tt_header *header)
{
    const tt_header own = tt_header_of(receive);
    return own.chain == header->chain && own.count == header->count && own.type == header->type;
}

tutti_status tt_header_mismatch(const tt_transfer *receive, uint64_t turn, const tt_header *header);

/* Takes the header of a receive, whose turn with its peer is `turn`. */
static inline tutti_status tt_header_take(const tt_transfer *receive, uint64_t turn,
                                          const tt_header *header)
{
    receive->comm->links[receive->peer].remark = header->remark;
    return tt_header_matches(receive, header) ? TUTTI_OK
                                              : tt_header_mismatch(receive, turn, header);
}

/* Copies `bytes` of a transfer, from byte `first` on, to or from dense memory. */
void tt_flow_copy_strided(const tt_transfer *transfer, int64_t first, int64_t bytes, void *dense);

static inline void tt_flow_copy(const tt_transfer *t, int64_t first, int64_t bytes, void *dense)
{
    if (t->buffer)
        tt_flow_copy_strided(t, first, bytes, dense);
    else if (bytes && t->sending)
        memcpy(dense, t->data + first, (size_t)bytes);
    else if (bytes)
        memcpy(t->data + first, dense, (size_t)bytes);
}

/* The most whole elements' bytes that fit in `room`. */
static inline int64_t tt_flow_fit(const tt_transfer *t, int64_t room)
{
    return t->type == TUTTI_ACCUMULATOR ? room - room % tt_size_of(t->type) : room;
}

#endif
