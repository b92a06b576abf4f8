/* Number each GPU's ranks from 0, modulo the widest GPU's count. The wire (bit, shift, lane) joins
 * rank `lane` of the GPUs whose number has that bit clear and rank `lane + shift` of the others.
 * Any two GPUs differ in some bit, so these wires join all far ranks, and each rank has only 1 +
 * (widest - 1) log2(GPUs) of them. Wire (0, 0, 0) is the leaders'.
 *
 * Opening a wire takes all its members. The user's sends and receives involve only two ranks, so
 * they get wires for just that pair, one each way: on one wire, NCCL holds a group's second send
 * back until its first receive is done, and the peer may be waiting for that send. */
#include "collective/device/wires.h"

#include "collective/team.h"
#include "collective/wait.h"
#include "collective/watch/thread.h"
#include "collective/watch/watch.h"

#include <math.h>

/* NCCL blocks with no deadline when it sets up or tears down. So those
 * calls get a thread that can be left behind. */
struct tt_wire_job {
    tt_backend *backend;
    enum { OPEN, CLOSE, ABORT, INTERRUPT } action;
    tt_wire_id id;
    int ranks, rank, sender;
    tt_wire *wire;
    tt_wire_job *interruption; /* that must be over before the wire is closed, or NULL */
    tt_error error;
    pthread_t thread;
    atomic_bool finished;
};

static void *work(void *argument)
{
    tt_wire_job *job = argument;
    const tt_device_ops *device = job->backend->device;
    if (job->interruption)
        pthread_join(job->interruption->thread, NULL);
    if (job->action == OPEN)
        tt_error_keep(&job->error, device->wire_open(job->backend, &job->id, job->ranks, job->rank,
                                                     job->sender, &job->wire));
    else if (job->action == INTERRUPT)
        device->wire_interrupt(job->backend, job->wire);
    else
        device->wire_close(job->backend, job->wire, job->action == ABORT);
    atomic_store(&job->finished, true);
    return NULL;
}

static tutti_status start_job(tt_wire_job *job, const tt_wire_job *description)
{
    memcpy(job, description, sizeof *job);
    return tt_thread_start(&job->thread, work, job, "NCCL");
}

/* Frees the job, or leaves it behind if the wait fails or the time `end` comes. */
static tutti_status finish_job(tt_wire_job *job, tt_waiter waiter, double end, tt_wire **wire)
{
    while (!atomic_load(&job->finished)) {
        tutti_status status = tt_waiter_pause(&waiter);
        if (status == TUTTI_OK && tt_now() > end)
            status = tt_fail(TUTTI_ERR_TIMEOUT, "NCCL did not abort");
        if (status != TUTTI_OK) {
            pthread_detach(job->thread);
            waiter.session->device_in_use = true;
            tt_abandon(job);
            return status;
        }
    }
    pthread_join(job->thread, NULL);
    const tutti_status status = tt_error_raise(&job->error);
    *wire = job->wire;
    free(job);
    return status;
}

/* The first member makes NCCL's id and broadcasts it on the host. */
static tutti_status open_wire(const tt_team *team, int sender, tt_wire **wire)
{
    tutti_comm *comm = team->fabric->comm;
    tt_backend *backend = comm->session->backend;
    tt_wire_job description = {.backend = backend,
                               .action = OPEN,
                               .ranks = team->size,
                               .rank = team->me,
                               .sender = sender};
    const tt_side id = tt_one_block(&description.id, sizeof description.id);
    if (team->me == 0)
        TT_TRY(backend->device->wire_make_id(backend, &description.id));
    TT_TRY(tt_team_broadcast(
        team,
        &(tt_call){
            .pattern = TT_BROADCAST, .type = TUTTI_U8, .count = id.count, .send = id, .recv = id}));
    tt_wire_job *job = malloc(sizeof *job);
    if (!job)
        return tt_out_of_memory("an NCCL communicator");
    const tutti_status status = start_job(job, &description);
    if (status != TUTTI_OK) {
        free(job);
        return status;
    }
    tt_waiter waiter = tt_waiter_for_rank(comm, team->size == 2 ? team->members[!team->me] : -1);
    waiter.what = "NCCL to connect";
    return finish_job(job, waiter, INFINITY, wire);
}

