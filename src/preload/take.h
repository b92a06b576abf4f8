/* Running a call on Tutti. */
#ifndef TM_PRELOAD_TAKE_H
#define TM_PRELOAD_TAKE_H

#include "preload/call.h"

/* Collective. The sides lie where the engine can reach them. Returns an MPI error code. */
int tm_take(const tm_call *call, tm_engine *engine);

/* Whether a call in host memory needs no packing, and running one that does not. */
bool tm_take_is_plain(const tm_call *call);
int tm_take_plain(const tm_call *call);

#endif
