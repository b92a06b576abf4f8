/* Building, running and freeing programs. */
#include "record/recorder.h"

#include "collective/notes.h"
#include "collective/run.h"

tutti_status tt_program_party(tutti_program *program, tutti_comm *comm, tt_party **party)
{
    size_t place = 0;
    while (place < program->parties.count && program->parties.at[place].comm->id < comm->id)
        place++;
    if (place == program->parties.count || program->parties.at[place].comm != comm) {
        /* The list's end could not tell the ranks of a communicator that it does not know of. */
        if (tt_reserve(&program->parties, program->parties.count + 1) != TUTTI_OK)
            return tt_comm_fail(comm, TUTTI_ERR_MEMORY);
        tt_party *all = program->parties.at;
        memmove(all + place + 1, all + place, (program->parties.count++ - place) * sizeof *all);
        all[place] = (tt_party){.comm = comm};
    }
    *party = &program->parties.at[place];
    return TUTTI_OK;
}

tutti_status tt_program_count_fills(tutti_program *program, tutti_rng *rng, uint64_t fills)
{
    if (rng->pending == 0) {
        TT_TRY(tt_push(&program->generators, (tt_generator_use){rng, 0}));
        rng->holders++;
    }
    rng->pending += fills;
    return TUTTI_OK;
}

tutti_status tt_program_add_temp(tutti_program *program, const tutti_view *like, tutti_view *temp)
{
    TT_TRY(
        tt_push(&program->temps, (tt_temp){.bytes = tt_view_count(like) * tt_size_of(like->type)}));
    *temp = tt_view_dense_like(like, 0);
    temp->temp = tt_temp_id(program->rec, program->temps.count - 1);
    return TUTTI_OK;
}

tutti_status tt_program_repeat_op(tutti_program *program, size_t k)
{
    TT_TRY(tt_reserve(&program->ops, program->ops.count + 1));
    tt_op *op = &program->ops.at[k];
    memmove(op + 1, op, (program->ops.count++ - k) * sizeof *op);
    return TUTTI_OK;
}

static void close_generators(tutti_program *program)
{
    TT_EACH (op, &program->ops) {
        if (program->generators.count == 0)
            break;
        tt_scalar *scalar = NULL;
        TT_EACH_SCALAR (scalar, op)
            if (scalar->kind == TT_SCALAR_DRAW)
                scalar->per_run = scalar->rng->pending;
    }
    TT_EACH (use, &program->generators) {
        use->fills = use->rng->pending;
        use->rng->pending = 0;
    }
}

static tutti_status hold_memory(tutti_program *program, tt_op *op)
{
    tt_access access;
    TT_EACH_ACCESS (access, op) {
        tt_allocation *allocation = tt_heap_find(program->rec->session->heap, access.view.data);
        if (!allocation)
            continue;
        TT_TRY(tt_push(&program->holds, allocation->base));
        allocation->holders++;
    }
    return TUTTI_OK;
}

/* A graph of one kernel would only add a wait between two replays. */
static bool gains_from_a_graph(const tutti_program *program)
{
    int kernels = 0;

    TT_EACH (op, &program->ops) {
        const bool idle =
            op->kind == TT_OP_NONE || (tt_op_is_collective(op) && op->collective.in_place &&
                                       tutti_comm_size(op->collective.comm) == 1);
        if (!idle && (!tt_op_stages(op) || ++kernels > 1))
            return true;
    }
    return false;
}

static tutti_status prepare_ops(tutti_program *program)
{
    tt_session *session = program->rec->session;
    TT_TRY(tt_pass_lower_ffts(program));
    TT_TRY(tt_pass_fuse(program));
    TT_TRY(tt_pass_snapshot_sends(program));
    TT_TRY(tt_reserve(&program->slots, program->ops.count));
    program->slots.count = program->ops.count;
    TT_EACH (slot, &program->slots)
        *slot = (tt_slot){0};
    tt_pass_pin_parties(program);
    TT_TRY(tt_pass_place_temps(program));
    program->graphed = program->kept && session->backend->device && gains_from_a_graph(program);
    for (size_t k = 0; k < program->ops.count && (program->elaborate || program->kept); k++) {
        tt_op *op = &program->ops.at[k];
        tt_slot *slot = &program->slots.at[k];
        if (program->kept)
            TT_TRY(hold_memory(program, op));
        tt_op_plan_loops(op);
        if (tt_op_needs_task(op))
            TT_TRY(session->backend->ops->prepare(session->backend, op, program->graphed,
                                                  &slot->task));
    }
    return TUTTI_OK;
}

