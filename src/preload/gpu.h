/* Choosing between a session's host and GPU engines, alike on all its ranks. */
#ifndef TM_PRELOAD_GPU_H
#define TM_PRELOAD_GPU_H

#include "preload/call.h"

/* Collective. `bytes` is what all ranks know of the call's size. Opens the GPU engine if it is
 * chosen for the first time. Returns an MPI error code. */
int tm_gpu_choose(const tm_call *call, int64_t bytes, bool *chosen);

/* Collective. Closes the GPU engine, if there is one. */
tutti_status tm_gpu_close(tm_session *session);

#endif