static tutti_status add_cable(tutti_comm *comm, const tt_team *team, int sender, tt_cable cable)
{
    tt_watchdog_lock();
    tutti_status status = tt_reserve(&comm->gpu->cables, comm->gpu->cables.count + 1);
    tt_watchdog_unlock();
    if (status == TUTTI_OK)
        status = tt_reserve(&comm->gpu->closing, comm->gpu->cables.count + 1);
    cable.ending = calloc(2, sizeof *cable.ending);
    if (status == TUTTI_OK && !cable.ending)
        status = tt_out_of_memory("an NCCL communicator");
    if (status == TUTTI_OK)
        status = open_wire(team, sender, &cable.wire);
    if (status != TUTTI_OK) {
        free(cable.ending);
        free(cable.places);
        return status;
    }
    tt_watchdog_lock();
    comm->gpu->cables.at[comm->gpu->cables.count++] = cable;
    tt_watchdog_unlock();
    return TUTTI_OK;
}

static const tt_cable *find_cable(const tutti_comm *comm, uint64_t key)
{
    TT_EACH (cable, &comm->gpu->cables)
        if (cable->key == key)
            return cable;
    return NULL;
}

/* A rank is on one wire for each bit and shift, so those identify it. */
static uint64_t key_of(int bit, int shift)
{
    return shift ? (uint64_t)bit << 8 | (uint64_t)shift : 0;
}

static uint64_t key_of_pair(int peer, bool sending)
{
    return (uint64_t)(peer + 1) << 16 | sending;
}

static tutti_status connect_family(tutti_comm *comm, int bit, int shift)
{
    const tt_layout *layout = &comm->device.layout;
    if (find_cable(comm, key_of(bit, shift)))
        return TUTTI_OK;
    int *places = calloc(2 * (size_t)layout->islands, sizeof *places);
    if (!places)
        return tt_out_of_memory("an NCCL communicator");
    int *members = places + layout->islands;
    tt_team team = {.fabric = &comm->host, .members = members};
    const int lane = layout->local + layout->widest - shift * (layout->island >> bit & 1);
    for (int island = 0; island < layout->islands; island++) {
        const int local = (lane + shift * (island >> bit & 1)) % layout->widest;
        places[island] = team.size;
        if (local < tt_island_size(layout, island))
            members[team.size++] = layout->members[layout->start[island] + local];
    }
    team.me = places[layout->island];
    if (team.size > 1)
        return add_cable(comm, &team, -1, (tt_cable){.key = key_of(bit, shift), .places = places});
    free(places);
    return TUTTI_OK;
}

tutti_status tt_wires_connect_leaders(tutti_comm *comm)
{
    return comm->device.layout.local == 0 ? connect_family(comm, 0, 0) : TUTTI_OK;
}

tutti_status tt_wires_connect_all(tt_fabric *fabric)
{
    tutti_comm *comm = fabric->comm;
    if (comm->gpu->connected_all)
        return TUTTI_OK;
    TT_TRY(connect_family(comm, 0, 0));
    for (int bit = 0; (fabric->layout.islands - 1) >> bit; bit++)
        for (int shift = 1; shift < fabric->layout.widest; shift++)
            TT_TRY(connect_family(comm, bit, shift));
    comm->gpu->connected_all = true;
    return TUTTI_OK;
}

static bool needs_pair(const tt_transfer *t)
{
    const tt_layout *layout = &t->comm->device.layout;
    return t->pairing != TT_PAIRED_IN_COLLECTIVE && layout->island_of[t->peer] != layout->island;
}

