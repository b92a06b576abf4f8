/* Turns a program's steps into graphs on a device, and launches those. */
#include "record/recorder.h"

#include "collective/host/exchange.h"

static bool is_captured(const tutti_program *program, size_t step)
{
    const tt_step *found = &program->steps.at[step];
    return found->kind != TT_STEP_LOCAL || tt_op_is_captured(&program->ops.at[found->first]);
}

/* Captures the steps from `*step` on for as long as that can be done. */
static tutti_status capture_stretch(tutti_program *program, size_t *step, tt_graph **graph)
{
    tt_session *session = program->rec->session;
    tt_backend *backend = session->backend;
    tt_error error = {0};
    TT_TRY(backend->device->capture_begin(backend));
    session->capturing = true;
    for (; error.status == TUTTI_OK && *step < program->steps.count && is_captured(program, *step);
         *step += 1 + program->steps.at[*step].span)
        tt_error_keep(&error, tt_program_run_step(program, &program->steps.at[*step]));
    session->capturing = false;
    tt_error_keep(&error,
                  backend->device->capture_end(backend, error.status == TUTTI_OK ? graph : NULL));
    return tt_error_raise(&error);
}

tutti_status tt_program_capture(tutti_program *program)
{
    TT_EACH (transfer, &program->transfers) {
        TT_TRY(tt_push(&program->receipts, *transfer));
        tt_transfer *receipt = &program->receipts.at[program->receipts.count - 1];
        receipt->bytes = receipt->start = 0;
        receipt->buffer = NULL;
    }
    for (size_t step = 0; step < program->steps.count;) {
        TT_TRY(tt_push(&program->stretches, (tt_stretch){.step = step}));
        if (is_captured(program, step))
            TT_TRY(capture_stretch(program, &step,
                                   &program->stretches.at[program->stretches.count - 1].graph));
        else
            step++;
    }
    return TUTTI_OK;
}

static tutti_status launch_stretches(tutti_program *program)
{
    tt_backend *backend = program->rec->session->backend;
    TT_EACH (slot, &program->slots)
        if (slot->task)
            TT_TRY(backend->device->refresh(backend, slot->task, program->interrupted));
    program->interrupted = true;
    TT_EACH (stretch, &program->stretches)
        TT_TRY(stretch->graph ? backend->device->graph_launch(backend, stretch->graph)
                              : tt_program_run_step(program, &program->steps.at[stretch->step]));
    program->interrupted = false;
    return TUTTI_OK;
}

/* Meanwhile the hosts check that the peers replay the other ends of the sends and receives. */
tutti_status tt_program_launch(tutti_program *program)
{
    tt_exchange host;
    TT_TRY(tt_exchange_start(&host, program->receipts.at, (int)program->receipts.count));
    const tutti_status status = tt_exchange_advance(&host);
    return tt_exchange_finish(&host, status == TUTTI_OK ? launch_stretches(program) : status);
}
