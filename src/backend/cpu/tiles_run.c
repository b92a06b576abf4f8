/* Computes a chain tile by tile. */
#include "backend/cpu/tiles.h"

#include <string.h>

enum { INNER = TUTTI_MAX_AXES - 1, ROW = INNER - 1 };

typedef struct {
    tt_tiles *tiles;
    const tt_node *nodes;
    const tt_operand *operands;
    tt_cell *cells;
    int64_t rows, width;
    char *corner[TT_MAX_OPERANDS]; /* each operand's first element in this tile */
    tt_partial *partial;
    const tt_word *scalar;
} tile;

static char *row_of(const tile *t, int operand, int64_t row)
{
    return tt_advance(t->corner[operand], row * t->operands[operand].step[ROW]);
}

static int64_t part_offset(const tt_operand *operand, int part)
{
    return part * tt_size_of(operand->view.type) / 2;
}

static void load(const tile *t, const tt_node *node, char *out)
{
    const tt_operand *source = &t->operands[node->operand];
    tt_load_loop *loop = t->tiles->loops->load[tt_part_type(source->view.type, node->part)];
    for (int64_t row = 0; row < t->rows; row++)
        loop(out + row * t->width * tt_size_of(node->type),
             row_of(t, node->operand, row) + part_offset(source, node->part), source->step[INNER],
             t->width);
}

static void look_up(const tile *t, const tt_node *node, char *out)
{
    const tt_operand *table = &t->operands[node->operand];
    const tutti_axis axis = table->view.axis[0];
    const tutti_type stored = tt_part_type(table->view.type, node->part);
    const int64_t *index = t->cells[node->arg[0]].values, size = tt_size_of(node->type);
    const int32_t *wanted = t->cells[node->arg[1]].values;
    const int64_t *live = t->cells[node->arg[2]].values, length = live ? *live : axis.extent;
    if (t->tiles->loops->gather[stored] &&
        t->tiles->loops->gather[stored](
            out, tt_advance(table->view.data, part_offset(table, node->part)), axis.stride, length,
            index, t->rows * t->width))
        return;
    for (int64_t i = 0; i < t->rows * t->width; i++, out += size) {
        if ((uint64_t)index[i] >= (uint64_t)length) {
            if (!wanted || wanted[i])
                tt_cpu_fault(t->tiles->fault, TT_FAULT_LOOKUP, table->site, index[i], length);
            memset(out, 0, (size_t)size);
            continue;
        }
        const void *element =
            tt_advance(table->view.data, index[i] * axis.stride + part_offset(table, node->part));
        if (stored != node->type)
            t->tiles->loops->load[stored](out, element, 0, 1);
        else if (size == 4)
            memcpy(out, element, 4);
        else
            memcpy(out, element, 8);
    }
}

/* `twin` is where the imaginary parts go, or NULL. */
static void random_by_blocks(const tile *t, const tt_node *node, char *out, char *twin)
{
    const tt_chain_loops *loops = t->tiles->loops;
    const int64_t size = tt_size_of(node->type), each = size == 4 ? 4 : 2;
    const uint64_t seed = t->scalar[node->scalar].u64, draw = t->scalar[node->scalar + 1].u64;
    _Alignas(TT_CACHE_LINE) char made[(2 * TT_TILE + 4) * sizeof(tt_word)];
    for (int64_t row = 0; row < t->rows; row++) {
        const int64_t position = (intptr_t)row_of(t, t->nodes[node->arg[0]].operand, row);
        const int64_t first = position * node->parts, skipped = first & (each - 1);
        const int64_t blocks = tt_divide_up(skipped + t->width * node->parts, each);
        const int64_t place = row * t->width * size;
        const bool exact = node->parts == 1 && blocks * each == t->width;
        loops->blocks[node->detail](exact ? out + place : made, seed, draw,
                                    (uint64_t)(first / each), blocks);
        if (!exact)
            loops->load[node->type](out + place, made + (skipped + node->part) * size,
                                    node->parts * size, t->width);
        if (twin)
            loops->load[node->type](twin + place, made + (skipped + 1) * size, 2 * size, t->width);
    }
}

static char *place_of(const tile *t, const tt_cell *cell)
{
    return cell->target ? t->corner[cell->target - 1] : cell->room;
}

static void make_random(const tile *t, tt_ref n, char *out)
{
    const tt_node *node = &t->nodes[n];
    if (!t->cells[n].by_blocks)
        t->tiles->loops->picks[node->detail](
            out, t->scalar[node->scalar].u64, t->scalar[node->scalar + 1].u64,
            t->cells[node->arg[0]].values, node->part, node->parts, t->rows * t->width);
    else if (tt_random_twins(t->tiles->chain, n))
        random_by_blocks(t, node, out, place_of(t, &t->cells[n + 1]));
    else if (!tt_random_twins(t->tiles->chain, n - 1U))
        random_by_blocks(t, node, out, NULL);
}

