#include "support.h"

static int64_t value_of(int from, int message, int64_t i)
{
    return (int64_t)scramble((uint64_t)from, (uint64_t)message, (uint64_t)i);
}

static tutti_view buffer(memory_kind memory, bool strided, int64_t count)
{
    strided &= memory != HOST_MEMORY || !on_gpu();
    return tutti_view_step(allocate(memory, TUTTI_I64, count * (1 + strided)), 0, 1 + strided);
}

static void write_message(tutti_view view, int message)
{
    int64_t *values = host_array(tutti_view_count(view), sizeof *values);
    for (int64_t i = 0; i < tutti_view_count(view); i++)
        values[i] = value_of(rank, message, i);
    OK(tutti_upload(rec, values, view));
    OK(tutti_wait(rec));
}

static void check_message(tutti_view view, int from, int message)
{
    const int64_t *values = fetch(view), count = tutti_view_count(view);
    for (int64_t i = 0; i < count; i++)
        if (values[i] != value_of(from, message, i))
            FAIL("element %lld of message %d from rank %d is wrong", (long long)i, message, from);
}

/* All sends come first, so this ends only if a group's transfers progress together. With one or two
 * ranks, both neighbours are the same rank, and the messages must match in call order. */
static void a_ring_of_halos(void **state)
{
    (void)state;
    static const int64_t counts[] = {0, 1, 4, 5, 1000, 9000, 700001};
    const int neighbour[2] = {(rank + 1) % ranks, (rank + ranks - 1) % ranks};
    uint64_t seed = (uint64_t)rank * 1000;
    for (size_t k = 0; k < COUNT_OF(counts); k++)
        for (int variant = 0; variant < 4; variant++) {
            const mode how = variant % 2 ? RECORDED : GROUPED;
            tutti_view views[4];
            describe("%lld elements, variant %d", (long long)counts[k], variant);
            for (int v = 0; v < 4; v++) {
                const memory_kind memory =
                    variant < 2 ? TUTTI_MEMORY : (memory_kind)choose(&seed, MEMORY_KINDS);
                views[v] = buffer(memory, variant >= 2 && choose(&seed, 2), counts[k]);
                write_message(views[v], v);
            }
            begin(how);
            for (int side = 0; side < 2; side++)
                OK(tutti_send(rec, world, views[side], neighbour[side]));
            for (int side = 0; side < 2; side++)
                OK(tutti_recv(rec, world, views[2 + side], neighbour[1 - side]));
            end(how);
            for (int side = 0; side < 2; side++)
                check_message(views[2 + side], neighbour[1 - side], side);
            release_all();
        }
}

static void lone_transfers_along_a_line(void **state)
{
    (void)state;
    const int before = rank > 0 ? rank - 1 : TUTTI_NOBODY,
              after = rank + 1 < ranks ? rank + 1 : TUTTI_NOBODY;
    for (mode how = 0; how < MODES; how++)
        for (int64_t count = 3; count < 1000000; count *= 100) {
            const tutti_view token = buffer(how ? PLAIN_MEMORY : TUTTI_MEMORY, false, count);
            write_message(token, 1);
            begin(how);
            OK(tutti_recv(rec, world, token, before));
            OK(tutti_send(rec, world, token, after));
            end(how);
            check_message(token, 0, 1);
        }
}

static void many_messages_keep_their_order(void **state)
{
    (void)state;
    enum { MESSAGES = 40 };
    tutti_view out[MESSAGES], in[MESSAGES];
    for (int m = 0; m < MESSAGES; m++) {
        out[m] = buffer(TUTTI_MEMORY, m % 7 == 0, m % 5 ? m : 20000);
        in[m] = buffer(TUTTI_MEMORY, m % 3 == 0, m % 5 ? m : 20000);
        write_message(out[m], m);
    }
    begin(GROUPED);
    for (int m = 0; m < MESSAGES; m++)
        OK(tutti_recv(rec, world, in[m], (rank + ranks - 1) % ranks));
    for (int m = 0; m < MESSAGES; m++)
        OK(tutti_send(rec, world, out[m], (rank + 1) % ranks));
    end(GROUPED);
    for (int m = 0; m < MESSAGES; m++)
        check_message(in[m], (rank + ranks - 1) % ranks, m);
}

