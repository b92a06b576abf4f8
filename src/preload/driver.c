#include "preload/driver.h"

#include "preload/process.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* From the driver's ABI, so that this builds with no toolkit. */
enum { CONTEXT = 1, MEMORY_TYPE = 2, IS_MANAGED = 8, DEVICE_ORDINAL = 9 };
enum { DEVICE_MEMORY = 2, UNIFIED_MEMORY = 4 };
enum { FOR_ALL_CONTEXTS = 1 };

typedef struct {
    size_t x, y;
    int memory_type;
    const void *host, *device, *array;
    size_t pitch;
} copy_end;

typedef struct {
    copy_end from, to;
    size_t bytes, rows;
} copy_2d;

#define EACH_FUNCTION(X)                                                                           \
    X(cuPointerGetAttributes, unsigned, int *, void **, const void *)                              \
    X(cuCtxGetCurrent, void **)                                                                    \
    X(cuCtxSetCurrent, void *)                                                                     \
    X(cuCtxGetDevice, int *)                                                                       \
    X(cuDevicePrimaryCtxGetState, int, unsigned *, int *)                                          \
    X(cuDevicePrimaryCtxRetain, void **, int)                                                      \
    X(cuDevicePrimaryCtxRelease_v2, int)                                                           \
    X(cuMemHostRegister_v2, void *, size_t, unsigned)                                              \
    X(cuMemcpy, void *, const void *, size_t)                                                      \
    X(cuMemcpy2DUnaligned_v2, const copy_2d *)                                                     \
    X(cuStreamSynchronize, void *)                                                                 \
    X(cuGetErrorString, int, const char **)

static struct {
#define DECLARE(name, ...) int (*name)(__VA_ARGS__);
    EACH_FUNCTION(DECLARE)
    int (*cuCtxGetId)(void *, unsigned long long *); /* NULL before CUDA 12 */
} driver;

static atomic_bool loaded;
static atomic_ullong loads_seen;

/* ISO C has no cast from dlsym's pointer to a function's. */
static bool bind_function(void *library, const char *name, void *function)
{
    void *symbol = dlsym(library, name);
    return *(void **)memcpy(function, &symbol, sizeof symbol) != NULL;
}

static int read_loads(struct dl_phdr_info *info, size_t size, void *loads)
{
    (void)size;
    *(unsigned long long *)loads = info->dlpi_adds;
    return 1;
}

static void look_for_driver(unsigned long long loads)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    void *library = loaded ? NULL : dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (library) {
        bool complete = true;
        (void)bind_function(library, "cuCtxGetId", &driver.cuCtxGetId);
#define BIND(name, ...) complete &= bind_function(library, #name, &driver.name);
        EACH_FUNCTION(BIND)
        loaded = complete;
    }
    loads_seen = loads;
    pthread_mutex_unlock(&lock);
}

/* Asking for a library by name searches the disk, so that waits until one has been loaded. */
__attribute__((noinline)) bool tm_driver_is_loaded(void)
{
    unsigned long long loads = 0;
    if (loaded)
        return true;
    (void)dl_iterate_phdr(read_loads, &loads);
    if (loads != loads_seen)
        look_for_driver(loads);
    return loaded;
}

/* The loader adds each library to the end of its list. This one was last, and is kept loaded. */
static void *last_library;
static const struct link_map *last_link;

static int read_name(struct dl_phdr_info *info, size_t size, void *name)
{
    (void)size;
    (void)snprintf(name, PATH_MAX, "%s", info->dlpi_name);
    return 0;
}

void tm_driver_watch(void)
{
    char name[PATH_MAX] = "";
    struct link_map *link = NULL;
    (void)dl_iterate_phdr(read_name, name);
    last_library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    if (last_library && dlinfo(last_library, RTLD_DI_LINKMAP, &link) == 0 && !tm_driver_is_loaded())
        last_link = link;
}

void tm_driver_unwatch(void)
{
    last_link = NULL;
    if (last_library)
        (void)dlclose(last_library);
}

bool tm_driver_is_absent(void)
{
    return (last_link && !__atomic_load_n(&last_link->l_next, __ATOMIC_RELAXED)) ||
           !tm_driver_is_loaded();
}

