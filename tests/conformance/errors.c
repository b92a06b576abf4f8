/* Refusals, and ranks that disagree. */
#include "trial.h"

#include <stdlib.h>
#include <string.h>

static void pairs_with_no_meaning_are_named(void **state)
{
    (void)state;
    static const struct {
        tutti_reduce_kind kind;
        tutti_type type;
        const char *words;
    } pairs[] = {{TUTTI_REDUCE_XOR, TUTTI_F32, "bitwise xor has no meaning for f32"},
                 {TUTTI_REDUCE_MIN, TUTTI_C64, "min has no meaning for c64"},
                 {TUTTI_REDUCE_MAXLOC, TUTTI_F64, "maxloc has no meaning for f64"},
                 {TUTTI_REDUCE_SUM, TUTTI_I32_LOC, "sum has no meaning for i32_loc"},
                 {TUTTI_REDUCE_EXACT_SUM, TUTTI_BF16, "exact sum has no meaning for bf16"},
                 {(tutti_reduce_kind)99, TUTTI_F32, "an unknown reduction"}};
    for (size_t p = 0; p < COUNT_OF(pairs); p++) {
        const tutti_view x = allocate(TUTTI_MEMORY, pairs[p].type, 4);
        REFUSED(tutti_allreduce(rec, world, x, x, tutti_reduction_of(pairs[p].kind)),
                TUTTI_ERR_ARGUMENT, pairs[p].words);
    }
    trial_run((trial){.collective = ALLREDUCE, .type = TUTTI_I32, .count = 5}, ALONE);
}

static void overlaps_other_than_the_in_place_forms(void **state)
{
    (void)state;
    const tutti_view room = allocate(TUTTI_MEMORY, TUTTI_I32, 4 * (int64_t)ranks + 1),
                     all = tutti_view_slice(room, 0, 0, 4 * (int64_t)ranks);
    const tutti_view shifted = tutti_view_slice(room, 0, 4 * (int64_t)rank + 1, 4);
    const char *words = "not in the in-place form";
    REFUSED(tutti_allgather(rec, world, shifted, all), TUTTI_ERR_ARGUMENT, words);
    REFUSED(tutti_reduce_scatter(rec, world, all, shifted, TUTTI_SUM), TUTTI_ERR_ARGUMENT, words);
    REFUSED(tutti_allreduce(rec, world, all, tutti_view_reverse(all, 0), TUTTI_SUM),
            TUTTI_ERR_ARGUMENT, words);
    REFUSED(tutti_alltoall(rec, world, all, tutti_view_slice(room, 0, 1, 4 * (int64_t)ranks)),
            TUTTI_ERR_ARGUMENT, words);
    if (ranks > 1)
        REFUSED(tutti_allgather(rec, world,
                                tutti_view_slice(all, 0, 4 * (int64_t)((rank + 1) % ranks), 4),
                                all),
                TUTTI_ERR_ARGUMENT, words);
    trial_run((trial){.collective = ALLGATHER, .type = TUTTI_I32, .count = 4, .in_place = true},
              ALONE);
    trial_run(
        (trial){.collective = REDUCE_SCATTER, .type = TUTTI_I32, .count = 4, .in_place = true},
        ALONE);
}

static void bad_views_are_refused(void **state)
{
    (void)state;
    const tutti_view x = allocate(TUTTI_MEMORY, TUTTI_F64, 8);
    const struct {
        tutti_view view;
        const char *words;
    } views[] = {{tutti_view_array(x.data, TUTTI_F64, 9), "8 bytes past the end of its allocation"},
                 {tutti_view_array((char *)x.data + 4, TUTTI_F64, 2), "misaligned"},
                 {tutti_view_array(NULL, TUTTI_F64, 1), "address is NULL"},
                 {tutti_view_array(x.data, TUTTI_F64, -1), "negative"},
                 {tutti_view_array(x.data, TUTTI_F64, INT64_MAX / 4), "overflows"},
                 {tutti_view_array(x.data, (tutti_type)77, 1), "not a tutti_type"},
                 {tutti_view_slice(x, 0, 4, 5), "tutti_view_slice"},
                 {tutti_view_broadcast(x, 0, 2), "overlap each other"},
                 {tutti_temp(rec, TUTTI_F64, 1), "inside a recording"}};
    for (size_t v = 0; v < COUNT_OF(views); v++)
        REFUSED(tutti_allreduce(rec, world, views[v].view, views[v].view, TUTTI_SUM),
                TUTTI_ERR_ARGUMENT, views[v].words);
    REFUSED(tutti_allreduce(rec, world, x, allocate(TUTTI_MEMORY, TUTTI_F64, 7), TUTTI_SUM),
            TUTTI_ERR_ARGUMENT, "errors.c:");
    REFUSED(tutti_allreduce(rec, NULL, x, x, TUTTI_SUM), TUTTI_ERR_ARGUMENT, "`comm` is NULL");
    REFUSED(tutti_send(rec, world, x, rank), TUTTI_ERR_STATE, "must be in one group");
    tutti_view none;
    REFUSED(tutti_alloc(world, TUTTI_U8, (int64_t)1 << 50, &none), TUTTI_ERR_MEMORY,
            "cannot allocate");
    REFUSED(tutti_free(world, tutti_view_slice(x, 0, 1, 1)), TUTTI_ERR_ARGUMENT,
            "does not start an allocation");
    trial_run((trial){.collective = ALLREDUCE, .type = TUTTI_I32, .count = 5}, ALONE);
}

