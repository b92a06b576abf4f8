#include "trial.h"

static void assert_counts(const tutti_tracker *tracker, uint64_t begins, uint64_t ends)
{
    const tutti_tracker now = tutti_tracker_read(tracker);
    assert_int_equal(now.begins, begins);
    assert_int_equal(now.ends, ends);
}

static tutti_view one(void)
{
    return array_of(TUTTI_I32, 1, &(int32_t){1});
}

static int32_t value_of(tutti_view view)
{
    return *(int32_t *)fetch(view);
}

static int sum_and_return_early(tutti_view x, tutti_tracker *tracker)
{
    TUTTI_GROUP(outer, rec, tracker);
    for (int i = 0; i < 3; i++) {
        TUTTI_GROUP(inner, rec, tracker);
        OK(tutti_group_begin(rec, tracker)); /* and never ended by hand */
        OK(tutti_allreduce(rec, world, x, x, TUTTI_SUM));
        if (i == 1)
            return tutti_group_depth(rec);
    }
    return -1;
}

static void an_early_return_ends_every_group(void **state)
{
    (void)state;
    tutti_tracker tracker = {0, 0};
    const tutti_view x = one();
    assert_int_equal(sum_and_return_early(x, &tracker), 3);
    assert_int_equal(tutti_group_depth(rec), 0);
    assert_counts(&tracker, 5, 5);
    assert_int_equal(value_of(x), ranks * ranks);
    trial_run((trial){.collective = ALLREDUCE, .type = TUTTI_I32, .count = 5}, GROUPED);
}

static void only_the_outermost_end_runs_anything(void **state)
{
    (void)state;
    int32_t host = 0;
    const tutti_view x = one();
    tutti_tracker tracker = {0, 0};
    {
        TUTTI_GROUP(outer, rec, &tracker);
        TUTTI_GROUP(inner, rec, &tracker);
        OK(tutti_download(rec, x, &host));
        OK(tutti_guard_commit(&inner));
        OK(tutti_guard_commit(&inner));
        assert_counts(&tracker, 2, 1);
        assert_int_equal(host, 0);
        OK(tutti_guard_commit(&outer));
    }
    OK(tutti_wait(rec));
    assert_int_equal(host, 1);
    assert_counts(&tracker, 2, 2);
}

static void calls_in_the_wrong_state(void **state)
{
    (void)state;
    tutti_tracker tracker = {0, 0};
    REFUSED(tutti_group_end(rec), TUTTI_ERR_STATE, "no group is open");
    REFUSED(tutti_group_begin(NULL, &tracker), TUTTI_ERR_ARGUMENT, "`rec` is NULL");
    {
        TUTTI_GROUP(never, NULL, &tracker);
        assert_int_equal(tutti_guard_commit(&never), TUTTI_ERR_ARGUMENT);
    }
    assert_counts(&tracker, 0, 0);
    OK(tutti_group_begin(rec, &tracker));
    REFUSED(tutti_wait(rec), TUTTI_ERR_STATE, "inside a group");
    REFUSED(tutti_comm_destroy(world), TUTTI_ERR_STATE, "inside a group");
    REFUSED(tutti_record_begin(rec), TUTTI_ERR_STATE, "inside a group");
    OK(tutti_group_end(rec));
    assert_counts(&tracker, 1, 1);
}

static void a_bad_op_on_one_rank_drops_the_group_on_all(void **state)
{
    (void)state;
    const tutti_view x = one(), y = one();
    for (int local = 0; local < 2; local++) {
        tutti_tracker tracker = {0, 0};
        const bool culprit = rank == ranks - 1;
        TUTTI_GROUP(guard, rec, &tracker);
        OK(tutti_allreduce(rec, world, x, x, TUTTI_SUM));
        if (local)
            (void)tutti_zip(rec, culprit ? "y = oops" : "y = 2", TUTTI_VIEW(y));
        else
            (void)tutti_reduce(rec, world, y, y, TUTTI_SUM, culprit ? -5 : 0);
        REFUSED(tutti_guard_commit(&guard), TUTTI_ERR_ARGUMENT, local ? "`oops`" : "`root` is -5");
        assert_counts(&tracker, 1, 1);
        assert_int_equal(value_of(x) + value_of(y), 2);
    }
    {
        TUTTI_GROUP(guard, rec, NULL);
        (void)tutti_send(rec, world, x, ranks);
        OK(tutti_recv(rec, world, y, (rank + 1) % ranks));
    }
    REFUSED(tutti_wait(rec), TUTTI_ERR_ARGUMENT, "`peer` is");
    trial_run((trial){.collective = ALLREDUCE, .type = TUTTI_I32, .count = 5}, GROUPED);
}

static int64_t steps_of(tutti_program *program)
{
    tutti_program_info info;
    OK(tutti_program_inspect(program, &info));
    return info.steps;
}

