/* A random fill under construction. A distribution is arithmetic on standard variates, in a chain.
 * Philox computes those in the chain, and cuRAND draws them into memory ahead of it. */
#ifndef TT_OPS_RNG_FILL_H
#define TT_OPS_RNG_FILL_H

#include "record/recorder.h"

#include <math.h>

typedef struct tt_fill tt_fill;

typedef struct tt_distribution {
    const char *name;
    tutti_status (*describe)(tt_fill *fill, tt_ref value[2]);
    unsigned families; /* of the types that it can fill */
    const char *types; /* the same in words */
    bool rejects;      /* it takes a varying number of words, which Sobol's points cannot stand */
    bool has_table;    /* which may be gone by the next call, so that is described anew */
} tt_distribution;

struct tt_fill {
    const tt_distribution *distribution;
    double a, b; /* its parameters, */
    int64_t least, most;
    const double *weights;

    tutti_recorder *rec;
    tutti_rng *rng;
    tt_chain *chain;
    const tutti_view *out;
    tutti_type real; /* what `out`'s numbers are computed in */
    int parts;       /* of each element */
    int key;         /* the scalar that has the seed */
    tt_ref position; /* of Philox */
    tt_op draw;      /* of cuRAND */
    bool grouped;    /* in a group of its own */
};

tutti_status tt_fill_submit(tutti_recorder *rec, tutti_rng *rng, const tutti_index *index,
                            const tutti_view *out, tt_fill *fill);

/* Temporaries and huge tables belong to a list, so a lone fill that needs one makes a group. */
tutti_status tt_fill_open_list(tt_fill *fill);

/* Sets a standard variate for each part of the element. A fill takes only one kind. */
tutti_status tt_fill_variates(tt_fill *fill, tt_variate variate, tt_ref value[2]);

/* One of samplers.def. If `a` is none, a word as wide as the value stands in for it. */
tutti_status tt_fill_sample(tt_fill *fill, tt_sampler sampler, tt_ref a, tt_ref b, tt_ref *value);

/* alias.c. The value is a u32 below `count`, in proportion to its weight. */
tutti_status tt_fill_by_weights(tt_fill *fill, const double *weights, int64_t count, tt_ref *value);

enum { TT_MOST_TABLED_MEAN = 256 };

tutti_status tt_fill_by_poisson_table(tt_fill *fill, double mean, tt_ref *value);

/* A larger count has a chance below 1e-30. */
static inline double tt_poisson_limit(double mean)
{
    return mean + 12 * sqrt(mean) + 30;
}

#endif
