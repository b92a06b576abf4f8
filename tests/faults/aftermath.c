/* What holds after a failure, and in any order of destruction. */
#include "harness.h"

#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void aftermath_allows_a_new_communicator(void **state)
{
    (void)state;
    tutti_comm *comm = NULL;
    tutti_view x;
    OK(tutti_comm_create(MPI_COMM_WORLD, NULL, &comm));
    OK(tutti_alloc(comm, TUTTI_F32, odd ? 1000000 : 1000002, &x));
    MPI_Barrier(MPI_COMM_WORLD);
    REFUSED(tutti_allreduce(tutti_comm_recorder(comm), comm, x, x, TUTTI_SUM), TUTTI_ERR_MISMATCH,
            "count is");
    REFUSED(tutti_comm_destroy(comm), TUTTI_ERR_MISMATCH, "count is");
    OK(tutti_comm_create(MPI_COMM_WORLD, NULL, &comm));
    check_sound(comm);
    OK(tutti_comm_destroy(comm));
}

static void stall(int signal)
{
    (void)signal;
    sleep(3);
}

/* Makes this thread stall in a moment, wherever it is then. */
static timer_t arrange_stall(void)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1};
    event._sigev_un._tid = gettid();
    assert_int_equal(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = stall}, NULL), 0);
    assert_int_equal(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 100000000}, NULL);
    return timer;
}

/* Rank 0 stalls inside a long send. The receive, which MPI then matches and cannot cancel, times
 * out, and its owner uses the buffer for something else. Then rank 0 goes on. An MPI that can fetch
 * the data without the sender completes the receive instead. */
static void abandon_a_receive(memory_kind kind)
{
    enum { COUNT = 1 << 20 };
    const tutti_view data = allocate(kind, TUTTI_U8, COUNT);
    tutti_comm *comm = fresh_comm();
    memset(data.data, rank == 0, COUNT);
    if (rank == 0) {
        timer_t timer = arrange_stall();
        (void)tutti_send(rec, comm, data, ranks - 1);
        timer_delete(timer);
    } else if (odd) {
        pause_for(0.4);
        set_deadlines(world, 0.4, 0);
        const tutti_status status = tutti_recv(rec, comm, data, 0);
        set_deadlines(world, 120, 0);
        if (status == TUTTI_OK)
            assert_null(memchr(data.data, 0, COUNT));
        else
            REFUSED(status, TUTTI_ERR_TIMEOUT, "for rank 0");
        memset(data.data, 7, COUNT);
    }
    for (int round = 0; round < 100; round++) {
        MPI_Barrier(MPI_COMM_WORLD);
        pause_for(1e-4);
    }
    for (int k = 0; k < COUNT && odd; k++)
        if (((char *)data.data)[k] != 7)
            FAIL("byte %d was written after the failure", k);
    (void)tutti_comm_destroy(comm);
    check_sound(world);
}

static void aftermath_leaves_an_abandoned_receive_no_way_in(void **state)
{
    (void)state;
    if (on_gpu() || tutti_comm_capabilities(world)->islands == 1)
        skip();
    abandon_a_receive(TUTTI_MEMORY);
    abandon_a_receive(HOST_MEMORY);
}

static void destruction_in_any_order(void **state)
{
    (void)state;
    for (int program_first = 0; program_first < 2; program_first++) {
        const step s = make_step(fresh_comm(), RECORDED);
        for (int replay = 0; replay < 10; replay++)
            OK(tutti_replay(s.program));
        /* The odd rank takes the other order. */
        if (program_first != odd)
            OK(tutti_program_destroy(s.program));
        OK(tutti_comm_destroy(s.comm));
        if (program_first == odd) {
            REFUSED(tutti_replay(s.program), TUTTI_ERR_STATE, "has been destroyed");
            OK(tutti_program_destroy(s.program));
        }
    }
    tutti_comm *child = fresh_comm();
    REFUSED(tutti_comm_destroy(world), TUTTI_ERR_STATE, "first destroy");
    OK(tutti_comm_destroy(child));
}

SUITE(aftermath, TEST(aftermath_allows_a_new_communicator),
      TEST(aftermath_leaves_an_abandoned_receive_no_way_in), TEST(destruction_in_any_order));
