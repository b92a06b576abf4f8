#include "topology/placement.h"

#include "topology/assign.h"

#include <string.h>

/* A GPU that one of the ranks sees. */
typedef struct {
    tt_gpu_id id;
    cpu_set_t near;
} known_gpu;

/* The work on one host. */
typedef struct {
    tt_machine *machine;
    const tt_entrant *ranks;
    int count;
    tt_placement *placed;
    TT_VECTOR(known_gpu) gpus;
    int *gpu_of;                /* by rank: an index in `gpus`, or -1 */
    TT_VECTOR(cpu_set_t) cores; /* the allowed ones, in the machine's order; empty once taken */
    int *wanted;                /* by rank: the cores that it has yet to get */
} plan;

static int ordinal_of(const tt_entrant *rank, const tt_gpu_id *gpu)
{
    for (int ordinal = 0; ordinal < rank->gpu_count; ordinal++)
        if (memcmp(rank->gpus[ordinal].uuid, gpu->uuid, sizeof gpu->uuid) == 0)
            return ordinal;
    return -1;
}

static tutti_status list_gpus(plan *p)
{
    for (const tt_entrant *rank = p->ranks; rank < p->ranks + p->count; rank++)
        for (const tt_gpu_id *gpu = rank->gpus; gpu && gpu < rank->gpus + rank->gpu_count; gpu++) {
            bool listed = false;
            TT_EACH (known, &p->gpus)
                listed |= memcmp(known->id.uuid, gpu->uuid, sizeof gpu->uuid) == 0;
            if (!listed)
                TT_TRY(tt_push(&p->gpus, (known_gpu){*gpu, tt_machine_near(p->machine, gpu->pci)}));
        }
    return TUTTI_OK;
}

/* Among equally near GPUs, ranks go in the order of the ordinals, and neighbours share one if they
 * must. Where GPUs are left over for the job's other ranks, whose choice is not known here, only
 * counting through the job keeps them apart, and that matters more than distance. */
static int64_t cost_of(const plan *p, int r, const known_gpu *gpu)
{
    const tt_entrant *rank = &p->ranks[r];
    const int ordinal = ordinal_of(rank, &gpu->id), visible = rank->gpu_count;
    if (ordinal < 0 || (rank->chosen >= 0 && ordinal != rank->chosen))
        return TT_FORBIDDEN;
    const bool leaves_gpus = rank->job_rank >= 0 && p->count < visible;
    const int64_t turn = leaves_gpus           ? rank->job_rank % visible
                         : p->count <= visible ? r
                                               : (int64_t)r * visible / p->count;
    const int64_t distance =
        leaves_gpus ? 0 : (int64_t)tt_machine_distance(p->machine, &p->placed[r].cpus, &gpu->near);
    return (distance << 32) + (ordinal - turn) * (ordinal - turn);
}

static tutti_status choose_gpus(plan *p)
{
    const size_t gpus = p->gpus.count;
    int64_t *cost = calloc((size_t)p->count * gpus + 1, sizeof *cost), *next = cost;
    if (!cost)
        return tt_out_of_memory("the choice of GPUs");
    for (int r = 0; r < p->count; r++)
        TT_EACH (gpu, &p->gpus)
            *next++ = cost_of(p, r, gpu);
    const tutti_status status = tt_assign(cost, p->count, (int)gpus, p->gpu_of);
    free(cost);
    return status;
}

static const known_gpu *gpu_of(const plan *p, int r)
{
    return p->gpus.count && p->gpu_of[r] >= 0 ? &p->gpus.at[p->gpu_of[r]] : NULL;
}

/* Lists none unless binding is sure to leave every rank its share. So it must be the whole of the
 * job on this host that is free to move, over the same cores, which are alike. */
static tutti_status list_cores(plan *p)
{
    const cpu_set_t *allowed = &p->ranks[0].cpus;
    p->cores.count = 0;
    for (const tt_entrant *rank = p->ranks; rank < p->ranks + p->count; rank++)
        if (p->count == 1 || !rank->unbound || !rank->may_bind || rank->job_rank >= 0 ||
            !CPU_EQUAL(&rank->cpus, allowed))
            return TUTTI_OK;
    bool alike = true;
    cpu_set_t core;
    for (int number = 0; tt_machine_core(p->machine, number, &core); number++) {
        core = tt_cpus_common(&core, allowed);
        if (CPU_COUNT(&core) == 0)
            continue;
        TT_TRY(tt_push(&p->cores, core));
        alike &= CPU_COUNT(&core) == CPU_COUNT(&p->cores.at[0]);
    }
    if (!alike || p->cores.count < (size_t)p->count)
        p->cores.count = 0;
    return TUTTI_OK;
}

static void take_cores(plan *p, int r, const cpu_set_t *area, int64_t most)
{
    cpu_set_t *cpus = &p->placed[r].cpus;
    TT_EACH (core, &p->cores) {
        if (most == 0 || p->wanted[r] == 0 || !tt_cpus_meet(core, area))
            continue;
        CPU_OR(cpus, cpus, core);
        CPU_ZERO(core);
        most--;
        p->wanted[r]--;
    }
}

