/* Fuses chains, so that a value goes from one to the next without a trip through memory, and drops
 * the stores to temporaries that nothing reads any more. */
#include "record/recorder.h"

/* A larger kernel runs out of registers, and takes long to compile. */
enum { LOOK_BACK = 16, MOST_NODES = 1024, MOST_OPERANDS = 32 };

static bool has_memory(const tt_operand *operand)
{
    return operand->role != TT_INDICES;
}

/* One pass can do both if each element depends only on the same element. Sets `related` if they
 * have a view in common, so that fusing saves traffic. */
static bool can_fuse(const tt_chain *a, const tt_chain *b, bool *related)
{
    if (!tt_view_same_shape(&a->shape, &b->shape) || a->nodes.count + b->nodes.count > MOST_NODES)
        return false;
    size_t operands = a->operands.count + b->operands.count;
    TT_EACH (x, &a->operands)
        TT_EACH (y, &b->operands) {
            if (!has_memory(x) || !has_memory(y))
                continue;
            if (x->role == TT_ELEMENTS && y->role == TT_ELEMENTS &&
                tt_view_same_place(&x->view, &y->view)) {
                *related = true;
                operands--;
            } else if ((tt_operand_written(x) || tt_operand_written(y)) &&
                       tt_view_overlap(&x->view, &y->view)) {
                return false;
            }
        }
    return operands <= MOST_OPERANDS;
}

static bool conflicts_between(tt_op *ops, size_t first, size_t last, tt_op *op)
{
    for (size_t k = first + 1; k < last; k++)
        if (tt_op_conflict(&ops[k], op))
            return true;
    return false;
}

/* Replaces two chains by one, at the place of either. Returns false if the builder cannot. */
static bool merge(tt_op *earlier, tt_op *later, tt_op *place)
{
    tt_op merged;
    if (tt_op_keep(earlier, 0, &merged) != TUTTI_OK)
        return false;
    tt_chain_append(merged.chain, later->chain);
    if (tt_chain_finish(merged.chain) != TUTTI_OK) {
        tt_op_free(&merged);
        return false;
    }
    merged.site = later->site;
    tt_op_free(earlier);
    tt_op_free(later);
    *place = merged;
    return true;
}

/* Whether fusing could tie one communicator's collectives to another's, and so fix their order. */
static bool could_entangle(const tutti_program *program, size_t first, size_t last)
{
    tt_op *ops = program->ops.at;
    if (tt_program_collective_parties(program) < 2)
        return false;
    for (size_t k = 0; k < first; k++)
        if (ops[k].kind == TT_OP_COLLECTIVE && tt_op_conflict(&ops[k], &ops[last]) &&
            !tt_op_conflict(&ops[k], &ops[first]))
            return true;
    return !tt_op_conflict(&ops[first], &ops[last]);
}

/* Returns where the chain at `last` is now, if it has been fused with an earlier one. No chain
 * moves across communication, since other ranks count on what that does and does not wait for. */
static bool fuse_backwards(const tutti_program *program, size_t *last)
{
    tt_op *ops = program->ops.at;
    int seen = 0;
    for (size_t first = *last;
         first-- > 0 && seen < LOOK_BACK && ops[first].kind != TT_OP_COLLECTIVE;) {
        bool related = false;
        seen += ops[first].kind != TT_OP_NONE;
        if (ops[first].kind != TT_OP_CHAIN ||
            !can_fuse(ops[first].chain, ops[*last].chain, &related) || (!related && seen > 1) ||
            could_entangle(program, first, *last))
            continue;
        const size_t place = !conflicts_between(ops, first, *last, &ops[first])   ? *last
                             : !conflicts_between(ops, first, *last, &ops[*last]) ? first
                                                                                  : SIZE_MAX;
        if (place != SIZE_MAX && merge(&ops[first], &ops[*last], &ops[place])) {
            *last = place;
            return true;
        }
    }
    return false;
}

static bool is_read_after(tutti_program *program, tt_op *writer, const tutti_view *view)
{
    tt_access access;
    for (tt_op *op = writer + 1; op < program->ops.at + program->ops.count; op++)
        TT_EACH_ACCESS (access, op)
            if (access.reads && tt_view_overlap(&access.view, view))
                return true;
    return false;
}

static void drop_dead_stores(tutti_program *program)
{
    for (size_t k = program->ops.count; k-- > 0;) {
        tt_op *op = &program->ops.at[k];
        if (op->kind != TT_OP_CHAIN)
            continue;
        TT_EACH (operand, &op->chain->operands)
            if (operand->view.temp && tt_operand_written(operand) &&
                !is_read_after(program, op, &operand->view))
                operand->value[0] = operand->value[1] = 0;
        (void)tt_chain_finish(op->chain);
        if (op->chain->operands.count == 0)
            tt_op_free(op);
    }
}

tutti_status tt_pass_fuse(tutti_program *program)
{
    if (!program->elaborate || !program->rec->session->settings.optimize)
        return TUTTI_OK;
    for (size_t k = 0; k < program->ops.count; k++) {
        size_t place = k;
        while (program->ops.at[place].kind == TT_OP_CHAIN && fuse_backwards(program, &place))
            continue;
    }
    if (program->temps.count)
        drop_dead_stores(program);
    return TUTTI_OK;
}
