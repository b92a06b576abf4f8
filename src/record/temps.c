/* Gives memory to the temporaries that are still stored. Those whose lives do not meet share it. */
#include "record/recorder.h"

#include "collective/wait.h"

/* Sharing orders the ops of two temporaries, which is not allowed where ranks may differ in order.
 */
static bool may_share(const tutti_program *program)
{
    bool reordered = false;
    TT_EACH (party, &program->parties)
        reordered |= party->collectives && !party->terms.pinned;
    return program->rec->session->settings.optimize &&
           !(reordered && tt_program_collective_parties(program) > 1);
}

/* The op up to which another's memory is in use. Peers may read the blocks of an exchange while the
 * two passes behind it run. */
static size_t last_use(const tutti_program *program, size_t k)
{
    size_t last = k;
    for (size_t next = k + 1, passes = tt_op_is_read_in_place(&program->ops.at[k]) ? 2 : 0;
         passes > 0 && next < program->ops.count; next++) {
        if (program->ops.at[next].kind == TT_OP_NONE)
            continue;
        if (program->ops.at[next].kind != TT_OP_LINES)
            break;
        last = next;
        passes--;
    }
    return last;
}

static void find_lives(tutti_program *program)
{
    const bool shares = may_share(program);
    TT_EACH (temp, &program->temps) {
        temp->first = SIZE_MAX;
        temp->last = 0;
        temp->offset = -1;
    }
    for (size_t k = 0; k < program->ops.count; k++) {
        tt_op *op = &program->ops.at[k];
        /* Sharing could make a receive wait for a send that it should progress along with. */
        const bool always = tt_op_is_transfer(op) || !shares;
        tt_access access;
        TT_EACH_ACCESS (access, op) {
            if (!access.view.temp)
                continue;
            const size_t last = always         ? program->ops.count
                                : access.reads ? last_use(program, k)
                                               : k;
            tt_temp *temp = &program->temps.at[tt_temp_index(access.view.temp)];
            temp->first = always ? 0 : temp->first < k ? temp->first : k;
            temp->last = temp->last > last ? temp->last : last;
        }
    }
}

static int64_t end_of(const tt_temp *temp)
{
    return temp->offset + tt_round_up(temp->bytes, TT_ALIGNMENT);
}

/* The lowest offset that is free for a temporary's whole life. */
static void place(const tutti_program *program, tt_temp *temp)
{
    int64_t offset = 0;
    for (bool moved = true; moved;) {
        moved = false;
        TT_EACH (other, &program->temps)
            if (other->offset >= 0 && other->first <= temp->last && temp->first <= other->last &&
                other->offset < offset + temp->bytes && offset < end_of(other)) {
                offset = end_of(other);
                moved = true;
            }
    }
    temp->offset = offset;
}

static tt_temp *largest_unplaced(const tutti_program *program)
{
    tt_temp *largest = NULL;
    TT_EACH (temp, &program->temps)
        if (temp->offset < 0 && temp->first <= temp->last &&
            (!largest || temp->bytes > largest->bytes))
            largest = temp;
    return largest;
}

static tutti_status provide(tutti_program *program, int64_t bytes)
{
    tt_session *session = program->rec->session;
    if (bytes <= program->temp_bytes)
        return TUTTI_OK;
    if (program->temp_memory) {
        TT_TRY(tt_queue_wait(session, 0));
        tt_heap_release(session->heap, program->temp_memory);
    }
    program->temp_memory = NULL;
    program->temp_bytes = 0;
    const tutti_status status = tt_heap_alloc(session->heap, bytes, &program->temp_memory);
    if (status != TUTTI_OK)
        return tt_fail(status, "for the temporaries of %s: %s", tt_site_text(program->site),
                       tutti_last_error());
    program->temp_bytes = bytes;
    return TUTTI_OK;
}

tutti_status tt_pass_place_temps(tutti_program *program)
{
    int64_t bytes = 0;
    if (program->temps.count == 0)
        return TUTTI_OK;
    find_lives(program);
    for (tt_temp *temp = largest_unplaced(program); temp; temp = largest_unplaced(program)) {
        place(program, temp);
        bytes = tt_max(bytes, end_of(temp));
        if (bytes > TT_MAX_SPAN)
            return tt_fail(TUTTI_ERR_MEMORY,
                           "the temporaries of %s need more memory than any machine has",
                           tt_site_text(program->site));
    }
    TT_TRY(provide(program, bytes));

    TT_EACH (op, &program->ops) {
        tt_access access;
        TT_EACH_ACCESS (access, op) {
            if (!access.view.temp)
                continue;
            const tt_temp *temp = &program->temps.at[tt_temp_index(access.view.temp)];
            access.in_op->data =
                tt_advance(program->temp_memory, temp->offset + (intptr_t)access.view.data);
            access.in_op->temp = 0;
        }
        if (op->kind == TT_OP_COLLECTIVE) {
            (void)tt_view_measure(&op->collective.send.view, &op->collective.send.footprint);
            (void)tt_view_measure(&op->collective.recv.view, &op->collective.recv.footprint);
        }
    }
    return TUTTI_OK;
}
