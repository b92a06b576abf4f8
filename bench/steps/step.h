/* A case of tutti-bench is one piece of work done two ways: with Tutti, and by a baseline that uses
 * nothing of Tutti's. */
#ifndef TUTTI_BENCH_STEP_H
#define TUTTI_BENCH_STEP_H

#include <stdint.h>

/* One way. An implementation starts its own struct with this. */
typedef struct step {
    void (*run)(struct step *step); /* may only queue the work */
    void (*wait)(struct step *step);
    double (*result)(struct step *step); /* a number by which to check the last run; collective */
    void (*close)(struct step *step);
} step;

/* This rank's part of the work. */
typedef struct share {
    int64_t size; /* over all ranks */
    int64_t first, count;
    int rank, ranks;
} share;

typedef step *baseline_maker(share share);

/* Every case draws from this seed, so both ways can be checked against one expectation. */
enum { BENCH_SEED = 2027, BUCKET_OPS = 64 };

/* The buffers of a bucket lie apart, as separate arrays do. The gaps of the result stay zero. */
static inline int64_t bucket_pitch(int64_t each)
{
    return each + 64;
}

#endif
