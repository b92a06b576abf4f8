/* Ranks that are absent, stopped, deadlocked or only slow. An absent one sits in MPI_Barrier. */
#include "harness.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const double SHORT = 0.8, LONG = 120;

static void expect_blame(tutti_status status, int culprit, const char *fate)
{
    REFUSED(status, TUTTI_ERR_TIMEOUT, "TUTTI_TIMEOUT");
    SAYS(" s for rank %d (node %s), %s", culprit, own_host(), fate);
    DOES_NOT_SAY("and for");
}

/* The culprit hears of the failure from its watchdog, with no need to communicate. */
static void clear_up(const step *s, bool culprit)
{
    set_deadlines(world, LONG, 0);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int look = 0; culprit && look < 6000 && tutti_wait(rec) == TUTTI_OK; look++)
        pause_for(0.01);
    REFUSED(tutti_wait(rec), TUTTI_ERR_TIMEOUT, "has waited");
    bury(s->comm, TUTTI_ERR_TIMEOUT);
    OK(tutti_program_destroy(s->program));
    check_sound(world);
}

/* Rank 0 leads the first node, and the last rank is a node's follower or all alone. */
static int culprit_in(mode how)
{
    return how == GROUPED ? 0 : ranks - 1;
}

static void deadline_of_a_skipped_call(void **state)
{
    (void)state;
    for (mode how = ALONE; how < MODES; how++) {
        const step s = make_step(fresh_comm(), how);
        const int culprit = culprit_in(how);
        set_deadlines(world, SHORT, 0);
        if (rank != culprit) {
            expect_blame(run_step(&s), culprit, "which has not arrived (its latest call was");
            SAYS(culprit ? "odd.c:2)" : "usual.c:1)");
        }
        clear_up(&s, rank == culprit);
    }
}

/* Rank 0 is in the call, but too short of CPU time to say that it waits. */
static void deadline_spares_a_rank_that_has_arrived(void **state)
{
    (void)state;
    const step s = make_step(fresh_comm(), ALONE);
    set_deadlines(world, SHORT, 0);
    if (rank == 0)
        stall_soon(2 * SHORT);
    if (!odd)
        expect_blame(run_step(&s), ranks - 1, "which has not arrived");
    call_off_stall();
    clear_up(&s, odd);
}

static void stop(void)
{
    pause_for(0.05); /* MPI may still be sending the last message */
    (void)raise(SIGSTOP);
}

static void deadline_of_a_stopped_rank(void **state)
{
    (void)state;
    if (under_mps())
        skip();
    for (mode how = ALONE; how < MODES; how++) {
        const step s = make_step(fresh_comm(), how);
        const int culprit = culprit_in(how), pid = pid_of(culprit);
        MPI_Comm others = MPI_COMM_NULL;
        MPI_Comm_split(MPI_COMM_WORLD, rank == culprit, 0, &others);
        MPI_Barrier(MPI_COMM_WORLD);
        set_deadlines(world, SHORT, 0);
        if (rank == culprit) {
            stop();
        } else {
            const tutti_status status = run_step(&s);
            MPI_Barrier(others);
            kill(pid, SIGCONT);
            expect_blame(status, culprit, "");
            SAYS("stopped");
        }
        MPI_Comm_free(&others);
        clear_up(&s, rank == culprit);
    }
}

static void deadline_names_the_end_of_a_chain_of_waits(void **state)
{
    (void)state;
    const step s = make_step(fresh_comm(), ALONE);
    set_deadlines(world, SHORT, 0);
    if (!odd)
        expect_blame(rank == 1 ? tutti_recv(here(), s.comm, s.x, ranks - 1)
                               : tutti_recv(here(), s.comm, s.x, 1),
                     ranks - 1, "which has not arrived");
    clear_up(&s, odd);
}

static void deadline_of_a_destroy(void **state)
{
    (void)state;
    tutti_comm *comm = fresh_comm();
    set_deadlines(world, SHORT, 0);
    if (!odd) {
        expect_blame(tutti_comm_destroy(comm), ranks - 1, "which has not arrived");
        SAYS("tutti_comm_destroy");
    }
    set_deadlines(world, LONG, 0);
    MPI_Barrier(MPI_COMM_WORLD);
    if (odd) {
        await_alarm(comm);
        REFUSED(tutti_comm_destroy(comm), TUTTI_ERR_TIMEOUT, "has not arrived");
    }
}

