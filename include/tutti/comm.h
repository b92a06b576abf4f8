/* Communicators: a set of ranks, with a backend and a recorder on each. */
#ifndef TUTTI_COMM_H
#define TUTTI_COMM_H

#include "tutti/view.h"

#include <mpi.h>

typedef struct tutti_comm tutti_comm;
typedef struct tutti_recorder tutti_recorder;

typedef enum tutti_backend {
    TUTTI_BACKEND_AUTO, /* what TUTTI_BACKEND says; by default CUDA if there is a GPU */
    TUTTI_BACKEND_CPU,
    TUTTI_BACKEND_CUDA
} tutti_backend;

/* Start from TUTTI_CONFIG_INIT, so that a program keeps working when fields are added. */
typedef struct tutti_config {
    size_t size;
    tutti_backend backend;
    int device;     /* a CUDA ordinal, or -1: the thread's current device, else Tutti's choice */
    void *stream;   /* the cudaStream_t to run on, or NULL for one of Tutti's own */
    double timeout; /* seconds that a wait may take; 0 for ever; negative for TUTTI_TIMEOUT */
    /* Not 0: Tutti leaves the calling thread on the CPUs that it has, even if it is unbound. */
    int keep_affinity;
} tutti_config;

/* clang-format off */
#define TUTTI_CONFIG_INIT {sizeof(tutti_config), TUTTI_BACKEND_AUTO, -1, NULL, -1.0, 0}
/* clang-format on */

/* Makes a communicator of the ranks of `mpi`, which must all call it. `config` may be NULL. If any
 * rank fails, all return that rank's error. On CUDA, the chosen GPU becomes the thread's current
 * device. */
TUTTI_API tutti_status tutti_comm_create(MPI_Comm mpi, const tutti_config *config,
                                         tutti_comm **comm);

#define TUTTI_NO_COLOR (-1)

/* Makes a communicator of the ranks that give the same `color`, ordered by `key` and then by rank.
 * A rank that gives TUTTI_NO_COLOR gets NULL. Collective. The result shares the parent's recorder
 * and memory. */
TUTTI_API tutti_status tutti_comm_split(tutti_comm *parent, int color, int key, tutti_comm **comm);

/* Makes a communicator of the same ranks with a sequence of collectives of its own. Collective. */
TUTTI_API tutti_status tutti_comm_dup(tutti_comm *parent, tutti_comm **comm);

/* Waits for queued work, checks that all ranks made the same calls, and frees the communicator.
 * Collective; NULL is ignored. Programs that use it can then only be destroyed. One from
 * tutti_comm_create goes after those derived from it, and takes its recorder and all tutti_alloc
 * memory along. TUTTI_ERR_STATE means that nothing was freed; with any other status it is gone. */
TUTTI_API tutti_status tutti_comm_destroy(tutti_comm *comm);

/* This rank's number, or -1 for NULL. */
TUTTI_API int tutti_comm_rank(const tutti_comm *comm);

/* The number of ranks, or -1 for NULL. */
TUTTI_API int tutti_comm_size(const tutti_comm *comm);

/* The queue that takes this rank's operations. The communicator owns it. */
TUTTI_API tutti_recorder *tutti_comm_recorder(const tutti_comm *comm);

/* This rank's part of `total` indices: tutti_range_part(total, size, rank). */
TUTTI_API tutti_range tutti_split(const tutti_comm *comm, int64_t total);

/* The strings live as long as the communicator. A library that is not in use has "". */
typedef struct tutti_capabilities {
    tutti_backend backend;
    const char *backend_name; /* "cpu" or "cuda" */
    const char *processor;    /* the GPU's name, or the CPU's vector instruction set */
    const char *host;
    int device;     /* the CUDA ordinal, or -1 */
    int near_ranks; /* ranks on this GPU (CUDA) or node (CPU), this one included */
    int islands;    /* GPUs (CUDA) or nodes (CPU) in the communicator */
    const char *tutti_version, *mpi_version, *hwloc_version, *fftw_version;
    const char *cuda_version, *nvrtc_version, *nccl_version, *cufft_version;
} tutti_capabilities;

/* Describes the backend and the libraries in use, or returns NULL for NULL. */
TUTTI_API const tutti_capabilities *tutti_comm_capabilities(const tutti_comm *comm);

#endif
