/* The v-forms whose counts only pairs of ranks know, on the host. One round checks every pair's
 * count and carries the short blocks, so a rank that only sends waits for nobody. It is a step on
 * the board if all ranks are near, and else a transfer for each pair. */
#include "collective/host/steps.h"

#include "collective/host/exchange.h"
#include "collective/pack.h"
#include "collective/team.h"
#include "collective/wait.h"

/* A post's payload is this, and then a slot for each block: its count, and the block if it is
 * short. The slots go to the stage if the post cannot hold them. */
typedef struct {
    uint32_t pitch;   /* of the slots, in bytes */
    uint32_t balance; /* of an alltoallv: the ranks' sum is 0 if all pairs agree */
} heading;

typedef struct {
    const tt_collective *op;
    tutti_comm *comm;
    int slots;
    int own;            /* this rank, if its block for itself needs no slot; else -1 */
    int64_t size, most; /* of an element; elements in a short block */
} pairing;

static int64_t count_of(const tt_buffer *buffer, int block)
{
    return buffer->counts ? buffer->counts[block] : buffer->footprint.count;
}

static int64_t slots_bytes(const pairing *p, int64_t pitch)
{
    return (int64_t)sizeof(heading) + p->slots * pitch;
}

static int64_t *slot_of(const pairing *p, int owner, int64_t pitch, int block)
{
    const tt_board *board = &p->comm->board;
    return (int64_t *)(tt_board_payload(board, owner, board->step, slots_bytes(p, pitch)) +
                       sizeof(heading) + block * pitch);
}

static heading *heading_of(const tt_board *board, int owner)
{
    return (heading *)tt_board_payload(board, owner, board->step, sizeof(heading));
}

static int64_t start_of(const tt_buffer *buffer, int block)
{
    return buffer->offsets ? buffer->offsets[block] : 0;
}

static inline tutti_status copy_block(const pairing *p, bool sending, int block, void *dense)
{
    const tt_buffer *buffer = sending ? &p->op->send : &p->op->recv;
    const int64_t first = start_of(buffer, block), count = count_of(buffer, block);
    if (count == 0 || count > p->most)
        return TUTTI_OK;
    if (!buffer->footprint.dense)
        return sending ? tt_pack(p->comm->session, buffer, first, count, dense)
                       : tt_unpack(p->comm->session, dense, buffer, first, count);
    void *own = tt_advance(buffer->view.data, first * p->size);
    memcpy(sending ? dense : own, sending ? own : dense, (size_t)(count * p->size));
    return TUTTI_OK;
}

static uint32_t balance_of(const tt_collective *op)
{
    const uint64_t me = (uint64_t)op->comm->rank;
    uint64_t sum = 0;
    for (uint64_t peer = 0; peer < (uint64_t)op->comm->size; peer++)
        sum += (tt_hash(me, peer) | 1) * (uint64_t)op->send.counts[peer] -
               (tt_hash(peer, me) | 1) * (uint64_t)op->recv.counts[peer];
    return (uint32_t)sum;
}

static tutti_status post_blocks(const pairing *p)
{
    const tt_collective *op = p->op;
    tutti_comm *comm = p->comm;
    int64_t longest = 0;
    for (int block = 0; block < p->slots; block++)
        if (count_of(&op->send, block) <= p->most)
            longest = tt_max(longest, count_of(&op->send, block));
    const int64_t pitch = (longest * p->size + 2 * (int64_t)sizeof longest - 1) & -8;
    TT_TRY(tt_step_begin(comm, slots_bytes(p, pitch) > TT_POST_BYTES));
    *heading_of(&comm->board, comm->rank) =
        (heading){(uint32_t)pitch, op->pattern == TT_ALLTOALL ? balance_of(op) : 0};
    for (int block = 0; block < p->slots; block++) {
        int64_t *slot = slot_of(p, comm->rank, pitch, block);
        *slot = count_of(&op->send, block);
        if (block != p->own)
            TT_TRY(copy_block(p, true, block, slot + 1));
    }
    tt_step_post_payload(comm, slots_bytes(p, pitch));
    return TUTTI_OK;
}

