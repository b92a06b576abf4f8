#include "backend/cpu/lines.h"

#include "backend/cpu/plans.h"
#include "backend/cpu/tiles.h"

#include <string.h>
#include <unistd.h>

enum { INNER = TUTTI_MAX_AXES - 1, ROW = INNER - 1 };

typedef struct {
    const tt_operand *copied; /* memory that is copied to or from the line, or NULL */
    const tt_word *factor;    /* NULL, or a constant by which the line is multiplied first */
    bool direct;              /* FFTW uses that memory as it lies */
    bool passes;              /* between two transforms, it hands the line on as it is */
    bool computes;            /* the chain does more than that */
    tt_blocking blocking;
    /* The rest of the chain, with its lines as operands in the tiles. It borrows its nodes. */
    tt_chain chain;
    TT_VECTOR(tt_operand) operands;
    tt_tiles tiles;
} stage;

/* A tile's place in the loop, and how many lines it has. */
typedef struct {
    int64_t at[TUTTI_MAX_AXES], lines;
} place;

struct tt_cpu_lines {
    const tt_lines *lines;
    const tt_reduce_loops *loops;
    bool across;

    tt_grid_way way_out;
    int64_t tile_lines, pitch; /* as in tt_plan_key */
    tt_fftw_plan *plan[TT_MAX_STAGES - 1];
    char *tile[2]; /* the largest that the plans have on each side; all of them use these */
    place next;
    stage stage[TT_MAX_STAGES];
};

static int64_t line_bytes(const tt_lines *lines)
{
    return lines->length * tt_size_of(tt_types[lines->transform->in].value) *
           (lines->transform->in == lines->transform->out ? 2 : 1);
}

static int64_t total_bytes(const tt_lines *lines)
{
    const int64_t *loop = lines->stage[0]->loop;
    return loop[0] * loop[1] * loop[ROW] * line_bytes(lines);
}

/* FFTW jumps about in a line, so one that is in no cache is quicker copied to a tile first. That
 * is not so if the line is only a few cache lines long, or too long for a cache. */
static bool is_streamed(const tt_lines *lines)
{
    enum { SHORT_LINE = 32, LONG_LINE_BYTES = 1 << 20, CACHED_BYTES = 4 << 20 };
    return lines->length > SHORT_LINE && line_bytes(lines) <= LONG_LINE_BYTES &&
           total_bytes(lines) > CACHED_BYTES;
}

/* Tiles stay in L2. Those that go across need long rows, since each is on a page of its own. */
static int64_t count_tile_lines(const tt_lines *lines, bool across)
{
    enum { ALONG_BYTES = 64 << 10, LEAST_ROW = 64, MOST_ROW = 2048 };
    const int64_t across_bytes =
        tt_clamp(sysconf(_SC_LEVEL2_CACHE_SIZE) / 4, 256 * TT_KIB, 512 * TT_KIB);
    const int64_t size = 2 * tt_size_of(tt_types[lines->transform->in].value),
                  all = lines->stage[0]->loop[ROW], least = across ? LEAST_ROW / size : 1;
    const int64_t wanted = across
                               ? tt_clamp(across_bytes / line_bytes(lines), least, MOST_ROW / size)
                               : tt_max(ALONG_BYTES / line_bytes(lines), 1);
    const int64_t most = (int64_t)1 << (63 - __builtin_clzll((uint64_t)wanted));
    /* The last tile is transformed whole, however few of its lines are in use. */
    return tt_min(all, tt_round_up(tt_divide_up(all, tt_max(tt_divide_up(all, most), 1)), least));
}

/* Rows that lie a large power of two apart would share a few sets of the cache. */
static int64_t padded_pitch(const tt_lines *lines, int64_t tile_lines)
{
    const int64_t each = TT_CACHE_LINE / (2 * tt_size_of(tt_types[lines->transform->in].value));
    return tile_lines + (tile_lines % (4 * each) ? 0 : each);
}

