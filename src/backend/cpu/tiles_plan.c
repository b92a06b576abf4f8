/* Decides, once, where each of a chain's values lives while a tile is computed. */
#include "backend/cpu/tiles.h"

enum { SHORT_ROW = TT_TILE / 4 };

/* Whether a tile of an operand can be used as the array of a cell. */
static bool is_plain(const tt_tiles *tiles, const tt_operand *operand, const tt_cell *cell)
{
    const int64_t size = tt_size_of(operand->view.type);
    return tiles->rows == 1 && tt_size_of(cell->type) == size && operand->step[TT_INNER] == size;
}

/* Whether the chain both reads and writes an operand's bytes, perhaps under two types. */
static bool is_updated(const tt_chain *chain, const tt_operand *operand)
{
    bool read = false, written = false;
    TT_EACH (other, &chain->operands)
        if (other->role == TT_ELEMENTS && other->view.data == operand->view.data) {
            read |= other->read;
            written |= tt_operand_written(other);
        }
    return read && written;
}

static void note_use(tt_cell *cell, int32_t reader, bool uniform)
{
    cell->last_use = reader;
    cell->spread |= cell->uniform && !uniform;
}

static void find_last_uses(tt_tiles *tiles)
{
    tt_cell *cells = tiles->cells.at;
    for (size_t n = 1; n < tiles->cells.count; n++)
        for (int k = 0; k < TT_CELL_ARGUMENTS && cells[n].readers; k++)
            note_use(&cells[cells[n].arg[k]], (int32_t)n, cells[n].uniform);
    TT_EACH (sink, &tiles->sinks) {
        const tt_operand *target = &tiles->chain->operands.at[sink - tiles->sinks.at];
        const tt_cell *value = &cells[sink->value[0]];
        sink->fills = target->role == TT_ELEMENTS && value->uniform && !sink->condition &&
                      target->step[TT_INNER] == tt_size_of(value->type);
        note_use(&cells[sink->value[0]], INT32_MAX, sink->fills);
        note_use(&cells[sink->value[1]], INT32_MAX, false);
        note_use(&cells[sink->condition], INT32_MAX, false);
    }
    cells->last_use = cells->readers = 0;
}

/* Whether some load from `operand`'s memory is still wanted after cell n. */
static bool wanted_after(const tt_tiles *tiles, const tt_operand *operand, tt_ref n)
{
    TT_EACH (cell, &tiles->cells)
        if (cell->code == TT_NODE_LOAD && cell->last_use > n &&
            tiles->chain->operands.at[cell->node->operand].view.data == operand->view.data)
            return true;
    return false;
}

/* Bins take one value at a time anyway, and so can follow any stride. */
static bool goes_to_bins(const tt_tiles *tiles, const tt_cell *load)
{
    const tt_operand *operands = tiles->chain->operands.at;
    if (tiles->rows > 1 || load->readers > 1 || load->uniform || load->split ||
        operands[load->node->operand].view.type != load->type)
        return false;
    TT_EACH_BIT (o, tiles->reduced)
        for (int k = 0; k < 2; k++)
            if (operands[o].role == TT_BINS && operands[o].fold != TT_FOLD_EXACT_SUM &&
                &tiles->cells.at[tiles->sinks.at[o].value[k]] == load)
                return true;
    return false;
}

/* Saves the copies into and out of rooms, wherever no value is overwritten too early. */
static void skip_copies(tt_tiles *tiles)
{
    const tt_chain *chain = tiles->chain;
    TT_EACH (cell, &tiles->cells) {
        if (cell->code != TT_NODE_LOAD || !cell->readers)
            continue;
        const tt_operand *source = &chain->operands.at[cell->node->operand];
        cell->in_place = (is_plain(tiles, source, cell) || goes_to_bins(tiles, cell)) &&
                         (cell->last_use < INT32_MAX || !is_updated(chain, source));
        tiles->loads_uniform |= cell->uniform;
    }
    TT_EACH_BIT (o, tiles->stored) {
        const tt_operand *operand = &chain->operands.at[o];
        const tt_ref n = tiles->sinks.at[o].value[0];
        tt_cell *cell = &tiles->cells.at[n];
        /* The loops of these may not have their output among their inputs. */
        const bool picky =
            cell->code == TT_NODE_SAMPLE || (cell->code == TT_NODE_RANDOM && !cell->by_blocks);
        if (operand->condition || !is_plain(tiles, operand, cell) || cell->uniform ||
            cell->target || cell->in_place || cell->split ||
            (picky && is_updated(chain, operand)) || wanted_after(tiles, operand, n))
            continue;
        cell->target = (uint8_t)(o + 1);
        tiles->stored &= ~(UINT64_C(1) << o);
    }
}

