/* Computes a chain tile by tile. */
#include "backend/cpu/tiles.h"

#include <string.h>

typedef struct {
    tt_tiles *tiles;
    const tt_operand *operands;
    tt_cell *cells;
    int64_t rows, width;
    char *const *corner; /* each operand's first element in this tile */
} tile;

static char *row_of(const tile *t, int operand, int64_t row)
{
    return tt_advance(t->corner[operand], row * t->operands[operand].step[TT_ROW]);
}

/* The tile as one row, if an operand's rows follow each other. */
static tile along(const tile *t, size_t operand)
{
    const int64_t *step = t->operands[operand].step;
    tile joined = *t;
    if (step[TT_ROW] == t->width * step[TT_INNER]) {
        joined.width *= joined.rows;
        joined.rows = 1;
    }
    return joined;
}

/* Very short rows are quicker a column at a time. */
static bool goes_by_columns(const tile *t)
{
    return t->rows > 4 * t->width;
}

static int64_t part_offset(const tt_operand *operand, int part)
{
    return part * tt_size_of(operand->view.type) / 2;
}

static void load(const tile *whole, const tt_cell *cell, char *out)
{
    const tt_node *node = cell->node;
    const tile t = along(whole, node->operand);
    const tt_operand *source = &t.operands[node->operand];
    const tutti_type stored = tt_part_type(source->view.type, node->part);
    const int64_t size = tt_size_of(cell->type), *step = source->step, row_bytes = t.width * size,
                  rows = step[TT_ROW] ? t.rows : 1;
    const bool raw = tt_parts_of(cell->type) == 2 || size == tt_size_of(stored);
    const char *from = t.corner[node->operand] + part_offset(source, node->part);
    if (raw && rows > 1 && goes_by_columns(&t)) {
        for (int64_t column = 0; column < t.width; column++)
            tt_cpu_copy_run(out + column * size, row_bytes, from + column * step[TT_INNER],
                            step[TT_ROW], size, rows);
        return;
    }
    for (int64_t row = 0; row < rows; row++)
        if (raw && (size != tt_size_of(stored) || size < 4 || step[TT_INNER] > 2 * size))
            tt_cpu_copy_run(out + row * row_bytes, size, from + row * step[TT_ROW], step[TT_INNER],
                            size, t.width);
        else
            t.tiles->loops->load[stored](out + row * row_bytes, from + row * step[TT_ROW],
                                         step[TT_INNER], t.width);
    for (int64_t done = rows; done < t.rows; done *= 2)
        memcpy(out + done * row_bytes, out, (size_t)(tt_min(done, t.rows - done) * row_bytes));
}

static void count_up(const tile *whole, const tt_node *node, int64_t *out)
{
    const tile t = along(whole, node->operand);
    for (int64_t row = 0; row < t.rows; row++)
        t.tiles->loops->count_up(out + row * t.width, (intptr_t)row_of(&t, node->operand, row),
                                 t.operands[node->operand].step[TT_INNER], t.width);
}

static void look_up(const tile *t, const tt_cell *cell, char *out)
{
    const tt_chain_loops *loops = t->tiles->loops;
    const tt_operand *table = &t->operands[cell->node->operand];
    const tutti_axis axis = table->view.axis[0];
    const char *elements = tt_advance(table->view.data, part_offset(table, cell->node->part));
    const tt_cell *indices = &t->cells[cell->arg[0]];
    const int32_t *wanted = t->cells[cell->arg[1]].values;
    const int64_t *live = t->cells[cell->arg[2]].values, length = live ? *live : axis.extent,
                  size = tt_size_of(cell->type);
    const bool rounds = table->view.type == TUTTI_ACCUMULATOR;
    if (!rounds && loops->gather[__builtin_ctzll((uint64_t)size)][indices->type == TUTTI_I64](
                       out, elements, axis.stride, length, indices->values, t->rows * t->width))
        return;
    for (int64_t i = 0; i < t->rows * t->width; i++, out += size) {
        const int64_t index = tt_cell_index(indices, i);
        if ((uint64_t)index >= (uint64_t)length) {
            if (!wanted || wanted[i])
                tt_cpu_fault(t->tiles->fault, TT_FAULT_LOOKUP, table->site, index, length);
            memset(out, 0, (size_t)size);
        } else if (rounds) {
            loops->load[TUTTI_ACCUMULATOR](out, elements + index * axis.stride, 0, 1);
        } else {
            tt_cpu_copy_run(out, 0, elements + index * axis.stride, 0, size, 1);
        }
    }
}

