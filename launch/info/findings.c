#include "info/info.h"

#include <stdio.h>
#include <string.h>

/* Whether something is wrong for a rank. If so, it words that as a predicate of the rank. */
typedef bool rule(const info_report *report, int rank, char *problem, size_t size);

static bool is_far_from_gpu(const info_report *report, int rank, char *problem, size_t size)
{
    const tutti_placement *place = &report->ranks[rank].place;
    return place->device >= 0 && place->gpu_distance == TUTTI_OTHER_SOCKET &&
           snprintf(problem, size, "is bound to CPUs %s, and its GPU %s is on another socket",
                    place->cpus, place->gpu_pci) > 0;
}

/* What holds for a whole host is found by its first rank alone. */
static bool leaves_gpus_idle(const info_report *report, int rank, char *problem, size_t size)
{
    const tutti_placement *place = &report->ranks[rank].place;
    const int used = place->local_rank == 0 ? info_gpus_in_use(report, rank) : place->visible_gpus;
    return used < place->visible_gpus &&
           snprintf(problem, size, "is on a host whose ranks see %d GPUs and use %d",
                    place->visible_gpus, used) > 0;
}

/* A job that has a GPU for each rank is not short of any: the rest belong to other jobs. */
static bool misses_gpus(const info_report *report, int rank, char *problem, size_t size)
{
    const tutti_placement *place = &report->ranks[rank].place;
    return place->local_rank == 0 && place->visible_gpus < place->installed_gpus &&
           place->visible_gpus < place->local_size &&
           snprintf(problem, size, "is on a host where the job, with %d ranks, sees %d of %d GPUs",
                    place->local_size, place->visible_gpus, place->installed_gpus) > 0;
}

static bool shares_without_mps(const info_report *report, int rank, char *problem, size_t size)
{
    const tutti_placement *place = &report->ranks[rank].place;
    const int sharers = place->mps ? 0 : info_gpu_sharers(report, rank);
    return sharers > 1 && snprintf(problem, size,
                                   "is one of %d ranks on GPU %s, which without MPS take turns in "
                                   "time slices",
                                   sharers, place->gpu_pci) > 0;
}

static bool has_hidden_peers(const info_report *report, int rank, char *problem, size_t size)
{
    const int hidden = report->ranks[rank].place.hidden_peers;
    return hidden > 0 && snprintf(problem, size,
                                  "cannot see the GPUs of %d of its host's ranks, which can keep "
                                  "NCCL from using peer access",
                                  hidden) > 0;
}

static bool is_walled_off(const info_report *report, int rank, char *problem, size_t size)
{
    return !report->ranks[rank].place.reaches_peers &&
           snprintf(problem, size,
                    "cannot map the memory of its host's other ranks, so each counts as a node") >
               0;
}

/* Tutti keeps nothing there. MPI takes a few MiB for each rank, and NCCL more for each peer. */
static bool has_small_shm(const info_report *report, int rank, char *problem, size_t size)
{
    const info_rank *mine = &report->ranks[rank];
    const long long free_mib = mine->shm_bytes >> 20,
                    wanted = 64 + mine->place.local_size * (mine->place.device < 0 ? 8LL : 64LL);
    return !report->planned && mine->place.local_size > 1 && free_mib < wanted &&
           snprintf(problem, size,
                    "has %lld MiB free in /dev/shm, where %s should have %lld for %d ranks",
                    free_mib, mine->place.device < 0 ? "MPI" : "MPI and NCCL", wanted,
                    mine->place.local_size) > 0;
}

static bool has_other_versions(const info_report *report, int rank, char *problem, size_t size)
{
    const info_rank *mine = &report->ranks[rank], *first = &report->ranks[0];
    size_t length = 0;
    for (int l = 0; l < INFO_LIBRARIES && length < size; l++)
        if (strcmp(mine->version[l], first->version[l]) != 0)
            length += (size_t)snprintf(problem + length, size - length,
                                       "%s %s %s where rank 0 has %s", length ? ", and" : "has",
                                       info_library_names[l], mine->version[l], first->version[l]);
    return length > 0;
}

