/* One measured FFTW plan for the whole batch. Planning overwrites the arrays. */
#include "baseline/cpu_task.h"

#include <fftw3.h>

#define PRECISION(fftw)                                                                            \
    static void *plan_##fftw(const task *t, const transform_layout *l, const int *n,               \
                             int embed[2][3])                                                      \
    {                                                                                              \
        return t->type >= C64        ? fftw##_plan_many_dft(MANY, FFTW_FORWARD, FFTW_MEASURE)      \
               : t->kind == TASK_FFT ? fftw##_plan_many_dft_r2c(MANY, FFTW_MEASURE)                \
                                     : fftw##_plan_many_dft_c2r(MANY, FFTW_MEASURE);               \
    }                                                                                              \
    static void run_##fftw(worker *w, const operands *at)                                          \
    {                                                                                              \
        if (w->task.type >= C64)                                                                   \
            fftw##_execute_dft(w->own, at->x, at->z);                                              \
        else if (w->task.kind == TASK_FFT)                                                         \
            fftw##_execute_dft_r2c(w->own, at->x, at->z);                                          \
        else                                                                                       \
            fftw##_execute_dft_c2r(w->own, at->x, at->z);                                          \
    }                                                                                              \
    static void close_##fftw(step *self)                                                           \
    {                                                                                              \
        fftw##_destroy_plan(((worker *)self)->own);                                                \
        free(self);                                                                                \
    }
#define SIDE(side) embed[side], (int)l->stride[side], (int)l->distance[side]
#define MANY l->rank, n, (int)l->batch, t->at->x, SIDE(0), t->at->z, SIDE(1)
PRECISION(fftw)
PRECISION(fftwf)

step *cpu_transform(const task *t)
{
    const bool single = t->type == F32 || t->type == C64;
    const transform_layout l = layout_of_transform(t);
    int n[3], embed[2][3];
    for (int a = 0; a < 3; a++) {
        n[a] = (int)l.n[a];
        embed[0][a] = (int)l.embed[0][a];
        embed[1][a] = (int)l.embed[1][a];
    }
    worker *w = start_worker(t, single ? run_fftwf : run_fftw);
    w->step.close = single ? close_fftwf : close_fftw;
    w->own = (single ? plan_fftwf : plan_fftw)(t, &l, n, embed);
    if (!w->own)
        baseline_fail("FFTW", "it has no plan for this transform");
    return &w->step;
}

void forget_fftw_wisdom(void)
{
    fftw_forget_wisdom();
    fftwf_forget_wisdom();
}
