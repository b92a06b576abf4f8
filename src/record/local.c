/* Runs the ops that need no other rank. */
#include "record/recorder.h"

#include "backend/draw.h"
#include "collective/pack.h"

typedef struct {
    tt_session *session;
    const tt_op *op;
} errand;

static tutti_status call_user(tt_session *session, const tt_op *op, void *stream)
{
    const tt_user *user = op->user;
    tt_number values[TT_MAX_USER_ARGUMENTS];
    const void *params[TT_MAX_USER_ARGUMENTS];
    int count = 0;
    for (const tutti_view *view = user->view;
         view < user->view + user->views && !session->backend->device; view++)
        if (view->live && tt_cpu_live_count(session->backend->fault, op->site, view->live,
                                            view->axis[0].extent) != *view->live)
            return TUTTI_OK;
    for (const tt_scalar *scalar = user->scalar; scalar < user->scalar + user->scalars; scalar++) {
        count += scalar->part == 0;
        params[count - 1] = &values[count - 1];
        session->cpu->loops.chain->store[tt_part_type(scalar->type, scalar->part)](
            values[count - 1].bytes + scalar->part * tt_size_of(scalar->type) / 2, 0,
            &scalar->value, NULL, 1);
    }
    session->recorder->lent = true;
    const tutti_status status =
        user->callback(&(tutti_invocation){user->view, params, stream, user->data});
    session->recorder->lent = false;
    return status == TUTTI_OK ? TUTTI_OK
                              : tt_fail(status, "the callback of `%s` (%s) returned %s", user->name,
                                        tt_site_text(op->site), tutti_status_name(status));
}

static tutti_status run_errand(void *stream, void *context)
{
    const errand *e = context;
    return e->op->kind == TT_OP_USER ? call_user(e->session, e->op, stream)
                                     : tt_draw_run(e->session->heap, &e->op->draw, stream);
}

tutti_status tt_run_local(tt_session *session, const tt_op *op, tt_task *task)
{
    tt_backend *backend = session->backend;
    if (task)
        return backend->ops->run(backend, task);
    if (op->kind == TT_OP_COPY && !backend->device) {
        const tt_copy *copy = &op->copy;
        tt_cpu_copy_view(
            &(tt_view_copy){&copy->from, &copy->to, .count = tt_view_count(&copy->to)});
        return TUTTI_OK;
    }
    if (op->kind == TT_OP_COPY)
        return tt_copy_run(session, &op->copy);
    errand e = {session, op};
    return backend->device ? backend->device->lend(backend, run_errand, &e) : run_errand(NULL, &e);
}

tutti_status tt_run_local_once(tt_session *session, const tt_op *op)
{
    tt_backend *backend = session->backend;
    tt_task *task = NULL;
    tt_op_plan_loops(op);
    if (tt_op_needs_task(op))
        TT_TRY(backend->ops->prepare(backend, op, false, &task));
    const tutti_status status = tt_run_local(session, op, task);
    if (task)
        backend->ops->release(backend, task);
    return status;
}
