/* A heap: hands out a backend's shareable memory, and knows which allocation an address is in. */
#ifndef TT_BACKEND_HEAP_H
#define TT_BACKEND_HEAP_H

#include "backend/device.h"

#include <stdatomic.h>

/* A device segment that near ranks may have mapped. It lives in shared host memory. Freeing device
 * memory under a peer's mapping is undefined, so the segment waits until `importers` is 0. */
typedef struct tt_export {
    tt_memory_handle handle;
    atomic_int importers;
    atomic_bool live; /* once false, importers should let go */
    bool taken;
} tt_export;

enum { TT_MAX_EXPORTS = 1024, TT_ALIGNMENT = 256 };

typedef struct tt_exports {
    atomic_uint retirements;
    tt_export entry[TT_MAX_EXPORTS];
} tt_exports;

typedef struct tt_slab {
    tt_segment segment;
    int64_t allocations;
    tt_export *exported;
    struct tt_slab *next;
} tt_slab;

typedef struct tt_allocation {
    char *base;
    int64_t bytes;
    tt_slab *slab;
    int holders;
    bool users; /* it came from tutti_alloc, and the caller has not freed it */
} tt_allocation;

/* The staging areas. Each stage of a collective has its own, so that stages can nest. */
typedef enum tt_area {
    TT_AREA_PACKED,   /* a send buffer that was strided, scaled or out of reach */
    TT_AREA_UNPACKED, /* a receive buffer likewise */
    TT_AREA_PARTIAL,  /* an island's share of a reduction */
    TT_AREA_INBOX,    /* what the far stage receives and then reduces */
    TT_AREA_DRAWN,    /* spare values from cuRAND, which may run beside a collective */
    TT_AREA_COUNT
} tt_area;

#define TT_AREA_BYTES (6 * TT_MIB)
#define TT_OUTBOX_BYTES (4 * TT_AREA_BYTES)

typedef struct tt_heap {
    tt_backend *backend;
    TT_VECTOR(tt_allocation) allocations; /* by address */
    tt_slab *slabs;
    int numa_node;       /* of pinned memory, or -1 */
    tt_exports *exports; /* NULL unless ranks share a device */
    char *area[TT_AREA_COUNT], *outbox;
    int64_t outbox_bytes, colours;
} tt_heap;

tutti_status tt_heap_alloc_as(tt_heap *heap, int64_t bytes, bool pinned, char **base);

static inline tutti_status tt_heap_alloc(tt_heap *heap, int64_t bytes, char **base)
{
    return tt_heap_alloc_as(heap, bytes, false, base);
}

/* Drops one hold on the allocation around an address. The queue must be done with it. */
void tt_heap_release(tt_heap *heap, const void *address);

/* Frees everything. */
void tt_heap_close(tt_heap *heap);

/* Allocates a staging area on first use. */
static inline tutti_status tt_heap_area(tt_heap *heap, tt_area area, char **base)
{
    if (!heap->area[area])
        TT_TRY(tt_heap_alloc(heap, TT_AREA_BYTES, &heap->area[area]));
    *base = heap->area[area];
    return TUTTI_OK;
}

/* Where sends and receives are staged on a device. It outgrows TT_OUTBOX_BYTES only for a group
 * with very many of them, and then the old one stays, since graphs may use it. */
tutti_status tt_heap_outbox(tt_heap *heap, int64_t bytes, char **base);

/* How many allocations start at or below an address. */
static inline size_t tt_heap_rank_of(const tt_heap *heap, const void *address)
{
    size_t low = 0, high = heap->allocations.count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if ((uintptr_t)heap->allocations.at[middle].base <= (uintptr_t)address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The allocation that holds an address, or NULL. Valid until the heap changes. */
static inline tt_allocation *tt_heap_find(const tt_heap *heap, const void *address)
{
    const size_t rank = tt_heap_rank_of(heap, address);
    tt_allocation *found = rank ? &heap->allocations.at[rank - 1] : NULL;
    return found && (uintptr_t)address - (uintptr_t)found->base < (uintptr_t)found->bytes ? found
                                                                                          : NULL;
}

static inline bool tt_is_mappable(const tt_allocation *allocation)
{
    return allocation && !allocation->slab->segment.pinned;
}

/* On the CPU: where near ranks find an address in this process's arena, or -1 if they cannot. */
static inline int64_t tt_heap_file_offset(const tt_heap *heap, const void *address)
{
    const tt_allocation *found = tt_heap_find(heap, address);
    return found ? found->slab->segment.file_offset +
                       ((const char *)address - found->slab->segment.base)
                 : -1;
}

/* On a device: an address as near ranks can find it. */
typedef struct tt_far_pointer {
    int64_t export; /* -1 if they cannot */
    int64_t offset;
} tt_far_pointer;

tutti_status tt_heap_export_slab(tt_heap *heap, tt_slab *slab);

static inline tutti_status tt_heap_export(tt_heap *heap, const void *address,
                                          tt_far_pointer *pointer)
{
    const tt_allocation *found = tt_heap_find(heap, address);
    found = tt_is_mappable(found) ? found : NULL;
    if (found && !found->slab->exported)
        TT_TRY(tt_heap_export_slab(heap, found->slab));
    pointer->export = found ? found->slab->exported - heap->exports->entry : -1;
    pointer->offset = found ? (const char *)address - found->slab->segment.base : 0;
    return TUTTI_OK;
}

#endif
