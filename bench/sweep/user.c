/* User ops. Both sides run the baseline's product, so a ratio shows what Tutti adds to it. */
#include "sweep/arrays.h"

enum { CALLED, CAPTURED };

static const feature features[] = {
    {"user-op", CALLED, LINE, REALS, CONTIGUOUS, .usual = 20},
    {"user-captured", CAPTURED, LINE, REALS, CONTIGUOUS, .usual = 20},
    {0}};

static demand demand_of(const trial *t)
{
    const array_demand each = {size_of(t), .type = type_in(t)};
    return (demand){{each, each, each}, .values = 11};
}

static tutti_status multiply(const tutti_invocation *invocation)
{
    const tutti_view *at = invocation->views;
    BASELINE(loop_once)
    (&(task){TASK_PRODUCT, element_of(at->type), at->axis[0].extent, 1, .slots = 1,
             .at = {{at[X].data, at[Y].data, at[Z].data}}, .stream = invocation->stream});
    return TUTTI_OK;
}

static tutti_status call(ours *o, const trial *t, const tutti_view at[ARRAYS])
{
    const tutti_user_op op = {"product", multiply, multiply,
                              .capture = t->feature->kind == CAPTURED};
    const tutti_view x = at[X], y = at[Y], z = at[Z];
    return tutti_user(o->rec, &op, TUTTI_READS(x), TUTTI_READS(y), TUTTI_WRITES(z));
}

static step *with_tutti(const side *s)
{
    return call_tutti(s, call, TUTTI_RNG_PHILOX);
}

static step *by_hand(const side *s)
{
    task given = task_for(s);
    given.kind = TASK_PRODUCT;
    return BASELINE(loop)(&given);
}

static bool has_baseline(const trial *t)
{
    return t->feature->kind == CALLED || (on_gpu() && t->choice[WAY] == RECORDED);
}

static int64_t bytes(const trial *t)
{
    return bytes_for(t, demand_of(t));
}

static outcome run(const trial *t, pace how)
{
    return contest_on_arrays(t, &(rivals){demand_of, .make = {with_tutti, by_hand}}, how);
}

const family user_family = {"user",       features, DIRECT_WAYS, 4,   {0.1, 0.02},
                            has_baseline, bytes,    run,         NULL};
