/* The calling thread on the machine that it runs on. */
#ifndef TT_TOPOLOGY_HOST_H
#define TT_TOPOLOGY_HOST_H

#include "topology/machine.h"

enum { TT_HOST_NAME_BYTES = 64 };

typedef struct tt_host {
    char name[TT_HOST_NAME_BYTES];
    uint64_t id;    /* the same for processes that can share memory */
    cpu_set_t cpus; /* those that this thread may run on */
    bool unbound;   /* they are all that the job is allowed */
} tt_host;

/* Sets only the name and the id, which takes no time. */
void tt_host_identify(tt_host *host);
tutti_status tt_host_describe(tt_host *host);

/* Confines the calling thread, and those that it starts from now on. False if that is forbidden. */
bool tt_host_bind(const cpu_set_t *cpus);

/* Whether the thread takes memory where it first uses it, and not as numactl or the like say. */
bool tt_host_has_default_memory(void);

/* These are wishes: the kernel takes another node when this one is full or not allowed. Node -1,
 * and any on a machine with one, changes nothing. */

/* Puts the untouched pages of a mapping on a NUMA node, whichever process touches them first. */
void tt_host_place_pages(void *base, size_t bytes, int numa_node);

/* Puts the thread's new pages on a NUMA node. If true, the caller ends that soon. */
bool tt_host_begin_preferring(int numa_node);
void tt_host_end_preferring(void);

const char *tt_hwloc_version(void);

#endif
