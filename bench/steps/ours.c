#include "steps/ours.h"

#include <stdlib.h>

static void replay(step *self)
{
    CHECK(tutti_replay(((ours *)self)->program));
}

static void wait(step *self)
{
    CHECK(tutti_wait(((ours *)self)->rec));
}

tutti_view array(ours *o, tutti_type type, int64_t count)
{
    CHECK(tutti_alloc(o->comm, type, count, &o->arrays[o->array_count]));
    return o->arrays[o->array_count++];
}

double sum_of_total(step *self)
{
    ours *o = (ours *)self;
    tutti_view sum;
    double value = 0;
    CHECK(tutti_alloc(o->comm, TUTTI_F64, 1, &sum));
    CHECK(tutti_zip(o->rec, "sum = sum(total)", V(sum), tutti_arg_view("total", o->total)));
    CHECK(tutti_download(o->rec, sum, &value));
    CHECK(tutti_free(o->comm, sum));
    return value;
}

static void close_ours(step *self)
{
    ours *o = (ours *)self;
    CHECK(tutti_program_destroy(o->program));
    tutti_rng_destroy(o->rng);
    while (o->array_count)
        CHECK(tutti_free(o->comm, o->arrays[--o->array_count]));
    free(o);
}

ours *start(tutti_comm *comm, share mine)
{
    ours *o = cli_calloc(1, sizeof *o);
    *o = (ours){.step = {replay, wait, sum_of_total, close_ours},
                .comm = comm,
                .rec = tutti_comm_recorder(comm),
                .mine = mine};
    CHECK(tutti_rng_create(comm, TUTTI_RNG_PHILOX, BENCH_SEED, &o->rng));
    o->total = array(o, TUTTI_F64, 1);
    return o;
}

step *finish(ours *o)
{
    CHECK(tutti_record_end(o->rec, &o->program));
    return &o->step;
}
