/* A GPU's queue that is slow, held up, or waiting for a process that has gone. */
/* First, as their parameters would shadow the harness's globals. */
#include "collective/device/device_comm.h"
#include "collective/watch/watch.h"

#include "harness.h"

#include <linux/futex.h>

static tutti_status launch_a_pause(const tutti_invocation *call)
{
    hold_up(call->stream, 0.25);
    return TUTTI_OK;
}

/* The backlog takes twice the timeout. */
static void queue_that_moves_has_no_deadline(void **state)
{
    (void)state;
    const tutti_user_op slow = {.name = "slow", .cuda = launch_a_pause};
    tutti_comm *comm = NULL;
    tutti_view x;
    if (!on_gpu())
        skip();
    OK(tutti_comm_create(MPI_COMM_WORLD, NULL, &comm));
    tutti_recorder *own = tutti_comm_recorder(comm);
    OK(tutti_alloc(comm, TUTTI_I32, 1, &x));
    for (int k = 0; k < 24; k++)
        OK(tutti_user(own, &slow, TUTTI_UPDATES(x)));
    set_deadlines(comm, 3, 0);
    OK(tutti_wait(own));
    set_deadlines(comm, 120, 0);
    OK(tutti_barrier(own, comm));

    hold_up(tutti_recorder_stream(own), 4);
    set_deadlines(comm, 0.5, 0);
    REFUSED(tutti_wait(own), TUTTI_ERR_TIMEOUT, "the GPU's queue after collective");
    REFUSED(tutti_comm_destroy(comm), TUTTI_ERR_TIMEOUT, NULL);
}

/* Rank 0's stream comes to its gates long after the failure. */
static void queue_is_let_through_long_after_a_failure(void **state)
{
    (void)state;
    if (!on_gpu())
        skip();
    const step s = make_step(fresh_comm(), ALONE);
    if (rank == 0)
        hold_up(tutti_recorder_stream(rec), 4);
    for (int k = 0; k < 3; k++)
        OK(queue_step(&s));
    MPI_Barrier(MPI_COMM_WORLD);
    tutti_status status = tutti_allreduce(rec, s.comm, s.x, s.x, odd ? TUTTI_MIN : TUTTI_SUM);
    REFUSED(status, TUTTI_ERR_MISMATCH, "reduction is");
    wait_in_cuda(tutti_recorder_stream(rec));
    bury(s.comm, TUTTI_ERR_MISMATCH);
    check_sound(world);
}

typedef enum { RUNNING, SUSPENDED, KILLED } fate;

/* Rank 0's kernel waits for the odd rank's stream, while its host is in CUDA. Signals would harm
 * the MPS daemon, so the process only looks to the kernel as if it had got one. */
static tutti_status spin_while(fate seeming)
{
    const step s = make_step(fresh_comm(), ALONE);
    tt_watch *watch = world->session->watch;
    uint32_t *lock = watch->pulse->lock;
    s.comm->gpu->gate.patience = seeming != KILLED;
    if (odd)
        hold_up(tutti_recorder_stream(rec), 3.5);
    OK(queue_step(&s));
    assert_int_not_equal(*lock & FUTEX_TID_MASK, 0);
    if (seeming == KILLED)
        __atomic_fetch_or(lock, FUTEX_OWNER_DIED, __ATOMIC_SEQ_CST);
    if (seeming == SUSPENDED)
        watch->next_round += 5;
    wait_in_cuda(tutti_recorder_stream(rec));
    __atomic_fetch_and(lock, ~(uint32_t)FUTEX_OWNER_DIED, __ATOMIC_SEQ_CST);
    MPI_Barrier(MPI_COMM_WORLD);
    return tutti_comm_destroy(s.comm);
}

static void queue_spins_only_while_its_process_runs(void **state)
{
    (void)state;
    if (!under_mps() || tutti_comm_capabilities(world)->islands > 1)
        skip();
    REFUSED(spin_while(KILLED), TUTTI_ERR_TIMEOUT, "a kernel gave up");
    REFUSED(spin_while(RUNNING), TUTTI_ERR_TIMEOUT, "a kernel gave up");
    OK(spin_while(SUSPENDED));
    check_sound(world);
}

/* The watchdogs have heard each other, and then a firewall parts them for longer than they allow.
 */
static void queue_in_use_outlasts_lost_letters(void **state)
{
    (void)state;
    tutti_comm *comm = NULL;
    if (!on_gpu() || tutti_comm_capabilities(world)->islands == 1)
        skip();
    OK(tutti_comm_create(MPI_COMM_WORLD, NULL, &comm));
    tt_watch *watch = comm->session->watch;
    while (!__atomic_load_n(&watch->heard, __ATOMIC_RELAXED))
        pause_for(0.01);
    MPI_Barrier(MPI_COMM_WORLD);
    lose_far_letters(comm);
    set_deadlines(comm, 1, 0);
    for (int call = 0; call < 45; call++) {
        MPI_Barrier(MPI_COMM_WORLD);
        OK(tutti_barrier(tutti_comm_recorder(comm), comm));
        pause_for(0.2);
    }
    set_deadlines(comm, 120, 0);
    OK(tutti_comm_destroy(comm));
}

SUITE(queues, TEST(queue_that_moves_has_no_deadline),
      TEST(queue_is_let_through_long_after_a_failure),
      TEST(queue_spins_only_while_its_process_runs), TEST(queue_in_use_outlasts_lost_letters));
