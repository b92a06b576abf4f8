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

static void combine_exactly(const tt_combine *work)
{
    const tt_arrays *arrays = &work->arrays;
    for (int64_t i = 0; i < work->count; i++) {
        if (work->type == TUTTI_F32)
            tt_exact_combine(arrays, TT_ID_F32, TT_ID_F32, i);
        else if (work->type == TUTTI_F64)
            tt_exact_combine(arrays, TT_ID_F64, TT_ID_F64, i);
        else
            tt_exact_combine(arrays, TT_ID_ACCUMULATOR, (int)work->out_type, i);
    }
}

void tt_cpu_combine(const tt_cpu *cpu, const tt_combine *work)
{
    if (work->reduction == TUTTI_REDUCE_EXACT_SUM) {
        combine_exactly(work);
        return;
    }
    pass p = {.loops = &cpu->loops, .work = work, .wide = work->type};
    if (tt_type_in(work->type, TT_SMALL_FAMILY))
        p.wide = TUTTI_F32;
    if (work->factor && work->factor_type == p.wide)
        memcpy(&p.factor, work->factor, (size_t)tt_size_of(p.wide));
    else if (work->factor)
        p.loops->chain->load[work->type](&p.factor, work->factor, 0, 1);

    const int64_t step = PIECE_BYTES >> __builtin_ctzll((uint64_t)tt_size_of(p.wide));
    for (int64_t first = 0; first < work->count; first += step) {
        p.offset = first * tt_size_of(work->type);
        p.count = tt_min(step, work->count - first);
        if (work->arrays.prefix == TT_TOTAL)
            total_of_piece(&p);
        else
            prefixes_of_piece(&p);
    }
}
