/* Drops the stores that nothing will see: to temporaries that are not read again, and within lines,
 * to elements that a later chain overwrites. */
#include "record/recorder.h"

static bool is_read_after(tutti_program *program, tt_op *writer, const tutti_view *view)
{
    tt_access access;
    for (tt_op *op = writer + 1; op < program->ops.at + program->ops.count; op++)
        TT_EACH_ACCESS (access, op)
            if (access.reads && tt_view_overlap(&access.view, view))
                return true;
    return false;
}

static bool is_dead(tutti_program *program, tt_op *op, int stage, const tutti_view *view)
{
    for (int s = stage + 1; s < tt_op_stages(op); s++) {
        bool overwritten = false;
        TT_EACH (later, &tt_op_stage(op, s)->operands) {
            if (!tt_operand_has_memory(later) || !tt_view_overlap(&later->view, view))
                continue;
            if (later->read)
                return false;
            overwritten |= later->role == TT_ELEMENTS && !later->condition &&
                           tt_view_same_place(&later->view, view);
        }
        if (overwritten)
            return true;
    }
    return view->temp && !is_read_after(program, op, view);
}

void tt_drop_dead_stores(tutti_program *program)
{
    for (size_t k = program->ops.count; k-- > 0;) {
        tt_op *op = &program->ops.at[k];
        const int stages = tt_op_stages(op);
        /* What is stored in blocks goes to an exchange. */
        for (int s = stages - (op->kind == TT_OP_LINES && op->lines->blocking[TT_OUT].length);
             s-- > 0;) {
            TT_EACH (operand, &tt_op_stage(op, s)->operands)
                if (tt_operand_has_memory(operand) && tt_operand_written(operand) &&
                    is_dead(program, op, s, &operand->view))
                    operand->value[0] = operand->value[1] = 0;
            (void)tt_chain_finish(tt_op_stage(op, s));
        }
        bool writes = stages == 0;
        tt_access access;
        TT_EACH_ACCESS (access, op)
            writes |= access.writes;
        if (!writes)
            tt_op_free(op);
    }
}
