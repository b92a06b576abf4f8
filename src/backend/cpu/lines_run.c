/* Takes lines through their chains and transforms, a tile at a time. */
#include "backend/cpu/lines_task.h"

#include <string.h>

static char *corner_of(const void *data, const int64_t *step, const tt_lines_place *p)
{
    return tt_advance(data, p->at[0] * step[0] + p->at[1] * step[1] + p->at[TT_ROW] * step[TT_ROW]);
}

static tt_grid_way way_of(const tt_cpu_lines *task, int side)
{
    return side == TT_IN ? TT_TO_TILE : task->end[TT_OUT].cached ? TT_TO_MEMORY : task->way_out;
}

static void copy_tile(const tt_cpu_lines *task, int side, const tt_lines_place *p)
{
    const tt_lines_end *end = &task->end[side];
    const int64_t size = end->size, *block = end->block.at;
    char *corner = corner_of(end->data, end->step, p), *tile = task->tile[side];
    for (int64_t first = 0; first < end->elements; first += end->length) {
        const int64_t count = tt_min(end->length, end->elements - first);
        char *memory = tt_advance(corner, *block++ + first * end->step[TT_INNER]);
        const tt_grid_copy copy = task->across ? (tt_grid_copy){memory,
                                                                tile + first * task->pitch * size,
                                                                count,
                                                                p->lines,
                                                                end->step[TT_INNER],
                                                                end->step[TT_ROW],
                                                                task->pitch * size,
                                                                size}
                                               : (tt_grid_copy){memory,
                                                                tile + first * size,
                                                                p->lines,
                                                                count,
                                                                end->step[TT_ROW],
                                                                end->step[TT_INNER],
                                                                end->elements * size,
                                                                size};
        tt_cpu_copy_grid(&copy, way_of(task, side));
    }
}

static void scale_tile(const tt_cpu_lines *task, int s, const tt_lines_place *p)
{
    const tutti_type type = task->stage[s].copied->view.type;
    const int64_t length = task->lines->stage[s]->loop[TT_INNER], rows = task->across ? length : 1;
    for (int64_t row = 0; row < rows; row++) {
        char *values = task->tile[TT_OUT] + row * task->pitch * tt_size_of(type);
        task->cpu->loops.reduce->scale[tt_types[type].value](
            values, values, task->stage[s].factor, NULL,
            p->lines * length / rows * tt_parts_of(type));
    }
}

/* Whether a transform takes a stage's memory in place of a tile. FFTW's plan is for a full one. */
static bool is_direct(const tt_cpu_lines *task, int s, const tt_lines_place *p)
{
    const tt_lines_end *end = &task->end[s > 0];
    return task->stage[s].direct &&
           (task->kind == TT_IN_LANES ||
            (p->lines == task->tile_lines && end->length == end->elements && !*end->block.at));
}

static void run_chain(tt_cpu_lines *task, int s, const tt_lines_place *p)
{
    tt_cpu_stage *own = &task->stage[s];
    const tt_chain *whole = task->lines->stage[s];
    char *corners[TT_MAX_OPERANDS];
    for (size_t o = 0; o < whole->operands.count; o++) {
        const tt_operand *operand = &whole->operands.at[o];
        if (operand->role == TT_LINE_IN && is_direct(task, s, p))
            operand = own->copied;
        corners[o] = tt_operand_is_line(operand) ? own->operands.at[o].view.data
                                                 : corner_of(operand->view.data, operand->step, p);
    }
    const int64_t length = whole->loop[TT_INNER];
    if (own->flat)
        tt_tiles_run_plane(&own->tiles, corners, 1, p->lines * length);
    else
        tt_tiles_run_plane(&own->tiles, corners, task->across ? length : p->lines,
                           task->across ? p->lines : length);
}

/* Lanes can transform complex lines in place, so those that are only handed on need no copy. */
static bool stays_in_its_tile(const tt_cpu_lines *task, int s)
{
    return task->stage[s].passes && task->kind == TT_IN_LANES &&
           task->lines->transform[s].in == task->lines->transform[s].out;
}

/* Where transform `s` has one of its sides. */
static tt_lanes_side side_of(const tt_cpu_lines *task, int s, int side, const tt_lines_place *p)
{
    static const int64_t no_blocks = 0;
    const tt_lines_end *end = &task->end[side];
    if (is_direct(task, s + side, p))
        return (tt_lanes_side){corner_of(end->data, end->step, p),
                               end->step[TT_ROW],
                               end->step[TT_INNER],
                               end->length,
                               end->block.at,
                               way_of(task, side) == TT_PAST_CACHES};
    const tt_transform *t = &task->lines->transform[s];
    const int64_t size = tt_size_of(side == TT_IN ? t->in : t->out),
                  elements = task->lines->stage[s + side]->loop[TT_INNER];
    char *tile = task->tile[stays_in_its_tile(task, s) ? TT_OUT : side];
    return (tt_lanes_side){tile,
                           size * (task->across ? 1 : elements),
                           size * (task->across ? task->pitch : 1),
                           elements,
                           &no_blocks,
                           false};
}

static double factor_of(const tt_cpu_lines *task, int s)
{
    const tt_word *factor = task->stage[s].direct ? task->stage[s].factor : NULL;
    return !factor                                                   ? 1
           : tt_types[task->lines->transform->in].value == TUTTI_F32 ? factor->f32
                                                                     : factor->f64;
}

