/* Transfers between GPU ranks. A near receiver copies straight from its sender's memory, and far
 * ranks use NCCL. On the host, each sender makes an offer, which is checked against the receive.
 *
 * The work goes in rounds. In each, a rank moves the next piece to and from each peer, and after a
 * last piece also the first of the next transfer, under the same flag. It stages
 * and announces all that it sends before it waits for anything, so all transfers progress together.
 */
#include "collective/device/exchange.h"

#include "collective/device/imports.h"
#include "collective/device/wires.h"
#include "collective/host/exchange.h"
#include "collective/pack.h"

/* Both ends of the user's far transfer cut it alike, since either may have to stage it. */
#define FAR_PIECE (2 * TT_MIB)

typedef struct {
    tt_far_pointer source;
    int64_t piece; /* in elements. If less than all, each piece comes to the same place */
    int32_t joined,
        followed; /* it shares its first flag with the transfer before, its last with the next */
    double time;  /* when it was made */
} offer;

typedef struct {
    const tt_transfer *transfer;
    bool near, staged, active; /* active: it has yet to move its piece of this round */
    int previous;              /* the transfer before it with the same peer, or -1 */
    int64_t moved, piece;      /* in elements */
    char *slot;                /* where it is staged, or for a near receive, its source */
    offer offer;
    const tt_flow *flow; /* of its offer */
} leg;

/* A launch that is held back, since the next steps may fit in the same kernel. */
typedef struct {
    tutti_comm *comm;
    tt_gate gate;
    tt_move move;
    int moves;
} held_launch;

typedef struct {
    tt_session *session;
    leg *legs;
    tt_transfer *offers;
    int count;
    bool plain; /* only NCCL has work to do, so all rounds go to it at once */
    TT_VECTOR(tt_wire_transfer) far;
    const tt_transfer *newcomer; /* see tt_wires_start */
    held_launch held;
    tt_exchange host;
} batch;

#define EACH_LEG(l, b) for (leg * (l) = (b)->legs; (l) < (b)->legs + (b)->count; (l)++)

static tt_buffer buffer_of(const tt_transfer *t)
{
    return t->buffer ? *t->buffer
                     : (tt_buffer){.view = tutti_view_array(t->data, t->type, t->count),
                                   .footprint.dense = true};
}

static int64_t next_count(const leg *l)
{
    return tt_min(l->piece, l->transfer->count - l->moved);
}

static bool is_finished(const leg *l)
{
    return l->moved == l->transfer->count;
}

static bool is_last_piece(const leg *l)
{
    return l->moved + next_count(l) == l->transfer->count;
}

static uint64_t bit_of(const leg *l)
{
    return UINT64_C(1) << l->transfer->comm->device.layout.local_of[l->transfer->peer];
}

static tutti_status launch_held(batch *b)
{
    held_launch *held = &b->held;
    if (!held->comm)
        return TUTTI_OK;
    held->comm = NULL;
    return b->session->backend->ops->move(b->session->backend, &held->move, held->moves,
                                          &held->gate);
}

/* Returns the gate to add a step to. An `early` one must come before any work that is held. */
static tutti_status hold(batch *b, const leg *l, bool early, tt_gate **gate)
{
    held_launch *held = &b->held;
    if (!held->comm || held->comm != l->transfer->comm ||
        (early && (held->moves || held->gate.done_to || held->gate.done_from))) {
        TT_TRY(launch_held(b));
        *held = (held_launch){.comm = l->transfer->comm, .gate = l->transfer->comm->gpu->gate};
    }
    *gate = &held->gate;
    return TUTTI_OK;
}

static void classify(batch *b, const tt_transfer *transfers)
{
    b->plain = true;
    b->newcomer = NULL;
    for (int k = 0; k < b->count; k++) {
        const tt_transfer *t = &transfers[k];
        const tt_layout *layout = &t->comm->device.layout;
        leg *l = &b->legs[k];
        *l = (leg){.transfer = t,
                   .near = layout->island_of[t->peer] == layout->island,
                   .previous = -1,
                   .piece = t->count};
        if (t->peer == t->comm->rank || t->count == 0) {
            l->moved = t->count;
            continue;
        }
        l->staged = l->near ? t->sending && (t->buffer || !tt_heap_find(b->session->heap, t->data))
                            : t->buffer != NULL;
        if (!l->near && t->pairing != TT_PAIRED_IN_COLLECTIVE) {
            bool *wired = &t->comm->links[t->peer].wired[t->sending];
            b->newcomer = *wired ? b->newcomer : t;
            *wired = true;
            l->piece = tt_min(t->count, FAR_PIECE / tt_size_of(t->type));
        }
        b->plain &= !l->near && !l->staged;
        for (int earlier = 0; earlier < k; earlier++)
            if (transfers[earlier].comm == t->comm && transfers[earlier].peer == t->peer &&
                transfers[earlier].sending == t->sending && transfers[earlier].count > 0)
                l->previous = earlier;
        if (l->previous >= 0 && t->sending)
            l->offer.joined = b->legs[l->previous].offer.followed = true;
    }
}

