/* Decides, once, where each of a chain's values lives while a tile is computed. */
#include "backend/cpu/tiles.h"

#include <string.h>

enum { INNER = TUTTI_MAX_AXES - 1, SHORT_ROW = TT_TILE / 4 };

/* Whether a tile of an operand can be used as an array of values. */
static bool is_plain(const tt_tiles *tiles, const tt_operand *operand)
{
    const tutti_type type = operand->view.type;
    return tiles->rows == 1 && tt_types[type].value == type &&
           operand->step[INNER] == tt_size_of(type);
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

static void find_last_uses(tt_tiles *tiles)
{
    const tt_chain *chain = tiles->chain;
    tt_cell *cells = tiles->cells.at;
    for (size_t n = 1; n < chain->nodes.count; n++) {
        const tt_node *node = &chain->nodes.at[n], *first = &chain->nodes.at[node->arg[0]];
        cells[n].by_blocks = node->code == TT_NODE_RANDOM && first->code == TT_NODE_INDEX &&
                             chain->operands.at[first->operand].step[INNER] == 1;
        for (int k = 0; k < 3 && !cells[n].by_blocks; k++)
            cells[node->arg[k]].last_use = (int32_t)n;
    }
    TT_EACH (operand, &chain->operands)
        cells[operand->value[0]].last_use = cells[operand->value[1]].last_use =
            cells[operand->condition].last_use = TT_MAX_NODES;
}

static tt_map_loop *loop_of(const tt_tiles *tiles, const tt_node *node)
{
    const tutti_type argument = tt_chain_type(tiles->chain, node->arg[0]);
    switch (node->code) {
    case TT_NODE_CAST: return tiles->loops->cast[node->type][argument];
    case TT_NODE_ROUND: return tiles->loops->round[node->detail];
    case TT_NODE_SELECT: return tiles->loops->select[node->type];
    case TT_NODE_CALL: return tiles->loops->call[node->detail][argument];
    default: return NULL;
    }
}

/* Whether some load that is left in `operand`'s memory is still wanted after node n. */
static bool wanted_after(const tt_tiles *tiles, const tt_operand *operand, size_t n)
{
    const tt_chain *chain = tiles->chain;
    for (size_t load = 1; load < chain->nodes.count; load++) {
        const tt_node *node = &chain->nodes.at[load];
        if (node->code == TT_NODE_LOAD && (size_t)tiles->cells.at[load].last_use > n &&
            chain->operands.at[node->operand].view.data == operand->view.data)
            return true;
    }
    return false;
}

/* Saves the copies into and out of rooms, wherever no value is overwritten too early. */
static void skip_copies(tt_tiles *tiles)
{
    const tt_chain *chain = tiles->chain;
    for (size_t n = 1; n < chain->nodes.count; n++) {
        const tt_node *node = &chain->nodes.at[n];
        tt_cell *cell = &tiles->cells.at[n];
        cell->loop = loop_of(tiles, node);
        if (node->code != TT_NODE_LOAD)
            continue;
        const tt_operand *source = &chain->operands.at[node->operand];
        cell->in_place = is_plain(tiles, source) &&
                         (cell->last_use < TT_MAX_NODES || !is_updated(chain, source));
    }
    TT_EACH (operand, &chain->operands) {
        const tt_ref n = operand->value[0];
        tt_cell *cell = &tiles->cells.at[n];
        if (operand->role == TT_ELEMENTS && !operand->condition && is_plain(tiles, operand) &&
            (cell->loop || cell->by_blocks) && !chain->nodes.at[n].uniform && !cell->target &&
            !wanted_after(tiles, operand, n))
            cell->target = (int16_t)(operand - chain->operands.at + 1);
    }
}

static bool needs_room(const tt_cell *cell)
{
    return cell->last_use && !cell->in_place && !cell->split && !cell->target;
}

/* Numbers the rooms in `room`, and returns how many there are. One is free again after the last
 * node that reads it. Uniform values are computed once, so theirs never are. */
static size_t assign_rooms(const tt_tiles *tiles, tt_ref room[TT_MAX_NODES])
{
    const tt_chain *chain = tiles->chain;
    tt_ref vacant[TT_MAX_NODES];
    size_t rooms = 0, vacancies = 0;
    for (size_t n = 1; n < chain->nodes.count; n++) {
        const tt_node *node = &chain->nodes.at[n];
        room[n] = 0;
        if (needs_room(&tiles->cells.at[n]))
            room[n] = vacancies && !node->uniform ? vacant[--vacancies] : (tt_ref)rooms++;
        for (int k = 0; k < 3; k++) {
            const tt_ref argument = node->arg[k];
            const bool repeated =
                (k > 0 && argument == node->arg[0]) || (k > 1 && argument == node->arg[1]);
            if (argument && argument < n && !repeated && !chain->nodes.at[argument].uniform &&
                needs_room(&tiles->cells.at[argument]) &&
                (size_t)tiles->cells.at[argument].last_use == n)
                vacant[vacancies++] = room[argument];
        }
    }
    return rooms;
}

/* A long row gets as wide a tile as stays in L1. The loops of fills and of exact sums keep a tile
 * on the stack, and so take none wider than TT_TILE. Bins are slow enough for the processor to
 * fetch the whole of a next, narrow tile meanwhile. */
static int64_t fit_width(const tt_tiles *tiles, size_t rooms)
{
    enum { L1_BYTES = 32 << 10, LEAST = 256, MOST = 4096 };
    const tt_chain *chain = tiles->chain;
    int64_t bytes = 1, value_bytes = 4, most = MOST;
    TT_EACH (node, &chain->nodes) {
        value_bytes = node->uniform ? value_bytes : tt_max(value_bytes, tt_size_of(node->type));
        most = node->code == TT_NODE_RANDOM || node->code == TT_NODE_SAMPLE ? TT_TILE : most;
    }
    TT_EACH (operand, &chain->operands) {
        bytes += operand->role == TT_ELEMENTS && operand->step[INNER]
                     ? tt_size_of(operand->view.type)
                     : 0;
        most = tt_min(most, operand->role == TT_BINS             ? LEAST
                            : operand->fold == TT_FOLD_EXACT_SUM ? TT_TILE
                                                                 : MOST);
    }
    const int64_t width = tt_clamp(L1_BYTES / (bytes + (int64_t)rooms * value_bytes), LEAST, most);
    return tt_min(chain->loop[INNER], width / LEAST * LEAST);
}

static tutti_status provide_rooms(tt_tiles *tiles)
{
    const tt_chain *chain = tiles->chain;
    tt_ref room[TT_MAX_NODES];
    size_t next = assign_rooms(tiles, room), rooms = next;
    TT_EACH (record, &tiles->records)
        rooms += record->loads ? (size_t)record->fields : 0;
    if (tiles->width == TT_TILE)
        tiles->width = fit_width(tiles, rooms);
    /* The spare line keeps rooms out of each other's cache sets. */
    const size_t each =
        (size_t)tt_round_up(tiles->rows * tiles->width * (int64_t)sizeof(tt_word), TT_CACHE_LINE) +
        TT_CACHE_LINE;
    TT_TRY(tt_reserve(&tiles->memory, rooms * each + TT_CACHE_LINE));
    char *first = tiles->memory.at + (-(uintptr_t)tiles->memory.at % TT_CACHE_LINE);
    tiles->varying.count = 0;
    for (size_t n = 1; n < chain->nodes.count; n++) {
        tt_cell *cell = &tiles->cells.at[n];
        if (needs_room(cell))
            /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): assigned above */
            cell->room = first + (size_t)room[n] * each;
        if (cell->last_use && !cell->split && !chain->nodes.at[n].uniform)
            tiles->varying.at[tiles->varying.count++] = (tt_ref)n;
    }
    TT_EACH (record, &tiles->records)
        for (int field = 0; field < record->fields && record->loads; field++) {
            record->room[field] = first + next++ * each;
            if (record->loaded[field])
                tiles->cells.at[record->loaded[field]].values = record->room[field];
        }
    return TUTTI_OK;
}

