/* What is kept for each MPI communicator, as an attribute of it. */
#ifndef TM_PRELOAD_COMMUNICATORS_H
#define TM_PRELOAD_COMMUNICATORS_H

#include "preload/sessions.h"

/* Each has two entries for each rank. */
typedef enum tm_table {
    TM_SEND_RUNS,
    TM_RECV_RUNS,
    TM_SEND_BLOCKS,
    TM_RECV_BLOCKS,
    TM_TABLE_COUNT
} tm_table;

typedef struct tm_communicator {
    MPI_Comm handle;
    int rank, size;
    int remote_size; /* `size`, unless it is an inter-communicator */
    bool inter;
    bool eligible;       /* Tutti could serve it */
    tm_session *session; /* or NULL while its calls go to MPI */
    int64_t work;        /* that has gone to MPI since it last asked for a session; -1 before */
    int64_t tables[];    /* MPI allows it one collective at a time, so that may use these */
} tm_communicator;

/* Functions that return an int return an MPI error code. */
int tm_communicators_start(void);
void tm_communicators_end(void);

/* Sets `communicator` to NULL for a handle that MPI would refuse. */
int tm_communicator_find(MPI_Comm handle, tm_communicator **communicator);

/* The same for one that this thread has used lately, with no call to MPI; or NULL. */
tm_communicator *tm_communicator_recall(MPI_Comm handle);

/* Frees a communicator with one of MPI's functions for that. */
int tm_communicator_free(MPI_Comm *handle, int (*function)(MPI_Comm *handle));

/* Collective, before a call that Tutti could take on a communicator with no session. Gets it one if
 * it is time for that. `bytes` is the same on all ranks. */
int tm_communicator_consider(tm_communicator *communicator, int64_t bytes);

static inline int64_t *tm_communicator_table(tm_communicator *communicator, tm_table table)
{
    return communicator->tables + 2 * tt_max(communicator->size, communicator->remote_size) * table;
}

#endif
