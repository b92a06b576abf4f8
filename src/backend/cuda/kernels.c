/* The kernels that this backend has loaded. */
#include "backend/cuda/queue.h"

/* The list is searched from its end, where each kernel that is found then goes. */
tt_kernel *tt_kernel_find(tt_gpu *gpu, tt_digest key)
{
    tt_kernel **all = gpu->kernels.at;
    for (size_t k = gpu->kernels.count; k-- > 0;) {
        tt_kernel *kernel = all[k];
        if (!tt_digest_equal(kernel->key, key))
            continue;
        for (; k + 1 < gpu->kernels.count; k++)
            all[k] = all[k + 1];
        return all[k] = kernel;
    }
    return NULL;
}

static tutti_status load(const tt_gpu *gpu, const tt_text *source, const char *const *names,
                         tt_kernel *kernel)
{
    tt_binary binary;
    TT_TRY(source->status);
    TT_TRY(tt_compile(tt_text_string(source), gpu->architecture, &binary));
    const tutti_status status = TT_CU(cuModuleLoadData, &kernel->module, binary.bytes);
    free(binary.bytes);
    TT_TRY(status);
    for (int k = 0; names[k]; k++)
        TT_TRY(TT_CU(cuModuleGetFunction, &kernel->function[k], kernel->module, names[k]));
    return TT_CU(cuOccupancyMaxActiveBlocksPerMultiprocessor, &kernel->blocks_per_multiprocessor,
                 kernel->function[0], TT_THREADS, 0);
}

static void unload(tt_kernel *kernel)
{
    if (kernel && kernel->module)
        (void)cuModuleUnload(kernel->module);
    free(kernel);
}

tutti_status tt_kernel_load(tt_gpu *gpu, tt_digest key, tt_text *source, const char *const *names,
                            tt_kernel **loaded)
{
    tt_kernel *kernel = calloc(1, sizeof *kernel);
    tutti_status status = TUTTI_ERR_MEMORY;
    if (kernel)
        status = load(gpu, source, names, kernel);
    else
        (void)tt_out_of_memory("a kernel");
    tt_text_free(source);
    if (status == TUTTI_OK)
        status = tt_push(&gpu->kernels, kernel);
    if (status != TUTTI_OK) {
        unload(kernel);
        return status;
    }
    kernel->key = key;
    *loaded = kernel;
    return TUTTI_OK;
}

tutti_status tt_kernel_launch_with(const tt_gpu *gpu, CUfunction function, tt_grid grid,
                                   void **parameters)
{
    CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value.programmaticStreamSerializationAllowed = 1};
    const CUlaunchConfig config = {(unsigned)grid.blocks,
                                   1,
                                   1,
                                   (unsigned)grid.threads,
                                   1,
                                   1,
                                   (unsigned)grid.shared_bytes,
                                   gpu->queue,
                                   &early,
                                   grid.early && gpu->architecture >= 90 && !gpu->branched};
    tt_gpu_keep_pace(gpu);
    return TT_CU(cuLaunchKernelEx, &config, function, parameters, NULL);
}

void tt_kernels_unload(tt_gpu *gpu)
{
    TT_EACH (kernel, &gpu->kernels)
        unload(*kernel);
    free(gpu->kernels.at);
}