/* If the balances do not add up, another rank has found a pair that differs, and its note ends the
 * wait. */
static tutti_status await_verdict(tutti_comm *comm, uint32_t balance)
{
    for (tt_waiter waiter = tt_waiter_for_rank(comm, -1); balance;)
        TT_TRY(tt_waiter_pause(&waiter));
    return TUTTI_OK;
}

static tutti_status take_blocks(const pairing *p)
{
    const tt_collective *op = p->op;
    tutti_comm *comm = p->comm;
    const bool scatters = op->pattern == TT_SCATTER;
    const int first = scatters ? op->root : 0, end = scatters ? op->root + 1 : comm->size;
    uint32_t balance = 0;
    if (p->own >= 0 && !op->in_place)
        TT_TRY(copy_block(p, false, p->own,
                          tt_advance(op->send.view.data, start_of(&op->send, p->own) * p->size)));
    if (scatters && p->own >= 0)
        return TUTTI_OK;
    TT_TRY(scatters ? tt_step_await(comm, op->root) : tt_step_await_first(comm, comm->size));
    for (int sender = first; sender < end; sender++) {
        const heading *theirs = heading_of(&comm->board, sender);
        balance += op->pattern == TT_ALLTOALL ? theirs->balance : 0;
        if (sender == p->own)
            continue;
        int64_t *slot = slot_of(p, sender, theirs->pitch, p->slots > 1 ? comm->rank : 0);
        if (*slot != count_of(&op->recv, sender))
            return tt_pair_mismatch(comm, sender, *slot, count_of(&op->recv, sender));
        TT_TRY(copy_block(p, false, sender, slot + 1));
    }
    return await_verdict(comm, balance);
}

static int64_t longest_short_block(const tutti_comm *comm)
{
    const int64_t most = 4 * TT_KIB, room = comm->board.stage_bytes;
    return (most + TT_CACHE_LINE) * comm->size <= room ? most : room / comm->size - TT_CACHE_LINE;
}

static bool suits_posts(const tt_collective *op)
{
    const tutti_comm *comm = op->comm;
    /* A stage must have a slot for each rank, and an element's size must be a power of two. */
    return comm->host.layout.islands == 1 && comm->size > 1 &&
           comm->size <= TT_MIB / TT_CACHE_LINE / 2 && op->type != TUTTI_ACCUMULATOR;
}

static void drop_short_blocks(const pairing *p, tt_buffer *buffer, int64_t *counts)
{
    for (int block = 0; buffer->counts && block < p->comm->size; block++)
        counts[block] = buffer->counts[block] > p->most ? buffer->counts[block] : 0;
    if (buffer->counts)
        buffer->counts = counts;
    else if (buffer->footprint.count <= p->most)
        buffer->footprint.count = 0;
}

static void leave_long_blocks(const pairing *p, tt_collective *rest)
{
    rest->count = 0;
    if (p->op->count <= p->most)
        return;
    *rest = *p->op;
    drop_short_blocks(p, &rest->send, p->comm->scratch + 3 * (size_t)p->comm->size);
    drop_short_blocks(p, &rest->recv, p->comm->scratch + 2 * (size_t)p->comm->size);
}

static tutti_status post_pairs(const tt_collective *op, tt_collective *rest)
{
    tutti_comm *comm = op->comm;
    const tt_pattern_info *pattern = &tt_patterns[op->pattern];
    const int64_t size = tt_size_of(op->type);
    const bool sends = tt_side_used(pattern->send, comm->rank, op->root),
               receives = tt_side_used(pattern->recv, comm->rank, op->root);
    const bool direct = sends && receives && (op->send.footprint.dense || op->in_place);
    const pairing p = {op,
                       comm,
                       pattern->send.blocks ? comm->size : 1,
                       direct ? comm->rank : -1,
                       size,
                       longest_short_block(comm) >> __builtin_ctzll((uint64_t)size)};
    TT_TRY(sends && !(direct && op->pattern == TT_GATHER) ? post_blocks(&p)
                                                          : tt_step_empty(comm, false));
    if (receives)
        TT_TRY(take_blocks(&p));
    leave_long_blocks(&p, rest);
    return TUTTI_OK;
}

