/* Submitting ops, and waiting for them. */
#include "record/recorder.h"

#include "collective/notes.h"
#include "collective/run.h"
#include "collective/wait.h"

tutti_recorder *tutti_at(tutti_recorder *rec, const char *site)
{
    if (rec)
        rec->site = site;
    return rec;
}

tutti_status tt_require_closed(const tutti_recorder *rec, const char *function)
{
    if (!tt_recorder_is_open(rec))
        return tt_require_own(rec, function);
    return tt_fail(TUTTI_ERR_STATE,
                   "%s cannot be called inside a %s, whose ops have not run yet; end it first",
                   function, rec->recording ? "recording" : "group");
}

static tutti_status run_local_now(tutti_recorder *rec, const char *name, const tt_op *op)
{
    TT_SPAN(rec->trace, name, op->site, TT_MAIN_STREAM);
    return tt_run_local_once(rec->session, op);
}

static tutti_status run_collective_now(tutti_recorder *rec, const char *name, const tt_op *op)
{
    tutti_comm *comm = op->collective.comm;
    TT_SPAN(rec->trace, name, op->site, TT_MAIN_STREAM);
    if (tt_op_is_transfer(op)) {
        const tt_transfer transfer = tt_transfer_of(op);
        return tt_comm_fail(comm, comm->data->ops->exchange(&transfer, 1, NULL));
    }
    return tt_collective_run_alone(&op->collective, op->site);
}

static tutti_status enrol(tutti_recorder *rec, const tt_op *op)
{
    tt_party *party = NULL;
    if (op->kind != TT_OP_COLLECTIVE || !op->collective.comm)
        return TUTTI_OK;
    TT_TRY(tt_program_party(&rec->open, op->collective.comm, &party));
    *(tt_op_is_transfer(op) ? &party->transfers : &party->collectives) = true;
    return TUTTI_OK;
}

tutti_status tt_recorder_keep(tutti_recorder *rec, const tt_op *op)
{
    tutti_program *open = &rec->open;
    TT_TRY(enrol(rec, op));
    TT_TRY(tt_reserve(&open->ops, open->ops.count + 1));
    tt_op *kept = &open->ops.at[open->ops.count];
    TT_TRY(tt_op_keep(op, op->kind == TT_OP_COLLECTIVE ? tutti_comm_size(op->collective.comm) : 0,
                      kept));
    open->ops.count++;
    open->elaborate |= op->kind != TT_OP_COLLECTIVE || op->collective.ragged;
    tt_access access;
    if (open->temps.count)
        TT_EACH_ACCESS (access, kept)
            if (access.view.temp && access.writes)
                open->temps.at[tt_temp_index(access.view.temp)].written = true;
    return TUTTI_OK;
}

/* Peers must hear of a refused collective, or they would wait for it. */
tutti_status tt_refuse(tutti_recorder *rec, const char *name, const tt_op *op, tutti_status status)
{
    tt_set_message("%s (%s): %s", name, tt_site_text(op->site), tutti_last_error());
    if (tt_recorder_is_open(rec)) {
        tt_error_keep(&rec->refusal, status);
        (void)enrol(rec, op);
    } else if (op->kind == TT_OP_COLLECTIVE && op->collective.comm) {
        tt_notes_send_refusal(op->collective.comm, status, op->site);
    }
    return status;
}

tutti_status tt_recorder_add(tutti_recorder *rec, const char *name, tt_op *op)
{
    if (rec->recording) {
        op->origin = (uint32_t)rec->open.origins.count;
        tt_origin origin = {.site = op->site, .fused_into = op->origin};
        memcpy(origin.name, name, strnlen(name, sizeof origin.name - 1));
        TT_TRY(tt_push(&rec->open.origins, origin));
    }
    return tt_recorder_keep(rec, op);
}

tutti_status tt_submit_all(tutti_recorder *rec, const char *name, tt_op *ops, size_t count,
                           tutti_status status)
{
    const bool open = tt_recorder_is_open(rec);
    TT_TRY(tt_require_own(rec, name));
    rec->open.recorded_ops += open;
    for (tt_op *op = ops; op < ops + count && status == TUTTI_OK; op++)
        if (op->kind != TT_OP_NONE)
            status = open ? tt_recorder_add(rec, name, op) : run_local_now(rec, name, op);
    return status == TUTTI_OK ? TUTTI_OK : tt_refuse(rec, name, ops, status);
}

