/* What a good engineer writes today: the vendor's library for each stage, and a hand-fused loop or
 * kernel between stages. Nothing in this folder uses Tutti. */
#ifndef TUTTI_BENCH_BASELINE_H
#define TUTTI_BENCH_BASELINE_H

#include "steps/step.h"

#ifdef __cplusplus
extern "C" {
#endif

baseline_maker cpu_monte_carlo, cpu_plain_sum, cpu_bucket, cpu_overlap;
baseline_maker gpu_monte_carlo, gpu_plain_sum, gpu_bucket, gpu_overlap;
baseline_maker cpu_rng_uniform, cpu_rng_normal, cpu_zip_dense, cpu_zip_records, cpu_histogram,
    cpu_scan;
baseline_maker gpu_rng_uniform, gpu_rng_normal, gpu_zip_dense, gpu_zip_records, gpu_histogram,
    gpu_scan;
baseline_maker cpu_spectral, cpu_filter, cpu_fft;
baseline_maker gpu_spectral, gpu_spectral_graph, gpu_filter, gpu_fft;

/* Both sides write their send buffers before each collective on the CPU, as an application would.
 */
void fill_with_ones(float *values, int64_t count);

/* The sum of the first `size` values, and the mean of the `beside` that follow. */
double overlap_result(const float *values, share mine);

/* Prints a message and ends the job. */
__attribute__((noreturn)) void baseline_fail(const char *what, const char *why);

#ifdef __cplusplus
}
#endif

#endif
