/* Choosing between a session's host and GPU engines, alike on all its ranks. */
#ifndef TM_PRELOAD_GPU_H
#define TM_PRELOAD_GPU_H

#include "preload/call.h"

/* `bytes` is what all ranks know of the call's size. A call that is taken has a vote if one is due,
 * and else skips it and runs on the host. */
bool tm_gpu_is_vote_due(const tm_call *call, int64_t bytes);
void tm_gpu_skip_vote(const tm_call *call, int64_t bytes);

/* Collective. Opens the GPU engine if it is chosen for the first time. Returns an MPI error code.
 */
int tm_gpu_vote(const tm_call *call, bool *chosen);

/* Collective. Closes the GPU engine, if there is one. */
tutti_status tm_gpu_close(tm_session *session);

#endif
