#ifndef TUTTI_BENCH_CASES_H
#define TUTTI_BENCH_CASES_H

#include "steps/step.h"

#include <tutti.h>

typedef struct bench_case {
    const char *name, *unit; /* of its size */
    int64_t gpu_size, cpu_size;
    step *(*ours)(tutti_comm *comm, share share);
    baseline_maker *cpu, *gpu;
    /* What a result should be, and how far off it may be. */
    double (*expected)(share share, double *tolerance);
} bench_case;

/* Each list ends with {0}. */
extern const bench_case whole_cases[], fft3d_cases[], local_cases[];

/* The points whose computing takes about as long as an allreduce of `size` f32. Collective. */
int64_t balance_overlap(tutti_comm *comm, int64_t size);

/* These are given whole rows. */
extern const bench_case row_cases[];

/* Through all the lists. Both return NULL where there is none. */
const bench_case *case_at(int place);
const bench_case *case_named(const char *name);

bool has_rows(const bench_case *which);

/* Completes what was asked for. The size becomes the nearest number of whole rows. */
share share_of(tutti_comm *comm, const bench_case *which, share asked);

#endif