static void evaluate(const tile *t, tt_ref n)
{
    const tt_node *node = &t->nodes[n];
    tt_cell *cell = &t->cells[n];
    const tt_chain_loops *loops = t->tiles->loops;
    const int64_t count = t->rows * t->width;
    char *out = place_of(t, cell);
    cell->values = out;
    switch (node->code) {
    case TT_NODE_CONSTANT: loops->load[node->type](out, &node->constant, 0, count); break;
    case TT_NODE_SCALAR: loops->load[node->type](out, &t->scalar[node->scalar], 0, count); break;
    case TT_NODE_LOOKUP: look_up(t, node, out); break;
    case TT_NODE_RANDOM: make_random(t, n, out); break;
    case TT_NODE_SAMPLE:
        loops->sample[node->detail](out, t->scalar[node->scalar].u64,
                                    t->scalar[node->scalar + 1].u64, t->cells[node->arg[0]].values,
                                    t->cells[node->arg[1]].values, t->cells[node->arg[2]].values,
                                    count);
        break;
    case TT_NODE_LOAD:
        if (cell->in_place)
            cell->values = t->corner[node->operand];
        else
            load(t, node, out);
        break;
    case TT_NODE_INDEX:
        for (int64_t row = 0; row < t->rows; row++)
            loops->count_up((int64_t *)out + row * t->width,
                            (intptr_t)row_of(t, node->operand, row),
                            t->operands[node->operand].step[INNER], t->width);
        break;
    default:
        cell->loop(out, t->cells[node->arg[0]].values, t->cells[node->arg[1]].values,
                   t->cells[node->arg[2]].values, count);
    }
}

static void store(const tile *t, int o)
{
    const tt_operand *target = &t->operands[o];
    const tutti_type type = target->view.type;
    const int32_t *mask = t->cells[target->condition].values;
    for (int64_t row = 0, first = 0; row < t->rows; row++, first += t->width)
        for (int part = 0; part < tt_parts_of(type); part++) {
            const tt_ref n = target->value[part];
            t->tiles->loops->store[tt_part_type(type, part)](
                row_of(t, o, row) + part_offset(target, part), target->step[INNER],
                tt_advance(t->cells[n].values, first * tt_size_of(t->nodes[n].type)),
                mask ? mask + first : NULL, t->width);
        }
}

/* Reductions go before stores, which may overwrite loads that were left in place. */
static void write_outputs(tile *t, int operands)
{
    const tt_chain_loops *loops = t->tiles->loops;
    tt_accumulator *sum = t->tiles->sums.at;
    tt_word *bins = t->tiles->bins.at;
    for (int o = 0; o < operands; o++) {
        const tt_operand *result = &t->operands[o];
        if (result->role == TT_BINS) {
            tt_bins_add(t->tiles, result, bins, t->rows * t->width);
            bins += tt_bins_words(result);
        }
        if (result->role != TT_RESULT)
            continue;
        const int type = t->nodes[result->value[0]].type;
        const void *values = t->cells[result->value[0]].values;
        if (result->fold != TT_FOLD_EXACT_SUM) {
            t->partial[o] = loops->fold[result->fold][type](
                t->partial[o], values, t->cells[result->value[1]].values, t->rows * t->width);
            continue;
        }
        loops->exact_sum[type](sum, values, t->rows * t->width);
        /* Its partial counts tiles, to pass the carries on long before a limb can overflow. */
        if (++t->partial[o].value.u64 % 4096 == 0)
            tt_exact_normalize(sum);
        sum++;
    }
    for (int o = 0; o < operands; o++) {
        const tt_operand *target = &t->operands[o];
        if (target->role == TT_ELEMENTS && tt_operand_written(target) &&
            t->cells[target->value[0]].target != o + 1 && !(t->tiles->joined >> o & 1))
            store(t, o);
    }
    TT_EACH (record, &t->tiles->records)
        for (int64_t row = 0; row < t->rows && record->stores; row++)
            tt_record_store(t->tiles, record, row_of(t, record->first, row), row * t->width,
                            t->width);
}

/* Records come in one burst, so between nodes the next tile's are fetched, a share each time. */
static void compute(const tile *t, bool ends_row)
{
    const tt_tiles *tiles = t->tiles;
    const int64_t share = t->width / tt_max((int64_t)tiles->varying.count, 1) + 1;
    int64_t next = t->width;
    TT_EACH (record, &tiles->records)
        for (int64_t row = 0; row < t->rows && record->loads; row++)
            tt_record_load(tiles, record, row_of(t, record->first, row), row * t->width, t->width,
                           ends_row);
    TT_EACH (n, &tiles->varying) {
        TT_EACH (record, &tiles->records) {
            const int64_t step = t->operands[record->first].step[INNER];
            for (int64_t byte = next * step; !ends_row && byte < (next + share) * step;
                 byte += TT_CACHE_LINE)
                __builtin_prefetch(tt_advance(t->corner[record->first], byte), 0, 2);
        }
        next += share;
        evaluate(t, *n);
    }
}

static void start(tile *t, tt_tiles *tiles)
{
    t->tiles = tiles;
    t->nodes = tiles->chain->nodes.at;
    t->operands = tiles->chain->operands.at;
    t->cells = tiles->cells.at;
    t->partial = tiles->partial;
    t->scalar = tiles->scalar;
    t->rows = tiles->rows;
    t->width = tiles->width;
}

