/* What npb-ft shares with its baseline. */
#ifndef TUTTI_BENCH_NPB_FT_H
#define TUTTI_BENCH_NPB_FT_H

#include "npb-ft-classes.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { FT_POINTS = 1024 }; /* in a checksum */

/* 5^(13 n) modulo 2^64. */
static inline uint64_t ft_leap(uint64_t n)
{
    uint64_t power = 1;
    for (uint64_t square = 1220703125; n; n /= 2, square *= square)
        power *= n % 2 ? square : 1;
    return power;
}

/* Fills in a checksum for each iteration, and returns the seconds that the benchmark counts. */
typedef double ft_solver(const ft_class *problem, double (*sums)[2]);

ft_solver gpu_npb_ft;

#ifdef __cplusplus
}
#endif

#endif
