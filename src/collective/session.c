#include "collective/session.h"

#include "collective/device/imports.h"
#include "collective/notes.h"
#include "collective/place.h"
#include "collective/wait.h"
#include "collective/watch/life.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

/* What each rank tells the others first, before anything that is slow or may crash. */
typedef struct {
    char host[TT_HOST_NAME_BYTES];
    uint64_t host_id;
    tt_arena_address arena;
    bool mortal;
} greeting;

/* What each rank tells the others once it is placed. */
typedef struct {
    tutti_backend backend;
    int32_t pretend_node;
    bool reaches_peers, concurrent;
    tt_gpu_id device;
    int64_t exports;
} holdings;

tutti_status tt_mpi_status(int code, const char *function)
{
    if (code == MPI_SUCCESS)
        return TUTTI_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    (void)MPI_Error_string(code, text, &length);
    return tt_fail(TUTTI_ERR_SYSTEM, "%s failed: %s", function, text);
}

/* MPI cannot cancel a collective. After a timeout it may still write to its buffers, so they and
 * the session are left allocated. */
static tutti_status await(tt_waiter waiter, MPI_Request *request)
{
    tt_session *session = waiter.session;
    for (int done = 0;;) {
        tutti_status status = TT_MPI(MPI_Test, request, &done, MPI_STATUS_IGNORE);
        if (status == TUTTI_OK && done)
            return TUTTI_OK;
        if (status == TUTTI_OK)
            status = tt_waiter_pause(&waiter);
        if (status != TUTTI_OK) {
            session->tainted = session->closing = true;
            return status;
        }
    }
}

static tutti_status finish(tt_session *session, MPI_Request *request, const char *what)
{
    return await(tt_waiter_for_session(session, what), request);
}

static bool is_stranded(const tt_session *session)
{
    return session->tainted && session->closing;
}

/* The buffers are the session's, for the reason above. */
static tutti_status share_error(tt_session *session, tutti_status status)
{
    static const char *const what = "all ranks to call tutti_comm_create";
    tt_error own = {0};
    MPI_Request request = MPI_REQUEST_NULL;
    tt_error_keep(&own, status);
    session->first_failed = status == TUTTI_OK ? INT_MAX : session->rank;
    TT_TRY(TT_MPI(MPI_Iallreduce, MPI_IN_PLACE, &session->first_failed, 1, MPI_INT, MPI_MIN,
                  session->mpi, &request));
    TT_TRY(finish(session, &request, what));
    if (session->first_failed == INT_MAX)
        return TUTTI_OK;
    session->first_error = own;
    TT_TRY(TT_MPI(MPI_Ibcast, &session->first_error, sizeof own, MPI_BYTE, session->first_failed,
                  session->mpi, &request));
    TT_TRY(finish(session, &request, what));
    if (status != TUTTI_OK)
        return tt_error_raise(&own);
    return tt_fail(session->first_error.status, "on rank %d: %s", session->first_failed,
                   session->first_error.message);
}

tutti_status tt_session_gather(tt_session *session, tutti_status status, const void *mine,
                               size_t bytes, void *all)
{
    char *room = malloc(bytes * (size_t)session->size);
    if (!room && status == TUTTI_OK)
        status = tt_out_of_memory("the ranks' addresses");
    status = share_error(session, status);
    if (status == TUTTI_OK && room && all) {
        MPI_Request request = MPI_REQUEST_NULL;
        memcpy(room + bytes * (size_t)session->rank, mine, bytes);
        status = TT_MPI(MPI_Iallgather, MPI_IN_PLACE, 0, MPI_BYTE, room, (int)bytes, MPI_BYTE,
                        session->mpi, &request);
        if (status == TUTTI_OK)
            status = finish(session, &request, "the other ranks' addresses");
        if (status == TUTTI_OK)
            memcpy(all, room, bytes * (size_t)session->size);
    }
    if (is_stranded(session))
        tt_abandon(room);
    else
        free(room);
    return status;
}

