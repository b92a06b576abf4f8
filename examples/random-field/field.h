/* Makes a Gaussian random field in a periodic cube, and measures its spectrum. */
#ifndef RANDOM_FIELD_FIELD_H
#define RANDOM_FIELD_FIELD_H

#include "table.h"

#include <tutti.h>

#include <math.h>

typedef struct recipe {
    int64_t grid; /* points along a side */
    double box;   /* the length of a side, in the unit of 1 / k */
    uint64_t seed;
} recipe;

static inline double fundamental_k(recipe r)
{
    return 2 * M_PI / r.box;
}

/* The largest squared length of a wave vector, in fundamentals. */
static inline int64_t most_squared(recipe r)
{
    return 3 * (r.grid / 2) * (r.grid / 2);
}

/* Means over the modes whose |k| rounds to one multiple of the fundamental. */
typedef struct shell {
    double k, measured, input;
    double error; /* the standard deviation of `measured` from seed to seed */
    int64_t modes;
} shell;

/* The caller frees both arrays. */
typedef struct field {
    tutti_box box;
    double *values; /* of this rank's box, in host memory */
    shell *shells;
    int64_t shell_count;
} field;

/* Collective. */
field field_make(tutti_comm *comm, recipe r, const table *spectrum);

#endif
