/* A call of an MPI collective: its arguments, and the memory that they describe on this rank. */
#ifndef TM_PRELOAD_CALL_H
#define TM_PRELOAD_CALL_H

#include "preload/communicators.h"
#include "preload/driver.h"
#include "preload/reductions.h"

typedef enum tm_collective {
#define TM_COLLECTIVE(id, ...) TM_##id,
#include "preload/collectives.def"
#undef TM_COLLECTIVE
    TM_COLLECTIVE_COUNT
} tm_collective;

/* Which ranks use a buffer, and whether it has a block for each rank. */
typedef enum tm_role { TM_UNUSED, TM_ONE = 1, TM_BLOCKS = 2, TM_AT_ROOT = 4 } tm_role;

typedef struct tm_collective_info {
    const char *name, *site;
    unsigned send, recv; /* roles */
    bool reduces;
    bool pairwise; /* a count is known only to the two ranks that it concerns */
} tm_collective_info;

extern const tm_collective_info tm_collectives[TM_COLLECTIVE_COUNT];

/* One buffer's arguments. A v-form has `counts`, and all but MPI_Reduce_scatter `displacements`. */
typedef struct tm_buffer {
    const void *base;
    MPI_Datatype type;
    int64_t count;
    const void *counts, *displacements;
} tm_buffer;

typedef struct tm_arguments {
    tm_collective collective;
    bool large; /* the tables are of MPI_Count and MPI_Aint, and not of int */
    MPI_Comm comm;
    MPI_Op op;
    int root;
    tm_buffer send, recv;
} tm_arguments;

/* A buffer as runs of elements: one for each block of a v-form, and else one for them all. */
typedef struct tm_side {
    bool read, written; /* neither, if this rank does not use it; then the rest is not set */
    bool blocks;
    int runs;
    void *base;
    tm_datatype type;
    int64_t count;            /* of all runs */
    int64_t *counts, *starts; /* of a v-form's runs; a start is in bytes from `base` */
    int64_t low, high;        /* all its bytes lie between these offsets from `base` */
    tm_place place;
    void *mirror; /* if not NULL, `base` has been moved to this copy in host memory */
    void *original;
} tm_side;

typedef struct tm_call {
    const tm_arguments *arguments;
    const tm_collective_info *info;
    tm_communicator *communicator;
    tm_side send, recv;
    tm_reduction reduction;
    bool plain;   /* it can be described only if its types are predefined */
    double start; /* in seconds, for the statistics */
} tm_call;

static inline bool tm_side_is_used(const tm_side *side)
{
    return side->read || side->written;
}

static inline bool tm_side_has_bytes(const tm_side *side)
{
    return tm_side_is_used(side) && side->high > side->low;
}

static inline bool tm_side_is_on_gpu(const tm_side *side)
{
    return tm_side_has_bytes(side) && side->place.device >= 0 && !side->mirror;
}

static inline int64_t tm_side_bytes(const tm_side *side)
{
    return tm_side_is_used(side) ? side->count * side->type.size : 0;
}

static inline int64_t tm_run_count(const tm_side *side, int run)
{
    return side->counts ? side->counts[run] : side->count;
}

static inline int64_t tm_run_start(const tm_side *side, int run)
{
    return side->counts ? side->starts[run] : 0;
}

/* Fills in the sides. Returns false for arguments that MPI should see and refuse. */
bool tm_call_describe(tm_call *call);

#endif
