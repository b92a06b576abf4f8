/* Binned sums. A bin is one word, or for an exact sum an accumulator. */
#include "backend/cpu/tiles.h"

static int64_t words_in_bin(const tt_operand *bins)
{
    return bins->fold == TT_FOLD_EXACT_SUM ? TT_ACCUMULATOR_WORDS : 1;
}

int64_t tt_bins_words(const tt_operand *bins)
{
    return bins->role == TT_BINS ? bins->view.axis[0].extent * words_in_bin(bins) : 0;
}

void tt_bins_add(const tt_tiles *tiles, const tt_operand *bins, tt_word *sums, int64_t count)
{
    const tt_cell *cells = tiles->cells.at;
    const int64_t *index = cells[bins->value[1]].values, length = bins->view.axis[0].extent;
    const int32_t *wanted = cells[bins->condition].values;
    const void *values = cells[bins->value[0]].values;
    const tutti_type type = tt_chain_type(tiles->chain, bins->value[0]);
    const bool exact = bins->fold == TT_FOLD_EXACT_SUM;
    int64_t stray =
        exact ? -1 : tiles->loops->bin[type](sums, length, index, values, wanted, count);
    for (int64_t i = 0; i < count && exact; i++) {
        if (wanted && !wanted[i])
            continue;
        if ((uint64_t)index[i] >= (uint64_t)length)
            stray = stray < 0 ? i : stray;
        else
            tt_exact_add((tt_accumulator *)sums + index[i], type == TUTTI_F32
                                                                ? (double)((const float *)values)[i]
                                                                : ((const double *)values)[i]);
    }
    if (stray >= 0)
        tt_cpu_fault(tiles->fault, TT_FAULT_BIN, bins->site, index[stray], length);
}

void tt_bins_finish(const tt_operand *bins, tt_word *sums)
{
    const tutti_axis axis = bins->view.axis[0];
    for (int64_t bin = 0; bin < axis.extent; bin++) {
        void *out = tt_advance(bins->view.data, bin * axis.stride);
        if (bins->fold == TT_FOLD_EXACT_SUM)
            tt_exact_store((tt_accumulator *)sums + bin, (int)bins->view.type, out);
        else
            tt_fold_store(TT_FOLD_SUM, (int)bins->domain, (tt_partial){.value = sums[bin]},
                          (int)bins->view.type, out);
    }
}
