/* Collectives, sends and receives. All take (rec, comm, send, recv, ...), and counts come from the
 * views. A view that a rank does not use, such as `recv` away from a reduce's root, is ignored.
 * `send` and `recv` must not overlap, except in each function's in-place form. A call may block
 * until the other ranks have made it too. */
#ifndef TUTTI_COLLECTIVE_H
#define TUTTI_COLLECTIVE_H

#include "tutti/recorder.h"

typedef enum tutti_reduce_kind {
    TUTTI_REDUCE_SUM,
    TUTTI_REDUCE_PROD,
    TUTTI_REDUCE_MIN,
    TUTTI_REDUCE_MAX,
    TUTTI_REDUCE_AVG,
    TUTTI_REDUCE_PREMUL_SUM,
    TUTTI_REDUCE_AND,
    TUTTI_REDUCE_OR,
    TUTTI_REDUCE_XOR,
    TUTTI_REDUCE_MINLOC,
    TUTTI_REDUCE_MAXLOC,
    TUTTI_REDUCE_EXACT_SUM,
    TUTTI_REDUCE_COUNT
} tutti_reduce_kind;

typedef enum tutti_residence {
    TUTTI_SCALAR_HOST,   /* in host memory, read during the call */
    TUTTI_SCALAR_BACKEND /* in backend memory, read each time the collective runs */
} tutti_residence;

typedef struct tutti_reduction {
    tutti_reduce_kind kind;
    tutti_residence residence;
    const void *scalar;
} tutti_reduction;

/* The reduction of a kind that needs no scalar. */
static inline tutti_reduction tutti_reduction_of(tutti_reduce_kind kind)
{
    tutti_reduction reduction = {kind, TUTTI_SCALAR_HOST, NULL};
    return reduction;
}

/* A sum in which each rank first multiplies its data by its own scalar, of the element type. */
static inline tutti_reduction tutti_premul_sum(const void *scalar, tutti_residence residence)
{
    tutti_reduction reduction = {TUTTI_REDUCE_PREMUL_SUM, residence, scalar};
    return reduction;
}

#define TUTTI_SUM tutti_reduction_of(TUTTI_REDUCE_SUM)
#define TUTTI_PROD tutti_reduction_of(TUTTI_REDUCE_PROD)
#define TUTTI_MIN tutti_reduction_of(TUTTI_REDUCE_MIN)
#define TUTTI_MAX tutti_reduction_of(TUTTI_REDUCE_MAX)
#define TUTTI_AVG tutti_reduction_of(TUTTI_REDUCE_AVG)
#define TUTTI_AND tutti_reduction_of(TUTTI_REDUCE_AND)
#define TUTTI_OR tutti_reduction_of(TUTTI_REDUCE_OR)
#define TUTTI_XOR tutti_reduction_of(TUTTI_REDUCE_XOR)
#define TUTTI_MINLOC tutti_reduction_of(TUTTI_REDUCE_MINLOC)
#define TUTTI_MAXLOC tutti_reduction_of(TUTTI_REDUCE_MAXLOC)
/* The true sum, rounded once. An accumulator `send` may have an f32 or f64 `recv`. */
#define TUTTI_EXACT_SUM tutti_reduction_of(TUTTI_REDUCE_EXACT_SUM)

/* The name of a reduction, such as "sum". */
TUTTI_API const char *tutti_reduction_name(tutti_reduce_kind kind);

/* Whether a reduction has a meaning for a type. */
TUTTI_API int tutti_reduction_takes(tutti_reduce_kind kind, tutti_type type);

/* Where each rank's block lies in a view, in elements. Both arrays are in host memory, have an
 * entry for each rank and are read during the call. NULL `offsets` puts the blocks end to end. */
typedef struct tutti_blocks {
    const int64_t *counts, *offsets;
} tutti_blocks;

/* Every rank gets the reduction of all `send`s. In place: send is recv. */
TUTTI_API tutti_status tutti_allreduce(tutti_recorder *rec, tutti_comm *comm, tutti_view send,
                                       tutti_view recv, tutti_reduction reduction);

/* The root gets the reduction of all `send`s. In place: send is recv. */
TUTTI_API tutti_status tutti_reduce(tutti_recorder *rec, tutti_comm *comm, tutti_view send,
                                    tutti_view recv, tutti_reduction reduction, int root);

/* Rank r gets the reduction of the `send`s of ranks 0 to r. In place: send is recv. */
TUTTI_API tutti_status tutti_scan(tutti_recorder *rec, tutti_comm *comm, tutti_view send,
                                  tutti_view recv, tutti_reduction reduction);

/* As tutti_scan, over ranks 0 to r - 1. Rank 0's `recv` is left alone. */
TUTTI_API tutti_status tutti_exscan(tutti_recorder *rec, tutti_comm *comm, tutti_view send,
                                    tutti_view recv, tutti_reduction reduction);

