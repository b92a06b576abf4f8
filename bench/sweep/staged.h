#ifndef TUTTI_BENCH_SWEEP_STAGED_H
#define TUTTI_BENCH_SWEEP_STAGED_H

#include "perf/perf.h"

/* MPI on GPU memory, through pinned host memory: the baseline where NCCL is none. */
library staged_library(void);

#endif