/* Sets `factor` if the target takes the source times one constant. */
static bool holds_only(const tt_chain *chain, const tt_operand *target, const tt_operand *source,
                       const tt_word **factor)
{
    const tt_node *nodes = chain->nodes.at, *first = &nodes[target->value[0]];
    const bool scales = factor && first->code == TT_NODE_CALL && first->detail == TT_FN_mul &&
                        nodes[first->arg[1]].code == TT_NODE_CONSTANT;
    bool same =
        source && source->view.type == target->view.type && !target->condition && !target->read;
    for (int part = 0; same && part < tt_parts_of(target->view.type); part++) {
        const tt_node *node = &nodes[target->value[part]];
        same = target->value[part] &&
               (!scales || (node->code == TT_NODE_CALL && node->detail == TT_FN_mul &&
                            node->arg[1] == first->arg[1]));
        node = scales && same ? &nodes[node->arg[0]] : node;
        same = same && node->code == TT_NODE_LOAD && node->part == part &&
               &chain->operands.at[node->operand] == source;
    }
    if (same && scales)
        *factor = &nodes[first->arg[1]].constant;
    return same;
}

/* A first chain that does more has to take its input apart anyway, and gains nothing by a copy. */
static const tt_operand *find_copied(const tt_chain *chain, bool first, const tt_word **factor)
{
    const tt_operand *line = tt_chain_find(chain, first ? TT_LINE_OUT : TT_LINE_IN);
    TT_EACH (memory, &chain->operands)
        if (memory->role == TT_ELEMENTS &&
            (first ? chain->operands.count == 2 && !tt_operand_written(memory) &&
                         holds_only(chain, line, memory, NULL)
                   : holds_only(chain, memory, line, factor)))
            return memory;
    return NULL;
}

/* Memory that the first chain has just read is in a cache anyway. */
static tt_grid_way choose_way_out(const tt_lines *lines, const tt_operand *target)
{
    enum { LARGEST_CACHE = 24 << 20 };
    TT_EACH (source, &lines->stage[0]->operands)
        if (target && source->role == TT_ELEMENTS && source->view.data == target->view.data)
            return TT_TO_MEMORY;
    return total_bytes(lines) > LARGEST_CACHE ? TT_PAST_CACHES : TT_TO_MEMORY;
}

static bool is_direct(const tt_cpu_lines *task, int s)
{
    const stage *own = &task->stage[s];
    const tt_operand *memory = own->copied;
    const int64_t size = tt_size_of(memory->view.type);
    const bool destroys = s == 0 && tt_type_in(task->lines->transform->out, TT_REAL_FAMILY),
               in_place = s == 1 && task->stage[0].direct &&
                          task->stage[0].copied->view.data == memory->view.data;
    const uint64_t offsets =
        (uintptr_t)memory->view.data |
        (uint64_t)(memory->step[0] | memory->step[1] | memory->step[ROW] * task->tile_lines);
    return !is_streamed(task->lines) && !task->across && !own->blocking.length && !destroys &&
           !in_place && offsets % 16 == 0 && memory->step[INNER] == size &&
           (task->tile_lines == 1 ||
            memory->step[ROW] == task->lines->stage[s]->loop[INNER] * size);
}

static void swap(int64_t *a, int64_t *b)
{
    const int64_t first = *a;
    *a = *b;
    *b = first;
}

static tutti_status prepare_chain(tt_cpu *cpu, tt_cpu_lines *task, int s)
{
    stage *own = &task->stage[s];
    const tt_chain *chain = task->lines->stage[s];
    TT_TRY(tt_reserve(&own->operands, chain->operands.count));
    own->chain = *chain;
    own->chain.operands.at = own->operands.at;
    own->chain.loop[ROW] = task->tile_lines;
    for (size_t o = 0; o < chain->operands.count; o++) {
        tt_operand *operand = &own->operands.at[o];
        *operand = chain->operands.at[o];
        if (tt_operand_is_line(operand)) {
            const int64_t size = tt_size_of(operand->view.type);
            operand->view.data = task->tile[operand->role == TT_LINE_IN ? TT_OUT : TT_IN];
            operand->role = TT_ELEMENTS;
            operand->step[INNER] = size * (task->across ? task->pitch : 1);
            operand->step[ROW] = size * (task->across ? 1 : chain->loop[INNER]);
        }
        if (&chain->operands.at[o] == own->copied)
            operand->value[0] = operand->value[1] = 0;
        if (task->across)
            swap(&operand->step[INNER], &operand->step[ROW]);
    }
    if (task->across)
        swap(&own->chain.loop[INNER], &own->chain.loop[ROW]);
    return tt_tiles_prepare(&own->tiles, cpu, &own->chain);
}

