/* The real heap and imports, over a GPU whose segments are host memory. Mapping and unmapping one
 * write to it, so that a free which is not ordered after them is a race. */
#include "exports.h"

#include "collective/device/imports.h"
#include "tests/conformance/support.h"
#include "threads.h"

#include <sched.h>
#include <string.h>

typedef struct {
    tt_backend base;
    int rank, segments;
} pretend_gpu;

static const int64_t own_slab = 3 * TT_MIB; /* so long that it shares with no other allocation */

/* Only the start is used: a word for each rank, which says whether that has it mapped. */
static tutti_status segment_alloc(tt_backend *backend, tt_segment *segment)
{
    ((pretend_gpu *)backend)->segments++;
    int64_t *mapped = calloc(MOST_THREADS, sizeof *mapped);
    segment->base = (char *)mapped;
    return segment->base ? TUTTI_OK : TUTTI_ERR_MEMORY;
}

static void segment_free(tt_backend *backend, tt_segment *segment)
{
    for (int r = 0; r < MOST_THREADS; r++)
        if (((int64_t *)segment->base)[r])
            FAIL("a segment was freed under rank %d's mapping", r);
    free(segment->base);
    ((pretend_gpu *)backend)->segments--;
}

static tutti_status export_segment(tt_backend *backend, const tt_segment *segment,
                                   tt_memory_handle *handle)
{
    (void)backend;
    memcpy(handle, &segment->base, sizeof segment->base);
    return TUTTI_OK;
}

static tutti_status import_segment(tt_backend *backend, const tt_memory_handle *handle, char **base)
{
    memcpy(base, handle, sizeof *base);
    ((int64_t *)*base)[((pretend_gpu *)backend)->rank]++;
    return TUTTI_OK;
}

static void forget_segment(tt_backend *backend, char *base)
{
    ((int64_t *)base)[((pretend_gpu *)backend)->rank]--;
}

static tutti_status reached(tt_backend *backend, uint64_t mark, bool *done)
{
    (void)backend, (void)mark;
    *done = true;
    return TUTTI_OK;
}

static const tt_backend_ops ops = {.segment_alloc = segment_alloc, .segment_free = segment_free};
static const tt_device_ops device_ops = {.export_segment = export_segment,
                                         .import_segment = import_segment,
                                         .forget_segment = forget_segment,
                                         .reached = reached};
static tt_exports exports;

/* Tells the ranks where the segment is, and returns when they have reached it. */
static void share(tutti_comm *comm, tt_far_pointer *pointer, tt_session *importer)
{
    tutti_recorder *queue = tutti_comm_recorder(comm);
    const tutti_view words = tutti_view_array(pointer, TUTTI_I64, 2);
    char *address = NULL;
    OK(tutti_broadcast(queue, comm, words, words, 0));
    OK(tutti_wait(queue));
    if (importer) {
        OK(tt_import_reach(importer, importer->peers, *pointer, &address));
        assert_true(address && ((int64_t *)address)[tutti_comm_rank(comm)] == 1);
    }
    OK(tutti_barrier(queue, comm));
    OK(tutti_wait(queue));
}

/* From the retirement to the free, only the table of exports orders the owner and the importers. */
static void own(tutti_comm *comm, pretend_gpu *gpu, int rounds)
{
    tt_heap heap = {.backend = &gpu->base, .exports = &exports};
    for (int round = 0; round < rounds; round++) {
        tt_far_pointer pointer;
        char *base = NULL;
        OK(tt_heap_alloc(&heap, own_slab, &base));
        OK(tt_heap_export(&heap, base, &pointer));
        share(comm, &pointer, NULL);
        tt_heap_release(&heap, base);
        do { /* each release looks for segments to free, and spares one small one */
            sched_yield();
            OK(tt_heap_alloc(&heap, 1, &base));
            tt_heap_release(&heap, base);
        } while (gpu->segments > 1);
    }
    tt_heap_close(&heap);
}

static void import(tutti_comm *comm, pretend_gpu *gpu, int rounds)
{
    tt_peer owner = {.exports = &exports};
    tt_session session = {.backend = &gpu->base, .peers = &owner, .size = 1};
    for (int round = 0; round < rounds; round++) {
        tt_far_pointer pointer = {0};
        share(comm, &pointer, &session);
        for (; session.imports.count > 0; sched_yield())
            tt_imports_tidy(&session, &owner);
    }
    tt_imports_close(&session);
}

void export_and_retire(tutti_comm *comm, int rounds)
{
    pretend_gpu gpu = {{.ops = &ops, .device = &device_ops}, .rank = tutti_comm_rank(comm)};
    (gpu.rank == 0 ? own : import)(comm, &gpu, rounds);
}
