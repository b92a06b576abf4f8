/* A generator's state. For Philox the host's copy is the true one: backends get it with each run.
 */
#ifndef TT_CORE_GENERATOR_H
#define TT_CORE_GENERATOR_H

#include "tutti/rng.h"

#include <stdbool.h>
#include <stdlib.h>

/* How far one of cuRAND's sequences has come. A pseudo-random one is dealt out to lanes, which take
 * turns, and a turn takes 1, 2 or 4 words, by the kind of value. */
typedef struct tt_position {
    uint64_t offset; /* words in whole rounds of turns, or Sobol's points */
    uint64_t turns;  /* since then */
    uint64_t width;  /* of each of them */
    bool ragged;     /* a round had turns of two widths, so `offset` is only an upper bound */
} tt_position;

struct tutti_rng {
    tutti_rng_kind kind;
    uint64_t seed, draw;
    uint64_t pending; /* its fills in the open group or recording */
    int64_t holders;  /* the caller, and each list of ops that uses it */
    const tutti_recorder *recorder;
    int rank, ranks, dimensions;

    tt_position position;
    void *sequence; /* cuRAND's generator, which is at `position`; or NULL until it is needed */
    void (*close_sequence)(void *sequence);
};

static inline bool tt_rng_is_sobol(tutti_rng_kind kind)
{
    return kind >= TUTTI_RNG_SOBOL32;
}

static inline const char *tt_rng_name(tutti_rng_kind kind)
{
    static const char *const names[TUTTI_RNG_KIND_COUNT] = {
        "Philox",  "XORWOW",           "MRG32k3a", "MTGP32", "Sobol32", "scrambled Sobol32",
        "Sobol64", "scrambled Sobol64"};
    return (unsigned)kind < TUTTI_RNG_KIND_COUNT ? names[kind] : "an unknown generator";
}

static inline void tt_rng_move(tutti_rng *rng, tt_position position)
{
    if (rng->sequence)
        rng->close_sequence(rng->sequence);
    rng->sequence = NULL;
    rng->position = position;
}

static inline void tt_rng_release(tutti_rng *rng)
{
    if (--rng->holders > 0)
        return;
    tt_rng_move(rng, rng->position);
    free(rng);
}

#endif
