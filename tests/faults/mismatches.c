/* Each kind of mismatch, in lone calls, groups and recordings. */
#include "harness.h"

#include <stdio.h>

enum { LONG = 409600 };

static tutti_view x, y;

typedef void mistake(tutti_comm *comm);

static tutti_view first(tutti_view view, int64_t count)
{
    return tutti_view_slice(view, 0, 0, count);
}

static tutti_status make_mistake(tutti_comm *comm, mistake *what, mode how, bool *recoverable)
{
    tutti_program *program = NULL;
    tutti_status status = TUTTI_OK;
    if (how != ALONE)
        OK(how == GROUPED ? tutti_group_begin(here(), NULL) : tutti_record_begin(rec));
    what(comm);
    if (how != ALONE)
        status = how == GROUPED ? tutti_group_end(rec) : tutti_record_end(here(), &program);
    if (program)
        status = tutti_replay(program);
    *recoverable = *recoverable && how == RECORDED;
    /* A rank that only sent learns at its next collective. */
    if (!*recoverable)
        status = tutti_barrier(here(), comm);
    /* A send that nobody receives shows at the next group, if not before. */
    if (!*recoverable && status == TUTTI_OK) {
        OK(tutti_group_begin(here(), NULL));
        (void)tutti_barrier(here(), comm);
        status = tutti_group_end(rec);
    }
    (void)tutti_program_destroy(program);
    return status;
}

/* Every rank must get `words` and both lines. A recording recovers, unless transfers differ. */
static void expect_in(mode how, mistake *what, bool of_collectives, const char *words)
{
    bool recoverable = of_collectives;
    x = allocate(TUTTI_MEMORY, TUTTI_I32, LONG);
    y = allocate(TUTTI_MEMORY, TUTTI_I32, LONG);
    describe("mode %d, \"%s\"", how, words);
    tutti_comm *comm = fresh_comm();
    REFUSED(make_mistake(comm, what, how, &recoverable), TUTTI_ERR_MISMATCH, words);
    SAYS("usual.c:1");
    SAYS("odd.c:2");
    SAYS("(node %s", own_host());
    if (recoverable) {
        check_sound(comm);
        OK(tutti_comm_destroy(comm));
    } else {
        bury(comm, TUTTI_ERR_MISMATCH);
    }
    check_sound(world);
    release_all();
}

static void expect(mistake *what, bool of_collectives, const char *words)
{
    for (mode how = ALONE; how < MODES; how++)
        expect_in(how, what, of_collectives, words);
}

static void other_count(tutti_comm *comm)
{
    const tutti_view view = first(x, odd ? LONG - 2 : LONG);
    (void)tutti_allreduce(here(), comm, view, view, TUTTI_SUM);
}

static void other_type(tutti_comm *comm)
{
    const tutti_view view = tutti_view_array(x.data, odd ? TUTTI_I32 : TUTTI_F32, 8);
    (void)tutti_allreduce(here(), comm, view, view, TUTTI_SUM);
}

static void other_reduction(tutti_comm *comm)
{
    (void)tutti_allreduce(here(), comm, x, x, odd ? TUTTI_MAX : TUTTI_SUM);
}

static void other_root(tutti_comm *comm)
{
    (void)tutti_broadcast(here(), comm, first(x, 8), first(x, 8), odd ? rank : 0);
}

static void swapped_calls(tutti_comm *comm)
{
    for (int k = 0; k < 2; k++)
        (void)(k == odd ? tutti_allreduce(here(), comm, x, x, TUTTI_SUM)
                        : tutti_scan(here(), comm, y, y, TUTTI_SUM));
}

static void mismatch_of_counts(void **state)
{
    (void)state;
    char words[128];
    (void)snprintf(words, sizeof words,
                   "(allreduce): count is 409600 on ranks 0-%d (usual.c:1) and 409598 on rank %d",
                   ranks - 2, ranks - 1);
    expect(other_count, true, words);
}

static void mismatch_of_other_fields(void **state)
{
    (void)state;
    expect(other_type, true, "(usual.c:1) and i32 on rank");
    expect(other_reduction, true, "(usual.c:1) and max on rank");
    expect(other_root, true, "(broadcast): root is 0 on rank");
}

static void mismatch_of_order(void **state)
{
    (void)state;
    expect(swapped_calls, true, "the call is allreduce on rank");
}

static const char *const collectives[] = {
    "reduce",  "scan",     "exscan",     "reduce_scatter",  "broadcast", "allgather", "gather",
    "scatter", "alltoall", "allgatherv", "reduce_scatterv", "gatherv",   "scatterv",  "alltoallv"};
