/* Allocation. */
#include "tutti/memory.h"

#include "collective/wait.h"
#include "record/recorder.h"

static tutti_status allocate(const char *function, tutti_comm *comm, tutti_type type, int64_t count,
                             bool on_host, tutti_view *view)
{
    if (!comm || !view)
        return tt_fail(TUTTI_ERR_ARGUMENT, "%s: `%s` is NULL", function, comm ? "view" : "comm");
    if (!tt_type_valid(type))
        return tt_fail(TUTTI_ERR_ARGUMENT, "%s: `type` is %d, which is not a tutti_type", function,
                       (int)type);
    if (count < 0 || count > TT_MAX_SPAN / tt_size_of(type))
        return tt_fail(TUTTI_ERR_ARGUMENT, "%s: `count` is %lld, which is %s", function,
                       (long long)count, count < 0 ? "negative" : "too large");
    tt_heap *heap = comm->session->heap;
    char *base = NULL;
    TT_TRY(
        tt_heap_alloc_as(heap, count * tt_size_of(type), on_host && heap->backend->device, &base));
    tt_heap_find(heap, base)->users = true;
    *view = tutti_view_array(base, type, count);
    return TUTTI_OK;
}

tutti_status tutti_alloc(tutti_comm *comm, tutti_type type, int64_t count, tutti_view *view)
{
    return allocate(__func__, comm, type, count, false, view);
}

tutti_status tutti_alloc_host(tutti_comm *comm, tutti_type type, int64_t count, tutti_view *view)
{
    return allocate(__func__, comm, type, count, true, view);
}

tutti_status tutti_free(tutti_comm *comm, tutti_view view)
{
    TT_REQUIRE(comm);
    tt_session *session = comm->session;
    if (!view.data && !view.temp)
        return TUTTI_OK;
    TT_TRY(tt_require_closed(session->recorder, __func__));
    tt_allocation *allocation = view.temp ? NULL : tt_heap_find(session->heap, view.data);
    if (!allocation || !allocation->users || allocation->base != view.data)
        return tt_fail(TUTTI_ERR_ARGUMENT, "tutti_free: the view does not start an allocation from "
                                           "tutti_alloc, or that has been freed");
    allocation->users = false;
    /* If the queue has failed, it may never finish, so the memory goes with the communicator. */
    TT_TRY(tt_queue_wait(session, 0));
    tt_heap_release(session->heap, view.data);
    return TUTTI_OK;
}