static bool needs_room(const tt_cell *cell)
{
    return cell->last_use && !cell->in_place && !cell->split && !cell->target;
}

/* Numbers the rooms, and returns how many there are. One is free again after the last cell that
 * reads it. Uniform values are computed once, so theirs never are. */
static size_t assign_rooms(tt_tiles *tiles)
{
    tt_cell *cells = tiles->cells.at;
    tt_ref *vacant = tiles->varying.at;
    size_t rooms = 0, vacancies = 0;
    for (size_t n = 1; n < tiles->cells.count; n++) {
        if (needs_room(&cells[n]))
            cells[n].room_number =
                vacancies && !cells[n].uniform ? vacant[--vacancies] : (tt_ref)rooms++;
        for (int k = 0; k < TT_CELL_ARGUMENTS && cells[n].readers; k++) {
            const tt_cell *argument = &cells[cells[n].arg[k]];
            bool frees =
                !argument->uniform && needs_room(argument) && (size_t)argument->last_use == n;
            for (int earlier = 0; earlier < k; earlier++)
                frees &= cells[n].arg[earlier] != cells[n].arg[k];
            if (frees)
                vacant[vacancies++] = argument->room_number;
        }
    }
    return rooms;
}

/* Each pass over a tile reads memory in a burst, and nothing during the other passes. The processor
 * fetches only a short way ahead by itself, so arrays that come from far get tiles no longer than
 * that. */
static int64_t width_to_stream(const tt_chain *chain)
{
    enum { LEAST = 128 };
    int64_t span = 0, longest = 1;
    TT_EACH (operand, &chain->operands)
        if (operand->role == TT_ELEMENTS) {
            const int64_t step = tt_min(llabs(operand->step[TT_INNER]), TT_CACHE_LINE);
            span += step * chain->loop[TT_INNER];
            longest = tt_max(longest, step);
        }
    return span <= 4 * TT_MIB ? INT64_MAX
                              : tt_round_up((span <= 16 * TT_MIB ? 2048 : 512) / longest, LEAST);
}

/* A long row gets as wide a tile as stays in L1, and one that is gone over just once, a wider one.
 * The loops of fills and of exact sums keep a tile on the stack, and so take none wider than
 * TT_TILE. */
static int64_t fit_width(const tt_tiles *tiles, int64_t room_bytes)
{
    enum { L1_BYTES = 28 << 10, LEAST = 256, LONGEST = 1 << 17 };
    const tt_chain *chain = tiles->chain;
    const int64_t passes = (int64_t)tiles->varying.count + (int64_t)tiles->records.count +
                           __builtin_popcountll(tiles->reduced | tiles->stored);
    int64_t bytes = room_bytes, most = tiles->reduced ? TT_WIDEST_TILE : LONGEST;
    TT_EACH (cell, &tiles->cells)
        most = cell->readers && tt_node_draws(cell->node) ? TT_TILE : most;
    TT_EACH (operand, &chain->operands) {
        if (operand->role == TT_ELEMENTS && passes > 1)
            bytes += tt_min(llabs(operand->step[TT_INNER]), tt_size_of(operand->view.type));
        most = operand->fold == TT_FOLD_EXACT_SUM ? TT_TILE : most;
    }
    const int64_t width = bytes ? tt_clamp(L1_BYTES / bytes, LEAST, most) : most;
    /* Fills and exact sums are bound by arithmetic, and records are fetched ahead anyway. */
    const bool streams = passes > 1 && most > TT_TILE && !tiles->records.count;
    return tt_min(streams ? width_to_stream(chain) : INT64_MAX,
                  tt_min(chain->loop[TT_INNER], width / LEAST * LEAST));
}

