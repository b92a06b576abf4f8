#include "core/plan_cache.h"

#include <string.h>

#define MOST_BYTES (256 * TT_MIB)

void *tt_plan_cache_hold(tt_plan_cache *cache, const void *key, size_t key_size)
{
    TT_EACH (place, &cache->plans) {
        tt_cached_plan *plan = *place, **newest = &cache->plans.at[cache->plans.count - 1];
        if (memcmp(plan->key, key, key_size) != 0)
            continue;
        for (; place < newest; place++)
            place[0] = place[1];
        plan->users++;
        return *newest = plan;
    }
    return NULL;
}

tutti_status tt_plan_cache_make_room(tt_plan_cache *cache, size_t most)
{
    int64_t bytes = 0;
    size_t kept = 0, left = cache->plans.count;
    TT_EACH (plan, &cache->plans)
        bytes += (*plan)->bytes;
    TT_EACH (plan, &cache->plans) {
        if ((*plan)->users || (left < most && bytes <= MOST_BYTES)) {
            cache->plans.at[kept++] = *plan;
            continue;
        }
        bytes -= (*plan)->bytes;
        left--;
        (*plan)->destroy(*plan);
    }
    cache->plans.count = kept;
    return tt_reserve(&cache->plans, kept + 1);
}

void tt_plan_cache_free(tt_plan_cache *cache)
{
    TT_EACH (plan, &cache->plans)
        (*plan)->destroy(*plan);
    free(cache->plans.at);
}
