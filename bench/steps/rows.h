/* The data of the cases that transform rows, and the checks of what they store. Both ways use
 * these, on host memory. A row has `length` complex points, in f32 or f64. */
#ifndef TUTTI_BENCH_ROWS_H
#define TUTTI_BENCH_ROWS_H

#include "steps/step.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

static inline size_t real_size(share mine)
{
    return mine.f64 ? sizeof(double) : sizeof(float);
}

/* These two return memory for the caller to free. The filter has one real number for each point of
 * a row, and includes the division by their number. */
void *rows_input(share mine);
void *rows_filter(share mine);

/* Returns the worst error in this rank's output, as a fraction of what is allowed. Collective. */
typedef double rows_check(share mine, const void *output, double energy);

/* For filtered noise, the filtered input, and the input's transform, which has no energy to check.
 */
rows_check check_spectral, check_filter, check_fft;

#ifdef __cplusplus
}
#endif

#endif