/* All that can fail on one rank alone comes before the agreement, which then tells the others. */
static tutti_status prepare(tutti_program *program)
{
    /* A recording has taken the open list over, and would hold its groups' plans for good. */
    if (program->kept)
        tt_reuse_forget(program);
    if (tt_reuse_find(program)) {
        tt_pass_pin_parties(program);
    } else {
        TT_TRY(prepare_ops(program));
        tt_reuse_add(program);
    }
    return tt_pass_find_dependencies(program);
}

static tutti_status fail_parties(const tutti_program *program, tutti_status status)
{
    /* A failure that the watchdog knows of came first, and may be why a step has failed. */
    TT_EACH (party, &program->parties)
        if (status != TUTTI_OK && tt_comm_check(party->comm) != TUTTI_OK)
            status = party->comm->failure.status;
    tt_error cause;
    cause.status = TUTTI_OK;
    tt_error_keep(&cause, status);
    TT_EACH (party, &program->parties)
        if (cause.status != TUTTI_OK)
            (void)tt_comm_fail(party->comm, tt_error_raise(&cause));
    return tt_error_raise(&cause);
}

/* An error that one party's ranks have met must reach the other parties of any of those ranks. */
static void confirm(const tutti_program *program, tt_error *error)
{
    TT_EACH (party, &program->parties) {
        if (!party->promised || !party->terms.among_several)
            continue;
        const tutti_status status = tt_agree_on_error(party->comm, tt_error_raise(error));
        party->promised = status == TUTTI_OK;
        tt_error_keep(error, status);
    }
}

/* If the list will not run, ranks that still think it will, or that expect its sends and receives,
 * must not be left waiting. Where all of them refuse alike, nothing is lost. */
static tutti_status agree(tutti_program *program, tutti_status status)
{
    tt_error error;
    error.status = TUTTI_OK;
    tt_error_keep(&error, status);
    TT_EACH (party, &program->parties) {
        if (!party->collectives) {
            tt_error_keep(&error, tt_comm_check(party->comm));
            continue;
        }
        const size_t items = error.status == TUTTI_OK ? party->items : 0;
        party->terms.among_several = tt_program_collective_parties(program) > 1;
        tt_error_keep(&error, tt_agree_on_list(party->comm, program->kept, program->site,
                                               tt_error_raise(&error),
                                               items ? program->items.at + party->first_item : NULL,
                                               items, &party->terms));
        party->sequence = party->comm->ledger.sequence;
        party->promised = error.status == TUTTI_OK;
    }
    confirm(program, &error);
    TT_EACH (party, &program->parties)
        if (error.status != TUTTI_OK && party->comm->failure.status == TUTTI_OK &&
            (!party->collectives || party->promised))
            tt_notes_send_refusal(party->comm, tt_error_raise(&error), program->site);
    return tt_error_raise(&error);
}

typedef struct {
    const tutti_program *program;
    const tt_step *step;
} cursor;

static tutti_status run_to_next_stage(void *context)
{
    cursor *at = context;
    while ((++at->step)->kind == TT_STEP_LOCAL)
        TT_TRY(tt_program_run_step(at->program, at->step));
    return TUTTI_OK;
}

static tutti_status run_transfers(const tutti_program *program, const tt_step *step)
{
    const tt_transfer *transfers = &program->transfers.at[step->first];
    const tt_step *last = step + step->span;
    tt_stages stages = {0, run_to_next_stage, &(cursor){program, step}};
    for (const tt_step *inner = step + 1; inner <= last; inner++)
        stages.last += inner->kind == TT_STEP_TRANSFERS;
    return transfers->comm->data->ops->exchange(
        transfers, (int)(last->first + last->count - step->first), &stages);
}

static const tt_op *first_op(const tutti_program *program, const tt_step *step)
{
    return step->kind == TT_STEP_LOCAL         ? &program->ops.at[step->first]
           : step->kind == TT_STEP_COLLECTIVES ? program->items.at[step->first].op
                                               : NULL;
}

static const char *name_for_trace(const tutti_program *program, const tt_step *step)
{
    const tt_op *op = first_op(program, step);
    if (step->kind == TT_STEP_COLLECTIVES && step->count == 1)
        return tt_patterns[op->collective.pattern].name;
    return op && op->kind == TT_OP_USER ? op->user->name : tt_step_kind(step, op, 1);
}

const tt_placing *tt_placing_of(const tutti_program *program, size_t step)
{
    const tt_placing *own = NULL;
    TT_EACH (placing, &program->placings)
        own = placing->step <= step ? placing : own;
    return own;
}

int tt_stream_of(const tutti_program *program, size_t step)
{
    const tt_placing *own = tt_placing_of(program, step);
    return own ? own->stream : TT_MAIN_STREAM;
}

