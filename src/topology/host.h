/* What a process knows about the machine that it runs on. */
#ifndef TT_TOPOLOGY_HOST_H
#define TT_TOPOLOGY_HOST_H

#include "core/util.h"

enum { TT_HOST_NAME_BYTES = 64, TT_CPU_WORDS = 16 };

typedef struct tt_host {
    char name[TT_HOST_NAME_BYTES];
    uint64_t id;                 /* the same for processes that can share memory */
    uint64_t cpus[TT_CPU_WORDS]; /* those that this process may run on */
} tt_host;

tutti_status tt_host_describe(tt_host *host);

const char *tt_hwloc_version(void);

/* Which of `devices` GPUs a host's rank takes. Neighbouring ranks share one if they must. */
static inline int tt_pick_device(int local_rank, int local_size, int devices)
{
    return local_size <= devices ? local_rank : (int)((int64_t)local_rank * devices / local_size);
}

#endif
