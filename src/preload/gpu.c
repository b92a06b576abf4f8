/* MPI lets each rank choose where its buffers lie, so the ranks must vote before they use the GPU.
 * A call with no vote runs on the host, through mirrors. That is the quicker way for a small one.
 */
#include "preload/gpu.h"

#include "preload/process.h"

/* Until a rank is known to have had a buffer on a GPU, a vote is held only where it costs next to
 * nothing: for a very large call, and for one in so many of the others. */
#define LEAST_BYTES (256 * TT_KIB)
#define SURE_BYTES (4 * TT_MIB)
enum { CALLS_PER_VOTE = 256 };

/* Merged by taking the greatest of each field. */
typedef struct {
    int64_t objection, bytes, seen, reset;
} vote;

static tutti_status merge(tm_session *session, vote *votes)
{
    const tutti_view view = tutti_view_array(votes, TUTTI_I64, sizeof *votes / sizeof(int64_t));
    tutti_at(session->host.rec, "asking where large buffers lie");
    TT_TRY(tutti_allreduce(session->host.rec, session->host.comm, view, view, TUTTI_MAX));
    return tutti_wait(session->host.rec);
}

/* Whether the program has reset the device, and with it all that the engine had there. */
static bool was_reset(const tm_session *session)
{
    return session->gpu.comm &&
           tm_driver_primary_id((tm_place){session->device, NULL}) != session->context;
}

static bool suits(const tm_side *side, int device)
{
    return !tm_side_has_bytes(side) || (side->type.dense && side->place.device == device &&
                                        tm_driver_primary_id(side->place) != 0);
}

/* The device on which this rank could run the call, or -1. */
static int offer(const tm_call *call, const tm_session *session)
{
    const int device = session->gpu.comm                ? session->device
                       : tm_side_has_bytes(&call->send) ? call->send.place.device
                       : tm_side_has_bytes(&call->recv) ? call->recv.place.device
                       : tm_driver_is_loaded()          ? tm_driver_current().device
                                                        : -1;
    return device >= 0 && suits(&call->send, device) && suits(&call->recv, device) ? device : -1;
}

/* TUTTI_BACKEND=cpu, or a build with no CUDA backend, gives a second engine on the CPU. */
static int open_engine(const tm_communicator *communicator, int device)
{
    tm_session *session = communicator->session;
    const tm_place callers = tm_driver_current();
    const tutti_status status = tm_engine_open(communicator->handle, device, &session->gpu);
    tm_driver_make_current(callers);
    session->device = device;
    session->context = tm_driver_primary_id((tm_place){device, NULL});
    if (status == TUTTI_OK &&
        tutti_comm_capabilities(session->gpu.comm)->backend == TUTTI_BACKEND_CUDA)
        return MPI_SUCCESS;

    session->gpu_possible = false;
    if (status == TUTTI_ERR_TIMEOUT)
        return tm_session_check(session, status);
    if (status != TUTTI_OK && communicator->rank == 0)
        (void)tm_fail(MPI_SUCCESS, "buffers on the GPU are staged through the host: %s",
                      tutti_last_error());
    tutti_comm *spare = session->gpu.comm;
    session->gpu.comm = NULL;
    return tm_session_check(session, tutti_comm_destroy(spare));
}

static bool may_gain(const tm_call *call, int64_t bytes)
{
    return (bytes >= LEAST_BYTES || call->info->pairwise) && !call->reduction.in &&
           call->communicator->session->gpu_possible;
}

bool tm_gpu_is_vote_due(const tm_call *call, int64_t bytes)
{
    const tm_session *session = call->communicator->session;
    return may_gain(call, bytes) &&
           (session->gpu_expected || bytes >= SURE_BYTES || session->votes_to_skip == 0);
}

void tm_gpu_skip_vote(const tm_call *call, int64_t bytes)
{
    if (may_gain(call, bytes))
        call->communicator->session->votes_to_skip--;
}

int tm_gpu_vote(const tm_call *call, bool *chosen)
{
    tm_session *session = call->communicator->session;
    session->votes_to_skip = CALLS_PER_VOTE - 1;
    const int device = offer(call, session);
    vote votes = {device < 0, tt_max(tm_side_bytes(&call->send), tm_side_bytes(&call->recv)),
                  session->gpu_seen, was_reset(session)};
    TM_TRY(tm_session_check(session, merge(session, &votes)));
    session->gpu_expected = votes.seen;
    session->gpu_possible = !votes.reset;
    if (votes.objection || votes.reset || votes.bytes < LEAST_BYTES)
        return MPI_SUCCESS;
    if (!session->gpu.comm)
        TM_TRY(open_engine(call->communicator, device));
    *chosen = session->gpu.comm != NULL;
    return MPI_SUCCESS;
}

/* Many programs call cudaDeviceReset before MPI_Finalize. Then there is nothing left to close. */
tutti_status tm_gpu_close(tm_session *session)
{
    if (!session->gpu.comm)
        return TUTTI_OK;
    vote votes = {.reset = was_reset(session)};
    TT_TRY(merge(session, &votes));
    return votes.reset ? TUTTI_OK : tutti_comm_destroy(session->gpu.comm);
}
