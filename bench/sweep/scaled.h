#ifndef TUTTI_BENCH_SWEEP_SCALED_H
#define TUTTI_BENCH_SWEEP_SCALED_H

#include "perf/perf.h"

/* Of a pre-multiplied sum. */
enum { FACTOR = 2 };

/* MPI, with a loop after the sum for an average, and one before it for a pre-multiplied sum. */
library scaled_library(void);

#endif
