/* Small arithmetic, hashing, the clock and growing arrays. */
#ifndef TT_CORE_UTIL_H
#define TT_CORE_UTIL_H

#include "core/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define TT_KIB ((int64_t)1 << 10)
#define TT_MIB ((int64_t)1 << 20)
#define TT_CACHE_LINE 64
#define TT_COUNT_OF(array) (sizeof(array) / sizeof *(array))

static inline int64_t tt_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t tt_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t tt_clamp(int64_t x, int64_t least, int64_t most)
{
    return tt_max(least, tt_min(x, most));
}

static inline int64_t tt_divide_up(int64_t a, int64_t b)
{
    return a / b + (a % b != 0);
}

static inline int64_t tt_round_up(int64_t a, int64_t multiple)
{
    return tt_divide_up(a, multiple) * multiple;
}

/* The bits that number `count` things. */
static inline int tt_bits_for(int64_t count)
{
    return count > 1 ? 64 - __builtin_clzll((uint64_t)count - 1) : 0;
}

/* Folds a word into a hash. For a fixed hash, different words give different results. */
static inline uint64_t tt_hash(uint64_t hash, uint64_t word)
{
    hash = (hash + 0x9e3779b97f4a7c15U) * 0xbf58476d1ce4e5b9U ^ word;
    hash = (hash ^ hash >> 32) * 0x94d049bb133111ebU;
    return hash ^ hash >> 29;
}

uint64_t tt_hash_bytes(uint64_t hash, const void *bytes, size_t size);

/* strtod with a decimal point, whatever locale the application has set. */
double tt_parse_double(const char *text, char **end);

/* Seconds on a clock that all processes of a host share. */
double tt_now(void);

/* Gives up malloc memory that another library may still use after a failure. */
void tt_abandon(void *memory);

#define TT_VECTOR(Type)                                                                            \
    struct {                                                                                       \
        __typeof__(Type) *at;                                                                      \
        size_t count, capacity;                                                                    \
    }

/* `array` is the address of a pointer. After a failure the old elements are still there. */
tutti_status tt_grow(void *array, size_t *capacity, size_t needed, size_t element_size);

#define tt_reserve(vector, needed)                                                                 \
    ((size_t)(needed) <= (vector)->capacity                                                        \
         ? TUTTI_OK                                                                                \
         : tt_grow(&(vector)->at, &(vector)->capacity, (size_t)(needed),                           \
                   sizeof(__typeof__(*(vector)->at))))

#define tt_push(vector, ...)                                                                       \
    (tt_reserve(vector, (vector)->count + 1) != TUTTI_OK                                           \
         ? TUTTI_ERR_MEMORY                                                                        \
         : ((vector)->at[(vector)->count++] = (__VA_ARGS__), TUTTI_OK))

#define TT_EACH(element, vector)                                                                   \
    for (__typeof__(*(vector)->at) *(element) = (vector)->at;                                      \
         (vector)->count && (element) < (vector)->at + (vector)->count; (element)++)

#endif
