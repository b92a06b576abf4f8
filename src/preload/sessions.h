/* Sessions: the Tutti communicators that serve MPI's. A session serves one MPI communicator at a
 * time. It outlives that, and then serves the next of the same group, so MPI_Comm_free waits for no
 * other rank and a short-lived communicator costs no set-up. */
#ifndef TM_PRELOAD_SESSIONS_H
#define TM_PRELOAD_SESSIONS_H

#include "preload/driver.h"
#include "tutti.h"

/* A Tutti communicator on one backend. */
typedef struct tm_engine {
    tutti_comm *comm;
    tutti_recorder *rec;
    tutti_view scratch[2]; /* for packed sends and receives */
} tm_engine;

typedef struct tm_session {
    int64_t id; /* the same on all its ranks, and unique in the job */
    MPI_Group group;
    bool idle, failed;
    tm_engine host, gpu; /* the second opens when it is first needed */
    /* These three are the same on all ranks. See gpu.c. */
    bool gpu_possible, gpu_expected;
    int votes_to_skip;
    bool gpu_seen; /* this rank has had a buffer on a GPU */
    int device;
    uint64_t context; /* the id of the one in which `gpu` was opened */
} tm_session;

/* Collective: finds or opens a session for a communicator, or sets it to NULL on all ranks. Unless
 * the communicator has `earned` one, only the first few of a process are opened. */
int tm_session_acquire(MPI_Comm comm, bool earned, tm_session **session);

void tm_session_release(tm_session *session);

/* Collective over MPI_COMM_WORLD: closes them all. */
int tm_sessions_end(void);

/* Collective. `device` is -1 for the CPU backend. */
tutti_status tm_engine_open(MPI_Comm comm, int device, tm_engine *engine);

/* Turns an error into an MPI error code. A session prints only its first failure. */
int tm_session_fail(tm_session *session, tutti_status status);

static inline int tm_session_check(tm_session *session, tutti_status status)
{
    return status == TUTTI_OK ? MPI_SUCCESS : tm_session_fail(session, status);
}

/* Collective: a communicator of the same ranks whose errors return. Unlike a duplicate, it runs
 * none of the program's attribute callbacks. */
int tm_plain_communicator(MPI_Comm comm, MPI_Comm *plain);

#endif
