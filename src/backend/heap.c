#include "backend/heap.h"

#include "topology/host.h"

#include <string.h>

/* Small allocations share slabs of this size, which is also a GPU's page. Others have their own. */
#define SLAB_BYTES (2 * TT_MIB)

static void free_slab(tt_heap *heap, tt_slab **link)
{
    tt_slab *slab = *link;
    *link = slab->next;
    if (slab->exported)
        slab->exported->taken = false;
    heap->backend->ops->segment_free(heap->backend, &slab->segment);
    free(slab);
}

/* Frees the empty slabs that no peer has mapped, but keeps one small one for the next caller. */
static void reap(tt_heap *heap)
{
    bool spared = false;
    for (tt_slab **link = &heap->slabs; *link;) {
        tt_slab *slab = *link;
        bool keep = slab->allocations > 0;
        if (!keep && !spared && slab->segment.bytes == SLAB_BYTES)
            keep = spared = true;
        if (!keep && slab->exported) {
            if (atomic_exchange(&slab->exported->live, false))
                atomic_fetch_add(&heap->exports->retirements, 1);
            keep = atomic_load(&slab->exported->importers) > 0;
        }
        if (keep)
            link = &slab->next;
        else
            free_slab(heap, link);
    }
}

/* The first gap of `bytes` in a slab, or NULL. */
static char *find_gap(const tt_heap *heap, const tt_slab *slab, int64_t bytes)
{
    if (slab->segment.bytes > SLAB_BYTES &&
        (slab->allocations > 0 || bytes < slab->segment.bytes - slab->segment.bytes / 4))
        return NULL;
    char *gap = slab->segment.base;
    for (size_t next = tt_heap_rank_of(heap, tt_advance(gap, -1)); next < heap->allocations.count;
         next++) {
        const tt_allocation *taken = &heap->allocations.at[next];
        if (taken->slab != slab || taken->base - gap >= bytes)
            break;
        gap = taken->base + tt_round_up(taken->bytes, TT_ALIGNMENT);
    }
    return slab->segment.base + slab->segment.bytes - gap >= bytes ? gap : NULL;
}

static tutti_status add_slab(tt_heap *heap, int64_t bytes, bool pinned)
{
    reap(heap);
    tt_slab *slab = calloc(1, sizeof *slab);
    if (!slab)
        return tt_out_of_memory("an allocation's record");
    slab->segment.bytes = tt_round_up(bytes, SLAB_BYTES);
    slab->segment.pinned = pinned;
    const bool preferring =
        pinned && heap->backend->device && tt_host_begin_preferring(heap->numa_node);
    const tutti_status status = heap->backend->ops->segment_alloc(heap->backend, &slab->segment);
    if (preferring)
        tt_host_end_preferring();
    if (status != TUTTI_OK) {
        free(slab);
        return status;
    }
    slab->next = heap->slabs;
    heap->slabs = slab;
    return TUTTI_OK;
}

tutti_status tt_heap_alloc_as(tt_heap *heap, int64_t bytes, bool pinned, char **base)
{
    bytes = tt_max(bytes, 1);
    TT_TRY(tt_reserve(&heap->allocations, heap->allocations.count + 1));
    char *gap = NULL;
    tt_slab *slab = heap->slabs;
    for (; slab; slab = slab->next) {
        gap = slab->segment.pinned == pinned ? find_gap(heap, slab, bytes) : NULL;
        if (gap)
            break;
    }
    if (!slab) {
        /* Arrays that all start a page would compete for the same sets of a CPU's caches. */
        const int64_t colour = heap->backend->device || bytes <= SLAB_BYTES
                                   ? 0
                                   : heap->colours++ % 8 * 17 * TT_ALIGNMENT;
        TT_TRY(add_slab(heap, bytes + colour, pinned));
        slab = heap->slabs;
        gap = slab->segment.base + colour;
    }
    slab->allocations++;
    if (slab->exported)
        atomic_store(&slab->exported->live, true);

    const size_t place = tt_heap_rank_of(heap, gap);
    tt_allocation *all = heap->allocations.at;
    memmove(all + place + 1, all + place, (heap->allocations.count++ - place) * sizeof *all);
    all[place] = (tt_allocation){.base = gap, .bytes = bytes, .slab = slab, .holders = 1};
    *base = gap;
    return TUTTI_OK;
}

tutti_status tt_heap_outbox(tt_heap *heap, int64_t bytes, char **base)
{
    if (bytes > heap->outbox_bytes) {
        bytes = tt_max(tt_max(bytes, TT_OUTBOX_BYTES), 2 * heap->outbox_bytes);
        TT_TRY(tt_heap_alloc(heap, bytes, &heap->outbox));
        heap->outbox_bytes = bytes;
    }
    *base = heap->outbox;
    return TUTTI_OK;
}

void tt_heap_release(tt_heap *heap, const void *address)
{
    tt_allocation *found = tt_heap_find(heap, address);
    if (!found || --found->holders > 0)
        return;
    const bool emptied = --found->slab->allocations == 0;
    memmove(found, found + 1,
            (size_t)(heap->allocations.at + --heap->allocations.count - found) * sizeof *found);
    if (emptied)
        reap(heap);
}

void tt_heap_close(tt_heap *heap)
{
    while (heap->slabs)
        free_slab(heap, &heap->slabs);
    free(heap->allocations.at);
    *heap = (tt_heap){0};
}

tutti_status tt_heap_export_slab(tt_heap *heap, tt_slab *slab)
{
    for (int e = 0; !slab->exported; e++) {
        if (e == TT_MAX_EXPORTS)
            return tt_fail(TUTTI_ERR_MEMORY,
                           "a rank can share at most %d large allocations with "
                           "the others on its GPU; allocate fewer, larger ones",
                           TT_MAX_EXPORTS);
        tt_export *entry = &heap->exports->entry[e];
        if (entry->taken)
            continue;
        TT_TRY(
            heap->backend->device->export_segment(heap->backend, &slab->segment, &entry->handle));
        entry->taken = true;
        atomic_store(&entry->live, true);
        slab->exported = entry;
    }
    return TUTTI_OK;
}
