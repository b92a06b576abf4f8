/* Allocation and copies. */
#include "tutti/memory.h"

#include "collective/wait.h"
#include "ops/check.h"

tutti_status tutti_alloc(tutti_comm *comm, tutti_type type, int64_t count, tutti_view *view)
{
    TT_REQUIRE(comm);
    TT_REQUIRE(view);
    if (!tt_type_valid(type))
        return tt_fail(TUTTI_ERR_ARGUMENT, "tutti_alloc: `type` is %d, which is not a tutti_type",
                       (int)type);
    if (count < 0 || count > TT_MAX_SPAN / tt_size_of(type))
        return tt_fail(TUTTI_ERR_ARGUMENT, "tutti_alloc: `count` is %lld, which is %s",
                       (long long)count, count < 0 ? "negative" : "too large");
    char *base = NULL;
    TT_TRY(tt_heap_alloc(comm->session->heap, count * tt_size_of(type), &base));
    tt_heap_find(comm->session->heap, base)->users = true;
    *view = tutti_view_array(base, type, count);
    return TUTTI_OK;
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

static tutti_status describe_copy(const tutti_recorder *rec, const tutti_view *from,
                                  const tutti_view *to, tt_copy *copy)
{
    tt_buffer source, target;
    TT_TRY(tt_check_view(rec, from, "from", TT_READ | TT_MAY_BE_ON_HOST, &source));
    TT_TRY(tt_check_view(rec, to, "to", TT_WRITTEN | TT_MAY_BE_ON_HOST, &target));
    if (from->type != to->type || source.footprint.count != target.footprint.count)
        return tt_fail(TUTTI_ERR_ARGUMENT, "`from` has %lld %s and `to` has %lld %s",
                       (long long)source.footprint.count, tt_types[from->type].name,
                       (long long)target.footprint.count, tt_types[to->type].name);
    *copy = (tt_copy){*from, *to, source.on_host, target.on_host};
    return tt_check_apart(from, "from", to, "to");
}

static tutti_status copy(tutti_recorder *rec, const char *name, tutti_view from, tutti_view to)
{
    if (!rec)
        return tt_fail(TUTTI_ERR_ARGUMENT, "tutti_%s: `rec` is NULL", name);
    tt_op op = {.kind = TT_OP_COPY, .site = tt_take_site(rec)};
    return tt_submit(rec, name, &op, describe_copy(rec, &from, &to, &op.copy));
}

/* If `like` is unusable, the array is empty, so that the message is about `like`. */
static tutti_view host_array(const void *data, tutti_view like)
{
    const int64_t count = tutti_view_count(like);
    return count < 0 ? tutti_view_array(NULL, TUTTI_U8, 0)
                     : tutti_view_array(data, like.type, count);
}

tutti_status tutti_copy(tutti_recorder *rec, tutti_view from, tutti_view to)
{
    return copy(rec, "copy", from, to);
}

tutti_status tutti_upload(tutti_recorder *rec, const void *from, tutti_view to)
{
    return copy(rec, "upload", host_array(from, to), to);
}

tutti_status tutti_download(tutti_recorder *rec, tutti_view from, void *to)
{
    return copy(rec, "download", from, host_array(to, from));
}
