/* Tutti's side of a case. */
#ifndef TUTTI_BENCH_OURS_H
#define TUTTI_BENCH_OURS_H

#include "cli.h"
#include "steps/cases.h"

#define V TUTTI_VIEW

typedef struct {
    step step;
    tutti_comm *comm;
    tutti_recorder *rec;
    tutti_rng *rng;
    tutti_program *program;
    tutti_view arrays[8], total; /* the result is the sum of `total` */
    int array_count;
    share mine;
} ours;

/* A step that replays its program, unless the caller gives it another `run`. */
ours *start(tutti_comm *comm, share mine);

/* Memory that lasts as long as the step. */
tutti_view array(ours *o, tutti_type type, int64_t count);

/* Ends the recording of the step's program. */
step *finish(ours *o);

double sum_of_total(step *self);

static inline tutti_range range_of(share mine)
{
    return (tutti_range){mine.first, mine.count, mine.size};
}

#ifdef BENCH_CUDA
#define GPU_BASELINE(name) gpu_##name
#else
#define GPU_BASELINE(name) NULL
#endif
#define BASELINES(name) cpu_##name, GPU_BASELINE(name)

#endif
