/* Decides, once, how lines are cut into tiles and what transforms them. */
#include "backend/cpu/lines_task.h"

#include <string.h>
static int64_t line_bytes(const tt_lines *lines)
{
    return lines->length * tt_size_of(tt_types[lines->transform->in].value) *
           (lines->transform->in == lines->transform->out ? 2 : 1);
}

/* FFTW jumps about in a line, so one that is in no cache is quicker copied to a tile first. That
 * is not so if the line is only a few cache lines long, or too long for a cache. */
static bool is_streamed(const tt_cpu_lines *task)
{
    enum { SHORT_LINE = 32, LONG_LINE_BYTES = 1 << 20, CACHED_BYTES = 4 << 20 };
    return task->lines->length > SHORT_LINE && line_bytes(task->lines) <= LONG_LINE_BYTES &&
           task->bytes > CACHED_BYTES;
}

/* Makes one axis of the two next to the line where that gives fuller tiles, and their steps allow.
 * Many rows of lines that lie along memory stay planes, which another pass may take turns at. */
static void plan_loop(tt_cpu_lines *task)
{
    enum { FEW_ROWS = 32 };
    const tt_lines *lines = task->lines;
    int64_t *loop = memcpy(task->loop, lines->stage[0]->loop, sizeof task->loop);
    task->bytes = loop[0] * loop[1] * loop[TT_ROW] * line_bytes(lines);
    task->across = false;
    bool even = true;
    for (int s = 0; s < lines->stages; s++) {
        task->across |= tt_stage_goes_across(lines->stage[s]);
        TT_EACH (operand, &lines->stage[s]->operands)
            even &= !tt_operand_has_shape(operand) ||
                    operand->step[1] == loop[TT_ROW] * operand->step[TT_ROW];
    }
    if (even && (task->across || loop[TT_ROW] < FEW_ROWS || task->bytes <= task->cpu->l2_bytes)) {
        loop[TT_ROW] *= loop[1];
        loop[1] = 1;
    }
}

static int64_t count_lanes(const tt_cpu_lines *task)
{
    return task->cpu->loops.fft->vector_bytes /
           tt_size_of(tt_types[task->lines->transform->in].value);
}

/* FFTW's vectors lie along a complex line, and make it as quick as lanes for powers of two. It has
 * none for real lines or large primes, and needs a copy of any other layout. Each of those lets
 * lanes win though more of them are empty. */
static bool suits_lanes(const tt_cpu_lines *task, int radix)
{
    const tt_lines *lines = task->lines;
    const int64_t rows = task->loop[TT_ROW], lanes = count_lanes(task), length = lines->length;
    const int odds = (lines->transform->in != lines->transform->out) +
                     (task->across || is_streamed(task)) + 2 * (radix > 13) +
                     ((length & (length - 1)) != 0) - (task->cpu->loops.fft->vector_bytes < 64);
    return radix && (task->across || length > TT_SHORT_LINE) && odds > 0 && rows > 1 &&
           rows * (2 * odds + 1) >= 2 * tt_round_up(rows, lanes) + (odds == 1 ? lanes / 2 : 0);
}

/* Describes a transform that FFTW can do on all lines of a plane at once, where they lie. */
static bool describe_memory(const tt_cpu_lines *task, tt_plan_key *key)
{
    enum { SPARSEST = 8 };
    const tt_lines *lines = task->lines;
    const tt_operand *in = task->stage[0].copied, *out = task->stage[1].copied;
    bool fits =
        lines->stages == 2 && in && out && !task->stage[1].factor && !task->stage[1].computes;
    key->lines = task->loop[TT_ROW];
    for (int side = TT_IN; side <= TT_OUT && fits; side++) {
        const tt_operand *memory = side == TT_IN ? in : out;
        const int64_t *step = memory->step, size = tt_size_of(memory->view.type);
        key->side[side].stride = lines->stage[side]->loop[TT_INNER] > 1 ? step[TT_INNER] / size : 1;
        key->side[side].distance = key->lines > 1 ? step[TT_ROW] / size : 1;
        key->side[side].misalignment = (intptr_t)memory->view.data % 16;
        fits = !lines->blocking[side].length && (step[TT_ROW] | step[TT_INNER]) % size == 0 &&
               key->side[side].stride > 0 && key->side[side].distance > 0 &&
               (step[0] | (task->loop[1] > 1 ? step[1] : 0)) % 16 == 0 &&
               tt_plan_span(key, side) <= SPARSEST * key->lines * line_bytes(lines);
    }
    /* FFTW 3.3.10 faults on some transposing plans, whose odd output rows it takes for aligned. */
    fits &= key->lines == 1 || (key->side[TT_IN].stride < key->side[TT_IN].distance) ==
                                   (key->side[TT_OUT].stride < key->side[TT_OUT].distance);
    key->in_place = fits && tt_view_overlap(&in->view, &out->view);
    return fits && (!key->in_place ||
                    (in->view.type == out->view.type && tt_view_same_place(&in->view, &out->view)));
}

