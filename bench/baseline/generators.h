/* cuRAND's generators, which run on the host or the GPU. */
#ifndef TUTTI_BENCH_GENERATORS_H
#define TUTTI_BENCH_GENERATORS_H

#include "baseline/task.h"

#include <curand.h>

static inline void check_curand(curandStatus_t status)
{
    if (status != CURAND_STATUS_SUCCESS)
        baseline_fail("cuRAND", "it returned an error");
}

static inline curandRngType_t generator_of(task_kind kind)
{
    return kind == TASK_XORWOW     ? CURAND_RNG_PSEUDO_XORWOW
           : kind == TASK_MRG32K3A ? CURAND_RNG_PSEUDO_MRG32K3A
           : kind == TASK_MTGP32   ? CURAND_RNG_PSEUDO_MTGP32
           : kind == TASK_SOBOL64  ? CURAND_RNG_QUASI_SOBOL64
                                   : CURAND_RNG_PSEUDO_PHILOX4_32_10;
}

static inline void generate_uniform(curandGenerator_t generator, const task *t, void *z)
{
    check_curand(t->type == F32
                     ? curandGenerateUniform(generator, (float *)z, (size_t)t->count)
                     : curandGenerateUniformDouble(generator, (double *)z, (size_t)t->count));
}

#endif
