/* The interposer's life in a process, from MPI_Init to MPI_Finalize, and its errors. */
#ifndef TM_PRELOAD_PROCESS_H
#define TM_PRELOAD_PROCESS_H

#include "tutti/status.h"

#include <mpi.h>

#include <stdatomic.h>
#include <stdbool.h>

typedef enum tm_phase { TM_UNSTARTED, TM_RUNNING, TM_ENDED } tm_phase;

extern struct tm_process {
    _Atomic tm_phase phase;
    int rank;       /* in MPI_COMM_WORLD */
    bool counting;  /* TUTTI_STATS */
    double timeout; /* TUTTI_TIMEOUT, or 0 for never */
    MPI_Comm self;  /* of this rank alone, for packing; its errors return */
} tm_process;

/* Starts the interposer if MPI has started and it has not. Returns an MPI error code. */
int tm_process_start(void);

/* Prints a message, and returns `code`. */
__attribute__((format(printf, 2, 3), cold)) int tm_fail(int code, const char *format, ...);

#define tm_out_of_memory(what)                                                                     \
    (tm_fail(MPI_ERR_NO_MEM, "out of host memory for %s", what), MPI_ERR_NO_MEM)

/* The MPI error class of a status. */
int tm_error_class(tutti_status status);

/* Gives an error to a communicator's handler, and returns it if that returns. */
static inline int tm_raise(MPI_Comm comm, int code)
{
    if (code != MPI_SUCCESS)
        (void)PMPI_Comm_call_errhandler(comm, code);
    return code;
}

#define TM_TRY(call)                                                                               \
    do {                                                                                           \
        const int tried = (call);                                                                  \
        if (__builtin_expect(tried != MPI_SUCCESS, 0))                                             \
            return tried;                                                                          \
    } while (0)

#endif
