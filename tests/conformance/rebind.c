/* Moving a program to other buffers. */
#include "support.h"

enum { N = 3000 };

static tutti_view filled(memory_kind memory, int64_t value)
{
    const tutti_view view = allocate(memory, TUTTI_I64, N);
    OK(tutti_fill(rec, &value, view));
    return view;
}

static void expect_all(tutti_view view, int64_t value)
{
    const int64_t *values = fetch(view);
    for (int64_t i = 0; i < tutti_view_count(view); i++)
        assert_int_equal(values[i], value);
}

/* new = old + step, by way of a ring, a temporary, a reduction and the two halves of `new`. */
static tutti_program *record_step(tutti_view old, tutti_view new)
{
    const int64_t step = 0;
    OK(tutti_record_begin(rec));
    const tutti_view t = tutti_temp(rec, TUTTI_I64, N);
    OK(tutti_send(rec, world, old, (rank + 1) % ranks));
    OK(tutti_recv(rec, world, t, (rank + ranks - 1) % ranks));
    OK(tutti_allreduce(rec, world, t, new, TUTTI_MAX));
    for (int64_t first = 0; first < N; first += N / 2)
        OK(tutti_zip(rec, "half += step",
                     tutti_arg_view("half", tutti_view_slice(new, 0, first, N / 2)),
                     TUTTI_PARAM(step)));
    return finish();
}

static void two_buffers_swap_between_replays(void **state)
{
    (void)state;
    const int64_t step = 10;
    tutti_view both[2] = {filled(TUTTI_MEMORY, 1),
                          filled(rank % 2 ? TUTTI_MEMORY : PLAIN_MEMORY, 0)};
    tutti_program *program = record_step(both[0], both[1]);
    const tutti_program_info before = info_of(program);
    OK(TUTTI_SET(program, step));
    for (int round = 1; round <= 4; round++) {
        OK(tutti_replay(program));
        OK(tutti_program_rebind(program, both, (tutti_view[]){both[1], both[0]}, 2));
        expect_all(both[round % 2], 1 + round * step);
    }
    const tutti_program_info after = info_of(program);
    assert_memory_equal(&after, &before, sizeof before);
    OK(tutti_program_destroy(program));
}

static void one_rank_rebinds_and_the_old_memory_goes(void **state)
{
    (void)state;
    const tutti_view old = filled(TUTTI_MEMORY, 5), other = filled(TUTTI_MEMORY, 0);
    tutti_view first;
    OK(tutti_alloc(world, TUTTI_I64, N, &first));
    tutti_program *program = record_step(old, first);
    if (rank == 0)
        OK(tutti_free(world, first));
    OK(tutti_program_rebind(program, &first, &other, rank == 0));
    OK(tutti_replay(program));
    expect_all(rank == 0 ? other : first, 5);
    OK(tutti_program_destroy(program));
    if (rank > 0)
        OK(tutti_free(world, first));
}

static void a_field_moves_with_its_slices(void **state)
{
    (void)state;
    const tutti_view all = filled(TUTTI_MEMORY, 0), even = tutti_view_step(all, 0, 2),
                     odd = tutti_view_step(tutti_view_slice(all, 0, 1, N - 1), 0, 2);
    OK(tutti_record_begin(rec));
    OK(tutti_fill(rec, &(int64_t){7}, tutti_view_slice(even, 0, 1, N / 2 - 1)));
    tutti_program *program = finish();
    OK(tutti_program_rebind(program, &even, &odd, 1));
    OK(tutti_replay(program));
    expect_all(even, 0);
    expect_all(tutti_view_slice(odd, 0, 1, N / 2 - 1), 7);
    OK(tutti_program_destroy(program));
}

