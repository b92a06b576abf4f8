#include "support.h"

#include <dlfcn.h>

int rank, ranks;
char doing[200];

void expectation_failed(const char *file, int line, const char *text)
{
    (void)fprintf(stderr, "%s:%d: rank %d expected %s (%s)\n", file, line, rank, text, doing);
    _Exit(1);
}

void *zeros(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    EXPECT(memory);
    return memory;
}

static void *driver;

/* Calls a function of the driver, whose parameters have the given types. */
#define DRIVER(name, parameters, ...)                                                              \
    do {                                                                                           \
        int(*function) parameters;                                                                 \
        void *symbol = dlsym(driver, #name);                                                       \
        EXPECT(symbol);                                                                            \
        memcpy(&function, &symbol, sizeof symbol);                                                 \
        EXPECT(function(__VA_ARGS__) == 0);                                                        \
    } while (0)

void start_gpu(void)
{
    void *context = NULL;
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    EXPECT(driver);
    DRIVER(cuInit, (unsigned), 0);
    DRIVER(cuDevicePrimaryCtxRetain, (void **, int), &context, 0);
    DRIVER(cuCtxSetCurrent, (void *), context);
}

void reset_gpu(void)
{
    DRIVER(cuDevicePrimaryCtxReset_v2, (int), 0);
}

void *gpu_copy_of(const void *host, size_t bytes)
{
    void *gpu = NULL;
    DRIVER(cuMemAlloc_v2, (void **, size_t), &gpu, bytes);
    DRIVER(cuMemcpy, (void *, const void *, size_t), gpu, host, bytes);
    DRIVER(cuStreamSynchronize, (void *), NULL);
    return gpu;
}

void gpu_bring_back(void *host, void *gpu, size_t bytes)
{
    DRIVER(cuMemcpy, (void *, const void *, size_t), host, gpu, bytes);
    DRIVER(cuMemFree_v2, (void *), gpu);
}