tutti_status tt_submit(tutti_recorder *rec, const char *name, tt_op *op, tutti_status status)
{
    tutti_comm *comm = op->kind == TT_OP_COLLECTIVE ? op->collective.comm : NULL;
    if (comm && tt_comm_check(comm) != TUTTI_OK) {
        status = tt_error_raise(&comm->failure);
        if (tt_recorder_is_open(rec))
            tt_error_keep(&rec->refusal, status);
        return status;
    }
    if (status == TUTTI_OK && comm && !tt_recorder_is_open(rec) && !rec->lent)
        return run_collective_now(rec, name, op);
    return tt_submit_all(rec, name, op, 1, status);
}

tutti_status tt_report_stray_errors(tutti_recorder *rec)
{
    volatile tt_fault *fault = rec->session->backend->fault;
    const tutti_status status = tt_error_raise(&rec->unreported);
    rec->unreported.status = TUTTI_OK;
    if (status != TUTTI_OK || !fault->site)
        return status;
    const char *site = tt_site_text(tt_advance(NULL, (int64_t)fault->site));
    const long long index = fault->index, length = fault->length;
    if (fault->kind == TT_FAULT_LIVE)
        tt_set_message("%s: a live count is %lld, and its view has room for %lld; the operation "
                       "took no elements",
                       site, index, length);
    else
        tt_set_message("zip (%s): index %lld is outside a table of %lld %s", site, index, length,
                       fault->kind == TT_FAULT_BIN ? "bins" : "elements");
    fault->site = 0;
    return TUTTI_ERR_ARGUMENT;
}

tutti_status tutti_wait(tutti_recorder *rec)
{
    TT_REQUIRE(rec);
    TT_TRY(tt_require_closed(rec, __func__));
    TT_SPAN(rec->trace, "wait", NULL, TT_HOST_ONLY_SPAN);
    TT_TRY(tt_queue_wait(rec->session, 0));
    return tt_report_stray_errors(rec);
}

void *tutti_recorder_stream(const tutti_recorder *rec)
{
    tt_backend *backend = rec ? rec->session->backend : NULL;
    return backend && backend->device ? backend->device->stream(backend) : NULL;
}

static tutti_status order(tutti_recorder *rec, const char *function, void *stream, bool queue_waits)
{
    tt_backend *backend = rec->session->backend;
    TT_TRY(tt_require_closed(rec, function));
    if (backend->device)
        return backend->device->order(backend, stream, queue_waits);
    return stream ? tt_fail(TUTTI_ERR_UNSUPPORTED, "%s: the CPU backend has no streams", function)
                  : TUTTI_OK;
}

tutti_status tutti_after_stream(tutti_recorder *rec, void *stream)
{
    TT_REQUIRE(rec);
    return order(rec, __func__, stream, true);
}

tutti_status tutti_before_stream(tutti_recorder *rec, void *stream)
{
    TT_REQUIRE(rec);
    return order(rec, __func__, stream, false);
}

tutti_status tutti_ticket_take(tutti_recorder *rec, tutti_ticket *ticket)
{
    TT_REQUIRE(rec);
    TT_REQUIRE(ticket);
    TT_TRY(tt_require_closed(rec, __func__));
    tt_backend *backend = rec->session->backend;
    if (backend->device)
        TT_TRY(backend->device->mark(backend, rec->marks + 1));
    ticket->serial = ++rec->marks;
    return TUTTI_OK;
}

static tutti_status check_ticket(const tutti_recorder *rec, tutti_ticket ticket,
                                 const char *function)
{
    if (ticket.serial == 0 || ticket.serial > rec->marks)
        return tt_fail(TUTTI_ERR_ARGUMENT, "%s: the ticket is not from this recorder", function);
    return tt_require_closed(rec, function);
}

tutti_status tutti_ticket_test(tutti_recorder *rec, tutti_ticket ticket, int *done)
{
    TT_REQUIRE(rec);
    TT_REQUIRE(done);
    TT_TRY(check_ticket(rec, ticket, __func__));
    bool reached = false;
    TT_TRY(tt_queue_test(rec->session, ticket.serial, &reached));
    TT_TRY(reached ? tt_report_stray_errors(rec) : tt_notes_read(rec->session));
    *done = reached;
    return TUTTI_OK;
}

tutti_status tutti_ticket_wait(tutti_recorder *rec, tutti_ticket ticket)
{
    TT_REQUIRE(rec);
    TT_TRY(check_ticket(rec, ticket, __func__));
    TT_SPAN(rec->trace, "wait for a ticket", NULL, TT_HOST_ONLY_SPAN);
    TT_TRY(tt_queue_wait(rec->session, ticket.serial));
    return tt_report_stray_errors(rec);
}
