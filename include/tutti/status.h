/* Status codes and error messages. */
#ifndef TUTTI_STATUS_H
#define TUTTI_STATUS_H

#define TUTTI_VERSION_MAJOR 0
#define TUTTI_VERSION_MINOR 1
#define TUTTI_VERSION_PATCH 0

#ifdef __cplusplus
#define TUTTI_API extern "C" __attribute__((visibility("default")))
#else
#define TUTTI_API __attribute__((visibility("default")))
#endif

typedef enum tutti_status {
    TUTTI_OK = 0,
    TUTTI_ERR_ARGUMENT,    /* an argument or a TUTTI_* setting is wrong */
    TUTTI_ERR_STATE,       /* the call is not allowed now, such as a wait inside a group */
    TUTTI_ERR_UNSUPPORTED, /* this build or backend cannot do it */
    TUTTI_ERR_MEMORY,      /* out of host or GPU memory */
    TUTTI_ERR_MISMATCH,    /* the ranks disagree about a call */
    TUTTI_ERR_TIMEOUT,     /* a wait passed TUTTI_TIMEOUT */
    TUTTI_ERR_SYSTEM       /* the operating system, MPI, CUDA or another library failed */
} tutti_status;

/* The message of the calling thread's latest error. It is valid until that thread's next error. */
TUTTI_API const char *tutti_last_error(void);

/* The name of a status, such as "TUTTI_ERR_TIMEOUT". */
TUTTI_API const char *tutti_status_name(tutti_status status);

#endif