tutti_status tt_tiles_prepare(tt_tiles *tiles, tt_cpu *cpu, const tt_chain *chain)
{
    const size_t nodes = chain->nodes.count;
    tiles->loops = cpu->loops.chain;
    tiles->chain = chain;
    tiles->fault = &cpu->fault;
    tiles->width = tt_clamp(chain->loop[INNER], 1, TT_TILE);
    tiles->rows =
        tiles->width < SHORT_ROW ? tt_clamp(chain->loop[INNER - 1], 1, TT_TILE / tiles->width) : 1;

    size_t sums = 0;
    tiles->bins.count = 0;
    TT_EACH (operand, &chain->operands) {
        sums += operand->role == TT_RESULT && operand->fold == TT_FOLD_EXACT_SUM;
        tiles->bins.count += (size_t)tt_bins_words(operand);
    }
    TT_TRY(tt_reserve(&tiles->bins, tiles->bins.count + 1));
    TT_TRY(tt_reserve(&tiles->sums, sums));
    TT_TRY(tt_reserve(&tiles->cells, nodes));
    TT_TRY(tt_reserve(&tiles->varying, nodes));
    memset(tiles->cells.at, 0, nodes * sizeof *tiles->cells.at);
    find_last_uses(tiles);
    TT_TRY(tt_records_find(tiles));
    skip_copies(tiles);
    return provide_rooms(tiles);
}

void tt_tiles_free(tt_tiles *tiles)
{
    free(tiles->cells.at);
    free(tiles->varying.at);
    free(tiles->memory.at);
    free(tiles->records.at);
    free(tiles->sums.at);
    free(tiles->bins.at);
}
