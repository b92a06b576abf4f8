/* Walker's alias table, built by Vose's method. */
#include "ops/rng/fill.h"

#include "collective/pack.h"

#include <math.h>

enum { MOST_WEIGHTS = 1 << 28 };

static tutti_status find_heaviest(tt_backend *backend, const double *weights, int64_t count,
                                  int64_t *heaviest)
{
    const tt_location location = backend->ops->locate(backend, weights);
    if (!weights || location.kind == TT_DEVICE_ONLY || location.kind == TT_OTHER_DEVICE)
        return tt_fail(TUTTI_ERR_ARGUMENT, "`weights` is %s", weights ? "on a GPU" : "NULL");
    if (count < 1 || count > MOST_WEIGHTS)
        return tt_fail(TUTTI_ERR_ARGUMENT, "`count` is %lld; it must be 1 to %d", (long long)count,
                       MOST_WEIGHTS);
    for (int64_t k = 0; k < count; k++) {
        if (!isfinite(weights[k]) || weights[k] < 0)
            return tt_fail(TUTTI_ERR_ARGUMENT,
                           "weight %lld is %g; it must be finite and at least 0", (long long)k,
                           weights[k]);
        *heaviest = weights[k] > weights[*heaviest] ? k : *heaviest;
    }
    return weights[*heaviest] > 0 ? TUTTI_OK : tt_fail(TUTTI_ERR_ARGUMENT, "all weights are 0");
}

static int64_t next_heavy(const tt_c128 *entries, int64_t count, int64_t k)
{
    while (k < count && entries[k].re < 1)
        k++;
    return k;
}

/* Each light entry is topped up from a heavy one, which may turn light by that. Those that rounding
 * leaves over keep the heaviest as their alias, so a weight of 0 is never drawn. */
static void build(const double *weights, int64_t count, int64_t heaviest, tt_c128 *entries)
{
    double total = 0;
    for (int64_t k = 0; k < count; k++)
        total += weights[k] / weights[heaviest];
    for (int64_t k = 0; k < count; k++)
        entries[k] =
            (tt_c128){weights[k] / weights[heaviest] / total * (double)count, (double)heaviest};
    int64_t heavy = next_heavy(entries, count, 0);
    for (int64_t k = 0; k < count; k++)
        for (int64_t light = k; light <= k && heavy < count && entries[light].re < 1;) {
            entries[light].im = (double)heavy;
            entries[heavy].re -= 1 - entries[light].re;
            light = heavy;
            heavy = next_heavy(entries, count, heavy);
        }
}

tutti_status tt_alias_table(tutti_recorder *rec, const double *weights, int64_t count,
                            tutti_view *table)
{
    tt_session *session = rec->session;
    int64_t heaviest = 0;
    char *memory = NULL;
    TT_TRY(find_heaviest(session->backend, weights, count, &heaviest));
    TT_TRY(tt_reserve(&rec->open.holds, rec->open.holds.count + 1));
    TT_TRY(tt_heap_alloc(session->heap, count * (int64_t)sizeof(tt_c128), &memory));
    TT_TRY(tt_push(&rec->open.holds, memory));
    tt_c128 *entries = calloc((size_t)count, sizeof *entries);
    if (!entries)
        return tt_out_of_memory("a table of weights");
    build(weights, count, heaviest, entries);
    *table = tutti_view_array(memory, TUTTI_C128, count);
    const tutti_status status =
        tt_copy_run(session, &(tt_copy){tutti_view_array(entries, TUTTI_C128, count), *table,
                                        session->backend->device != NULL, false});
    free(entries);
    return status;
}
