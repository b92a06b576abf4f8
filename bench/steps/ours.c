#include "steps/ours.h"

#include <stdlib.h>

static void replay(step *self)
{
    CHECK(tutti_replay(((ours *)self)->program));
}

static void run_alone(step *self)
{
    ours *o = (ours *)self;
    o->temporaries_used = 0;
    o->queue(o);
}

static void run_grouped(step *self)
{
    TUTTI_GROUP(group, ((ours *)self)->rec, NULL);
    run_alone(self);
    CHECK(tutti_guard_commit(&group));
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
    *o = (ours){.step = {NULL, wait, sum_of_total, close_ours},
                .comm = comm,
                .rec = tutti_comm_recorder(comm),
                .mine = mine};
    CHECK(tutti_rng_create(comm, TUTTI_RNG_PHILOX, BENCH_SEED, &o->rng));
    o->total = array(o, TUTTI_F64, 1);
    return o;
}

step *offer(ours *o, calls *queue, way usual)
{
    const way chosen = o->mine.way ? o->mine.way : usual;
    o->queue = queue;
    o->step.run = chosen == RECORDED ? replay : chosen == GROUPED ? run_grouped : run_alone;
    if (chosen == RECORDED) {
        CHECK(tutti_record_begin(o->rec));
        queue(o);
        CHECK(tutti_record_end(o->rec, &o->program));
    }
    return &o->step;
}

tutti_view temporary(ours *o, tutti_type type, int64_t count)
{
    if (o->mine.way != ALONE)
        return tutti_temp(o->rec, type, count);
    tutti_view *kept = &o->temporaries[o->temporaries_used++];
    if (!kept->axes)
        *kept = array(o, type, count);
    return *kept;
}
