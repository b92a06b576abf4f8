#include "collective/place.h"

#include "collective/comm.h"
#include "topology/launcher.h"

#include <string.h>

/* Tasks that did not find each other would each do the whole work, and overwrite each other's
 * output. A program that asks for MPI_COMM_SELF, or was spawned, means to be alone. */
static tutti_status find_job_rank(const tt_session *session, MPI_Comm mpi, int *job_rank)
{
    int world_size = 0;
    MPI_Comm parent = MPI_COMM_NULL;
    TT_TRY(TT_MPI(MPI_Comm_size, MPI_COMM_WORLD, &world_size));
    TT_TRY(TT_MPI(MPI_Comm_get_parent, &parent));
    *job_rank = -1;
    if (session->size != world_size)
        return TT_MPI(MPI_Comm_rank, MPI_COMM_WORLD, job_rank);
    const tt_launch launch = world_size == 1 ? tt_launch_read() : (tt_launch){.tasks = 1};
    if (launch.tasks == 1)
        return TUTTI_OK;
    *job_rank = launch.task;
    if (session->settings.singletons || mpi == MPI_COMM_SELF || parent != MPI_COMM_NULL)
        return TUTTI_OK;
    return tt_fail(TUTTI_ERR_STATE,
                   "%s started %d tasks, but MPI_COMM_WORLD has 1 rank, so each would run alone; "
                   "%s. If the tasks are meant to be independent, set TUTTI_SINGLETONS=1",
                   launch.name, launch.tasks, launch.remedy);
}

tutti_status tt_place_look(tt_session *session, MPI_Comm mpi, tt_gpu_survey *survey,
                           tt_whereabouts *mine)
{
    TT_TRY(find_job_rank(session, mpi, &mine->job_rank));
    const double start = tt_now();
    TT_TRY(tt_host_describe(&mine->host));
    const double described = tt_now();
    TT_TRY(tt_cuda_survey(&session->settings, survey));
    session->placement.topology_seconds = described - start;
    session->placement.backend_seconds = tt_now() - described;
    mine->may_bind = session->settings.bind;
    mine->chosen = survey->chosen;
    mine->gpu_count = (int)survey->gpus.count;
    return TUTTI_OK;
}

tutti_status tt_place_gather_gpus(tt_session *session, const tt_whereabouts *all,
                                  const tt_gpu_survey *survey, tt_gpu_id **gpus, size_t *row)
{
    int64_t most = 0;
    for (int r = 0; r < session->size; r++)
        most = tt_max(most, all[r].gpu_count);
    *row = (size_t)most;
    if (most == 0)
        return TUTTI_OK;
    *gpus = calloc((size_t)session->size * *row, sizeof **gpus);
    tt_gpu_id *mine = *gpus ? *gpus + (size_t)session->rank * *row : NULL;
    if (mine && survey->gpus.count)
        memcpy(mine, survey->gpus.at, survey->gpus.count * sizeof *mine);
    return tt_session_gather(session, mine ? TUTTI_OK : tt_out_of_memory("the ranks' GPUs"), mine,
                             *row * sizeof *mine, *gpus);
}

static bool is_neighbour(const tt_session *session, const tt_whereabouts *all, int rank)
{
    return all[rank].host.id == all[session->rank].host.id;
}

/* `ranks` and `placed` have room for the host's ranks. */
static tutti_status choose(tt_session *session, const tt_whereabouts *all, const tt_gpu_id *gpus,
                           size_t row, tt_entrant *ranks, tt_placement *placed)
{
    int count = 0, mine = 0, first = 0;
    bool any_gpu = false;
    for (int r = 0; r < session->size; r++) {
        if (!is_neighbour(session, all, r))
            continue;
        first = count ? first : r;
        mine = r == session->rank ? count : mine;
        any_gpu |= all[r].gpu_count > 0;
        ranks[count++] = (tt_entrant){.cpus = all[r].host.cpus,
                                      .unbound = all[r].host.unbound,
                                      .may_bind = all[r].may_bind,
                                      .job_rank = all[r].job_rank,
                                      .chosen = all[r].chosen,
                                      .gpu_count = all[r].gpu_count,
                                      .gpus = gpus ? gpus + (size_t)r * row : NULL};
    }
    const double start = tt_now();
    tt_machine *machine = NULL;
    TT_TRY(tt_machine_here(false, &machine));
    if (any_gpu && !tt_machine_is_flat(machine))
        TT_TRY(tt_machine_here(true, &machine));
    TT_TRY(tt_place(machine, ranks, count, placed));
    if (placed[mine].binding == TUTTI_BOUND_BY_TUTTI && !tt_host_bind(&placed[mine].cpus)) {
        ranks[mine].may_bind = false;
        TT_TRY(tt_place(machine, ranks, count, placed));
    }
    placed[mine].first_on_host = first;
    placed[mine].cpus_before = ranks[mine].cpus;
    placed[mine].topology_seconds = session->placement.topology_seconds + tt_now() - start;
    placed[mine].backend_seconds = session->placement.backend_seconds;
    session->placement = placed[mine];
    return TUTTI_OK;
}

tutti_status tt_place_settle(tt_session *session, const tt_whereabouts *all, const tt_gpu_id *gpus,
                             size_t row)
{
    size_t neighbours = 1;
    for (int r = 0; r < session->size; r++)
        neighbours += r != session->rank && is_neighbour(session, all, r);
    tt_entrant *ranks = calloc(neighbours, sizeof *ranks);
    tt_placement *placed = calloc(neighbours, sizeof *placed);
    tutti_status status = TUTTI_OK;
    if (ranks && placed)
        status = choose(session, all, gpus, row, ranks, placed);
    else
        status = tt_out_of_memory("the placement of the ranks");
    free(ranks);
    free(placed);
    TT_TRY(status);
    if (!tt_host_has_default_memory())
        session->placement.numa_node = -1;
    session->cpu->arena.numa_node = session->placement.numa_node;
    session->crowded = session->placement.crowded;
    return TUTTI_OK;
}

void tt_place_leave(const tt_session *session)
{
    cpu_set_t now;
    if (session->placement.binding == TUTTI_BOUND_BY_TUTTI &&
        sched_getaffinity(0, sizeof now, &now) == 0 && CPU_EQUAL(&now, &session->placement.cpus))
        (void)tt_host_bind(&session->placement.cpus_before);
}

tutti_status tutti_comm_placement(const tutti_comm *comm, tutti_placement *placement)
{
    tt_machine *machine = NULL;
    TT_REQUIRE(comm);
    TT_REQUIRE(placement);
    TT_TRY(tt_machine_here(true, &machine));
    tt_placement_describe(machine, &comm->session->placement, placement);
    placement->node = comm->host.layout.island;
    placement->island = comm->data->layout.island;
    return TUTTI_OK;
}
