/* Waiting. Every loop that waits pauses through here, which keeps MPI progressing, reads notes from
 * other ranks, lets other processes run and enforces the deadline. */
#ifndef TT_COLLECTIVE_WAIT_H
#define TT_COLLECTIVE_WAIT_H

#include "collective/comm.h"

typedef struct tt_waiter {
    tt_session *session;
    tutti_comm *comm;            /* whose failure ends the wait, or NULL */
    const char *what;            /* is awaited, unless that is other ranks of `comm` */
    const tt_transfer *transfer; /* or NULL */
    int peer;                    /* or -1 */
    bool on_queue;               /* it waits for the GPU */
    unsigned spins;
    /* The rest is set once the wait has proved slow. */
    double start, moved; /* the deadline counts from when the wait last got further */
    double last_look, next_audit, next_count;
    bool reported;
} tt_waiter;

static inline tt_waiter tt_waiter_for_rank(tutti_comm *comm, int peer)
{
    return (tt_waiter){.session = comm->session, .comm = comm, .peer = peer};
}

static inline tt_waiter tt_waiter_for_transfer(const tt_transfer *transfer)
{
    tt_waiter waiter = tt_waiter_for_rank(transfer->comm, transfer->peer);
    waiter.transfer = transfer;
    return waiter;
}

static inline tt_waiter tt_waiter_for_session(tt_session *session, const char *what)
{
    return (tt_waiter){.session = session, .what = what, .peer = -1};
}

tutti_status tt_waiter_look_around(tt_waiter *waiter);

static inline tutti_status tt_waiter_pause(tt_waiter *waiter)
{
    enum { SPINS = 128 };
    if (__builtin_expect(waiter->session->meanwhile != NULL, 0)) {
        waiter->session->meanwhile->slice(waiter->session->meanwhile);
        return TUTTI_OK;
    }
    if (waiter->session->crowded || ++waiter->spins >= SPINS)
        return tt_waiter_look_around(waiter);
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
    return TUTTI_OK;
}

/* Sets `done` to whether the backend's queue has passed a mark, or is empty for mark 0. An error is
 * the failure of one of the session's communicators. */
tutti_status tt_queue_test(tt_session *session, uint64_t mark, bool *done);

/* Waits until that holds. */
tutti_status tt_queue_wait(tt_session *session, uint64_t mark);

#endif