typedef enum {
    COUNT,
    TYPE,
    REDUCTION,
    ROOT,
    CALL,
    PAIR,
    REFUSAL,
    MESSAGE,
    LOST_MESSAGE,
    MISTAKES
} mistake;

/* The last rank makes the mistake. */
static void disagree(tutti_comm *comm, mistake what, tutti_view x, tutti_view y)
{
    const bool odd = rank == ranks - 1;
    const tutti_view floats = tutti_view_array(x.data, TUTTI_F32, 409600),
                     fewer = tutti_view_slice(x, 0, 0, 409598);
    int64_t *none = host_array(ranks, sizeof *none),
            *expected = host_array(ranks, sizeof *expected);
    expected[0] = odd ? 100 : 0;
    switch (what) {
    case COUNT:
        (void)tutti_allreduce(rec, comm, odd ? fewer : x, odd ? fewer : x, TUTTI_SUM);
        break;
    case TYPE:
        (void)tutti_allreduce(rec, comm, odd ? floats : x, odd ? floats : x, TUTTI_SUM);
        break;
    case REDUCTION: (void)tutti_allreduce(rec, comm, x, x, odd ? TUTTI_MAX : TUTTI_SUM); break;
    case ROOT: (void)tutti_broadcast(rec, comm, x, x, odd ? 0 : ranks - 1); break;
    case CALL:
        (void)(odd ? tutti_scatter(rec, comm, y, x, 0)
                   : tutti_allreduce(rec, comm, x, x, TUTTI_SUM));
        break;
    case PAIR:
        (void)tutti_alltoallv(rec, comm, x, (tutti_blocks){none, NULL}, y,
                              (tutti_blocks){expected, NULL});
        break;
    case REFUSAL: (void)tutti_allreduce(rec, comm, x, x, odd ? TUTTI_MINLOC : TUTTI_SUM); break;
    default:
        (void)tutti_send(rec, comm, what == MESSAGE ? x : tutti_view_slice(x, 0, -1, 1),
                         rank == 0 ? ranks - 1 : TUTTI_NOBODY);
        (void)tutti_recv(rec, comm, fewer, odd ? 0 : TUTTI_NOBODY);
    }
}

static const char *const explanations[MISTAKES] = {"and 409598 on rank",
                                                   "type is i32 on rank",
                                                   "and max on rank",
                                                   "root is",
                                                   "and scatter on rank",
                                                   "sends 0 elements to rank",
                                                   "minloc has no meaning for i32",
                                                   "sends 409600 i32 to rank",
                                                   "a range outside the axis"};

static void a_mismatch_fails_the_communicator_on_every_rank(void **state)
{
    (void)state;
    if (ranks == 1)
        skip();
    for (mistake what = 0; what < MISTAKES; what++)
        for (mode how = ALONE; how <= (what == COUNT || what == LOST_MESSAGE ? GROUPED : ALONE);
             how++) {
            const tutti_view x = allocate(TUTTI_MEMORY, TUTTI_I32, 409600),
                             y = allocate(TUTTI_MEMORY, TUTTI_I32, 100);
            tutti_comm *comm = NULL;
            describe("mistake %d, mode %d", what, how);
            OK(tutti_comm_dup(world, &comm));
            for (int64_t count = 409598; count <= 409600 && what == COUNT;
                 count += 2) /* NCCL starts these unchecked */
                OK(tutti_allreduce(rec, comm, tutti_view_slice(x, 0, 0, count),
                                   tutti_view_slice(x, 0, 0, count), TUTTI_SUM));
            OK(tutti_wait(rec));
            MPI_Barrier(MPI_COMM_WORLD); /* or the failure could overtake a slow rank's set-up */
            begin(how);
            disagree(comm, what, x, y);
            if (how == GROUPED)
                (void)tutti_group_end(rec);
            if (what >= REFUSAL) /* ranks that wait for nothing learn at their next collective */
                (void)tutti_barrier(rec, comm);
            REFUSED(tutti_wait(rec), TUTTI_ERR_MISMATCH, explanations[what]);
            assert_true(what == ROOT || strstr(tutti_last_error(), "errors.c:"));
            REFUSED(tutti_barrier(rec, comm), TUTTI_ERR_MISMATCH, explanations[what]);
            REFUSED(tutti_comm_destroy(comm), TUTTI_ERR_MISMATCH, explanations[what]);
            trial_run((trial){.collective = ALLREDUCE, .type = TUTTI_I32, .count = 5}, ALONE);
        }
}

