/* Placements in their public form, and plans for another machine. */
#include "topology/placement.h"

#include <stdio.h>
#include <string.h>

/* A list that does not fit ends with dots. */
static void write_cpus(const cpu_set_t *cpus, char *text, size_t size)
{
    size_t length = 0;
    for (size_t low = 0, high = 0; low < CPU_SETSIZE; low = ++high) {
        if (!CPU_ISSET(low, cpus))
            continue;
        while (CPU_ISSET(high + 1, cpus))
            high++;
        const bool full = length + sizeof ",1022-1023,..." > size;
        if (length)
            text[length++] = ',';
        length += (size_t)(full          ? sprintf(text + length, "...")
                           : low == high ? sprintf(text + length, "%zu", low)
                                         : sprintf(text + length, "%zu-%zu", low, high));
        if (full)
            return;
    }
}

/* As nvidia-smi writes them. */
static void write_gpu(const tt_gpu_id *gpu, tutti_placement *description)
{
    char *end = description->gpu_uuid + sprintf(description->gpu_uuid, "GPU");
    for (size_t k = 0; k < sizeof gpu->uuid; k++)
        end += sprintf(end, k == 0 || k == 4 || k == 6 || k == 8 || k == 10 ? "-%02x" : "%02x",
                       gpu->uuid[k]);
    (void)snprintf(description->gpu_pci, sizeof description->gpu_pci, "%04x:%02x:%02x.0",
                   gpu->pci.domain & 0xfffffU, gpu->pci.bus & 0xffU, gpu->pci.device & 0xffU);
}

void tt_placement_describe(tt_machine *machine, const tt_placement *placement,
                           tutti_placement *description)
{
    const tt_pci *gpu = placement->device >= 0 ? &placement->gpu.pci : NULL;
    *description = (tutti_placement){.host = placement->first_on_host,
                                     .local_rank = placement->local_rank,
                                     .local_size = placement->local_size,
                                     .crowded = placement->crowded,
                                     .reaches_peers = placement->reaches_peers,
                                     .binding = placement->binding,
                                     .numa_node = placement->numa_node,
                                     .device = placement->device,
                                     .gpu_distance = placement->gpu_distance,
                                     .mps = placement->mps,
                                     .hidden_peers = placement->hidden_peers,
                                     .visible_gpus = placement->visible_gpus,
                                     .installed_gpus = tt_machine_gpus(machine, NULL, 0),
                                     .topology_seconds = placement->topology_seconds,
                                     .backend_seconds = placement->backend_seconds};
    write_cpus(&placement->cpus, description->cpus, sizeof description->cpus);
    (void)snprintf(description->nic, sizeof description->nic, "%s",
                   tt_machine_nic(machine, gpu, &placement->cpus, placement->local_rank));
    if (gpu)
        write_gpu(&placement->gpu, description);
}

typedef struct {
    int gpu_count;
    tt_pci *addresses;
    tt_gpu_id *gpus;
    tt_entrant *ranks;
    tt_placement *placed;
} plan_tables;

static tutti_status plan(tt_machine *machine, int count, const plan_tables *tables,
                         tutti_placement *placements)
{
    (void)tt_machine_gpus(machine, tables->addresses, tables->gpu_count);
    for (int g = 0; g < tables->gpu_count; g++) {
        tables->gpus[g].pci = tables->addresses[g];
        memcpy(tables->gpus[g].uuid, &g, sizeof g);
    }
    for (int r = 0; r < count; r++)
        tables->ranks[r] = (tt_entrant){.cpus = tt_machine_allowed(machine),
                                        .unbound = true,
                                        .may_bind = true,
                                        .job_rank = -1,
                                        .chosen = -1,
                                        .gpu_count = tables->gpu_count,
                                        .gpus = tables->gpus};
    TT_TRY(tt_place(machine, tables->ranks, count, tables->placed));
    for (int r = 0; r < count; r++) {
        tables->placed[r].reaches_peers = true;
        tt_placement_describe(machine, &tables->placed[r], &placements[r]);
        placements[r].island = (int)tt_max(0, placements[r].device);
        placements[r].gpu_uuid[0] = '\0'; /* it was made up */
    }
    return TUTTI_OK;
}

tutti_status tutti_plan_placement(const char *xml_file, int ranks, tutti_placement *placements)
{
    enum { MOST_RANKS = 4096 };
    tt_machine *machine = NULL;
    TT_REQUIRE(xml_file);
    TT_REQUIRE(placements);
    if (ranks < 1 || ranks > MOST_RANKS)
        return tt_fail(TUTTI_ERR_ARGUMENT, "a plan for one host takes 1 to %d ranks, not %d",
                       MOST_RANKS, ranks);
    TT_TRY(tt_machine_read(xml_file, &machine));
    const int gpus = tt_machine_gpus(machine, NULL, 0);
    const plan_tables tables = {
        gpus, calloc((size_t)gpus + 1, sizeof(tt_pci)), calloc((size_t)gpus + 1, sizeof(tt_gpu_id)),
        calloc((size_t)ranks, sizeof(tt_entrant)), calloc((size_t)ranks, sizeof(tt_placement))};
    tutti_status status = TUTTI_OK;
    if (tables.addresses && tables.gpus && tables.ranks && tables.placed)
        status = plan(machine, ranks, &tables, placements);
    else
        status = tt_out_of_memory("the placement of the ranks");
    free(tables.addresses);
    free(tables.gpus);
    free(tables.ranks);
    free(tables.placed);
    tt_machine_free(machine);
    return status;
}
