/* Moves a program to other buffers. Its ops, already fused, are called into a new recording and
 * changed there, so the ranks agree on it as on any other, and a refusal leaves the old one whole.
 */
#include "ops/check.h"

typedef struct {
    const tutti_view *from;
    tt_footprint hull;
    tt_buffer to;

} relocation;

/* One of the program's views, before and after. */
typedef struct {
    tutti_view old, new;
    bool writes;
} use;

typedef struct {
    relocation *moves;
    size_t count;
    TT_VECTOR(use) uses;
} plan;

static int64_t distance(const tutti_view *from, const tutti_view *to)
{
    return (int64_t)((uintptr_t)to->data - (uintptr_t)from->data);
}

static tutti_status check_move(const tutti_recorder *rec, const tutti_view *from,
                               const tutti_view *to, relocation *move)
{
    /* The old buffer may have been freed, so only its geometry counts. */
    const char *fault = from->temp ? "it is a temporary" : tt_view_measure(from, &move->hull);
    if (fault)
        return tt_fail(TUTTI_ERR_ARGUMENT, "`from` is unusable: %s", fault);
    TT_TRY(tt_check_view(rec, to, "to", TT_READ | TT_MAY_BE_ON_HOST | TT_MAY_BE_LIVE, &move->to));
    tutti_view moved = *from;
    moved.data = to->data;
    move->from = from;

    if (from->type != to->type || !tt_view_same_shape(from, to) ||
        !tt_view_same_place(&moved, to) || from->live != to->live)
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "`from` and `to` must have one type, shape, set of strides and live count");
    return TUTTI_OK;
}

/* Whether all of a view's bytes are a move's. Where that has gaps, only a part of it will do. */
static bool lies_in(const tutti_view *view, const relocation *move)
{
    tt_footprint footprint;
    tutti_view part = *move->from;
    (void)tt_view_measure(view, &footprint);
    if (footprint.low < move->hull.low || footprint.high > move->hull.high)
        return false;
    if (move->hull.dense || tt_view_same_place(view, &part))
        return true;
    if (view->type != part.type && view->type == tt_types[part.type].value)
        part = tutti_view_reals(part, 2 * part.axis[part.axes - 1].extent);
    if (part.axes == 1 && part.axis[0].stride && view->type == part.type) {
        bool on_elements = distance(&part, view) % part.axis[0].stride == 0;
        for (int a = 0; a < view->axes; a++)
            on_elements &=
                view->axis[a].extent == 1 || view->axis[a].stride % part.axis[0].stride == 0;
        return on_elements;
    }
    /* Take a box of the same strides, by counting off the view's distance from the corner. */
    int64_t rest = distance(&part, view);
    bool inside = view->axes == part.axes && view->type == part.type;
    for (int a = 0; a < part.axes && inside; a++) {
        const int64_t stride = part.axis[a].stride, first = stride ? rest / stride : 0;
        rest -= first * stride;
        inside = view->axis[a].stride == stride && first >= 0 &&
                 first + view->axis[a].extent <= part.axis[a].extent;
    }
    return inside && rest == 0;
}

static tutti_status find_move(const plan *p, const tutti_view *view, relocation **found)
{
    for (relocation *move = p->moves; move < p->moves + p->count; move++) {
        if (!tt_view_overlap(view, move->from))
            continue;
        if (*found || !lies_in(view, move))
            return tt_fail(TUTTI_ERR_ARGUMENT,
                           *found ? "from[%d] overlaps an earlier one"
                                  : "the program has a view that lies only partly in from[%d]",
                           (int)(move - p->moves));
        *found = move;
    }
    return TUTTI_OK;
}

