#include "preload/call.h"

const tm_collective_info tm_collectives[TM_COLLECTIVE_COUNT] = {
#define TM_COLLECTIVE(id, ...) [TM_##id] = {__VA_ARGS__},
#include "preload/collectives.def"
#undef TM_COLLECTIVE
};

static int64_t count_at(const tm_arguments *arguments, const void *counts, int k)
{
    return arguments->large ? ((const MPI_Count *)counts)[k] : ((const int *)counts)[k];
}

static int64_t displacement_at(const tm_arguments *arguments, const void *displacements, int k)
{
    return arguments->large ? ((const MPI_Aint *)displacements)[k]
                            : ((const int *)displacements)[k];
}

/* Widens the side's bounds to hold a run. An extent may be negative. */
static void cover(tm_side *side, int64_t start, int64_t count)
{
    if (count == 0 || side->type.size == 0)
        return;
    const int64_t reach = (count - 1) * side->type.extent;
    const int64_t low = start + tt_min(reach, 0) + side->type.low;
    const int64_t high = start + tt_max(reach, 0) + side->type.high;
    const bool first = side->high == side->low;
    side->low = first ? low : tt_min(side->low, low);
    side->high = first ? high : tt_max(side->high, high);
}

static bool list_runs(const tm_call *call, const tm_buffer *buffer, int blocks, tm_side *side)
{
    const tm_arguments *arguments = call->arguments;
    if (!buffer->counts || !(buffer->displacements || call->info->reduces))
        return false;
    side->runs = blocks;
    side->count = 0;
    side->counts = tm_communicator_table(call->communicator,
                                         side == &call->send ? TM_SEND_RUNS : TM_RECV_RUNS);
    side->starts = side->counts + blocks;
    for (int k = 0; k < blocks; k++) {
        side->counts[k] = count_at(arguments, buffer->counts, k);
        side->starts[k] =
            side->type.extent * (buffer->displacements
                                     ? displacement_at(arguments, buffer->displacements, k)
                                     : side->count);
        if (side->counts[k] < 0)
            return false;
        side->count += side->counts[k];
        cover(side, side->starts[k], side->counts[k]);
    }
    return true;
}

static bool is_v_form(tm_collective collective)
{
    return tm_collectives[collective].pairwise || collective == TM_ALLGATHERV ||
           collective == TM_REDUCE_SCATTER;
}

static bool describe_side(const tm_call *call, const tm_buffer *buffer, const void *base,
                          unsigned role, tm_side *side)
{
    const tm_arguments *arguments = call->arguments;
    const tm_communicator *communicator = call->communicator;
    side->mirror = NULL;
    side->low = side->high = 0;
    if (!tm_side_is_used(side))
        return true;
    if (base == MPI_IN_PLACE || !(call->plain ? tm_datatype_recall(buffer->type, &side->type)
                                              : tm_datatype_describe(buffer->type, &side->type)))
        return false;
    side->base = tt_advance(base, 0);
    side->blocks = role & TM_BLOCKS;
    /* Between two groups, a reduce-scatter has blocks for its own, and the rest for the other. */
    const int blocks = !side->blocks         ? 1
                       : call->info->reduces ? communicator->size
                                             : communicator->remote_size;
    if (side->blocks && is_v_form(arguments->collective))
        return list_runs(call, buffer, blocks, side);
    side->runs = 1;
    side->counts = NULL;
    side->count = arguments->collective == TM_REDUCE_SCATTER
                      ? count_at(arguments, arguments->send.counts, communicator->rank)
                      : buffer->count * blocks;
    cover(side, 0, side->count);
    return side->count >= 0;
}

/* Sets which sides are read and written, as if neither were MPI_IN_PLACE. */
static bool assign_roles(tm_call *call)
{
    const tm_arguments *arguments = call->arguments;
    const tm_communicator *communicator = call->communicator;
    const unsigned send = call->info->send, recv = call->info->recv;
    const bool broadcast = arguments->collective == TM_BCAST;
    const bool rooted = broadcast || (send | recv) & TM_AT_ROOT;
    const bool named = arguments->root >= 0 && arguments->root < communicator->remote_size;
    const bool root = arguments->root == (communicator->inter ? MPI_ROOT : communicator->rank);
    /* The root's own group takes no other part in a call between two groups. */
    const bool member = !rooted || named;
    call->send.read = send && (send & TM_AT_ROOT ? root : member);
    call->send.written = false;
    call->recv.read = broadcast && root;
    call->recv.written = recv && (recv & TM_AT_ROOT ? root : member) && !call->recv.read &&
                         !(arguments->collective == TM_EXSCAN && communicator->rank == 0);
    return member || (communicator->inter && (root || arguments->root == MPI_PROC_NULL));
}

bool tm_call_describe(tm_call *call)
{
    const tm_arguments *arguments = call->arguments;
    const tm_collective_info *info = call->info;
    const void *send = arguments->send.base, *recv = arguments->recv.base;
    if (!assign_roles(call))
        return false;
    if (info->send & TM_AT_ROOT) {
        call->recv.written &= !(recv == MPI_IN_PLACE && call->send.read);
    } else if (send == MPI_IN_PLACE && info->reduces && info->send & TM_BLOCKS) {
        send = recv; /* the result goes to the start, so to Tutti this is just an overlap */
    } else if (send == MPI_IN_PLACE && (call->recv.written || arguments->collective == TM_EXSCAN)) {
        call->send.read = false;
        call->recv.read = true;
    }
    return describe_side(call, &arguments->send, send, info->send, &call->send) &&
           describe_side(call, &arguments->recv, recv, info->recv, &call->recv);
}
