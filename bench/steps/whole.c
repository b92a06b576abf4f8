/* The cases that are whole steps. */
#include "steps/ours.h"

#include "baseline/baseline.h"
#include "measure.h"

#include <math.h>

static void price(ours *o)
{
    const tutti_view total = o->total, z = temporary(o, TUTTI_F32, o->mine.count);
    CHECK(tutti_rng_normal(o->rec, o->rng, tutti_by_range(range_of(o->mine)), 0, 1, z));
    CHECK(
        tutti_zip(o->rec, "total = sum(max(100 * exp(0.03 + 0.2 * z) - 100, 0))", V(total), V(z)));
    CHECK(tutti_allreduce(o->rec, o->comm, total, total, TUTTI_SUM));
}

static step *monte_carlo(tutti_comm *comm, share mine)
{
    return offer(start(comm, mine), price, RECORDED);
}

/* The undiscounted Black-Scholes price; a payoff's deviation is 15.5. */
static double monte_carlo_expected(share mine, double *tolerance)
{
    *tolerance = 6 * 15.5 * sqrt((double)mine.size) + 100;
    return 10.986396 * (double)mine.size;
}

static void sum_exactly(ours *o)
{
    const tutti_view x = o->arrays[1], partial = temporary(o, TUTTI_ACCUMULATOR, 1);
    CHECK(tutti_zip(o->rec, "partial = exact_sum(x)", V(partial), V(x)));
    CHECK(tutti_allreduce(o->rec, o->comm, partial, o->total, TUTTI_EXACT_SUM));
}

static step *exact_sum(tutti_comm *comm, share mine)
{
    ours *o = start(comm, mine);
    const tutti_view x = tutti_view_place(array(o, TUTTI_F64, mine.count), 0, range_of(mine));
    CHECK(tutti_zip(o->rec, "x = sin(index)", V(x)));
    return offer(o, sum_exactly, RECORDED);
}

static double exact_sum_expected(share mine, double *tolerance)
{
    const double n = (double)mine.size;
    *tolerance = 1e-13 * n;
    return sin(n / 2) * sin((n - 1) / 2) / sin(0.5);
}

static void run_bucket(step *self)
{
    ours *o = (ours *)self;
    const int64_t pitch = o->total.axis[0].extent / BUCKET_OPS, each = pitch - bucket_pitch(0);
    float *send = o->arrays[1].data, *recv = o->total.data;
    TUTTI_GROUP(group, o->rec, NULL);
    for (int64_t k = 0; k < BUCKET_OPS; k++)
        tutti_allreduce(o->rec, o->comm, TUTTI_ARRAY(send + k * pitch, each),
                        TUTTI_ARRAY(recv + k * pitch, each), TUTTI_SUM);
    CHECK(tutti_guard_commit(&group));
}

static void write_and_run_bucket(step *self)
{
    const tutti_view send = ((ours *)self)->arrays[1];
    fill_with_ones(send.data, send.axis[0].extent);
    run_bucket(self);
}

static step *bucket(tutti_comm *comm, share mine)
{
    ours *o = start(comm, mine);
    const tutti_view send = array(o, TUTTI_F32, BUCKET_OPS * bucket_pitch(mine.size));
    o->total = array(o, TUTTI_F32, BUCKET_OPS * bucket_pitch(mine.size));
    o->step.run = tutti_comm_capabilities(comm)->backend == TUTTI_BACKEND_CPU ? write_and_run_bucket
                                                                              : run_bucket;
    CHECK(tutti_zip(o->rec, "send = 1; recv = 0", V(send), tutti_arg_view("recv", o->total)));
    return &o->step;
}

static double bucket_expected(share mine, double *tolerance)
{
    *tolerance = 0;
    return (double)(BUCKET_OPS * mine.size * mine.ranks);
}

static double mean_and_sum(step *self)
{
    ours *o = (ours *)self;
    o->total = o->arrays[2];
    const double sum = sum_of_total(self);
    o->total = o->arrays[4];
    return sum + sum_of_total(self) / (double)o->mine.beside;
}

static void reduce_and_compute(ours *o)
{
    const tutti_view x = o->arrays[3], y = o->arrays[4];
    CHECK(tutti_allreduce(o->rec, o->comm, o->arrays[1], o->arrays[2], TUTTI_SUM));
    CHECK(tutti_zip(o->rec, "y = 2 * x + 1", V(x), V(y)));
}

/* An allreduce of `size` elements, and a pass over `beside` others. */
static step *overlap(tutti_comm *comm, share mine)
{
    ours *o = start(comm, mine);
    for (int pair = 0; pair < 2; pair++) {
        const int64_t count = pair ? mine.beside : mine.size;
        CHECK(tutti_fill(o->rec, &(float){1}, array(o, TUTTI_F32, count)));
        (void)array(o, TUTTI_F32, count);
    }
    o->step.result = mean_and_sum;
    return offer(o, reduce_and_compute, RECORDED);
}

static double overlap_expected(share mine, double *tolerance)
{
    *tolerance = 0;
    return (double)(mine.size * mine.ranks + 3);
}

static double seconds_of_overlap(tutti_comm *comm, int64_t size, int64_t beside)
{
    enum { RUNS = 9 };
    double seconds[RUNS];
    step *s = overlap(comm, (share){.size = size, .beside = beside});
    for (int run = 0; run < RUNS; run++) {
        MPI_Barrier(MPI_COMM_WORLD);
        const double started = now();
        s->run(s);
        s->wait(s);
        seconds[run] = over_ranks(now() - started, MPI_MAX);
    }
    s->close(s);
    return percentile(seconds, RUNS, 50);
}

int64_t balance_overlap(tutti_comm *comm, int64_t size)
{
    const bool gpu = tutti_comm_capabilities(comm)->backend == TUTTI_BACKEND_CUDA;
    const int64_t probe = gpu ? 1 << 28 : 1 << 23;
    const double share_of_probe =
        seconds_of_overlap(comm, size, 1) / seconds_of_overlap(comm, 1, probe);
    return (int64_t)ceil(fmin(share_of_probe, 4) * (double)probe);
}

const bench_case whole_cases[] = {{"monte-carlo", "paths", 1 << 28, 1 << 24, monte_carlo,
                                   BASELINES(monte_carlo), monte_carlo_expected},
                                  {"exact-sum", "f64 addends", 1 << 28, 1 << 24, exact_sum,
                                   BASELINES(plain_sum), exact_sum_expected},
                                  {"bucket", "f32 in each of 64 allreduces", 256, 256, bucket,
                                   BASELINES(bucket), bucket_expected},
                                  {"overlap", "f32 in the allreduce", 1 << 20, 1 << 20, overlap,
                                   BASELINES(overlap), overlap_expected},
                                  {0}};