static tutti_status duplicate(tt_session *session, MPI_Comm mpi)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int *highest_tag = NULL, found = 0, length = 0;
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    TT_TRY(TT_MPI(MPI_Comm_rank, mpi, &session->rank));
    TT_TRY(TT_MPI(MPI_Comm_size, mpi, &session->size));
    TT_TRY(TT_MPI(MPI_Comm_idup, mpi, &session->mpi, &request));
    TT_TRY(finish(session, &request, "all ranks to call tutti_comm_create"));
    session->connected = true;
    TT_TRY(TT_MPI(MPI_Comm_set_errhandler, session->mpi, MPI_ERRORS_RETURN));
    TT_TRY(TT_MPI(MPI_Comm_get_attr, MPI_COMM_WORLD, MPI_TAG_UB, &highest_tag, &found));
    session->tags = found ? *highest_tag : SHRT_MAX;
    TT_TRY(TT_MPI(MPI_Get_library_version, version, &length));
    (void)snprintf(session->mpi_version, sizeof session->mpi_version, "%.*s",
                   (int)tt_min((int64_t)strcspn(version, ",\n"), 100), version);
    return TUTTI_OK;
}

static tutti_status open_device(tt_session *session, holdings *mine)
{
    char pretend_host[TT_HOST_NAME_BYTES + 32];
    (void)snprintf(pretend_host, sizeof pretend_host, "%s-tutti-node-%d",
                   session->peers[session->rank].host, mine->pretend_node);
    tt_module_request request = {.settings = &session->settings,
                                 .device = session->placement.device,
                                 .pretend_host = mine->pretend_node >= 0 ? pretend_host : NULL};
    tt_backend *device = NULL;
    const double start = tt_now();
    TT_TRY(tt_cuda_open(&request, &device));
    session->placement.backend_seconds += tt_now() - start;
    session->backend = device;
    session->device_heap.backend = device;
    session->device_heap.numa_node = session->placement.numa_node;
    session->heap = &session->device_heap;
    mine->device = session->placement.gpu;
    mine->concurrent = session->placement.mps = device->device->concurrent(device);

    tt_segment exports = {.bytes = sizeof(tt_exports)};
    TT_TRY(tt_arena_alloc(&session->cpu->arena, &exports));
    session->heap->exports = (tt_exports *)exports.base;
    mine->exports = exports.file_offset;
    return TUTTI_OK;
}

static tutti_status settle_on_host(tt_session *session, const tt_whereabouts *all, holdings *mine)
{
    tt_placement *placement = &session->placement;
    mine->reaches_peers = true;
    for (int r = 0; r < session->size; r++)
        if (r != session->rank && all[r].host.id == all[session->rank].host.id)
            mine->reaches_peers &= session->peers[r].arena.descriptor >= 0;
    placement->reaches_peers = mine->reaches_peers;
    TT_TRY(tt_settings_pretend_node(placement->local_rank, placement->local_size,
                                    &mine->pretend_node));
    if (placement->device >= 0)
        TT_TRY(open_device(session, mine));
    else
        session->cpu->on_device = tt_cuda_pointer_test();
    mine->backend = session->backend->about.backend;
    return TUTTI_OK;
}

/* Ranks that cannot map each other's memory, as in separate containers, each count as a node. */
static void label_peers(tt_session *session, const tt_whereabouts *where, const holdings *held)
{
    for (int r = 0; r < session->size; r++) {
        session->peers[r].node = tt_hash(where[r].host.id, (uint64_t)held[r].pretend_node);
        session->peers[r].device =
            tt_hash_bytes(session->peers[r].node, held[r].device.uuid, sizeof held->device.uuid);
    }
    for (int apart = 0; apart < session->size; apart++)
        for (int r = 0; !held[apart].reaches_peers && r < session->size; r++)
            if (where[r].host.id == where[apart].host.id)
                session->peers[r].node = tt_hash(~where[r].host.id, (uint64_t)r);
}

