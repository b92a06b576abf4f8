/* A transfer between near ranks: a ring of cells in the sender's sheet, with one writer and one
 * reader. A cell holds a small message itself. Otherwise it stands for a piece in a crate, or says
 * where the whole message lies: in the sender's arena, or in its private memory, from which the
 * kernel copies it. Containers often forbid that, and then the receiver declines, once for all. */
#include "collective/host/exchange.h"

#include "collective/host/steps.h"

#include <sys/uio.h>

enum { IN_CRATES = -1, IN_PRIVATE = -2 };

/* Below this, the system call costs more than the copy that it saves. */
#define LEAST_PRIVATE (64 * TT_KIB)

typedef struct {
    _Atomic uint64_t number; /* from 1; written last */
    tt_header header;
    union {
        char small[TT_CELL_BYTES - 32];
        struct {
            int64_t file_offset; /* for more than `small` holds; or IN_CRATES, or IN_PRIVATE: */
            pid_t process;
            char *data;
            tt_header *own_header; /* as that process sees it, which proves that it is the sender */
        };
    };
} cell;

static _Atomic uint64_t *freed_count(char *queue)
{
    return (_Atomic uint64_t *)queue;
}

/* Set before the cell that was declined is freed. */
static atomic_bool *declines_private(char *queue)
{
    return (atomic_bool *)(freed_count(queue) + 1);
}

static cell *cell_at(char *queue, uint64_t number)
{
    return (cell *)queue + 1 + number % TT_CELLS;
}

static char *crate_at(const tt_board *board, char *queue, uint64_t number)
{
    return (char *)((cell *)queue + 1 + TT_CELLS) +
           (int64_t)(number % TT_CRATES) * board->crate_bytes;
}

static bool is_small(const tt_transfer *t)
{
    return t->bytes <= (int64_t)sizeof((cell *)NULL)->small;
}

static int64_t next_piece(const tt_flow *flow)
{
    const tt_transfer *t = flow->transfer;
    return tt_min(t->bytes - flow->moved, tt_flow_fit(t, t->comm->board.crate_bytes));
}

/* With crates the two ends copy side by side, which is quicker unless the sender has more to do. */
static bool has_other_transfers(const tt_transfer *t)
{
    const tt_layout *layout = &t->comm->host.layout;
    uint64_t pending = 0;
    for (int local = 0; local < layout->near; local++) {
        const tt_link *link = &t->comm->links[tt_near_rank(layout, local)];
        for (int direction = 0; direction < 2; direction++)
            pending += link->queued[direction] - link->served[direction];
    }
    return pending > 1;
}

/* Reading in place saves a copy, but the sender then has to wait for the receiver. */
static int64_t whereabouts(const tt_flow *flow, char *queue)
{
    const tt_transfer *t = flow->transfer;
    if (flow->started || t->buffer || t->bytes <= 4 * TT_KIB)
        return IN_CRATES;
    const int64_t offset = tt_heap_file_offset(t->comm->host.heap, t->data);
    if (offset >= 0)
        return offset;
    return t->bytes >= LEAST_PRIVATE && t->pairing == TT_PAIRED_IN_COLLECTIVE &&
                   !atomic_load_explicit(declines_private(queue), memory_order_relaxed) &&
                   has_other_transfers(t)
               ? IN_PRIVATE
               : IN_CRATES;
}

/* A private message counts as moved only once its receiver has answered. */
static bool is_answered(tt_flow *flow, tt_link *link, char *queue)
{
    if (atomic_load_explicit(freed_count(queue), memory_order_acquire) < flow->last_cell)
        return false;
    if (!atomic_load_explicit(declines_private(queue), memory_order_relaxed)) {
        flow->moved = flow->transfer->bytes;
        link->served[TT_SENDING]++;
    }
    flow->last_cell = 0;
    return true;
}

