/* Works out the passes and the tables of an FFT in lanes. */
#include "backend/cpu/lanes.h"

#include <math.h>

static int64_t points_of(const tt_transform *t, int64_t length)
{
    return t->in != t->out && length % 2 == 0 ? length / 2 : length;
}

/* A last 16 is two passes either way, and 4 x 4 has fewer twiddles than 8 x 2. */
static int next_radix(int64_t left)
{
    if (left % 8 == 0 && left % 32 != 16)
        return 8;
    if (left % 4 == 0)
        return 4;
    int radix = 2;
    while (left % radix)
        radix++;
    return radix;
}

int tt_lanes_last_radix(const tt_transform *transform, int64_t length)
{
    int64_t left = points_of(transform, length);
    int radix = 1;
    if (left > TT_LANES_LONGEST)
        return 0;
    for (; left > 1; left /= radix)
        radix = next_radix(left);
    return radix > TT_LANES_MOST_RADIX ? 0 : radix;
}

typedef struct {
    char *next;
    bool single;
} tables;

static void *take(tables *t, int64_t bytes)
{
    void *taken = t->next;
    t->next += tt_round_up(bytes, sizeof(double));
    return taken;
}

static void add_root(tables *t, int64_t k, int64_t n)
{
    tt_store_unit_root(k, n, t->single, take(t, tt_size_of(t->single ? TUTTI_C64 : TUTTI_C128)));
}

static void plan_passes(tt_lanes_plan *plan, tables *t)
{
    for (int64_t left = plan->points; left > 1; left = plan->pass[plan->passes++].span) {
        tt_lanes_pass *pass = &plan->pass[plan->passes];
        pass->radix = next_radix(left);
        pass->span = left / pass->radix;
        pass->roots = t->next;
        for (int k = 0; k < pass->radix; k++)
            add_root(t, k, pass->radix);
        pass->twiddles = t->next;
        for (int64_t j = 0; j < pass->span; j++)
            for (int k = 1; k < pass->radix; k++)
                add_root(t, j * k, left);
    }
    plan->turns = t->next;
    for (int64_t k = 0; plan->points < plan->length && 2 * k <= plan->points; k++)
        add_root(t, 4 * k + plan->length, 4 * plan->length);
}

/* The passes leave the points in digit-reversed order. A real spectrum has one more behind them. */
static void plan_order(tt_lanes_plan *plan)
{
    for (int64_t k = 0; k < plan->points; k++) {
        int64_t digits = k, place = 0;
        for (int p = 0; p < plan->passes; digits /= plan->pass[p++].radix)
            place += digits % plan->pass[p].radix * plan->pass[p].span;
        plan->order[k] = (int32_t)place;
    }
    plan->order[plan->points] = (int32_t)plan->points;
}

static void plan_rows(tt_lanes_plan *plan, int side, tables *t)
{
    const tt_transform *kind = &plan->transform;
    const bool real = tt_parts_of(side ? kind->out : kind->in) == 1,
               paired = !real || plan->points < plan->length,
               exchanged = kind->direction == TUTTI_FFT_INVERSE && (side || kind->in == kind->out);
    plan->elements[side] = real || kind->in == kind->out ? plan->length : plan->length / 2 + 1;
    const int32_t count = (int32_t)plan->elements[side] * (real ? 1 : 2);
    plan->row[side] = take(t, count * (int64_t)sizeof(int32_t));
    for (int32_t k = 0; k < count; k++) {
        const int32_t point = k >> paired;
        plan->row[side][k] = 2 * (side ? plan->order[point] : point) + ((k & paired) ^ exchanged);
    }
}

tutti_status tt_lanes_plan_make(const tt_transform *transform, int64_t length, int vector_bytes,
                                tt_lanes_plan **made)
{
    /* Twiddles number under 2 for each point, roots 1 and turns 1; there are 5 numbers of rows. */
    enum { TABLE_BYTES = 4 * 16 + 5 * 4 };
    const int64_t points = points_of(transform, length),
                  head = tt_round_up(sizeof(tt_lanes_plan), TT_CACHE_LINE),
                  work = (points + 1) * 2 * vector_bytes,
                  bytes = tt_round_up(head + work + (points + 2) * TABLE_BYTES, TT_CACHE_LINE);
    tt_lanes_plan *plan = *made = aligned_alloc(TT_CACHE_LINE, (size_t)bytes);
    if (!plan)
        return tt_out_of_memory("an FFT plan");
    *plan =
        (tt_lanes_plan){*transform, length, points, .work = (char *)plan + head, .bytes = bytes};
    tables t = {(char *)plan + head + work, tt_types[transform->in].value == TUTTI_F32};
    plan_passes(plan, &t);
    plan->order = take(&t, (points + 1) * (int64_t)sizeof *plan->order);
    plan_order(plan);
    for (int side = TT_IN; side <= TT_OUT; side++)
        plan_rows(plan, side, &t);
    return TUTTI_OK;
}
