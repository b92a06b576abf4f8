/* The board: the shared memory through which a node's ranks run collectives.
 *
 * The ranks go through the same numbered steps, and each makes one post for every step, whether or
 * not it has anything to say. A rank uses the others' posts and stages of a step only until it
 * makes its own next post, so its latest post tells how much of their memory it is done with. A
 * post is released, and read with acquire; that orders all the memory that it speaks of. */
#ifndef TT_COLLECTIVE_HOST_BOARD_H
#define TT_COLLECTIVE_HOST_BOARD_H

#include "backend/backend.h"

#include <stdatomic.h>

enum {
    TT_POSTS = 32,
    TT_STAGES = 4,
    TT_POST_BYTES = 4096,
    TT_CELLS = 32,
    TT_CELL_BYTES = 256,
    TT_CRATES = 8
};

/* A small payload shares the cache line of its flag. */
typedef struct tt_post {
    _Alignas(2 * TT_CACHE_LINE) _Atomic uint64_t step;
    uint64_t chain;
    char payload[TT_POST_BYTES + 112];
} tt_post;

/* A rank's own part. Its TT_STAGES stages follow it, and then a queue to each near rank. */
typedef struct tt_sheet {
    _Alignas(2 * TT_CACHE_LINE)
        atomic_bool withdrawn; /* its owner has failed: trust none of its memory */
    _Alignas(2 * TT_CACHE_LINE) atomic_bool writing;   /* to its peers' own buffers */
    _Alignas(2 * TT_CACHE_LINE) atomic_int departures; /* peers that will never read it again */
    tt_post post[TT_POSTS];
} tt_sheet;

typedef struct tt_board {
    tt_segment segment;
    tt_sheet **sheet; /* by number on the island */
    int64_t stage_bytes, crate_bytes;
    uint64_t step;    /* of this rank's latest post */
    uint64_t reached; /* every near rank is known to have posted this step */
    bool only_reads;  /* its latest post had no payload */
    bool left;
    const void **in; /* room for a reduction's arrays */
    void **out;
    int64_t *offsets;
} tt_board;

tutti_status tt_board_make(tutti_comm *comm, int64_t *file_offset);
tutti_status tt_board_meet(tutti_comm *comm, int local, int64_t file_offset);

/* Waits until no peer reads this rank's sheet any more. */
tutti_status tt_board_leave(tutti_comm *comm);
void tt_board_free(tutti_comm *comm);

/* After a failure: takes this rank's buffers back from its peers. */
void tt_board_withdraw(tutti_comm *comm);

static inline char *tt_board_stage(const tt_board *board, int local, uint64_t step)
{
    return (char *)(board->sheet[local] + 1) + (int64_t)(step % TT_STAGES) * board->stage_bytes;
}

/* Where a post's `bytes` of payload are, which its stage holds if the post cannot. */
static inline char *tt_board_payload(const tt_board *board, int local, uint64_t step, int64_t bytes)
{
    return bytes <= TT_POST_BYTES ? board->sheet[local]->post[step % TT_POSTS].payload
                                  : tt_board_stage(board, local, step);
}

/* A queue has a cell's room for its receiver to count in, then its cells, and then its crates. */
static inline int64_t tt_board_queue_bytes(const tt_board *board)
{
    return (int64_t)(1 + TT_CELLS) * TT_CELL_BYTES + TT_CRATES * board->crate_bytes;
}

static inline char *tt_board_queue(const tt_board *board, int from, int to)
{
    return (char *)(board->sheet[from] + 1) + TT_STAGES * board->stage_bytes +
           to * tt_board_queue_bytes(board);
}

/* After reading a near rank's own buffer: fails if that rank may have reused it meanwhile. */
tutti_status tt_board_vouch(tutti_comm *comm, int local);

/* Around writing to near ranks' own buffers. It cannot begin once one of them has withdrawn. */
tutti_status tt_board_begin_writing(tutti_comm *comm);
void tt_board_end_writing(const tutti_comm *comm);

#endif
