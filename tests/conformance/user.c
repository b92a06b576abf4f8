/* User ops, the caller's streams, and printing. */
#include "support.h"

#include <complex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int calls;
    int16_t level;
    double complex phase;
    tutti_status answer;
} diary;

static tutti_status take_notes(const tutti_invocation *call)
{
    diary *seen = call->data;
    seen->calls++;
    seen->level = *(const int16_t *)call->params[0];
    seen->phase = *(const double complex *)call->params[1];
    assert_true(call->stream == tutti_recorder_stream(rec));
    REFUSED(tutti_wait(rec), TUTTI_ERR_STATE, "callback");
    REFUSED(tutti_fill(rec, &(int32_t){0}, call->views[1]), TUTTI_ERR_STATE, "callback");
    return seen->answer ? seen->answer : copy_by_user.cpu(call);
}

static void a_callback_gets_temporaries_and_present_parameters(void **state)
{
    (void)state;
    diary seen = {0};
    const tutti_user_op op = {"notes", take_notes, take_notes, &seen, true};
    const tutti_view out = allocate(TUTTI_MEMORY, TUTTI_I32, 1000);
    int16_t level = -3;
    const double complex phase = 1 - 2 * I;
    OK(tutti_record_begin(rec));
    const tutti_view in = tutti_temp(rec, TUTTI_I32, 1000),
                     between = tutti_temp(rec, TUTTI_I32, 1000);
    OK(tutti_zip(rec, "in = index * level", V(in), TUTTI_PARAM(level)));
    OK(tutti_user(rec, &op, TUTTI_READS(in), TUTTI_PARAM(level), TUTTI_WRITES(between),
                  TUTTI_PARAM(phase)));
    OK(tutti_allreduce(rec, world, between, out, TUTTI_SUM));
    tutti_program *program = finish();
    for (int replay = 0; replay < 3; replay++, level += 5) {
        assert_int_equal(seen.calls, replay);
        OK(TUTTI_SET(program, level));
        OK(tutti_replay(program));
        assert_true(seen.level == level && seen.phase == phase);
        assert_int_equal(((int32_t *)fetch(out))[999], 999 * level * ranks);
    }
    OK(tutti_program_destroy(program));

    seen.answer = TUTTI_ERR_MEMORY;
    REFUSED(tutti_user(rec, &op, TUTTI_READS(out), TUTTI_UPDATES(out), TUTTI_PARAM(level),
                       TUTTI_PARAM(phase)),
            TUTTI_ERR_MEMORY, "the callback of `notes` (user.c:");
}

static void a_cpu_callback_never_sees_a_bad_live_count(void **state)
{
    (void)state;
    if (on_gpu())
        skip();
    diary seen = {0};
    const tutti_view x = tutti_view_live(allocate(TUTTI_MEMORY, TUTTI_I32, 8),
                                         array_of(TUTTI_I64, 1, &(int64_t){100}));
    const tutti_user_op op = {"notes", take_notes, NULL, &seen, false};
    OK(tutti_user(rec, &op, TUTTI_UPDATES(x)));
    REFUSED(tutti_wait(rec), TUTTI_ERR_ARGUMENT, "live count is 100");
    assert_int_equal(seen.calls, 0);
}

static tutti_status count_and_copy(const tutti_invocation *call)
{
    ++*(int *)call->data;
    return copy_by_user.cpu(call);
}

static void a_captured_callback_runs_once_on_the_gpu(void **state)
{
    (void)state;
    int calls = 0;
    const tutti_user_op op = {"copy", count_and_copy, count_and_copy, &calls, true};
    const tutti_view x = array_of(TUTTI_I32, 1, &(int32_t){1}),
                     y = allocate(PLAIN_MEMORY, TUTTI_I32, 1);
    OK(tutti_record_begin(rec));
    OK(tutti_user(rec, &op, TUTTI_READS(x), TUTTI_WRITES(y)));
    OK(tutti_zip(rec, "x = 2 * y", V(x), V(y)));
    tutti_program *program = finish();
    for (int replay = 0; replay < 5; replay++)
        OK(tutti_replay(program));
    assert_int_equal(*(int32_t *)fetch(x), 32);
    assert_int_equal(calls, on_gpu() ? 1 : 5);
    OK(tutti_program_destroy(program));
}

