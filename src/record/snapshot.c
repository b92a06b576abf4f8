/* A send whose buffer a later op overwrites would have to finish before that op, and so could not
 * progress together with the transfers that come after. Such a send gets a copy to send from. */
#include "record/recorder.h"

static bool is_pattern(const tt_op *op, tt_pattern pattern)
{
    return op->kind == TT_OP_COLLECTIVE && op->collective.pattern == pattern;
}

/* Puts the copy in at `place`, so that the send is at the next. */
static tutti_status send_a_copy(tutti_program *program, size_t place)
{
    const tt_op original = program->ops.at[place];
    const tt_buffer *from = &original.collective.send;
    tt_buffer copy = {.mappable = true};
    TT_TRY(tt_program_add_temp(program, &from->view, &copy.view));
    TT_TRY(tt_program_repeat_op(program, place));
    (void)tt_view_measure(&copy.view, &copy.footprint);
    tt_op *op = &program->ops.at[place];
    op[0] = (tt_op){.kind = TT_OP_COPY,
                    .origin = original.origin,
                    .site = original.site,
                    .copy = {from->view, copy.view, from->on_host, false}};
    op[1].collective.send = copy;
    return TUTTI_OK;
}

tutti_status tt_pass_snapshot_sends(tutti_program *program)
{
    size_t end = 0;
    TT_EACH (party, &program->parties)
        end = party->transfers ? program->ops.count : end;
    while (end > 0 && !tt_op_is_transfer(&program->ops.at[end - 1]))
        end--;
    for (size_t k = 1; k < end; k++) {
        for (size_t held = 0; held < k; held++)
            if (is_pattern(&program->ops.at[held], TT_SEND) &&
                tt_op_conflict(&program->ops.at[held], &program->ops.at[k])) {
                TT_TRY(send_a_copy(program, held++));
                k++;
                end++;
            }
    }
    return TUTTI_OK;
}
