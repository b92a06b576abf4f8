/* The cases that are one local operation, called alone. Each rank checks its own result. */
#include "steps/ours.h"

#include "baseline/baseline.h"

#include <math.h>

static ours *start_alone(tutti_comm *comm, share mine, void (*run)(step *), tutti_type type)
{
    ours *o = start(comm, mine);
    o->step.run = run;
    o->total = array(o, type, mine.count);
    return o;
}

static void fill_pattern(const ours *o, tutti_view x, int period)
{
    CHECK(tutti_zip(o->rec, "x = " BENCH_PATTERN, V(x), TUTTI_PARAM(period)));
}

static void run_uniform(step *self)
{
    const ours *o = (ours *)self;
    CHECK(tutti_rng_uniform(o->rec, o->rng, tutti_by_range(range_of(o->mine)), 0, 1, o->total));
}

static step *rng_uniform(tutti_comm *comm, share mine)
{
    return &start_alone(comm, mine, run_uniform, TUTTI_F32)->step;
}

static void run_normal(step *self)
{
    const ours *o = (ours *)self;
    CHECK(tutti_rng_normal(o->rec, o->rng, tutti_by_range(range_of(o->mine)), 0.5, 2, o->total));
}

static step *rng_normal(tutti_comm *comm, share mine)
{
    return &start_alone(comm, mine, run_normal, TUTTI_F32)->step;
}

static double halves_expected(share mine, double *tolerance)
{
    *tolerance = 6 * 2 * sqrt((double)mine.count);
    return (double)mine.count / 2;
}

static void run_dense(step *self)
{
    const ours *o = (ours *)self;
    const tutti_view a = o->arrays[2], b = o->arrays[3], c = o->total;
    CHECK(tutti_zip(o->rec, "c = a * b", V(a), V(b), V(c)));
}

static step *zip_dense(tutti_comm *comm, share mine)
{
    ours *o = start_alone(comm, mine, run_dense, TUTTI_F32);
    for (int input = 0; input < 2; input++)
        fill_pattern(o, array(o, TUTTI_F32, mine.count), 7);
    return &o->step;
}

static double dense_expected(share mine, double *tolerance)
{
    double sum = *tolerance = 0;
    for (int64_t i = 0; i < mine.count; i++)
        sum += bench_pattern(i, 7) * bench_pattern(i, 7);
    return sum;
}

static void push(ours *o)
{
    const particle *p = o->arrays[1].data;
    const int64_t n = o->mine.count;
    const float ex = bench_field.ex, ey = bench_field.ey, ez = bench_field.ez, dt = bench_field.dt;
    CHECK(tutti_zip(o->rec,
                    "kick = charge * dt; vx += kick * ex; vy += kick * ey; vz += kick * ez;"
                    "x += vx * dt; y += vy * dt; z += vz * dt",
                    TUTTI_MEMBER(p, x, n), TUTTI_MEMBER(p, y, n), TUTTI_MEMBER(p, z, n),
                    TUTTI_MEMBER(p, vx, n), TUTTI_MEMBER(p, vy, n), TUTTI_MEMBER(p, vz, n),
                    TUTTI_MEMBER(p, charge, n), TUTTI_PARAM(ex), TUTTI_PARAM(ey), TUTTI_PARAM(ez),
                    TUTTI_PARAM(dt)));
}

static void start_particles(const ours *o)
{
    CHECK(tutti_fill(o->rec, &(float){0}, o->arrays[1]));
    fill_pattern(o, TUTTI_FIELD((particle *)o->arrays[1].data, charge, o->mine.count), 7);
}

static double heights_after_one_push(step *self)
{
    start_particles((ours *)self);
    self->run(self);
    return sum_of_total(self);
}

static step *zip_records(tutti_comm *comm, share mine)
{
    ours *o = start(comm, mine);
    const particle *all =
        array(o, TUTTI_F32, mine.count * (int64_t)(sizeof *all / sizeof(float))).data;
    o->total = TUTTI_FIELD(all, z, mine.count);
    o->step.result = heights_after_one_push;
    start_particles(o);
    return offer(o, push, ALONE);
}

static double push_expected(share mine, double *tolerance)
{
    double sum = *tolerance = 0;
    for (int64_t i = 0; i < mine.count; i++)
        sum += bench_pattern(i, 7);
    return sum * bench_field.ez * bench_field.dt * bench_field.dt;
}

static void run_histogram(step *self)
{
    const ours *o = (ours *)self;
    const tutti_view x = o->arrays[1], counts = o->arrays[2];
    CHECK(tutti_zip(o->rec, "counts[x] = sum(1)", V(x), V(counts)));
}

static step *histogram(tutti_comm *comm, share mine)
{
    ours *o = start_alone(comm, mine, run_histogram, TUTTI_I32);
    fill_pattern(o, o->total, HISTOGRAM_BINS);
    o->total = tutti_view_step(array(o, TUTTI_I64, HISTOGRAM_BINS), 0, 2);
    return &o->step;
}

static double even_bins_expected(share mine, double *tolerance)
{
    double sum = *tolerance = 0;
    for (int64_t i = 0; i < mine.count; i++)
        sum += bench_pattern(i, HISTOGRAM_BINS) % 2 == 0;
    return sum;
}

static void run_scan(step *self)
{
    const ours *o = (ours *)self;
    const tutti_view x = o->arrays[2], y = o->total;
    CHECK(tutti_zip(o->rec, "y = scan_sum(x)", V(x), V(y)));
}

static step *scan(tutti_comm *comm, share mine)
{
    ours *o = start_alone(comm, mine, run_scan, TUTTI_I32);
    fill_pattern(o, array(o, TUTTI_I32, mine.count), 7);
    return &o->step;
}

static double scan_expected(share mine, double *tolerance)
{
    int64_t running = 0, sum = 0;
    for (int64_t i = 0; i < mine.count; i++)
        sum += running += bench_pattern(i, 7);
    *tolerance = 1e-9 * (double)sum;
    return (double)sum;
}

const bench_case local_cases[] = {
    {"rng-uniform", "f32", 1 << 28, 1 << 24, rng_uniform, BASELINES(rng_uniform), halves_expected},
    {"rng-normal", "f32", 1 << 28, 1 << 24, rng_normal, BASELINES(rng_normal), halves_expected},
    {"zip-dense", "f32", 1 << 28, 1 << 24, zip_dense, BASELINES(zip_dense), dense_expected},
    {"zip-records", "particles", 1 << 25, 1 << 21, zip_records, BASELINES(zip_records),
     push_expected},
    {"histogram", "i32", 1 << 28, 1 << 24, histogram, BASELINES(histogram), even_bins_expected},
    {"scan", "i32", 1 << 28, 1 << 24, scan, BASELINES(scan), scan_expected},
    {0}};
