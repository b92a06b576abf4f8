/* Inputs whose results are known at any rank count and in any type. Zips write and check them where
 * they lie, so that gigabytes on a GPU take no time. */
#include "perf/perf.h"

#define P TUTTI_PARAM

static tutti_view bytes_of(const job *j, char *data, int64_t count)
{
    return tutti_view_array(data, TUTTI_U8, count * (int64_t)tutti_type_size(j->type));
}

/* Moved data is bytes that depend on who sent them and where from. */
#define BYTE(from, place) "u8(((" place ") * 40503 >> 7) + (" place ") + 59 * (" from ") + salt)"

/* In a reduction, element i is v(i), from 1 to 4, on one rank. The next rank has the `extra`, and
 * all others a value that changes nothing. */
#define REDUCED                                                                                    \
    "at = index + first; v = 1 + (at / ranks + salt) % 4; owner = (at + salt) % ranks; helper = "  \
    "(owner + 1) % ranks;"

static int32_t neutral_of(const job *j)
{
    return j->reduction == TUTTI_REDUCE_PROD ? 1 : j->reduction == TUTTI_REDUCE_MIN ? 6 : 0;
}

static int32_t extra_of(const job *j)
{
    return j->reduction == TUTTI_REDUCE_SUM || j->reduction >= TUTTI_REDUCE_AVG;
}

void prepare_data(const job *j, int32_t salt)
{
    tutti_recorder *rec = tutti_comm_recorder(comm);
    const int32_t first = 0, neutral = neutral_of(j), extra = extra_of(j);
    const tutti_arg common[] = {P(rank), P(ranks), P(salt)};
    CHECK(tutti_zip(rec, "y = 99", tutti_arg_view("y", bytes_of(j, j->recv, recv_count(j)))));
    if (collectives[j->collective].reduces)
        CHECK(tutti_zip(rec,
                        REDUCED "x = rank == owner ? v : rank == helper && extra ? 1 : neutral",
                        tutti_arg_view("x", j->send_view), P(first), P(neutral), P(extra),
                        common[0], common[1], common[2]));
    else
        CHECK(tutti_zip(rec, "x = " BYTE("rank", "index"),
                        tutti_arg_view("x", bytes_of(j, j->send, send_count(j))), common[0],
                        common[2]));
    CHECK(tutti_wait(rec));
}

static void check_reduced(const job *j, int32_t salt, tutti_view wrong)
{
    const bool floating = j->type >= TUTTI_F8E4M3, averaged = j->reduction == TUTTI_REDUCE_AVG;
    const int64_t first = j->collective == REDUCE_SCATTER ? rank * j->count : 0;
    const int32_t last = j->collective == SCAN ? rank : ranks - 1, neutral = neutral_of(j),
                  extra = extra_of(j), whole = !floating;
    const double times = j->reduction == TUTTI_REDUCE_PREMUL_SUM ? 2 : 1,
                 divisor = averaged ? ranks : 1;
    const size_t size = tutti_type_size(j->type);
    const double slack = !averaged || !floating ? 0 : size == 1 ? 0.5 : size == 2 ? 0.02 : 1e-6;
    CHECK(tutti_zip(
        tutti_comm_recorder(comm),
        REDUCED "e = ((owner <= last ? v : neutral) + (extra && helper <= last && ranks > 1)) * "
                "times / divisor;"
                "wrong = sum(!(abs(y - (whole ? floor(e) : e)) <= slack * e + slack / 100))",
        tutti_arg_view("y", j->recv_view), TUTTI_VIEW(wrong), P(first), P(last), P(neutral),
        P(extra), P(whole), P(times), P(divisor), P(slack), P(ranks), P(salt)));
}

static void check_moved(const job *j, int32_t salt, tutti_view wrong)
{
    const collective_info *info = &collectives[j->collective];
    const int64_t size = (int64_t)tutti_type_size(j->type), each = j->count * size,
                  first = info->send_blocks ? rank * each : 0;
    const int32_t source = info->recv_blocks ? 0
                           : info->rooted    ? j->root
                                             : (rank + ranks - 1) % ranks;
    CHECK(tutti_zip(tutti_comm_recorder(comm),
                    "wrong = sum(y != " BYTE("source + index / each", "first + index % each") ")",
                    tutti_arg_view("y", bytes_of(j, j->recv, recv_count(j))), TUTTI_VIEW(wrong),
                    P(each), P(first), P(source), P(salt)));
}

int64_t count_wrong(const job *j, int32_t salt)
{
    const collective_info *info = &collectives[j->collective];
    int64_t count = 0;
    tutti_view wrong;
    CHECK(tutti_alloc(comm, TUTTI_I64, 1, &wrong));
    if (receives(j)) {
        (info->reduces ? check_reduced : check_moved)(j, salt, wrong);
        CHECK(tutti_download(tutti_comm_recorder(comm), wrong, &count));
    }
    CHECK(tutti_free(comm, wrong));
    const int64_t size = info->reduces ? 1 : (int64_t)tutti_type_size(j->type);
    return ((int64_t)over_ranks((double)count, MPI_SUM) + size - 1) / size;
}
