/* Times each case beside its baseline, in turn, and checks both results; or runs the sweep. */
#include "cli.h"
#include "measure.h"
#include "steps/contest.h"
#include "sweep/request.h"

#include <math.h>
#include <string.h>

enum { ROUNDS = 15, MAX_CHOSEN = 64 };

typedef struct {
    int64_t size, length;
    bool f64, json;
} options;

static const bench_case *chosen[MAX_CHOSEN];
static int chosen_count;

static const char *read_case(const cli_option *option, const char *text)
{
    static char names[1024] = "one of";
    (void)option;
    if (case_named(text) && chosen_count < MAX_CHOSEN) {
        chosen[chosen_count++] = case_named(text);
        return NULL;
    }
    for (int c = 0; case_at(c); c++)
        (void)snprintf(names + strlen(names), sizeof names - strlen(names), "%s %s", c ? "," : "",
                       case_at(c)->name);
    return names;
}

static void run_case(tutti_comm *comm, const bench_case *which, const options *asked)
{
    const tutti_capabilities *about = tutti_comm_capabilities(comm);
    const bool gpu = about->backend == TUTTI_BACKEND_CUDA;
    const share mine = share_of(comm, which,
                                (share){.size = asked->size ? asked->size
                                                : gpu       ? which->gpu_size
                                                            : which->cpu_size,
                                        .length = asked->length,
                                        .f64 = asked->f64});
    if (gpu && !which->gpu)
        cli_usage_error("%s has no GPU baseline in this build, which had no nvcc", which->name);
    const outcome found = contest_case(
        comm, which, mine, (pace){.rounds = ROUNDS, .round_seconds = 0.01, .seconds = HUGE_VAL});
    if (found.wrong)
        cli_fail("%s: %s", which->name, found.wrong);

    const double time = 1e6 * found.time[OURS], baseline = 1e6 * found.time[THEIRS];
    char rows[64] = "";
    if (has_rows(which))
        (void)snprintf(rows, sizeof rows, ", \"length\": %lld, \"type\": \"%s\"",
                       (long long)mine.length, mine.f64 ? "c128" : "c64");
    if (mine.rank == 0 && asked->json)
        printf("{\"case\": \"%s\", \"size\": %lld%s, \"ranks\": %d, \"backend\": \"%s\", "
               "\"time_us\": %.3f, \"baseline_us\": %.3f, "
               "\"speedup\": %.3f, \"first_call_us\": %.0f, \"baseline_first_call_us\": %.0f}\n",
               which->name, (long long)mine.size, rows, mine.ranks, about->backend_name, time,
               baseline, baseline / time, 1e6 * found.first_call[OURS],
               1e6 * found.first_call[THEIRS]);
    else if (mine.rank == 0)
        printf("%-14s %12lld %12.2f %12.2f %7.2fx %10.1f %10.1f\n", which->name,
               (long long)mine.size, time, baseline, baseline / time, 1e3 * found.first_call[OURS],
               1e3 * found.first_call[THEIRS]);
    (void)fflush(stdout);
}

static void run_cases(tutti_comm *comm, const options *asked)
{
    const tutti_capabilities *about = tutti_comm_capabilities(comm);
    if (tutti_comm_rank(comm) == 0 && !asked->json)
        printf(
            "# %d rank(s), %s backend (%s); medians of %d rounds, and set-up with the first call\n"
            "%-14s %12s %12s %12s %8s %10s %10s\n",
            tutti_comm_size(comm), about->backend_name, about->processor, ROUNDS, "case", "size",
            "tutti us", "baseline us", "speedup", "first ms", "baseline");
    for (int c = 0; chosen_count ? c < chosen_count : case_at(c) != NULL; c++)
        run_case(comm, chosen_count ? chosen[c] : case_at(c), asked);
}

int main(int argc, char **argv)
{
    options asked = {0};
    sweep_request request = {.seed = BENCH_SEED, .started = now()};
    bool sweeps = false;
    cli_start(&argc, &argv,
              "[CASE...] [--size N] [--length N] [--f64] [--json]\n"
              "   or: tutti-bench --sweep [--seed S] [--seconds T] [--only WORD[/WORD...]]\n"
              "       [--least N] [--most N] [--progress] [--json]",
              (cli_option[]){{.name = "", .read = read_case},
                             cli_count("--size", &asked.size, 1),
                             cli_count("--length", &asked.length, 1),
                             cli_flag("--f64", &asked.f64),
                             cli_flag("--json", &asked.json),
                             cli_flag("--sweep", &sweeps),
                             cli_seed("--seed", &request.seed),
                             cli_count("--seconds", &request.seconds, 1),
                             cli_text("--only", &request.only),
                             cli_count("--least", &request.least, 1),
                             cli_count("--most", &request.most, 1),
                             cli_flag("--progress", &request.progress),
                             {0}});
    if (asked.length > 1 << 30)
        cli_usage_error("--length can be at most 2^30");
    if (sweeps && (chosen_count || asked.size || asked.length || asked.f64))
        cli_usage_error(
            "--sweep takes no CASE, --size, --length or --f64; choose rows with --only");
    if (!sweeps && (request.seed != BENCH_SEED || request.seconds || request.only ||
                    request.least || request.most || request.progress))
        cli_usage_error(
            "--seed, --seconds, --only, --least, --most and --progress go with --sweep");
    asked.length = asked.length ? asked.length : 1024;
    request.seconds = request.seconds ? request.seconds : 60;
    request.least = request.least ? request.least : 1;
    request.most = request.most ? request.most : INT64_MAX;
    request.json = asked.json;

    tutti_comm *comm = NULL;
    bool right = true;
    CHECK(tutti_comm_create(MPI_COMM_WORLD, NULL, &comm));
    if (sweeps)
        right = sweep(comm, &request);
    else
        run_cases(comm, &asked);
    CHECK(tutti_comm_destroy(comm));
    return cli_finish(!right);
}