/* `twin` is where the imaginary parts go, or NULL. */
static void random_by_blocks(const tile *whole, const tt_node *node, char *out, char *twin)
{
    const int positions = whole->tiles->chain->nodes.at[node->arg[0]].operand;
    const tile joined = along(whole, (size_t)positions), *t = &joined;
    const tt_chain_loops *loops = t->tiles->loops;
    const int64_t size = tt_size_of(node->type), each = size == 4 ? 4 : 2;
    const uint64_t seed = t->tiles->scalar[node->scalar].u64,
                   draw = t->tiles->scalar[node->scalar + 1].u64;
    _Alignas(TT_CACHE_LINE) char made[(2 * TT_TILE + 4) * sizeof(tt_word)];
    for (int64_t row = 0; row < t->rows; row++) {
        const int64_t position = (intptr_t)row_of(t, positions, row);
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

/* Whether the next cell is the imaginary part of a random value, and so is made along with it. */
static bool has_twin(const tile *t, const tt_cell *cell)
{
    return cell + 1 < t->cells + t->tiles->cells.count && cell->by_blocks && cell->readers &&
           cell[1].by_blocks && cell[1].readers && cell->node->part == 0 &&
           cell[1].node->part == 1 && cell[1].node->scalar == cell->node->scalar;
}

static void make_random(const tile *t, const tt_cell *cell, char *out)
{
    const tt_node *node = cell->node;
    const tt_word *key = &t->tiles->scalar[node->scalar];
    if (!cell->by_blocks)
        t->tiles->loops->picks[node->detail](out, key[0].u64, key[1].u64,
                                             t->cells[*cell->arg].values, node->part, node->parts,
                                             t->rows * t->width);
    else if (has_twin(t, cell))
        random_by_blocks(t, node, out, (char *)cell[1].values);
    else if (!has_twin(t, cell - 1))
        random_by_blocks(t, node, out, NULL);
}

static void evaluate(const tile *t, const tt_cell *cell)
{
    const tt_node *node = cell->node;
    const tt_chain_loops *loops = t->tiles->loops;
    const tt_word *scalar = &t->tiles->scalar[node->scalar];
    const int64_t count = t->rows * t->width;
    const void *a = t->cells[cell->arg[0]].values, *b = t->cells[cell->arg[1]].values,
               *c = t->cells[cell->arg[2]].values;
    char *out = (char *)cell->values;
    switch (cell->code) {
    case TT_NODE_CONSTANT: memcpy(out, &node->constant, sizeof(tt_word)); break;
    case TT_NODE_SCALAR: memcpy(out, scalar, sizeof(tt_word)); break;
    case TT_NODE_LOAD: load(t, cell, out); break;
    case TT_NODE_LOOKUP: look_up(t, cell, out); break;
    case TT_NODE_RANDOM: make_random(t, cell, out); break;
    case TT_NODE_SAMPLE:
        loops->sample[node->detail](out, scalar[0].u64, scalar[1].u64, a, b, c, count);
        break;
    case TT_NODE_INDEX: count_up(t, node, (int64_t *)out); break;
    case TT_CELL_WIDEN: loops->load[cell->stored](out, a, tt_size_of(cell->stored), count); break;
    case TT_CELL_NARROW:
        loops->store[cell->type](out, tt_size_of(cell->type), a, NULL, count);
        break;
    case TT_CELL_FUSED: cell->fused(out, a, b, c, t->cells[cell->arg[3]].values, count); break;
    default: cell->loop(out, a, b, c, count);
    }
}

/* A uniform value, repeated to fill a word. */
static uint64_t repeated(const tt_cell *cell)
{
    tt_word word;
    memcpy(&word, cell->values, sizeof word);
    switch (tt_size_of(cell->type)) {
    case 1: return *(const uint8_t *)cell->values * UINT64_C(0x0101010101010101);
    case 2: return *(const uint16_t *)cell->values * UINT64_C(0x0001000100010001);
    case 4: return word.u32 * UINT64_C(0x0000000100000001);
    default: return word.u64;
    }
}

static void fill(const tt_tiles *tiles, char *to, const tt_cell *cell, int64_t count)
{
    const uint64_t word = repeated(cell);
    const int64_t bytes = count * tt_size_of(cell->type);
    if (word >> 8 == word << 8 >> 8)
        memset(to, (unsigned char)word, (size_t)bytes);
    else
        tiles->loops->repeat(to, word, bytes);
}

static void store(const tile *whole, size_t o)
{
    const tile joined = along(whole, o), *t = &joined;
    const tt_operand *target = &t->operands[o];
    const tt_sink *sink = &t->tiles->sinks.at[o];
    const int32_t *mask = t->cells[sink->condition].values;
    const int64_t step = target->step[TT_INNER];
    for (int part = 0; part < 2 && sink->value[part]; part++) {
        const tt_cell *cell = &t->cells[sink->value[part]];
        const int64_t size = tt_size_of(cell->type);
        const bool by_columns = !mask && !sink->fills && goes_by_columns(t);
        for (int64_t column = 0; by_columns && column < t->width; column++)
            tt_cpu_copy_run(t->corner[o] + part_offset(target, part) + column * step,
                            target->step[TT_ROW], tt_advance(cell->values, column * size),
                            t->width * size, size, t->rows);
        for (int64_t row = 0, first = 0; !by_columns && row < t->rows; row++, first += t->width) {
            char *to = row_of(t, (int)o, row) + part_offset(target, part);
            const char *from = tt_advance(cell->values, first * size);
            if (mask)
                t->tiles->loops->store[tt_part_type(target->view.type, part)](
                    to, step, from, mask + first, t->width);
            else if (sink->fills)
                fill(t->tiles, to, cell, t->width);
            else
                tt_cpu_copy_run(to, step, from, size, size, t->width);
        }
    }
}

/* Records come in one burst, so between cells the next tile's are fetched, a share each time. */
static void compute_from_records(const tile *t, bool ends_row)
{
    const tt_tiles *tiles = t->tiles;
    const int64_t share = t->width / tt_max((int64_t)tiles->varying.count, 1) + 1;
    int64_t next = t->width;
    TT_EACH (record, &tiles->records) {
        const tile own = along(t, (size_t)record->first);
        for (int64_t row = 0; row < own.rows && record->loads; row++)
            tt_record_load(tiles, record, row_of(t, record->first, row), row * own.width, own.width,
                           ends_row);
    }
    TT_EACH (n, &tiles->varying) {
        TT_EACH (record, &tiles->records) {
            const int64_t step = t->operands[record->first].step[TT_INNER];
            for (int64_t byte = next * step; !ends_row && byte < (next + share) * step;
                 byte += TT_CACHE_LINE)
                __builtin_prefetch(tt_advance(t->corner[record->first], byte), 0, 2);
        }
        next += share;
        evaluate(t, &t->cells[*n]);
    }
}

/* Reductions go before stores, which may overwrite loads that were left in place. */
static void run_tile(const tile *t, bool ends_row)
{
    tt_tiles *tiles = t->tiles;
    TT_EACH (placed, &tiles->placed)
        *placed->values = t->corner[placed->operand];
    if (tiles->records.count)
        compute_from_records(t, ends_row);
    else
        TT_EACH (n, &tiles->varying)
            evaluate(t, &t->cells[*n]);
    if (tiles->reduced)
        tt_reductions_add(tiles, t->corner, t->rows, t->width);
    TT_EACH_BIT (o, tiles->stored)
        store(t, o);
    TT_EACH (record, &tiles->records) {
        const tile own = along(t, (size_t)record->first);
        for (int64_t row = 0; row < own.rows && record->stores; row++)
            tt_record_store(tiles, record, row_of(t, record->first, row), row * own.width,
                            own.width);
    }
}

static tile tile_of(tt_tiles *tiles, char *const *corners, int64_t rows, int64_t width)
{
    return (tile){tiles, tiles->chain->operands.at, tiles->cells.at, rows, width, corners};
}

void tt_tiles_run_plane(tt_tiles *tiles, char *const *corners, int64_t rows, int64_t columns)
{
    const size_t operands = tiles->chain->operands.count;
    char *corner[TT_MAX_OPERANDS];
    tile t = tile_of(tiles, corner, 0, 0);
    for (int64_t row = 0; row < rows; row += tiles->rows) {
        t.rows = tt_min(tiles->rows, rows - row);
        for (int64_t column = 0; column < columns; column += tiles->width) {
            t.width = tt_min(tiles->width, columns - column);
            for (size_t o = 0; o < operands; o++)
                corner[o] = tt_advance(corners[o], row * t.operands[o].step[TT_ROW] +
                                                       column * t.operands[o].step[TT_INNER]);
            run_tile(&t, column + t.width == columns);
        }
    }
}

static void find_origins(const tt_chain *chain, char **corners)
{
    for (size_t o = 0; o < chain->operands.count; o++)
        corners[o] = chain->operands.at[o].view.data;
}

static void settle_uniforms(tt_tiles *tiles)
{
    char *corners[TT_MAX_OPERANDS];
    const tile t = tile_of(tiles, corners, 1, 1);
    find_origins(tiles->chain, corners);
    TT_EACH (cell, &tiles->cells) {
        if (!cell->uniform || !cell->readers)
            continue;
        evaluate(&t, cell);
        if (cell->spread)
            tiles->loops->repeat(cell->room, repeated(cell),
                                 tiles->rows * tiles->width * tt_size_of(cell->type));
    }
    tiles->settled = !tiles->loads_uniform;
}

void tt_tiles_begin(tt_tiles *tiles)
{
    const tt_chain *chain = tiles->chain;
    for (size_t s = 0; s < chain->scalars.count; s++) {
        const tt_word value = tt_scalar_value(&chain->scalars.at[s]);
        if (tiles->settled && chain->scalars.at[s].kind != TT_SCALAR_DRAW)
            tiles->settled = value.u64 == tiles->scalar[s].u64;
        tiles->scalar[s] = value;
    }
    if (!tiles->settled && !tiles->empty)
        settle_uniforms(tiles);
    if (tiles->reduced)
        tt_reductions_begin(tiles);
}

static void begin_loop(tt_tiles *tiles)
{
    const tt_chain *chain = tiles->chain;
    memcpy(tiles->loop, chain->loop, sizeof tiles->loop);
    memset(tiles->at, 0, sizeof tiles->at);
    if (tiles->live) {
        const int64_t capacity = chain->shape.axis[0].extent;
        tiles->loop[chain->live_slot] =
            chain->loop[chain->live_slot] / tt_max(capacity, 1) *
            tt_cpu_live_count(tiles->fault, tiles->live->site, tiles->live->view.data, capacity);
    }
    if (tiles->empty || (tiles->live && !tiles->loop[chain->live_slot]))
        tiles->loop[0] = 0;
}

static bool is_one_tile(const tt_tiles *tiles)
{
    const int64_t *loop = tiles->chain->loop;
    return !tiles->live && !tiles->empty && loop[0] == 1 && loop[1] == 1 &&
           loop[TT_ROW] == tiles->rows && loop[TT_INNER] == tiles->width;
}

static bool run_next_slice(tt_tiles *tiles, char **corners)
{
    const tt_chain *chain = tiles->chain;
    int64_t *at = tiles->at, *loop = tiles->loop;
    if (at[0] == loop[0])
        return false;
    const int64_t size[TUTTI_MAX_AXES] = {
        1, 1, tt_min(tiles->slice_rows, loop[TT_ROW] - at[TT_ROW]),
        tt_min(tiles->slice_columns, loop[TT_INNER] - at[TT_INNER])};
    for (size_t o = 0; o < chain->operands.count; o++) {
        const int64_t *step = chain->operands.at[o].step;
        corners[o] = tt_advance(chain->operands.at[o].view.data, at[0] * step[0] + at[1] * step[1] +
                                                                     at[TT_ROW] * step[TT_ROW] +
                                                                     at[TT_INNER] * step[TT_INNER]);
    }
    tt_tiles_run_plane(tiles, corners, size[TT_ROW], size[TT_INNER]);
    for (int a = TT_INNER; (at[a] += size[a]) == loop[a] && a > 0; a--)
        at[a] = 0;
    return at[0] < loop[0];
}

bool tt_tiles_run_slice(tt_tiles *tiles, bool first)
{
    char *corners[TT_MAX_OPERANDS];
    if (first)
        tt_tiles_begin(tiles);
    if (is_one_tile(tiles)) {
        const tile t = tile_of(tiles, corners, tiles->rows, tiles->width);
        find_origins(tiles->chain, corners);
        run_tile(&t, true);
    } else {
        if (first)
            begin_loop(tiles);
        if (run_next_slice(tiles, corners))
            return true;
    }
    if (tiles->reduced)
        tt_tiles_end(tiles);
    return false;
}