static void transfers_progress_across_other_ops(void **state)
{
    (void)state;
    for (mode how = GROUPED; how < MODES; how++) {
        const tutti_view out = buffer(TUTTI_MEMORY, false, 50000),
                         in = buffer(TUTTI_MEMORY, false, 50000);
        const tutti_view total = array_of(TUTTI_I32, 1, &(int32_t){0});
        write_message(out, 0);
        begin(how);
        OK(tutti_send(rec, world, out, (rank + 1) % ranks));
        OK(tutti_zip(rec, "total = 2", TUTTI_VIEW(total)));
        OK(tutti_allreduce(rec, world, total, total, TUTTI_SUM));
        OK(tutti_recv(rec, world, in, (rank + ranks - 1) % ranks));
        end(how);
        check_message(in, (rank + ranks - 1) % ranks, 0);
        assert_int_equal(*(int32_t *)fetch(total), 2 * ranks);
    }
}

/* Only rank 0 depends on the transfer, but the sender must not hold it back past the broadcast. */
static void a_collective_that_depends_on_a_receive(void **state)
{
    (void)state;
    for (mode how = GROUPED; how < MODES; how++) {
        const tutti_view out = buffer(TUTTI_MEMORY, false, 50000),
                         in = buffer(TUTTI_MEMORY, false, 50000);
        write_message(out, 0);
        begin(how);
        OK(tutti_send(rec, world, out, rank == ranks - 1 ? 0 : TUTTI_NOBODY));
        OK(tutti_recv(rec, world, in, rank == 0 ? ranks - 1 : TUTTI_NOBODY));
        OK(tutti_broadcast(rec, world, in, in, 0));
        end(how);
        check_message(in, ranks - 1, 0);
    }
}

/* Fusing the zips would make the send wait for the receive, and so would the overwritten buffers.
 */
static void other_ops_add_no_waits_between_transfers(void **state)
{
    (void)state;
    const int next = (rank + 1) % ranks, last = (rank + ranks - 1) % ranks;
    for (mode how = GROUPED; how < MODES; how++) {
        const tutti_view x = buffer(TUTTI_MEMORY, false, 100000),
                         a = buffer(TUTTI_MEMORY, false, 100000),
                         b = buffer(TUTTI_MEMORY, false, 100000);
        write_message(x, 0);
        begin(how);
        OK(tutti_recv(rec, world, b, last));
        OK(tutti_zip(rec, "a = x", TUTTI_VIEW(a), TUTTI_VIEW(x)));
        OK(tutti_send(rec, world, a, next));
        OK(tutti_zip(rec, "x = a + b - x", TUTTI_VIEW(a), TUTTI_VIEW(b), TUTTI_VIEW(x)));
        OK(tutti_send(rec, world, x, next));
        OK(tutti_zip(rec, "x = 0", TUTTI_VIEW(x)));
        OK(tutti_recv(rec, world, b, last));
        OK(tutti_send(rec, world, b, next));
        OK(tutti_recv(rec, world, b, last));
        end(how);
        check_message(b, (rank + 3 * ranks - 3) % ranks, 0);
    }
}

/* Each zip needs one receive. The sends before it are received only after it, and the first
 * receive of all is sent last. */
