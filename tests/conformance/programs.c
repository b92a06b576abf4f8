/* Recording, the passes, and replaying. */
#include "support.h"

static void a_fused_temporary_takes_no_memory(void **state)
{
    (void)state;
    const tutti_view total = allocate(TUTTI_MEMORY, TUTTI_F64, 1);
    tutti_rng *rng = NULL;
    OK(tutti_rng_create(world, TUTTI_RNG_PHILOX, 1, &rng));
    for (int bits = 20; bits <= 50; bits += 30) {
        const int64_t paths = (int64_t)1 << bits;
        const tutti_range mine = tutti_split(world, paths);
        OK(tutti_record_begin(rec));
        const tutti_view x = tutti_temp(rec, TUTTI_F32, mine.count),
                         y = tutti_temp(rec, TUTTI_F32, mine.count);
        OK(tutti_rng_uniform(rec, rng, tutti_by_range(mine), 0, 1, x));
        OK(tutti_rng_uniform(rec, rng, tutti_by_range(mine), 0, 1, y));
        OK(tutti_zip(rec, "x = x * x + y * y", V(x), V(y)));
        OK(tutti_zip(rec, "total = sum(x < 1)", V(x), V(total)));
        OK(tutti_allreduce(rec, world, total, total, TUTTI_SUM));
        tutti_program *program = finish();
        assert_int_equal(info_of(program).recorded_ops, 5);
        assert_int_equal(info_of(program).steps, 2);
        assert_int_equal(info_of(program).temp_bytes, 0);
        if (paths == 1 << 20) {
            OK(tutti_replay(program));
            CLOSE(4 * *(double *)fetch(total) / (double)paths, 3.14159, 0.007);
        }
        OK(tutti_program_destroy(program));
    }
    tutti_rng_destroy(rng);
}

/* Each zip reads its input backwards, so none can fuse, and only two are needed at a time. */
static void temporaries_share_memory_by_lifetime(void **state)
{
    (void)state;
    enum { COUNT = 1024, STAGES = 6 };
    const tutti_view out = allocate(TUTTI_MEMORY, TUTTI_I32, COUNT);
    OK(tutti_record_begin(rec));
    tutti_view x = tutti_temp(rec, TUTTI_I32, COUNT);
    OK(tutti_zip(rec, "x = index", V(x)));
    for (int stage = 1; stage <= STAGES; stage++) {
        const tutti_view y = stage < STAGES ? tutti_temp(rec, TUTTI_I32, COUNT) : out;
        OK(tutti_zip(rec, "y = x + 1", V(y), tutti_arg_view("x", tutti_view_reverse(x, 0))));
        x = y;
    }
    tutti_program *program = finish();
    assert_int_equal(info_of(program).temp_bytes, sizeof(int32_t) * 2 * COUNT);
    OK(tutti_replay(program));
    const int32_t *values = fetch(out);
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(values[i], i + STAGES);
    OK(tutti_program_destroy(program));
}

static void a_new_parameter_reaches_only_later_replays(void **state)
{
    (void)state;
    const tutti_view x = array_of(TUTTI_I64, 1, &(int64_t){0});
    uint8_t digit = 1;
    OK(tutti_record_begin(rec));
    OK(tutti_zip(rec, "x = 10 * x + digit", V(x), TUTTI_PARAM(digit)));
    tutti_program *program = finish();
    for (int replay = 0; replay < 8; replay++) {
        digit = (uint8_t)(1 + replay / 2);
        OK(TUTTI_SET(program, digit));
        OK(tutti_replay(program));
    }
    OK(tutti_program_set(program, "digit", TUTTI_F64, &(double){9}));
    OK(tutti_replay(program));
    assert_int_equal(*(int64_t *)fetch(x), 112233449);
    OK(tutti_program_set(program, "digit", TUTTI_I32, &(int32_t){256 + 5}));
    OK(tutti_replay(program));
    assert_int_equal(*(int64_t *)fetch(x), 1122334495);
    REFUSED(tutti_program_set(program, "digits", TUTTI_U8, &digit), TUTTI_ERR_ARGUMENT,
            "no parameter `digits`");
    OK(tutti_program_destroy(program));
}

