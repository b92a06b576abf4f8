/* Deciding who runs a call. */
#ifndef TM_PRELOAD_INTERCEPT_H
#define TM_PRELOAD_INTERCEPT_H

#include "preload/call.h"

/* The short way, for a call on predefined types in host memory that needs no packing and no vote.
 * Returns false, having done nothing, for any other. */
bool tm_intercept_plain(const tm_arguments *arguments, int *code);

/* Returns true if the call is over, with its result in `code`. Otherwise the caller gives it to
 * MPI, with the addresses from tm_address_for_mpi, and then gives MPI's result to tm_passed. */
bool tm_intercept(tm_call *call, const tm_arguments *arguments, int *code);

static inline void *tm_address_for_mpi(const tm_side *side, const void *argument)
{
    return side->mirror ? side->base : tt_advance(argument, 0);
}

int tm_passed(tm_call *call, int code);

#endif