static void an_op_waits_only_for_the_transfers_that_it_needs(void **state)
{
    (void)state;
    const int next = (rank + 1) % ranks, last = (rank + ranks - 1) % ranks;
    for (int variant = 0; variant < 6; variant++) {
        const mode how = variant % 2 ? RECORDED : GROUPED;
        const int64_t count = variant < 2 ? 5 : 400000;
        tutti_view out[3], in[4];
        describe("variant %d", variant);
        for (int m = 0; m < 4; m++)
            in[m] = buffer(TUTTI_MEMORY, variant > 3, count);
        for (int m = 0; m < 3; m++)
            write_message(out[m] = buffer(TUTTI_MEMORY, variant > 3 && m != 1, count), m);
        begin(how);
        OK(tutti_recv(rec, world, in[3], ranks > 2 ? next : TUTTI_NOBODY));
        OK(tutti_send(rec, world, out[0], next));
        for (int m = 0; m < 3; m++) {
            OK(tutti_recv(rec, world, in[m], last));
            OK(m < 2 ? tutti_send(rec, world, out[m + 1], next) : TUTTI_OK);
            OK(tutti_zip(rec, "out = in", tutti_arg_view("in", in[m]),
                         tutti_arg_view("out", out[m])));
        }
        OK(tutti_send(rec, world, out[2], ranks > 2 ? last : TUTTI_NOBODY));
        end(how);
        for (int m = 0; m < 3; m++)
            check_message(out[m], last, m);
        if (ranks > 2)
            check_message(in[3], rank, 2);
        release_all();
    }
}

static void a_group_is_answered_by_lone_calls(void **state)
{
    (void)state;
    if (ranks == 1)
        skip();
    const tutti_view head = buffer(PLAIN_MEMORY, true, 3),
                     body = buffer(TUTTI_MEMORY, false, 100000),
                     reply = buffer(TUTTI_MEMORY, false, 100000);
    write_message(head, 0);
    write_message(body, 1);
    for (int round = 0; round < 2; round++) {
        const mode how = rank == 0 && round == 0 ? GROUPED : ALONE;
        begin(how);
        OK(rank == 0 ? tutti_send(rec, world, head, 1)
                     : tutti_recv(rec, world, head, rank == 1 ? 0 : TUTTI_NOBODY));
        OK(rank == 0 ? tutti_send(rec, world, body, 1)
                     : tutti_recv(rec, world, body, rank == 1 ? 0 : TUTTI_NOBODY));
        OK(rank == 0 ? tutti_recv(rec, world, reply, 1)
                     : tutti_send(rec, world, body, rank == 1 ? 0 : TUTTI_NOBODY));
        end(how);
    }
    check_message(rank == 0 ? reply : head, rank < 2 ? 0 : rank, rank == 0);
}

/* The request is too long to stage at once, and the reply comes round the ring only after it. */
static void a_long_request_in_a_group_gets_its_reply(void **state)
{
    (void)state;
    if (ranks == 1)
        skip();
    enum { COUNT = 3500000 };
    const int next = (rank + 1) % ranks, last = (rank + ranks - 1) % ranks;
    for (int variant = 0; variant < 3; variant++) {
        const mode how = variant == 2 ? RECORDED : rank == 0 ? GROUPED : ALONE;
        const tutti_view token = buffer(TUTTI_MEMORY, variant != (rank > 0), COUNT),
                         reply = rank ? token : buffer(PLAIN_MEMORY, variant > 0, COUNT);
        describe("variant %d", variant);
        write_message(token, variant);
        begin(how);
        OK(rank == 0 ? tutti_send(rec, world, token, next) : tutti_recv(rec, world, token, last));
        if (how == ALONE && variant == 1)
            OK(tutti_wait(rec));
        OK(rank == 0 ? tutti_recv(rec, world, reply, last) : tutti_send(rec, world, token, next));
        end(how);
        check_message(reply, 0, variant);
        release_all();
    }
}

/* The peer receives `x` only after its own zip, so the send cannot finish before this rank's. */
static void an_op_needs_a_receive_and_overwrites_a_send(void **state)
{
    (void)state;
    enum { COUNT = 100000 };
    const int next = (rank + 1) % ranks, last = (rank + ranks - 1) % ranks;
    const tutti_view a = buffer(TUTTI_MEMORY, false, COUNT), x = buffer(TUTTI_MEMORY, false, COUNT),
                     g = buffer(TUTTI_MEMORY, false, COUNT), h = buffer(TUTTI_MEMORY, false, COUNT);
    for (mode how = GROUPED; how <= RECORDED; how++) {
        write_message(a, 0);
        write_message(x, 1);
        begin(how);
        OK(tutti_send(rec, world, a, next));
        OK(tutti_send(rec, world, x, next));
        OK(tutti_recv(rec, world, g, last));
        OK(tutti_zip(rec, "x = g", TUTTI_VIEW(x), TUTTI_VIEW(g)));
        OK(tutti_recv(rec, world, h, last));
        end(how);
        check_message(x, last, 0);
        check_message(h, last, 1);
    }
}

