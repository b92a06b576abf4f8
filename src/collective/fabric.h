/* A fabric moves and reduces data among a communicator's ranks. The algorithms above it are written
 * once; the host and the device each supply the near stage and the transfers. */
#ifndef TT_COLLECTIVE_FABRIC_H
#define TT_COLLECTIVE_FABRIC_H

#include "backend/heap.h"
#include "topology/layout.h"

typedef struct tt_fabric tt_fabric;

/* tt_transfer.pairing: part of a collective, the user's own, or the user's nth in a program. */
enum { TT_PAIRED_IN_COLLECTIVE, TT_PAIRED_NOW, TT_PAIRED_FIRST_RECORDED };

/* A send or a receive. The two ends must agree on `type`, `count` and `pairing`. */
typedef struct tt_transfer {
    tutti_comm *comm;
    int peer;
    bool sending;
    tutti_type type;
    uint32_t remark; /* of a send on the host: 24 bits that its receiver's link keeps */
    int64_t count;
    uint64_t pairing;
    char *data;
    int64_t bytes;
    const tt_buffer *buffer; /* the user's, if its elements are not simply at `data` */
    int64_t first;           /* of the elements of `buffer` */
    const char *site;        /* of the user's own */
    int start, due;          /* the stages in which it may begin, and by which it must be done */
} tt_transfer;

/* Transfers may go in stages, with local work between them that needs only some. Then they are in
 * the order of their starts, and those of one pair and direction in that of their dues too. */
typedef struct tt_stages {
    int last;
    tutti_status (*between)(void *context); /* runs after each stage but the last */
    void *context;
} tt_stages;

/* One of several calls that differ only in their buffers, which are dense, and their counts. */
typedef struct tt_part {
    char *send, *recv;
    int64_t count;
} tt_part;

typedef struct tt_fabric_ops {
    /* Any collective, among the two or more ranks of this rank's island, by their numbers there. */
    tutti_status (*near)(tt_fabric *fabric, const tt_call *call);
    /* Transfers with any ranks, which progress together. Those of one pair keep their order.
     * `stages` is NULL if there is just one. */
    tutti_status (*exchange)(const tt_transfer *transfers, int count, const tt_stages *stages);
    /* The rest may be NULL. As `near`, for several calls at once. */
    tutti_status (*near_parts)(tt_fabric *fabric, const tt_call *call, const tt_part *parts,
                               int count);
    /* A collective among the islands' leaders, by the vendor's library. */
    bool (*has_native)(const tt_fabric *fabric, const tt_call *call);
    tutti_status (*native)(tt_fabric *fabric, const tt_call *call);
    /* All ranks call this before a collective has transfers between ranks that are not leaders. */
    tutti_status (*connect_all)(tt_fabric *fabric);
} tt_fabric_ops;

struct tt_fabric {
    const tt_fabric_ops *ops;
    tutti_comm *comm;
    tt_backend *backend;
    tt_heap *heap;
    tt_layout layout;
};

extern const tt_fabric_ops tt_host_fabric, tt_device_fabric;

/* Runs a call among all ranks. */
tutti_status tt_fabric_run(tt_fabric *fabric, const tt_call *call);

/* Whether tt_fabric_run gives a call whole to the vendor's library, which alone takes a
 * pre-multiplied sum. */
bool tt_fabric_is_native(const tt_fabric *fabric, const tt_call *call);

tutti_status tt_fabric_copy(const tt_fabric *fabric, void *to, const void *from, int64_t bytes);

/* The reduction step for `count` of a call's elements. The caller adds the arrays. `factor` is room
 * for an average's, and must last as long as the result. */
tt_combine tt_combine_for(const tt_call *call, int64_t count, tt_number *factor);

/* Reduces one array into another, which applies a factor, a divisor or a rounding. */
tutti_status tt_fabric_finish(const tt_fabric *fabric, tt_combine combine, const void *in,
                              void *out);

/* Whether a rank, by its number among those that take part, gets a result. */
static inline bool tt_call_receives(const tt_call *call, int rank)
{
    return tt_side_used(tt_patterns[call->pattern].recv, rank, call->root) &&
           (rank > 0 || (call->pattern != TT_EXSCAN && !call->but_first));
}

static inline bool tt_call_sends(const tt_call *call, int rank)
{
    return tt_side_used(tt_patterns[call->pattern].send, rank, call->root);
}

static inline int tt_call_prefix(const tt_call *call)
{
    return call->pattern == TT_SCAN     ? TT_INCLUSIVE
           : call->pattern == TT_EXSCAN ? TT_EXCLUSIVE
                                        : TT_TOTAL;
}

/* Whether a call is a scan whose partial results may be passed on as inputs. Small floats would be
 * rounded at each step. */
static inline bool tt_call_scans_in_steps(const tt_call *call)
{
    return tt_call_prefix(call) != TT_TOTAL && tt_call_is_associative(call) &&
           !tt_type_in(call->type, TT_SMALL_FAMILY);
}

/* How many ranks, from rank 0 on, add to a rank's result. */
static inline int tt_call_sources(const tt_call *call, int rank, int ranks)
{
    return call->pattern == TT_SCAN ? rank + 1 : call->pattern == TT_EXSCAN ? rank : ranks;
}

/* The elements in a cache line, so that ranks that write slices side by side share none. */
static inline int64_t tt_call_grain(const tt_call *call)
{
    return tt_max(1, TT_CACHE_LINE / tt_size_of(call->type));
}

/* Copies each send to this rank itself into the receive that matches it, if the later of the two
 * starts in this stage. */
tutti_status tt_transfers_to_self(const tt_fabric *fabric, const tt_transfer *transfers, int count,
                                  int stage);

/* Names the two ends of a transfer that do not match. `other` is the sender's description. */
tutti_status tt_transfer_mismatch(const tt_transfer *receive, const tt_transfer *other);

#endif
