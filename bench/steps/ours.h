/* Tutti's side of a case. */
#ifndef TUTTI_BENCH_OURS_H
#define TUTTI_BENCH_OURS_H

#include "cli.h"
#include "steps/cases.h"

#define V TUTTI_VIEW

typedef struct ours ours;

/* Makes the calls of one run. */
typedef void calls(ours *o);

struct ours {
    step step;
    tutti_comm *comm;
    tutti_recorder *rec;
    tutti_rng *rng;
    tutti_program *program;
    tutti_view arrays[8], total; /* the result is the sum of `total` */
    tutti_view temporaries[2];
    int array_count, temporaries_used;
    share mine;
    calls *queue;
    const void *data; /* for `queue` */
};

/* A step that does nothing until it is given its calls. */
ours *start(tutti_comm *comm, share mine);

/* Memory that lasts as long as the step. */
tutti_view array(ours *o, tutti_type type, int64_t count);

/* Has the step make these calls in the way that its share asks for, or else in the usual one. */
step *offer(ours *o, calls *queue, way usual);

/* Calls that run alone can have no temporaries, so they get arrays, the same ones in each run. */
tutti_view temporary(ours *o, tutti_type type, int64_t count);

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
