/* Finds the steps that can overlap, from the views that they read and write. A device puts those on
 * different streams, and the CPU computes while far communication waits.
 *
 * Each step of communication depends on the one before it, whatever their streams. So all ranks
 * keep one launch order, and each may place its steps as it likes. */
#include "record/recorder.h"

/* In elements. Less than MEDIUM is over before a second stream has paid for itself, and LARGE fills
 * a GPU, so that it gains nothing beside another kernel. */
enum { MEDIUM = 1 << 17, LARGE = 1 << 21 };

/* What is known of one round. Arrays are indexed by bit. */
typedef struct {
    tutti_program *program;
    tt_placing *placing; /* of bit 1 */
    int count;
    uint64_t needs[TT_ROUND + 1];   /* all that must be done first */
    uint64_t follows[TT_ROUND + 1]; /* and all that will be, because of the streams */
    uint64_t communicates, medium, large;
    uint64_t on_main; /* it uses the backend's work space, or is the user's code */
    uint64_t alone;   /* it makes the host wait for the queue */
    uint64_t sliced;  /* the CPU can do it a little at a time */
} batch;

static uint64_t bit(int k)
{
    return UINT64_C(1) << k;
}

static int top_bit(uint64_t mask)
{
    return 63 - __builtin_clzll(mask | 1);
}

static tt_placing *placing_of(const batch *r, int k)
{
    return &r->placing[k - 1];
}

static const tt_step *step_of(const batch *r, int k)
{
    return &r->program->steps.at[placing_of(r, k)->step];
}

/* The bit of the placing that has an op, or 0 if it is not in the round. */
static int bit_of_op(const batch *r, size_t op)
{
    const size_t step = r->program->slots.at[op].step;
    int k = r->count;
    while (k > 0 && placing_of(r, k)->step > step)
        k--;
    return k && r->program->ops.at[op].kind != TT_OP_NONE &&
                   step <= placing_of(r, k)->step + step_of(r, k)->span
               ? k
               : 0;
}

static int64_t weight_of(tt_op *op)
{
    int64_t elements = 0;
    tt_access access;
    if (op->kind == TT_OP_COLLECTIVE)
        return 0;
    if (tt_op_stages(op))
        return tt_view_count(&tt_op_stage(op, 0)->shape);
    TT_EACH_ACCESS (access, op)
        elements = tt_max(elements, tt_view_count(&access.view));
    /* A matrix product does far more than touch its elements. */
    return op->kind == TT_OP_USER ? tt_min(elements, LARGE) * 16 : elements;
}

static void classify(batch *r, int k, size_t index)
{
    const tt_backend *backend = r->program->rec->session->backend;
    tt_op *op = &r->program->ops.at[index];
    const tt_task *task = r->program->slots.at[index].task;
    const int64_t weight = step_of(r, k)->span ? 0 : weight_of(op);
    const struct {
        uint64_t *mask;
        bool holds;
    } traits[] = {
        {&r->communicates, op->kind == TT_OP_COLLECTIVE && op->collective.comm->size > 1},
        {&r->medium, weight >= MEDIUM && weight < LARGE},
        {&r->large, weight >= LARGE},
        {&r->on_main, op->kind == TT_OP_USER || op->kind == TT_OP_DRAW || step_of(r, k)->span ||
                          (task && backend->device && backend->device->shares_memory(task))},
        {&r->alone, op->kind == TT_OP_COPY && (op->copy.from_host || op->copy.to_host)},
        {&r->sliced, tt_op_stages(op) > 0 && !step_of(r, k)->span}};
    for (size_t t = 0; t < TT_COUNT_OF(traits); t++)
        *traits[t].mask |= traits[t].holds ? bit(k) : 0;
}

typedef struct {
    tt_op *op;
    int k;
} member;

static tutti_status find_needs(batch *r)
{
    member *members = malloc(r->program->ops.count * sizeof *members), *end = members;
    uint64_t staging = 0; /* these share the staging areas, even with one rank */
    if (!members)
        return tt_out_of_memory("a program's dependencies");
    for (size_t index = 0; index < r->program->ops.count; index++) {
        *end = (member){&r->program->ops.at[index], bit_of_op(r, index)};
        if (!end->k)
            continue;
        staging |= end->op->kind == TT_OP_COLLECTIVE ? bit(end->k) : 0;
        classify(r, end++->k, index);
    }
    for (int k = 1; k <= r->count; k++) {
        uint64_t direct = (r->alone & bit(k) ? UINT64_MAX : r->alone | 1) & (bit(k) - 1);
        direct |= staging & bit(k) ? staging & (bit(k) - 1) : 0;
        for (const member *own = members; own < end; own++)
            for (const member *other = members; own->k == k && other < end; other++)
                if (other->k < k && !(direct & bit(other->k)) && tt_op_conflict(other->op, own->op))
                    direct |= bit(other->k);
        r->needs[k] = direct;
        for (int earlier = 1; earlier < k; earlier++)
            r->needs[k] |= direct & bit(earlier) ? r->needs[earlier] : 0;
    }
    free(members);
    return TUTTI_OK;
}

/* Those that are independent of `k`. */
static uint64_t beside(const batch *r, int k)
{
    uint64_t mask = (bit(k) - 1) & ~r->needs[k];
    for (int later = k + 1; later <= r->count; later++)
        mask |= r->needs[later] & bit(k) ? 0 : bit(later);
    return mask;
}

