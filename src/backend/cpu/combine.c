/* The reduction step of collectives, a cache-sized piece at a time. */
#include "backend/cpu/cpu.h"

#include <string.h>

enum { PIECE_BYTES = 4096 };

typedef struct {
    _Alignas(TT_CACHE_LINE) char bytes[PIECE_BYTES];
} piece;

typedef struct {
    const tt_loops *loops;
    const tt_combine *work;
    tutti_type wide;
    tt_number factor; /* in the wide type */
    int64_t offset;   /* of this piece in each array, in bytes */
    int64_t count;    /* of its elements */
} pass;

/* This piece of an input in the wide type: where it lies if possible, else in `room`. */
static const void *fetch(const pass *p, int input, piece *room)
{
    const void *values = tt_advance(tt_input(&p->work->arrays, input), p->offset);
    if (p->wide != p->work->type) {
        p->loops->chain->load[p->work->type](room, values, tt_size_of(p->work->type), p->count);
        values = room;
    }
    if (!p->work->factor)
        return values;
    p->loops->reduce->scale[p->wide](room, values, &p->factor, NULL, p->count);
    return room;
}

static void deliver(const pass *p, int output, const void *values)
{
    void *out = tt_advance(tt_output(&p->work->arrays, output), p->offset);
    const int64_t size = tt_size_of(p->work->type);
    if (p->wide != p->work->type)
        p->loops->chain->store[p->work->type](out, size, values, NULL, p->count);
    else if (p->work->divisor)
        p->loops->reduce->divide[p->wide](out, values, &p->work->divisor, NULL, p->count);
    else if (out != values)
        memcpy(out, values, (size_t)(p->count * size));
}

static void total_of_piece(const pass *p)
{
    const tt_combine *work = p->work;
    tt_map_loop *pair = p->loops->reduce->pair[work->reduction][p->wide];
    const bool finished = p->wide == work->type && !work->divisor;
    piece running, room;
    const void *total = fetch(p, 0, &running);
    for (int j = 1; j < work->arrays.inputs; j++) {
        void *to = finished && j == work->arrays.inputs - 1
                       ? tt_advance(work->arrays.out[0], p->offset)
                       : &running;
        pair(to, total, fetch(p, j, &room), NULL, p->count);
        total = to;
    }
    for (int j = 0; j < work->arrays.outputs; j++)
        deliver(p, j, total);
}

/* Input j is read before output j is written, since they may be the same. */
static void prefixes_of_piece(const pass *p)
{
    const tt_combine *work = p->work;
    tt_map_loop *pair = p->loops->reduce->pair[work->reduction][p->wide];
    piece running[2], room;
    const void *before = fetch(p, 0, &running[0]);
    if (work->arrays.prefix == TT_INCLUSIVE)
        deliver(p, 0, before);
    for (int j = 1; j < work->arrays.inputs; j++) {
        piece *after = &running[j % 2];
        if (work->arrays.prefix == TT_INCLUSIVE || j < work->arrays.inputs - 1)
            pair(after, before, fetch(p, j, &room), NULL, p->count);
        deliver(p, j, work->arrays.prefix == TT_INCLUSIVE ? after : before);
        before = after;
    }
}

/* Returns false if some sum does not fit in two f64. A prefix overwrites its inputs as it goes, so
 * it is first tried without `delivering`. */
static bool sum_piece_in_pairs(const pass *p, bool delivering)
{
    const tt_arrays *arrays = &p->work->arrays;
    const tt_reduce_loops *loops = p->loops->reduce;
    const tutti_type type = p->work->type;
    _Alignas(TT_CACHE_LINE) double high[PIECE_BYTES / sizeof(double)], low[TT_COUNT_OF(high)];
    piece rounded;
    memset(high, 0, (size_t)p->count * sizeof *high);
    memset(low, 0, (size_t)p->count * sizeof *low);
    for (int j = 0; j < arrays->inputs; j++) {
        if (delivering && arrays->prefix == TT_EXCLUSIVE)
            loops->round_exactly[type](&rounded, high, low, p->count);
        if (!loops->add_exactly[type](high, low, tt_advance(tt_input(arrays, j), p->offset),
                                      p->count))
            return false;
        if (delivering && arrays->prefix == TT_EXCLUSIVE && j > 0)
            deliver(p, j, &rounded);
        if (delivering && arrays->prefix == TT_INCLUSIVE)
            loops->round_exactly[type](tt_advance(tt_output(arrays, j), p->offset), high, low,
                                       p->count);
    }
    for (int j = 0; j < arrays->outputs && arrays->prefix == TT_TOTAL; j++) {
        void *first = tt_advance(tt_output(arrays, 0), p->offset);
        if (j == 0)
            loops->round_exactly[type](first, high, low, p->count);
        deliver(p, j, first);
    }
    return true;
}

static void sum_piece_exactly(const pass *p)
{
    const tt_combine *work = p->work;
    if (work->type != TUTTI_ACCUMULATOR &&
        (work->arrays.prefix == TT_TOTAL || sum_piece_in_pairs(p, false)) &&
        sum_piece_in_pairs(p, true))
        return;
    const int64_t first = p->offset / tt_size_of(work->type);
    for (int64_t i = first; i < first + p->count; i++)
        tt_exact_combine(&work->arrays, (int)work->type, (int)work->out_type, i);
}

void tt_cpu_combine(const tt_cpu *cpu, const tt_combine *work)
{
    const bool exact = work->reduction == TUTTI_REDUCE_EXACT_SUM;
    pass p = {.loops = &cpu->loops, .work = work, .wide = work->type};
    if (tt_type_in(work->type, TT_SMALL_FAMILY))
        p.wide = TUTTI_F32;
    if (work->factor && work->factor_type == p.wide)
        memcpy(&p.factor, work->factor, (size_t)tt_size_of(p.wide));
    else if (work->factor)
        p.loops->chain->load[work->type](&p.factor, work->factor, 0, 1);

    const int64_t step =
        PIECE_BYTES >> __builtin_ctzll((uint64_t)tt_size_of(exact ? TUTTI_F64 : p.wide));
    for (int64_t first = 0; first < work->count; first += step) {
        p.offset = first * tt_size_of(work->type);
        p.count = tt_min(step, work->count - first);
        if (exact)
            sum_piece_exactly(&p);
        else if (work->arrays.prefix == TT_TOTAL)
            total_of_piece(&p);
        else
            prefixes_of_piece(&p);
    }
}
