/* Collectives, through the libraries of tutti-perf. A row's size is the count of one block. */
#include "sweep/arrays.h"
#include "sweep/scaled.h"
#include "sweep/staged.h"

#include <dlfcn.h>
#include <limits.h>

#define NUMBERS                                                                                    \
    (ONE(TUTTI_I8) | ONE(TUTTI_U8) | ONE(TUTTI_I16) | LONG_INTEGERS | ONE(TUTTI_F8E4M3) | HALVES | \
     REALS | ONE(TUTTI_C64))
#define LOCATED (ONE(TUTTI_I32_LOC) | ONE(TUTTI_F32_LOC))
#define REDUCTIONS (ONE(TUTTI_REDUCE_COUNT) - 1)
#define REDUCING(name, kind, layouts, usual, v)                                                    \
    {                                                                                              \
        name, kind, LINE, NUMBERS | LOCATED, ANY_STRIDE | (layouts), usual, REDUCTIONS,            \
            .uneven = (v)                                                                          \
    }
#define MOVING(name, kind, layouts, usual, v)                                                      \
    {                                                                                              \
        name, kind, LINE, NUMBERS, ANY_STRIDE | (layouts), usual, .uneven = (v)                    \
    }

static const feature features[] = {REDUCING("allreduce", ALLREDUCE, ONE(IN_PLACE), 22, false),
                                   REDUCING("reduce", REDUCE, 0, 22, false),
                                   REDUCING("reduce-scatter", REDUCE_SCATTER, 0, 20, false),
                                   REDUCING("reduce-scatterv", REDUCE_SCATTER, 0, 20, true),
                                   REDUCING("scan", SCAN, ONE(IN_PLACE), 22, false),
                                   REDUCING("exscan", EXSCAN, 0, 22, false),
                                   MOVING("broadcast", BROADCAST, ONE(IN_PLACE), 22, false),
                                   MOVING("allgather", ALLGATHER, 0, 20, false),
                                   MOVING("allgatherv", ALLGATHER, 0, 20, true),
                                   MOVING("gather", GATHER, 0, 20, false),
                                   MOVING("gatherv", GATHER, 0, 20, true),
                                   MOVING("scatter", SCATTER, 0, 20, false),
                                   MOVING("scatterv", SCATTER, 0, 20, true),
                                   MOVING("alltoall", ALLTOALL, ONE(IN_PLACE), 20, false),
                                   MOVING("alltoallv", ALLTOALL, 0, 20, true),
                                   MOVING("sendrecv", SENDRECV, 0, 22, false),
                                   {"barrier", BARRIER, NO_SIZE, .usual = 20},
                                   {0}};

typedef enum { TUTTI, INTERPOSER, MPI, NCCL, STAGED, LIBRARIES } library_kind;

static library libraries[LIBRARIES];
static uneven_blocks blocks;