tutti_status tt_program_run_step(const tutti_program *program, const tt_step *step)
{
    TT_SPAN(program->rec->trace, name_for_trace(program, step),
            step->kind == TT_STEP_TRANSFERS ? program->transfers.at[step->first].site
                                            : first_op(program, step)->site,
            tt_stream_of(program, (size_t)(step - program->steps.at)));
    if (step->kind == TT_STEP_LOCAL)
        return tt_run_local(program->rec->session, &program->ops.at[step->first],
                            program->slots.at[step->first].task);
    if (step->kind == TT_STEP_TRANSFERS)
        return run_transfers(program, step);
    const tt_item *items = &program->items.at[step->first];
    /* NCCL would match a send that is still under way with a collective's own receive. */
    if (items->after_transfers && step->party->comm->gpu)
        TT_TRY(tt_agree_on_transfers(step->party->comm));
    size_t ran = 0;
    if (step->count == 1 && tt_op_is_read_in_place(items->op))
        return tt_exchange_read_in_place(program, &items->op->collective, NULL, &ran);
    return step->count > 1 ? tt_bucket_run(items, step->count, &step->party->terms.terms)
                           : tt_collective_run(&items->op->collective, &step->party->terms.terms);
}

tutti_status tt_program_build(tutti_program *program, const tt_error *refusal)
{
    TT_SPAN(program->rec->trace, "build", program->site, TT_HOST_ONLY_SPAN);
    close_generators(program);
    TT_TRY(
        agree(program, refusal->status == TUTTI_OK ? prepare(program) : tt_error_raise(refusal)));
    tutti_status status = tt_pass_schedule(program);
    if (status == TUTTI_OK)
        status = tt_pass_place_steps(program);
    if (status == TUTTI_OK && program->graphed)
        status = tt_program_capture(program);
    return fail_parties(program, status);
}

tutti_status tt_program_run(tutti_program *program)
{
    TT_SPAN(program->rec->trace, program->kept ? "replay" : "group", program->site,
            TT_HOST_ONLY_SPAN);
    tutti_status status = TUTTI_OK;
    TT_EACH (party, &program->parties) {
        if (status == TUTTI_OK)
            status = tt_comm_check(party->comm);
        if (status == TUTTI_OK && program->kept && party->collectives)
            status = tt_agree_on_replay(party->comm, party->sequence, program->site);
    }
    if (status == TUTTI_OK)
        status = program->stretches.count ? tt_program_launch(program)
                                          : tt_program_run_steps(program, false);
    TT_EACH (use, &program->generators)
        use->rng->draw += use->fills;
    return fail_parties(program, status);
}

void tt_program_drop_ops(tutti_program *program)
{
    tt_backend *backend = program->rec->session->backend;
    TT_EACH (slot, &program->slots)
        if (slot->task)
            backend->ops->release(backend, slot->task);
    for (size_t k = 0; k < program->ops.count && program->elaborate; k++)
        tt_op_free(&program->ops.at[k]);
    program->ops.count = program->slots.count = 0;
}

void tt_program_clear(tutti_program *program)
{
    tt_session *session = program->rec->session;
    tt_backend *backend = session->backend;
    TT_EACH (stretch, &program->stretches)
        if (stretch->graph)
            backend->device->graph_destroy(backend, stretch->graph);
    tt_reuse_take_back(program);
    tt_program_drop_ops(program);
    TT_EACH (use, &program->generators)
        tt_rng_release(use->rng);
    TT_EACH (hold, &program->holds)
        tt_heap_release(session->heap, *hold);
    program->stretches.count = program->origins.count = program->placings.count = 0;
    program->recorded_ops = 0;
    program->elaborate = false;
    program->temps.count = program->parties.count = program->generators.count = 0;
    program->items.count = program->transfers.count = program->steps.count = 0;
    program->holds.count = program->receipts.count = program->parameters.count = 0;
}

void tt_program_retire(tutti_program *program)
{
    if (!program->rec)
        return;
    tt_program_clear(program);
    tt_reuse_forget(program);
    tt_heap_release(program->rec->session->heap, program->temp_memory);
    void *const lists[] = {program->ops.at,        program->temps.at,      program->parties.at,
                           program->generators.at, program->slots.at,      program->items.at,
                           program->steps.at,      program->transfers.at,  program->holds.at,
                           program->receipts.at,   program->parameters.at, program->stretches.at,
                           program->origins.at,    program->placings.at};
    for (size_t k = 0; k < TT_COUNT_OF(lists); k++)
        free(lists[k]);
    *program = (tutti_program){0};
}
