/* Running a call on Tutti. */
#ifndef TM_PRELOAD_TAKE_H
#define TM_PRELOAD_TAKE_H

#include "preload/call.h"

/* Collective. The sides lie where the engine can reach them. Returns an MPI error code. */
int tm_take(const tm_call *call, tm_engine *engine);

#endif
