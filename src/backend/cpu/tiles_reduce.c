/* Reductions and binned sums. A bin is one word, or for an exact sum an accumulator. */
#include "backend/cpu/tiles.h"

#include <string.h>

static int64_t words_of(const tt_operand *operand)
{
    const int64_t each =
        operand->fold == TT_FOLD_EXACT_SUM ? TT_ACCUMULATOR_WORDS : operand->role == TT_BINS;
    return operand->role == TT_BINS ? each * operand->view.axis[0].extent : each;
}

/* Whether bins are an array of their own sums, which the chain does not otherwise touch. */
static bool hold_their_sums(const tt_chain *chain, const tt_operand *bins)
{
    const tutti_view *view = &bins->view;
    if (bins->role != TT_BINS || bins->fold == TT_FOLD_EXACT_SUM ||
        tt_size_of(view->type) != sizeof(tt_word) || view->axis[0].stride != sizeof(tt_word) ||
        (view->type == TUTTI_F64) != (bins->domain == TUTTI_F64))
        return false;
    TT_EACH (other, &chain->operands)
        if (other != bins && tt_operand_has_memory(other) && tt_view_overlap(&other->view, view))
            return false;
    return true;
}

tutti_status tt_reductions_plan(tt_tiles *tiles)
{
    const tt_chain *chain = tiles->chain;
    tiles->reduced = tiles->sums.count = 0;
    for (size_t o = 0; o < chain->operands.count; o++) {
        const tt_operand *operand = &chain->operands.at[o];
        if (operand->role != TT_RESULT && operand->role != TT_BINS)
            continue;
        const bool own = hold_their_sums(chain, operand);
        tiles->reduced |= UINT64_C(1) << o;
        tiles->sinks.at[o].first_word = own ? -1 : (int64_t)tiles->sums.count;
        tiles->sums.count += own ? 0 : (size_t)words_of(operand);
    }
    return tt_reserve(&tiles->sums, tiles->sums.count);
}

static void *sums_of(const tt_tiles *tiles, size_t o)
{
    const int64_t first = tiles->sinks.at[o].first_word;
    return first < 0 ? tiles->chain->operands.at[o].view.data : tiles->sums.at + first;
}

void tt_reductions_begin(tt_tiles *tiles)
{
    TT_EACH_BIT (o, tiles->reduced) {
        const tt_operand *operand = &tiles->chain->operands.at[o];
        const int64_t words = words_of(operand);
        tiles->sinks.at[o].partial = operand->identity;
        if (words)
            memset(sums_of(tiles, o), 0, (size_t)words * sizeof(tt_word));
    }
}

static tt_spaced values_of(const tt_tiles *tiles, const tt_cell *cell)
{
    if (cell->in_place)
        return (tt_spaced){cell->values,
                           tiles->chain->operands.at[cell->node->operand].step[TT_INNER]};
    return (tt_spaced){cell->values, cell->uniform ? 0 : tt_size_of(cell->type)};
}

static void add_to_bins(const tt_tiles *tiles, size_t o, int64_t count)
{
    const tt_operand *bins = &tiles->chain->operands.at[o];
    const tt_sink *sink = &tiles->sinks.at[o];
    const tt_cell *value = &tiles->cells.at[sink->value[0]],
                  *bin = &tiles->cells.at[sink->value[1]];
    const int32_t *wanted = tiles->cells.at[sink->condition].values;
    const int64_t length = bins->view.axis[0].extent;
    const bool exact = bins->fold == TT_FOLD_EXACT_SUM;
    int64_t stray = exact ? -1
                          : tiles->loops->bin[value->type][bin->type == TUTTI_I64](
                                sums_of(tiles, o), length, values_of(tiles, bin),
                                values_of(tiles, value), wanted, count);
    for (int64_t i = 0; i < count && exact; i++) {
        if (wanted && !wanted[i])
            continue;
        if ((uint64_t)tt_cell_index(bin, i) >= (uint64_t)length)
            stray = stray < 0 ? i : stray;
        else
            tt_exact_add((tt_accumulator *)sums_of(tiles, o) + tt_cell_index(bin, i),
                         value->type == TUTTI_F32 ? (double)((const float *)value->values)[i]
                                                  : ((const double *)value->values)[i]);
    }
    if (stray >= 0)
        tt_cpu_fault(
            tiles->fault, TT_FAULT_BIN, bins->site,
            tt_cell_index(bin, stray * values_of(tiles, bin).stride / tt_size_of(bin->type)),
            length);
}

