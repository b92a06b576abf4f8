/* Saves lines a trip through memory, by running them along with a neighbouring step. */
#include "backend/cpu/lines_task.h"

/* The bytes that a plane of an operand spans from its first element, or -1 if some lie before. */
static int64_t plane_span(const tt_chain *chain, const tt_operand *operand)
{
    const int64_t *step = operand->step;
    return operand->role != TT_ELEMENTS || step[TT_ROW] < 0 || step[TT_INNER] < 0
               ? -1
               : (chain->loop[TT_ROW] - 1) * step[TT_ROW] +
                     (chain->loop[TT_INNER] - 1) * step[TT_INNER] + tt_size_of(operand->view.type);
}

/* An operand, with its chain. */
typedef struct {
    const tt_chain *chain;
    const tt_operand *operand;
    bool blocked;
    tutti_view reach;
} use;

static use use_of(const tt_lines *lines, int s, const tt_operand *operand)
{
    const tt_blocking *blocking = &lines->blocking[s > 0];
    const bool blocked = (s == 0 || s == lines->stages - 1) && blocking->length;
    return (use){lines->stage[s], operand, blocked,
                 blocked ? tt_blocked_reach(&operand->view, blocking) : operand->view};
}

#define EACH_OPERAND(operand, s, lines)                                                            \
    for (int s = 0; s < (lines)->stages; s++)                                                      \
        TT_EACH (operand, &(lines)->stage[s]->operands)                                            \
            if (tt_operand_has_memory(operand))

/* Whether each plane of one shares bytes only with the same plane of the other. */
static bool meet_in_planes(const use *x, const use *y)
{
    const int64_t *loop = x->chain->loop, *step = x->operand->step,
                  spans[] = {plane_span(x->chain, x->operand), plane_span(y->chain, y->operand)};
    const int64_t span = tt_max(spans[0], spans[1]);
    return !x->blocked && !y->blocked && spans[0] >= 0 && spans[1] >= 0 &&
           x->operand->view.data == y->operand->view.data &&
           (loop[1] == 1 || (step[1] == y->operand->step[1] && step[1] >= span)) &&
           (loop[0] == 1 ||
            (step[0] == y->operand->step[0] && step[0] >= (loop[1] - 1) * step[1] + span));
}

static bool can_take_turns(const tt_lines *first, const tt_lines *second)
{
    bool related = false;
    EACH_OPERAND(a, i, first)
    EACH_OPERAND(b, j, second)
    {
        const use x = use_of(first, i, a), y = use_of(second, j, b);
        if (!(tt_operand_written(a) || tt_operand_written(b)) ||
            !tt_view_overlap(&x.reach, &y.reach))
            continue;
        if (!meet_in_planes(&x, &y))
            return false;
        related = true;
    }
    return related;
}

/* Whether the first chain only copies, and no other loads from what that does. */
static bool loads_once(const tt_cpu_lines *task)
{
    const tt_operand *source = task->stage[0].copied;
    if (!source || task->stage[0].computes)
        return false;
    const use loaded = use_of(task->lines, 0, source);
    EACH_OPERAND(other, s, task->lines)
    if (other != source && other->read && tt_view_overlap(&other->view, &loaded.reach))
        return false;
    return true;
}

/* What only goes from one pass to the next needs no more than a plane, which never leaves the
 * cache. Its rows start on cache lines, and are not a large power of two apart. */
