/* Very large messages. Each rank needs a little over 4 GiB. */
#include "support.h"

static const int64_t count = ((int64_t)1 << 31) + 7;

static void fill(tutti_view x, int32_t salt)
{
    OK(tutti_zip(rec, "x = (index ^ index >> 13 ^ index >> 27) + salt", TUTTI_VIEW(x),
                 TUTTI_PARAM(salt)));
}

/* Checks every element on the backend, and the tail again on the host. */
static void check(tutti_view x, int32_t times, int32_t salt)
{
    const tutti_view right = allocate(TUTTI_MEMORY, TUTTI_I64, 1);
    OK(tutti_zip(rec, "right = sum(x == u8(times * (index ^ index >> 13 ^ index >> 27) + salt))",
                 TUTTI_VIEW(x), TUTTI_VIEW(right), TUTTI_PARAM(times), TUTTI_PARAM(salt)));
    assert_int_equal(*(int64_t *)fetch(right), count);
    const uint8_t *tail = fetch(tutti_view_slice(x, 0, count - 16, 16));
    for (int64_t i = count - 16; i < count; i++)
        assert_int_equal(tail[i - count + 16], (uint8_t)(times * (i ^ i >> 13 ^ i >> 27) + salt));
}

static void all_elements_arrive(void **state)
{
    (void)state;
    const tutti_view x = allocate(TUTTI_MEMORY, TUTTI_U8, count),
                     y = allocate(PLAIN_MEMORY, TUTTI_U8, count);
    fill(x, rank);
    OK(tutti_broadcast(rec, world, x, y, ranks - 1));
    check(y, 1, ranks - 1);
    OK(tutti_allreduce(rec, world, x, x, TUTTI_SUM));
    check(x, ranks, ranks * (ranks - 1) / 2);
    begin(GROUPED);
    OK(tutti_send(rec, world, y, (rank + 1) % ranks));
    OK(tutti_recv(rec, world, x, (rank + ranks - 1) % ranks));
    end(GROUPED);
    check(x, 1, ranks - 1);
}

/* What a rank has resident includes its near ranks' staging, where it has touched that. */
static void staging_does_not_grow_with_the_message(void **state)
{
    (void)state;
    const tutti_view room = allocate(PLAIN_MEMORY, TUTTI_F64, (int64_t)ranks << 26);
    const tutti_view x = tutti_view_step(room, 0, 2),
                     y = tutti_view_step(tutti_view_slice(room, 0, 1, room.axis[0].extent - 1), 0,
                                         2);
    if (on_gpu())
        skip();
    OK(tutti_zip(rec, "room = 1", TUTTI_VIEW(room)));
    const int64_t before = resident_bytes();
    OK(tutti_allreduce(rec, world, x, y, TUTTI_SUM));
    OK(tutti_alltoall(rec, world, y, y));
    begin(GROUPED);
    OK(tutti_send(rec, world, y, (rank + 1) % ranks));
    OK(tutti_recv(rec, world, x, (rank + ranks - 1) % ranks));
    end(GROUPED);
    assert_in_range(resident_bytes(), 0, before + (64 << 20));
    CLOSE(*(double *)fetch(tutti_view_slice(x, 0, x.axis[0].extent - 1, 1)), ranks, 0);
}

SUITE(huge, TEST(staging_does_not_grow_with_the_message), TEST(all_elements_arrive));
