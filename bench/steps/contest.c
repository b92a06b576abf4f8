#include "steps/contest.h"

#include "baseline/task.h"
#include "measure.h"

#include <math.h>
#include <string.h>

enum { MOST_ROUNDS = 32, MOST_RUNS = 2000, COMPLAINT = 200 };

static double time_fresh_runs(const contender *c, int64_t runs)
{
    double seconds = 0;
    for (int64_t run = 0; run < runs; run++) {
        for (size_t k = 0; k < COUNT_OF(c->fresh) && c->fresh[k]; k++)
            memset(c->fresh[k], 0x3c + (int)(run % 2), c->fresh_bytes);
        const double start = now();
        c->step->run(c->step);
        seconds += now() - start;
    }
    const double start = now();
    c->step->wait(c->step);
    return seconds + (now() - start);
}

static double time_plain_runs(const contender *c, int64_t runs)
{
    const double start = now();
    for (int64_t run = 0; run < runs; run++)
        c->step->run(c->step);
    c->step->wait(c->step);
    return now() - start;
}

/* Seconds for each run, on the slowest rank. */
static double time_runs(const contender *c, int64_t runs)
{
    MPI_Barrier(MPI_COMM_WORLD);
    return over_ranks((*c->fresh ? time_fresh_runs : time_plain_runs)(c, runs), MPI_MAX) /
           (double)runs;
}

double start_clock(void)
{
    forget_fftw_wisdom();
    MPI_Barrier(MPI_COMM_WORLD);
    return now();
}

double time_first_call(const contender *c, double started)
{
    (void)time_plain_runs(c, 1);
    return over_ranks(now() - started, MPI_MAX);
}

/* The times that it is given say how many runs fill a round. */
static void take_turns(const contender sides[SIDES], pace how, double time[SIDES])
{
    double rounds[SIDES][MOST_ROUNDS], spent = 0;
    int round = 0;
    for (; round < how.rounds && (round < 3 || spent < how.seconds); round++)
        for (int side = 0; side < SIDES; side++) {
            const double runs = fmin(ceil(how.round_seconds / time[side]), MOST_RUNS);
            time[side] = rounds[side][round] = time_runs(&sides[side], (int64_t)runs);
            spent += runs * time[side];
        }
    for (int side = 0; side < SIDES; side++)
        time[side] = percentile(rounds[side], round, 50);
}

void race(const contender sides[SIDES], pace how, outcome *found)
{
    double *time = found->time;
    for (int side = 0; side < SIDES; side++)
        time[side] = time_runs(&sides[side], 1);
    take_turns(sides, how, time);
    if (time[THEIRS] < how.doubt * time[OURS] && 8 * time[OURS] < how.seconds) {
        how.round_seconds *= 3;
        take_turns(sides, how, time);
    }
}

const char *first_complaint(const char *own)
{
    static char text[COMPLAINT];
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const double first = over_ranks(own ? (double)rank : HUGE_VAL, MPI_MIN);
    if (isinf(first))
        return NULL;
    if (own)
        (void)snprintf(text, sizeof text, "on rank %d, %s", rank, own);
    MPI_Bcast(text, sizeof text, MPI_CHAR, (int)first, MPI_COMM_WORLD);
    return text;
}

outcome contest_case(tutti_comm *comm, const bench_case *which, share mine, pace how)
{
    const bool gpu = tutti_comm_capabilities(comm)->backend == TUTTI_BACKEND_CUDA;
    contender sides[SIDES] = {0};
    outcome found;
    for (int side = 0; side < SIDES; side++) {
        const double started = start_clock();
        sides[side].step = side == OURS ? which->ours(comm, mine)
                           : gpu        ? which->gpu(mine)
                                        : which->cpu(mine);
        found.first_call[side] = time_first_call(&sides[side], started);
    }
    race(sides, how, &found);

    char complaint[COMPLAINT / 2] = "";
    double tolerance = 0;
    const double expected = which->expected(mine, &tolerance);
    for (int side = 0; side < SIDES; side++) {
        step *s = sides[side].step;
        const double result = s->result(s);
        if (!*complaint && !(fabs(result - expected) <= tolerance))
            (void)snprintf(complaint, sizeof complaint, "%s result is %.12g, not %.12g within %.3g",
                           side == OURS ? "Tutti's" : "the baseline's", result, expected,
                           tolerance);
        s->close(s);
    }
    found.wrong = first_complaint(*complaint ? complaint : NULL);
    return found;
}