tutti_status tt_cpu_lines_prepare(tt_cpu *cpu, const tt_lines *lines, tt_cpu_lines **prepared)
{
    tt_cpu_lines *task = *prepared = *prepared ? *prepared : calloc(1, sizeof *task);
    if (!task)
        return tt_out_of_memory("an FFT");
    const int last = lines->stages - 1;
    int64_t largest[2] = {0, 0};
    task->lines = lines;
    task->across = false;
    for (int s = 0; s <= last; s++)
        task->across |= tt_stage_goes_across(lines->stage[s]);
    task->tile_lines = count_tile_lines(lines, task->across);
    task->pitch = task->across ? padded_pitch(lines, task->tile_lines) : 0;
    for (int s = 0; s < last; s++) {
        const tt_transform *t = &lines->transform[s];
        TT_TRY(tt_plan_hold(cpu,
                            &(tt_plan_key){t->in, t->out, t->direction, lines->length,
                                           task->tile_lines, task->pitch},
                            &task->plan[s]));
        for (int side = TT_IN; side <= TT_OUT; side++)
            if (task->plan[s]->bytes[side] > largest[side]) {
                largest[side] = task->plan[s]->bytes[side];
                task->tile[side] = task->plan[s]->tile[side];
            }
    }
    for (int s = 0; s <= last; s++) {
        stage *own = &task->stage[s];
        const tt_chain *chain = lines->stage[s];
        const bool end = s == 0 || s == last;
        own->factor = NULL;
        own->copied = end ? find_copied(chain, s == 0, &own->factor) : NULL;
        own->passes = !end && chain->operands.count == 2 &&
                      holds_only(chain, tt_chain_find(chain, TT_LINE_OUT),
                                 tt_chain_find(chain, TT_LINE_IN), NULL);
        own->computes = !(own->copied || own->passes) || chain->operands.count > 2;
        own->blocking = end ? lines->blocking[s > 0] : (tt_blocking){0};
        own->direct = own->copied && !own->computes && !own->factor && is_direct(task, s);
        if (own->computes)
            TT_TRY(prepare_chain(cpu, task, s));
    }
    task->loops = cpu->loops.reduce;
    task->way_out = choose_way_out(lines, task->stage[last].copied);
    return TUTTI_OK;
}

static char *corner_of(const tt_operand *operand, const place *p)
{
    return tt_advance(operand->view.data, p->at[0] * operand->step[0] +
                                              p->at[1] * operand->step[1] +
                                              p->at[ROW] * operand->step[ROW]);
}

static void copy_tile(const tt_cpu_lines *task, int s, const place *p, char *tile)
{
    const stage *own = &task->stage[s];
    const tt_operand *memory = own->copied;
    const int64_t size = tt_size_of(memory->view.type), length = task->lines->stage[s]->loop[INNER],
                  block = own->blocking.length ? own->blocking.length : length;
    char *corner = corner_of(memory, p);
    for (int64_t first = 0; first < length; first += block, corner += own->blocking.gap) {
        const int64_t count = tt_min(block, length - first);
        const tt_grid_copy copy = task->across
                                      ? (tt_grid_copy){corner + first * memory->step[INNER],
                                                       tile + first * task->pitch * size,
                                                       count,
                                                       p->lines,
                                                       memory->step[INNER],
                                                       memory->step[ROW],
                                                       task->pitch * size,
                                                       size}
                                      : (tt_grid_copy){corner + first * memory->step[INNER],
                                                       tile + first * size,
                                                       p->lines,
                                                       count,
                                                       memory->step[ROW],
                                                       memory->step[INNER],
                                                       length * size,
                                                       size};
        tt_cpu_copy_grid(&copy, s > 0 ? task->way_out : TT_TO_TILE);
    }
}