static void deadline_of_the_last_step_of_a_destroy(void **state)
{
    (void)state;
    tutti_comm *comm = NULL;
    if (under_mps())
        skip();
    OK(tutti_comm_create(MPI_COMM_WORLD, NULL, &comm));
    const int pid = pid_of(ranks - 1);
    MPI_Comm others = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, odd, 0, &others);
    MPI_Barrier(MPI_COMM_WORLD);
    set_deadlines(comm, rank == 0 ? (on_gpu() ? 5 : SHORT) : LONG, 0);
    spy.tear_down = odd ? stop : NULL;
    const tutti_status status = tutti_comm_destroy(comm);
    spy.tear_down = NULL;
    if (!odd) {
        MPI_Barrier(others);
        kill(pid, SIGCONT);
        expect_blame(status, ranks - 1, "");
        SAYS("tutti_comm_destroy");
    }
    MPI_Comm_free(&others);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* The odd rank never comes, so the MPI communicator is left with a duplication under way. */
static void deadline_of_a_set_up(void **state)
{
    (void)state;
    tutti_config config = TUTTI_CONFIG_INIT;
    tutti_comm *comm = NULL;
    MPI_Comm spoilt = MPI_COMM_NULL, copy = MPI_COMM_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &spoilt);
    config.timeout = 0.3;
    if (!odd)
        REFUSED(tutti_comm_create(spoilt, &config, &comm), TUTTI_ERR_TIMEOUT,
                "all ranks to call tutti_comm_create");
    MPI_Barrier(MPI_COMM_WORLD);
    if (odd) {
        MPI_Comm_idup(spoilt, &copy, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

/* The odd rank joins in duplicating the communicator, as a set-up begins by doing, and no more. */
static void deadline_of_a_set_up_that_one_rank_is_stuck_in(void **state)
{
    (void)state;
    tutti_config config = TUTTI_CONFIG_INIT;
    tutti_comm *comm = NULL;
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    config.timeout = SHORT;
    MPI_Barrier(MPI_COMM_WORLD);
    if (odd) {
        MPI_Comm_idup(MPI_COMM_WORLD, &copy, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        REFUSED(tutti_comm_create(MPI_COMM_WORLD, &config, &comm), TUTTI_ERR_TIMEOUT, "has waited");
        SAYS(" s for rank %d, held up in a part of the set-up", ranks - 1);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void deadline_of_communicators_in_opposite_orders(void **state)
{
    (void)state;
    const step steps[2] = {make_step(fresh_comm(), ALONE), make_step(fresh_comm(), ALONE)};
    begin(GROUPED);
    OK(queue_step(&steps[odd]));
    OK(queue_step(&steps[!odd]));
    end(GROUPED);

    MPI_Barrier(MPI_COMM_WORLD);
    set_deadlines(world, SHORT, 0);
    const tutti_status status = run_step(&steps[odd]);
    set_deadlines(world, LONG, 0);
    REFUSED(status, TUTTI_ERR_TIMEOUT, "has waited");
    /* Once the others have given up, the odd rank may find them simply absent. */
    if (!odd || !strstr(tutti_last_error(), "not arrived")) {
        SAYS("(allreduce, usual.c:1) of communicator");
        SAYS("(allreduce, odd.c:2) of communicator");
        SAYS("the ranks wait for each other");
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int k = 0; k < 2; k++)
        REFUSED(tutti_comm_destroy(steps[k].comm), TUTTI_ERR_TIMEOUT, "has waited");
}

static void deadline_of_unrelated_communicators_in_opposite_orders(void **state)
{
    (void)state;
    tutti_comm *comms[2] = {NULL, NULL};
    for (int k = 0; k < 2; k++)
        OK(tutti_comm_create(MPI_COMM_WORLD, NULL, &comms[k]));
    MPI_Barrier(MPI_COMM_WORLD);
    set_deadlines(comms[odd], odd ? 2 * SHORT : SHORT, 0);
    REFUSED(tutti_barrier(tutti_at(tutti_comm_recorder(comms[odd]), odd ? "odd.c:2" : "usual.c:1"),
                          comms[odd]),
            TUTTI_ERR_TIMEOUT, "has waited");
    if (!odd) {
        SAYS("(barrier, usual.c:1) on rank");
        SAYS("(barrier, odd.c:2) of another tutti_comm_create's communicator");
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int k = 0; k < 2; k++)
        REFUSED(tutti_comm_destroy(comms[k]), TUTTI_ERR_TIMEOUT, "has waited");
}

/* The odd rank comes when some rank has logged it, and is not failed. */
static void deadline_spares_a_slow_rank_and_logs_it(void **state)
{
    (void)state;
    char log[2048] = "", words[128];
    const step s = make_step(fresh_comm(), ALONE);
    const int kept = dup(STDERR_FILENO), file = memfd_create("log", 0);
    dup2(file, STDERR_FILENO);
    set_deadlines(world, LONG, SHORT);
    if (odd)
        pause_for(SHORT + 1.2);
    const tutti_status status = run_step(&s);
    set_deadlines(world, LONG, 0);
    dup2(kept, STDERR_FILENO);
    int logged = pread(file, log, sizeof log - 1, 0) > 0;
    close(file);
    close(kept);
    OK(status);
    (void)snprintf(words, sizeof words, " s for rank %d (node %s), which has not arrived",
                   ranks - 1, own_host());
    if (logged && !strstr(log, words))
        FAIL("the log is \"%s\"", log);
    MPI_Allreduce(MPI_IN_PLACE, &logged, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    assert_true(logged > 0);
    check_sound(s.comm);
    OK(tutti_comm_destroy(s.comm));
}

/* As a batch system does it, but for the odd rank, which sends the signals. */
static void deadline_spares_a_job_that_is_suspended(void **state)
{
    (void)state;
    if (under_mps())
        skip();
    const step s = make_step(fresh_comm(), ALONE);
    int *pids = host_array(ranks, sizeof *pids);
    for (int r = 0; r < ranks; r++)
        pids[r] = pid_of(r);
    MPI_Barrier(MPI_COMM_WORLD);
    set_deadlines(world, odd ? LONG : 1.5, 0);
    for (int turn = 0; turn < 2 && odd; turn++) {
        pause_for(turn ? 1.6 : 0.1);
        for (int r = 0; r < rank; r++)
            kill(pids[r], turn ? SIGCONT : SIGSTOP);
    }
    pause_for(odd ? 0.2 : 0);
    const tutti_status status = run_step(&s);
    set_deadlines(world, LONG, 0);
    OK(status);
    OK(tutti_comm_destroy(s.comm));
}

static int notes_for_odd_rank;

static void count_note(int to)
{
    notes_for_odd_rank += to == ranks - 1;
}

/* The wait is audited three times. */
static void deadline_piles_up_no_notes_for_a_late_rank(void **state)
{
    (void)state;
    const step s = make_step(fresh_comm(), ALONE);
    pause_for(odd ? 0.6 : 0.05);
    spy.note = count_note;
    OK(run_step(&s));
    spy.note = NULL;
    assert_in_range(notes_for_odd_rank, 0, 2); /* one more, once it has come and read the first */
    OK(tutti_comm_destroy(s.comm));
}

SUITE(deadlines, TEST(deadline_spares_a_job_that_is_suspended),
      TEST(deadline_piles_up_no_notes_for_a_late_rank), TEST(deadline_of_a_skipped_call),
      TEST(deadline_spares_a_rank_that_has_arrived), TEST(deadline_of_a_stopped_rank),
      TEST(deadline_names_the_end_of_a_chain_of_waits), TEST(deadline_of_a_destroy),
      TEST(deadline_of_the_last_step_of_a_destroy), TEST(deadline_of_a_set_up),
      TEST(deadline_of_a_set_up_that_one_rank_is_stuck_in),
      TEST(deadline_of_communicators_in_opposite_orders),
      TEST(deadline_of_unrelated_communicators_in_opposite_orders),
      TEST(deadline_spares_a_slow_rank_and_logs_it));