/* Empty for a rank with no GPU, or whose GPU is equally near to all. */
static cpu_set_t area_of(const plan *p, int r, tutti_distance reach)
{
    const known_gpu *gpu = gpu_of(p, r);
    if (!gpu || tt_cpus_within(&p->ranks[r].cpus, &gpu->near))
        return (cpu_set_t){0};
    return reach == TUTTI_NEAR ? gpu->near : tt_machine_sockets(p->machine, &gpu->near);
}

/* The ranks that want one area's free cores get equal parts of them. */
static tutti_status share_areas(plan *p, tutti_distance reach)
{
    cpu_set_t *area = calloc((size_t)p->count, sizeof *area);
    if (!area)
        return tt_out_of_memory("the choice of cores");
    for (int r = 0; r < p->count; r++)
        area[r] = area_of(p, r, reach);
    for (int r = 0; r < p->count; r++) {
        int rivals = 1, free_cores = 0;
        for (int later = r + 1; later < p->count; later++)
            rivals += p->wanted[later] > 0 && CPU_EQUAL(&area[later], &area[r]);
        TT_EACH (core, &p->cores)
            free_cores += tt_cpus_meet(core, &area[r]);
        take_cores(p, r, &area[r], tt_divide_up(free_cores, rivals));
    }
    free(area);
    return TUTTI_OK;
}

/* Every core is given out, so that jobs which share the host unawares load it evenly. */
static tutti_status choose_cores(plan *p)
{
    TT_TRY(list_cores(p));
    const int64_t cores = (int64_t)p->cores.count;
    if (cores == 0)
        return TUTTI_OK;
    for (int r = 0; r < p->count; r++) {
        p->wanted[r] = (int)(cores * (r + 1) / p->count - cores * r / p->count);
        p->placed[r].binding = TUTTI_BOUND_BY_TUTTI;
        CPU_ZERO(&p->placed[r].cpus);
    }
    TT_TRY(share_areas(p, TUTTI_NEAR));
    TT_TRY(share_areas(p, TUTTI_SAME_SOCKET));
    for (int r = 0; r < p->count; r++)
        take_cores(p, r, &p->ranks[r].cpus, cores);
    return TUTTI_OK;
}

static void leave_as_found(plan *p)
{
    for (int r = 0; r < p->count; r++) {
        p->placed[r].binding = p->ranks[r].unbound ? TUTTI_UNBOUND : TUTTI_BOUND_ALREADY;
        p->placed[r].cpus = p->ranks[r].cpus;
    }
}

static bool is_any_far(const plan *p)
{
    for (int r = 0; r < p->count; r++)
        if (gpu_of(p, r) && tt_machine_distance(p->machine, &p->placed[r].cpus,
                                                &gpu_of(p, r)->near) == TUTTI_OTHER_SOCKET)
            return true;
    return false;
}

/* With GPUs to spare, the ranks first spread over the cores, so as to take GPUs from all sockets.
 * A binding that would part a rank from its GPU is worse than none. */
static tutti_status choose(plan *p)
{
    leave_as_found(p);
    TT_TRY(list_gpus(p));
    if (p->gpus.count > (size_t)p->count)
        TT_TRY(choose_cores(p));
    TT_TRY(choose_gpus(p));
    TT_TRY(choose_cores(p));
    if (is_any_far(p))
        leave_as_found(p);
    return TUTTI_OK;
}

/* Memory goes where the rank's CPUs and its GPU both are, or else with the CPUs, which poll it. */
static void conclude(const plan *p, int r, tt_placement *placed)
{
    const known_gpu *gpu = gpu_of(p, r);
    cpu_set_t home = placed->cpus;
    if (gpu) {
        placed->gpu = gpu->id;
        placed->device = ordinal_of(&p->ranks[r], &gpu->id);
        placed->gpu_distance = tt_machine_distance(p->machine, &home, &gpu->near);
        if (placed->gpu_distance == TUTTI_NEAR)
            home = tt_cpus_common(&home, &gpu->near);
    }
    placed->numa_node = tt_machine_numa_node(p->machine, &home);
    placed->visible_gpus = (int)p->gpus.count;
    for (int peer = 0; gpu && peer < p->count; peer++)
        placed->hidden_peers +=
            gpu_of(p, peer) && ordinal_of(&p->ranks[r], &gpu_of(p, peer)->id) < 0;
}

tutti_status tt_place(tt_machine *machine, const tt_entrant *ranks, int count,
                      tt_placement *placements)
{
    int *numbers = calloc(2 * (size_t)count, sizeof *numbers);
    if (!numbers)
        return tt_out_of_memory("the placement of the ranks");
    plan p = {machine, ranks, count, placements, .gpu_of = numbers, .wanted = numbers + count};
    cpu_set_t usable = {0};
    for (int r = 0; r < count; r++)
        CPU_OR(&usable, &usable, &ranks[r].cpus);
    for (int r = 0; r < count; r++) {
        p.gpu_of[r] = -1;
        placements[r] = (tt_placement){.local_rank = r,
                                       .local_size = count,
                                       .crowded = count > CPU_COUNT(&usable),
                                       .device = -1};
    }
    const tutti_status status = choose(&p);
    for (int r = 0; status == TUTTI_OK && r < count; r++)
        conclude(&p, r, &placements[r]);
    free(p.gpus.at);
    free(p.cores.at);
    free(numbers);
    return status;
}