static void small_collectives_are_packed(void **state)
{
    (void)state;
    static const collective kinds[] = {ALLREDUCE, REDUCE,    SCAN,   EXSCAN,  REDUCE_SCATTER,
                                       BROADCAST, ALLGATHER, GATHER, SCATTER, ALLTOALL};
    static trial trials[90];
    for (size_t round = 0; round < 2 * COUNT_OF(kinds); round++) {
        const size_t c = round / 2, plain = round % 2, count = c == 0 ? COUNT_OF(trials) : 5;
        tutti_program *program = NULL;
        for (size_t k = 0; k < count; k++) {
            trials[k] = (trial){.collective = kinds[c],
                                .type = TUTTI_I16,
                                .count = (int64_t)(1 + 7 * k),
                                .root = ranks / 2,
                                .in_place = k % 2,
                                .seed = k,
                                .send.memory = (memory_kind)(plain && k % 3 == 0)};
            trial_prepare(&trials[k]);
        }
        OK(tutti_record_begin(rec));
        for (size_t k = 0; k < count; k++)
            trial_issue(&trials[k]);
        OK(tutti_record_end(rec, &program));
        assert_int_equal(steps_of(program), ranks > 1 ? 1 : count);
        OK(tutti_replay(program));
        OK(tutti_program_destroy(program));
        for (size_t k = 0; k < count; k++)
            trial_check(&trials[k]);
        release_all();
    }
}

/* On rank 0 alone, the second allreduce reads what the first one wrote. */
static void packing_respects_any_ranks_dependencies(void **state)
{
    (void)state;
    for (mode how = GROUPED; how < MODES; how++) {
        const tutti_view a = one(), b = one(), c = one(), d = one();
        begin(how);
        OK(tutti_allreduce(rec, world, a, b, TUTTI_SUM));
        OK(tutti_allreduce(rec, world, rank == 0 ? b : c, d, TUTTI_SUM));
        end(how);
        assert_int_equal(value_of(d), 2 * ranks - 1);
    }
}

static void split_orders_ranks_by_key(void **state)
{
    (void)state;
    tutti_comm *half = NULL, *most = NULL;
    OK(tutti_comm_split(world, rank % 2, -rank, &half));
    OK(tutti_comm_split(world, rank == 1 ? TUTTI_NO_COLOR : 7, 0, &most));
    assert_int_equal(tutti_comm_size(half), (ranks + 1 - rank % 2) / 2);
    assert_int_equal(tutti_comm_rank(half), (ranks - 1 - rank) / 2);
    assert_true(rank == 1 ? !most : tutti_comm_size(most) == ranks - (ranks > 1));
    assert_ptr_equal(tutti_comm_recorder(half), rec);
    for (collective c = 0; c < COLLECTIVES; c++)
        trial_run(
            (trial){.comm = half, .collective = c, .type = TUTTI_F64, .count = 5000, .seed = c},
            (mode)(c % MODES));
    if (most)
        trial_run((trial){.comm = most, .collective = ALLREDUCE, .type = TUTTI_F64, .count = 50},
                  ALONE);
    REFUSED(tutti_comm_destroy(world), TUTTI_ERR_STATE, "first destroy");
    OK(tutti_comm_destroy(half));
    OK(tutti_comm_destroy(most));
}

static void communicators_in_one_list(void **state)
{
    (void)state;
    tutti_comm *comms[2] = {world, NULL};
    tutti_program *program = NULL;
    OK(tutti_comm_dup(world, &comms[1]));
    for (mode how = GROUPED; how < MODES; how++) {
        const tutti_view x[2] = {one(), one()}, out = one(), in = one();
        begin(how); /* independent, so odd ranks may call them in the opposite order */
        OK(tutti_send(rec, world, out, (rank + 1) % ranks));
        OK(tutti_recv(rec, world, in, (rank + ranks - 1) % ranks));
        for (int k = 0; k < 2; k++) {
            const int32_t which = (k + rank) % 2;
            const tutti_view t = tutti_temp(rec, TUTTI_I32, 1);
            OK(tutti_zip(rec, "t = x + which", TUTTI_VIEW(t), tutti_arg_view("x", x[which]),
                         TUTTI_PARAM(which)));
            OK(tutti_allreduce(rec, comms[which], t, t, TUTTI_SUM));
            OK(tutti_zip(rec, "x = t", TUTTI_VIEW(t), tutti_arg_view("x", x[which])));
        }
        end(how);
        assert_int_equal(value_of(x[0]), ranks);
        assert_int_equal(value_of(x[1]), 2 * ranks);

        const tutti_view a = one(), b = one(), c = one();
        begin(how); /* on rank 0 the second depends on the first, so all must keep this order */
        OK(tutti_allreduce(rec, comms[1], a, a, TUTTI_SUM));
        OK(tutti_allreduce(rec, comms[0], rank == 0 ? a : b, c, TUTTI_SUM));
        end(how);
        assert_int_equal(value_of(c), 2 * ranks - 1);
    }
    const tutti_view x = one();
    OK(tutti_record_begin(rec));
    OK(tutti_allreduce(rec, comms[1], x, x, TUTTI_SUM));
    OK(tutti_record_end(rec, &program));
    OK(tutti_replay(program));
    OK(tutti_comm_destroy(comms[1]));
    assert_int_equal(value_of(x), ranks);
    REFUSED(tutti_replay(program), TUTTI_ERR_STATE, "has been destroyed");
    OK(tutti_program_destroy(program));
}

SUITE(groups, TEST(an_early_return_ends_every_group), TEST(only_the_outermost_end_runs_anything),
      TEST(calls_in_the_wrong_state), TEST(a_bad_op_on_one_rank_drops_the_group_on_all),
      TEST(small_collectives_are_packed), TEST(packing_respects_any_ranks_dependencies),
      TEST(split_orders_ranks_by_key), TEST(communicators_in_one_list));
