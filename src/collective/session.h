/* A session: what a communicator from tutti_comm_create shares with those derived from it. */
#ifndef TT_COLLECTIVE_SESSION_H
#define TT_COLLECTIVE_SESSION_H

#include "backend/cpu/cpu.h"
#include "backend/heap.h"
#include "topology/placement.h"

typedef struct tt_note tt_note;
typedef struct tt_watch tt_watch;

/* Another rank of the session. */
typedef struct tt_peer {
    char host[TT_HOST_NAME_BYTES];
    uint64_t node, device; /* labels: ranks with equal ones are near */
    tt_peer_arena arena;   /* open if it is on this node */
    bool mortal;           /* its death would show here: see watch/life.h */
    tt_exports *exports;   /* if it is on this GPU */
    int64_t latest_export; /* the one that this rank reached last, and where */
    char *latest_base;
    unsigned retirements; /* of its exports, when this rank last looked */
} tt_peer;

/* A near rank's device segment that this rank has mapped. */
typedef struct tt_import {
    tt_export *export;
    char *base;
} tt_import;

/* Local work that waits do a slice at a time, in place of spinning. */
typedef struct tt_meanwhile {
    void (*slice)(struct tt_meanwhile *work); /* clears the session's pointer after the last */
} tt_meanwhile;

/* The roll calls of a slow set-up: see notes.c. */
typedef struct tt_roll {
    double warned, summoned; /* when another rank last called one, for a warning or a timeout */
    uint64_t serial;         /* of this rank's latest, */
    bool *present;           /* and its answers, while it is open */
} tt_roll;

typedef struct tt_session {
    MPI_Comm mpi;   /* a duplicate of the caller's */
    bool connected; /* `mpi` is ready */
    int rank, size, tags;
    int first_failed; /* during set-up: the lowest rank with an error, and that error */
    tt_error first_error;
    tt_settings settings;
    bool crowded;            /* this host has more ranks than CPUs, so waits yield at once */
    bool spin;               /* ranks that share this GPU may wait inside kernels */
    bool capturing;          /* device work goes into a graph */
    bool beside;             /* far transfers may be running beside the queue */
    bool tainted;            /* a failure has left MPI messages astray */
    bool device_in_use;      /* by a thread that was left behind, so it is never closed */
    bool closing;            /* no more notes are sent */
    tt_meanwhile *meanwhile; /* or NULL */
    tt_watch *watch;
    atomic_bool alarmed; /* the watchdog has news of a failure */
    tt_placement placement;
    tt_peer *peers;
    tt_cpu *cpu;
    tt_backend *backend; /* the CPU's, or a device's */
    tt_heap host_heap, device_heap, *heap;
    tutti_recorder *recorder;
    TT_VECTOR(tutti_comm *) comms;
    uint64_t next_id; /* no communicator of this rank has had this id or a higher one */
    TT_VECTOR(tt_note *) inbox, outbox;
    tt_roll roll;
    TT_VECTOR(char *) spare_buffers; /* see host/far.c, */
    int64_t lent_buffers;
    tt_peer_arena landing;  /* and for this second mapping of the arena too */
    uint64_t landing_frees; /* the arena's count, when MPI last forgot that mapping's pages */
    TT_VECTOR(tt_import) imports;
    char mpi_version[128];
} tt_session;

/* Collective. All ranks return the same error, if any has one: `earlier` is this rank's so far. */
tutti_status tt_session_open(MPI_Comm mpi, const tutti_config *config, tutti_status earlier,
                             tt_session **session);

/* Collective, unless the session is tainted. Gives up `mpi`, as the last step of closing `root`,
 * whose ranks can then be named if they hold it up. With NULL, after a failed set-up, they cannot.
 */
tutti_status tt_session_disconnect(tt_session *session, tutti_comm *root);

/* Collective, unless the session is tainted or disconnected. Frees it whatever the status. */
tutti_status tt_session_close(tt_session *session);

/* An allgather of `bytes` from each rank, for the time before there is a communicator. If any
 * `status` is an error, all ranks return the lowest failed rank's instead. */
tutti_status tt_session_gather(tt_session *session, tutti_status status, const void *mine,
                               size_t bytes, void *all);

/* Turns an MPI return code into a status. */
tutti_status tt_mpi_status(int code, const char *function);

#define TT_MPI(function, ...) tt_mpi_status(function(__VA_ARGS__), #function)

#endif