/* Rank r gets block r of the reduction of all `send`s. In place: recv is its block of send. */
TUTTI_API tutti_status tutti_reduce_scatter(tutti_recorder *rec, tutti_comm *comm, tutti_view send,
                                            tutti_view recv, tutti_reduction reduction);

/* As tutti_reduce_scatter, with blocks of counts[r] elements end to end. */
TUTTI_API tutti_status tutti_reduce_scatterv(tutti_recorder *rec, tutti_comm *comm, tutti_view send,
                                             const int64_t *counts, tutti_view recv,
                                             tutti_reduction reduction);

/* Every rank gets the root's `send`. In place: send is recv. */
TUTTI_API tutti_status tutti_broadcast(tutti_recorder *rec, tutti_comm *comm, tutti_view send,
                                       tutti_view recv, int root);

/* Block r of every `recv` gets rank r's `send`. In place: send is this rank's block of recv. */
TUTTI_API tutti_status tutti_allgather(tutti_recorder *rec, tutti_comm *comm, tutti_view send,
                                       tutti_view recv);

/* As tutti_allgather, with blocks of any size and place. */
TUTTI_API tutti_status tutti_allgatherv(tutti_recorder *rec, tutti_comm *comm, tutti_view send,
                                        tutti_view recv, tutti_blocks recv_blocks);

/* Block r of the root's `recv` gets rank r's `send`. In place: send is the root's block of recv. */
TUTTI_API tutti_status tutti_gather(tutti_recorder *rec, tutti_comm *comm, tutti_view send,
                                    tutti_view recv, int root);

/* As tutti_gather, with blocks of any size and place, which only the root gives. */
TUTTI_API tutti_status tutti_gatherv(tutti_recorder *rec, tutti_comm *comm, tutti_view send,
                                     tutti_view recv, tutti_blocks recv_blocks, int root);

/* Rank r gets block r of the root's `send`. In place: recv is the root's block of send. */
TUTTI_API tutti_status tutti_scatter(tutti_recorder *rec, tutti_comm *comm, tutti_view send,
                                     tutti_view recv, int root);

/* As tutti_scatter, with blocks of any size and place, which only the root gives. */
TUTTI_API tutti_status tutti_scatterv(tutti_recorder *rec, tutti_comm *comm, tutti_view send,
                                      tutti_blocks send_blocks, tutti_view recv, int root);

/* Block s of rank r's `recv` gets block r of rank s's `send`. In place: send is recv. */
TUTTI_API tutti_status tutti_alltoall(tutti_recorder *rec, tutti_comm *comm, tutti_view send,
                                      tutti_view recv);

/* As tutti_alltoall, with blocks of any size and place. In place, both sides have the same. */
TUTTI_API tutti_status tutti_alltoallv(tutti_recorder *rec, tutti_comm *comm, tutti_view send,
                                       tutti_blocks send_blocks, tutti_view recv,
                                       tutti_blocks recv_blocks);

/* No rank's later work starts until every rank's earlier work is done. */
TUTTI_API tutti_status tutti_barrier(tutti_recorder *rec, tutti_comm *comm);

/* A peer with which a send or a receive does nothing, for the edge of a grid. */
#define TUTTI_NOBODY (-1)

/* Sends to a rank. Sends and receives match in call order, in count and in type, and between the
 * same two collectives. Put those that must progress together, or a send to oneself and its
 * receive, in one group or recording. One that is replayed alone matches one that is too, in the
 * order in which they were recorded. */
TUTTI_API tutti_status tutti_send(tutti_recorder *rec, tutti_comm *comm, tutti_view send, int peer);

/* Receives what a rank sends. */
TUTTI_API tutti_status tutti_recv(tutti_recorder *rec, tutti_comm *comm, tutti_view recv, int peer);

#ifndef TUTTI_NO_CALL_SITES
#define tutti_allreduce(rec, ...) tutti_allreduce(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_reduce(rec, ...) tutti_reduce(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_scan(rec, ...) tutti_scan(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_exscan(rec, ...) tutti_exscan(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_reduce_scatter(rec, ...) tutti_reduce_scatter(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_reduce_scatterv(rec, ...) tutti_reduce_scatterv(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_broadcast(rec, ...) tutti_broadcast(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_allgather(rec, ...) tutti_allgather(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_allgatherv(rec, ...) tutti_allgatherv(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_gather(rec, ...) tutti_gather(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_gatherv(rec, ...) tutti_gatherv(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_scatter(rec, ...) tutti_scatter(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_scatterv(rec, ...) tutti_scatterv(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_alltoall(rec, ...) tutti_alltoall(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_alltoallv(rec, ...) tutti_alltoallv(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_barrier(rec, ...) tutti_barrier(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_send(rec, ...) tutti_send(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_recv(rec, ...) tutti_recv(TUTTI_HERE(rec), __VA_ARGS__)
#endif

#endif