static void many_large_strided_faces(void **state)
{
    (void)state;
    enum { FACES = 7, COUNT = 600000 };
    tutti_view out[FACES], in[FACES];
    for (int face = 0; face < FACES; face++) {
        out[face] = buffer(TUTTI_MEMORY, true, COUNT);
        in[face] = buffer(TUTTI_MEMORY, true, COUNT);
        write_message(out[face], face);
    }
    begin(GROUPED);
    for (int face = 0; face < FACES; face++) {
        OK(tutti_send(rec, world, out[face], (rank + 1) % ranks));
        OK(tutti_recv(rec, world, in[face], (rank + ranks - 1) % ranks));
    }
    end(GROUPED);
    for (int face = 0; face < FACES; face++)
        check_message(in[face], (rank + ranks - 1) % ranks, face);
}

static void a_recorded_shift_replays(void **state)
{
    (void)state;
    enum { REPLAYS = 25 };
    const tutti_view x = buffer(TUTTI_MEMORY, false, 300);
    tutti_program *shift = NULL;
    write_message(x, 0);
    OK(tutti_record_begin(rec));
    const tutti_view ghost = tutti_temp(rec, TUTTI_I64, 300);
    OK(tutti_send(rec, world, x, (rank + 1) % ranks));
    OK(tutti_recv(rec, world, ghost, (rank + ranks - 1) % ranks));
    OK(tutti_copy(rec, ghost, x));
    OK(tutti_record_end(rec, &shift));
    for (int replay = 0; replay < REPLAYS; replay++)
        OK(tutti_replay(shift));
    check_message(x, (rank + REPLAYS * (ranks - 1)) % ranks, 0);
    OK(tutti_program_destroy(shift));
}

/* MPI would keep all that came early, without limit. */
static void a_rank_that_only_sends_cannot_get_far_ahead(void **state)
{
    (void)state;
    enum { CALLS = 1500, BYTES = 2000 };
    if (on_gpu() || ranks != 2)
        skip();
    const tutti_view block = allocate(TUTTI_MEMORY, TUTTI_U8, BYTES),
                     all = allocate(TUTTI_MEMORY, TUTTI_U8, 2L * BYTES);
    const tutti_blocks blocks = {(int64_t[]){BYTES, BYTES}, NULL};
    int finished = 0;
    for (const double end = MPI_Wtime() + 0.2; rank == 0 && !finished && MPI_Wtime() < end;)
        MPI_Iprobe(1, 0, MPI_COMM_WORLD, &finished, MPI_STATUS_IGNORE);
    assert_false(finished);
    for (int call = 0; call < CALLS; call++)
        OK(tutti_gatherv(rec, world, block, all, blocks, 0));
    MPI_Sendrecv_replace(&finished, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
}

SUITE(transfers, TEST(a_rank_that_only_sends_cannot_get_far_ahead), TEST(a_ring_of_halos),
      TEST(lone_transfers_along_a_line), TEST(many_messages_keep_their_order),
      TEST(transfers_progress_across_other_ops), TEST(a_collective_that_depends_on_a_receive),
      TEST(other_ops_add_no_waits_between_transfers),
      TEST(an_op_waits_only_for_the_transfers_that_it_needs),
      TEST(a_group_is_answered_by_lone_calls), TEST(a_long_request_in_a_group_gets_its_reply),
      TEST(an_op_needs_a_receive_and_overwrites_a_send), TEST(many_large_strided_faces),
      TEST(a_recorded_shift_replays));
