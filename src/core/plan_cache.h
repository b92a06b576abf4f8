/* A bounded cache of a library's FFT plans, which never evicts one in use. */
#ifndef TT_CORE_PLAN_CACHE_H
#define TT_CORE_PLAN_CACHE_H

#include "core/util.h"

/* A backend's plan starts with this. */
typedef struct tt_cached_plan {
    const void *key; /* the whole description, compared as bytes */
    void (*destroy)(struct tt_cached_plan *plan);
    int64_t bytes;
    int users;
} tt_cached_plan;

typedef struct tt_plan_cache {
    TT_VECTOR(tt_cached_plan *) plans; /* the longest unused first */
} tt_plan_cache;

/* Finds a plan and counts one more user, which the caller takes off again; or returns NULL. */
void *tt_plan_cache_hold(tt_plan_cache *cache, const void *key, size_t key_size);

/* Evicts until there is room for one more of `most` plans. Adding that then cannot fail. */
tutti_status tt_plan_cache_make_room(tt_plan_cache *cache, size_t most);

static inline void tt_plan_cache_add(tt_plan_cache *cache, tt_cached_plan *plan)
{
    plan->users = 1;
    cache->plans.at[cache->plans.count++] = plan;
}

void tt_plan_cache_free(tt_plan_cache *cache);

#endif
