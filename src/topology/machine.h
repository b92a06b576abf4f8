/* A machine's CPUs, memory and PCI devices, as hwloc describes them. */
#ifndef TT_TOPOLOGY_MACHINE_H
#define TT_TOPOLOGY_MACHINE_H

#include "core/util.h"
#include "tutti/placement.h"

#include <sched.h>

typedef struct hwloc_topology tt_machine;

typedef struct tt_pci {
    unsigned domain, bus, device;
} tt_pci;

/* This machine, with the CPUs that the job is not allowed. It is read once and lasts as long as the
 * process. Finding the PCI devices takes far longer than the rest. */
tutti_status tt_machine_here(bool with_devices, tt_machine **machine);

/* The machine of an XML file. */
tutti_status tt_machine_read(const char *path, tt_machine **machine);
void tt_machine_free(tt_machine *machine);

/* Whether it has one socket and one NUMA node, so that no device is nearer than another. */
bool tt_machine_is_flat(tt_machine *machine);

cpu_set_t tt_machine_allowed(tt_machine *machine);

/* The CPUs of the core with a given number. False after the last. */
bool tt_machine_core(tt_machine *machine, int number, cpu_set_t *cpus);

/* All CPUs of the sockets that have any of `cpus`. */
cpu_set_t tt_machine_sockets(tt_machine *machine, const cpu_set_t *cpus);

/* The CPUs that a PCI device hangs from: all, if that is not known. */
cpu_set_t tt_machine_near(tt_machine *machine, tt_pci device);

tutti_distance tt_machine_distance(tt_machine *machine, const cpu_set_t *a, const cpu_set_t *b);

/* The NUMA node that is local to all of `cpus`, or -1. */
int tt_machine_numa_node(tt_machine *machine, const cpu_set_t *cpus);

/* Counts the NVIDIA GPUs, and lists up to `room` of them in the order of the buses. */
int tt_machine_gpus(tt_machine *machine, tt_pci *gpus, int room);

/* The name of the NIC nearest to a GPU, or with `gpu` NULL to `cpus`; "" if there is none. Equally
 * near ones are dealt out by the GPU's number in the machine, or else by `turn`. */
const char *tt_machine_nic(tt_machine *machine, const tt_pci *gpu, const cpu_set_t *cpus, int turn);

static inline cpu_set_t tt_cpus_common(const cpu_set_t *a, const cpu_set_t *b)
{
    cpu_set_t common;
    CPU_AND(&common, a, b);
    return common;
}

static inline bool tt_cpus_meet(const cpu_set_t *a, const cpu_set_t *b)
{
    const cpu_set_t common = tt_cpus_common(a, b);
    return CPU_COUNT(&common) > 0;
}

static inline bool tt_cpus_within(const cpu_set_t *part, const cpu_set_t *whole)
{
    const cpu_set_t common = tt_cpus_common(part, whole);
    return CPU_EQUAL(&common, part);
}

#endif
