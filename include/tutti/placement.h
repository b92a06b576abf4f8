/* Where a rank runs: its CPUs, memory, GPU and network card. */
#ifndef TUTTI_PLACEMENT_H
#define TUTTI_PLACEMENT_H

#include "tutti/comm.h"

typedef enum tutti_binding {
    TUTTI_UNBOUND,       /* it may run on every CPU that the job is allowed */
    TUTTI_BOUND_ALREADY, /* by the launcher, the program or an earlier communicator */
    TUTTI_BOUND_BY_TUTTI
} tutti_binding;

/* From a rank's CPUs to a device. Where the machine does not say, it is near. */
typedef enum tutti_distance { TUTTI_NEAR, TUTTI_SAME_SOCKET, TUTTI_OTHER_SOCKET } tutti_distance;

/* It holds no pointer, so it can be sent to another rank. Text that does not apply is "". A host's
 * ranks are those that called tutti_comm_create there. */
typedef struct tutti_placement {
    int host, node, island; /* numbers that ranks share if they are on the same one */
    int local_rank, local_size;
    int crowded;       /* the host has more ranks than they have CPUs */
    int reaches_peers; /* it can map the memory of the host's other ranks */

    tutti_binding binding;
    char cpus[128]; /* such as "0-3,32-35" */
    int numa_node;  /* where its shared and pinned memory goes, or -1: where it is first used */
    char nic[32];   /* the nearest, which MPI and NCCL need not choose */

    int device; /* the CUDA ordinal, or -1 */
    char gpu_pci[16], gpu_uuid[48];
    tutti_distance gpu_distance;
    int mps;
    int hidden_peers;   /* the host's ranks whose GPUs this rank cannot see */
    int visible_gpus;   /* to any of the host's ranks */
    int installed_gpus; /* in the host, visible or not */

    double topology_seconds, backend_seconds; /* what tutti_comm_create spent on each */
} tutti_placement;

/* Describes this rank. Not collective. A process's first call may have to scan the PCI buses. */
TUTTI_API tutti_status tutti_comm_placement(const tutti_comm *comm, tutti_placement *placement);

/* Fills `ranks` entries with what that many unbound ranks would get on the machine of an hwloc XML
 * file, if they saw all its NVIDIA GPUs. It needs neither MPI nor a GPU. */
TUTTI_API tutti_status tutti_plan_placement(const char *xml_file, int ranks,
                                            tutti_placement *placements);

#endif
