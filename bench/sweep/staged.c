#include "sweep/staged.h"

#ifdef BENCH_CUDA

#include "baseline/vendor.h"
#include "sweep/scaled.h"

static library mpi;
static cudaStream_t stream;
static char *pinned;
static size_t capacity;

static void free_pinned(void)
{
    CUDA(cudaStreamSynchronize(stream));
    CUDA(cudaFreeHost(pinned));
}

/* The copy back is only queued. The next call's wait keeps MPI from overwriting what it reads. */
static void issue(const job *j)
{
    const size_t size = j->collective == BARRIER ? 0 : tutti_type_size(j->type),
                 sent = (size_t)send_count(j) * size, received = (size_t)recv_count(j) * size,
                 gap = sent / 64 * 64 + 64;
    if (gap + received > capacity) {
        free_pinned();
        CUDA(cudaMallocHost((void **)&pinned, capacity = gap + received));
    }
    job on_host = *j;
    on_host.send = pinned;
    on_host.recv = j->in_place ? pinned : pinned + gap;
    if (sends(j) && sent)
        CUDA(cudaMemcpyAsync(on_host.send, j->send, sent, cudaMemcpyDeviceToHost, stream));
    CUDA(cudaStreamSynchronize(stream));
    mpi.issue(&on_host);
    if (receives(j) && received && !(j->collective == BROADCAST && j->in_place && rank == j->root))
        CUDA(cudaMemcpyAsync(j->recv, on_host.recv, received, cudaMemcpyHostToDevice, stream));
}

static void close_staged(void)
{
    free_pinned();
    mpi.close();
}

static void wait(void)
{
    CUDA(cudaStreamSynchronize(stream));
}

library staged_library(void)
{
    library made = mpi = scaled_library();
    stream = tutti_recorder_stream(tutti_comm_recorder(comm));
    made.issue = issue;
    made.wait = wait;
    made.close = close_staged;
    return made;
}

#else

library staged_library(void)
{
    cli_usage_error("MPI on GPU memory needs a build with CUDA");
}

#endif