static tutti_status provide_rooms(tt_tiles *tiles)
{
    TT_TRY(tt_reserve(&tiles->varying, tiles->cells.count));
    size_t next = assign_rooms(tiles), rooms = next, single = 0;
    int64_t size = 1;
    tiles->varying.count = 0;
    TT_EACH (cell, &tiles->cells) {
        if (cell->last_use && !cell->in_place && !cell->split && !cell->uniform)
            tiles->varying.at[tiles->varying.count++] = (tt_ref)(cell - tiles->cells.at);
        if (cell->last_use && !cell->in_place && !cell->target && (!cell->uniform || cell->spread))
            size = tt_max(size, tt_size_of(cell->type));
        single += cell->last_use && cell->uniform && !cell->spread;
    }
    TT_EACH (record, &tiles->records)
        rooms += record->loads ? (size_t)record->fields : 0;
    if (tiles->width == TT_TILE)
        tiles->width = fit_width(tiles, (int64_t)(rooms - single) * size);
    /* The spare line keeps rooms out of each other's cache sets. */
    const size_t each =
        (size_t)tt_round_up(tiles->rows * tiles->width * size, TT_CACHE_LINE) + TT_CACHE_LINE;
    TT_TRY(tt_reserve(&tiles->memory, rooms * each + TT_CACHE_LINE));
    char *first = tiles->memory.at + (-(uintptr_t)tiles->memory.at % TT_CACHE_LINE);
    tiles->placed.count = 0;
    TT_EACH (cell, &tiles->cells) {
        if (needs_room(cell))
            cell->values = cell->room = first + cell->room_number * each;
        if (cell->in_place || cell->target)
            TT_TRY(tt_push(
                &tiles->placed,
                (tt_placed){&cell->values, cell->target ? cell->target - 1 : cell->node->operand}));
    }
    TT_EACH (record, &tiles->records)
        for (int field = 0; field < record->fields && record->loads; field++) {
            record->room[field] = first + next++ * each;
            if (record->loaded[field])
                tiles->cells.at[record->loaded[field]].values = record->room[field];
        }
    return TUTTI_OK;
}

/* A slice is whole tiles, of one row or of several whole rows. */
static void plan_slices(tt_tiles *tiles)
{
    enum { SLICE = 1 << 15 };
    const int64_t *loop = tiles->chain->loop;
    tiles->empty = !tt_view_count(&tiles->chain->shape) || !loop[0] || !loop[1] || !loop[TT_ROW] ||
                   !loop[TT_INNER];
    tiles->live = tt_chain_find(tiles->chain, TT_LIVE);
    tiles->slice_columns = tt_round_up(SLICE, tiles->width);
    tiles->slice_rows = tt_round_up(tt_divide_up(SLICE, tt_max(loop[TT_INNER], 1)), tiles->rows);
}

tutti_status tt_tiles_prepare(tt_tiles *tiles, tt_cpu *cpu, const tt_chain *chain)
{
    tiles->loops = cpu->loops.chain;
    tiles->chain = chain;
    tiles->fault = &cpu->fault;
    tiles->width = tt_clamp(chain->loop[TT_INNER], 1, TT_TILE);
    tiles->rows =
        tiles->width < SHORT_ROW ? tt_clamp(chain->loop[TT_ROW], 1, TT_TILE / tiles->width) : 1;
    tiles->settled = tiles->loads_uniform = false;
    tiles->stored = 0;
    for (size_t o = 0; o < chain->operands.count; o++)
        if (chain->operands.at[o].role == TT_ELEMENTS && tt_operand_written(&chain->operands.at[o]))
            tiles->stored |= UINT64_C(1) << o;

    TT_TRY(tt_cells_make(tiles));
    find_last_uses(tiles);
    TT_TRY(tt_reductions_plan(tiles));
    TT_TRY(tt_records_find(tiles));
    skip_copies(tiles);
    TT_TRY(provide_rooms(tiles));
    plan_slices(tiles);
    return TUTTI_OK;
}

void tt_tiles_free(tt_tiles *tiles)
{
    free(tiles->cells.at);
    free(tiles->varying.at);
    free(tiles->memory.at);
    free(tiles->records.at);
    free(tiles->sums.at);
    free(tiles->sinks.at);
    free(tiles->placed.at);
}
