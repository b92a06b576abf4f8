/* The pairs of an MPI operation and a type that Tutti reduces. */
#ifndef TM_PRELOAD_REDUCTIONS_H
#define TM_PRELOAD_REDUCTIONS_H

#include "preload/datatypes.h"

/* Turns `count` of MPI's elements into Tutti's, which have the same extent, or the other way. */
typedef void tm_conversion(void *to, const void *from, int64_t count);

typedef struct tm_reduction {
    tutti_reduce_kind kind;
    tm_conversion *in, *out; /* either is NULL where copying does it */
} tm_reduction;

/* Returns false if MPI has to do it. A `prefix` reduction is a scan. */
bool tm_reduction_find(MPI_Op op, const tm_datatype *type, bool prefix, tm_reduction *reduction);

#endif
