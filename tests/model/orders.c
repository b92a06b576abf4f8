#include "orders.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *weakened;

__attribute__((constructor)) static void read_choice(void)
{
    weakened = getenv("MODEL_WEAKEN");
}

/* Each thread keeps its own list, as a shared one would order them. */
static bool is_new(const char *site)
{
    enum { SITES = 256 };
    static _Thread_local const char *seen[SITES];
    int s = 0;
    while (seen[s] && seen[s] != site)
        if (++s == SITES)
            abort();
    const bool first = !seen[s];
    seen[s] = site;
    return first;
}

int model_order(const char *site, const char *object, int order)
{
    if (!weakened || order == memory_order_relaxed)
        return order;
    site = strrchr(site, '/') + 1;
    if (strcmp(weakened, "list") == 0 && is_new(site))
        printf("site %s %s\n", site, object);
    return strcmp(weakened, site) == 0 ? memory_order_relaxed : order;
}
