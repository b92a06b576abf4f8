/* Allocation, copies and fills. */
#include "tutti/memory.h"

#include "collective/wait.h"
#include "ops/check.h"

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

/* Starts a chain over a view. An accumulator is a row of integers, which takes one more axis. */
static tutti_status start_chain(tt_chain *chain, tutti_view *view)
{
    if (view->type == TUTTI_ACCUMULATOR && view->axes == TUTTI_MAX_AXES)
        return tt_fail(TUTTI_ERR_UNSUPPORTED, "accumulators can have at most three axes here");
    if (view->type == TUTTI_ACCUMULATOR) {
        view->type = TUTTI_U64;
        view->axis[view->axes++] =
            (tutti_axis){TT_ACCUMULATOR_WORDS, sizeof(uint64_t), 0, TT_ACCUMULATOR_WORDS};
    }
    tt_chain_start(chain, view);
    tt_chain_follow_live(chain, view);
    return TUTTI_OK;
}

/* Only a chain can follow a live count. Small floats go as integers, which keeps a NaN's bits. */
static tutti_status describe_live_copy(tt_chain *chain, tutti_view from, tutti_view to, tt_op *op)
{
    tt_ref value[2] = {0, 0};
    if (!tt_view_same_shape(&from, &to))
        return tt_fail(TUTTI_ERR_ARGUMENT, "with a live count, `from` and `to` need one shape");
    if (tt_type_in(to.type, TT_SMALL_FAMILY))
        from.type = to.type = tt_size_of(to.type) == 1 ? TUTTI_U8 : TUTTI_U16;
    TT_TRY(start_chain(chain, &from));
    TT_TRY(start_chain(chain, &to));
    tt_chain_follow_live(chain, &from);
    for (int part = 0; part < tt_parts_of(from.type); part++)
        value[part] = tt_chain_load(chain, tt_chain_operand(chain, &from, TT_ELEMENTS), part);
    tt_chain_store(chain, tt_chain_operand(chain, &to, TT_ELEMENTS), value, 0);
    op->kind = TT_OP_CHAIN;
    op->chain = chain;
    return tt_check_chain(chain, op->site);
}

static tutti_status describe_copy(tutti_recorder *rec, const tutti_view *from, const tutti_view *to,
                                  tt_op *op)
{
    const unsigned leave = from->live || to->live ? TT_MAY_BE_LIVE : TT_MAY_BE_ON_HOST;
    tt_buffer source, target;
    TT_TRY(tt_check_view(rec, from, "from", TT_READ | leave, &source));
    TT_TRY(tt_check_view(rec, to, "to", TT_WRITTEN | leave, &target));
    if (from->type != to->type || source.footprint.count != target.footprint.count)
        return tt_fail(TUTTI_ERR_ARGUMENT, "`from` has %lld %s and `to` has %lld %s",
                       (long long)source.footprint.count, tt_types[from->type].name,
                       (long long)target.footprint.count, tt_types[to->type].name);
    TT_TRY(tt_check_apart(from, "from", to, "to"));
    op->copy = (tt_copy){*from, *to, source.on_host, target.on_host};
    return leave == TT_MAY_BE_LIVE ? describe_live_copy(&rec->chain, *from, *to, op) : TUTTI_OK;
}

static tutti_status copy(tutti_recorder *rec, const char *name, tutti_view from, tutti_view to)
{
    if (!rec)
        return tt_fail(TUTTI_ERR_ARGUMENT, "tutti_%s: `rec` is NULL", name);
    tt_op op = {.kind = TT_OP_COPY, .site = tt_take_site(rec)};
    return tt_submit(rec, name, &op, describe_copy(rec, &from, &to, &op));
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
    to.live = NULL;
    return copy(rec, "upload", host_array(from, to), to);
}

tutti_status tutti_download(tutti_recorder *rec, tutti_view from, void *to)
{
    from.live = NULL;
    return copy(rec, "download", from, host_array(to, from));
}

static tutti_status describe_fill(tutti_recorder *rec, const char *site, const char *element,
                                  tutti_view to)
{
    static const tt_accumulator zero;
    tt_backend *backend = rec->session->backend;
    tt_chain *chain = &rec->chain;
    tt_buffer target;
    tt_ref value[2] = {0, 0};
    TT_TRY(tt_check_view(rec, &to, "to", TT_WRITTEN | TT_MAY_BE_LIVE, &target));
    const tt_location location = backend->ops->locate(backend, element);
    if (!element || location.kind == TT_DEVICE_ONLY || location.kind == TT_OTHER_DEVICE)
        return tt_fail(TUTTI_ERR_ARGUMENT, "`element` is %s", element ? "on a GPU" : "NULL");
    if (to.type == TUTTI_ACCUMULATOR && memcmp(element, &zero, sizeof zero) != 0)
        return tt_fail(TUTTI_ERR_ARGUMENT, "accumulators can only be set to zero");
    TT_TRY(start_chain(chain, &to));
    for (int part = 0; part < tt_parts_of(to.type); part++) {
        tt_scalar scalar = {.type = tt_part_type(to.type, part)};
        tt_scalar_assign(&scalar, scalar.type, element + part * tt_size_of(to.type) / 2);
        value[part] = tt_chain_fixed(chain, tt_types[scalar.type].value, scalar.value);
    }
    tt_chain_store(chain, tt_chain_operand(chain, &to, TT_ELEMENTS), value, 0);
    return tt_check_chain(chain, site);
}

tutti_status tutti_fill(tutti_recorder *rec, const void *element, tutti_view to)
{
    TT_REQUIRE(rec);
    tt_op op = {.kind = TT_OP_CHAIN, .site = tt_take_site(rec), .chain = &rec->chain};
    return tt_submit(rec, "fill", &op, describe_fill(rec, op.site, element, to));
}