static void a_mismatch_in_a_recording_is_recoverable(void **state)
{
    (void)state;
    if (ranks == 1)
        skip();
    const tutti_view x = allocate(TUTTI_MEMORY, TUTTI_I32, 409600),
                     y = allocate(TUTTI_MEMORY, TUTTI_I32, 100);
    for (mistake what = 0; what < MESSAGE; what++) {
        tutti_program *program = NULL;
        describe("mistake %d", what);
        OK(tutti_record_begin(rec));
        OK(tutti_barrier(rec, world));
        disagree(world, what, x, y);
        REFUSED(tutti_record_end(rec, &program),
                what == REFUSAL ? TUTTI_ERR_ARGUMENT : TUTTI_ERR_MISMATCH, explanations[what]);
        assert_null(program);
    }
    tutti_comm *pair = NULL;
    tutti_program *program = NULL;
    OK(tutti_comm_split(world, rank < 2 ? 0 : TUTTI_NO_COLOR, 0, &pair));
    OK(tutti_record_begin(rec));
    OK(tutti_barrier(rec, world));
    if (pair)
        OK(tutti_allreduce(rec, pair, y, y, rank ? TUTTI_MAX : TUTTI_SUM));
    REFUSED(tutti_record_end(rec, &program), TUTTI_ERR_MISMATCH, "and max on rank 1");
    OK(tutti_comm_destroy(pair));
    trial_run((trial){.collective = ALLREDUCE, .type = TUTTI_I32, .count = 5}, RECORDED);
}

static void a_bad_setting_on_one_rank_reaches_all(void **state)
{
    (void)state;
    tutti_comm *comm = NULL;
    if (rank == ranks - 1)
        setenv("TUTTI_OPTIMIZE", "maybe", 1);
    REFUSED(tutti_comm_create(MPI_COMM_WORLD, NULL, &comm), TUTTI_ERR_ARGUMENT,
            "TUTTI_OPTIMIZE is \"maybe\"");
    unsetenv("TUTTI_OPTIMIZE");
    REFUSED(tutti_comm_create(MPI_COMM_NULL, NULL, &comm), TUTTI_ERR_ARGUMENT, "MPI_COMM_NULL");
    assert_null(comm);
}

static void a_missing_rank_is_a_timeout(void **state)
{
    (void)state;
    if (ranks == 1)
        skip();
    tutti_config config = TUTTI_CONFIG_INIT;
    tutti_comm *comm = NULL;
    config.backend = TUTTI_BACKEND_CPU;
    config.timeout = 2;
    MPI_Barrier(MPI_COMM_WORLD);
    OK(tutti_comm_create(MPI_COMM_WORLD, &config, &comm));
    tutti_recorder *own = tutti_comm_recorder(comm);
    const tutti_view message = allocate(HOST_MEMORY, TUTTI_F64, 100000);
    /* MPI may buffer a far send, as UCX does, and then the sender goes on to the barrier. */
    const tutti_status sent = rank == ranks - 1 ? tutti_send(own, comm, message, 0) : TUTTI_OK;
    if (rank > 0)
        REFUSED(sent == TUTTI_OK ? tutti_barrier(own, comm) : sent, TUTTI_ERR_TIMEOUT,
                "has waited");
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) /* the sender is free to reuse its buffer by now */
        REFUSED(tutti_recv(own, comm, message, ranks - 1), TUTTI_ERR_TIMEOUT, "has waited");
    assert_int_not_equal(tutti_comm_destroy(comm), TUTTI_OK);
}

SUITE(errors, TEST(pairs_with_no_meaning_are_named), TEST(overlaps_other_than_the_in_place_forms),
      TEST(bad_views_are_refused), TEST(a_mismatch_in_a_recording_is_recoverable),
      TEST(a_mismatch_fails_the_communicator_on_every_rank),
      TEST(a_bad_setting_on_one_rank_reaches_all), TEST(a_missing_rank_is_a_timeout));
