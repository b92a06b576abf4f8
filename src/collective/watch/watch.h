/* The watchdog: one thread in each process, which acts for a rank whose own thread may be inside
 * CUDA or the application's MPI call. It says where the rank is, hears of failures, notices dead
 * ranks and lets the GPU's queue through. It never calls MPI, and sleeps until a letter comes, but
 * for a round once a second while a wait is slow or the session has a GPU.
 *
 * A session's part in that is its watch, which lasts as long as its first communicator. */
#ifndef TT_COLLECTIVE_WATCH_WATCH_H
#define TT_COLLECTIVE_WATCH_WATCH_H

#include "collective/comm.h"
#include "collective/watch/mail.h"

struct tt_watch {
    tt_watch *next;
    tt_session *session;
    tt_mail mail;
    bool has_thread, connected;
    tt_stall stall; /* the latest, */
    double stalled; /* and when its waiter last looked around */
    double next_round;
    /* This rank's latest question, and while that is open, room for each rank's answer. */
    uint64_t serial;
    tt_answer *answers;
    /* On a GPU, it listens for the next rank: `silence` counts the rounds since it was asked. */
    bool heard, asked;
    int silence, rounds_to_ask;
    uint64_t calls; /* that this rank had made by the last round */
    /* Where kernels spin: what tells them that the process runs, and its address on the GPU. */
    tt_pulse *pulse;
    void *pulse_alias;
    bool holds_pulse, leaving;
};

/* Guards all watches, and of a session what the watchdog uses: the list of communicators, their
 * alarms, and their gates and wires. The ledgers are read without it. */
void tt_watchdog_lock(void);
void tt_watchdog_unlock(void);

/* Sets `session->watch`, which must be closed whatever the status. */
tutti_status tt_watch_open(tt_session *session, tt_mail_address *mine);

/* The caller has filled in the mail's addresses. */
tutti_status tt_watch_connect(tt_watch *watch);

void tt_watch_close(tt_session *session);

/* A slow wait calls this for as long as it lasts. */
void tt_watch_stall(tt_watch *watch, const tt_stall *stall);

/* Under the lock: the wait that this process is in, if any. */
tt_stall tt_watch_current_stall(const tt_watch *watch);

/* Tells the watchdogs of a communicator's other ranks that it has failed. */
void tt_watch_raise_alarm(const tutti_comm *comm);

/* Fails the communicators whose failure the watchdog has learnt of. */
void tt_watch_heed_alarms(tt_session *session);

/* Asks one of the session's ranks, or all for -1, and waits about a second at most. Returns an
 * answer for each rank, to be freed, or NULL if there is no memory for that. */
tt_answer *tt_watch_ask(const tutti_comm *comm, int rank, tt_question question);

#endif