static void hand_over_in_a_plane(tt_cpu_lines *first, tt_cpu_lines *second)
{
    const tt_cpu_stage *storing = tt_end_stage(first, TT_OUT);
    tt_lines_end *out = &first->end[TT_OUT], *in = &second->end[TT_IN];
    if (!second->lines->consumes || !loads_once(second) || !storing->copied || storing->computes ||
        first->kind != TT_IN_LANES || second->kind != TT_IN_LANES ||
        first->lines->blocking[TT_OUT].length || out->elements != second->loop[TT_ROW] ||
        in->elements != first->loop[TT_ROW] || first->lines->axis == second->lines->axis ||
        !tt_view_same_shape(&storing->copied->view, &second->stage[0].copied->view) ||
        !tt_view_same_place(&storing->copied->view, &second->stage[0].copied->view) ||
        out->step[TT_ROW] != in->step[TT_INNER] || out->step[TT_INNER] != in->step[TT_ROW])
        return;
    tt_lines_end *along = out->step[TT_INNER] < out->step[TT_ROW] ? out : in,
                 *across = along == out ? in : out;
    const int64_t pitch =
        (tt_divide_up(along->elements * along->size, TT_CACHE_LINE) | 1) * TT_CACHE_LINE;
    tt_cpu_plan *plan = first->plan[0];
    if (tt_reserve(&plan->plane, across->elements * pitch + TT_CACHE_LINE) != TUTTI_OK)
        return;
    out->data = in->data = plan->plane.at + (-(uintptr_t)plan->plane.at % TT_CACHE_LINE);
    out->step[0] = out->step[1] = in->step[0] = in->step[1] = 0;
    along->step[TT_INNER] = across->step[TT_ROW] = along->size;
    along->step[TT_ROW] = across->step[TT_INNER] = pitch;
}

static bool run_plane(tt_cpu_lines *task)
{
    bool more = tt_cpu_lines_run_tile(task);
    while (more && task->next.at[TT_ROW] > 0)
        more = tt_cpu_lines_run_tile(task);
    return more;
}

bool tt_cpu_lines_run_pair(tt_cpu_lines *first, tt_cpu_lines *second)
{
    enum { LARGEST_PLANE = 4 << 20 };
    const int64_t planes = first->loop[0] * first->loop[1];
    if (first->bytes <= first->cpu->l2_bytes || first->bytes > planes * LARGEST_PLANE ||
        planes == 1)
        return false;
    for (int a = 0; a < TT_ROW; a++)
        if (second->loop[a] != first->loop[a] ||
            first->lines->stage[0]->loop[a] != first->loop[a] ||
            second->lines->stage[0]->loop[a] != first->loop[a])
            return false;
    if (!can_take_turns(first->lines, second->lines))
        return false;
    first->end[TT_OUT].cached = second->end[TT_IN].cached = true;
    hand_over_in_a_plane(first, second);
    tt_cpu_lines_begin(first);
    tt_cpu_lines_begin(second);
    do
        (void)run_plane(first);
    while (run_plane(second));
    tt_lines_end_reset(first, TT_OUT);
    tt_lines_end_reset(second, TT_IN);
    return true;
}

bool tt_cpu_lines_divert(tt_cpu_lines *task, const char *start, int64_t bytes, char *const *places,
                         int count)
{
    tt_lines_end *end = &task->end[TT_IN];
    const tt_blocking *blocking = &task->lines->blocking[TT_IN];
    if (task->kind == TT_FFTW_ON_MEMORY || !loads_once(task) || end->data != start ||
        end->step[TT_INNER] <= 0)
        return false;
    const int64_t length = blocking->length ? blocking->length : bytes / end->step[TT_INNER];
    int64_t span = (length - 1) * end->step[TT_INNER] + end->size;
    for (int a = 0; a < TT_INNER; a++)
        span += end->step[a] < 0 ? bytes : (task->loop[a] - 1) * end->step[a];
    if (length * end->step[TT_INNER] + blocking->gap != bytes || span > bytes ||
        end->elements > count * length || tt_reserve(&end->block, count) != TUTTI_OK)
        return false;
    end->length = length;
    for (int b = 0; b < count; b++)
        end->block.at[b] = (intptr_t)places[b] - (intptr_t)start - b * length * end->step[TT_INNER];
    return true;
}

void tt_cpu_lines_end_diversion(tt_cpu_lines *task)
{
    tt_lines_end_reset(task, TT_IN);
}
