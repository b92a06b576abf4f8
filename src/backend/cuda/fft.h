/* FFTs through cuFFT. */
#ifndef TT_BACKEND_CUDA_FFT_H
#define TT_BACKEND_CUDA_FFT_H

#include "backend/cuda/gpu.h"

typedef struct tt_cufft_task tt_cufft_task;

/* After a failure, `*task` may still need freeing. */
tutti_status tt_cufft_prepare(tt_gpu *gpu, const tt_fft *fft, tt_cufft_task **task);
tutti_status tt_cufft_run(tt_gpu *gpu, const tt_cufft_task *task);
void tt_cufft_free(tt_cufft_task *task);

void tt_cufft_forget_plans(tt_gpu *gpu);
void tt_cufft_version(char *text, size_t size);

#endif