static void scale_tile(const tt_cpu_lines *task, int s, const place *p)
{
    const tutti_type type = task->stage[s].copied->view.type;
    const int64_t length = task->lines->stage[s]->loop[INNER], rows = task->across ? length : 1;
    for (int64_t row = 0; row < rows; row++) {
        char *values = task->tile[TT_OUT] + row * task->pitch * tt_size_of(type);
        task->loops->scale[tt_types[type].value](values, values, task->stage[s].factor, NULL,
                                                 p->lines * length / rows * tt_parts_of(type));
    }
}

static void run_chain(tt_cpu_lines *task, int s, const place *p)
{
    stage *own = &task->stage[s];
    const tt_chain *whole = task->lines->stage[s];
    char *corners[TT_MAX_OPERANDS];
    for (size_t o = 0; o < whole->operands.count; o++)
        corners[o] = tt_operand_is_line(&whole->operands.at[o])
                         ? own->operands.at[o].view.data
                         : corner_of(&whole->operands.at[o], p);
    tt_tiles_run_plane(&own->tiles, corners, task->across ? whole->loop[INNER] : p->lines,
                       task->across ? p->lines : whole->loop[INNER]);
}

/* The memory that FFTW uses in place of a stage's tile, or NULL. */
static char *direct_memory(const tt_cpu_lines *task, int s, const place *p)
{
    const stage *own = &task->stage[s];
    return own->copied && own->direct && p->lines == task->tile_lines ? corner_of(own->copied, p)
                                                                      : NULL;
}

static void run_tile(tt_cpu_lines *task, const place *p)
{
    for (int s = 0; s < task->lines->stages; s++) {
        char *in = direct_memory(task, s, p);
        if (task->stage[s].computes)
            run_chain(task, s, p);
        if (task->stage[s].passes)
            memcpy(task->tile[TT_IN], task->tile[TT_OUT], (size_t)task->plan[s]->bytes[TT_IN]);
        if (task->stage[s].factor)
            scale_tile(task, s, p);
        if (task->stage[s].copied && !in)
            copy_tile(task, s, p, task->tile[s ? TT_OUT : TT_IN]);
        if (s + 1 < task->lines->stages) {

            char *out = direct_memory(task, s + 1, p);
            tt_plan_run(task->plan[s], in ? in : task->tile[TT_IN], out ? out : task->tile[TT_OUT]);
        }
    }
}

bool tt_cpu_lines_run_slice(tt_cpu_lines *task, bool first)
{
    const int64_t *loop = task->lines->stage[0]->loop;
    place *p = &task->next;
    if (first)
        *p = (place){.at = {loop[1] && loop[ROW] ? 0 : loop[0]}};
    for (int s = 0; s < task->lines->stages && first; s++)
        if (task->stage[s].computes)
            tt_tiles_begin(&task->stage[s].tiles);
    if (p->at[0] < loop[0]) {
        p->lines = tt_min(task->tile_lines, loop[ROW] - p->at[ROW]);
        run_tile(task, p);
        for (int a = ROW; (p->at[a] += a == ROW ? p->lines : 1) == loop[a] && a > 0; a--)
            p->at[a] = 0;
    }
    for (int s = 0; s < task->lines->stages && p->at[0] == loop[0]; s++)
        if (task->stage[s].computes)
            tt_tiles_end(&task->stage[s].tiles);
    if (p->at[0] == loop[0] && task->way_out == TT_PAST_CACHES)
        tt_cpu_end_streaming();
    return p->at[0] < loop[0];
}

void tt_cpu_lines_release(tt_cpu_lines *task)
{
    for (int s = 0; task && s < TT_MAX_STAGES - 1; s++) {
        if (task->plan[s])
            task->plan[s]->cached.users--;
        task->plan[s] = NULL;
    }
}

void tt_cpu_lines_free(tt_cpu_lines *task)
{
    for (int s = 0; task && s < TT_MAX_STAGES; s++) {
        tt_tiles_free(&task->stage[s].tiles);
        free(task->stage[s].operands.at);
    }
    free(task);
}