static tt_plan_key key_of(const tt_cpu_lines *task, tt_plan_kind kind, int s)
{
    const tt_transform *t = &task->lines->transform[s];
    return (tt_plan_key){kind, t->in, t->out, t->direction, .length = task->lines->length};
}

static tt_plan_kind choose_kind(const tt_cpu_lines *task)
{
    const tt_lines *lines = task->lines;
    const bool is_short = lines->length > 1 && lines->length <= TT_SHORT_LINE,
               lanes = suits_lanes(task, tt_lanes_last_radix(lines->transform, lines->length));
    const bool narrow = tt_types[lines->transform->in].value == TUTTI_F32,
               real = lines->transform->in != lines->transform->out;
    tt_plan_key key = key_of(task, TT_FFTW_ON_MEMORY, 0);
    if (lanes && (!is_short || (narrow && real && lines->length > 4)))
        return TT_IN_LANES;
    /* Each layout and count has a plan of its own to time, which must be worth the copies saved. */
    const bool worth = lines->length * task->loop[TT_ROW] >= 1024 &&
                       (task->loop[TT_ROW] == 1 ||
                        task->bytes <= (task->across ? task->cpu->l2_bytes : 64 * TT_KIB));
    if ((is_short || worth) && describe_memory(task, &key))
        return TT_FFTW_ON_MEMORY;
    return lanes ? TT_IN_LANES : TT_FFTW_ON_TILES;
}

/* Tiles stay in L2. Those that go across need long rows, since each is on a page of its own. */
static int64_t count_tile_lines(const tt_cpu_lines *task)
{
    enum { ALONG_BYTES = 64 << 10, LEAST_ROW = 64, MOST_ROW = 2048 };
    const tt_lines *lines = task->lines;
    const int64_t across_bytes =
        task->kind == TT_IN_LANES ? 128 * TT_KIB
                                  : tt_clamp(task->cpu->l2_bytes / 4, 256 * TT_KIB, 512 * TT_KIB);
    const int64_t size = 2 * tt_size_of(tt_types[lines->transform->in].value),
                  all = task->loop[TT_ROW],
                  least = task->kind == TT_IN_LANES ? count_lanes(task)
                          : task->across            ? LEAST_ROW / size
                                                    : 1;
    const int64_t wanted = task->across
                               ? tt_clamp(across_bytes / line_bytes(lines), least, MOST_ROW / size)
                               : tt_max(ALONG_BYTES / line_bytes(lines), least);
    const int64_t most = (int64_t)1 << (63 - __builtin_clzll((uint64_t)wanted));
    int64_t count =
        tt_min(all, tt_round_up(tt_divide_up(all, tt_max(tt_divide_up(all, most), 1)), least));
    /* FFTW transforms the last tile whole, however few of its lines are in use. */
    while (task->kind != TT_IN_LANES && count > least && tt_round_up(all, count) > all + all / 32)
        count = tt_round_up(count - least, least);
    return count;
}

/* Rows that lie a large power of two apart would share a few sets of the cache. */
static int64_t padded_pitch(const tt_lines *lines, int64_t tile_lines)
{
    const int64_t each = TT_CACHE_LINE / (2 * tt_size_of(tt_types[lines->transform->in].value));
    return tile_lines + (tile_lines % (4 * each) ? 0 : each);
}

/* The value of a node that is the same in every run, or NULL. */
static const tt_word *constant_of(const tt_chain *chain, const tt_node *node)
{
    if (node->code == TT_NODE_SCALAR && chain->scalars.at[node->scalar].kind == TT_SCALAR_FIXED)
        return &chain->scalars.at[node->scalar].value;
    return node->code == TT_NODE_CONSTANT ? &node->constant : NULL;
}

