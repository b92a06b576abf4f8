/* Where an MPI datatype puts its bytes, and packing those that are not side by side. */
#ifndef TM_PRELOAD_DATATYPES_H
#define TM_PRELOAD_DATATYPES_H

#include "core/view.h"

#include <mpi.h>

typedef enum tm_family {
    TM_OPAQUE, /* Tutti can move it, but not reduce it */
    TM_INTEGER,
    TM_REAL,
    TM_COMPLEX,
    TM_BOOL,
    TM_BYTE,
    TM_PAIR /* a value and an int, for MPI_MINLOC and MPI_MAXLOC */
} tm_family;

typedef struct tm_datatype {
    MPI_Datatype handle;
    int64_t size, extent;
    int64_t low, high; /* an element's bytes lie between these offsets */
    bool dense;        /* an array of it is the same in memory as when packed */
    tm_family family;
    tutti_type element; /* unless it is opaque */
} tm_datatype;

/* Functions that return an int return an MPI error code. */
int tm_datatypes_start(void);
void tm_datatypes_end(void);

/* Returns false for a handle that MPI would refuse. */
bool tm_datatype_describe(MPI_Datatype handle, tm_datatype *type);

/* The same for the common predefined types alone, with no call to MPI. */
bool tm_datatype_recall(MPI_Datatype handle, tm_datatype *type);

/* Packs `count` elements at `data` into `packed`, or unpacks them. Both are in host memory. */
int tm_datatype_repack(const tm_datatype *type, void *data, int64_t count, void *packed,
                       bool packing);

#endif