void tt_tiles_run_plane(tt_tiles *tiles, char *const *corners, int64_t rows, int64_t columns)
{
    const int operands = (int)tiles->chain->operands.count;
    tile t;
    start(&t, tiles);
    for (int64_t row = 0; row < rows; row += tiles->rows) {
        t.rows = tt_min(tiles->rows, rows - row);
        for (int64_t column = 0; column < columns; column += tiles->width) {
            t.width = tt_min(tiles->width, columns - column);
            for (int o = 0; o < operands; o++)
                t.corner[o] = tt_advance(corners[o], row * t.operands[o].step[ROW] +
                                                         column * t.operands[o].step[INNER]);
            compute(&t, column + t.width == columns);
            write_outputs(&t, operands);
        }
    }
}

void tt_tiles_begin(tt_tiles *tiles)
{
    const tt_chain *chain = tiles->chain;
    tt_accumulator *sum = tiles->sums.at;
    tile t;
    start(&t, tiles);
    memset(tiles->bins.at, 0, tiles->bins.count * sizeof *tiles->bins.at);
    for (size_t o = 0; o < chain->operands.count; o++) {
        t.corner[o] = t.operands[o].view.data;
        tiles->partial[o] = t.operands[o].identity;
        if (t.operands[o].role == TT_RESULT && t.operands[o].fold == TT_FOLD_EXACT_SUM)
            tt_exact_clear(sum++);
    }
    for (size_t s = 0; s < chain->scalars.count; s++)
        tiles->scalar[s] = tt_scalar_value(&chain->scalars.at[s]);
    for (size_t n = tt_view_count(&chain->shape) ? 1 : SIZE_MAX; n < chain->nodes.count; n++)
        if (t.nodes[n].uniform)
            evaluate(&t, (tt_ref)n);
}

void tt_tiles_end(tt_tiles *tiles)
{
    const tt_chain *chain = tiles->chain;
    tt_accumulator *sum = tiles->sums.at;
    tt_word *bins = tiles->bins.at;
    for (size_t o = 0; o < chain->operands.count; o++) {
        const tt_operand *result = &chain->operands.at[o];
        if (result->role == TT_BINS)
            tt_bins_finish(result, bins);
        bins += tt_bins_words(result);
        if (result->role == TT_RESULT && result->fold == TT_FOLD_EXACT_SUM)
            tt_exact_store(sum++, (int)result->view.type, result->view.data);
        else if (result->role == TT_RESULT)
            tt_fold_store((int)result->fold, (int)result->domain, tiles->partial[o],
                          (int)result->view.type, result->view.data);
    }
}

static void begin_loop(tt_tiles *tiles)
{
    const tt_chain *chain = tiles->chain;
    const tt_operand *live = tt_chain_find(chain, TT_LIVE);
    const int64_t capacity = chain->shape.axis[0].extent;
    memcpy(tiles->loop, chain->loop, sizeof tiles->loop);
    memset(tiles->at, 0, sizeof tiles->at);
    if (live)
        tiles->loop[chain->live_slot] =
            chain->loop[chain->live_slot] / tt_max(capacity, 1) *
            tt_cpu_live_count(tiles->fault, live->site, live->view.data, capacity);
    for (int a = 0; a < TUTTI_MAX_AXES; a++)
        if (tiles->loop[a] == 0 || tt_view_count(&chain->shape) == 0)
            tiles->loop[0] = 0;
    tt_tiles_begin(tiles);
}

/* A slice is whole tiles, of one row or of several whole rows. */
bool tt_tiles_run_slice(tt_tiles *tiles, bool first)
{
    enum { SLICE = 1 << 15 };
    const tt_chain *chain = tiles->chain;
    int64_t *at = tiles->at, *loop = tiles->loop;
    if (first)
        begin_loop(tiles);
    if (at[0] < loop[0]) {
        const int64_t columns =
                          loop[INNER] <= SLICE ? loop[INNER] : tt_round_up(SLICE, tiles->width),
                      rows = tt_round_up(tt_divide_up(SLICE, loop[INNER]), tiles->rows);
        const int64_t size[TUTTI_MAX_AXES] = {1, 1, tt_min(rows, loop[ROW] - at[ROW]),
                                              tt_min(columns, loop[INNER] - at[INNER])};
        char *corners[TT_MAX_OPERANDS];
        for (size_t o = 0; o < chain->operands.count; o++) {
            const int64_t *step = chain->operands.at[o].step;
            corners[o] = tt_advance(chain->operands.at[o].view.data,
                                    at[0] * step[0] + at[1] * step[1] + at[ROW] * step[ROW] +
                                        at[INNER] * step[INNER]);
        }
        tt_tiles_run_plane(tiles, corners, size[ROW], size[INNER]);
        for (int a = INNER; (at[a] += size[a]) == loop[a] && a > 0; a--)
            at[a] = 0;
    }
    if (at[0] == loop[0])
        tt_tiles_end(tiles);
    return at[0] < loop[0];
}