/* The stream for the widest tier that a step of communication uses. */
static int link_stream(const batch *r, int k, tt_tier *tier)
{
    const tt_step *step = step_of(r, k);
    const tutti_program *program = r->program;
    if (step->kind == TT_STEP_COLLECTIVES)
        return step->party->streams.of_tier[*tier = step->party->streams.widest];
    const tt_step *last = step + step->span;
    int stream = TT_MAIN_STREAM;
    *tier = TT_TIER_GPU;
    for (size_t index = step->first; index < last->first + last->count; index++) {
        const tt_transfer *t = &program->transfers.at[index];
        const tt_tier own = tt_tier_of_peer(&t->comm->host.layout,
                                            t->comm->gpu ? &t->comm->device.layout : NULL, t->peer);
        TT_EACH (party, &program->parties)
            if (party->comm == t->comm && t->peer != t->comm->rank && own >= *tier)
                stream = party->streams.of_tier[ *tier = own];
    }
    return stream;
}

/* What a stream has been given so far, and all that this waits for. */
static uint64_t queued_on(const batch *r, int k, int stream)
{
    while (--k > 0)
        if (placing_of(r, k)->stream == stream)
            return r->follows[k] | bit(k);
    return stream == TT_MAIN_STREAM;
}

static int choose_stream(const batch *r, int k, uint64_t off_main)
{
    const uint64_t heavy = r->medium | r->large;
    tt_tier tier = TT_TIER_GPU;
    if ((r->on_main | r->alone) & bit(k))
        return TT_MAIN_STREAM;
    if (r->communicates & bit(k))
        return beside(r, k) & heavy ? link_stream(r, k, &tier) : TT_MAIN_STREAM;
    /* A light step stays behind the last that it needs, where it holds nothing else up. */
    const int last = top_bit(r->needs[k]);
    if (last && !(heavy & bit(k)) && queued_on(r, k, placing_of(r, last)->stream) == r->needs[k])
        return placing_of(r, last)->stream;
    const uint64_t in_the_way =
        ((r->communicates & off_main) | (r->medium & bit(k) ? r->medium : 0)) & ~r->needs[k];
    for (int stream = 0; stream < TT_COMPUTE_STREAMS; stream++)
        if (!(queued_on(r, k, stream) & in_the_way))
            return stream;
    return TT_MAIN_STREAM;
}

static bool place_on_streams(batch *r)
{
    uint64_t off_main = 0;
    for (int k = 1; k <= r->count; k++) {
        tt_placing *p = placing_of(r, k);
        p->stream = choose_stream(r, k, off_main);
        off_main |= p->stream == TT_MAIN_STREAM ? 0 : bit(k);
        r->follows[k] = queued_on(r, k, p->stream);
        for (uint64_t missing; (missing = r->needs[k] & ~r->follows[k]);) {
            const int other = top_bit(missing);
            p->after |= bit(other);
            r->follows[k] |= bit(other) | r->follows[other];
            if (other)
                placing_of(r, other)->awaited = true;
        }
    }
    return off_main != 0;
}

static bool place_in_waits(batch *r)
{
    uint64_t taken = 0;
    for (int k = 1; k <= r->count; k++) {
        tt_tier tier = TT_TIER_GPU;
        if (!(r->communicates & bit(k)) || step_of(r, k)->span ||
            link_stream(r, k, &tier) == TT_MAIN_STREAM || tier != TT_TIER_NETWORK)
            continue;
        const uint64_t free_to_run = beside(r, k) & r->sliced & ~taken;
        int first = k, last = k;
        while (first > 1 && free_to_run & bit(first - 1))
            first--;
        while (last < r->count && free_to_run & bit(last + 1))
            last++;
        placing_of(r, k)->before = k - first;
        placing_of(r, k)->behind = last - k;
        for (int other = first; other <= last; other++) {
            placing_of(r, other)->meanwhile = other != k;
            taken |= other != k ? bit(other) : 0;
        }
    }
    return taken != 0;
}

/* Most groups are a few small collectives, for which even a look would cost too much. */
static bool may_overlap(const tutti_program *program)
{
    const tt_session *session = program->rec->session;
    bool far = session->backend->device;
    if (!program->elaborate || program->steps.count < 2 || !session->settings.optimize)
        return false;
    TT_EACH (party, &program->parties)
        far |= party->comm->host.layout.islands > 1;
    if (far)
        TT_EACH (op, &program->ops)
            if (weight_of(op) >= MEDIUM)
                return true;
    return false;
}

tutti_status tt_pass_place_steps(tutti_program *program)
{
    int streams = TT_COMPUTE_STREAMS;
    bool overlaps = false;
    if (!may_overlap(program))
        return TUTTI_OK;
    TT_EACH (party, &program->parties)
        party->streams =
            tt_streams_plan(&party->comm->host.layout,
                            party->comm->gpu ? &party->comm->device.layout : NULL, &streams);
    for (size_t step = 0; step < program->steps.count; step += 1 + program->steps.at[step].span)
        TT_TRY(tt_push(&program->placings, (tt_placing){.step = step}));
    for (size_t first = 0; first < program->placings.count; first += TT_ROUND) {
        batch r = {.program = program,
                   .placing = &program->placings.at[first],
                   .count = (int)tt_min((int64_t)(program->placings.count - first), TT_ROUND)};
        TT_TRY(find_needs(&r));
        overlaps |=
            program->rec->session->backend->device ? place_on_streams(&r) : place_in_waits(&r);
    }
    if (!overlaps)
        program->placings.count = 0;
    return TUTTI_OK;
}
