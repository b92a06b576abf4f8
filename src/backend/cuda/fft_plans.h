/* cuFFT's plans, in a bounded cache. */
#ifndef TT_BACKEND_CUDA_FFT_PLANS_H
#define TT_BACKEND_CUDA_FFT_PLANS_H

#include "backend/cuda/gpu.h"

#include <cufftXt.h>

/* The whole of cuFFT's description of a transform, and so the key of a plan. Sizes are in elements.
 */
typedef struct tt_cufft_key {
    long long type, rank, batch;
    long long length[3], embed[2][3], stride[2], distance[2];
    tt_digest callbacks; /* set by tt_cufft_find_plan */
} tt_cufft_key;

struct tt_cufft_plan {
    tt_cached_plan cached;
    tt_cufft_key key;
    cufftHandle handle;
    size_t work_bytes;
    CUstream stream; /* these two as they were last set */
    void *work_area;
};

tutti_status tt_cufft_status(cufftResult result, const char *function);

#define TT_CUFFT(function, ...) tt_cufft_status(function(__VA_ARGS__), #function)

/* The plan has the FFT's callbacks and its scale, and one more user. */
tutti_status tt_cufft_find_plan(tt_gpu *gpu, tt_cufft_key key, const tt_fft *fft,
                                tt_cufft_plan **plan);

#endif