static tutti_status fail_on_rank_zero(const tutti_invocation *call)
{
    (void)call;
    return rank == 0 ? TUTTI_ERR_SYSTEM : TUTTI_OK;
}

static void a_failed_callback_strands_no_peer(void **state)
{
    (void)state;
    const tutti_user_op op = {.name = "flaky", .cpu = fail_on_rank_zero, .cuda = fail_on_rank_zero};
    tutti_comm *comm = NULL;
    tutti_program *program = NULL;
    tutti_view x;
    OK(tutti_comm_create(MPI_COMM_WORLD, NULL, &comm));
    OK(tutti_alloc(comm, TUTTI_I32, 1, &x));
    tutti_recorder *own = tutti_comm_recorder(comm);
    OK(tutti_record_begin(own));
    OK(tutti_user(own, &op, TUTTI_WRITES(x)));
    OK(tutti_allreduce(own, comm, x, x, TUTTI_SUM));
    OK(tutti_record_end(own, &program));
    MPI_Barrier(MPI_COMM_WORLD); /* else a slow rank could hear of the failure in that call */
    const tutti_status status = tutti_replay(program);
    REFUSED(status ? status : tutti_wait(own), TUTTI_ERR_SYSTEM, "`flaky`");
    (void)tutti_comm_destroy(comm);
    OK(tutti_program_destroy(program));
}

static void bad_user_ops_are_refused(void **state)
{
    (void)state;
    const tutti_view all = allocate(TUTTI_MEMORY, TUTTI_I32, 9), x = tutti_view_slice(all, 0, 0, 8),
                     y = tutti_view_slice(all, 0, 1, 8);
    tutti_user_op other = copy_by_user;
    *(on_gpu() ? &other.cuda : &other.cpu) = NULL;
    REFUSED(tutti_user(rec, &other, TUTTI_READS(x)), TUTTI_ERR_UNSUPPORTED, "no callback for the");
    REFUSED(tutti_user(rec, NULL, TUTTI_READS(x)), TUTTI_ERR_ARGUMENT, "`op` is NULL");
    REFUSED(tutti_user(rec, &copy_by_user, V(x)), TUTTI_ERR_ARGUMENT, "TUTTI_READS");
    REFUSED(tutti_user(rec, &copy_by_user, TUTTI_READS(x), TUTTI_WRITES(y)), TUTTI_ERR_ARGUMENT,
            "overlap in part");
}

/* The fills are long enough that work out of order would see the wrong values. */
static void work_is_ordered_with_a_callers_stream(void **state)
{
    (void)state;
    enum { N = 1 << 24, NON_BLOCKING = 1 };
    void *stream = NULL;
    if (!on_gpu()) {
        OK(tutti_after_stream(rec, NULL));
        REFUSED(tutti_before_stream(rec, &stream), TUTTI_ERR_UNSUPPORTED, "no streams");
        return;
    }
    int (*create)(void **, unsigned), (*destroy)(void *), (*set)(void *, unsigned, size_t, void *);
    find_function("libcuda.so.1", "cuStreamCreate", &create);
    find_function("libcuda.so.1", "cuStreamDestroy_v2", &destroy);
    find_function("libcuda.so.1", "cuMemsetD32Async", &set);
    assert_int_equal(create(&stream, NON_BLOCKING), 0);
    const tutti_view x = allocate(TUTTI_MEMORY, TUTTI_U32, N),
                     sums = allocate(TUTTI_MEMORY, TUTTI_U64, 20);
    for (unsigned round = 0; round < 20; round++) {
        assert_int_equal(set(x.data, round, N, stream), 0);
        OK(tutti_after_stream(rec, stream));
        OK(tutti_zip(rec, "sum = sum(x)", V(x),
                     tutti_arg_view("sum", tutti_view_slice(sums, 0, round, 1))));
        OK(tutti_before_stream(rec, stream));
    }
    const uint64_t *got = fetch(sums);
    for (uint64_t round = 0; round < 20; round++)
        assert_int_equal(got[round], round * N);
    assert_int_equal(destroy(stream), 0);
}

