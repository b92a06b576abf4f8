/* The CUDA callbacks of user-ops.c. Each only queues its work, on the stream that it is given. */
#include <tutti.h>

#include <cublas_v2.h>

extern "C" tutti_status multiply_on_gpu(const tutti_invocation *call)
{
    static cublasHandle_t handle; /* made on first use, when this rank's GPU is current */
    const tutti_view &x = call->views[0], &weights = call->views[1], &scores = call->views[2];
    const int rows = int(x.axis[0].extent), features = int(x.axis[1].extent),
              classes = int(weights.axis[1].extent);
    const float one = 1, zero = 0;
    /* cuBLAS has columns first, so it sees each matrix transposed. */
    const bool failed = (!handle && cublasCreate(&handle)) ||
                        cublasSetStream(handle, static_cast<cudaStream_t>(call->stream)) ||
                        cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, classes, rows, features, &one,
                                    static_cast<const float *>(weights.data), classes,
                                    static_cast<const float *>(x.data), features, &zero,
                                    static_cast<float *>(scores.data), classes);
    return failed ? TUTTI_ERR_SYSTEM : TUTTI_OK;
}

/* A warp takes a row of 32 scores. */
__global__ static void softmax(float *scores, int64_t count, float temperature)
{
    const int64_t i = blockIdx.x * int64_t(blockDim.x) + threadIdx.x;
    if (i >= count)
        return;
    float best = scores[i];
    for (int distance = 16; distance > 0; distance /= 2)
        best = fmaxf(best, __shfl_xor_sync(~0U, best, distance));
    const float weight = expf((scores[i] - best) / temperature);
    float sum = weight;
    for (int distance = 16; distance > 0; distance /= 2)
        sum += __shfl_xor_sync(~0U, sum, distance);
    scores[i] = weight / sum;
}

extern "C" tutti_status softmax_on_gpu(const tutti_invocation *call)
{
    const int64_t count = tutti_view_count(call->views[0]);
    softmax<<<unsigned(count / 256 + 1), 256, 0, static_cast<cudaStream_t>(call->stream)>>>(
        static_cast<float *>(call->views[0].data), count,
        *static_cast<const float *>(call->params[0]));
    return cudaGetLastError() == cudaSuccess ? TUTTI_OK : TUTTI_ERR_SYSTEM;
}
