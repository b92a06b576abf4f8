/* Runs a program's steps where they have been placed. */
#include "record/recorder.h"

/* The local steps that run while one step of communication waits. */
typedef struct {
    tt_meanwhile base;
    const tutti_program *program;
    const tt_placing *next, *end;
    bool begun;
} backlog;

static void run_slice(tt_meanwhile *work)
{
    backlog *b = (backlog *)work;
    const tutti_program *program = b->program;
    while (b->next < b->end && !b->next->meanwhile)
        b->next++;
    if (b->next == b->end) {
        program->rec->session->meanwhile = NULL;
        return;
    }
    b->begun =
        tt_cpu_run_slice(program->slots.at[program->steps.at[b->next->step].first].task, !b->begun);
    b->next += !b->begun;
}

static tutti_status run_with_backlog(const tutti_program *program, const tt_placing *placing)
{
    tt_session *session = program->rec->session;
    backlog b = {
        {run_slice}, program, placing - placing->before, placing + placing->behind + 1, false};
    session->meanwhile = b.next < placing || placing->behind ? &b.base : NULL;
    const tutti_status status = tt_program_run_step(program, &program->steps.at[placing->step]);
    TT_SPAN(session->meanwhile ? program->rec->trace : NULL, "the rest of the overlapped steps",
            program->site, TT_MAIN_STREAM);
    while (session->meanwhile)
        run_slice(&b.base);
    return status;
}

tutti_status tt_stretch_launch(const tutti_program *program, const tt_stretch *stretch)
{
    tt_backend *backend = program->rec->session->backend;
    if (!stretch->graph)
        return tt_program_run_step(program, &program->steps.at[stretch->step]);
    TT_SPAN(program->rec->trace, "graph", program->site,
            program->stretches.count > 1 ? tt_stream_of(program, stretch->step) : TT_MAIN_STREAM);
    return backend->device->graph_launch(backend, stretch->graph);
}

/* `stretch` is the next to launch, or NULL to queue the steps themselves. */
static tutti_status run_round(const tutti_program *program, const tt_placing *placings, int count,
                              const tt_stretch **stretch)
{
    tt_backend *backend = program->rec->session->backend;
    const tt_stretch *end = program->stretches.at + program->stretches.count;
    TT_TRY(backend->device->post(backend, 0));
    for (int k = 0; k < count; k++) {
        const tt_placing *p = &placings[k];
        TT_TRY(backend->device->switch_stream(backend, p->stream, p->after));
        if (!*stretch)
            TT_TRY(tt_program_run_step(program, &program->steps.at[p->step]));
        else if (*stretch < end && (*stretch)->step == p->step)
            TT_TRY(tt_stretch_launch(program, (*stretch)++));
        if (p->awaited)
            TT_TRY(backend->device->post(backend, k + 1));
    }
    return TUTTI_OK;
}

static tutti_status run_on_streams(const tutti_program *program, const tt_stretch *stretch)
{
    tt_backend *backend = program->rec->session->backend;
    tt_error error;
    error.status = TUTTI_OK;
    for (size_t first = 0; first < program->placings.count && error.status == TUTTI_OK;
         first += TT_ROUND) {
        const int count = (int)tt_min((int64_t)(program->placings.count - first), TT_ROUND);
        tt_error_keep(&error, run_round(program, &program->placings.at[first], count, &stretch));
        tt_error_keep(&error, backend->device->join_streams(backend));
    }
    return tt_error_raise(&error);
}

tutti_status tt_program_run_steps(const tutti_program *program, bool graphs)
{
    if (program->placings.count && program->rec->session->backend->device)
        return run_on_streams(program, graphs ? program->stretches.at : NULL);
    TT_EACH (placing, &program->placings)
        if (!placing->meanwhile)
            TT_TRY(run_with_backlog(program, placing));
    /* A trace shows each step apart. */
    const bool jointly = program->elaborate && !program->rec->trace;
    for (size_t k = 0, behind = 0; k < program->steps.count && !program->placings.count;
         k += 1 + behind) {
        const tt_step *step = &program->steps.at[k];
        behind = step->span;
        TT_TRY(jointly ? tt_program_run_jointly(program, step, &behind)
                       : tt_program_run_step(program, step));
    }
    return TUTTI_OK;
}