/* Each transform fetches its share of the next tile. */
static void transform(const tt_cpu_lines *task, int s, const tt_lines_place *p)
{
    const tt_lanes_side sides[] = {side_of(task, s, TT_IN, p), side_of(task, s, TT_OUT, p)};
    if (task->kind != TT_IN_LANES) {
        tt_plan_run(task->plan[s], sides[TT_IN].corner, sides[TT_OUT].corner);
        return;
    }
    tt_lanes_ahead ahead = {0};
    if (task->ahead.count) {
        ahead.count = (int64_t)task->ahead.count / (task->lines->stages - 1);
        ahead.offsets = task->ahead.at + s * ahead.count;
        for (int side = TT_IN; side <= TT_OUT; side++)
            ahead.corner[side] = corner_of(task->end[side].data, task->end[side].step, &task->next);
    }
    const tt_fft_loops *loops = task->cpu->loops.fft;
    (tt_types[task->lines->transform->in].value == TUTTI_F32 ? loops->f32 : loops->f64)(
        task->plan[s]->lanes, sides, p->lines, factor_of(task, s + 1), &ahead);
}

static void run_stages(tt_cpu_lines *task, const tt_lines_place *p)
{
    for (int s = 0; s < task->lines->stages; s++) {
        const tt_cpu_stage *own = &task->stage[s];
        if (own->computes)
            run_chain(task, s, p);
        if (own->passes && !stays_in_its_tile(task, s))
            memcpy(task->tile[TT_IN], task->tile[TT_OUT], (size_t)task->plan[s]->bytes[TT_IN]);
        if (own->factor && !own->direct)
            scale_tile(task, s, p);
        if (own->copied && !is_direct(task, s, p))
            copy_tile(task, s > 0, p);
        if (s + 1 < task->lines->stages)
            transform(task, s, p);
    }
}

/* Adds the cache lines of a tile at one end to those that are fetched ahead. Stores that go past
 * the caches need none. With no memory for the list, it is just shorter. */
static void list_cache_lines(tt_cpu_lines *task, int side)
{
    const tt_lines_end *end = &task->end[side];
    const int64_t *step = end->step, *block = end->block.at;
    const bool across = step[TT_ROW] < step[TT_INNER],
               aligned = ((uintptr_t)end->data |
                          (uint64_t)(step[0] | step[1] | step[across ? TT_INNER : TT_ROW])) %
                             TT_CACHE_LINE ==
                         0;
    const int64_t inner = step[across ? TT_ROW : TT_INNER],
                  outer = step[across ? TT_INNER : TT_ROW];
    const tt_cpu_stage *own = tt_end_stage(task, side);
    if (!end->elements || end->cached || inner <= 0 || inner > TT_CACHE_LINE ||
        (way_of(task, side) == TT_PAST_CACHES && own->copied && (aligned || !own->direct)) ||
        (side == TT_OUT && task->end[TT_IN].elements && end->data == task->end[TT_IN].data))
        return;
    for (int64_t first = 0; first < end->elements; first += end->length, block++) {
        const int64_t count = tt_min(end->length, end->elements - first),
                      bytes = (across ? task->tile_lines : count) * inner +
                              (aligned ? 0 : TT_CACHE_LINE - 1);
        for (int64_t row = 0; row < (across ? count : task->tile_lines); row++)
            for (int64_t byte = 0; byte < bytes; byte += TT_CACHE_LINE)
                if (tt_push(&task->ahead, *block + first * step[TT_INNER] + row * outer + byte +
                                              side) != TUTTI_OK)
                    return;
    }
}

void tt_cpu_lines_begin(tt_cpu_lines *task)
{
    task->next = (tt_lines_place){.at = {task->bytes ? 0 : task->loop[0]}};
    for (int s = 0; s < task->lines->stages; s++)
        if (task->stage[s].computes)
            tt_tiles_begin(&task->stage[s].tiles);
    task->ahead.count = 0;
    for (int side = TT_IN;
         side <= TT_OUT && task->kind == TT_IN_LANES && task->bytes > task->cpu->l2_bytes; side++)
        list_cache_lines(task, side);
}

bool tt_cpu_lines_run_tile(tt_cpu_lines *task)
{
    const int64_t *loop = task->loop;
    int64_t *at = task->next.at;
    if (at[0] < loop[0]) {
        const tt_lines_place p = {{at[0], at[1], at[TT_ROW]},
                                  tt_min(task->tile_lines, loop[TT_ROW] - at[TT_ROW])};
        for (int a = TT_ROW; (at[a] += a == TT_ROW ? p.lines : 1) == loop[a] && a > 0; a--)
            at[a] = 0;
        run_stages(task, &p);
    }
    if (at[0] < loop[0])
        return true;
    for (int s = 0; s < task->lines->stages; s++)
        if (task->stage[s].computes)
            tt_tiles_end(&task->stage[s].tiles);
    if (task->way_out == TT_PAST_CACHES)
        tt_cpu_end_streaming();
    return false;
}

bool tt_cpu_lines_run_slice(tt_cpu_lines *task, bool first)
{
    if (first)
        tt_cpu_lines_begin(task);
    return tt_cpu_lines_run_tile(task);
}