static int64_t slot_bytes(const leg *l)
{
    return l->staged ? tt_round_up(l->piece * tt_size_of(l->transfer->type), TT_ALIGNMENT) : 0;
}

/* Far pieces have their fixed size, and near ones share what is left of the outbox. */
static tutti_status assign_slots(batch *b)
{
    int64_t far = 0, sharers = 0, total = 0;
    EACH_LEG (l, b) {
        sharers += l->staged && l->near;
        far += l->near ? 0 : slot_bytes(l);
    }
    EACH_LEG (l, b) {
        if (l->staged && l->near)
            l->piece = tt_min(
                l->piece, tt_max((TT_OUTBOX_BYTES - far) / sharers - TT_ALIGNMENT, 64 * TT_KIB) /
                              tt_size_of(l->transfer->type));
        total += slot_bytes(l);
    }
    char *next = NULL;
    if (total)
        TT_TRY(tt_heap_outbox(b->session->heap, total, &next));
    EACH_LEG (l, b) {
        l->slot = next;
        next = tt_advance(next, slot_bytes(l));
    }
    return TUTTI_OK;
}

static tutti_status make_offers(batch *b)
{
    int offers = 0;
    EACH_LEG (l, b) {
        const tt_transfer *t = l->transfer;
        if (t->peer == t->comm->rank || (!l->near && t->pairing == TT_PAIRED_IN_COLLECTIVE))
            continue;
        if (l->near && t->sending && t->count) {
            TT_TRY(
                tt_heap_export(b->session->heap, l->staged ? l->slot : t->data, &l->offer.source));
            l->offer.piece = l->piece;
            l->offer.time = tt_now();
        }
        b->offers[offers] = *t;
        b->offers[offers].data = (char *)&l->offer;
        b->offers[offers].bytes = sizeof l->offer;
        b->offers[offers++].buffer = NULL;
    }
    TT_TRY(tt_exchange_start(&b->host, b->offers, offers));
    for (int k = 0; k < offers; k++)
        ((leg *)(b->offers[k].data - offsetof(leg, offer)))->flow = &b->host.flow[k];
    return TUTTI_OK;
}

static tutti_status start_far(batch *b, bool beside)
{
    const tt_transfer *newcomer = b->newcomer;
    b->newcomer = NULL;
    return tt_wires_start(newcomer, b->far.at, (int)b->far.count, beside, b->session->backend);
}

static tutti_status start_sends_and_far(batch *b)
{
    EACH_LEG (l, b) {
        const tt_transfer *t = l->transfer;
        const tt_buffer buffer = buffer_of(t);
        if (l->active && l->staged && t->sending) {
            TT_TRY(launch_held(b));
            TT_TRY(tt_pack(b->session, &buffer, l->moved, next_count(l), l->slot));
        }
    }
    EACH_LEG (l, b) {
        const tt_transfer *t = l->transfer;
        const int64_t size = tt_size_of(t->type);
        tt_gate *gate = NULL;
        if (l->active && l->near && t->sending) {
            TT_TRY(hold(b, l, true, &gate));
            gate->ready_to |= bit_of(l);
        } else if (l->active && !l->near) {
            tt_wire_transfer route = {.sending = t->sending,
                                      .bytes = next_count(l) * size,
                                      .data = l->staged ? l->slot : t->data + l->moved * size};
            tt_wires_route(t, &route);
            TT_TRY(tt_push(&b->far, route));
        }
    }
    if (b->plain || b->far.count == 0)
        return TUTTI_OK;
    TT_TRY(launch_held(b));
    return start_far(b, true);
}

static tutti_status receive_near(batch *b, leg *l)
{
    const tt_transfer *t = l->transfer;
    const int64_t size = tt_size_of(t->type);
    tt_gate *gate = NULL;
    if (l->moved == 0) {
        l->piece = l->offer.piece;
        TT_TRY(
            tt_import_reach(b->session, tt_peer_of(t->comm, t->peer), l->offer.source, &l->slot));
    }
    TT_TRY(hold(b, l, true, &gate));
    gate->ready_from = l->moved == 0 && l->offer.joined ? 0 : bit_of(l);
    if (t->buffer) {
        TT_TRY(launch_held(b));
        TT_TRY(tt_unpack(b->session, l->slot, t->buffer, l->moved, next_count(l)));
        TT_TRY(hold(b, l, false, &gate));
    } else {
        b->held.move = (tt_move){t->data + l->moved * size, l->slot, next_count(l) * size, 1, 0, 0};
        b->held.moves = 1;
    }
    const bool goes_on = is_last_piece(l) && l->offer.followed;
    gate->done_to = goes_on ? 0 : bit_of(l);
    l->moved += next_count(l);
    l->active = false;
    EACH_LEG (next, b)
        next->active |= goes_on && next->previous == l - b->legs;
    return TUTTI_OK;
}

