/* What the fault tests add to the conformance suite's harness. The last rank is the odd one out. */
#ifndef TUTTI_TESTS_FAULTS_HARNESS_H
#define TUTTI_TESTS_FAULTS_HARNESS_H

#include "../conformance/support.h"
#include "spy.h"

enum { SKIPPED = 77 };

extern bool odd;

/* Starts MPI and makes `world`. Exits with SKIPPED where the backend is not to be had. */
void start_job(void);

/* The recorder, whose next op is at usual.c:1, or on the odd rank at odd.c:2. */
tutti_recorder *here(void);

/* A duplicate of `world`, which all ranks have finished making. */
tutti_comm *fresh_comm(void);

/* Changes a session's timeout and time of warning, which a set-up on a busy machine might miss. */
void set_deadlines(tutti_comm *comm, double timeout, double warn_after);

/* Waits, outside Tutti, until this rank's watchdog knows of a failure. */
void await_alarm(const tutti_comm *comm);

/* An in-place allreduce of `x`, which for RECORDED is `program`. Returns when it is queued. */
typedef struct {
    tutti_comm *comm;
    mode how;
    tutti_view x;
    tutti_program *program;
} step;

step make_step(tutti_comm *comm, mode how);
tutti_status queue_step(const step *s);

/* Queues the step and waits for it. */
tutti_status run_step(const step *s);

/* Fails unless the latest message has these words. */
#define SAYS(...) says_at(__FILE__, __LINE__, true, __VA_ARGS__)
#define DOES_NOT_SAY(...) says_at(__FILE__, __LINE__, false, __VA_ARGS__)
__attribute__((format(printf, 4, 5))) void says_at(const char *file, int line, bool wanted,
                                                   const char *format, ...);

/* Checks that a failed communicator answers every call with the latest message, and destroys it. */
void bury(tutti_comm *comm, tutti_status cause);

/* Checks that a communicator gives right answers. */
void check_sound(tutti_comm *comm);

/* Killing or stopping a client can wedge the MPS daemon, which others share. */
bool under_mps(void);

const char *own_host(void);

/* The process id of one of the ranks. Collective. */
int pid_of(int owner);

void pause_for(double seconds);

/* Makes this thread stall in a moment, wherever it is then. */
void stall_soon(double seconds);
void call_off_stall(void);

/* Queues a pause on a CUDA stream. */
void hold_up(void *stream, double seconds);

/* Waits for a stream with no help from Tutti. */
void wait_in_cuda(void *stream);

/* As behind a firewall: this rank's letters to other nodes go nowhere. */
void lose_far_letters(const tutti_comm *comm);

#endif
