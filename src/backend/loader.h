/* Finds the GPU driver, the CUDA backend and cuRAND at run time. It needs no CUDA header. */
#ifndef TT_BACKEND_LOADER_H
#define TT_BACKEND_LOADER_H

#include "backend/module.h"
#include "backend/sequences.h"
#include "topology/placement.h"

typedef struct tt_gpu_survey {
    TT_VECTOR(tt_gpu_id) gpus; /* by ordinal; the caller frees them, even after a failure */
    int chosen;                /* by the application, or -1 */
} tt_gpu_survey;

/* Lists the visible GPUs without making a context on any. It lists none if the settings and the
 * machine mean the CPU. */
tutti_status tt_cuda_survey(const tt_settings *settings, tt_gpu_survey *survey);

/* Opens the CUDA backend on a GPU from the survey. */
tutti_status tt_cuda_open(tt_module_request *request, tt_backend **backend);

/* Loads the cuRAND module on first use. A refusal names the generator that needs it. */
tutti_status tt_curand_load(tutti_rng_kind kind, const tt_curand **curand);

typedef bool tt_pointer_test(const void *address);

/* Tells GPU memory from host memory, or is NULL if this process has not loaded the driver. */
tt_pointer_test *tt_cuda_pointer_test(void);

#endif