static tutti_status move_access(const tutti_recorder *rec, tt_op *op, const tt_access *access,
                                const tutti_view *view)
{
    tt_collective *c = &op->collective;
    tt_buffer checked;
    const bool staged = access->in_op && (op->kind == TT_OP_COLLECTIVE || op->kind == TT_OP_COPY);
    tutti_view capacity = *view;
    capacity.live = NULL; /* the count is an access of its own */
    TT_TRY(
        tt_check_view(rec, &capacity, "to", TT_READ | (staged ? TT_MAY_BE_ON_HOST : 0), &checked));
    if (op->kind == TT_OP_DRAW && (uintptr_t)view->data % 16)
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "cuRAND writes to `to`, which must start at a multiple of 16");
    memcpy(access->in_op ? (void *)&access->in_op->data : access->pointer, &view->data,
           sizeof view->data);
    if (op->kind == TT_OP_COPY)
        *(access->writes ? &op->copy.to_host : &op->copy.from_host) = checked.on_host;
    if (op->kind == TT_OP_COLLECTIVE && access->in_op) {
        tt_buffer *buffer = access->writes ? &c->recv : &c->send;
        checked.counts = buffer->counts;
        checked.offsets = buffer->offsets;
        *buffer = checked;
    }
    return TUTTI_OK;
}

/* The passes have relied on which views share bytes, so that must not change. */
static tutti_status check_aliasing(const plan *p)
{
    TT_EACH (a, &p->uses)
        for (const use *b = p->uses.at; b < a; b++)
            if ((a->writes || b->writes) &&
                distance(&a->old, &a->new) != distance(&b->old, &b->new) &&
                tt_view_overlap(&a->new, &b->new))
                return tt_fail(
                    TUTTI_ERR_ARGUMENT,
                    "a new buffer overlaps another that the program uses, and one of the "
                    "two is written");
    return TUTTI_OK;
}

static tutti_status move_ops(tutti_recorder *rec, plan *p)
{
    tt_access access;
    TT_EACH (op, &rec->open.ops)
        TT_EACH_ACCESS (access, op) {
            relocation *move = NULL;
            use next = {access.view, access.view, access.writes};
            TT_TRY(find_move(p, &access.view, &move));
            if (move) {

                next.new.data = tt_advance(next.old.data, distance(move->from, &move->to.view));
                TT_TRY(move_access(rec, op, &access, &next.new));
            }
            TT_TRY(tt_push(&p->uses, next));
        }

    return check_aliasing(p);
}

static tutti_status describe(const tutti_program *program, const tutti_view *from,
                             const tutti_view *to, plan *p)
{
    tutti_recorder *rec = program->rec;
    TT_TRY(tt_program_call(program));
    if (p->count && (!from || !to))
        return tt_fail(TUTTI_ERR_ARGUMENT, "`%s` is NULL", from ? "to" : "from");
    p->moves = calloc(p->count ? p->count : 1, sizeof *p->moves);
    if (!p->moves)
        return tt_out_of_memory("a list of buffers");
    for (size_t k = 0; k < p->count; k++)
        TT_TRY(check_move(rec, &from[k], &to[k], &p->moves[k]));
    return move_ops(rec, p);
}

tutti_status tutti_program_rebind(tutti_program *program, const tutti_view *from,
                                  const tutti_view *to, size_t count)
{
    TT_TRY(tt_program_check(program, __func__));
    tutti_recorder *rec = program->rec;
    tutti_program *fresh = NULL;
    plan p = {.count = count};
    TT_TRY(tt_require_closed(rec, __func__));
    TT_TRY(tutti_record_begin(rec));
    const tutti_status status = describe(program, from, to, &p);
    if (status != TUTTI_OK)
        tt_error_keep(&rec->refusal, tt_fail(status, "%s: %s", __func__, tutti_last_error()));
    free(p.moves);
    free(p.uses.at);
    TT_TRY(tutti_record_end(tutti_at(rec, program->site), &fresh));

    /* The caller's handle takes the new contents, and the temporaries' memory that they use. */
    const tutti_program old = *program;
    *program = *fresh;
    *fresh = old;
    fresh->temp_memory = program->temp_memory;
    program->temp_memory = old.temp_memory;
    program->temp_bytes = old.temp_bytes;
    return tutti_program_destroy(fresh);
}