static size_t collective;

static void other_count_in_any(tutti_comm *comm)
{
    const int64_t count = odd ? 3 : 4;
    int64_t *counts = host_array(ranks, sizeof *counts);
    for (int r = 0; r < ranks; r++)
        counts[r] = count;
    const tutti_blocks blocks = {counts, NULL};
    const tutti_view in = first(x, count), all_in = first(x, count * ranks), out = first(y, count),
                     all_out = first(y, count * ranks);
    switch (collective) {
    case 0: (void)tutti_reduce(here(), comm, in, out, TUTTI_SUM, 0); break;
    case 1: (void)tutti_scan(here(), comm, in, out, TUTTI_SUM); break;
    case 2: (void)tutti_exscan(here(), comm, in, out, TUTTI_SUM); break;
    case 3: (void)tutti_reduce_scatter(here(), comm, all_in, out, TUTTI_SUM); break;
    case 4: (void)tutti_broadcast(here(), comm, in, out, 0); break;
    case 5: (void)tutti_allgather(here(), comm, in, all_out); break;
    case 6: (void)tutti_gather(here(), comm, in, all_out, 0); break;
    case 7: (void)tutti_scatter(here(), comm, all_in, out, 0); break;
    case 8: (void)tutti_alltoall(here(), comm, all_in, all_out); break;
    case 9: (void)tutti_allgatherv(here(), comm, in, all_out, blocks); break;
    case 10: (void)tutti_reduce_scatterv(here(), comm, all_in, counts, out, TUTTI_SUM); break;
    case 11: (void)tutti_gatherv(here(), comm, in, all_out, blocks, 0); break;
    case 12: (void)tutti_scatterv(here(), comm, all_in, blocks, out, 0); break;
    default: (void)tutti_alltoallv(here(), comm, all_in, blocks, all_out, blocks);
    }
}

static void mismatch_in_every_collective(void **state)
{
    (void)state;
    for (collective = 0; collective < COUNT_OF(collectives); collective++) {
        char words[64];
        (void)snprintf(words, sizeof words, "(%s): ", collectives[collective]);
        expect(other_count_in_any, true, words);
    }
}

static void nothing_for_a_hundred(tutti_comm *comm)
{
    int64_t *none = host_array(ranks, sizeof *none), *wanted = host_array(ranks, sizeof *wanted);
    wanted[0] = odd ? 100 : 0;
    (void)tutti_alltoallv(here(), comm, x, (tutti_blocks){none, NULL}, y,
                          (tutti_blocks){wanted, NULL});
}

static void mismatch_of_a_pair(void **state)
{
    (void)state;
    char words[256];
    (void)snprintf(words, sizeof words,
                   "rank 0 (node %s, usual.c:1) sends 0 elements to rank %d (node %s, odd.c:2), "
                   "which expects 100",
                   own_host(), ranks - 1, own_host());
    expect(nothing_for_a_hundred, true, words);
}

static int64_t sent, expected; /* by rank 0 and the odd rank; negative for no call */

static void one_transfer(tutti_comm *comm)
{
    if (rank == 0 && sent >= 0)
        (void)tutti_send(here(), comm, first(x, sent), ranks - 1);
    if (odd && expected >= 0)
        (void)tutti_recv(here(), comm, first(y, expected), 0);
}

static void mismatch_of_send_and_receive(void **state)
{
    (void)state;
    sent = 4, expected = 5;
    expect(one_transfer, false, "usual.c:1) sends 4 i32 to rank");
    sent = LONG, expected = LONG - 2;
    expect(one_transfer, false, "which expects 409598 i32 (odd.c:2)");
}

static void mismatch_of_a_transfer_with_no_other_end(void **state)
{
    (void)state;
    expected = -1;
    for (sent = 4; sent <= LONG; sent += LONG - 4)
        expect(one_transfer, false, "odd.c:2) with no receive");
    sent = -1, expected = 4;
    expect(one_transfer, false, "usual.c:1) with no send");
}

static void other_boundary(tutti_comm *comm)
{
    if (odd)
        OK(tutti_group_begin(here(), NULL));
    (void)tutti_allreduce(here(), comm, x, x, TUTTI_SUM);
    if (odd)
        (void)tutti_group_end(rec);
}

static void one_call_fewer(tutti_comm *comm)
{
    for (int k = odd; k < 2; k++)
        (void)tutti_allreduce(here(), comm, x, x, TUTTI_SUM);
}