/* Sets `factor` if the target takes the source times one constant. */
static bool holds_only(const tt_chain *chain, const tt_operand *target, const tt_operand *source,
                       const tt_word **factor)
{
    const tt_node *nodes = chain->nodes.at, *first = &nodes[target->value[0]];
    const bool scales = factor && first->code == TT_NODE_CALL && first->detail == TT_FN_mul &&
                        constant_of(chain, &nodes[first->arg[1]]);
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
        *factor = constant_of(chain, &nodes[first->arg[1]]);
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
static tt_grid_way choose_way_out(const tt_cpu_lines *task)
{
    enum { LARGEST_CACHE = 24 << 20 };
    const tt_operand *target = tt_end_stage(task, TT_OUT)->copied;
    TT_EACH (source, &task->lines->stage[0]->operands)
        if (target && source->role == TT_ELEMENTS && source->view.data == target->view.data)
            return TT_TO_MEMORY;
    return task->bytes > LARGEST_CACHE ? TT_PAST_CACHES : TT_TO_MEMORY;
}

/* Whether a chain that stores its line as it is can just as well load it from there. */
static bool can_read_back(const tt_chain *chain, const tt_operand *stored)
{
    TT_EACH (other, &chain->operands)
        if (other != stored && tt_operand_has_memory(other) &&
            tt_view_overlap(&other->view, &stored->view))
            return false;
    return true;
}

static bool suits_fftw(const tt_cpu_lines *task, int s)
{
    const tt_cpu_stage *own = &task->stage[s];
    const tt_operand *memory = own->copied;
    const int64_t size = tt_size_of(memory->view.type);
    const bool destroys = s == 0 && tt_type_in(task->lines->transform->out, TT_REAL_FAMILY),
               in_place = s == 1 && task->stage[0].direct &&
                          task->stage[0].copied->view.data == memory->view.data;
    const uint64_t offsets =
        (uintptr_t)memory->view.data |
        (uint64_t)(memory->step[0] | memory->step[1] | memory->step[TT_ROW] * task->tile_lines);
    return can_read_back(task->lines->stage[s], memory) && !is_streamed(task) && !task->across &&
           !own->factor && !task->lines->blocking[s > 0].length && !destroys && !in_place &&
           offsets % 16 == 0 && memory->step[TT_INNER] == size &&
           (task->tile_lines == 1 ||
            memory->step[TT_ROW] == task->lines->stage[s]->loop[TT_INNER] * size);
}

static void swap(int64_t *a, int64_t *b)
{
    const int64_t first = *a;
    *a = *b;
    *b = first;
}

static tutti_status prepare_chain(tt_cpu *cpu, tt_cpu_lines *task, int s)
{
    tt_cpu_stage *own = &task->stage[s];
    const tt_chain *chain = task->lines->stage[s];
    TT_TRY(tt_reserve(&own->operands, chain->operands.count));
    own->chain = *chain;
    own->chain.operands.at = own->operands.at;
    own->chain.loop[TT_ROW] = task->tile_lines;
    own->flat = !task->across;
    for (size_t o = 0; o < chain->operands.count; o++) {
        tt_operand *operand = &own->operands.at[o];
        *operand = chain->operands.at[o];
        if (tt_operand_is_line(operand)) {
            const int64_t size = tt_size_of(operand->view.type);
            operand->view.data = task->tile[operand->role == TT_LINE_IN ? TT_OUT : TT_IN];
            operand->role = TT_ELEMENTS;
            operand->step[TT_INNER] = size * (task->across ? task->pitch : 1);
            operand->step[TT_ROW] = size * (task->across ? 1 : chain->loop[TT_INNER]);
        }
        if (&chain->operands.at[o] == own->copied)
            operand->value[0] = operand->value[1] = 0;
        if (task->across)
            swap(&operand->step[TT_INNER], &operand->step[TT_ROW]);
        own->flat &= !tt_operand_has_shape(operand) ||
                     operand->step[TT_ROW] == chain->loop[TT_INNER] * operand->step[TT_INNER];
    }
    if (task->across)
        swap(&own->chain.loop[TT_INNER], &own->chain.loop[TT_ROW]);
    if (own->flat) {
        own->chain.loop[TT_INNER] *= task->tile_lines;
        own->chain.loop[TT_ROW] = 1;
    }
    return tt_tiles_prepare(&own->tiles, cpu, &own->chain);
}

static void describe_tiles(const tt_cpu_lines *task, tt_plan_key *key)
{
    key->lines = task->tile_lines;
    for (int side = TT_IN; side <= TT_OUT; side++) {
        key->side[side].stride = task->across ? task->pitch : 1;
        key->side[side].distance = task->across ? 1 : tt_plan_elements(key, side);
    }
}

static tutti_status hold_plans(tt_cpu *cpu, tt_cpu_lines *task)
{
    const tt_lines *lines = task->lines;
    int64_t largest[2] = {0, 0};
    for (int s = 0; s < lines->stages - 1; s++) {
        tt_plan_key key = key_of(task, task->kind, s);
        if (task->kind == TT_FFTW_ON_MEMORY)
            (void)describe_memory(task, &key);
        else
            describe_tiles(task, &key);
        TT_TRY(tt_plan_hold(cpu, &key, &task->plan[s]));
        for (int side = TT_IN; side <= TT_OUT; side++)
            if (task->plan[s]->bytes[side] > largest[side]) {
                largest[side] = task->plan[s]->bytes[side];
                task->tile[side] = task->plan[s]->tile[side];
            }
    }
    return TUTTI_OK;
}

static void classify_stage(tt_cpu_lines *task, int s)
{
    tt_cpu_stage *own = &task->stage[s];
    const tt_chain *chain = task->lines->stage[s];
    const bool end = s == 0 || s == task->lines->stages - 1;
    own->factor = NULL;
    own->copied = end ? find_copied(chain, s == 0, &own->factor) : NULL;
    own->passes = !end && chain->operands.count == 2 &&
                  holds_only(chain, tt_chain_find(chain, TT_LINE_OUT),
                             tt_chain_find(chain, TT_LINE_IN), NULL);
    own->computes = !(own->copied || own->passes) || chain->operands.count > 2;
}

void tt_lines_end_reset(tt_cpu_lines *task, int side)
{
    const tt_cpu_stage *own = tt_end_stage(task, side);
    const tt_chain *chain = task->lines->stage[own - task->stage];
    const tt_operand *memory = own->copied ? own->copied : tt_chain_find(chain, TT_ELEMENTS);
    const tt_blocking *blocking = &task->lines->blocking[side];
    tt_lines_end *end = &task->end[side];
    end->cached = false;
    end->elements = end->size = 0;
    if (!memory)
        return;
    end->data = memory->view.data;
    memcpy(end->step, memory->step, sizeof end->step);
    end->size = tt_size_of(memory->view.type);
    end->elements = chain->loop[TT_INNER];
    end->length = blocking->length ? blocking->length : end->elements;
    for (int64_t b = 0; end->block.at && b * end->length < end->elements; b++)
        end->block.at[b] = b * blocking->gap;
}

tutti_status tt_cpu_lines_prepare(tt_cpu *cpu, const tt_lines *lines, tt_cpu_lines **prepared)
{
    tt_cpu_lines *task = *prepared = *prepared ? *prepared : calloc(1, sizeof *task);
    if (!task)
        return tt_out_of_memory("an FFT");
    task->cpu = cpu;
    task->lines = lines;
    plan_loop(task);
    for (int s = 0; s < lines->stages; s++)
        classify_stage(task, s);
    task->kind = choose_kind(task);
    task->tile_lines =
        task->kind == TT_FFTW_ON_MEMORY ? task->loop[TT_ROW] : count_tile_lines(task);
    task->pitch = task->across ? padded_pitch(lines, task->tile_lines) : 0;
    TT_TRY(hold_plans(cpu, task));
    for (int s = 0; s < lines->stages; s++) {
        tt_cpu_stage *own = &task->stage[s];
        own->direct =
            own->copied && (task->kind == TT_FFTW_ON_TILES ? suits_fftw(task, s) : !own->computes);
        TT_TRY(own->computes ? prepare_chain(cpu, task, s) : TUTTI_OK);
    }
    for (int side = TT_IN; side <= TT_OUT; side++) {
        const int64_t block = lines->blocking[side].length;
        TT_TRY(tt_reserve(&task->end[side].block, block ? tt_divide_up(lines->length, block) : 1));
        tt_lines_end_reset(task, side);
    }
    task->way_out = choose_way_out(task);
    return TUTTI_OK;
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
    if (!task)
        return;
    for (int s = 0; s < TT_MAX_STAGES; s++) {
        tt_tiles_free(&task->stage[s].tiles);
        free(task->stage[s].operands.at);
    }
    free(task->end[TT_IN].block.at);
    free(task->end[TT_OUT].block.at);
    free(task->ahead.at);
    free(task);
}