/* A sender may be stuck until an offer made before its own is taken, so they go by age. */
static tutti_status receive_all_near(batch *b)
{
    for (int idle = 0;;) {
        leg *oldest = NULL;
        bool awaited = false;
        TT_TRY(tt_exchange_advance(&b->host));
        EACH_LEG (l, b) {
            if (!l->active || !l->near || l->transfer->sending)
                continue;
            awaited = true;
            if (l->flow->done && (!oldest || l->offer.time < oldest->offer.time))
                oldest = l;
        }
        if (!awaited)
            return TUTTI_OK;
        /* The missing offer may depend on what is held, unless it is only a moment late. */
        enum { PATIENT_SPINS = 100 };
        if (!oldest && ++idle > PATIENT_SPINS)
            TT_TRY(launch_held(b));
        TT_TRY(oldest ? receive_near(b, oldest) : tt_exchange_pause(&b->host));
    }
}

static tutti_status finish_round(batch *b)
{
    tt_backend *backend = b->session->backend;
    EACH_LEG (l, b) {
        tt_gate *gate = NULL;
        if (l->active && l->near) {
            TT_TRY(hold(b, l, false, &gate));
            gate->done_from |= bit_of(l);
        }
    }
    TT_TRY(launch_held(b));
    if (!b->plain && b->far.count) {
        TT_TRY(backend->device->wire_join(backend, b->far.at, (int)b->far.count));
        b->far.count = 0;
    }
    EACH_LEG (l, b) {
        if (l->active && l->staged && !l->transfer->sending)
            TT_TRY(tt_unpack(b->session, l->slot, l->transfer->buffer, l->moved, next_count(l)));
        l->moved += l->active ? next_count(l) : 0;
    }
    return TUTTI_OK;
}

static tutti_status run_rounds(batch *b)
{
    TT_TRY(tt_exchange_advance(&b->host));
    for (;;) {
        bool any = false;
        EACH_LEG (l, b) {
            const leg *before = l->previous < 0 ? NULL : &b->legs[l->previous];
            /* A near receive learns from its offer whether the next one goes along. */
            l->active =
                !is_finished(l) &&
                (!before || is_finished(before) ||
                 (before->active && is_last_piece(before) && (!l->near || l->transfer->sending)));
            any |= l->active;
        }
        if (!any)
            break;
        TT_TRY(start_sends_and_far(b));
        TT_TRY(receive_all_near(b));
        TT_TRY(finish_round(b));
    }
    return b->far.count ? start_far(b, false) : TUTTI_OK;
}

static tutti_status run_batch(batch *b, const tt_transfer *transfers)
{
    TT_TRY(tt_wires_connect_pairs(transfers, b->count));
    TT_TRY(tt_transfers_to_self(&transfers->comm->device, transfers, b->count));
    classify(b, transfers);
    TT_TRY(assign_slots(b));
    TT_TRY(make_offers(b));
    return tt_exchange_finish(&b->host, run_rounds(b));
}

tutti_status tt_device_exchange(const tt_transfer *transfers, int count)
{
    batch b;
    b.session = transfers->comm->session;
    b.count = count;
    b.legs = malloc((size_t)count * (sizeof *b.legs + sizeof *b.offers));
    if (!b.legs)
        return tt_out_of_memory("a group's sends and receives");
    b.offers = (tt_transfer *)(b.legs + count);
    b.held.comm = NULL;
    memset(&b.far, 0, sizeof b.far);
    const tutti_status status = run_batch(&b, transfers);
    free(b.legs);
    free(b.far.at);
    return status;
}

tutti_status tt_device_replay(tt_session *session, tt_graph *graph, const tt_transfer *transfers,
                              int count)
{
    tt_backend *backend = session->backend;
    tt_exchange host;
    TT_TRY(tt_exchange_start(&host, transfers, count));
    tutti_status status = tt_exchange_advance(&host);
    if (status == TUTTI_OK)
        status = backend->device->graph_launch(backend, graph);
    return tt_exchange_finish(&host, status);
}