static tutti_status meet_device_peers(tt_session *session, const holdings *held)
{
    const tt_peer *me = &session->peers[session->rank];
    session->spin = true;
    for (int r = 0; r < session->size; r++) {
        tt_peer *peer = &session->peers[r];
        if (held[r].backend != held[0].backend)
            return tt_fail(TUTTI_ERR_MISMATCH,
                           "rank 0 (node %s) runs on the %s and rank %d (node %s) does not; give "
                           "every rank a GPU, or set TUTTI_BACKEND=cpu",
                           session->peers[0].host,
                           held[0].backend == TUTTI_BACKEND_CPU ? "CPU" : "GPU", r, peer->host);
        if (!session->backend->device || peer->device != me->device)
            continue;
        session->spin &= held[r].concurrent;
        if (r == session->rank)
            continue;
        session->backend->sharers++;
        if (peer->node != me->node)
            return tt_fail(TUTTI_ERR_UNSUPPORTED,
                           "ranks %d and %d share a GPU but cannot share memory; start them in one "
                           "PID and user namespace",
                           session->rank, r);
        char *exports = NULL;
        TT_TRY(tt_peer_arena_reach(&peer->arena, held[r].exports, sizeof(tt_exports), &exports));
        peer->exports = (tt_exports *)exports;
    }
    return TUTTI_OK;
}

static tutti_status start_alone(tt_session *session, greeting *mine)
{
    session->peers = calloc((size_t)session->size, sizeof *session->peers);
    if (!session->peers)
        return tt_out_of_memory("the table of ranks");
    for (int r = 0; r < session->size; r++)
        session->peers[r].arena.descriptor = -1;
    TT_TRY(tt_cpu_open(&session->settings, &session->cpu));
    session->backend = session->host_heap.backend = &session->cpu->base;
    session->heap = &session->host_heap;
    tt_host host;
    tt_host_identify(&host);
    memcpy(mine->host, host.name, sizeof mine->host);
    mine->host_id = host.id;
    mine->arena = session->cpu->arena.address;
    mine->mortal = tt_life_begin(&session->cpu->arena);
    return TUTTI_OK;
}

static void meet_neighbours(tt_session *session, const greeting *all)
{
    const greeting *mine = &all[session->rank];
    for (int r = 0; r < session->size; r++) {
        tt_peer *peer = &session->peers[r];
        memcpy(peer->host, all[r].host, sizeof peer->host);
        /* A process does not see its own locks. */
        peer->mortal = r != session->rank && all[r].host_id == mine->host_id &&
                       tt_peer_arena_open(&peer->arena, all[r].arena) && all[r].mortal &&
                       all[r].arena.pid != mine->arena.pid;
    }
}

/* No rank goes on until its neighbours would notice its death. */
static tutti_status greet(tt_session *session, tutti_status status)
{
    greeting mine = {0}, *all = calloc((size_t)session->size, sizeof *all);
    if (status == TUTTI_OK && !all)
        status = tt_out_of_memory("the table of ranks");
    if (status == TUTTI_OK)
        status = start_alone(session, &mine);
    status = tt_session_gather(session, status, &mine, sizeof mine, all);
    if (status == TUTTI_OK && all)
        meet_neighbours(session, all);
    free(all);
    return status == TUTTI_OK ? share_error(session, TUTTI_OK) : status;
}

static tutti_status start(tt_session *session, MPI_Comm mpi)
{
    tt_gpu_survey survey = {0};
    tt_gpu_id *gpus = NULL;
    size_t row = 0;
    tt_whereabouts my_place = {0}, *where = calloc((size_t)session->size, sizeof *where);
    holdings my_holdings = {0}, *held = calloc((size_t)session->size, sizeof *held);
    tutti_status status = where && held ? TUTTI_OK : tt_out_of_memory("the table of ranks");
    if (status == TUTTI_OK)
        status = tt_place_look(session, mpi, &survey, &my_place);
    status = tt_session_gather(session, status, &my_place, sizeof my_place, where);
    if (status == TUTTI_OK && where)
        status = tt_place_gather_gpus(session, where, &survey, &gpus, &row);
    if (status == TUTTI_OK && where && held) {
        status = tt_place_settle(session, where, gpus, row);
        if (status == TUTTI_OK)
            status = settle_on_host(session, where, &my_holdings);
        status = tt_session_gather(session, status, &my_holdings, sizeof my_holdings, held);
    }
    if (status == TUTTI_OK && where && held) {
        label_peers(session, where, held);
        status = share_error(session, meet_device_peers(session, held));
    }
    free(survey.gpus.at);
    free(gpus);
    free(where);
    free(held);
    return status;
}

