#include "core/util.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

uint64_t tt_hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    const char *at = bytes;
    uint64_t word = 0;
    hash = tt_hash(hash, size);
    for (; size >= sizeof word; at += sizeof word, size -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = tt_hash(hash, word);
    }
    word = 0;
    if (size)
        memcpy(&word, at, size);
    return tt_hash(hash, word);
}

double tt_parse_double(const char *text, char **end)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0); /* built in, so it cannot fail */
    const double number = strtod_l(text, end, plain);
    freelocale(plain);
    return number;
}

double tt_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* LeakSanitizer's, where that is loaded. */
__attribute__((weak)) void __lsan_ignore_object(const void *memory);

void tt_abandon(void *memory)
{
    if (memory && __lsan_ignore_object)
        __lsan_ignore_object(memory);
}

tutti_status tt_grow(void *array, size_t *capacity, size_t needed, size_t element_size)
{
    const size_t count = needed > 2 * *capacity ? needed + 7 : 2 * *capacity;
    void *elements = NULL;
    memcpy(&elements, array, sizeof elements);
    elements = reallocarray(elements, count, element_size);
    if (!elements)
        return tt_fail(TUTTI_ERR_MEMORY, "out of host memory for a list of %zu entries", needed);
    memcpy(array, &elements, sizeof elements);
    *capacity = count;
    return TUTTI_OK;
}
