#include "refuse.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <hwloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* The allocators run before any sanitizer has started. */
#define BARE __attribute__((no_sanitize("address", "thread", "undefined")))

enum { CALLERS = 2, MOST_PLACES = 4096 };

typedef struct {
    void *frame[1 + CALLERS];
} place;

static atomic_bool is_armed;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static place places[MOST_PLACES];
static atomic_int place_count;
static const char *library_name = "libtutti";
static int places_spared;

void confine_refusals(const char *library, int spared)
{
    library_name = library;
    places_spared = spared;
}

bool arm_refusal(bool armed)
{
    (void)backtrace(&(void *){NULL}, 1); /* its first call allocates */
    return atomic_exchange(&is_armed, armed);
}

int places_refused(void)
{
    return place_count;
}

static void log_place(const place *refused)
{
    const char *path = getenv("REFUSAL_LOG");
    FILE *file = path ? fopen(path, "a") : NULL;
    Dl_info about;
    if (!file)
        return;
    for (int k = 0; k < 2 && dladdr(refused->frame[k], &about); k++)
        (void)fprintf(file, "%s %tx\n", about.dli_fname,
                      (char *)refused->frame[k] - (char *)about.dli_fbase);
    (void)fclose(file);
}

static bool takes_refusal(const void *caller)
{
    Dl_info about;
    void *frames[12 + CALLERS] = {0};
    place found = {0};
    if (!dladdr(caller, &about) || !strstr(about.dli_fname, library_name))
        return false;
    for (int k = backtrace(frames, 12); k-- > 0;)
        if (frames[k] == caller)
            memcpy(&found, frames + k, sizeof found);
    pthread_mutex_lock(&lock);
    bool is_new = place_count < MOST_PLACES;
    for (int k = 0; k < place_count && is_new; k++)
        is_new = memcmp(&places[k], &found, sizeof found) != 0;
    const bool spared = place_count < places_spared,
               refused = is_new && !spared && atomic_exchange(&is_armed, false);
    if (refused || (is_new && spared))
        places[place_count++] = found;
    pthread_mutex_unlock(&lock);
    if (refused)
        log_place(&found);
    return refused;
}

BARE static bool refuses(const void *caller)
{
    static _Thread_local bool inside;
    if (!is_armed || inside)
        return false;
    inside = true;
    const bool refused = takes_refusal(caller);
    inside = false;
    errno = refused ? ENOMEM : errno;
    return refused;
}

/* A sanitizer that is linked statically has its allocators in this program, under other names. */
#define REFUSABLE(library, Result, name, refusal, parameters, arguments, exempt)                   \
    Result name parameters;                                                                        \
    __attribute__((weak)) __typeof__(name) __interceptor_##name;                                   \
    BARE Result name parameters                                                                    \
    {                                                                                              \
        static __typeof__(name) *next = __interceptor_##name;                                      \
        if (!next)                                                                                 \
            *(void **)&next = dlsym(library, #name);                                               \
        return !(exempt) && refuses(__builtin_return_address(0)) ? refusal : next arguments;       \
    }

/* Without the link of the list in which tt_abandon keeps memory, a leak checker reports that. */
#define IS_FOR_LEAK_CHECKER(size) (__interceptor_malloc && (size) == 2 * sizeof(void *))

#define DRIVER dlopen("libcuda.so.1", RTLD_LAZY)
enum { OUT_OF_MEMORY = 2 }; /* a CUresult */

/* clang-format off */
REFUSABLE(RTLD_NEXT, void *, malloc, NULL, (size_t size), (size), IS_FOR_LEAK_CHECKER(size))
REFUSABLE(RTLD_NEXT, void *, calloc, NULL, (size_t count, size_t size), (count, size), false)
REFUSABLE(RTLD_NEXT, void *, reallocarray, NULL, (void *old, size_t count, size_t size), (old, count, size), false)
REFUSABLE(RTLD_NEXT, void *, aligned_alloc, NULL, (size_t alignment, size_t size), (alignment, size), false)
REFUSABLE(RTLD_NEXT, char *, strdup, NULL, (const char *text), (text), false)
REFUSABLE(RTLD_NEXT, FILE *, open_memstream, NULL, (char **text, size_t *size), (text, size), false)
REFUSABLE(RTLD_NEXT, hwloc_bitmap_t, hwloc_bitmap_alloc, NULL, (void), (), false)
REFUSABLE(RTLD_NEXT, void *, mmap, MAP_FAILED, (void *at, size_t size, int access, int flags, int file, off_t offset),
          (at, size, access, flags, file, offset), flags & MAP_FIXED)
REFUSABLE(DRIVER, int, cuMemAlloc_v2, OUT_OF_MEMORY, (void *address, size_t size), (address, size), false)
REFUSABLE(DRIVER, int, cuMemHostAlloc, OUT_OF_MEMORY, (void *address, size_t size, unsigned flags), (address, size, flags), false)
REFUSABLE(DRIVER, int, cuMemHostRegister_v2, OUT_OF_MEMORY, (void *at, size_t size, unsigned flags), (at, size, flags), false)
/* clang-format on */
