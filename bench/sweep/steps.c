/* Those of tutti-bench's cases that are several operations, in every way and at other sizes. */
#include "sweep/sweep.h"

#include <string.h>

enum { TRANSPOSED, NATURAL };

static const feature distributed[] = {
    {"fft3d", TRANSPOSED, CUBE, COMPLEXES, .usual = 24, .text = "fft3d"},
    {"fft3d-real", TRANSPOSED, CUBE, REALS, .usual = 24, .text = "fft3d-real"},
    {"fft3d-natural", NATURAL, CUBE, COMPLEXES, .usual = 24, .text = "fft3d"},
    {"fft3d-real-natural", NATURAL, CUBE, REALS, .usual = 24, .text = "fft3d-real"},
    {"fft2d", TRANSPOSED, PLANE, COMPLEXES, .usual = 22, .text = "fft3d"},
    {"fft2d-real", TRANSPOSED, PLANE, REALS, .usual = 22, .text = "fft3d-real"},
    {"fft2d-natural", NATURAL, PLANE, COMPLEXES, .usual = 22, .text = "fft3d"},
    {"fft2d-real-natural", NATURAL, PLANE, REALS, .usual = 22, .text = "fft3d-real"},
    {0}};

static const feature steps[] = {{"monte-carlo", 0, LINE, ONE(TUTTI_F32), .usual = 24},
                                {"exact-sum", 0, LINE, ONE(TUTTI_F64), .usual = 24},
                                {"zip-records", 0, LINE, ONE(TUTTI_F32), .usual = 21},
                                {"spectral", 0, ROWS, COMPLEXES, .usual = 23},
                                {"filter", 0, ROWS, COMPLEXES, .usual = 23},
                                {0}};

static const bench_case *case_of(const trial *t)
{
    return case_named(t->feature->text ? t->feature->text : t->feature->name);
}

/* Neither library transforms an axis of one point. */
static bool has_baseline(const trial *t)
{
    const form f = t->feature->form;
    if (t->family == &step_family)
        return f != ROWS || t->n[1] > 1;
    return case_of(t) && t->n[0] > 1 && t->n[1] > 1 && (f == PLANE || t->n[2] > 1) &&
           (!on_gpu() || nccl_takes_ranks());
}

/* Each side has up to four arrays and work areas, or particles of eight numbers. */
static int64_t bytes(const trial *t)
{
    return 16 * (int64_t)tutti_type_size(type_in(t)) * (size_of(t) / ranks + 1);
}

static outcome run(const trial *t, pace how)
{
    const bench_case *which = case_of(t);
    const share asked = {.size = size_of(t),
                         .length = t->n[1],
                         .f64 = type_in(t) == TUTTI_C128,
                         .grid = {t->n[0], t->n[1], t->feature->form == CUBE ? t->n[2] : 0},
                         .single = type_in(t) == TUTTI_F32 || type_in(t) == TUTTI_C64,
                         .natural = t->feature->kind == NATURAL,
                         .way = (way)t->choice[WAY]};
    return contest_case(comm, which, share_of(comm, which, asked), how);
}

const family dfft_family = {"dfft",       distributed, DIRECT_WAYS, 3,   {20, 1},
                            has_baseline, bytes,       run,         NULL},
             step_family = {"step", steps, DIRECT_WAYS, 4, {3, 5}, has_baseline, bytes, run, NULL};