static void mismatch_of_lists(void **state)
{
    (void)state;
    expect_in(ALONE, other_boundary, true, "and a group on rank");
    expect_in(ALONE, one_call_fewer, true, "and barrier on rank");
    expect_in(GROUPED, one_call_fewer, true, "and nothing on rank");
    expect_in(RECORDED, one_call_fewer, true, "and nothing on rank");
}

/* The two programs differ in nothing that the ranks' data could show. */
static void other_program(tutti_comm *comm)
{
    const step steps[2] = {make_step(comm, RECORDED), make_step(comm, RECORDED)};
    (void)tutti_replay(steps[odd].program);
    for (int k = 0; k < 2; k++)
        (void)tutti_program_destroy(steps[k].program);
}

static void mismatch_of_programs(void **state)
{
    (void)state;
    expect_in(ALONE, other_program, true, "(a replay): the program is the one recorded at");
}

static void mismatch_of_distributed_ffts(void **state)
{
    (void)state;
    const tutti_dfft_description description = {.axes = 2, .extent = {12, 12}, .type = TUTTI_C64};
    const tutti_view room = allocate(TUTTI_MEMORY, TUTTI_C64, 144);
    tutti_comm *comm = fresh_comm();
    tutti_dfft *dfft = NULL;
    OK(tutti_dfft_create(comm, &description, &dfft));
    MPI_Barrier(MPI_COMM_WORLD);
    const tutti_view grid = tutti_dfft_view(dfft, TUTTI_SPACE, room);
    REFUSED(
        tutti_dfft_run(here(), dfft, grid, grid, odd ? TUTTI_FFT_INVERSE : TUTTI_FFT_FORWARD, 0),
        TUTTI_ERR_MISMATCH, "the distributed FFT is forward transform");
    SAYS("(usual.c:1) and inverse transform");
    (void)tutti_dfft_destroy(dfft);
    bury(comm, TUTTI_ERR_MISMATCH);
}

static void mismatch_of_a_refused_call(void **state)
{
    (void)state;
    x = allocate(TUTTI_MEMORY, TUTTI_I32, 4);
    tutti_comm *comm = fresh_comm();
    const tutti_status status = tutti_allreduce(here(), comm, x, x, odd ? TUTTI_MINLOC : TUTTI_SUM);
    REFUSED(status, odd ? TUTTI_ERR_ARGUMENT : TUTTI_ERR_MISMATCH, "(odd.c:2): minloc has no");
    /* The others had their answer while the odd rank was in a call of its own. */
    MPI_Barrier(MPI_COMM_WORLD);
    REFUSED(tutti_barrier(rec, comm), TUTTI_ERR_MISMATCH, "refused a call that others made");
    bury(comm, TUTTI_ERR_MISMATCH);
}

static void mismatch_of_an_early_destroy(void **state)
{
    (void)state;
    for (mode how = ALONE; how < MODES; how++) {
        const step s = make_step(fresh_comm(), how);
        REFUSED(odd ? tutti_comm_destroy(s.comm) : run_step(&s), TUTTI_ERR_MISMATCH,
                "and tutti_comm_destroy on rank");
        if (!odd)
            bury(s.comm, TUTTI_ERR_MISMATCH);
        OK(tutti_program_destroy(s.program));
    }
}

/* Rank 0 would be the judge, but is in a call of its own until the others have their answer. */
static void mismatch_with_rank_0_away(void **state)
{
    (void)state;
    x = allocate(TUTTI_MEMORY, TUTTI_I32, 4);
    tutti_comm *comm = fresh_comm();
    if (rank > 0)
        REFUSED(tutti_allreduce(here(), comm, x, x, odd ? TUTTI_MAX : TUTTI_SUM),
                TUTTI_ERR_MISMATCH, "usual.c:1) and max on rank");
    MPI_Barrier(MPI_COMM_WORLD);
    REFUSED(tutti_barrier(rec, comm), TUTTI_ERR_MISMATCH, "usual.c:1) and max on rank");
    bury(comm, TUTTI_ERR_MISMATCH);
}

SUITE(mismatches, TEST(mismatch_with_rank_0_away), TEST(mismatch_of_counts),
      TEST(mismatch_of_other_fields), TEST(mismatch_of_order), TEST(mismatch_in_every_collective),
      TEST(mismatch_of_a_pair), TEST(mismatch_of_send_and_receive),
      TEST(mismatch_of_a_transfer_with_no_other_end), TEST(mismatch_of_lists),
      TEST(mismatch_of_programs), TEST(mismatch_of_distributed_ffts),
      TEST(mismatch_of_a_refused_call), TEST(mismatch_of_an_early_destroy));
