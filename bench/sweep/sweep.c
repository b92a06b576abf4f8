#include "sweep/sweep.h"

#include <math.h>
#include <string.h>

tutti_comm *comm;
int rank, ranks;

bool nccl_takes_ranks(void)
{
    const char *shared = getenv("NCCL_MULTI_RANK_GPU_ENABLE");
    return tutti_comm_capabilities(comm)->islands == ranks || (shared && strcmp(shared, "1") == 0);
}

static void run_trial(trial *t, const sweep_request *request)
{
    /* A GPU's rounds are longer, since each ends with a wait of several microseconds. */
    const pace brisk = {
        .rounds = 7, .round_seconds = on_gpu() ? 1e-3 : 5e-4, .seconds = 0.1, .doubt = 0.9};
    const bool tells = request->progress && rank == 0;
    const double started = now();
    if (tells)
        (void)fprintf(stderr, "%s", t->name);
    t->found = t->family->run(t, brisk);
    if (t->found.wrong && !(t->found.wrong = strdup(t->found.wrong)))
        cli_fail("out of memory for the results");
    if (tells)
        (void)fprintf(stderr, ": %.2fx%s, in %.2f s\n", t->found.time[THEIRS] / t->found.time[OURS],
                      t->found.wrong ? ", WRONG" : "", now() - started);
}

static double seconds_left(const sweep_request *request)
{
    return (double)request->seconds - over_ranks(now() - request->started, MPI_MAX);
}

bool sweep(tutti_comm *world, const sweep_request *request)
{
    comm = world;
    rank = tutti_comm_rank(comm);
    ranks = tutti_comm_size(comm);
#ifndef BENCH_CUDA
    if (on_gpu())
        cli_usage_error("--sweep has no GPU baselines in this build, which had no nvcc");
#endif
    start_choosing(request);

    trial *trials = NULL, next;
    int64_t count = 0;
    double left = seconds_left(request);
    for (; (!count || left > 0) && choose(&next, fmax(left, 0.01), trials, count); count++) {
        const double before = left;
        run_trial(&next, request);
        left = seconds_left(request);
        charge(&next, before - left);
        trials = reallocarray(trials, (size_t)count + 1, sizeof *trials);
        if (!trials)
            cli_fail("out of memory for the results");
        trials[count] = next;
    }
    collective_family.close();
    if (!count)
        cli_usage_error("no row has all of those words, a baseline here, and room in memory");
    if (rank == 0)
        print_trials(request, trials, count, now() - request->started);

    bool right = true;
    for (int64_t k = 0; k < count; k++) {
        right &= !trials[k].found.wrong;
        free((void *)trials[k].found.wrong);
    }
    free(trials);
    return right;
}
