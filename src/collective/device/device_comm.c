#include "collective/device/device_comm.h"

#include "collective/agree.h"
#include "collective/device/imports.h"
#include "collective/device/wires.h"
#include "collective/host/steps.h"
#include "collective/wait.h"
#include "collective/watch/watch.h"

#include <sched.h>

static int64_t flag_bytes(const tutti_comm *comm)
{
    const int64_t near = comm->device.layout.near;
    return 2 * near * near * (int64_t)sizeof(uint32_t);
}

/* Spinning kernels need flags in device memory to be quick. Stream memory operations do not, and in
 * host memory the host can release them. */
tutti_status tt_device_comm_make(tutti_comm *comm, tt_gate_address *mine)
{
    tt_session *session = comm->session;
    tt_backend *backend = session->backend;
    const tt_layout *layout = &comm->device.layout;
    tt_device_comm *gpu = comm->gpu = calloc(1, sizeof *comm->gpu);
    if (!gpu)
        return tt_out_of_memory("a communicator");
    if (layout->near > TT_MAX_SHARERS)
        return tt_fail(TUTTI_ERR_UNSUPPORTED, "%d ranks share a GPU, and at most %d can",
                       layout->near, TT_MAX_SHARERS);
    gpu->signals.bytes = tt_round_up(TT_CACHE_LINE + flag_bytes(comm), 64 * TT_KIB);
    if (layout->near == 1 || layout->local > 0)
        return TUTTI_OK;

    TT_TRY(tt_arena_alloc(&session->cpu->arena, &gpu->signals));
    mine->signals = gpu->signals.file_offset;
    if (!session->spin)
        return TUTTI_OK;
    TT_TRY(tt_heap_alloc(session->heap, flag_bytes(comm), &gpu->device_flags));
    TT_TRY(tt_queue_wait(session, 0));
    TT_TRY(backend->device->copy_host(backend, gpu->device_flags, gpu->signals.base,
                                      flag_bytes(comm)));
    TT_TRY(tt_queue_wait(session, 0));
    return tt_heap_export(session->heap, gpu->device_flags, &mine->flags);
}

static tutti_status connect_gates(tutti_comm *comm, const tt_gate_address *leaders)
{
    tt_session *session = comm->session;
    tt_device_comm *gpu = comm->gpu;
    const tt_layout *layout = &comm->device.layout;
    tt_peer *leader = tt_peer_of(comm, tt_near_rank(layout, 0));
    char *flags = gpu->device_flags;
    void *alias = NULL;
    if (layout->local > 0)
        TT_TRY(tt_peer_arena_reach(&leader->arena, leaders->signals, gpu->signals.bytes,
                                   &gpu->signals.base));
    if (layout->local > 0 && session->spin)
        TT_TRY(tt_import_reach(session, leader, leaders->flags, &flags));
    TT_TRY(session->backend->device->pin(session->backend, gpu->signals.base, gpu->signals.bytes,
                                         &alias));
    gpu->pinned = true;
    tt_watchdog_lock();
    gpu->aborted = (uint32_t *)gpu->signals.base;
    gpu->host_flags = session->spin ? NULL : (uint32_t *)(gpu->signals.base + TT_CACHE_LINE);
    tt_watchdog_unlock();
    /* The host's deadline comes first, since it can say more. */
    const double patience = session->settings.timeout > 0 ? 2 * session->settings.timeout + 10 : 0;
    gpu->gate = (tt_gate){.flags = session->spin ? (void *)flags : tt_advance(alias, TT_CACHE_LINE),
                          .aborted = alias,
                          .pulse = session->watch->pulse_alias,
                          .patience = patience < 1e9 ? (uint64_t)patience : 0,
                          .me = (uint16_t)layout->local,
                          .ranks = (uint16_t)layout->near,
                          .spin = session->spin};
    return TUTTI_OK;
}

tutti_status tt_device_comm_connect(tutti_comm *comm, const tt_gate_address *leaders)
{
    if (comm->device.layout.near > 1)
        TT_TRY(connect_gates(comm, leaders));
    return tt_wires_connect_leaders(comm);
}

static void unpin(tutti_comm *comm)
{
    tt_backend *backend = comm->session->backend;
    if (comm->gpu->pinned)
        backend->device->unpin(backend, comm->gpu->signals.base);
    comm->gpu->pinned = false;
    tt_watchdog_lock();
    comm->gpu->aborted = comm->gpu->host_flags = NULL;
    tt_watchdog_unlock();
}