/* All ranks open their pairs in the order of communicator and peer, so none waits in a circle. */
tutti_status tt_wires_connect_pairs(const tt_transfer *transfers, int count)
{
    for (;;) {
        const tt_transfer *next = NULL;
        for (const tt_transfer *t = transfers; t < transfers + count; t++)
            if (needs_pair(t) && !find_cable(t->comm, key_of_pair(t->peer, t->sending)) &&
                (!next || t->comm->id < next->comm->id ||
                 (t->comm == next->comm && t->peer < next->peer)))
                next = t;
        if (!next)
            return TUTTI_OK;
        tutti_comm *comm = next->comm;
        const int members[2] = {(int)tt_min(comm->rank, next->peer),
                                (int)tt_max(comm->rank, next->peer)};
        const tt_team team = {
            .fabric = &comm->host, .size = 2, .me = comm->rank > next->peer, .members = members};
        tutti_status status = TUTTI_OK;
        comm->connecting = next;
        /* It is on record meanwhile, in case the peer never comes. */
        tt_ledger_add_detail(&comm->ledger, tt_signature_of_transfer(next),
                             comm->links[next->peer].queued[next->sending], next->site);
        for (int sender = 0; sender < 2 && status == TUTTI_OK; sender++)
            status = add_cable(comm, &team, sender,
                               (tt_cable){.key = key_of_pair(next->peer, sender == team.me)});
        comm->connecting = NULL;
        TT_TRY(status);
        tt_ledger_drop_detail(&comm->ledger);
    }
}

void tt_wires_route(const tt_transfer *t, tt_wire_transfer *route)
{
    const tt_layout *layout = &t->comm->device.layout;
    const int island = layout->island_of[t->peer],
              bit = __builtin_ctz((unsigned)(island ^ layout->island));
    const int ahead = layout->local_of[t->peer] - layout->local;
    const int shift = ((island >> bit & 1 ? ahead : -ahead) + layout->widest) % layout->widest;
    const tt_cable *cable =
        find_cable(t->comm, needs_pair(t) ? key_of_pair(t->peer, t->sending) : key_of(bit, shift));
    route->wire = cable->wire;
    route->peer = cable->places ? cable->places[island] : t->peer > t->comm->rank;
}

tutti_status tt_wires_check(tutti_comm *comm)
{
    tt_backend *backend = comm->session->backend;
    TT_EACH (cable, &comm->gpu->cables)
        TT_TRY(backend->device->wire_check(backend, cable->wire));
    return TUTTI_OK;
}

void tt_wires_interrupt(tutti_comm *comm)
{
    TT_EACH (cable, &comm->gpu->cables)
        if (!cable->interrupted)
            cable->interrupted =
                start_job(&cable->ending[1], &(tt_wire_job){.backend = comm->session->backend,
                                                            .action = INTERRUPT,
                                                            .wire = cable->wire}) == TUTTI_OK;
}

void tt_wires_start_closing(tutti_comm *comm, bool abort)
{
    tt_device_comm *gpu = comm->gpu;
    tt_watchdog_lock();
    TT_EACH (cable, &gpu->cables) {
        const tt_wire_job description = {.backend = comm->session->backend,
                                         .action = abort || cable->interrupted ? ABORT : CLOSE,
                                         .wire = cable->wire,
                                         .interruption =
                                             cable->interrupted ? &cable->ending[1] : NULL};
        if (start_job(cable->ending, &description) == TUTTI_OK)
            gpu->closing.at[gpu->closing.count++] = cable->ending;
        else
            tt_abandon(cable->ending);
        free(cable->places);
    }
    gpu->cables.count = 0;
    tt_watchdog_unlock();
}

tutti_status tt_wires_finish_closing(tutti_comm *comm, bool in_good_order)
{
    tt_device_comm *gpu = comm->gpu;
    tt_waiter waiter = tt_waiter_for_session(comm->session, "NCCL to shut down");
    waiter.comm = in_good_order ? comm : NULL;
    /* An abort that hangs must not keep a failed job from exiting. */
    const double end = in_good_order ? INFINITY : tt_now() + 10;
    tt_error error = {0};
    while (gpu->closing.count) {
        tt_wire *closed = NULL;
        tt_error_keep(&error,
                      finish_job(gpu->closing.at[--gpu->closing.count], waiter, end, &closed));
    }
    return tt_error_raise(&error);
}
