/* The CPU backend. It is always open: under CUDA too, ranks agree through its memory. */
#ifndef TT_BACKEND_CPU_CPU_H
#define TT_BACKEND_CPU_CPU_H

#include "backend/arena.h"
#include "backend/cpu/loops.h"

typedef struct tt_cpu_fft tt_cpu_fft;
typedef struct tt_fftw_plan tt_fftw_plan;

typedef struct tt_cpu {
    tt_backend base;
    tt_arena arena;
    tt_loops loops;
    tt_fault fault;
    tt_task *spare; /* the last lone task, whose memory the next one takes over */
    TT_VECTOR(tt_fftw_plan *) plans;
    bool (*on_device)(const void *address); /* NULL if the process has no GPU driver */
} tt_cpu;

tutti_status tt_cpu_open(tt_cpu **cpu);

void tt_cpu_combine(const tt_cpu *cpu, const tt_combine *combine);

void tt_cpu_copy_view(const tt_view_copy *copy);

#endif
