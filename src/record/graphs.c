/* Turns a program's steps into graphs on a device, and launches those. */
#include "record/recorder.h"

#include "collective/host/exchange.h"

static bool is_captured(const tutti_program *program, size_t step)
{
    const tt_step *found = &program->steps.at[step];
    return found->kind != TT_STEP_LOCAL || tt_op_is_captured(&program->ops.at[found->first]);
}

static bool is_one_graph(const tutti_program *program)
{
    for (size_t step = 0; step < program->steps.count; step++)
        if (!is_captured(program, step))
            return false;
    return true;
}

/* Whether a placing cannot share a graph with the one before it, if the streams lie outside. */
static bool begins_a_stretch(const tutti_program *program, size_t index)
{
    const tt_placing *p = &program->placings.at[index];
    return index < program->placings.count &&
           (index % TT_ROUND == 0 || p->after || p->stream != p[-1].stream || p[-1].awaited);
}

/* The next step to capture, and the number of its placing. */
typedef struct {
    size_t step, index;
} cursor;

static tutti_status queue_stretch(const tutti_program *program, cursor *at)
{
    if (at->step == 0 && is_one_graph(program)) {
        at->step = program->steps.count;
        return tt_program_run_steps(program, false);
    }
    do {
        const tt_step *step = &program->steps.at[at->step];
        TT_TRY(tt_program_run_step(program, step));
        *at = (cursor){at->step + 1 + step->span, at->index + 1};
    } while (at->step < program->steps.count && is_captured(program, at->step) &&
             !begins_a_stretch(program, at->index));
    return TUTTI_OK;
}

/* A graph's kernels keep the priority of the stream that they were captured on. */
static tutti_status capture_stretch(tutti_program *program, cursor *at, tt_graph **graph)
{
    tt_session *session = program->rec->session;
    tt_backend *backend = session->backend;
    tt_error error = {0};
    TT_TRY(backend->device->capture_begin(backend, program->placings.count && !is_one_graph(program)
                                                       ? program->placings.at[at->index].stream
                                                       : TT_MAIN_STREAM));
    session->capturing = true;
    tt_error_keep(&error, queue_stretch(program, at));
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
    for (cursor at = {0}; at.step < program->steps.count;) {
        TT_TRY(tt_push(&program->stretches, (tt_stretch){.step = at.step}));
        if (is_captured(program, at.step))
            TT_TRY(capture_stretch(program, &at,
                                   &program->stretches.at[program->stretches.count - 1].graph));
        else
            at = (cursor){at.step + 1, at.index + 1};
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
    if (program->placings.count && program->stretches.count > 1)
        TT_TRY(tt_program_run_steps(program, true));
    else
        TT_EACH (stretch, &program->stretches)
            TT_TRY(tt_stretch_launch(program, stretch));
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