static tutti_status check_mpi(MPI_Comm mpi)
{
    int started = 0, ended = 0, inter = 0;
    (void)MPI_Initialized(&started);
    (void)MPI_Finalized(&ended);
    if (!started || ended)
        return tt_fail(TUTTI_ERR_STATE,
                       "tutti_comm_create needs MPI: call it between MPI_Init and MPI_Finalize");
    if (mpi == MPI_COMM_NULL)
        return tt_fail(TUTTI_ERR_ARGUMENT, "tutti_comm_create got MPI_COMM_NULL");
    TT_TRY(TT_MPI(MPI_Comm_test_inter, mpi, &inter));
    return inter ? tt_fail(TUTTI_ERR_ARGUMENT, "tutti_comm_create got an inter-communicator")
                 : TUTTI_OK;
}

/* Through this, a rank with no memory for a session still tells the others. It is not on the stack,
 * since MPI may write to it after a timeout. */
static _Thread_local tt_session stand_in;

tutti_status tt_session_open(MPI_Comm mpi, const tutti_config *config, tutti_status earlier,
                             tt_session **opened)
{
    tt_error error = {0};
    tt_settings settings;
    tt_error_keep(&error, earlier);
    tt_error_keep(&error, tt_settings_read(config, &settings));
    TT_TRY(check_mpi(mpi));
    tt_session *session = calloc(1, sizeof *session);
    if (!session) {
        tt_error_keep(&error, tt_out_of_memory("a communicator"));
        session = memset(&stand_in, 0, sizeof stand_in);
    }
    session->settings = settings;

    tutti_status status = duplicate(session, mpi);
    if (status == TUTTI_OK)
        status = greet(session, tt_error_raise(&error));
    if (status == TUTTI_OK)
        status = start(session, mpi);
    if (status == TUTTI_OK) {
        *opened = session;
        return TUTTI_OK;
    }
    error.status = TUTTI_OK;
    tt_error_keep(&error, status);
    (void)tt_session_close(session);
    return tt_error_raise(&error);
}

/* A message that nobody has received would turn up on the next communicator with the same context
 * number. So all notes are seen off first, and a tainted session's communicator is never freed. */
tutti_status tt_session_disconnect(tt_session *session, tutti_comm *root)
{
    MPI_Request request = MPI_REQUEST_NULL;
    tt_waiter waiter = tt_waiter_for_session(session, "the other ranks to shut down");
    waiter.comm = root;
    if (!session->connected || session->tainted)
        return TUTTI_OK;
    session->closing = true;
    while (session->outbox.count)
        TT_TRY(tt_waiter_pause(&waiter));
    TT_TRY(TT_MPI(MPI_Ibarrier, session->mpi, &request));
    TT_TRY(await(waiter, &request));
    session->connected = false;
    return TT_MPI(MPI_Comm_free, &session->mpi);
}

tutti_status tt_session_close(tt_session *session)
{
    tt_imports_close(session);
    const tutti_status status = tt_session_disconnect(session, NULL);
    tt_notes_close(session);
    tt_place_leave(session);
    if (session->device_in_use) {
        tt_abandon(session->backend);
    } else if (session->backend && session->backend->device) {
        tt_heap_close(&session->device_heap);
        session->backend->ops->close(session->backend);
    }
    if (session->cpu) {
        tt_life_retire(&session->cpu->arena);
        tt_heap_close(&session->host_heap);
    }
    /* The driver still has pages of the arenas pinned, so their addresses must not be used again.
     */
    if (session->device_in_use)
        tt_abandon(session->cpu);
    else if (session->cpu)
        session->cpu->base.ops->close(&session->cpu->base);
    for (int r = 0; session->peers && r < session->size && !session->device_in_use; r++)
        tt_peer_arena_close(&session->peers[r].arena);
    free(session->comms.at);
    free(session->peers);
    if (is_stranded(session))
        tt_abandon(session);
    else if (session != &stand_in)
        free(session);
    return status;
}
