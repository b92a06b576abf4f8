/* The text output. Rows have the 13 columns of nccl-tests, then any of Tutti's own, and every other
 * line starts with '#'. */
#include "perf/perf.h"

#include <math.h>

void print_header(const report *results)
{
    const options *o = results->options;
    const tutti_capabilities *about = tutti_comm_capabilities(comm);
    const char *time = o->cpu_time ? "cputime" : "time";
    printf("# Tutti %s, %s backend, %s memory; %s%s%s\n", about->tutti_version, about->backend_name,
           o->plain_memory ? "plain" : "tutti_alloc", about->mpi_version, on_gpu() ? ", NCCL " : "",
           about->nccl_version);
    printf("# Collective test starting: %s_perf\n", collectives[o->collective].name);
    printf("# nThread 1 nGpus 1 minBytes %lld maxBytes %lld step: %lld(%s) warmup iters: %lld "
           "iters: %lld agg iters: %lld "
           "validation: %lld graph: %lld\n#\n# Using devices\n",
           (long long)o->min_bytes, (long long)o->max_bytes,
           (long long)(o->step_factor > 1 ? o->step_factor : o->step_bytes),
           o->step_factor > 1 ? "factor" : "bytes", (long long)o->warmup_iters, (long long)o->iters,
           (long long)o->agg_iters, (long long)o->checks, (long long)o->graph_launches);
    for (int r = 0; r < ranks; r++) {
        const rank_info *info = &results->ranks[r];
        printf("#  Rank %2d Group  0 Pid %6d on %10s device %2d [%s] %s\n", r, info->pid,
               info->host, info->device, info->bus, info->processor);
    }
    printf("#\n#%64s%31s\n# %10s  %12s  %8s  %6s  %6s", "out-of-place", "in-place", "size", "count",
           "type", "redop", "root");
    for (int place = 0; place < 2; place++)
        printf("  %7s  %6s  %6s  %6s", time, "algbw", "busbw", "#wrong");
    if (o->versus)
        printf("  %7s  %6s", o->versus, "ratio");
    printf("\n# %10s  %12s%26s", "(B)", "(elements)", "");
    for (int place = 0; place < 2; place++)
        printf("  %7s  %6s  %6s  %6s", "(us)", "(GB/s)", "(GB/s)", "");
    printf("%s\n", o->versus ? "     (us)" : "");
}

/* With as many decimals, up to two, as the column has room for. */
static void print_number(double value, int width)
{
    int decimals = 2;
    while (decimals > 0 && snprintf(NULL, 0, "%.*f", decimals, value) > width)
        decimals--;
    printf("  %*.*f", width, decimals, value);
}

void print_row(const report *results, const row *r)
{
    printf("%12lld  %12lld  %8s  %6s  %6d", (long long)r->bytes, (long long)r->count, r->type,
           r->op, r->root);
    for (const timing *t = r->place; t < r->place + 2; t++) {
        print_number(t->time_us, 7);
        print_number(t->algbw, 6);
        print_number(t->busbw, 6);
        if (t->wrong < 0)
            printf("  %6s", "N/A");
        else
            printf("  %6lld", (long long)t->wrong);
    }
    if (results->options->versus) {
        print_number(r->versus_us, 7);
        print_number(r->versus_us / r->place[0].time_us, 6);
    }
    printf("\n");
    int slowest = 0;
    for (int k = 0; r->by_rank && k < ranks; k++) {
        const spread *s = &r->by_rank[k];
        printf("#   rank %4d on %-16s p50 %9.2f  p90 %9.2f  p99 %9.2f  max %9.2f us\n", k,
               results->ranks[k].host, s->p50, s->p90, s->p99, s->max);
        slowest = s->p50 > r->by_rank[slowest].p50 ? k : slowest;
    }
    if (r->by_rank)
        printf("#   slowest host: %s (rank %d)\n", results->ranks[slowest].host, slowest);
    (void)fflush(stdout);
}

static void print_ratios(const report *results)
{
    double logs = 0, rows = 0, worst = INFINITY;
    int64_t worst_bytes = 0;
    for (const row *r = results->rows; r < results->rows + results->row_count; r++) {
        const double ratio = r->versus_us / r->place[0].time_us;
        if (r->bytes == 0)
            continue;
        logs += log(ratio);
        rows++;
        worst_bytes = ratio < worst ? r->bytes : worst_bytes;
        worst = fmin(worst, ratio);
    }
    if (rows > 0)
        printf("# Ratio to %-11s : %.2f geometric mean, %.2f at worst (%lld B)\n",
               results->options->versus, exp(logs / rows), worst, (long long)worst_bytes);
}

void print_footer(const report *results)
{
    const options *o = results->options;
    const rank_info *slowest = &results->ranks[results->slowest];
    printf("# Out of bounds values : %lld %s\n", (long long)results->wrong,
           results->wrong ? "FAILED" : "OK");
    printf("# Avg bus bandwidth    : %g %s\n", results->mean_busbw,
           o->least_bandwidth < 0 ? ""
           : results->fast_enough ? "OK"
                                  : "FAILED");
    if (o->versus)
        print_ratios(results);
    printf("# Slowest host         : %s (rank %d, %.2f times the mean)\n", slowest->host,
           results->slowest, slowest->busy);
    printf("#\n# Collective test concluded: %s_perf\n", collectives[o->collective].name);
}
