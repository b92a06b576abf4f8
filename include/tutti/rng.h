/* Random fills. A Philox value depends on the seed, the draw and its element's global index or id,
 * and on nothing else: not on the rank count, and not on what the fill is fused with. docs/rng.md
 * has the other generators' rules. No fill gives NaN or an infinity. */
#ifndef TUTTI_RNG_H
#define TUTTI_RNG_H

#include "tutti/recorder.h"

typedef struct tutti_rng tutti_rng;

typedef enum tutti_rng_kind {
    TUTTI_RNG_PHILOX, /* Philox4x32-10. The rest come from cuRAND. */
    TUTTI_RNG_XORWOW, /* These three give each rank a sequence of its own. */
    TUTTI_RNG_MRG32K3A,
    TUTTI_RNG_MTGP32,
    TUTTI_RNG_SOBOL32, /* These four have no seed, so give 0. */
    TUTTI_RNG_SCRAMBLED_SOBOL32,
    TUTTI_RNG_SOBOL64,
    TUTTI_RNG_SCRAMBLED_SOBOL64,
    TUTTI_RNG_KIND_COUNT
} tutti_rng_kind;

/* Makes a generator at draw 0. Every fill that runs, even of no elements, takes the next draw, so
 * give all ranks the same seed and the same fills. Not collective. */
TUTTI_API tutti_status tutti_rng_create(tutti_comm *comm, tutti_rng_kind kind, uint64_t seed,
                                        tutti_rng **rng);

/* Makes a Sobol generator of 1 to 20,000 dimensions. With several, a fill's view has two axes: the
 * dimension, and then the point. */
TUTTI_API tutti_status tutti_rng_create_sobol(tutti_comm *comm, tutti_rng_kind kind, int dimensions,
                                              tutti_rng **rng);

/* Restarts at draw 0 with a new seed, for all fills and replays queued from now on. */
TUTTI_API tutti_status tutti_rng_seed(tutti_rng *rng, uint64_t seed);

/* A generator's position, as bytes that any machine and any later release can read. */
typedef struct tutti_rng_state {
    unsigned char bytes[128];
} tutti_rng_state;

/* The position after all fills and replays queued so far. It does not wait for them. */
TUTTI_API tutti_status tutti_rng_save(tutti_rng *rng, tutti_rng_state *state);

/* Goes on from a state that a generator of the same kind saved. Philox's and Sobol's serve any
 * rank at any rank count. A state that does not fit is refused, and changes nothing. */
TUTTI_API tutti_status tutti_rng_restore(tutti_rng *rng, const tutti_rng_state *state);

/* Frees a generator once no program uses it. NULL is ignored. */
TUTTI_API void tutti_rng_destroy(tutti_rng *rng);

/* Says which global index each element of a fill has. */
typedef struct tutti_index {
    enum { TUTTI_INDEX_RANGE = 1, TUTTI_INDEX_BOX, TUTTI_INDEX_IDS } kind;
    tutti_range range;
    tutti_view ids;
} tutti_index;

/* The elements, in order, have the indices of a range. For Sobol, the range is of points. */
TUTTI_API tutti_index tutti_by_range(tutti_range range);

/* The elements have their indices in the global array in which tutti_view_place put them. A view
 * that was never placed is a whole array, so all ranks draw the same values. */
TUTTI_API tutti_index tutti_by_box(void);

/* Each element has the index in an i64 or u64 view of the fill's shape, so that a particle keeps
 * its noise wherever it lives. Philox only. */
TUTTI_API tutti_index tutti_by_ids(tutti_view ids);

/* Raw words. `out` holds 32- or 64-bit integers. */
TUTTI_API tutti_status tutti_rng_bits(tutti_recorder *rec, tutti_rng *rng, tutti_index index,
                                      tutti_view out);

/* Integers from `least` to `most`, both included, with no bias. `out` holds integers. */
TUTTI_API tutti_status tutti_rng_integer(tutti_recorder *rec, tutti_rng *rng, tutti_index index,
                                         int64_t least, int64_t most, tutti_view out);

/* Uniform values in [low, high), or from cuRAND's generators in (low, high]. Here and down to
 * Cauchy, `out` is f32, f64 or complex, and each part of a complex has the distribution. */
TUTTI_API tutti_status tutti_rng_uniform(tutti_recorder *rec, tutti_rng *rng, tutti_index index,
                                         double low, double high, tutti_view out);

/* Normal values. */
TUTTI_API tutti_status tutti_rng_normal(tutti_recorder *rec, tutti_rng *rng, tutti_index index,
                                        double mean, double deviation, tutti_view out);

/* Values whose logarithms are normal, with this mean and deviation. */
TUTTI_API tutti_status tutti_rng_lognormal(tutti_recorder *rec, tutti_rng *rng, tutti_index index,
                                           double mean, double deviation, tutti_view out);

/* Exponential values, whose mean is 1 / `rate`. */
TUTTI_API tutti_status tutti_rng_exponential(tutti_recorder *rec, tutti_rng *rng, tutti_index index,
                                             double rate, tutti_view out);

/* Cauchy values, half of which lie within `scale` of the median. */
TUTTI_API tutti_status tutti_rng_cauchy(tutti_recorder *rec, tutti_rng *rng, tutti_index index,
                                        double median, double scale, tutti_view out);

/* Gamma values, whose mean is `shape` times `scale`. `out` is f32 or f64. */
TUTTI_API tutti_status tutti_rng_gamma(tutti_recorder *rec, tutti_rng *rng, tutti_index index,
                                       double shape, double scale, tutti_view out);

/* Beta values in [0, 1], whose mean is a / (a + b). `out` is f32 or f64. */
TUTTI_API tutti_status tutti_rng_beta(tutti_recorder *rec, tutti_rng *rng, tutti_index index,
                                      double a, double b, tutti_view out);

/* Poisson counts with a mean of at most 1e15. `out` holds integers, f32 or f64. */
TUTTI_API tutti_status tutti_rng_poisson(tutti_recorder *rec, tutti_rng *rng, tutti_index index,
                                         double mean, tutti_view out);

/* Number k, below `count`, in proportion to weights[k]. The weights are in host memory and are read
 * now; new ones may wait for queued work. `out` holds integers, f32 or f64. */
TUTTI_API tutti_status tutti_rng_discrete(tutti_recorder *rec, tutti_rng *rng, tutti_index index,
                                          const double *weights, int64_t count, tutti_view out);

#ifndef TUTTI_NO_CALL_SITES
#define tutti_rng_bits(rec, ...) tutti_rng_bits(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_rng_uniform(rec, ...) tutti_rng_uniform(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_rng_integer(rec, ...) tutti_rng_integer(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_rng_normal(rec, ...) tutti_rng_normal(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_rng_lognormal(rec, ...) tutti_rng_lognormal(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_rng_exponential(rec, ...) tutti_rng_exponential(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_rng_cauchy(rec, ...) tutti_rng_cauchy(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_rng_gamma(rec, ...) tutti_rng_gamma(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_rng_beta(rec, ...) tutti_rng_beta(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_rng_poisson(rec, ...) tutti_rng_poisson(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_rng_discrete(rec, ...) tutti_rng_discrete(TUTTI_HERE(rec), __VA_ARGS__)
#endif

#endif
