/* The host's fabric. */
#include "collective/host/exchange.h"

#include "collective/host/steps.h"
#include "collective/mismatch.h"
#include "collective/notes.h"
#include "collective/team.h"
#include "collective/watch/watch.h"

static bool is_near(const tt_transfer *t)
{
    const tt_layout *layout = &t->comm->host.layout;
    return layout->island_of[t->peer] == layout->island;
}

/* The sender may be long gone from its call, but its watchdog can say where that was. */
static tt_claim ask_sender(const tutti_comm *comm, int peer, tt_question question)
{
    const int sender = comm->session_rank[peer];
    tt_answer *answers = tt_watch_ask(comm, sender, question);
    const tt_claim call =
        answers && answers[sender].sequence
            ? answers[sender].call
            : tt_claim_unknown(question.purpose == TT_ASK_SEND ? TT_SEND : TT_CALL_UNKNOWN);
    free(answers);
    return call;
}

tutti_status tt_pair_mismatch(tutti_comm *comm, int sender, int64_t sent, int64_t expected)
{
    const uint64_t sequence = comm->ledger.sequence;
    const tt_claim own = tt_ledger_claim(&comm->ledger, sequence),
                   theirs = ask_sender(comm, sender, (tt_question){TT_ASK_CALL, sequence});
    return tt_report_pair(comm, &own, sender, &theirs, sent, expected);
}

static tutti_status blame_header(const tt_transfer *receive, uint64_t turn, const tt_header *header)
{
    const tutti_comm *comm = receive->comm;
    const uint64_t sequence = comm->ledger.sequence;
    if (header->pairing == TT_PAIRED_IN_COLLECTIVE)
        return tt_report_stray_transfer(
            comm, &(tt_stray_transfer){
                      comm->rank, receive->peer,
                      tt_claim_of(tt_signature_of_transfer(receive), receive->site),
                      ask_sender(comm, receive->peer, (tt_question){TT_ASK_CALL, sequence + 1}),
                      sequence + 1});
    const tt_claim send = ask_sender(comm, receive->peer, (tt_question){TT_ASK_SEND, turn});
    if (receive->pairing == TT_PAIRED_IN_COLLECTIVE)
        return tt_report_stray_transfer(
            comm, &(tt_stray_transfer){receive->peer, comm->rank, send,
                                       tt_ledger_claim(&comm->ledger, sequence), sequence});
    return tt_transfer_mismatch(receive, &(tt_transfer){.type = (tutti_type)header->type,
                                                        .count = header->count,
                                                        .pairing = header->pairing,
                                                        .site = send.site});
}

/* Only the ranks of a v-form can, since the ledger has any other count. The sender's block may have
 * come whole, or as its count alone. */
static bool differs_only_in_count(const tt_transfer *receive, const tt_header *header)
{
    tt_transfer whole = *receive, bare = *receive;
    whole.count = bare.count = header->count;
    whole.bytes = header->count * tt_size_of(receive->type);
    bare.bytes = 0;
    return tt_header_matches(&whole, header) || tt_header_matches(&bare, header);
}

tutti_status tt_header_mismatch(const tt_transfer *receive, uint64_t turn, const tt_header *header)
{
    if (receive->pairing == TT_PAIRED_IN_COLLECTIVE && header->pairing == TT_PAIRED_IN_COLLECTIVE)
        return differs_only_in_count(receive, header)
                   ? tt_pair_mismatch(receive->comm, receive->peer, header->count, receive->count)
                   : tt_notes_inquire(receive->comm);
    /* If the sender has refused the matching call, a note with the cause is close behind. */
    tt_waiter waiter = tt_waiter_for_transfer(receive);
    for (const double end = tt_now() + 0.05; tt_now() < end;)
        TT_TRY(tt_waiter_pause(&waiter));
    return tt_comm_fail(receive->comm, blame_header(receive, turn, header));
}

void tt_flow_copy_strided(const tt_transfer *t, int64_t first, int64_t bytes, void *dense)
{
    const int64_t size = tt_size_of(t->type), count = bytes / size, start = t->first + first / size;
    const tutti_view array = tutti_view_array(dense, t->type, count), *view = &t->buffer->view;
    tt_cpu_copy_view(t->sending ? &(tt_view_copy){view, &array, start, 0, count}
                                : &(tt_view_copy){&array, view, 0, start, count});
}

tutti_status tt_exchange_start(tt_exchange *exchange, const tt_transfer *transfers, int count)
{
    exchange->flow = (size_t)count <= TT_COUNT_OF(exchange->few)
                         ? exchange->few
                         : malloc((size_t)count * sizeof(tt_flow));
    if (!exchange->flow)
        return tt_out_of_memory("a group's sends and receives");
    exchange->count = count;
    exchange->pending = exchange->stage = 0;
    exchange->waiter.session = NULL;
    for (int k = 0; k < count; k++) {
        const tt_transfer *t = &transfers[k];
        tutti_comm *comm = t->comm;
        tt_flow *flow = &exchange->flow[k];
        flow->transfer = t;
        flow->started = false;
        flow->moved = 0;
        flow->done = t->peer == comm->rank;
        if (flow->done)
            continue;
        exchange->pending++;
        flow->turn = comm->links[t->peer].queued[t->sending]++;
        if (t->pairing == TT_PAIRED_IN_COLLECTIVE)
            continue;
        comm->unmatched ^=
            tt_hash(tt_hash(flow->turn, (uint64_t)(t->sending ? comm->rank : t->peer)),
                    (uint64_t)(t->sending ? t->peer : comm->rank));
        tt_ledger_add_detail(&comm->ledger, tt_signature_of_transfer(t), flow->turn, t->site);
    }
    return TUTTI_OK;
}

