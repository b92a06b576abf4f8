/* An arena: a process's shareable host memory, in one anonymous file. Having no name in /dev/shm,
 * it is not bound by that file system's size, and it goes with its last user however that ends. */
#ifndef TT_BACKEND_ARENA_H
#define TT_BACKEND_ARENA_H

#include "backend/backend.h"

/* How another process of the host finds an arena. */
typedef struct tt_arena_address {
    int32_t pid, descriptor;
    uint64_t inode;
} tt_arena_address;

typedef struct tt_arena {
    tt_arena_address address;
    int numa_node; /* of the pages that it gives from now on, or -1 */
    int64_t file_bytes;
    uint64_t frees;             /* so far; each has given some file offsets new pages */
    TT_VECTOR(tt_segment) used; /* by file offset */
} tt_arena;

tutti_status tt_arena_open(tt_arena *arena);
void tt_arena_close(tt_arena *arena);

/* Gives zeroed pages. Rounds `bytes` up, and sets the other fields. */
tutti_status tt_arena_alloc(tt_arena *arena, tt_segment *segment);
void tt_arena_free(tt_arena *arena, tt_segment *segment);

/* Another process's arena. It is mapped by file offset, so a mapping cannot go stale. */
typedef struct tt_peer_arena {
    int descriptor; /* -1 if not open */
    tt_segment window;
    TT_VECTOR(tt_segment) outgrown; /* kept, so that earlier pointers stay valid */
} tt_peer_arena;

/* False if the arena cannot be reached, as from another container. */
bool tt_peer_arena_open(tt_peer_arena *peer, tt_arena_address address);
void tt_peer_arena_close(tt_peer_arena *peer);

tutti_status tt_peer_arena_widen(tt_peer_arena *peer, int64_t end);

static inline tutti_status tt_peer_arena_reach(tt_peer_arena *peer, int64_t offset, int64_t bytes,
                                               char **address)
{
    if (offset + bytes > peer->window.bytes)
        TT_TRY(tt_peer_arena_widen(peer, offset + bytes));
    *address = peer->window.base + offset;
    return TUTTI_OK;
}

#endif