/* A long block's transfer carries only its count. */
static tt_transfer transfer_of(const pairing *p, bool sending, int peer, uint32_t balance)
{
    const tt_buffer *buffer = sending ? &p->op->send : &p->op->recv;
    const int64_t first = start_of(buffer, peer), count = count_of(buffer, peer);
    return (tt_transfer){.comm = p->comm,
                         .peer = peer,
                         .sending = sending,
                         .type = p->op->type,
                         .count = count,
                         .data = tt_advance(buffer->view.data, first * p->size),
                         .bytes = count <= p->most ? count * p->size : 0,
                         .buffer = buffer->footprint.dense ? NULL : buffer,
                         .first = first,
                         .remark = balance};
}

/* In place, a block may be overwritten before it has gone, so a copy goes. */
static tutti_status send_a_copy(const pairing *p, tt_transfer *send)
{
    char *area = NULL;
    TT_TRY(tt_heap_area(p->comm->host.heap, TT_AREA_PACKED, &area));
    send->data = area + send->peer * p->most * p->size;
    send->buffer = NULL;
    return copy_block(p, true, send->peer, send->data);
}

static tutti_status send_pairs(const tt_collective *op, tt_collective *rest)
{
    tutti_comm *comm = op->comm;
    const tt_pattern_info *pattern = &tt_patterns[op->pattern];
    const int me = comm->rank;
    const int64_t size = tt_size_of(op->type);
    const bool sends = tt_side_used(pattern->send, me, op->root),
               receives = tt_side_used(pattern->recv, me, op->root);
    const pairing p = {.op = op,
                       .comm = comm,
                       .size = size,
                       .most = pattern->rooted ? INT64_MAX : TT_AREA_BYTES / size / comm->size};
    uint32_t balance = pattern->rooted ? 0 : balance_of(op);
    tt_transfer batch[2 * TT_BATCH_PEERS];
    for (int k = 1, count = 0; k < comm->size; k++) {
        const int peer = (me + k) % comm->size;
        if (sends && tt_side_used(pattern->recv, peer, op->root)) {
            batch[count] = transfer_of(&p, true, peer, balance);
            TT_TRY(op->in_place && !pattern->rooted ? send_a_copy(&p, &batch[count]) : TUTTI_OK);
            count++;
        }
        if (receives && tt_side_used(pattern->send, peer, op->root))
            batch[count++] = transfer_of(&p, false, peer, 0);
        if (count == 0 || (k % TT_BATCH_PEERS && k < comm->size - 1))
            continue;
        TT_TRY(comm->host.ops->exchange(batch, count, NULL));
        count = 0;
    }
    if (sends && receives && !op->in_place && count_of(&op->send, me) <= p.most)
        tt_cpu_copy_view(&(tt_view_copy){&op->send.view, &op->recv.view, start_of(&op->send, me),
                                         start_of(&op->recv, me), count_of(&op->send, me)});
    leave_long_blocks(&p, rest);
    for (int peer = 0; peer < comm->size && !pattern->rooted; peer++)
        balance += comm->links[peer].remark;
    return await_verdict(comm, balance & TT_REMARK_MASK);
}

/* An alltoallv among more ranks would be cut too fine, and a round of agreement adds little to it.
 */
bool tt_pairs_suit(const tt_collective *op)
{
    return !op->comm->gpu &&
           (suits_posts(op) || op->pattern != TT_ALLTOALL || op->comm->size <= TT_BATCH_PEERS);
}

tutti_status tt_pairs_run(const tt_collective *op, tt_collective *rest)
{
    return (suits_posts(op) ? post_pairs : send_pairs)(op, rest);
}