/* Loaded apart, it answers only the calls that are looked up in it, and the rest stay MPI's. */
static library interposer(void)
{
    void *handle = dlopen(BENCH_INTERPOSER, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        cli_fail("%s", dlerror());
    return interposed_library(handle);
}

/* They start on first use, since NCCL takes a second to. */
static const library *library_of(library_kind kind)
{
    static library (*const starters[LIBRARIES])(void) = {tutti_library, interposer, scaled_library,
                                                         nccl_library, staged_library};
    if (!libraries[kind].name)
        libraries[kind] = starters[kind]();
    return &libraries[kind];
}

static void close_libraries(void)
{
    for (int kind = 0; kind < LIBRARIES; kind++)
        if (libraries[kind].name)
            libraries[kind].close();
    free(blocks.counts);
    free(blocks.sizes);
}

/* Blocks have from a half to one and a half times `count`. They last until the next call. */
static const uneven_blocks *blocks_around(int64_t count, int turned)
{
    if (!blocks.counts) {
        blocks.counts = cli_calloc(ranks, sizeof *blocks.counts);
        blocks.sizes = cli_calloc(ranks, 2 * sizeof *blocks.sizes);
        blocks.places = blocks.sizes + ranks;
    }
    blocks.total = 0;
    for (int r = 0; r < ranks; r++) {
        blocks.counts[r] = count * (1 + (1 + (r + turned) % ranks) % 3) / 2;
        blocks.sizes[r] = (int)blocks.counts[r];
        blocks.places[r] = (int)blocks.total;
        blocks.total += blocks.counts[r];
    }
    return &blocks;
}

static job job_of(const trial *t)
{
    static uint64_t two;
    const collective kind = (collective)t->feature->kind;
    two = t->choice[REDUCTION] == TUTTI_REDUCE_PREMUL_SUM ? encoded(type_in(t), FACTOR) : 0;
    return (job){.collective = kind,
                 .type = type_in(t),
                 .reduction = (tutti_reduce_kind)t->choice[REDUCTION],
                 .root = (int)(*t->n % ranks),
                 .count = *t->n,
                 .in_place = t->choice[LAYOUT] == IN_PLACE,
                 .factor = two ? &two : NULL,
                 .blocks =
                     t->feature->uneven ? blocks_around(*t->n, kind == ALLTOALL ? rank : 0) : NULL};
}

/* No library has an exact sum, so a baseline rounds. */
static job without_exactness(job j)
{
    j.reduction = j.reduction == TUTTI_REDUCE_EXACT_SUM ? TUTTI_REDUCE_SUM : j.reduction;
    return j;
}

/* What the interposer replaces is MPI, so that is its baseline. */
static const library *baseline_of(const trial *t)
{
    const job j = without_exactness(job_of(t));
    const bool nccl = on_gpu() && t->choice[WAY] != PRELOADED && nccl_takes_ranks() &&
                      !library_of(NCCL)->refusal(&j);
    return library_of(nccl ? NCCL : on_gpu() ? STAGED : MPI);
}

/* Y is where a baseline packs strided data. Sums and products of 0 and 1 are exact in any order,
 * but for the signs of zeros in a complex product. An average rounds. */
static demand demand_of(const trial *t)
{
    const job j = job_of(t);
    const int64_t packed = t->choice[LAYOUT] == STRIDED ? send_count(&j) + recv_count(&j) + 64 : 0;
    return (demand){{{send_count(&j), .type = j.type},
                     {packed, j.type, .dense = true},
                     {recv_count(&j), .type = j.type}},
                    .values = t->feature->reductions && !(ONE(j.type) & LOCATED) ? 2 : 100,
                    .scale = (j.type == TUTTI_C64 && j.reduction == TUTTI_REDUCE_PROD) ||
                             j.reduction == TUTTI_REDUCE_AVG,
                    .fresh = !on_gpu() && sends(&j) && j.collective != BARRIER};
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
    caller *c =
        start_caller(s, library_of(s->trial->choice[WAY] == PRELOADED ? INTERPOSER : TUTTI));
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
    caller *c = start_caller(s, baseline_of(s->trial));
    for (int slot = 0; slot < s->slots; slot++)
        c->jobs[slot] = without_exactness(c->jobs[slot]);
    if (s->trial->choice[LAYOUT] != STRIDED)
        return &c->step;
    task pack = task_for(s);
    pack.stream = tutti_recorder_stream(tutti_comm_recorder(comm)); /* which NCCL is given too */
    pack.type = tutti_type_size(type_in(s->trial)) == 8 ? I64 : pack.type;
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
    c->pack = sends(c->jobs) && pack.count ? BASELINE(loop)(&pack) : NULL;
    c->unpack = receives(c->jobs) && unpack.count ? BASELINE(loop)(&unpack) : NULL;
    return &c->step;
}

/* The interposer sees no memory of Tutti's, no strides, only MPI's reductions, and a broadcast's
 * one buffer. */
static bool can_preload(const trial *t)
{
    const int chosen = t->choice[LAYOUT], kind = t->feature->kind;
    if (ONE(t->choice[REDUCTION]) &
        (ONE(TUTTI_REDUCE_AVG) | ONE(TUTTI_REDUCE_PREMUL_SUM) | ONE(TUTTI_REDUCE_EXACT_SUM)))
        return false;
    return kind == BARRIER ||
           (kind == BROADCAST ? chosen == IN_PLACE
                              : kind != SENDRECV && chosen != DENSE && chosen != STRIDED);
}

/* A scan has no average, and that of narrow floats has one value only where nothing rounds. */
static bool can_average(const job *j)
{
    return j->collective != SCAN && j->collective != EXSCAN &&
           (!(ONE(j->type) & (HALVES | ONE(TUTTI_F8E4M3))) || (ranks & (ranks - 1)) == 0);
}

static bool has_baseline(const trial *t)
{
    if (*t->n > INT_MAX / 2 / ranks || (t->choice[WAY] == PRELOADED && !can_preload(t)))
        return false;
    const job j = job_of(t), rounded = without_exactness(j);
    if (j.reduction == TUTTI_REDUCE_AVG && !can_average(&j))
        return false;
    const int exact_ranks = j.type == TUTTI_F8E4M3         ? 16
                            : tutti_type_size(j.type) <= 2 ? 127
                                                           : INT_MAX;
    return (!t->feature->reductions || (ranks * (j.factor ? FACTOR : 1) <= exact_ranks &&
                                        tutti_reduction_takes(j.reduction, j.type))) &&
           !baseline_of(t)->refusal(&rounded);
}

/* All ranks must give one answer, so this is for even blocks that are larger than any. */
static int64_t bytes(const trial *t)
{
    trial even = *t;
    feature plain = *t->feature;
    plain.uneven = false;
    even.feature = &plain;
    return bytes_for(&even, demand_of(&even)) * (t->feature->uneven ? 2 : 1);
}

static outcome run(const trial *t, pace how)
{
    return contest_on_arrays(t, &(rivals){demand_of, .make = {with_tutti, by_hand}}, how);
}

const family collective_family = {
    "collective", features,       DIRECT_WAYS | ONE(PRELOADED), 1, {1.5, 0.3}, has_baseline, bytes,
    run,          close_libraries};