static void a_program_keeps_freed_memory_alive(void **state)
{
    (void)state;
    const tutti_view total = allocate(TUTTI_MEMORY, TUTTI_I64, 1);
    tutti_view x;
    OK(tutti_alloc(world, TUTTI_I64, 1 << 20, &x));
    OK(tutti_zip(rec, "x = 3", V(x)));
    OK(tutti_record_begin(rec));
    OK(tutti_zip(rec, "total = sum(x)", V(x), V(total)));
    tutti_program *program = finish();
    OK(tutti_free(world, x));
    REFUSED(tutti_zip(rec, "x = 0", V(x)), TUTTI_ERR_ARGUMENT, "has been freed");
    OK(tutti_zip(rec, "y = 0", tutti_arg_view("y", allocate(TUTTI_MEMORY, TUTTI_I64, 1 << 20))));
    OK(tutti_replay(program));
    assert_int_equal(*(int64_t *)fetch(total), 3 << 20);
    OK(tutti_program_destroy(program));
}

static void a_program_is_called_from_another(void **state)
{
    (void)state;
    const tutti_view sum = array_of(TUTTI_F64, 1, &(double){0}),
                     again = array_of(TUTTI_F64, 1, &(double){0});
    tutti_rng *rng = NULL;
    OK(tutti_rng_create(world, TUTTI_RNG_PHILOX, 1, &rng));
    OK(tutti_record_begin(rec));
    const tutti_view u = tutti_temp(rec, TUTTI_F64, 1);
    OK(tutti_rng_uniform(rec, rng, tutti_by_range(tutti_split(world, ranks)), 0, 1, u));
    OK(tutti_allreduce(rec, world, u, u, TUTTI_MAX));
    OK(tutti_zip(rec, "sum = 2 * sum + u", V(sum), V(u)));
    tutti_program *inner = finish();
    for (int replay = 0; replay < 4; replay++)
        OK(tutti_replay(inner));
    OK(tutti_zip(rec, "again = sum; sum = 0", V(sum), V(again)));

    OK(tutti_rng_seed(rng, 1));
    OK(tutti_record_begin(rec));
    OK(tutti_replay(inner));
    OK(tutti_replay(inner));
    tutti_program *outer = finish();
    OK(tutti_program_destroy(inner));
    OK(tutti_replay(outer));
    OK(tutti_replay(outer));
    assert_true(*(double *)fetch(again) > 0);
    CLOSE(*(double *)fetch(sum), *(double *)fetch(again), 0);
    OK(tutti_program_destroy(outer));
    tutti_rng_destroy(rng);
}

static void tickets_mark_points_in_the_queue(void **state)
{
    (void)state;
    enum { STEPS = 100 };
    const tutti_view x = array_of(TUTTI_I32, 1, &(int32_t){0});
    int32_t seen[STEPS], done = 0;
    tutti_ticket tickets[STEPS];
    for (int step = 0; step < STEPS; step++) {
        OK(tutti_zip(rec, "x += 1", V(x)));
        OK(tutti_download(rec, x, &seen[step]));
        OK(tutti_ticket_take(rec, &tickets[step]));
    }
    for (int step = 0; step < STEPS; step++) {
        OK(tutti_ticket_wait(rec, tickets[step]));
        OK(tutti_ticket_test(rec, tickets[step], &done));
        assert_true(done);
        assert_int_equal(seen[step], step + 1);
    }
    REFUSED(tutti_ticket_wait(rec, (tutti_ticket){0}), TUTTI_ERR_ARGUMENT,
            "not from this recorder");
}

static void a_recording_returns_its_first_error(void **state)
{
    (void)state;
    const tutti_view y = allocate(TUTTI_MEMORY, TUTTI_F32, 4);
    tutti_program *program = NULL;
    OK(tutti_record_begin(rec));
    const tutti_view x = tutti_temp(rec, TUTTI_F32, 4);
    (void)tutti_zip(rec, "y = x", V(x), V(y));
    (void)tutti_zip(rec, "y = (", V(y));
    REFUSED(tutti_record_end(rec, &program), TUTTI_ERR_ARGUMENT, "no earlier op has written");
    REFUSED(tutti_copy(rec, y, x), TUTTI_ERR_ARGUMENT, "that has ended");
    REFUSED(tutti_record_end(rec, &program), TUTTI_ERR_STATE, "no recording is open");
    assert_null(program);
}

SUITE(programs, TEST(a_fused_temporary_takes_no_memory), TEST(temporaries_share_memory_by_lifetime),
      TEST(a_new_parameter_reaches_only_later_replays), TEST(a_program_keeps_freed_memory_alive),
      TEST(a_program_is_called_from_another), TEST(tickets_mark_points_in_the_queue),
      TEST(a_recording_returns_its_first_error));
