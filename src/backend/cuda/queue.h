/* What the module's other files need of the queue. */
#ifndef TT_BACKEND_CUDA_QUEUE_H
#define TT_BACKEND_CUDA_QUEUE_H

#include "backend/cuda/gpu.h"

/* Comes before each piece of work, so that a wait can tell a long queue from one that is stuck. */
void tt_gpu_keep_pace(const tt_gpu *gpu);

/* A stream beside the queue. Those that are `urgent` carry communication. */
tutti_status tt_gpu_make_stream(bool urgent, CUstream *stream);

#endif
