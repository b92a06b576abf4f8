/* A random fill under construction. A distribution is arithmetic on standard variates, in a chain.
 * Philox computes those in the chain, and cuRAND draws them into memory ahead of it. */
#ifndef TT_OPS_RNG_FILL_H
#define TT_OPS_RNG_FILL_H

#include "record/recorder.h"

typedef struct tt_fill tt_fill;

typedef struct tt_distribution {
    const char *name;
    tutti_status (*describe)(tt_fill *fill, tt_ref value[2]);
    unsigned families; /* of the types that it can fill */
    const char *types; /* the same in words */
    bool rejects;      /* it takes a varying number of words, which Sobol's points cannot stand */
    bool has_table;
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
};

tutti_status tt_fill_submit(tutti_recorder *rec, tutti_rng *rng, const tutti_index *index,
                            const tutti_view *out, tt_fill *fill);

/* Sets a standard variate for each part of the element. A fill takes only one kind. */
tutti_status tt_fill_variates(tt_fill *fill, tt_variate variate, tt_ref value[2]);

/* One of samplers.def. If `a` is none, a 64-bit word stands in for it. */
tutti_status tt_fill_sample(tt_fill *fill, tt_sampler sampler, tt_ref a, tt_ref b, tt_ref *value);

/* alias.c. Makes a table of c128 in backend memory, which the open list holds. Entry k has the
 * chance that k is kept, and the number that takes its place if not. */
tutti_status tt_alias_table(tutti_recorder *rec, const double *weights, int64_t count,
                            tutti_view *table);

#endif
