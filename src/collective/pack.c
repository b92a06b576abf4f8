#include "collective/pack.h"

#include "collective/wait.h"

/* A copy with pageable memory blocks until the queue reaches it, so wait under the deadline first.
 * A short upload does not, since the driver takes its own copy of the data. */
static tutti_status copy_host(tt_session *session, void *to, const void *from, int64_t bytes,
                              bool uploads)
{
    if (!session->capturing && !(uploads && bytes <= 64 * TT_KIB))
        TT_TRY(tt_queue_wait(session, 0));
    return session->backend->device->copy_host(session->backend, to, from, bytes);
}

static tutti_status repack(tt_session *session, const tt_buffer *buffer, int64_t first,
                           int64_t count, void *dense, bool packing)
{
    tt_backend *backend = session->backend;
    const int64_t size = tt_size_of(buffer->view.type);
    if (count == 0)
        return TUTTI_OK;
    if (buffer->footprint.dense) {
        void *part = tt_advance(buffer->view.data, first * size);
        const tt_move move = {
            packing ? dense : part, packing ? part : dense, count * size, 1, 0, 0};
        return buffer->on_host ? copy_host(session, move.to, move.from, move.bytes, packing)
                               : backend->ops->move(backend, &move, 1, NULL);
    }
    const tutti_view array = tutti_view_array(dense, buffer->view.type, count);
    return backend->ops->copy_view(
        backend, packing ? &(tt_view_copy){&buffer->view, &array, first, 0, count}
                         : &(tt_view_copy){&array, &buffer->view, 0, first, count});
}

tutti_status tt_pack(tt_session *session, const tt_buffer *buffer, int64_t first, int64_t count,
                     void *dense)
{
    return repack(session, buffer, first, count, dense, true);
}

tutti_status tt_unpack(tt_session *session, const void *dense, const tt_buffer *buffer,
                       int64_t first, int64_t count)
{
    return repack(session, buffer, first, count, (void *)dense, false);
}

tutti_status tt_copy_run(tt_session *session, const tt_copy *copy)
{
    tt_buffer from = {.view = copy->from, .on_host = copy->from_host};
    tt_buffer to = {.view = copy->to, .on_host = copy->to_host};
    (void)tt_view_measure(&from.view, &from.footprint);
    (void)tt_view_measure(&to.view, &to.footprint);
    const int64_t count = from.footprint.count, size = tt_size_of(from.view.type);
    if (count == 0 || tt_view_same_place(&from.view, &to.view))
        return TUTTI_OK;
    if (to.footprint.dense && !to.on_host)
        return tt_pack(session, &from, 0, count, to.view.data);
    if (to.footprint.dense && from.footprint.dense)
        return tt_unpack(session, from.view.data, &to, 0, count);
    if (!from.on_host && !to.on_host)
        return session->backend->ops->copy_view(session->backend,
                                                &(tt_view_copy){&from.view, &to.view, 0, 0, count});

    char *area = NULL;
    TT_TRY(tt_heap_area(session->heap, TT_AREA_PACKED, &area));
    for (int64_t first = 0, piece = TT_AREA_BYTES / size; first < count; first += piece) {
        TT_TRY(tt_pack(session, &from, first, tt_min(piece, count - first), area));
        TT_TRY(tt_unpack(session, area, &to, first, tt_min(piece, count - first)));
    }
    return TUTTI_OK;
}
