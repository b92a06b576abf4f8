/* Those of tutti-bench's cases that are several operations, in every way and at other sizes. */
#include "sweep/sweep.h"

#include <string.h>

static const feature distributed[] = {{"fft3d", 0, CUBE, ONE(TUTTI_C128), .usual = 24},
                                      {"fft3d-real", 0, CUBE, ONE(TUTTI_F64), .usual = 24},
                                      {0}};

static const feature steps[] = {{"monte-carlo", 0, LINE, ONE(TUTTI_F32), .usual = 24},
                                {"exact-sum", 0, LINE, ONE(TUTTI_F64), .usual = 24},
                                {"zip-records", 0, LINE, ONE(TUTTI_F32), .usual = 21},
                                {"spectral", 0, ROWS, COMPLEXES, .usual = 23},
                                {"filter", 0, ROWS, COMPLEXES, .usual = 23},
                                {0}};

/* Neither library transforms an axis of one point. */
static bool has_baseline(const trial *t)
{
    if (t->feature->form != CUBE)
        return t->feature->form != ROWS || t->n[1] > 1;
    return case_named(t->feature->name) && t->n[0] > 1 && t->n[1] > 1 && t->n[2] > 1 &&
           (!on_gpu() || nccl_takes_ranks());
}

/* Each side has up to four arrays and work areas, or particles of eight numbers. */
static int64_t bytes(const trial *t)
{
    return 16 * (int64_t)tutti_type_size(type_in(t)) * (size_of(t) / ranks + 1);
}

static outcome run(const trial *t, pace how)
{
    const bench_case *which = case_named(t->feature->name);
    const share asked = {.size = size_of(t),
                         .length = t->n[1],
                         .f64 = type_in(t) == TUTTI_C128,
                         .grid = {t->n[0], t->n[1], t->n[2]},
                         .way = (way)t->choice[WAY]};
    return contest_case(comm, which, share_of(comm, which, asked), how);
}

const family dfft_family = {"dfft",       distributed, DIRECT_WAYS, 3,   {20, 1},
                            has_baseline, bytes,       run,         NULL},
             step_family = {"step", steps, DIRECT_WAYS, 4, {3, 5}, has_baseline, bytes, run, NULL};
