/* Transfers between GPU ranks. A near receiver copies straight from its sender's memory, and far
 * ranks use NCCL. On the host, each sender makes an offer, which is checked against the receive.
 *
 * A rank stages and announces all that it sends before it waits for anything, and waits for its
 * sends and far receives only at the end, so all transfers progress together. A transfer that is
 * too long to stage goes piece by piece, and is paced: each end tells the other when it has queued
 * a piece, and only then does the other queue the wait for it. So no wait can hold back the work
 * that it waits for, in whatever order the peers make their calls. */
#include "collective/device/device_comm.h"

#include "collective/device/imports.h"
#include "collective/device/wires.h"
#include "collective/host/exchange.h"
#include "collective/notes.h"
#include "collective/pack.h"

/* Both ends of the user's far transfer cut it alike, since either may have to stage it. */
#define FAR_PIECE (2 * TT_MIB)

typedef struct {
    tt_far_pointer source;
    int64_t piece; /* in elements. If less than all, each piece comes to the same place */
    int32_t joined,
        followed;  /* it shares its first flag with the transfer before, its last with the next */
    int32_t paced; /* though it may be one piece */
    double time;   /* when it was made */
} offer;

typedef struct {
    const tt_transfer *transfer;
    bool near, staged, starting;
    bool holds_flag;      /* the next near send to its peer must wait until it has landed */
    bool flying;          /* the piece at `moved` is queued, and the wait for it is not */
    uint64_t awaited;     /* how many paced pieces the peer must have queued first, or 0 */
    int previous;         /* the transfer before it with the same peer, or -1 */
    int64_t moved, piece; /* in elements */
    char *slot;           /* where it is staged, or for a near receive, its source */
    int64_t offset;       /* of its slot in the outbox */
    tt_wire_transfer route;
    uint64_t started; /* the number of the wire's start that has the flying piece */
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
    int count, last_stage;
    bool plain; /* only NCCL has work to do, so it may hold up the queue */
    TT_VECTOR(tt_wire_transfer) far;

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

static bool is_all_queued(const leg *l)
{
    return is_finished(l) || (l->flying && (is_last_piece(l) || !(l->near || l->staged)));
}

static bool has_turn(const batch *b, const leg *l)
{
    const leg *before = l->previous < 0 ? NULL : &b->legs[l->previous];
    return !l->flying && !is_finished(l) && l->transfer->start <= b->host.stage &&
           (!before || (before->holds_flag ? is_finished(before) : is_all_queued(before)));
}

static bool is_near_receive(const leg *l)
{
    return l->near && !l->transfer->sending;
}

static bool is_paced(const leg *l)
{
    return (l->near && l->offer.paced) ||
           (is_near_receive(l) ? l->offer.piece : l->piece) < l->transfer->count;
}

static tt_link *link_of(const leg *l)
{
    return &l->transfer->comm->links[l->transfer->peer];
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

/* Two near sends to one peer share a flag if they go together, and else take turns at it. */
static void follow(leg *before, leg *l)
{
    if (before->transfer->start == l->transfer->start && before->transfer->due == l->transfer->due)
        l->offer.joined = before->offer.followed = true;
    else
        l->offer.paced = before->offer.paced = before->holds_flag = true;
}

static void classify(batch *b, const tt_transfer *transfers)
{
    b->plain = true;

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
        l->staged =
            l->near ? t->sending &&
                          (t->buffer || !tt_is_mappable(tt_heap_find(b->session->heap, t->data)))
                    : t->buffer != NULL;
        if (!l->near && t->pairing != TT_PAIRED_IN_COLLECTIVE) {

            l->piece = tt_min(t->count, FAR_PIECE / tt_size_of(t->type));
        }
        b->plain &= !l->near && !l->staged && t->start == t->due && t->due == transfers->due;
        for (int earlier = 0; earlier < k; earlier++)
            if (transfers[earlier].comm == t->comm && transfers[earlier].peer == t->peer &&
                transfers[earlier].sending == t->sending && transfers[earlier].count > 0)
                l->previous = earlier;
        if (l->previous >= 0 && l->near && t->sending)
            follow(&b->legs[l->previous], l);
    }
}

static int64_t slot_bytes(const leg *l)
{
    return l->staged ? tt_round_up(l->piece * tt_size_of(l->transfer->type), TT_ALIGNMENT) : 0;
}

static int64_t bytes_in_use(const batch *b, bool near, int stage, int64_t *legs)
{
    int64_t bytes = *legs = 0;
    EACH_LEG (l, b)
        if (l->staged && l->near == near && l->transfer->start <= stage &&
            stage <= l->transfer->due) {
            bytes += slot_bytes(l);
            ++*legs;
        }
    return bytes;
}

/* The lowest offset that no earlier leg has at the same time. Returns the slot's end. */
static int64_t place_slot(const batch *b, leg *l)
{
    for (const leg *other = b->legs; other < l;) {
        const bool clashes = other->staged && other->transfer->due >= l->transfer->start &&
                             other->offset < l->offset + slot_bytes(l) &&
                             l->offset < other->offset + slot_bytes(other);
        l->offset = clashes ? other->offset + slot_bytes(other) : l->offset;
        other = clashes ? b->legs : other + 1;
    }
    return l->offset + slot_bytes(l);
}

/* Far pieces have their fixed size, and near ones share what is left of the outbox. */
static tutti_status assign_slots(batch *b)
{
    int64_t far = 0, sharers = 0, total = 0, legs = 0;
    char *outbox = NULL;
    for (int stage = 0; stage <= b->last_stage; stage++) {
        far = tt_max(far, bytes_in_use(b, false, stage, &legs));
        (void)bytes_in_use(b, true, stage, &legs);
        sharers = tt_max(sharers, legs);
    }
    EACH_LEG (l, b) {
        if (l->staged && l->near)
            l->piece =
                tt_min(l->piece, tt_max((TT_OUTBOX_BYTES - far) / tt_max(sharers, 1) - TT_ALIGNMENT,
                                        64 * TT_KIB) /
                                     tt_size_of(l->transfer->type));
        total = l->staged ? tt_max(total, place_slot(b, l)) : total;
    }
    if (total)
        TT_TRY(tt_heap_outbox(b->session->heap, total, &outbox));
    EACH_LEG (l, b)
        l->slot = tt_advance(outbox, l->offset);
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

static tutti_status tell_peer(batch *b, const leg *l)
{
    TT_TRY(launch_held(b));
    return tt_notes_send_pieces(l->transfer->comm, l->transfer->peer);
}

/* A transfer that is not staged has no slot to wait for, so all its pieces go at once. */
static tutti_status list_far_pieces(batch *b, leg *l)
{
    const tt_transfer *t = l->transfer;
    const int64_t size = tt_size_of(t->type);
    l->route.sending = t->sending;
    tt_wires_route(t, &l->route);
    for (;; l->moved += l->piece) {
        l->route.bytes = next_count(l) * size;
        l->route.data = l->staged ? l->slot : t->data + l->moved * size;
        l->awaited = is_paced(l) ? ++link_of(l)->pieces[t->sending] : 0;
        TT_TRY(tt_push(&b->far, l->route));
        if (l->staged || is_last_piece(l))
            return TUTTI_OK;
    }
}

/* Those that are due together go together, so that a wait for one is a wait for no later one. */
static tutti_status start_far(batch *b, int due)
{
    tt_backend *backend = b->session->backend;
    b->far.count = 0;
    EACH_LEG (l, b)
        if (l->starting && !l->near && l->transfer->due == due)
            TT_TRY(list_far_pieces(b, l));
    if (b->far.count == 0)
        return TUTTI_OK;
    TT_TRY(launch_held(b));
    TT_TRY(backend->device->wire_start(backend, b->far.at, (int)b->far.count, !b->plain));

    EACH_LEG (l, b)
        if (l->starting && !l->near && l->transfer->due == due)
            l->started = backend->device->wire_starts(l->route.wire);
    return TUTTI_OK;
}

/* Starts the next piece of every send and far receive whose turn it is. */
static tutti_status start_pieces(batch *b)
{
    EACH_LEG (l, b) {
        l->starting = has_turn(b, l) && !is_near_receive(l);
        l->flying |= l->starting;
        if (l->starting && l->staged && l->transfer->sending) {
            const tt_buffer buffer = buffer_of(l->transfer);
            TT_TRY(launch_held(b));
            TT_TRY(tt_pack(b->session, &buffer, l->moved, next_count(l), l->slot));
        }
    }
    EACH_LEG (l, b) {
        tt_gate *gate = NULL;
        if (l->starting && l->near) {
            TT_TRY(hold(b, l, true, &gate));
            gate->ready_to |= bit_of(l);
            l->awaited = is_paced(l) ? ++link_of(l)->pieces[TT_SENDING] : 0;
        }
    }
    for (int due = b->host.stage; due <= b->last_stage; due++)
        TT_TRY(start_far(b, due));
    EACH_LEG (l, b)
        if (l->starting && l->awaited)
            TT_TRY(tell_peer(b, l));
    return TUTTI_OK;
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
    gate->done_to = is_last_piece(l) && l->offer.followed ? 0 : bit_of(l);
    l->moved += next_count(l);
    link_of(l)->pieces[TT_RECEIVING] += is_paced(l);
    return is_paced(l) ? tell_peer(b, l) : TUTTI_OK;
}

/* Queues the wait for a piece that is flying. */
static tutti_status land_piece(batch *b, leg *l)
{
    tt_backend *backend = b->session->backend;
    tt_gate *gate = NULL;
    if (l->near) {
        TT_TRY(hold(b, l, false, &gate));
        gate->done_from |= bit_of(l);
    } else if (!b->plain) {
        TT_TRY(launch_held(b));
        TT_TRY(backend->device->wire_join(backend, l->route.wire, l->started));
    }
    if (l->staged && !l->transfer->sending)
        TT_TRY(tt_unpack(b->session, l->slot, l->transfer->buffer, l->moved, next_count(l)));
    l->moved += next_count(l);
    l->flying = false;
    return TUTTI_OK;
}

/* Returns the leg that can take a step now, or NULL; and in `stuck` one that is due and has steps
 * left, if there is one. A peer's queue may be held up until an earlier offer is taken, so offers
 * go first, and by age. */
static leg *next_to_step(batch *b, const leg **stuck)
{
    leg *oldest = NULL, *paced = NULL;
    *stuck = NULL;
    EACH_LEG (l, b) {
        const bool receives = is_near_receive(l) && has_turn(b, l);
        /* The work of a later stage may not use what a far peer has not vouched for. */
        const bool heard = !l->flow || l->flow->done,
                   unchecked = b->host.stage < b->last_stage && !heard;
        if ((receives || l->awaited || (unchecked && !l->transfer->sending)) &&
            l->transfer->due <= b->host.stage)
            *stuck = l;
        if (!receives && !l->awaited)
            continue;
        const tt_link *link = link_of(l);
        if (receives && heard && !is_paced(l))
            oldest = oldest && oldest->offer.time <= l->offer.time ? oldest : l;
        else if ((!receives || heard) &&
                 link->peers_pieces[l->transfer->sending] >=
                     (receives ? link->pieces[TT_RECEIVING] + 1 : l->awaited))
            paced = !paced || l->moved < paced->moved ? l : paced;
    }
    return oldest ? oldest : paced;
}

static tutti_status take_step(batch *b, leg *l)
{
    if (is_near_receive(l))
        return receive_near(b, l);
    l->awaited = 0;
    if (is_last_piece(l) && !l->holds_flag)
        return TUTTI_OK;
    TT_TRY(land_piece(b, l));
    return start_pieces(b);
}

static tutti_status run_stage(batch *b)
{
    enum { PATIENT_SPINS = 100 };
    tt_waiter waiter;
    EACH_LEG (l, b)
        if (l->near && l->transfer->sending && l->transfer->start == b->host.stage)
            l->offer.time = tt_now();
    TT_TRY(tt_exchange_advance(&b->host));
    TT_TRY(start_pieces(b));
    for (int idle = 0;;) {
        const leg *stuck = NULL;
        TT_TRY(tt_exchange_advance(&b->host));
        leg *l = next_to_step(b, &stuck);
        if (!stuck)
            break;
        if (l) {
            idle = 0;
            TT_TRY(take_step(b, l));
            continue;
        }
        if (idle == 0)
            waiter = tt_waiter_for_transfer(stuck->transfer);
        /* What is missing may depend on what is held, unless it is only a moment late. */
        if (idle > PATIENT_SPINS)
            TT_TRY(launch_held(b));
        else
            idle++;
        TT_TRY(tt_waiter_pause(&waiter));
    }
    EACH_LEG (l, b)
        if (l->flying && l->near && l->transfer->due <= b->host.stage)
            TT_TRY(land_piece(b, l));
    EACH_LEG (l, b)
        if (l->flying && l->transfer->due <= b->host.stage)
            TT_TRY(land_piece(b, l));
    return launch_held(b);
}

static tutti_status run_stages(batch *b, const tt_transfer *transfers, const tt_stages *stages)
{
    for (;; b->host.stage++) {
        TT_TRY(tt_transfers_to_self(&transfers->comm->device, transfers, b->count, b->host.stage));
        TT_TRY(run_stage(b));
        if (!stages || b->host.stage == stages->last)
            return TUTTI_OK;
        TT_TRY(stages->between(stages->context));
    }
}

static tutti_status run_batch(batch *b, const tt_transfer *transfers, const tt_stages *stages)
{
    TT_TRY(tt_wires_connect_pairs(transfers, b->count));
    classify(b, transfers);
    TT_TRY(assign_slots(b));
    TT_TRY(make_offers(b));
    EACH_LEG (l, b)
        if (is_near_receive(l) && !is_finished(l))
            tt_imports_tidy(b->session, tt_peer_of(l->transfer->comm, l->transfer->peer));
    b->session->beside = true;
    const tutti_status status = run_stages(b, transfers, stages);
    b->session->beside = false;
    return tt_exchange_finish(&b->host, status);
}

tutti_status tt_device_exchange(const tt_transfer *transfers, int count, const tt_stages *stages)
{
    batch b;
    b.session = transfers->comm->session;
    b.count = count;
    b.last_stage = stages ? stages->last : 0;
    b.legs = malloc((size_t)count * (sizeof *b.legs + sizeof *b.offers));
    if (!b.legs)
        return tt_out_of_memory("a group's sends and receives");
    b.offers = (tt_transfer *)(b.legs + count);
    b.held.comm = NULL;
    memset(&b.far, 0, sizeof b.far);
    const tutti_status status = run_batch(&b, transfers, stages);
    free(b.legs);
    free(b.far.at);
    return status;
}
