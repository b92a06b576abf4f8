#include "preload/statistics.h"

#include <stdatomic.h>

static struct {
    atomic_llong calls[TM_OUTCOME_COUNT], bytes, nanoseconds;
} totals[TM_COLLECTIVE_COUNT];

void tm_statistics_add(const tm_call *call, tm_outcome outcome)
{
    const tm_collective collective = call->arguments->collective;
    totals[collective].calls[outcome]++;
    totals[collective].bytes += tt_max(tm_side_bytes(&call->send), tm_side_bytes(&call->recv));
    totals[collective].nanoseconds += (long long)(1e9 * (PMPI_Wtime() - call->start));
}

void tm_statistics_print(void)
{
    for (int k = 0; k < TM_COLLECTIVE_COUNT; k++) {
        const long long on_gpu = totals[k].calls[TM_TAKEN_ON_GPU];
        const long long taken = totals[k].calls[TM_TAKEN] + on_gpu;
        const long long passed = totals[k].calls[TM_PASSED], time = totals[k].nanoseconds / 1000;
        if (taken + passed > 0)
            (void)fprintf(stderr,
                          "tutti: %s taken %lld passed %lld bytes %lld seconds %lld.%06lld on-gpu "
                          "%lld\n",
                          tm_collectives[k].name, taken, passed, (long long)totals[k].bytes,
                          time / 1000000, time % 1000000, on_gpu);
    }
}
