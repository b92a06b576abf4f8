/* A transfer between near ranks: a ring of cells in the sender's sheet, with one writer and one
 * reader. A cell holds a small message itself. Otherwise it stands for a piece in a crate, or says
 * where the whole message lies in the sender's arena. */
#include "collective/host/exchange.h"

#include "collective/host/steps.h"

typedef struct {
    _Atomic uint64_t number; /* from 1; written last */
    tt_header header;
    union {
        char small[TT_CELL_BYTES - 32];
        int64_t file_offset; /* for more than `small` holds; -1 if it comes in crates */
    };
} cell;

static _Atomic uint64_t *freed_count(char *queue)
{
    return (_Atomic uint64_t *)queue;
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

static void send_cells(tt_flow *flow, tt_link *link, char *queue, bool *progress)
{
    const tt_transfer *t = flow->transfer;
    const tt_board *board = &t->comm->board;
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
        /* Reading in place saves a copy, but the sender then has to wait for the receiver. */
        const int64_t offset = !flow->started && !t->buffer && t->bytes > 4 * TT_KIB
                                   ? tt_heap_file_offset(t->comm->host.heap, t->data)
                                   : -1;
        const int64_t piece = offset < 0 ? next_piece(flow) : t->bytes;

        if (offset < 0)
            tt_flow_copy(t, flow->moved, piece, small ? c->small : crate_at(board, queue, number));
        if (!small)
            c->file_offset = offset;
        c->header = tt_header_of(t);
        atomic_store_explicit(&c->number, number, memory_order_release);
        link->cells[TT_SENDING] = number;
        flow->last_cell = offset < 0 ? 0 : number;
        flow->moved += piece;
        flow->started = *progress = true;
        link->served[TT_SENDING] += flow->moved == t->bytes;
    }
    flow->done = !flow->last_cell ||
                 atomic_load_explicit(freed_count(queue), memory_order_acquire) >= flow->last_cell;
    *progress |= flow->done;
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
        TT_TRY(tt_header_check(t, &c->header));
        const bool small = is_small(t), in_place = !small && c->file_offset >= 0;
        const int64_t piece = in_place ? t->bytes : next_piece(flow);
        char *data = small ? c->small : crate_at(&t->comm->board, queue, number);
        __builtin_prefetch(cell_at(queue, number + 1));
        if (in_place)
            TT_TRY(tt_step_reach(t->comm, sender, c->file_offset, piece, &data));
        tt_flow_copy(t, flow->moved, piece, data);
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