tutti_status tt_device_comm_disconnect(tutti_comm *comm)
{
    if (!comm->gpu)
        return TUTTI_OK;
    tt_wires_start_closing(comm, false);
    TT_TRY(tt_wires_finish_closing(comm, true));
    unpin(comm);
    if (comm->id == 0)
        tt_imports_close(comm->session);
    TT_TRY(tt_host_barrier(comm));
    comm->gpu->disconnected = true;
    return TUTTI_OK;
}

/* Each gate lowers its flags again, so they are raised for as long as gates may be queued. */
static void open_gates(const tutti_comm *comm)
{
    const tt_device_comm *gpu = comm->gpu;
    if (gpu->aborted)
        __atomic_store_n(gpu->aborted, 1, __ATOMIC_SEQ_CST);
    for (int64_t flag = 0; gpu->host_flags && flag < flag_bytes(comm) / (int64_t)sizeof(uint32_t);
         flag++)
        __atomic_store_n(&gpu->host_flags[flag], 1, __ATOMIC_RELEASE);
}

bool tt_device_comm_release(tutti_comm *comm)
{
    if (!comm->gpu)
        return false;
    open_gates(comm);
    tt_wires_interrupt(comm);
    return comm->gpu->host_flags != NULL;
}

/* What is still queued may write to the user's memory, so it is given time to run out. */
bool tt_device_comm_abort(tutti_comm *comm)
{
    tt_backend *backend = comm->session->backend;
    bool done = false;
    if (!comm->gpu)
        return true;
    open_gates(comm);
    tt_wires_start_closing(comm, true);
    for (const double end = tt_now() + 2; !done && tt_now() < end; sched_yield()) {
        open_gates(comm);
        if (backend->device->reached(backend, 0, &done) != TUTTI_OK)
            break;
    }
    return done;
}

tutti_status tt_device_comm_check(tutti_comm *comm)
{
    const tt_device_comm *gpu = comm->gpu;
    if (!gpu || comm->failure.status != TUTTI_OK)
        return TUTTI_OK;
    if (!gpu->aborted || !__atomic_load_n(gpu->aborted, __ATOMIC_ACQUIRE))
        return tt_wires_check(comm);
    /* If a rank gave up, rather than a kernel, its note has the cause. */
    tt_waiter waiter = tt_waiter_for_rank(comm, -1);
    for (const double end = tt_now() + 3; tt_now() < end;)
        TT_TRY(tt_waiter_pause(&waiter));
    return tt_fail(TUTTI_ERR_TIMEOUT,
                   "timed out: a kernel gave up waiting for a rank that shares its GPU");
}

void tt_device_comm_free(tutti_comm *comm)
{
    tt_device_comm *gpu = comm->gpu;
    if (!gpu)
        return;
    tt_wires_start_closing(comm, true);
    (void)tt_wires_finish_closing(comm, false);
    /* After a failure, queues may still look at the flags, so those go with the session. */
    if (gpu->disconnected && comm->device.layout.local == 0) {
        tt_arena_free(&comm->session->cpu->arena, &gpu->signals);
        tt_heap_release(comm->session->heap, gpu->device_flags);
    }
    free(gpu->cables.at);
    free(gpu->closing.at);
    free(gpu->words.at);
    free(gpu->moves.at);
    free(gpu->table.at);
    free(gpu);
    comm->gpu = NULL;
}

static bool has_native(const tt_fabric *fabric, const tt_call *call)
{
    /* The library would divide an average by the number of islands. */
    return fabric->backend->device->wire_takes(fabric->backend, call) &&
           (call->reduction != TUTTI_REDUCE_AVG || fabric->layout.widest == 1);
}

static tutti_status native(tt_fabric *fabric, const tt_call *call)
{
    return fabric->backend->device->wire_collective(fabric->backend,
                                                    fabric->comm->gpu->cables.at[0].wire, call);
}

const tt_fabric_ops tt_device_fabric = {.near = tt_device_near,
                                        .near_parts = tt_device_near_parts,
                                        .exchange = tt_device_exchange,
                                        .has_native = has_native,
                                        .native = native,
                                        .connect_all = tt_wires_connect_all};
