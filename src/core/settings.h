/* The TUTTI_* environment variables, with the caller's configuration laid over them. */
#ifndef TT_CORE_SETTINGS_H
#define TT_CORE_SETTINGS_H

#include "core/util.h"
#include "tutti/comm.h"

typedef struct tt_settings {
    tutti_backend backend;
    int device;
    void *stream;
    double timeout, warn_after; /* in seconds; 0 for never */
    bool optimize;
    bool profiled;             /* a tool takes NVTX ranges */
    bool bind;                 /* an unbound rank may be bound */
    bool singletons;           /* a launcher's tasks may each be an MPI job of their own */
    int fftw_effort;           /* estimate, measure, patient or exhaustive */
    const char *fftw_wisdom;   /* a file, or NULL */
    const char *trace;         /* the timeline's file, or NULL */
    const char *flight_folder; /* or NULL */
} tt_settings;

/* `settings` holds usable values even after a failure, since the peers must still be told. */
tutti_status tt_settings_read(const tutti_config *config, tt_settings *settings);

/* The pretend node of a host's rank under TUTTI_EMULATE_NODES, or -1 if that is not set. */
tutti_status tt_settings_pretend_node(int local_rank, int local_size, int *node);

#endif