static void send_cells(tt_flow *flow, tt_link *link, char *queue, bool *progress)
{
    const tt_transfer *t = flow->transfer;
    const tt_board *board = &t->comm->board;
    if (flow->started && flow->last_cell && flow->moved == 0 && !is_answered(flow, link, queue))
        return;
    while (!flow->started || flow->moved < t->bytes) {
        const uint64_t number = link->cells[TT_SENDING] + 1;
        const bool small = is_small(t);
        /* Once full, a ring of small messages waits for half, so that the next ones cost no look.
         */
        const uint64_t ring = small ? TT_CELLS : TT_CRATES;
        if (number > link->cells_freed + ring) {
            const uint64_t freed = atomic_load_explicit(freed_count(queue), memory_order_acquire);
            if (number > freed + (small ? ring / 2 : ring))
                return;
            link->cells_freed = freed;
        }
        cell *c = cell_at(queue, number);
        const int64_t offset = whereabouts(flow, queue);
        const int64_t piece = offset == IN_CRATES ? next_piece(flow) : t->bytes;

        if (offset == IN_CRATES)
            tt_flow_copy(t, flow->moved, piece, small ? c->small : crate_at(board, queue, number));
        if (!small)
            c->file_offset = offset;
        if (offset == IN_PRIVATE) {
            c->process = t->comm->session->cpu->arena.address.pid;
            c->data = t->data;
            c->own_header = &c->header;
        }
        c->header = tt_header_of(t);
        atomic_store_explicit(&c->number, number, memory_order_release);
        link->cells[TT_SENDING] = number;
        flow->last_cell = offset == IN_CRATES ? 0 : number;
        flow->started = *progress = true;
        if (offset == IN_PRIVATE)
            return;
        flow->moved += piece;
        link->served[TT_SENDING] += flow->moved == t->bytes;
    }
    flow->done = !flow->last_cell ||
                 atomic_load_explicit(freed_count(queue), memory_order_acquire) >= flow->last_cell;
    *progress |= flow->done;
}

static bool read_private(const tt_transfer *t, const cell *c)
{
    const int64_t most = 1024 * TT_MIB; /* one call moves less than 2 GiB */
    for (int64_t first = 0; first < t->bytes; first += most) {
        const size_t bytes = (size_t)tt_min(most, t->bytes - first);
        tt_header proof;
        const struct iovec to[] = {{&proof, sizeof proof}, {t->data + first, bytes}},
                           from[] = {{c->own_header, sizeof proof}, {c->data + first, bytes}};
        if (process_vm_readv(c->process, to, 2, from, 2, 0) != (ssize_t)(sizeof proof + bytes) ||
            memcmp(&proof, &c->header, sizeof proof) != 0)
            return false;
    }
    return true;
}

static tutti_status receive_cells(tt_flow *flow, tt_link *link, char *queue, bool *progress)
{
    const tt_transfer *t = flow->transfer;
    const int sender = t->comm->host.layout.local_of[t->peer];
    while (!flow->done) {
        const uint64_t number = link->cells[TT_RECEIVING] + 1;
        cell *c = cell_at(queue, number);
        if (atomic_load_explicit(&c->number, memory_order_acquire) != number)
            break;
        TT_TRY(tt_header_take(t, flow->turn, &c->header));
        const bool small = is_small(t), in_place = !small && c->file_offset != IN_CRATES;
        int64_t piece = in_place ? t->bytes : next_piece(flow);
        char *data = small ? c->small : crate_at(&t->comm->board, queue, number);
        __builtin_prefetch(cell_at(queue, number + 1));
        if (in_place && c->file_offset >= 0)
            TT_TRY(tt_step_reach(t->comm, sender, c->file_offset, piece, &data));
        if (!in_place || c->file_offset >= 0) {
            tt_flow_copy(t, flow->moved, piece, data);
        } else if (t->buffer || !read_private(t, c)) {
            atomic_store_explicit(declines_private(queue), true, memory_order_relaxed);
            piece = 0;
        }
        if (in_place)
            TT_TRY(tt_board_vouch(t->comm, sender));
        link->cells[TT_RECEIVING] = number;
        atomic_store_explicit(freed_count(queue), number, memory_order_release);
        flow->moved += piece;
        flow->done = flow->moved == t->bytes;
        link->served[TT_RECEIVING] += flow->done;
        *progress = true;
    }
    return TUTTI_OK;
}

tutti_status tt_near_step(tt_flow *flow, bool *progress)
{
    const tt_transfer *t = flow->transfer;
    tutti_comm *comm = t->comm;
    const int me = comm->host.layout.local, peer = comm->host.layout.local_of[t->peer];
    if (!t->sending)
        return receive_cells(flow, &comm->links[t->peer], tt_board_queue(&comm->board, peer, me),
                             progress);
    send_cells(flow, &comm->links[t->peer], tt_board_queue(&comm->board, me, peer), progress);
    return TUTTI_OK;
}
