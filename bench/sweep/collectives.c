/* Collectives, through the libraries of tutti-perf. A row's size is the count of one block. */
#include "sweep/arrays.h"

#include <limits.h>

#define NUMBERS (ONE(TUTTI_I8) | ONE(TUTTI_U8) | LONG_INTEGERS | ONE(TUTTI_F8E4M3) | HALVES | REALS)
#define REDUCTIONS                                                                                 \
    (ONE(TUTTI_REDUCE_SUM) | ONE(TUTTI_REDUCE_PROD) | ONE(TUTTI_REDUCE_MIN) | ONE(TUTTI_REDUCE_MAX))
#define ROW(name, kind, layouts, usual, ...)                                                       \
    {                                                                                              \
        name, kind, LINE, NUMBERS, ANY_STRIDE | (layouts), usual, __VA_ARGS__                      \
    }

static const feature features[] = {
    ROW("allreduce", ALLREDUCE, 0, 22, .reductions = REDUCTIONS),
    ROW("reduce", REDUCE, 0, 22, .reductions = REDUCTIONS),
    ROW("reduce-scatter", REDUCE_SCATTER, 0, 20, .reductions = REDUCTIONS),
    ROW("scan", SCAN, 0, 22, .reductions = REDUCTIONS),
    ROW("broadcast", BROADCAST, ONE(IN_PLACE), 22, .uneven = false),
    ROW("allgather", ALLGATHER, 0, 20, .uneven = false),
    ROW("gather", GATHER, 0, 20, .uneven = false),
    ROW("scatter", SCATTER, 0, 20, .uneven = false),
    ROW("alltoall", ALLTOALL, 0, 20, .uneven = false),
    ROW("sendrecv", SENDRECV, 0, 22, .uneven = false),
    {0}};

static library libraries[SIDES];

/* They start on first use, since NCCL takes a second to. */
static const library *library_of(int whose)
{
    if (!libraries[whose].name)
        libraries[whose] = whose == OURS ? tutti_library()
                           : on_gpu()    ? nccl_library()
                                         : mpi_library();
    return &libraries[whose];
}

static void close_libraries(void)
{
    for (size_t k = 0; k < COUNT_OF(libraries); k++)
        if (libraries[k].name)
            libraries[k].close();
}

static job job_of(const trial *t)
{
    return (job){.collective = (collective)t->feature->kind,
                 .type = type_in(t),
                 .reduction = (tutti_reduce_kind)t->choice[REDUCTION],
                 .root = (int)(*t->n % ranks),
                 .count = *t->n,
                 .in_place = t->choice[LAYOUT] == IN_PLACE};
}

static bool sends(const job *j)
{
    return rank == j->root || (j->collective != BROADCAST && j->collective != SCATTER);
}

static bool receives(const job *j)
{
    return rank == j->root || (j->collective != REDUCE && j->collective != GATHER);
}

/* Y is where a baseline packs strided data. Sums and products of 0 and 1 are exact in any order. */
static demand demand_of(const trial *t)
{
    const job j = job_of(t);
    const int64_t packed = t->choice[LAYOUT] == STRIDED ? send_count(&j) + recv_count(&j) + 64 : 0;
    return (demand){{{send_count(&j), .type = j.type},
                     {packed, j.type, .dense = true},
                     {recv_count(&j), .type = j.type}},
                    .values = t->feature->reductions ? 2 : 100,
                    .fresh = !on_gpu() && sends(&j)};
}

typedef struct {
    step step;
    const library *library;
    way way;
    int slots;
    job jobs[MAX_SLOTS];
    step *pack, *unpack; /* may be NULL */
} caller;

static void call(step *self)
{
    const caller *c = (caller *)self;
    if (c->pack)
        c->pack->run(c->pack);
    if (c->way == GROUPED)
        c->library->group(true);
    for (int slot = 0; slot < c->slots; slot++)
        c->library->issue(&c->jobs[slot]);
    if (c->way == GROUPED)
        c->library->group(false);
    if (c->unpack)
        c->unpack->run(c->unpack);
}

static void replay(step *self)
{
    ((caller *)self)->library->replay();
}

static void finish_calls(step *self)
{
    ((caller *)self)->library->wait();
}

static void close_caller(step *self)
{
    caller *c = (caller *)self;
    if (c->pack)
        c->pack->close(c->pack);
    if (c->unpack)
        c->unpack->close(c->unpack);
    free(c);
}

static caller *start_caller(const side *s, const library *through)
{
    caller *c = cli_calloc(1, sizeof *c);
    *c = (caller){{call, finish_calls, NULL, close_caller},
                  through,
                  (way)s->trial->choice[WAY],
                  .slots = s->slots};
    for (int slot = 0; slot < s->slots; slot++) {
        job *j = &c->jobs[slot];
        *j = job_of(s->trial);
        j->send_view = s->at[slot][X];
        j->recv_view = s->at[slot][Z];
        j->send = j->send_view.data;
        j->recv = j->recv_view.data;
    }
    return c;
}

static step *with_tutti(const side *s)
{
    caller *c = start_caller(s, library_of(OURS));
    if (c->way == RECORDED) {
        c->library->record(true);
        call(&c->step);
        c->library->record(false);
        c->step.run = replay;
    }
    return &c->step;
}

/* Neither library takes a stride as quickly as a loop on each side of the call does. */
static step *by_hand(const side *s)
{
    caller *c = start_caller(s, library_of(THEIRS));
    if (s->trial->choice[LAYOUT] != STRIDED)
        return &c->step;
    task pack = task_for(s);
    pack.stream = tutti_recorder_stream(tutti_comm_recorder(comm)); /* which NCCL is given too */
    task unpack = pack;
    pack.kind = TASK_PACK;
    pack.count = send_count(c->jobs);
    unpack.kind = TASK_UNPACK;
    unpack.count = recv_count(c->jobs);
    for (int slot = 0; slot < s->slots; slot++) {
        job *j = &c->jobs[slot];
        pack.at[slot].z = j->send = pack.at[slot].y;
        unpack.at[slot].x = j->recv =
            j->send + (pack.count + 63) / 64 * 64 * element_size(pack.type);
    }
    c->pack = sends(c->jobs) ? BASELINE(loop)(&pack) : NULL;
    c->unpack = receives(c->jobs) ? BASELINE(loop)(&unpack) : NULL;
    return &c->step;
}

static bool has_baseline(const trial *t)
{
    const job j = job_of(t);
    const bool exact =
        !t->feature->reductions || ranks <= (j.type == TUTTI_F8E4M3         ? 16
                                             : tutti_type_size(j.type) <= 2 ? 127
                                                                            : INT_MAX);
    return exact && j.count <= INT_MAX / ranks && (!on_gpu() || nccl_takes_ranks()) &&
           !library_of(THEIRS)->refusal(&j);
}

static int64_t bytes(const trial *t)
{
    return bytes_for(t, demand_of(t));
}

static outcome run(const trial *t, pace how)
{
    return contest_on_arrays(t, &(rivals){demand_of, .make = {with_tutti, by_hand}}, how);
}

const family collective_family = {
    "collective", features, DIRECT_WAYS, 1, {1.5, 0.3}, has_baseline, bytes, run, close_libraries};
