#include "info/info.h"

#include <string.h>

const char *const info_library_names[] = {"Tutti", "MPI",   "hwloc", "FFTW",
                                          "CUDA",  "NVRTC", "NCCL",  "cuFFT"};
const char *const info_tier_names[] = {"gpu", "node", "network", "all"};

const char *info_backend(const info_rank *rank)
{
    return rank->place.device < 0 ? "cpu" : "cuda";
}

const char *info_binding(const info_rank *rank)
{
    switch (rank->place.binding) {
    case TUTTI_BOUND_ALREADY: return "launcher";
    case TUTTI_BOUND_BY_TUTTI: return "tutti";
    default: return "none";
    }
}

const char *info_transport_name(const info_rank *rank, info_tier tier)
{
    static const char *const names[][INFO_TIERS] = {{"", "shm", "mpi", "all"},
                                                    {"ipc", "nccl", "nccl", "all"}};
    return names[rank->place.device >= 0][tier];
}

static info_tier tier_between(const tutti_placement *a, const tutti_placement *b)
{
    if (a->node != b->node)
        return INFO_NETWORK;
    return a->device >= 0 && a->island == b->island ? INFO_GPU : INFO_NODE;
}

const char *info_transport(const info_report *report, int rank, info_tier tier)
{
    const info_rank *mine = &report->ranks[rank];
    for (const info_rank *peer = report->ranks; peer < report->ranks + report->size; peer++)
        if (peer != mine && tier_between(&mine->place, &peer->place) == tier)
            return info_transport_name(mine, tier);
    return NULL;
}

/* A plan has no UUIDs, and the parts of a MIG device have one address. */
static bool share_a_gpu(const tutti_placement *a, const tutti_placement *b)
{
    return a->host == b->host && a->device >= 0 && strcmp(a->gpu_pci, b->gpu_pci) == 0 &&
           strcmp(a->gpu_uuid, b->gpu_uuid) == 0;
}

int info_gpu_sharers(const info_report *report, int rank)
{
    int sharers = 0;
    for (int r = 0; r < report->size; r++)
        sharers += share_a_gpu(&report->ranks[rank].place, &report->ranks[r].place);
    return sharers;
}

int info_gpus_in_use(const info_report *report, int rank)
{
    const int host = report->ranks[rank].place.host;
    int gpus = 0;
    for (int r = host; r < report->size; r++) {
        const tutti_placement *place = &report->ranks[r].place;
        if (place->host != host || place->device < 0)
            continue;
        int first = host;
        while (!share_a_gpu(place, &report->ranks[first].place))
            first++;
        gpus += first == r;
    }
    return gpus;
}
