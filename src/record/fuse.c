/* Fuses chains and lines, so that a value goes from one to the next without a trip through memory.
 */
#include "record/recorder.h"

/* A larger kernel runs out of registers, and takes long to compile. */
enum { LOOK_BACK = 16, MOST_NODES = 1024, MOST_OPERANDS = 32 };
enum { MOST_UNRELATED = 2048 };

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
            if (!tt_operand_has_memory(x) || !tt_operand_has_memory(y))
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

static bool stays_in_its_lines(const tt_chain *a, const tt_chain *b, int axis)
{
    TT_EACH (x, &a->operands)
        TT_EACH (y, &b->operands)
            if (tt_operand_has_memory(x) && tt_operand_has_memory(y) &&
                (tt_operand_written(x) || tt_operand_written(y)) &&
                tt_view_overlap(&x->view, &y->view) &&
                (x->role != TT_ELEMENTS || y->role != TT_ELEMENTS ||
                 !tt_view_same_lines(&x->view, &y->view, axis)))
                return false;
    return true;
}

static bool has_bins(const tt_op *op)
{
    for (int s = 0; s < tt_op_stages(op); s++)
        if (tt_chain_find(tt_op_stage(op, s), TT_BINS))
            return true;
    return false;
}

static int count_exact_sums(const tt_op *op)
{
    int sums = 0;
    for (int s = 0; s < tt_op_stages(op); s++)
        TT_EACH (operand, &tt_op_stage(op, s)->operands)
            sums += operand->role == TT_RESULT && operand->fold == TT_FOLD_EXACT_SUM;
    return sums;
}

static bool meets_blocks(const tt_op *blocked, int side, const tt_op *other)
{
    const tt_lines *lines = blocked->kind == TT_OP_LINES ? blocked->lines : NULL;
    tt_access access;
    if (!lines || !lines->blocking[side].length)
        return false;
    const tutti_view *view =
        &tt_chain_find(lines->stage[side ? lines->stages - 1 : 0], TT_ELEMENTS)->view;
    const tutti_view all = tt_blocked_reach(view, &lines->blocking[side]);
    TT_EACH_ACCESS (access, (tt_op *)other)
        if (tt_view_overlap(&access.view, &all))
            return true;
    return false;
}

/* The same as find_misfit for the rest of two ops, of which one or both are lines. */
static const char *find_misfit_of_lines(const tt_op *a, const tt_op *b)
{
    const tt_lines *x = a->kind == TT_OP_LINES ? a->lines : NULL,
                   *y = b->kind == TT_OP_LINES ? b->lines : NULL;
    const int last = tt_op_stages(a) - 1;
    if (x && y &&
        (x->axis != y->axis || x->length != y->length ||
         tt_types[x->transform->in].value != tt_types[y->transform->in].value ||
         (x->transform->in == x->transform->out) != (y->transform->in == y->transform->out)))
        return "their transforms differ in axis, length, precision or kind";
    if ((x && x->blocking[TT_OUT].length) || (y && y->blocking[TT_IN].length))
        return "an exchange lies between them";
    if (meets_blocks(a, TT_IN, b) || meets_blocks(b, TT_OUT, a))
        return "one needs what the other makes of other lines";
    if (last + tt_op_stages(b) > TT_MAX_STAGES || (has_bins(a) && has_bins(b)) ||
        count_exact_sums(a) + count_exact_sums(b) > TT_MAX_EXACT_SUMS)
        return "together they are too large for one kernel";
    for (int i = 0; i <= last; i++)
        for (int j = i == last; j < tt_op_stages(b); j++)
            if (!stays_in_its_lines(tt_op_stage(a, i), tt_op_stage(b, j),
                                    x   ? x->axis
                                    : y ? y->axis
                                        : 0))
                return "one needs what the other makes of other lines";
    return NULL;
}

static bool conflicts_between(tt_op *ops, size_t first, size_t last, tt_op *op)
{
    for (size_t k = first + 1; k < last; k++)
        if (tt_op_conflict(&ops[k], op))
            return true;
    return false;
}

/* Joins the last chain of one op to the first of the next. */
static tutti_status join(const tt_op *earlier, const tt_op *later, tt_op *merged)
{
    const int last = tt_op_stages(earlier) - 1;
    tt_op rest;
    TT_TRY(tt_op_keep(earlier, 0, merged));
    tt_chain_append(tt_op_stage(merged, last), tt_op_stage(later, 0));
    tutti_status status = tt_chain_finish(tt_op_stage(merged, last));
    if (status == TUTTI_OK && later->kind == TT_OP_LINES)
        status = tt_op_keep(later, 0, &rest);
    if (status != TUTTI_OK)
        tt_op_free(merged);
    if (status != TUTTI_OK || later->kind != TT_OP_LINES)
        return status;
    if (merged->kind == TT_OP_CHAIN) {
        /* The two change places, and the one that is left over is freed. */
        tt_chain *joined = merged->chain;
        merged->kind = TT_OP_LINES;
        merged->lines = rest.lines;
        rest = (tt_op){.kind = TT_OP_CHAIN, .chain = merged->lines->stage[0]};
        merged->lines->stage[0] = joined;
        merged->lines->consumes = false;
    } else {
        for (int s = 1; s < rest.lines->stages; s++) {
            merged->lines->transform[last + s - 1] = rest.lines->transform[s - 1];
            merged->lines->stage[merged->lines->stages++] = rest.lines->stage[s];
        }
        merged->lines->blocking[TT_OUT] = rest.lines->blocking[TT_OUT];
        rest.lines->stages = 1;
    }
    tt_op_free(&rest);
    return TUTTI_OK;
}

/* Replaces two ops by one, at the place of either. Returns false if the builder cannot. */
static bool merge(tutti_program *program, tt_op *earlier, tt_op *later, tt_op *place)
{
    tt_op merged;
    if (join(earlier, later, &merged) != TUTTI_OK)
        return false;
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
    const bool plain = ops[first].kind == TT_OP_CHAIN && ops[last].kind == TT_OP_CHAIN;
    if (!tt_op_stages(&ops[first]) || !tt_op_stages(&ops[last]))
        return "cuFFT has the transform: its length, layout or callback has no generated kernel";
    const char *misfit = plain ? NULL : find_misfit_of_lines(&ops[first], &ops[last]);
    if (!misfit)
        misfit = find_misfit(tt_op_stage(&ops[first], tt_op_stages(&ops[first]) - 1),
                             tt_op_stage(&ops[last], 0), &related);
    if (misfit)
        return misfit;
    /* On the CPU, joining such chains saves only a call, and makes the tiles of both smaller. */
    if (!related && (!plain || (!program->rec->session->backend->device &&
                                tt_view_count(&ops[last].chain->shape) > MOST_UNRELATED)))
        return "they share no view";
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
        if (tt_op_stages(&ops[first]) && !find_obstacle(program, first, *last, seen == 1, &place) &&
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
        if (!tt_op_stages(op) && op->kind != TT_OP_FFT)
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

tutti_status tt_pass_fuse(tutti_program *program)
{
    const bool wanted = program->elaborate && program->rec->session->settings.optimize;
    for (size_t k = 0; wanted && k < program->ops.count; k++) {
        size_t place = k;
        while (tt_op_stages(&program->ops.at[place]) && fuse_backwards(program, &place))
            continue;
    }
    if (wanted)
        tt_drop_dead_stores(program);
    if (program->kept)
        explain(program);
    return TUTTI_OK;
}
