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

typedef struct {
    int64_t size, length;
    bool f64, json;
} options;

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

static bool has_rows(const bench_case *which)
{
    for (const bench_case *c = row_cases; c->name; c++)
        if (c == which)
            return true;
    return false;
}

/* The size becomes the nearest number of whole rows. */
static share share_of(tutti_comm *comm, const bench_case *which, bool gpu, const options *asked)
{
    const int64_t size = asked->size ? asked->size
                         : gpu       ? which->gpu_size
                                     : which->cpu_size,
                  length = has_rows(which) ? asked->length : 1;
    const tutti_range rows = tutti_split(comm, size < length ? 1 : (size + length / 2) / length);
    return (share){.size = rows.total * length,
                   .first = rows.begin * length,
                   .count = rows.count * length,
                   .rank = tutti_comm_rank(comm),
                   .ranks = tutti_comm_size(comm),
                   .length = length,
                   .beside = strcmp(which->name, "overlap") ? 0 : balance_overlap(comm, size),
                   .f64 = has_rows(which) && asked->f64};
}

static void run_case(tutti_comm *comm, const bench_case *which, const options *asked)
{
    const tutti_capabilities *about = tutti_comm_capabilities(comm);
    const bool gpu = about->backend == TUTTI_BACKEND_CUDA;
    baseline_maker *make_baseline = gpu ? which->gpu : which->cpu;
    const share mine = share_of(comm, which, gpu, asked);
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
    char rows[64] = "";
    if (has_rows(which))
        (void)snprintf(rows, sizeof rows, ", \"length\": %lld, \"type\": \"%s\"",
                       (long long)mine.length, mine.f64 ? "c128" : "c64");
    if (mine.rank == 0 && asked->json)
        printf("{\"case\": \"%s\", \"size\": %lld%s, \"ranks\": %d, \"backend\": \"%s\", "
               "\"time_us\": %.3f, \"baseline_us\": %.3f, "
               "\"speedup\": %.3f, \"first_call_us\": %.0f, \"baseline_first_call_us\": %.0f}\n",
               which->name, (long long)mine.size, rows, mine.ranks, about->backend_name, time,
               baseline, baseline / time, 1e6 * ours.first_call, 1e6 * theirs.first_call);
    else if (mine.rank == 0)
        printf("%-14s %12lld %12.2f %12.2f %7.2fx %10.1f %10.1f\n", which->name,
               (long long)mine.size, time, baseline, baseline / time, 1e3 * ours.first_call,
               1e3 * theirs.first_call);
    (void)fflush(stdout);
}

int main(int argc, char **argv)
{
    options asked = {.length = 1024};
    list_cases(whole_cases);
    list_cases(fft3d_cases);
    list_cases(local_cases);
    list_cases(row_cases);
    cli_start(&argc, &argv, "[CASE...] [--size N] [--length N] [--f64] [--json]",
              (cli_option[]){{.name = "", .read = read_case},
                             cli_count("--size", &asked.size, 1),
                             cli_count("--length", &asked.length, 1),
                             cli_flag("--f64", &asked.f64),
                             cli_flag("--json", &asked.json),
                             {0}});
    if (asked.length > 1 << 30)
        cli_usage_error("--length can be at most 2^30");
    tutti_comm *comm = NULL;
    CHECK(tutti_comm_create(MPI_COMM_WORLD, NULL, &comm));
    const tutti_capabilities *about = tutti_comm_capabilities(comm);
    if (tutti_comm_rank(comm) == 0 && !asked.json)
        printf(
            "# %d rank(s), %s backend (%s); medians of %d rounds, and set-up with the first call\n"
            "%-14s %12s %12s %12s %8s %10s %10s\n",
            tutti_comm_size(comm), about->backend_name, about->processor, ROUNDS, "case", "size",
            "tutti us", "baseline us", "speedup", "first ms", "baseline");
    for (int c = 0; c < (chosen_count ? chosen_count : case_count); c++)
        run_case(comm, chosen_count ? chosen[c] : all[c], &asked);
    CHECK(tutti_comm_destroy(comm));
    return cli_finish(0);
}
