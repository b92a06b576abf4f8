/* Runs lines on the CPU, a tile of them at a time: each chain over the tile, and FFTW between. */
#ifndef TT_BACKEND_CPU_LINES_H
#define TT_BACKEND_CPU_LINES_H

#include "backend/cpu/cpu.h"

typedef struct tt_cpu_lines tt_cpu_lines;

/* `*task` is NULL or has been used before. After a failure, it may still need releasing. */
tutti_status tt_cpu_lines_prepare(tt_cpu *cpu, const tt_lines *lines, tt_cpu_lines **task);
/* As tt_cpu_run_slice. */
bool tt_cpu_lines_run_slice(tt_cpu_lines *task, bool first);

/* Lets go of its plans, and keeps its memory. */
void tt_cpu_lines_release(tt_cpu_lines *task);
void tt_cpu_lines_free(tt_cpu_lines *task);

#endif
