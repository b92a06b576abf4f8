/* What the CPU baselines of tasks share. */
#ifndef TUTTI_BENCH_CPU_TASK_H
#define TUTTI_BENCH_CPU_TASK_H

#include "baseline/cpu.h"
#include "baseline/task.h"

/* Inlined into a caller that gives a constant stride, as code written for one layout has. */
#define SPECIALISED static inline __attribute__((always_inline))

#define JOINED_(a, b) a##b
#define JOINED(a, b) JOINED_(a, b)

typedef struct worker worker;
typedef void operation(worker *w, const operands *at);

struct worker {
    step step;
    task task;
    operation *one;
    void *own; /* a plan, a generator or a table */
    uint64_t blocks_drawn;
};

static inline void run_slots(step *self)
{
    worker *w = (worker *)self;
    for (int slot = 0; slot < w->task.slots; slot++)
        w->one(w, &w->task.at[slot]);
}

static inline void close_worker(step *self)
{
    free(((worker *)self)->own);
    free(self);
}

static inline worker *start_worker(const task *t, operation *one)
{
    worker *w = allocate(1, sizeof *w);
    *w = (worker){.step = {run_slots, done_already, NULL, close_worker}, .task = *t, .one = one};
    return w;
}

#endif
