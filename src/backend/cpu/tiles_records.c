/* Arrays of structs and of complex numbers. */
#include "backend/cpu/tiles.h"

#include <string.h>

/* The size of an operand's numbers, if they are stored as they are computed; else 0. */
static int field_size(const tt_operand *operand)
{
    const tutti_type type = operand->view.type, part = tt_part_type(type, 0);
    return operand->role == TT_ELEMENTS && tt_types[part].value == part ? (int)tt_size_of(part) : 0;
}

/* The field of a record at which an operand starts, or -1. */
static int field_of(const tt_record *record, const tt_operand *first, const tt_operand *operand)
{
    const int64_t offset = (intptr_t)operand->view.data - (intptr_t)first->view.data;
    return record->size && field_size(operand) == record->size && offset >= 0 &&
                   offset + tt_size_of(operand->view.type) <= first->step[TT_INNER] &&
                   memcmp(first->step, operand->step, sizeof first->step) == 0
               ? (int)(offset / record->size)
               : -1;
}

/* Returns a bit for each operand that has joined. */
static uint64_t gather_fields(tt_tiles *tiles, tt_record *record, uint64_t taken)
{
    const tt_chain *chain = tiles->chain;
    const tt_operand *operands = chain->operands.at;
    uint64_t members = 0, stores = 0;
    unsigned occupied = 0;
    int loaded = 0, stored = 0;
    for (size_t o = 0; o < chain->operands.count; o++) {
        const int field = field_of(record, &operands[record->first], &operands[o]),
                  parts = tt_parts_of(operands[o].view.type);
        if (field < 0 || taken >> o & 1 || occupied >> field & ((1U << parts) - 1))
            continue;
        occupied |= ((1U << parts) - 1) << field;
        members |= UINT64_C(1) << o;
        const tt_sink *sink = &tiles->sinks.at[o];
        for (int part = 0; part < parts && sink->value[parts - 1] && !sink->condition; part++) {
            record->stored[field + part] = sink->value[part];
            stores |= UINT64_C(1) << o;
            stored++;
        }
        TT_EACH (cell, &tiles->cells)
            if (cell->code == TT_NODE_LOAD && cell->node->operand == o && cell->readers &&
                tt_parts_of(cell->type) == 1) {
                record->loaded[field + cell->node->part] = (tt_ref)(cell - tiles->cells.at);
                loaded++;
            }
    }
    /* A few fields of many are quicker one by one. */
    record->loads = loaded > 1 && 3 * loaded >= record->fields;
    record->stores = stored > 1 && 3 * stored >= record->fields;
    tiles->stored &= record->stores ? ~stores : UINT64_MAX;
    for (int field = 0; field < record->fields && record->loads; field++)
        tiles->cells.at[record->loaded[field]].split = true;
    return members;
}

static int lowest_left(const tt_chain *chain, uint64_t taken)
{
    int lowest = -1;
    for (int o = 0; o < (int)chain->operands.count; o++)
        if (!(taken >> o & 1) &&
            (lowest < 0 || (uintptr_t)chain->operands.at[o].view.data <
                               (uintptr_t)chain->operands.at[lowest].view.data))
            lowest = o;
    return lowest;
}

/* Whether a tile has long enough runs of an operand. One whose rows are all the same is loaded
 * once. */
static bool has_long_runs(const tt_tiles *tiles, const int64_t *step)
{
    enum { SHORTEST_RUN = 16 };
    const bool joined = step[TT_ROW] == tiles->width * step[TT_INNER];
    return tiles->width * (joined ? tiles->rows : 1) >= SHORTEST_RUN &&
           (step[TT_ROW] || tiles->rows == 1);
}

tutti_status tt_records_find(tt_tiles *tiles)
{
    const tt_chain *chain = tiles->chain;
    uint64_t taken = 0;
    tiles->records.count = 0;
    for (size_t o = 0; o < chain->operands.count; o++) {
        const int64_t size = field_size(&chain->operands.at[o]),
                      step = chain->operands.at[o].step[TT_INNER];
        if (!size || step <= size || step > TT_MOST_FIELDS * size ||
            !has_long_runs(tiles, chain->operands.at[o].step) ||
            !tiles->loops->split[size == 8][step / size])
            taken |= UINT64_C(1) << o;
    }
    for (int first = lowest_left(chain, taken); first >= 0; first = lowest_left(chain, taken)) {
        tt_record record = {.first = first, .size = field_size(&chain->operands.at[first])};
        record.fields = (int)(chain->operands.at[first].step[TT_INNER] / tt_max(record.size, 1));
        taken |= gather_fields(tiles, &record, taken) | UINT64_C(1) << first;
        if (record.loads || record.stores)
            TT_TRY(tt_push(&tiles->records, record));
    }
    return TUTTI_OK;
}

void tt_record_load(const tt_tiles *tiles, const tt_record *record, const char *row, int64_t first,
                    int64_t count, bool ends)
{
    const int64_t size = record->size,
                  whole = count - (ends && !record->loaded[record->fields - 1]);
    char *fields[TT_MOST_FIELDS];
    for (int field = 0; field < record->fields; field++) {
        fields[field] = record->room[field] + first * size;
        if (whole < count && record->loaded[field])
            memcpy(fields[field] + whole * size, row + (whole * record->fields + field) * size,
                   (size_t)size);
    }
    tiles->loops->split[size == 8][record->fields](fields, row, whole);
}

void tt_record_store(const tt_tiles *tiles, const tt_record *record, char *row, int64_t first,
                     int64_t count)
{
    const char *fields[TT_MOST_FIELDS];
    for (int field = 0; field < record->fields; field++)
        fields[field] =
            record->stored[field]
                ? tt_advance(tiles->cells.at[record->stored[field]].values, first * record->size)
                : NULL;
    tiles->loops->join[record->size == 8][record->fields](row, fields, count);
}