static void a_refused_rebind_leaves_every_ranks_program_whole(void **state)
{
    (void)state;
    const tutti_view old = filled(TUTTI_MEMORY, 3), new = filled(TUTTI_MEMORY, 0),
                     spare = filled(TUTTI_MEMORY, 0);
    const tutti_view part = tutti_view_slice(old, 0, 0, 10),
                     spare_part = tutti_view_slice(spare, 0, 0, 10);
    const struct {
        tutti_view from, to;
        const char *words;
    } cases[] = {{new, old, "overlaps another"},
                 {new, spare_part, "one type, shape"},
                 {part, spare_part, "only partly"}};
    tutti_program *program = record_step(old, new);
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        REFUSED(tutti_program_rebind(program, &cases[k].from, &cases[k].to, rank == ranks - 1),
                TUTTI_ERR_ARGUMENT, cases[k].words);
    OK(tutti_replay(program));
    expect_all(new, 3);
    OK(tutti_program_destroy(program));
}

static void a_rank_that_holds_nothing_rebinds_like_the_others(void **state)
{
    (void)state;
    const tutti_view x = tutti_view_slice(filled(TUTTI_MEMORY, 3), 0, 0, rank ? 0 : 10),
                     a = tutti_view_slice(filled(TUTTI_MEMORY, 1), 0, 0, 1),
                     b = tutti_view_slice(filled(TUTTI_MEMORY, 2), 0, 0, 1);
    tutti_program *program = NULL;
    OK(tutti_record_begin(rec));
    OK(tutti_zip(rec, "x *= a", TUTTI_VIEW(x), TUTTI_VIEW(a)));
    OK(tutti_barrier(rec, world));
    OK(tutti_record_end(rec, &program));
    OK(tutti_program_rebind(program, &a, &b, 1));
    OK(tutti_replay(program));
    expect_all(x, 6);
    OK(tutti_program_destroy(program));
}

static void padded_complex_rows_move_with_their_reals(void **state)
{
    (void)state;
    tutti_view rows[2];
    for (int k = 0; k < 2; k++) {
        rows[k] = tutti_view_slice(SHAPED(allocate(TUTTI_MEMORY, TUTTI_C64, 32), 4, 8), 1, 0, 5);
        OK(tutti_zip(rec, "z = 0", tutti_arg_view("z", rows[k])));
    }
    const tutti_view x = tutti_view_reals(rows[0], 8);
    OK(tutti_record_begin(rec));
    OK(tutti_zip(rec, "x = 1", V(x)));
    OK(tutti_fft(rec, x, rows[0], TUTTI_AXIS(1), TUTTI_FFT_FORWARD));
    tutti_program *program = finish();
    OK(tutti_program_rebind(program, &rows[0], &rows[1], 1));
    OK(tutti_replay(program));
    for (int k = 0; k < 2; k++)
        CLOSE(((float *)fetch(rows[k]))[30], 8 * k, 1e-5);
    OK(tutti_program_destroy(program));
}

static void one_end_of_a_transfer_moves(void **state)
{
    (void)state;
    const tutti_view out = filled(TUTTI_MEMORY, 3), in = filled(TUTTI_MEMORY, 0),
                     other = filled(TUTTI_MEMORY, 0);
    tutti_program *program = NULL;
    OK(tutti_record_begin(rec));
    OK(tutti_send(rec, world, out, (rank + 1) % ranks));
    OK(tutti_recv(rec, world, in, (rank + ranks - 1) % ranks));
    OK(tutti_record_end(rec, &program));
    OK(tutti_program_rebind(program, &in, &other, rank == 0));
    OK(tutti_replay(program));
    expect_all(rank == 0 ? other : in, 3);
    OK(tutti_program_destroy(program));
}

SUITE(rebind, TEST(a_rank_that_holds_nothing_rebinds_like_the_others),
      TEST(padded_complex_rows_move_with_their_reals), TEST(one_end_of_a_transfer_moves),
      TEST(two_buffers_swap_between_replays), TEST(one_rank_rebinds_and_the_old_memory_goes),
      TEST(a_field_moves_with_its_slices), TEST(a_refused_rebind_leaves_every_ranks_program_whole));
