#include "topology/host.h"

#include <errno.h>
#include <hwloc.h>
#include <hwloc/glibc-sched.h>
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

void tt_host_identify(tt_host *host)
{
    *host = (tt_host){0};
    (void)gethostname(host->name, sizeof host->name - 1);
    host->id = tt_hash_bytes(boot_hash(), host->name, strlen(host->name));
}

tutti_status tt_host_describe(tt_host *host)
{
    tt_machine *machine = NULL;
    tt_host_identify(host);
    TT_TRY(tt_machine_here(false, &machine));

    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    if (!cpus)
        return tt_out_of_memory("this thread's CPUs");
    const bool read = hwloc_get_cpubind(machine, cpus, HWLOC_CPUBIND_THREAD) == 0;
    if (read) {
        (void)hwloc_cpuset_to_glibc_sched_affinity(machine, cpus, &host->cpus, sizeof host->cpus);
        /* A set that lacked the machine's last CPUs could not be shared out, or given back. */
        host->unbound = hwloc_bitmap_isincluded(hwloc_topology_get_allowed_cpuset(machine), cpus) &&
                        hwloc_bitmap_last(cpus) < CPU_SETSIZE;
    }
    hwloc_bitmap_free(cpus);
    return read ? TUTTI_OK
                : tt_fail(TUTTI_ERR_SYSTEM, "cannot read this thread's CPUs: %s", strerror(errno));
}

/* A machine from HWLOC_XMLFILE may be another one, whose CPUs mean nothing here. */
static tt_machine *real_machine(void)
{
    tt_machine *machine = NULL;
    return tt_machine_here(false, &machine) == TUTTI_OK && hwloc_topology_is_thissystem(machine)
               ? machine
               : NULL;
}

bool tt_host_bind(const cpu_set_t *cpus)
{
    return real_machine() && sched_setaffinity(0, sizeof *cpus, cpus) == 0;
}

bool tt_host_has_default_memory(void)
{
    tt_machine *machine = real_machine();
    hwloc_bitmap_t nodes = hwloc_bitmap_alloc();
    hwloc_membind_policy_t policy = HWLOC_MEMBIND_FIRSTTOUCH; /* where a container hides it */
    if (machine && nodes)
        (void)hwloc_get_membind(machine, nodes, &policy,
                                HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET);
    hwloc_bitmap_free(nodes);
    return policy == HWLOC_MEMBIND_FIRSTTOUCH;
}

static hwloc_obj_t find_node(tt_machine *machine, int numa_node)
{
    return machine && numa_node >= 0 && !tt_machine_is_flat(machine)
               ? hwloc_get_numanode_obj_by_os_index(machine, (unsigned)numa_node)
               : NULL;
}

/* Without HWLOC_MEMBIND_STRICT, binding is a preference. */
void tt_host_place_pages(void *base, size_t bytes, int numa_node)
{
    tt_machine *machine = real_machine();
    hwloc_obj_t node = find_node(machine, numa_node);
    if (node)
        (void)hwloc_set_area_membind(machine, base, bytes, node->nodeset, HWLOC_MEMBIND_BIND,
                                     HWLOC_MEMBIND_BYNODESET);
}

bool tt_host_begin_preferring(int numa_node)
{
    tt_machine *machine = real_machine();
    hwloc_obj_t node = find_node(machine, numa_node);
    return node && tt_host_has_default_memory() &&
           hwloc_set_membind(machine, node->nodeset, HWLOC_MEMBIND_BIND,
                             HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET) == 0;
}

void tt_host_end_preferring(void)
{
    tt_machine *machine = real_machine();
    (void)hwloc_set_membind(machine, hwloc_topology_get_topology_nodeset(machine),
                            HWLOC_MEMBIND_DEFAULT, HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET);
}

/* The library that is loaded signs the topologies that it discovers. */
const char *tt_hwloc_version(void)
{
    tt_machine *machine = real_machine();
    const char *loaded =
        machine ? hwloc_obj_get_info_by_name(hwloc_get_root_obj(machine), "hwlocVersion") : NULL;
    return loaded ? loaded : HWLOC_VERSION;
}