static bool is_crowded(const info_report *report, int rank, char *problem, size_t size)
{
    const tutti_placement *place = &report->ranks[rank].place;
    return place->crowded &&
           snprintf(problem, size, "is one of %d ranks on a host where they have fewer CPUs",
                    place->local_size) > 0;
}

static const struct {
    const char *kind;
    rule *holds;
    const char *remedy;
} rules[] = {
    {"far-from-gpu", is_far_from_gpu,
     "leave the binding to Tutti, with `mpirun --bind-to none` or `srun --cpu-bind=none`"},
    {"idle-gpus", leaves_gpus_idle,
     "start a rank for each GPU, with `mpirun -N GPUS` or `srun --ntasks-per-gpu=1`"},
    {"unseen-gpus", misses_gpus,
     "ask for them with `srun --gpus-per-node=GPUS`, and check CUDA_VISIBLE_DEVICES, "
     "TUTTI_BACKEND and that Tutti was built with CUDA"},
    {"no-mps", shares_without_mps, "start the job with `tutti-run --mps`"},
    {"hidden-peers", has_hidden_peers,
     "give all of a host's ranks the same GPUs, with `tutti-run`, or with `--gpus-per-node` in "
     "place of `--gpus-per-task`"},
    {"separate-memory", is_walled_off,
     "start a host's ranks in one PID and user namespace, as with `docker run --pid=host`"},
    {"small-shm", has_small_shm,
     "give the container `--shm-size=1g` or `--ipc=host`, or clear out /dev/shm"},
    {"versions-differ", has_other_versions,
     "load the same modules on all nodes, and forward them with `mpirun -x LD_LIBRARY_PATH` or "
     "`srun --export=ALL`"},
    {"crowded", is_crowded,
     "start fewer ranks, with `mpirun -N RANKS`, or ask for CPUs, with `srun --cpus-per-task=1`"},
};
_Static_assert(sizeof rules / sizeof *rules <= INFO_KINDS, "there must be room for every finding");

/* A list that does not fit ends with dots. */
static void add_ranks(info_finding *finding, int low, int high)
{
    const size_t length = strlen(finding->ranks), room = sizeof finding->ranks - length;
    char *end = finding->ranks + length;
    const char *comma = length ? "," : "";
    finding->count += high - low + 1;
    if (room < 32)
        (void)snprintf(end, room, "%s", end[-1] == '.' ? "" : ",...");
    else if (low == high)
        (void)snprintf(end, room, "%s%d", comma, low);
    else
        (void)snprintf(end, room, "%s%d-%d", comma, low, high);
}

static void apply(const info_report *report, rule *holds, info_finding *finding)
{
    char problem[INFO_MESSAGE - 2 * INFO_TEXT];
    for (int r = 0, low = -1; r <= report->size; r++) {
        const bool wrong = r < report->size && holds(report, r, problem, sizeof problem);
        if (wrong && !finding->problem[0])
            (void)snprintf(finding->problem, sizeof finding->problem,
                           report->planned ? "rank %d%s %s" : "rank %d on %s %s", r,
                           report->ranks[r].host, problem);
        if (!wrong && low >= 0)
            add_ranks(finding, low, r - 1);
        low = !wrong ? -1 : low < 0 ? r : low;
    }
}

int info_find(const info_report *report, info_finding findings[INFO_KINDS])
{
    int count = 0;
    for (size_t k = 0; k < sizeof rules / sizeof *rules; k++) {
        findings[count] = (info_finding){.kind = rules[k].kind, .remedy = rules[k].remedy};
        apply(report, rules[k].holds, &findings[count]);
        count += findings[count].count > 0;
    }
    return count;
}
