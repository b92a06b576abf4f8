/* Fuses chains, so that a value goes from one to the next without a trip through memory, and drops
 * the stores to temporaries that nothing reads any more. */
#include "record/recorder.h"

/* A larger kernel runs out of registers, and takes long to compile. */
enum { LOOK_BACK = 16, MOST_NODES = 1024, MOST_OPERANDS = 32 };

static bool has_memory(const tt_operand *operand)
{
    return operand->role != TT_INDICES;
}

static const void *live_count(const tt_chain *chain)
{
    const tt_operand *live = tt_chain_find(chain, TT_LIVE);
    return live ? live->view.data : NULL;
}

/* Why one pass cannot do both, or NULL: each element may depend only on the same element. Sets
 * `related` if they have a view in common, so that fusing saves traffic. */
static const char *find_misfit(const tt_chain *a, const tt_chain *b, bool *related)
{
    size_t operands = a->operands.count + b->operands.count;
    if (!tt_view_same_shape(&a->shape, &b->shape))
        return "their shapes differ";
    if (live_count(a) != live_count(b))
        return "their live counts differ";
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
                return x->role == TT_RESULT || x->role == TT_BINS
                           ? "it needs the whole of that one's reduction"
                           : "one writes elements that the other uses in other places";
            }
        }
    return operands > MOST_OPERANDS || a->nodes.count + b->nodes.count > MOST_NODES
               ? "together they are too large for one kernel"
               : NULL;
}

static bool conflicts_between(tt_op *ops, size_t first, size_t last, tt_op *op)
{
    for (size_t k = first + 1; k < last; k++)
        if (tt_op_conflict(&ops[k], op))
            return true;
    return false;
}

/* Replaces two chains by one, at the place of either. Returns false if the builder cannot. */
static bool merge(tutti_program *program, tt_op *earlier, tt_op *later, tt_op *place)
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
    if (program->kept)
        program->origins.at[later->origin].fused_into = earlier->origin;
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

/* Why two chains with no communication between them stay apart, or NULL and the place for both. */
static const char *find_obstacle(const tutti_program *program, size_t first, size_t last,
                                 bool neighbours, size_t *place)
{
    tt_op *ops = program->ops.at;
    bool related = false;
    const char *misfit = find_misfit(ops[first].chain, ops[last].chain, &related);
    if (misfit)
        return misfit;
    if (!related && !neighbours)
        return "they share no view, and other ops lie between them";
    if (could_entangle(program, first, last))
        return "that would fix the order of two communicators";
    *place = conflicts_between(ops, first, last, &ops[first]) ? first : last;
    return *place == first && conflicts_between(ops, first, last, &ops[last])
               ? "each depends on an op between them"
               : NULL;
}

/* Returns where the chain at `last` is now, if it has been fused with an earlier one. No chain
 * moves across communication, since other ranks count on what that does and does not wait for. */
static bool fuse_backwards(tutti_program *program, size_t *last)
{
    tt_op *ops = program->ops.at;
    int seen = 0;
    for (size_t first = *last, place = 0;
         first-- > 0 && seen < LOOK_BACK && ops[first].kind != TT_OP_COLLECTIVE;) {
        seen += ops[first].kind != TT_OP_NONE;
        if (ops[first].kind == TT_OP_CHAIN &&
            !find_obstacle(program, first, *last, seen == 1, &place) &&
            merge(program, &ops[first], &ops[*last], &ops[place])) {
            *last = place;
            return true;
        }
    }
    return false;
}

/* Notes why each chain that is left is apart from the one before it. */
static void explain(tutti_program *program)
{
    size_t first = SIZE_MAX, place = 0;
    int seen = 0;
    bool communicates = false;
    for (size_t last = 0; last < program->ops.count; last++) {
        const tt_op *op = &program->ops.at[last];
        communicates |= op->kind == TT_OP_COLLECTIVE;
        seen += op->kind != TT_OP_NONE;
        if (op->kind != TT_OP_CHAIN)
            continue;
        tt_origin *origin = &program->origins.at[op->origin];
        origin->obstacle = NULL;
        if (first != SIZE_MAX) {
            const char *obstacle = !program->rec->session->settings.optimize ? "TUTTI_OPTIMIZE is 0"
                                   : communicates ? "communication lies between them"
                                   : seen > LOOK_BACK
                                       ? "too many ops lie between them"
                                       : find_obstacle(program, first, last, seen == 1, &place);
            origin->neighbour = program->ops.at[first].origin;
            origin->obstacle =
                obstacle ? obstacle
                         : "they use memory as two types, or pass a zip's limits together";
        }
        first = last;
        seen = 0;
        communicates = false;
    }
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
    const bool wanted = program->elaborate && program->rec->session->settings.optimize;
    for (size_t k = 0; wanted && k < program->ops.count; k++) {
        size_t place = k;
        while (program->ops.at[place].kind == TT_OP_CHAIN && fuse_backwards(program, &place))
            continue;
    }
    if (wanted && program->temps.count)
        drop_dead_stores(program);
    if (program->kept)
        explain(program);
    return TUTTI_OK;
}
