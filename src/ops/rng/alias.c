/* Walker's alias table, built by Vose's method and laid out as samplers.h says. */
#include "ops/rng/fill.h"

#include "kernels/samplers.h"
#include "ops/check.h"

#include <math.h>

enum { MOST_WEIGHTS = 1 << 28 };

typedef struct {
    const double *weights;
    int64_t count;
} weighing;

static int bits_for(int64_t count)
{
    return tt_bits_for(tt_max(count, 2));
}

static int64_t table_bytes(int64_t count)
{
    return (int64_t)(sizeof(tt_u64) + ((sizeof(tt_u32) + sizeof(tt_u64)) << bits_for(count)));
}

static tutti_status find_heaviest(weighing w, int64_t *heaviest)
{
    double most = 0;
    for (int64_t k = 0; k < w.count; k++) {
        if (!isfinite(w.weights[k]) || w.weights[k] < 0)
            return tt_fail(TUTTI_ERR_ARGUMENT,
                           "weight %lld is %g; it must be finite and at least 0", (long long)k,
                           w.weights[k]);
        if (w.weights[k] > most)
            most = w.weights[ *heaviest = k];
    }
    return most > 0 ? TUTTI_OK : tt_fail(TUTTI_ERR_ARGUMENT, "all weights are 0");
}

static int64_t next_heavy(const tt_word *chances, int64_t size, int64_t k)
{
    while (k < size && chances[k].f64 < 1)
        k++;
    return k;
}

/* Each light entry is topped up from a heavy one, which may turn light by that. Those that rounding
 * leaves over keep the heaviest as their alias, so a weight of 0 is never drawn. */
static void pair_up(weighing w, int64_t heaviest, int64_t size, tt_u32 *aliases, tt_word *chances)
{
    double total = 0;
    for (int64_t k = 0; k < size; k++) {
        total += chances[k].f64 = k < w.count ? w.weights[k] / w.weights[heaviest] : 0;
        aliases[k] = (tt_u32)heaviest;
    }
    for (int64_t k = 0; k < size; k++)
        chances[k].f64 *= (double)size / total;
    int64_t heavy = next_heavy(chances, size, 0);
    for (int64_t k = 0; k < size; k++)
        for (int64_t light = k; light <= k && heavy < size && chances[light].f64 < 1;) {
            aliases[light] = (tt_u32)heavy;
            chances[heavy].f64 -= 1 - chances[light].f64;
            light = heavy;
            heavy = next_heavy(chances, size, heavy);
        }
}

static tutti_status write_table(const void *context, void *host, const char *address)
{
    const weighing w = *(const weighing *)context;
    const int bits = bits_for(w.count);
    const int64_t size = INT64_C(1) << bits;
    tt_u64 *handle = host;
    tt_u32 *entries = (tt_u32 *)(handle + 1);
    tt_word *chances = (tt_word *)(entries + size);
    int64_t heaviest = 0;
    TT_TRY(find_heaviest(w, &heaviest));
    *handle = (uintptr_t)address + (uintptr_t)bits;
    pair_up(w, heaviest, size, entries, chances);
    for (int64_t k = 0; k < size; k++) {
        const bool always = chances[k].f64 >= 1; /* then it is its own alias */
        const double scaled = always ? 0 : fmax(chances[k].f64, 0) * (1U << (32 - bits));
        const tt_u32 lead = (tt_u32)scaled;
        entries[k] = lead << bits | (always ? (tt_u32)k : entries[k]);
        chances[k].u64 = (tt_u64)((scaled - lead) * 0x1p64);
    }
    return TUTTI_OK;
}

/* The chain loads the handle, so whatever keeps the chain knows to keep the table. */
static tutti_status sample(tt_fill *f, const tt_table_recipe *recipe, tt_ref *value)
{
    char *address = NULL;
    if (recipe->bytes > TT_KEPT_TABLE_BYTES)
        TT_TRY(tt_fill_open_list(f));
    TT_TRY(tt_table_get(f->rec, recipe, &address));
    const tutti_view handle = tutti_view_array(address, TUTTI_U64, 1);
    return tt_fill_sample(
        f, TT_SAMPLER_ALIAS, 0,
        tt_chain_load(f->chain, tt_chain_operand(f->chain, &handle, TT_ELEMENTS), 0), value);
}

tutti_status tt_fill_by_weights(tt_fill *f, const double *weights, int64_t count, tt_ref *value)
{
    TT_TRY(tt_check_host_pointer(f->rec, weights, "weights"));
    if (count < 1 || count > MOST_WEIGHTS)
        return tt_fail(TUTTI_ERR_ARGUMENT, "`count` is %lld; it must be 1 to %d", (long long)count,
                       MOST_WEIGHTS);
    const weighing w = {weights, count};
    tt_table_recipe recipe = {{{0}}, table_bytes(count), write_table, &w};
    tt_digest_add(&recipe.key, weights, (size_t)count * sizeof *weights);
    return sample(f, &recipe, value);
}

static int64_t count_terms(double mean)
{
    return (int64_t)tt_poisson_limit(mean) + 1;
}

static tutti_status write_poisson_table(const void *context, void *host, const char *address)
{
    const double mean = *(const double *)context;
    double terms[2 * TT_MOST_TABLED_MEAN] = {1};
    const weighing w = {terms, count_terms(mean)};
    for (int64_t k = 1; k < w.count; k++)
        terms[k] = terms[k - 1] * (mean / (double)k);
    return write_table(&w, host, address);
}

tutti_status tt_fill_by_poisson_table(tt_fill *f, double mean, tt_ref *value)
{
    return sample(
        f,
        &(tt_table_recipe){
            {{1, tt_f64_bits(mean)}}, table_bytes(count_terms(mean)), write_poisson_table, &mean},
        value);
}