static void the_host_reads_one_step_while_the_next_is_queued(void **state)
{
    (void)state;
    const tutti_view x = array_of(TUTTI_I64, 1, &(int64_t){0});
    tutti_view seen;
    tutti_ticket tickets[2];
    OK(tutti_alloc_host(world, TUTTI_I64, 2, &seen));
    for (int64_t step = 0; step < 20; step++) {
        OK(tutti_zip(rec, "x += 1", V(x)));
        OK(tutti_allreduce(rec, world, x, tutti_view_slice(seen, 0, step % 2, 1), TUTTI_SUM));
        OK(tutti_ticket_take(rec, &tickets[step % 2]));
        if (step == 0)
            continue;
        OK(tutti_ticket_wait(rec, tickets[1 - step % 2]));
        assert_int_equal(((int64_t *)seen.data)[1 - step % 2], step * ranks);
    }
    OK(tutti_free(world, seen));
}

static void a_printed_program_says_what_the_passes_did(void **state)
{
    (void)state;
    const tutti_view x = allocate(TUTTI_MEMORY, TUTTI_F32, 100),
                     a = allocate(TUTTI_MEMORY, TUTTI_F32, 1),
                     b = allocate(TUTTI_MEMORY, TUTTI_F32, 1);
    tutti_user_op odd = copy_by_user;
    odd.name = "a \"name\" \\N &lt;";
    OK(tutti_record_begin(rec));
    const tutti_view t = tutti_temp(rec, TUTTI_F32, 100);
    OK(tutti_fill(rec, &(float){2}, x));
    OK(tutti_zip(rec, "a = sum(x)", V(a), V(x)));
    OK(tutti_zip(rec, "t = x / a; b = max(t)", V(a), V(b), V(x), V(t)));
    OK(tutti_allreduce(rec, world, a, a, TUTTI_SUM));
    OK(tutti_allreduce(rec, world, b, b, TUTTI_SUM));
    OK(tutti_user(rec, &odd, TUTTI_READS(t), TUTTI_WRITES(x)));
    OK(tutti_fill(rec, &(float){0}, tutti_temp(rec, TUTTI_F32, 7)));
    tutti_program *program = finish();
    expect_printed(
        program, TUTTI_FORMAT_TEXT,
        (const char *[]){"7 calls in", "memory: 512 bytes of temporaries, and a hold on 408 bytes",
                         "step 1: fused pass over 100, on the", "    fill (user.c:",
                         "not fused with step 1: it needs the whole of that one's reduction",
                         ranks > 1 ? "step 3: packed collectives" : "step 3: collective",
                         "dropped, as nothing reads its result: fill", odd.name, NULL});
    expect_printed(program, TUTTI_FORMAT_GRAPHVIZ,
                   (const char *[]){"digraph program {", "step1 -> step2;", "step2 -> step3;",
                                    "a \\\"name\\\" \\\\N &amp;lt;", NULL});
    FILE *full = fopen("/dev/full", "w");
    REFUSED(tutti_program_print(program, TUTTI_FORMAT_TEXT, full), TUTTI_ERR_SYSTEM, "No space");
    (void)fclose(full);
    OK(tutti_program_destroy(program));
}

SUITE(user, TEST(a_callback_gets_temporaries_and_present_parameters),
      TEST(a_captured_callback_runs_once_on_the_gpu), TEST(a_failed_callback_strands_no_peer),
      TEST(a_cpu_callback_never_sees_a_bad_live_count), TEST(bad_user_ops_are_refused),
      TEST(work_is_ordered_with_a_callers_stream),
      TEST(the_host_reads_one_step_while_the_next_is_queued),
      TEST(a_printed_program_says_what_the_passes_did));
