/* A short allreduce over each tier alone, and then over all, with every result checked. */
#include "info/info.h"

#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 10, ELEMENTS = INFO_LARGE_BYTES / sizeof(int64_t) };

typedef struct {
    tutti_comm *comm;
    tutti_view in, out;
    int64_t *values; /* on the host */
    info_check *check;
} trial;

static bool succeeds(tutti_status status, info_check *check)
{
    if (status != TUTTI_OK && !check->error[0])
        (void)snprintf(check->error, sizeof check->error, "%s", tutti_last_error());
    return status == TUTTI_OK;
}

/* Each call adds other numbers, so that a result that is left over cannot pass. */
static bool time_sums(const trial *t, int64_t count, int rounds, double *seconds)
{
    tutti_recorder *rec = tutti_comm_recorder(t->comm);
    const int64_t rank = tutti_comm_rank(t->comm), size = tutti_comm_size(t->comm),
                  offset = count + rounds;
    const tutti_view in = tutti_view_slice(t->in, 0, 0, count),
                     out = tutti_view_slice(t->out, 0, 0, count);
    for (int64_t i = 0; i < count; i++)
        t->values[i] = (rank + 1) * (offset + i);
    bool ok = succeeds(tutti_upload(rec, t->values, in), t->check) &&
              (rounds == 1 || succeeds(tutti_barrier(rec, t->comm), t->check)) &&
              succeeds(tutti_wait(rec), t->check);
    const double start = MPI_Wtime();
    for (int round = 0; ok && round < rounds; round++)
        ok = succeeds(tutti_allreduce(rec, t->comm, in, out, TUTTI_SUM), t->check);
    ok = ok && succeeds(tutti_wait(rec), t->check);
    *seconds = (MPI_Wtime() - start) / rounds;
    ok = ok && succeeds(tutti_download(rec, out, t->values), t->check) &&
         succeeds(tutti_wait(rec), t->check);
    for (int64_t i = 0; ok && i < count; i++) {
        const int64_t expected = size * (size + 1) / 2 * (offset + i);
        ok = t->values[i] == expected;
        if (!ok)
            (void)snprintf(t->check->error, sizeof t->check->error,
                           "on %s, element %lld of a sum of %lld is %lld instead of %lld",
                           tutti_comm_capabilities(t->comm)->host, (long long)i, (long long)count,
                           (long long)t->values[i], (long long)expected);
    }
    return ok;
}

/* Collective over the job. `comm` is NULL on a rank that has no part in the tier. */
static bool check_tier(trial t, tutti_comm *comm, info_tier tier, info_check checks[INFO_TIERS])
{
    enum { RANKS, FIRST, SMALL, LARGE, FIGURES };
    double most[FIGURES] = {0};
    t.comm = comm;
    t.check = &checks[tier];
    if (!t.check->error[0] && (tutti_comm_size(comm) > 1 || tier == INFO_ALL)) {
        most[RANKS] = tutti_comm_size(comm);
        (void)(time_sums(&t, ELEMENTS, 1, &most[FIRST]) && time_sums(&t, 1, 1, &most[SMALL]) &&
               time_sums(&t, 1, ROUNDS, &most[SMALL]) &&
               time_sums(&t, ELEMENTS, ROUNDS, &most[LARGE]));
    }
    const bool failed = info_world_share_error(t.check->error);
    info_world_maximum(most, FIGURES);
    t.check->ranks = (int)most[RANKS];
    t.check->first_seconds = most[FIRST];
    t.check->small_seconds = most[SMALL];
    t.check->large_seconds = most[LARGE];
    return !failed;
}

/* The first ranks of one tier's groups make up the next. */
static bool check_tiers(trial t, info_check checks[INFO_TIERS])
{
    tutti_placement place = {0};
    bool passed = true, takes_part = true;
    (void)succeeds(tutti_comm_placement(t.comm, &place), &checks[INFO_NODE]);
    const int colors[] = {[INFO_GPU] = place.island, [INFO_NODE] = place.node, [INFO_NETWORK] = 0};
    for (info_tier tier = place.device < 0 ? INFO_NODE : INFO_GPU; passed && tier < INFO_ALL;
         tier++) {
        tutti_comm *group = NULL;
        (void)succeeds(
            tutti_comm_split(t.comm, takes_part ? colors[tier] : TUTTI_NO_COLOR, 0, &group),
            &checks[tier]);
        passed = check_tier(t, group, tier, checks);
        takes_part = tutti_comm_rank(group) == 0;
        (void)succeeds(tutti_comm_destroy(group), &checks[passed ? tier + 1 : tier]);
    }
    return passed && check_tier(t, t.comm, INFO_ALL, checks);
}

bool info_run_checks(tutti_comm *comm, info_check checks[INFO_TIERS])
{
    trial t = {.comm = comm, .values = info_calloc(ELEMENTS, sizeof(int64_t))};
    info_check *all = &checks[INFO_ALL];
    (void)(succeeds(tutti_alloc(comm, TUTTI_I64, ELEMENTS, &t.in), all) &&
           succeeds(tutti_alloc(comm, TUTTI_I64, ELEMENTS, &t.out), all));
    const bool passed = !info_world_share_error(all->error) && check_tiers(t, checks);
    (void)succeeds(tutti_comm_destroy(comm), passed ? all : &(info_check){0});
    free(t.values);
    return passed && !info_world_share_error(all->error);
}