/* A tile is searched only if its extreme would win at its first index. */
static void pick(const tt_tiles *tiles, size_t o, char *const *corners, int64_t rows, int64_t width)
{
    const tt_operand *result = &tiles->chain->operands.at[o];
    tt_sink *sink = &tiles->sinks.at[o];
    const void *values = tiles->cells.at[sink->value[0]].values;
    tt_partial best = sink->fold(result->identity, values, NULL, rows * width);
    best.second.i64 = (intptr_t)corners[sink->indices - tiles->chain->operands.at];
    if (tt_fold_merge((int)result->fold, (int)result->domain, sink->partial, best).second.i64 ==
        sink->partial.second.i64)
        return;
    const int64_t place = tiles->loops->find[sink->type](values, best.value, rows * width),
                  row = rows > 1 ? place / width : 0, *step = sink->indices->step;
    best.second.i64 += row * step[TT_ROW] + (place - row * width) * step[TT_INNER];
    sink->partial = tt_fold_merge((int)result->fold, (int)result->domain, sink->partial, best);
}

void tt_reductions_add(tt_tiles *tiles, char *const *corners, int64_t rows, int64_t width)
{
    TT_EACH_BIT (o, tiles->reduced) {
        tt_sink *sink = &tiles->sinks.at[o];
        const tt_cell *first = &tiles->cells.at[sink->value[0]];
        if (sink->indices) {
            pick(tiles, o, corners, rows, width);
        } else if (sink->fold) {
            sink->partial = sink->fold(sink->partial, first->values,
                                       tiles->cells.at[sink->value[1]].values, rows * width);
        } else if (tiles->chain->operands.at[o].role == TT_BINS) {
            add_to_bins(tiles, o, rows * width);
        } else {
            tiles->loops->exact_sum[first->type](sums_of(tiles, o), first->values, rows * width);
            /* Its partial counts tiles, to pass the carries on long before a limb can overflow. */
            if (++sink->partial.value.u64 % 4096 == 0)
                tt_exact_normalize(sums_of(tiles, o));
        }
    }
}

static void store_bins(const tt_tiles *tiles, const tt_operand *bins, void *sums)
{
    const tutti_type type = bins->view.type;
    const tutti_axis axis = bins->view.axis[0];
    for (int64_t bin = 0; bins->fold == TT_FOLD_EXACT_SUM && bin < axis.extent; bin++)
        tt_exact_store((tt_accumulator *)sums + bin, (int)type,
                       tt_advance(bins->view.data, bin * axis.stride));
    for (int64_t bin = 0; bins->fold != TT_FOLD_EXACT_SUM && bin < axis.extent; bin += TT_TILE) {
        const int64_t count = tt_min(TT_TILE, axis.extent - bin), size = tt_size_of(type);
        tt_word room[TT_TILE];
        tiles->loops->cast[type][bins->domain](room, (tt_word *)sums + bin, NULL, NULL, count);
        tt_cpu_copy_run(tt_advance(bins->view.data, bin * axis.stride), axis.stride,
                        (const char *)room, size, size, count);
    }
}

void tt_tiles_end(tt_tiles *tiles)
{
    TT_EACH_BIT (o, tiles->reduced) {
        const tt_operand *result = &tiles->chain->operands.at[o];
        const tt_sink *sink = &tiles->sinks.at[o];
        if (sink->fold)
            tt_fold_store((int)result->fold, (int)result->domain, sink->partial,
                          (int)result->view.type, result->view.data);
        else if (result->role == TT_RESULT)
            tt_exact_store(sums_of(tiles, o), (int)result->view.type, result->view.data);
        else if (sink->first_word >= 0)
            store_bins(tiles, result, sums_of(tiles, o));
    }
}
