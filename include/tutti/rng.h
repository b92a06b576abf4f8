/* Random fills. A value depends on the seed, the draw and its element's global index, and on
 * nothing else: not on the rank count, and not on what the fill is fused with. */
#ifndef TUTTI_RNG_H
#define TUTTI_RNG_H

#include "tutti/recorder.h"

typedef struct tutti_rng tutti_rng;

typedef enum tutti_rng_kind { TUTTI_RNG_PHILOX /* Philox4x32-10 */ } tutti_rng_kind;

/* Makes a generator at draw 0. Every fill that runs, even of no elements, takes the next draw, so
 * give all ranks the same seed and the same fills. Not collective. */
TUTTI_API tutti_status tutti_rng_create(tutti_comm *comm, tutti_rng_kind kind, uint64_t seed,
                                        tutti_rng **rng);

/* Restarts at draw 0 with a new seed, for all fills and replays queued from now on. */
TUTTI_API tutti_status tutti_rng_seed(tutti_rng *rng, uint64_t seed);

/* Frees a generator once no program uses it. NULL is ignored. */
TUTTI_API void tutti_rng_destroy(tutti_rng *rng);

/* Says which global index each element of a fill has. */
typedef struct tutti_index {
    enum { TUTTI_INDEX_RANGE = 1, TUTTI_INDEX_BOX } kind;
    tutti_range range;
} tutti_index;

/* The elements, in order, have the indices of a range. */
TUTTI_API tutti_index tutti_by_range(tutti_range range);

/* The elements have their indices in the global array in which tutti_view_place put them. */
TUTTI_API tutti_index tutti_by_box(void);

/* Uniform values in [low, high). `out` is real or complex; each part of a complex is a draw. */
TUTTI_API tutti_status tutti_rng_uniform(tutti_recorder *rec, tutti_rng *rng, tutti_index index,
                                         double low, double high, tutti_view out);

/* Normal values. `out` is real or complex; each part of a complex has this mean and deviation. */
TUTTI_API tutti_status tutti_rng_normal(tutti_recorder *rec, tutti_rng *rng, tutti_index index,
                                        double mean, double deviation, tutti_view out);

#ifndef TUTTI_NO_CALL_SITES
#define tutti_rng_uniform(rec, ...) tutti_rng_uniform(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_rng_normal(rec, ...) tutti_rng_normal(TUTTI_HERE(rec), __VA_ARGS__)
#endif

#endif
