/* A generator's state. The host's copy is the true one: backends get it with each run. */
#ifndef TT_CORE_GENERATOR_H
#define TT_CORE_GENERATOR_H

#include "tutti/rng.h"

#include <stdlib.h>

struct tutti_rng {
    uint64_t seed, draw;
    uint64_t pending; /* its fills in the open group or recording */
    int64_t holders;  /* the caller, and each list of ops that uses it */
    const tutti_recorder *recorder;
};

static inline void tt_rng_release(tutti_rng *rng)
{
    if (--rng->holders == 0)
        free(rng);
}

#endif
