/* Times each case beside its baseline, in turn, and checks both results. */
#include "cli.h"
#include "measure.h"
#include "steps/cases.h"

#include <math.h>
#include <string.h>

enum { ROUNDS = 15, MAX_CASES = 64 };
static const double ROUND_SECONDS = 0.01;

typedef struct {
    step *step;
    double first_call, rounds[ROUNDS];
    int64_t runs; /* in a round */
} contender;

static const bench_case *all[MAX_CASES], *chosen[MAX_CASES];
static int case_count, chosen_count;

static void list_cases(const bench_case *list)
{
    while (list->name)
        all[case_count++] = list++;
}

static const char *read_case(const cli_option *option, const char *text)
{
    static char names[1024] = "one of";
    (void)option;
    for (int c = 0; c < case_count && chosen_count < MAX_CASES; c++)
        if (strcmp(text, all[c]->name) == 0) {
            chosen[chosen_count++] = all[c];
            return NULL;
        }
    for (int c = 0; c < case_count; c++)
        (void)snprintf(names + strlen(names), sizeof names - strlen(names), "%s %s", c ? "," : "",
                       all[c]->name);
    return names;
}

/* Seconds for each run, on the slowest rank. */
static double time_runs(step *s, int64_t runs)
{
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = now();
    for (int64_t run = 0; run < runs; run++)
        s->run(s);
    s->wait(s);
    return over_ranks(now() - start, MPI_MAX) / (double)runs;
}

static void warm_up(contender *c, double started)
{
    (void)time_runs(c->step, 1);
    c->first_call = over_ranks(now() - started, MPI_MAX);
    c->runs = (int64_t)fmin(ceil(ROUND_SECONDS / time_runs(c->step, 2)), 2000);
}

static void verify(const bench_case *which, share mine, const char *whose, step *s)
{
    double tolerance = 0;
    const double expected = which->expected(mine, &tolerance), result = s->result(s);
    if (!(fabs(result - expected) <= tolerance))
        cli_fail("%s: %s result is %.12g, not %.12g within %.3g", which->name, whose, result,
                 expected, tolerance);
    s->close(s);
}

static void run_case(tutti_comm *comm, const bench_case *which, int64_t size, bool json)
{
    const tutti_capabilities *about = tutti_comm_capabilities(comm);
    const bool gpu = about->backend == TUTTI_BACKEND_CUDA;
    baseline_maker *make_baseline = gpu ? which->gpu : which->cpu;
    const tutti_range range = tutti_split(comm, size  ? size
                                                : gpu ? which->gpu_size
                                                      : which->cpu_size);
    const share mine = {range.total, range.begin, range.count, tutti_comm_rank(comm),
                        tutti_comm_size(comm)};
    if (!make_baseline)
        cli_usage_error("%s has no GPU baseline in this build, which had no nvcc", which->name);

    contender ours, theirs;
    double started = now();
    ours.step = which->ours(comm, mine);
    warm_up(&ours, started);
    started = now();
    theirs.step = make_baseline(mine);
    warm_up(&theirs, started);
    for (int round = 0; round < ROUNDS; round++) {
        ours.rounds[round] = time_runs(ours.step, ours.runs);
        theirs.rounds[round] = time_runs(theirs.step, theirs.runs);
    }
    verify(which, mine, "Tutti's", ours.step);
    verify(which, mine, "the baseline's", theirs.step);

    const double time = 1e6 * percentile(ours.rounds, ROUNDS, 50),
                 baseline = 1e6 * percentile(theirs.rounds, ROUNDS, 50);
    if (mine.rank == 0 && json)
        printf("{\"case\": \"%s\", \"size\": %lld, \"ranks\": %d, \"backend\": \"%s\", "
               "\"time_us\": %.3f, \"baseline_us\": %.3f, "
               "\"speedup\": %.3f, \"first_call_us\": %.0f, \"baseline_first_call_us\": %.0f}\n",
               which->name, (long long)mine.size, mine.ranks, about->backend_name, time, baseline,
               baseline / time, 1e6 * ours.first_call, 1e6 * theirs.first_call);
    else if (mine.rank == 0)
        printf("%-14s %12lld %12.2f %12.2f %7.2fx %10.1f %10.1f\n", which->name,
               (long long)mine.size, time, baseline, baseline / time, 1e3 * ours.first_call,
               1e3 * theirs.first_call);
    (void)fflush(stdout);
}

int main(int argc, char **argv)
{
    int64_t size = 0;
    bool json = false;
    list_cases(whole_cases);
    list_cases(local_cases);
    cli_start(&argc, &argv, "[CASE...] [--size N] [--json]",
              (cli_option[]){{.name = "", .read = read_case},
                             cli_count("--size", &size, 1),
                             cli_flag("--json", &json),
                             {0}});
    tutti_comm *comm = NULL;
    CHECK(tutti_comm_create(MPI_COMM_WORLD, NULL, &comm));
    const tutti_capabilities *about = tutti_comm_capabilities(comm);
    if (tutti_comm_rank(comm) == 0 && !json)
        printf(
            "# %d rank(s), %s backend (%s); medians of %d rounds, and set-up with the first call\n"
            "%-14s %12s %12s %12s %8s %10s %10s\n",
            tutti_comm_size(comm), about->backend_name, about->processor, ROUNDS, "case", "size",
            "tutti us", "baseline us", "speedup", "first ms", "baseline");
    for (int c = 0; c < (chosen_count ? chosen_count : case_count); c++)
        run_case(comm, chosen_count ? chosen[c] : all[c], size, json);
    CHECK(tutti_comm_destroy(comm));
    return cli_finish(0);
}