static tutti_status step_all(tt_exchange *exchange, bool sending, bool *progress)
{
    for (tt_flow *flow = exchange->flow; flow < exchange->flow + exchange->count; flow++) {
        const tt_transfer *t = flow->transfer;
        if (flow->done || t->sending != sending || t->start > exchange->stage ||
            t->comm->links[t->peer].served[sending] < flow->turn)
            continue;
        TT_TRY(is_near(t) ? tt_near_step(flow, progress) : tt_far_step(flow, progress));
        uint64_t *finished = &t->comm->links[t->peer].finished[sending];
        __atomic_store_n(finished, *finished + flow->done, __ATOMIC_RELAXED);
        exchange->pending -= flow->done;
    }
    return TUTTI_OK;
}

tutti_status tt_exchange_send(tt_exchange *exchange)
{
    bool progress = false;
    return step_all(exchange, true, &progress);
}

tutti_status tt_exchange_advance(tt_exchange *exchange)
{
    for (bool progress = true; progress && exchange->pending;) {
        progress = false;
        TT_TRY(step_all(exchange, true, &progress));
        TT_TRY(step_all(exchange, false, &progress));
        if (progress)
            exchange->waiter.session = NULL;
    }
    return TUTTI_OK;
}

static tutti_status pause_for_peer(tt_exchange *exchange)
{
    for (const tt_flow *flow = exchange->flow; !exchange->waiter.session; flow++)
        if (!flow->done)
            exchange->waiter = tt_waiter_for_transfer(flow->transfer);
    return tt_waiter_pause(&exchange->waiter);
}

static bool is_under_way_far(const tt_flow *flow)
{
    return !flow->done && flow->started && !is_near(flow->transfer);
}

static tutti_status give_up(const tt_exchange *exchange, tutti_status status)
{
    tt_flow *const first = exchange->flow, *const last = first + exchange->count;
    for (const tt_flow *flow = first; flow < last; flow++)
        status = flow->done ? status : tt_comm_fail(flow->transfer->comm, status);
    tt_error cause = {0};
    tt_error_keep(&cause, status);
    /* This rank may have learnt of the failure from a third, whose note a peer has not seen. All
     * are told first, as abandoning one transfer can take the memory of all away. */
    for (const tt_flow *flow = first; flow < last; flow++)
        if (is_under_way_far(flow) && flow->transfer->sending)
            tt_notes_send_failure(flow->transfer->comm, flow->transfer->peer);
    const double start = tt_now();
    for (tt_flow *flow = first; flow < last; flow++)
        if (is_under_way_far(flow))
            tt_far_abandon(flow, start);
    return tt_error_raise(&cause);
}

tutti_status tt_exchange_finish(tt_exchange *exchange, tutti_status status)
{
    while (status == TUTTI_OK && exchange->pending) {
        status = tt_exchange_advance(exchange);
        if (status == TUTTI_OK && exchange->pending)
            status = pause_for_peer(exchange);
    }
    if (exchange->pending)
        status = give_up(exchange, status);
    if (exchange->flow != exchange->few)
        free(exchange->flow);
    return status;
}

static tutti_status complete_stage(tt_exchange *exchange)
{
    for (const tt_flow *flow = exchange->flow; flow < exchange->flow + exchange->count; flow++) {
        const tt_transfer *t = flow->transfer;
        tt_waiter waiter = tt_waiter_for_transfer(t);
        while (!flow->done && t->due <= exchange->stage) {
            TT_TRY(tt_exchange_advance(exchange));
            TT_TRY(flow->done ? TUTTI_OK : tt_waiter_pause(&waiter));
        }
    }
    return TUTTI_OK;
}

/* Leaves the last stage under way. */
static tutti_status run_stages(tt_exchange *exchange, const tt_transfer *transfers,
                               const tt_stages *stages)
{
    const bool to_self = exchange->pending < exchange->count;
    for (;; exchange->stage++) {
        /* The local copies run while the rest travels, and after what peers are waiting for. */
        TT_TRY((to_self ? tt_exchange_advance : tt_exchange_send)(exchange));
        if (to_self)
            TT_TRY(tt_transfers_to_self(&transfers->comm->host, transfers, exchange->count,
                                        exchange->stage));
        if (!stages || exchange->stage == stages->last)
            return TUTTI_OK;
        TT_TRY(complete_stage(exchange));
        TT_TRY(stages->between(stages->context));
    }
}

static tutti_status exchange_all(const tt_transfer *transfers, int count, const tt_stages *stages)
{
    tt_exchange exchange;
    TT_TRY(tt_exchange_start(&exchange, transfers, count));
    return tt_exchange_finish(&exchange, run_stages(&exchange, transfers, stages));
}

static tutti_status near(tt_fabric *fabric, const tt_call *call)
{
    if (tt_patterns[call->pattern].reduces)
        return tt_near_reduce(fabric->comm, call);
    if (call->pattern == TT_BARRIER)
        return tt_step_empty(fabric->comm, true);
    if (call->pattern == TT_BROADCAST || call->pattern == TT_ALLGATHER)
        return tt_near_share(fabric->comm, call);
    bool taken = false;
    if (call->pattern != TT_ALLTOALL && !call->ragged)
        TT_TRY((call->pattern == TT_GATHER ? tt_near_gather : tt_near_scatter)(fabric->comm, call,
                                                                               &taken));
    const tt_team island = tt_team_of_island(fabric, &fabric->layout);
    return taken ? TUTTI_OK : tt_team_move(&island, call);
}

const tt_fabric_ops tt_host_fabric = {.near = near, .exchange = exchange_all};
