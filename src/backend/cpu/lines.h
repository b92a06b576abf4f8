/* Runs lines on the CPU, a tile of them at a time: each chain over the tile, and FFTs between. */
#ifndef TT_BACKEND_CPU_LINES_H
#define TT_BACKEND_CPU_LINES_H

#include "backend/cpu/cpu.h"

typedef struct tt_cpu_lines tt_cpu_lines;

/* `*task` is NULL or has been used before. After a failure, it may still need releasing. */
tutti_status tt_cpu_lines_prepare(tt_cpu *cpu, const tt_lines *lines, tt_cpu_lines **task);
/* As tt_cpu_run_slice. */
bool tt_cpu_lines_run_slice(tt_cpu_lines *task, bool first);

/* lines_joint.c. Runs two passes plane by plane, so that the second finds in a cache what the first
 * has left. Returns false, having done nothing, if that would change a result or gain nothing. */
bool tt_cpu_lines_run_pair(tt_cpu_lines *first, tt_cpu_lines *second);

/* Has the lines load `count` blocks of `bytes`, which lie end to end from `start` as far as they
 * know, from other `places`. Returns false if they use that memory in any other way. */
bool tt_cpu_lines_divert(tt_cpu_lines *task, const char *start, int64_t bytes, char *const *places,
                         int count);
void tt_cpu_lines_end_diversion(tt_cpu_lines *task);

/* Lets go of its plans, and keeps its memory. */
void tt_cpu_lines_release(tt_cpu_lines *task);
void tt_cpu_lines_free(tt_cpu_lines *task);

#endif
