/* What holds after a failure, and in any order of destruction. */
#include "harness.h"

#include <string.h>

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

static tutti_status stall(const tutti_invocation *call)
{
    /* No MPI call may come before the receiver has given up, or the message would get through. */
    pause_for(*(const double *)call->data);
    return TUTTI_OK;
}

/* Rank 0 posts a long send and stalls. The receive, which MPI has matched by then and cannot
 * cancel, times out, and its owner uses the buffer for something else. Then rank 0 goes on. */
static void abandon_a_receive(memory_kind kind)
{
    enum { COUNT = 1 << 20 };
    static double seconds = 1.5;
    const tutti_user_op op = {.name = "stall", .cpu = stall, .data = &seconds};
    const tutti_view data = allocate(kind, TUTTI_U8, COUNT), spare = allocate(kind, TUTTI_U8, 4);
    const step s = make_step(fresh_comm(), ALONE);
    memset(data.data, rank == 0, COUNT);
    if (rank == 0) {
        begin(GROUPED);
        OK(tutti_send(rec, s.comm, data, ranks - 1));
        OK(tutti_user(rec, &op, TUTTI_UPDATES(spare)));
        (void)tutti_group_end(rec);
    } else if (odd) {
        set_deadlines(0.5, 0);
        REFUSED(tutti_recv(rec, s.comm, data, 0), TUTTI_ERR_TIMEOUT, "for rank 0");
        set_deadlines(120, 0);
        memset(data.data, 7, COUNT);
    }
    for (int round = 0; round < 20; round++) {
        MPI_Barrier(MPI_COMM_WORLD);
        pause_for(1e-3);
    }
    for (int k = 0; k < COUNT && odd; k++)
        if (((char *)data.data)[k] != 7)
            FAIL("byte %d was written after the failure", k);
    REFUSED(tutti_comm_destroy(s.comm), TUTTI_ERR_TIMEOUT, "for rank 0");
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
