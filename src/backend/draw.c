#include "backend/draw.h"

#include "backend/loader.h"

typedef struct {
    const tt_curand *curand;
    tt_heap *heap;
    tutti_rng *rng;
    void *stream;
} source;

/* The lanes of cuRAND's default ordering. The other generators take one word for each value. */
static uint64_t lanes_of(const tutti_rng *rng)
{
    return rng->kind == TUTTI_RNG_XORWOW ? 4096 : rng->kind == TUTTI_RNG_MRG32K3A ? 81920 : 1;
}

static bool comes_in_pairs(const tutti_rng *rng, tt_variate variate)
{
    return lanes_of(rng) > 1 &&
           (variate == TT_VARIATE_NORMAL_32 || variate == TT_VARIATE_NORMAL_64);
}

static void advance(tutti_rng *rng, tt_variate variate, int64_t values)
{
    const bool pairs = comes_in_pairs(rng, variate),
               doubled =
                   rng->kind == TUTTI_RNG_XORWOW && tt_size_of(tt_variate_types[variate]) == 8;
    const uint64_t lanes = lanes_of(rng), width = UINT64_C(1) << (pairs + doubled);
    tt_position *at = &rng->position;
    if (at->turns && at->width != width)
        *at = (tt_position){.offset = at->offset + lanes * at->width, .ragged = true};
    at->width = width;
    at->turns += (uint64_t)values >> pairs;
    at->offset += at->turns / lanes * lanes * width;
    at->turns %= lanes;
}

void tt_draw_settle(tutti_rng *rng)
{
    const tt_position at = rng->position;
    if (at.ragged)
        tt_rng_move(rng, (tt_position){.offset = at.offset + lanes_of(rng) * at.width});
}

static tutti_status check(const source *s, int code)
{
    enum { ALLOCATION_FAILED = 102 };
    if (code == 0)
        return TUTTI_OK;
    return tt_fail(code == ALLOCATION_FAILED ? TUTTI_ERR_MEMORY : TUTTI_ERR_SYSTEM,
                   "cuRAND's %s failed with error %d", tt_rng_name(s->rng->kind), code);
}

static tutti_status discard(const source *s, tt_variate variate, uint64_t values)
{
    const uint64_t piece = TT_AREA_BYTES / sizeof(tt_word);
    char *area = NULL;
    for (uint64_t done = 0; done < values; done += piece) {
        TT_TRY(tt_heap_area(s->heap, TT_AREA_DRAWN, &area));
        TT_TRY(check(
            s, s->curand->generate(s->rng->sequence, s->stream, variate, 0, 1, area,
                                   (int64_t)(values - done < piece ? values - done : piece))));
    }
    return TUTTI_OK;
}

/* MTGP32 cannot skip ahead, so it goes the whole way again. */
static tutti_status catch_up(const source *s)
{
    const tt_position at = s->rng->position;
    if (s->rng->kind == TUTTI_RNG_MTGP32)
        return discard(s, TT_VARIATE_WORD_32, at.offset);
    TT_TRY(check(s, s->curand->seek(s->rng->sequence, at.offset)));
    return at.width == 1 ? discard(s, TT_VARIATE_WORD_32, at.turns)
                         : discard(s, at.width == 2 ? TT_VARIATE_NORMAL_32 : TT_VARIATE_NORMAL_64,
                                   2 * at.turns);
}

static tutti_status open_sequence(const source *s)
{
    tutti_rng *rng = s->rng;
    rng->close_sequence = s->curand->close;
    TT_TRY(check(s, s->curand->open(rng->kind, s->heap->backend->device != NULL,
                                    rng->seed + (uint64_t)rng->rank * 0x9e3779b97f4a7c15U,
                                    rng->dimensions, &rng->sequence)));
    const tutti_status status = catch_up(s);
    if (status != TUTTI_OK)
        tt_rng_move(rng, rng->position);
    return status;
}

static tutti_status generate(const source *s, const tt_draw *draw, tt_variate variate, void *out,
                             int64_t values)
{
    if (values == 0)
        return TUTTI_OK;
    TT_TRY(check(s, s->curand->generate(s->rng->sequence, s->stream, variate, draw->mean,
                                        draw->deviation, out, values)));
    if (!tt_rng_is_sobol(s->rng->kind))
        advance(s->rng, variate, values);
    return TUTTI_OK;
}

static tutti_status draw_points(const source *s, const tt_draw *draw, int64_t values)
{
    tutti_rng *rng = s->rng;
    const uint64_t first = rng->position.offset, total = (uint64_t)draw->points.total,
                   most = rng->kind < TUTTI_RNG_SOBOL64 ? UINT64_C(1) << 32 : UINT64_MAX;
    if (total > most - first)
        return tt_fail(TUTTI_ERR_ARGUMENT, "%s has %llu points left, and the fill takes %llu",
                       tt_rng_name(rng->kind), (unsigned long long)(most - first),
                       (unsigned long long)total);
    TT_TRY(check(s, s->curand->seek(rng->sequence, first + (uint64_t)draw->points.begin)));
    TT_TRY(generate(s, draw, draw->variate, draw->out.data, values));
    rng->position.offset += total;
    return TUTTI_OK;
}

tutti_status tt_draw_run(tt_heap *heap, const tt_draw *draw, void *stream)
{
    source s = {.heap = heap, .rng = draw->rng, .stream = stream};
    const int64_t values = tt_view_count(&draw->out) * tt_parts_of(draw->out.type),
                  size = tt_size_of(tt_variate_types[draw->variate]);
    TT_TRY(tt_curand_load(s.rng->kind, &s.curand));
    if (!s.rng->sequence)
        TT_TRY(open_sequence(&s));
    if (tt_rng_is_sobol(s.rng->kind))
        return draw_points(&s, draw, values);
    if (draw->variate == TT_VARIATE_WORD_64)
        return generate(&s, draw, TT_VARIATE_WORD_32, draw->out.data, 2 * values);
    if (values % 2 == 0 || !comes_in_pairs(s.rng, draw->variate))
        return generate(&s, draw, draw->variate, draw->out.data, values);

    char *pair = NULL;
    TT_TRY(tt_heap_area(heap, TT_AREA_DRAWN, &pair));
    TT_TRY(generate(&s, draw, draw->variate, draw->out.data, values - 1));
    TT_TRY(generate(&s, draw, draw->variate, pair, 2));
    const tt_move last = {tt_advance(draw->out.data, (values - 1) * size), pair, size, 1, 0, 0};
    return heap->backend->ops->move(heap->backend, &last, 1, NULL);
}
