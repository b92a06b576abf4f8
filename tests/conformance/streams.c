/* Steps that overlap, on other streams or in a far collective's waits, keep the results of call
 * order. */
#include "support.h"

#include <string.h>

enum { CELLS = 1 << 17, ARRAYS = 6, FEW = 64 };

static bool is_far(void)
{
    return tutti_comm_capabilities(world)->islands > 1;
}

static tutti_view part_of(tutti_view array, uint64_t *random)
{
    return choose(random, 4) ? array : tutti_view_slice(array, 0, 0, FEW);
}

static void issue_one(tutti_comm *other, const tutti_view *arrays, uint64_t *random)
{
    const int64_t first = choose(random, ARRAYS);
    const tutti_view out = part_of(arrays[first], random),
                     in =
                         tutti_view_slice(arrays[(first + 1 + choose(random, ARRAYS - 1)) % ARRAYS],
                                          0, 0, tutti_view_count(out)),
                     one = tutti_view_slice(out, 0, 0, 1);
    switch (choose(random, 10)) {
    case 0: OK(tutti_allreduce(rec, world, in, out, TUTTI_SUM)); break;
    case 1: OK(tutti_broadcast(rec, other, in, out, ranks - 1)); break;
    case 2:
        OK(tutti_group_begin(rec, NULL));
        OK(tutti_send(rec, world, in, (rank + 1) % ranks));
        OK(tutti_recv(rec, world, out, (rank + ranks - 1) % ranks));
        OK(tutti_group_end(rec));
        break;
    case 3: OK(tutti_allreduce(rec, world, tutti_view_reverse(in, 0), out, TUTTI_MAX)); break;
    case 4: OK(tutti_copy(rec, tutti_view_reverse(in, 0), out)); break;
    case 5: OK(tutti_zip(rec, "one = sum(in)", V(one), V(in))); break;
    case 6: OK(tutti_zip(rec, "out = scan_sum(in)", V(out), V(in))); break;
    case 7: OK(tutti_zip(rec, "out = out * 5 + (in >> 3)", V(out), V(in))); break;
    default: OK(tutti_zip(rec, "out = out * 3 + in + index", V(out), V(in)));
    }
}

/* Odd seeds have user ops, which cut a graph. Seed 0 is longer than a round of placings. */
static void issue_all(tutti_comm *other, const tutti_view *arrays, uint64_t seed)
{
    uint64_t random = seed;
    for (int op = 0; op < (seed ? 14 : 100); op++) {
        issue_one(other, arrays, &random);
        if (seed % 2 && op % 5 == 3)
            OK(tutti_user(rec, &copy_by_user, TUTTI_READS(arrays[op % ARRAYS]),
                          TUTTI_WRITES(arrays[(op + 1) % ARRAYS])));
    }
}

static void random_programs_give_the_results_of_lone_calls(void **state)
{
    (void)state;
    tutti_comm *other = NULL;
    OK(tutti_comm_dup(world, &other));
    for (uint64_t seed = ranks > 3; seed < (ranks > 3 ? 3U : 6U); seed++) {
        const uint64_t *wanted[ARRAYS] = {NULL};
        tutti_view arrays[ARRAYS];
        for (int k = 0; k < ARRAYS; k++)
            arrays[k] = allocate(TUTTI_MEMORY, TUTTI_U64, CELLS);
        for (mode how = ALONE; how < MODES; how++) {
            describe("seed %llu, mode %d", (unsigned long long)seed, how);
            for (int k = 0; k < ARRAYS; k++) {
                const tutti_view x = arrays[k];
                const uint64_t salt = scramble(seed, (uint64_t)rank, (uint64_t)k);
                OK(tutti_zip(rec, "x = u64(index) * salt", V(x), TUTTI_PARAM(salt)));
            }
            begin(how);
            issue_all(other, arrays, seed);
            end(how);
            for (int k = 0; k < ARRAYS; k++)
                if (how == ALONE)
                    wanted[k] = fetch(arrays[k]);
                else if (memcmp(wanted[k], fetch(arrays[k]), CELLS * sizeof **wanted) != 0)
                    FAIL("array %d differs from that of lone calls", k);
        }
        release_all();
    }
    OK(tutti_comm_destroy(other));
}

static void a_collective_overlaps_the_work_that_it_does_not_touch(void **state)
{
    (void)state;
    const tutti_view a = allocate(TUTTI_MEMORY, TUTTI_F32, CELLS),
                     x = allocate(TUTTI_MEMORY, TUTTI_F32, 3 * CELLS + 1),
                     total = allocate(TUTTI_MEMORY, TUTTI_F32, 1);
    const char *const sum = "x = sin(f32(index)); total = sum(x)";
    OK(tutti_zip(rec, sum, V(x), V(total)));
    const float alone = *(float *)fetch(total);
    OK(tutti_record_begin(rec));
    OK(tutti_allreduce(rec, world, a, a, TUTTI_SUM));
    OK(tutti_zip(rec, sum, V(x), V(total)));
    tutti_program *program = finish();
    for (int run = 1; run <= 3; run++) {
        OK(tutti_fill(rec, &(float){(float)run}, a));
        OK(tutti_fill(rec, &(float){0}, total));
        OK(tutti_replay(program));
        CLOSE(((float *)fetch(a))[CELLS - 1], run * ranks, 0);
        CLOSE(*(float *)fetch(total), alone, 0);
    }
    const char *place = ranks == 1 ? "step 1: collective, on the"
                        : on_gpu()
                            ? (is_far() ? "on the high-priority network stream of communicator 0"
                                        : "on the high-priority shared-GPU stream")
                        : is_far() ? "on the calling thread, while step 1 waits"
                                   : "on the calling thread\n";
    expect_printed(program, TUTTI_FORMAT_TEXT, (const char *[]){place, NULL});
    OK(tutti_program_destroy(program));
}

static void independent_kernels_take_two_streams(void **state)
{
    (void)state;
    if (!on_gpu())
        skip();
    const tutti_view x = allocate(TUTTI_MEMORY, TUTTI_I64, CELLS),
                     y = allocate(TUTTI_MEMORY, TUTTI_I64, CELLS + 1),
                     a = allocate(TUTTI_MEMORY, TUTTI_I64, 1),
                     b = allocate(TUTTI_MEMORY, TUTTI_I64, 1);
    OK(tutti_record_begin(rec));
    OK(tutti_zip(rec, "x = index; a = sum(x)", V(x), V(a)));
    OK(tutti_zip(rec, "y = index; b = sum(y)", V(y), V(b)));
    OK(tutti_zip(rec, "b = b - a", V(a), V(b)));
    tutti_program *program = finish();
    for (int run = 0; run < 100; run++)
        OK(tutti_replay(program));
    assert_int_equal(*(int64_t *)fetch(b), CELLS);
    expect_printed(program, TUTTI_FORMAT_TEXT, (const char *[]){"second compute stream", NULL});
    OK(tutti_program_destroy(program));
}

SUITE(streams, TEST(random_programs_give_the_results_of_lone_calls),
      TEST(a_collective_overlaps_the_work_that_it_does_not_touch),
      TEST(independent_kernels_take_two_streams));
