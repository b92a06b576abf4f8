/* What holds after a failure, and in any order of destruction. */
/* First, as its parameters would shadow the harness's globals. */
#include "collective/comm.h"

#include "harness.h"

#include <string.h>
#include <sys/mman.h>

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

static void settings_that_make_nccl_unsafe_are_refused(void **state)
{
    (void)state;
    tutti_comm *comm = NULL;
    if (!on_gpu() || tutti_comm_capabilities(world)->islands == 1)
        skip();
    setenv("NCCL_GRAPH_MIXING_SUPPORT", "0", 1);
    REFUSED(tutti_comm_create(MPI_COMM_WORLD, NULL, &comm), TUTTI_ERR_UNSUPPORTED,
            "NCCL_GRAPH_MIXING_SUPPORT is 0");
    unsetenv("NCCL_GRAPH_MIXING_SUPPORT");
}

/* The odd rank's calls would need no other rank, and so would never wait. */
static void aftermath_answers_calls_that_do_not_wait(void **state)
{
    (void)state;
    for (mode how = ALONE; how < MODES; how++) {
        const step s = make_step(fresh_comm(), ALONE);
        tutti_program *program = NULL;
        OK(tutti_record_begin(rec));
        if (odd)
            OK(tutti_send(rec, s.comm, s.x, ranks - 2));
        if (rank == ranks - 2)
            OK(tutti_recv(rec, s.comm, s.x, ranks - 1));
        OK(tutti_record_end(rec, &program));
        MPI_Barrier(MPI_COMM_WORLD);
        set_deadlines(world, rank == 0 ? 0.01 : 120, 0);
        if (!odd)
            REFUSED(run_step(&s), TUTTI_ERR_TIMEOUT, "has waited");
        set_deadlines(world, 120, 0);
        await_alarm(s.comm);
        if (how == GROUPED)
            OK(tutti_group_begin(rec, NULL));
        REFUSED(how == RECORDED && odd ? tutti_replay(program)
                                       : tutti_send(rec, s.comm, s.x, ranks - 2),
                TUTTI_ERR_TIMEOUT, "has waited");
        if (how == GROUPED)
            REFUSED(tutti_group_end(rec), TUTTI_ERR_TIMEOUT, "has waited");
        bury(s.comm, TUTTI_ERR_TIMEOUT);
        OK(tutti_program_destroy(program));
    }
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
        stall_soon(3);
        (void)tutti_send(rec, comm, data, ranks - 1);
        call_off_stall();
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

static void await_word(void)
{
    spy.receive = NULL;
    MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void stall_before(const char *data)
{
    (void)data;
    await_word();
}

/* The receiver stalls as it posts its receives, until the sender has given up and let go of its
 * memory. MPI then asks the sender for the data. */
static void abandon_a_send(bool plain)
{
    enum { COUNT = 1 << 25 };
    tutti_comm *comm = NULL;
    tutti_view data;
    OK(tutti_comm_create(MPI_COMM_WORLD, NULL, &comm));
    OK(tutti_alloc(comm, TUTTI_U8, COUNT, &data));
    char *own = mmap(NULL, COUNT, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    data.data = plain ? own : data.data;
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        set_deadlines(comm, 0.2, 0);
        pause_for(0.05);
        REFUSED(tutti_send(tutti_comm_recorder(comm), comm, data, ranks - 1), TUTTI_ERR_TIMEOUT,
                NULL);
    } else if (odd) {
        spy.receive = stall_before;
        REFUSED(tutti_recv(tutti_comm_recorder(comm), comm, data, 0), TUTTI_ERR_TIMEOUT, NULL);
        if (spy.receive)
            await_word();
    }
    await_alarm(comm);
    REFUSED(tutti_comm_destroy(comm), TUTTI_ERR_TIMEOUT, NULL);
    assert_int_equal(munmap(own, COUNT), 0);
    if (rank == 0)
        MPI_Send(NULL, 0, MPI_BYTE, ranks - 1, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    check_sound(world);
}

static void aftermath_lets_go_of_an_abandoned_send(void **state)
{
    (void)state;
    if (on_gpu() || tutti_comm_capabilities(world)->islands == 1)
        skip();
    abandon_a_send(false);
    abandon_a_send(true);
}

/* Like an MPI that pins pages for RDMA, and keeps them until it sees their address given up. */
static const char *pinned;

static void pin(const char *data)
{
    pinned = data;
}

static void unpin(const char *first, size_t bytes)
{
    if ((uintptr_t)pinned - (uintptr_t)first < bytes)
        pinned = NULL;
}

static void require_unpinned(const char *data)
{
    if (data == pinned)
        FAIL("MPI would write to the pages of memory that was freed");
}

static void freed_memory_leaves_mpi_no_stale_pages(void **state)
{
    (void)state;
    if (on_gpu() || tutti_comm_capabilities(world)->islands == 1)
        skip();
    spy.forget_pages = unpin;
    for (int round = 0; round < 2; round++) {
        tutti_view data;
        OK(tutti_alloc(world, TUTTI_U8, 1 << 26, &data));
        const tutti_view part = tutti_view_slice(data, 0, 0, 200000);
        spy.receive = round ? require_unpinned : pin;
        if (rank == 0 || odd)
            OK(odd ? tutti_recv(rec, world, part, 0) : tutti_send(rec, world, part, ranks - 1));
        spy.receive = NULL;
        assert_true(!odd || round || pinned);
        OK(tutti_free(world, data));
    }
    spy.forget_pages = NULL;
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

SUITE(aftermath, TEST(aftermath_answers_calls_that_do_not_wait),
      TEST(aftermath_lets_go_of_an_abandoned_send), TEST(freed_memory_leaves_mpi_no_stale_pages),
      TEST(settings_that_make_nccl_unsafe_are_refused), TEST(aftermath_allows_a_new_communicator),
      TEST(aftermath_leaves_an_abandoned_receive_no_way_in), TEST(destruction_in_any_order));
