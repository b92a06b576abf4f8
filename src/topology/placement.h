/* Placement: which GPU, CPUs, memory and NIC each of a host's ranks gets. It is a pure function of
 * the machine and of what the ranks bring, so every rank works out the same answer. */
#ifndef TT_TOPOLOGY_PLACEMENT_H
#define TT_TOPOLOGY_PLACEMENT_H

#include "topology/host.h"

/* Ordinals differ between ranks. The UUID says which GPU it is, and the address where. */
typedef struct tt_gpu_id {
    unsigned char uuid[16];
    tt_pci pci;
} tt_gpu_id;

/* What a rank brings. */
typedef struct tt_entrant {
    cpu_set_t cpus;
    bool unbound, may_bind;
    int job_rank;          /* its number in the job if the job has ranks besides these, else -1 */
    int chosen;            /* the ordinal that the application chose, or -1 */
    int gpu_count;         /* 0 on the CPU backend */
    const tt_gpu_id *gpus; /* those that it sees, by ordinal */
} tt_entrant;

/* What it gets. */
typedef struct tt_placement {
    int local_rank, local_size; /* among the session's ranks on this host */
    bool crowded;
    tutti_binding binding;
    cpu_set_t cpus;
    int numa_node; /* or -1 */
    int device;    /* an ordinal, or -1 */
    tt_gpu_id gpu;
    tutti_distance gpu_distance;
    int hidden_peers, visible_gpus;

    /* The session adds these. */
    int first_on_host;
    bool reaches_peers, mps;
    cpu_set_t cpus_before;
    double topology_seconds, backend_seconds;
} tt_placement;

/* `machine` needs its devices only if a rank sees a GPU. */
tutti_status tt_place(tt_machine *machine, const tt_entrant *ranks, int count,
                      tt_placement *placements);

/* The public form, which adds the NIC. `machine` has its devices. Sets `node` and `island` to 0. */
void tt_placement_describe(tt_machine *machine, const tt_placement *placement,
                           tutti_placement *description);

#endif
