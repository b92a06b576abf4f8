#include "topology/host.h"

#include <errno.h>
#include <hwloc.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Containers on different machines can have one name, but not one boot. */
static uint64_t boot_hash(void)
{
    char id[64];
    size_t length = 0;
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (file) {
        length = fread(id, 1, sizeof id, file);
        (void)fclose(file);
    }
    return tt_hash_bytes(0, id, length);
}

static bool read_cpus(hwloc_topology_t topology, uint64_t cpus[TT_CPU_WORDS])
{
    hwloc_bitmap_t allowed = hwloc_bitmap_alloc();
    const bool read = allowed && hwloc_topology_load(topology) == 0 &&
                      hwloc_get_cpubind(topology, allowed, HWLOC_CPUBIND_THREAD) == 0;
    for (unsigned word = 0; read && word < TT_CPU_WORDS; word++)
        cpus[word] = hwloc_bitmap_to_ith_ulong(allowed, word);
    hwloc_bitmap_free(allowed);
    return read;
}

tutti_status tt_host_describe(tt_host *host)
{
    *host = (tt_host){0};
    (void)gethostname(host->name, sizeof host->name - 1);
    host->id = tt_hash_bytes(boot_hash(), host->name, strlen(host->name));

    hwloc_topology_t topology = NULL;
    bool read = hwloc_topology_init(&topology) == 0;
    if (read) {
        read = read_cpus(topology, host->cpus);
        hwloc_topology_destroy(topology);
    }
    return read ? TUTTI_OK
                : tt_fail(TUTTI_ERR_SYSTEM, "hwloc cannot read this machine: %s", strerror(errno));
}

const char *tt_hwloc_version(void)
{
    return HWLOC_VERSION;
}
