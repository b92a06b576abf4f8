/* Names and complaints are made of the program's own words, none of which JSON must escape. */
#include "sweep/sweep.h"

#include <math.h>

static const double GOOD_ENOUGH = 0.9, SHORT_SECONDS = 1e-5;

static double speedup_of(const trial *t)
{
    return t->found.time[THEIRS] / t->found.time[OURS];
}

/* Such a row shows the cost of a call more than that of its work. */
static bool is_short(const trial *t)
{
    return t->found.time[THEIRS] < SHORT_SECONDS;
}

static int worst_first(const void *a, const void *b)
{
    const trial *pair[] = {a, b};
    const double keys[] = {pair[0]->found.wrong ? 0 : speedup_of(a),
                           pair[1]->found.wrong ? 0 : speedup_of(b)};
    return by_value(&keys[0], &keys[1]);
}

static void print_json(const trial *t)
{
    const outcome *found = &t->found;
    printf(
        "{\"row\": \"%s\", \"family\": \"%s\", \"size\": %lld, \"ranks\": %d, \"backend\": \"%s\", "
        "\"time_us\": %.4f, \"baseline_us\": %.4f, \"speedup\": %.4f, \"first_call_us\": %.0f, "
        "\"baseline_first_call_us\": %.0f, \"wrong\": ",
        t->name, t->family->name, (long long)size_of(t), ranks,
        tutti_comm_capabilities(comm)->backend_name, 1e6 * found->time[OURS],
        1e6 * found->time[THEIRS], speedup_of(t), 1e6 * found->first_call[OURS],
        1e6 * found->first_call[THEIRS]);
    printf(found->wrong ? "\"%s\"}\n" : "%s}\n", found->wrong ? found->wrong : "null");
}

static void print_line(const trial *t)
{
    const outcome *found = &t->found;
    printf("%7.2fx %11.3f %11.3f %9.2f %9.2f  %s\n", speedup_of(t), 1e6 * found->time[OURS],
           1e6 * found->time[THEIRS], 1e3 * found->first_call[OURS],
           1e3 * found->first_call[THEIRS], t->name);
    if (found->wrong)
        printf("# WRONG: %s\n", found->wrong);
}

/* Prints nothing unless this is the worst of its family's long rows, or of its short ones. */
static void sum_up(const trial *trials, int64_t count, const trial *worst)
{
    double rows = 0, slow = 0, logs = 0;
    for (const trial *t = trials; t < trials + count; t++) {
        if (t->family != worst->family || is_short(t) != is_short(worst))
            continue;
        if (t < worst)
            return;
        rows++;
        slow += speedup_of(t) < GOOD_ENOUGH;
        logs += log(speedup_of(t));
    }
    printf("# %-10s baseline %s %.0f us: %5.0f rows, %5.0f below %.1fx, geometric mean %.2fx\n",
           worst->family->name, is_short(worst) ? "< " : ">=", 1e6 * SHORT_SECONDS, rows, slow,
           GOOD_ENOUGH, exp(logs / rows));
}

void print_trials(const sweep_request *request, trial *trials, int64_t count, double seconds)
{
    const tutti_capabilities *about = tutti_comm_capabilities(comm);
    qsort(trials, (size_t)count, sizeof *trials, worst_first);
    if (request->json) {
        for (int64_t k = 0; k < count; k++)
            print_json(&trials[k]);
        return;
    }
    printf("# %d rank(s), %s backend (%s), seed %llu: %lld row(s) in %.0f s, the worst first\n"
           "# To run one again: tutti-bench --sweep --only ROW\n",
           ranks, about->backend_name, about->processor, (unsigned long long)request->seed,
           (long long)count, seconds);
    if (on_gpu() && !nccl_takes_ranks())
        printf("# NCCL refuses ranks that share a GPU, so collectives are compared with MPI "
               "through the host\n");
    printf("#%7s %11s %11s %9s %9s  %s\n", "speedup", "tutti us", "baseline us", "first ms",
           "baseline", "row");
    for (int64_t k = 0; k < count; k++)
        print_line(&trials[k]);
    for (int64_t k = 0; k < count; k++)
        sum_up(trials, count, &trials[k]);
}
