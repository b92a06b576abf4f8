/* A case of tutti-bench is one piece of work done two ways: with Tutti, and by a baseline that uses
 * nothing of Tutti's. */
#ifndef TUTTI_BENCH_STEP_H
#define TUTTI_BENCH_STEP_H

#include <stdbool.h>
#include <stdint.h>

/* One side. An implementation starts its own struct with this. */
typedef struct step {
    void (*run)(struct step *step); /* may only queue the work */
    void (*wait)(struct step *step);
    double (*result)(struct step *step); /* a number by which to check the last run; collective */
    void (*close)(struct step *step);
} step;

/* How Tutti is called. */
typedef enum way { USUAL_WAY, ALONE, GROUPED, RECORDED, PRELOADED, WAYS } way;

/* This rank's part of the work. */
typedef struct share {
    int64_t size; /* over all ranks */
    int64_t first, count;
    int rank, ranks;
    int64_t length; /* of a row, or 1 in a case that has none; it divides the three above */
    int64_t beside; /* in `overlap`, the points that each rank computes */
    bool f64;       /* whether rows are in double precision */
    /* Of a distributed FFT: its two or three extents, or zeros for a grid that follows from the
     * size; whether it is in single precision; and whether its spectrum is not transposed. */
    int64_t grid[3];
    bool single, natural;
    enum way way;
} share;

typedef step *baseline_maker(share share);

/* Every case draws from this seed, so both ways can be checked against one expectation. */
enum { BENCH_SEED = 2027, BUCKET_OPS = 64, HISTOGRAM_BINS = 256 };

#ifdef __CUDACC__
#define BENCH_SHARED static inline __host__ __device__
#else
#define BENCH_SHARED static inline
#endif

/* Scrambled input below `period`. BENCH_PATTERN is the same as a zip. */
#define BENCH_PATTERN "(u32(index) * 2654435761 >> 16) % period"
BENCH_SHARED int bench_pattern(int64_t index, int period)
{
    return (int)(((uint32_t)index * 2654435761U >> 16) % (uint32_t)period);
}

typedef struct particle {
    float x, y, z, vx, vy, vz, charge;
    int32_t id;
} particle;

typedef struct push_field {
    float ex, ey, ez, dt;
} push_field;

static const push_field bench_field = {1, 2, 4, 0.5F};

BENCH_SHARED void push_particle(particle *p, push_field f)
{
    p->vx += p->charge * f.dt * f.ex;
    p->vy += p->charge * f.dt * f.ey;
    p->vz += p->charge * f.dt * f.ez;
    p->x += p->vx * f.dt;
    p->y += p->vy * f.dt;
    p->z += p->vz * f.dt;
}

/* The buffers of a bucket lie apart, as separate arrays do. The gaps of the result stay zero. */
static inline int64_t bucket_pitch(int64_t each)
{
    return each + 64;
}

#endif