bool tm_driver_is_possible(void)
{
    return tm_driver_is_loaded() || access("/dev/nvidiactl", F_OK) == 0 ||
           access("/dev/dxg", F_OK) == 0;
}

tm_place tm_driver_locate(const void *address)
{
    unsigned type = 0, managed = 0;
    tm_place place = {-1, NULL};
    const int code = driver.cuPointerGetAttributes(
        4, (int[]){MEMORY_TYPE, IS_MANAGED, DEVICE_ORDINAL, CONTEXT},
        (void *[]){&type, &managed, &place.device, &place.context}, address);
    return code == 0 && type == DEVICE_MEMORY && !managed ? place : (tm_place){-1, NULL};
}

tm_place tm_driver_current(void)
{
    tm_place place = {-1, NULL};
    if (driver.cuCtxGetCurrent(&place.context) == 0 && place.context)
        (void)driver.cuCtxGetDevice(&place.device);
    return place;
}

void tm_driver_make_current(tm_place place)
{
    (void)driver.cuCtxSetCurrent(place.context);
}

uint64_t tm_driver_primary_id(tm_place place)
{
    unsigned flags = 0;
    int running = 0;
    void *primary = NULL;
    unsigned long long id = 0;
    if (!driver.cuCtxGetId || driver.cuDevicePrimaryCtxGetState(place.device, &flags, &running) ||
        !running || driver.cuDevicePrimaryCtxRetain(&primary, place.device))
        return 0;
    const bool known =
        (!place.context || place.context == primary) && driver.cuCtxGetId(primary, &id) == 0;
    (void)driver.cuDevicePrimaryCtxRelease_v2(place.device);
    return known ? id + 1 : 0;
}

typedef int errand(const tm_rows *rows);

static int pin(const tm_rows *memory)
{
    return driver.cuMemHostRegister_v2(memory->to, (size_t)memory->bytes, FOR_ALL_CONTEXTS);
}

static int copy(const tm_rows *rows)
{
    const tm_rows r = *rows;
    int code = 0;
    if (r.rows > 1 && r.pitch < INT_MAX)
        code = driver.cuMemcpy2DUnaligned_v2(
            &(copy_2d){{.memory_type = UNIFIED_MEMORY, .device = r.from, .pitch = (size_t)r.pitch},
                       {.memory_type = UNIFIED_MEMORY, .device = r.to, .pitch = (size_t)r.pitch},
                       (size_t)r.bytes,
                       (size_t)r.rows});
    else
        for (int64_t row = 0; row < r.rows && code == 0; row++)
            code = driver.cuMemcpy(tt_advance(r.to, row * r.pitch),
                                   tt_advance(r.from, row * r.pitch), (size_t)r.bytes);
    /* A copy from pageable memory returns before its data has reached the GPU. */
    return code || r.to_host ? code : driver.cuStreamSynchronize(NULL);
}

static int run_at(tm_place place, errand *run, const tm_rows *rows)
{
    const tm_place callers = tm_driver_current();
    const bool borrowed = !place.context;
    int code = borrowed ? driver.cuDevicePrimaryCtxRetain(&place.context, place.device) : 0;
    if (code == 0) {
        tm_driver_make_current(place);
        code = run(rows);
        tm_driver_make_current(callers);
        if (borrowed)
            (void)driver.cuDevicePrimaryCtxRelease_v2(place.device);
    }
    return code;
}

void tm_driver_pin(tm_place place, void *memory, int64_t bytes)
{
    (void)run_at(place, pin, &(tm_rows){.to = memory, .bytes = bytes});
}

int tm_driver_copy(tm_place place, tm_rows rows)
{
    const int code = run_at(place, copy, &rows);
    if (code == 0)
        return MPI_SUCCESS;
    const char *text = "an unknown error";
    (void)driver.cuGetErrorString(code, &text);
    return tm_fail(MPI_ERR_BUFFER,
                   "cannot copy %lld bytes between the host and GPU %d: %s (CUDA error %d); a "
                   "buffer and its datatype must lie within one allocation",
                   (long long)rows.bytes, place.device, text, code);
}
