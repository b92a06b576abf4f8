/* Calling CUDA and NCCL directly, on the thread's current GPU. */
#ifndef TUTTI_BENCH_VENDOR_H
#define TUTTI_BENCH_VENDOR_H

#include "baseline/baseline.h"

#include <cuda_runtime_api.h>
#include <mpi.h>
#include <nccl.h>

#define CUDA(call) check_cuda(call, #call)
#define NCCL(call) check_nccl(call, #call)

static inline void check_cuda(cudaError_t error, const char *call)
{
    if (error != cudaSuccess)
        baseline_fail(call, cudaGetErrorString(error));
}

static inline void check_nccl(ncclResult_t result, const char *call)
{
    if (result != ncclSuccess)
        baseline_fail(call, *ncclGetLastError(NULL) ? ncclGetLastError(NULL)
                                                    : ncclGetErrorString(result));
}

/* Ranks that share a GPU need NCCL 2.30 or later, and NCCL_MULTI_RANK_GPU_ENABLE=1. */
static inline ncclComm_t nccl_world(void)
{
    int me = 0, size = 0;
    ncclUniqueId id;
    ncclComm_t made = NULL;
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (me == 0)
        NCCL(ncclGetUniqueId(&id));
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    NCCL(ncclCommInitRank(&made, size, id, me));
    return made;
}

#endif
