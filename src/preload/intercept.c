/* Ranks that chose differently would wait for each other for ever. So the choice rests only on what
 * MPI makes them share: the communicator, its calls so far, and a reduction's operation and type.
 */
#include "preload/intercept.h"

#include "preload/gpu.h"
#include "preload/mirror.h"
#include "preload/process.h"
#include "preload/statistics.h"
#include "preload/take.h"

static void locate(tm_side *side, bool driver)
{
    side->place.device = -1;
    if (driver && tm_side_has_bytes(side))
        side->place = tm_driver_locate(tt_advance(side->base, side->low));
}

/* The size of all of a call's blocks, or 0 if the ranks do not all know it. */
static int64_t shared_bytes(const tm_call *call)
{
    const int64_t sent = tm_side_bytes(&call->send), received = tm_side_bytes(&call->recv);
    const bool rooted_blocks =
        !call->info->reduces && (call->info->send | call->info->recv) & TM_AT_ROOT;
    const bool has_one_block = rooted_blocks && call->arguments->root != call->communicator->rank;
    return call->info->pairwise
               ? 0
               : tt_max(sent, received) * (has_one_block ? call->communicator->size : 1);
}

static bool is_takeable(tm_call *call)
{
    const tm_collective collective = call->arguments->collective;
    call->reduction = (tm_reduction){TUTTI_REDUCE_SUM, NULL, NULL};
    if (!call->communicator->eligible || !call->info->reduces)
        return call->communicator->eligible;
    const tm_datatype type = call->send.read ? call->send.type : call->recv.type;
    return tm_reduction_find(call->arguments->op, &type,
                             collective == TM_SCAN || collective == TM_EXSCAN, &call->reduction);
}

static int choose(tm_call *call, tm_outcome *outcome)
{
    tm_communicator *communicator = call->communicator;
    bool on_gpu = false;
    const bool sees_gpu = tm_side_is_on_gpu(&call->send) || tm_side_is_on_gpu(&call->recv);
    /* A rank alone has only a copy to make, which MPI makes as well on the host. */
    if (!is_takeable(call) || (communicator->size == 1 && !sees_gpu))
        return MPI_SUCCESS;
    if (!communicator->session)
        TM_TRY(tm_communicator_consider(communicator, shared_bytes(call)));
    if (!communicator->session)
        return MPI_SUCCESS;
    communicator->session->gpu_seen |= sees_gpu;
    if (tm_gpu_is_vote_due(call, shared_bytes(call)))
        TM_TRY(tm_gpu_vote(call, &on_gpu));
    else
        tm_gpu_skip_vote(call, shared_bytes(call));
    *outcome = on_gpu ? TM_TAKEN_ON_GPU : TM_TAKEN;
    return MPI_SUCCESS;
}

static int finish(tm_call *call, tm_outcome outcome, int code)
{
    if (call->send.mirror || call->recv.mirror)
        code = tm_mirror_close(&call->recv, tm_mirror_close(&call->send, code));
    if (tm_process.counting)
        tm_statistics_add(call, outcome);
    return code;
}

/* Leaves `call->communicator` NULL for a call that goes to MPI untouched. */
static int prepare(tm_call *call)
{
    if (tm_process.phase == TM_UNSTARTED)
        TM_TRY(tm_process_start());
    if (tm_process.phase != TM_RUNNING)
        return MPI_SUCCESS;
    call->start = tm_process.counting ? PMPI_Wtime() : 0;
    TM_TRY(tm_communicator_find(call->arguments->comm, &call->communicator));
    if (call->communicator && !tm_call_describe(call))
        call->communicator = NULL;
    return MPI_SUCCESS;
}

bool tm_intercept_plain(const tm_arguments *arguments, int *code)
{
    tm_call call;
    call.arguments = arguments;
    call.info = &tm_collectives[arguments->collective];
    call.communicator = tm_communicator_recall(arguments->comm);
    call.plain = true;
    if (!call.communicator || !call.communicator->session || tm_process.counting ||
        !(arguments->collective == TM_BARRIER || tm_driver_is_absent()) ||
        !tm_call_describe(&call) || !is_takeable(&call) || !tm_take_is_plain(&call) ||
        tm_gpu_is_vote_due(&call, shared_bytes(&call)))
        return false;
    tm_gpu_skip_vote(&call, shared_bytes(&call));
    *code = tm_raise(arguments->comm, tm_take_plain(&call));
    return true;
}

__attribute__((noinline)) bool tm_intercept(tm_call *call, const tm_arguments *arguments, int *code)
{
    call->arguments = arguments;
    call->info = &tm_collectives[arguments->collective];
    call->communicator = NULL;
    call->plain = false;
    call->send.mirror = call->recv.mirror = NULL;
    *code = tm_raise(arguments->comm, prepare(call));
    if (!call->communicator)
        return *code != MPI_SUCCESS;

    const bool driver = arguments->collective != TM_BARRIER && !tm_driver_is_absent();
    locate(&call->send, driver);
    locate(&call->recv, driver);
    tm_outcome outcome = TM_PASSED;
    int result = choose(call, &outcome);
    if (driver && result == MPI_SUCCESS && outcome != TM_TAKEN_ON_GPU) {
        result = tm_mirror_open(&call->send);
        result = result == MPI_SUCCESS ? tm_mirror_open(&call->recv) : result;
    }
    if (result == MPI_SUCCESS && outcome == TM_PASSED)
        return false;
    tm_session *session = call->communicator->session;
    if (result == MPI_SUCCESS)
        result = tm_take(call, outcome == TM_TAKEN ? &session->host : &session->gpu);
    *code = tm_raise(arguments->comm, finish(call, outcome, result));
    return true;
}

/* MPI has given its own error to the handler already. */
__attribute__((noinline)) int tm_passed(tm_call *call, int code)
{
    const int result = call->communicator ? finish(call, TM_PASSED, code) : code;
    return code == MPI_SUCCESS ? tm_raise(call->arguments->comm, result) : code;
}
