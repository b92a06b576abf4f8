/* A stand-in for libcuda.so.1, so that staging is tested with no GPU. Its addresses fault when the
 * host touches them: an allocation's bytes really lie in the mapping's second half. */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NO_CONTEXT = 201, MOST_ALLOCATIONS = 8, PAGE = 4096 };

static struct allocation {
    char *base;
    size_t bytes, half;
} allocations[MOST_ALLOCATIONS];
static char primary;
static _Thread_local void *current;

static struct allocation *find(const void *address)
{
    for (struct allocation *a = allocations; a < allocations + MOST_ALLOCATIONS; a++)
        if ((uintptr_t)address - (uintptr_t)a->base < a->bytes)
            return a;
    return NULL;
}

/* NULL if the bytes run past the end of an allocation. */
static char *reach(const void *address, size_t bytes)
{
    const struct allocation *a = find(address);
    char *start = (char *)address;
    return !a ? start : start + bytes <= a->base + a->bytes ? start + a->half : NULL;
}

int cuMemAlloc_v2(void **address, size_t bytes)
{
    const size_t half = (bytes / PAGE + 1) * PAGE;
    for (struct allocation *a = allocations; a < allocations + MOST_ALLOCATIONS; a++)
        if (!a->bytes) {
            char *base = mmap(NULL, 2 * half, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            *a = (struct allocation){*address = base, bytes, half};
            return base == MAP_FAILED || mprotect(base + half, half, PROT_READ | PROT_WRITE)
                       ? OUT_OF_MEMORY
                       : 0;
        }
    return OUT_OF_MEMORY;
}

int cuMemFree_v2(void *address)
{
    struct allocation *a = find(address);
    if (!a)
        return INVALID_VALUE;
    a->bytes = 0;
    return munmap(a->base, 2 * a->half);
}

int cuMemcpy(void *to, const void *from, size_t bytes)
{
    to = reach(to, bytes);
    from = reach(from, bytes);
    if (!to || !from || !current)
        return current ? INVALID_VALUE : NO_CONTEXT;
    memcpy(to, from, bytes);
    return 0;
}

typedef struct {
    struct {
        size_t x, y;
        int memory_type;
        char *host, *device, *array;
        size_t pitch;
    } from, to;
    size_t bytes, rows;
} copy_2d;

int cuMemcpy2DUnaligned_v2(const copy_2d *c)
{
    int code = 0;
    for (size_t row = 0; row < c->rows && code == 0; row++)
        code = cuMemcpy(c->to.device + row * c->to.pitch, c->from.device + row * c->from.pitch,
                        c->bytes);
    return code;
}

int cuPointerGetAttributes(unsigned count, const int *attributes, void **values,
                           const void *address)
{
    enum { CONTEXT = 1, MEMORY_TYPE = 2, DEVICE_MEMORY = 2 };
    const bool found = find(address) != NULL;
    for (unsigned k = 0; k < count; k++)
        if (attributes[k] == CONTEXT)
            *(void **)values[k] = found ? &primary : NULL;
        else
            *(int *)values[k] = found && attributes[k] == MEMORY_TYPE ? DEVICE_MEMORY : 0;
    return 0;
}

/* Each of these does one assignment, and succeeds. */
#define SIMPLE(name, effect, ...)                                                                  \
    int name(__VA_ARGS__)                                                                          \
    {                                                                                              \
        effect;                                                                                    \
        return 0;                                                                                  \
    }
SIMPLE(cuInit, (void)flags, unsigned flags)
SIMPLE(cuCtxGetCurrent, *context = current, void **context)
SIMPLE(cuCtxSetCurrent, current = context, void *context)
SIMPLE(cuCtxGetDevice, *device = 0, int *device)
SIMPLE(cuCtxGetId, *id = context == &primary, void *context, unsigned long long *id)
SIMPLE(cuDevicePrimaryCtxGetState, (*flags = 0, *on = !device), int device, unsigned *flags,
       int *on)
SIMPLE(cuDevicePrimaryCtxRetain, *context = device ? NULL : &primary, void **context, int device)
SIMPLE(cuDevicePrimaryCtxRelease_v2, (void)device, int device)
SIMPLE(cuMemHostRegister_v2, ((void)memory, (void)bytes, (void)flags), void *memory, size_t bytes,
       unsigned flags)
SIMPLE(cuStreamSynchronize, (void)stream, void *stream)
SIMPLE(cuGetErrorString, *text = code ? "refused" : "no error", int code, const char **text)
