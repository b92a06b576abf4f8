#include "ops/check.h"

static tutti_status refuse(const char *name, const char *why)
{
    return tt_fail(TUTTI_ERR_ARGUMENT, "`%s` is unusable: %s", name, why);
}

static tutti_status check_bounds(const char *name, const tt_footprint *footprint, uintptr_t low,
                                 uintptr_t high)
{
    if (tt_footprint_within(footprint, low, high))
        return TUTTI_OK;
    const bool before = footprint->low < low;
    return tt_fail(TUTTI_ERR_ARGUMENT,
                   "`%s` reaches %llu bytes %s of its allocation, which has %llu", name,
                   (unsigned long long)(before ? low - footprint->low : footprint->high - high),
                   before ? "before the start" : "past the end", (unsigned long long)(high - low));
}

static tutti_status check_temp(const tutti_recorder *rec, const char *name, unsigned use,
                               const tt_buffer *buffer)
{
    const uint64_t index = tt_temp_index(buffer->view.temp);
    if (!tt_recorder_is_open(rec) || buffer->view.temp != tt_temp_id(rec, index) ||
        index >= rec->open.temps.count)
        return refuse(name, "it is a temporary of a recording or a group that has ended");
    const tt_temp *temp = &rec->open.temps.at[index];
    if (buffer->footprint.count == 0)
        return TUTTI_OK;
    if ((use & TT_READ) && !temp->written)
        return refuse(name, "it is a temporary that no earlier op has written");
    return check_bounds(name, &buffer->footprint, 0, (uintptr_t)temp->bytes);
}

static tutti_status check_foreign(tt_backend *backend, const char *name, unsigned use,
                                  tt_buffer *buffer)
{
    const tt_location location = backend->ops->locate(backend, buffer->view.data);
    if (location.kind == TT_OTHER_DEVICE)
        return refuse(name, backend->device ? "it is on another GPU"
                                            : "it is on a GPU, and the backend is the CPU");
    buffer->mappable = false;
    buffer->on_host = location.kind == TT_HOST_ONLY;
    if (buffer->on_host && !((use & TT_MAY_BE_ON_HOST) && buffer->footprint.dense))
        return tt_fail(
            TUTTI_ERR_UNSUPPORTED,
            "`%s` is %shost memory, which the GPU cannot reach; use tutti_alloc, cudaMalloc or "
            "pinned memory",
            name, use & TT_MAY_BE_ON_HOST ? "strided " : "");
    return location.high ? check_bounds(name, &buffer->footprint, location.low, location.high)
                         : TUTTI_OK;
}

tutti_status tt_check_live(const tutti_recorder *rec, const tutti_view *view)
{
    const tutti_view count = tutti_view_array(view->live, TUTTI_I64, 1);
    tt_buffer buffer;
    return tt_check_view(rec, &count, "live count", TT_READ, &buffer);
}

tutti_status tt_check_view(const tutti_recorder *rec, const tutti_view *view, const char *name,
                           unsigned use, tt_buffer *buffer)
{
    const char *fault = tt_view_measure(view, &buffer->footprint);
    if (fault)
        return refuse(name, fault);
    if (view->live)
        TT_TRY(
            use & TT_MAY_BE_LIVE
                ? tt_check_live(rec, view)
                : refuse(name,
                         "it has a live count, which only zips, fills, copies and user ops take"));
    buffer->view = *view;
    buffer->counts = buffer->offsets = NULL;
    buffer->on_host = false;
    buffer->mappable = true;
    if ((use & TT_WRITTEN) && !buffer->footprint.dense && tt_view_self_overlap(view))
        return refuse(name, "it is an output whose elements overlap each other");
    if (view->temp)
        return check_temp(rec, name, use, buffer);
    if (buffer->footprint.count == 0)
        return TUTTI_OK;
    const tt_allocation *allocation = tt_heap_find(rec->session->heap, view->data);
    if (!allocation)
        return check_foreign(rec->session->backend, name, use, buffer);
    buffer->mappable = tt_is_mappable(allocation);
    if (!allocation->users)
        return refuse(name, "its memory has been freed");
    return check_bounds(name, &buffer->footprint, (uintptr_t)allocation->base,
                        (uintptr_t)allocation->base + (uintptr_t)allocation->bytes);
}

tutti_status tt_check_apart(const tutti_view *a, const char *a_name, const tutti_view *b,
                            const char *b_name)
{
    if (!tt_view_overlap(a, b) || tt_view_same_place(a, b))
        return TUTTI_OK;
    return tt_fail(
        TUTTI_ERR_ARGUMENT,
        "`%s` and `%s` overlap in part; they must be the same elements, or share no byte", a_name,
        b_name);
}

tutti_status tt_check_host_pointer(const tutti_recorder *rec, const void *pointer, const char *name)
{
    tt_backend *backend = rec->session->backend;
    const tt_location location = backend->ops->locate(backend, pointer);
    return pointer && location.kind != TT_DEVICE_ONLY && location.kind != TT_OTHER_DEVICE
               ? TUTTI_OK
               : tt_fail(TUTTI_ERR_ARGUMENT, "`%s` is %s", name, pointer ? "on a GPU" : "NULL");
}

tutti_status tt_check_spares_count(const tutti_view *output, const int64_t *live)
{
    const tutti_view count = tutti_view_array(live, TUTTI_I64, live != NULL);
    return tt_view_overlap(output, &count)
               ? tt_fail(TUTTI_ERR_ARGUMENT,
                         "an output holds the live count, which the operation still needs")
               : TUTTI_OK;
}

tutti_status tt_check_chain(tt_chain *chain, const char *site)
{
    TT_TRY(tt_chain_finish(chain));
    tt_chain_blame(chain, site);
    const tt_operand *live = tt_chain_find(chain, TT_LIVE);
    TT_EACH (operand, &chain->operands)
        if (live && operand->role == TT_ELEMENTS && tt_operand_written(operand))
            TT_TRY(tt_check_spares_count(&operand->view, live->view.data));
    return TUTTI_OK;
}
