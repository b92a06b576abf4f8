/* Puts a list's ops in the order in which they run. Three things differ from call order:
 *
 *  - Neighbouring small collectives are packed into one.
 *  - Sends and receives are held back until something depends on them, and then go together. If
 *    more follow, that waits only for those that it needs, and the rest stay under way.
 *  - Collectives that depend on no other communicator's go first, by communicator, so that ranks
 *    may call them in different orders.
 *
 * Each rests on dependencies that may differ from rank to rank. So one pass finds this rank's, the
 * agreement merges them, and only then does the second pass choose. */
#include "record/recorder.h"

#include "collective/run.h"

#include <limits.h>

enum { MOST_SORTED = 63 };
#define NOT_DUE INT_MAX

static tt_party *party_of(const tutti_program *program, const tt_op *op)
{
    tt_party *party = program->parties.at;
    while (party->comm != op->collective.comm)
        party++;
    return party;
}

static tutti_status list_items(tutti_program *program)
{
    TT_TRY(tt_reserve(&program->items, program->ops.count));
    TT_EACH (party, &program->parties) {
        party->first_item = program->items.count;
        for (size_t k = 0; k < program->ops.count; k++) {
            const tt_op *op = &program->ops.at[k];
            if (!tt_op_is_collective(op) || op->collective.comm != party->comm)
                continue;
            program->slots.at[k].item = program->items.count;
            program->items.at[program->items.count++] = (tt_item){.op = op, .apart = true};
            tt_terms_add(&party->terms.terms, &op->collective);
        }
        party->items = program->items.count - party->first_item;
    }
    return TUTTI_OK;
}

static void cover(tt_footprint *hull, const tt_footprint *part)
{
    if (part->count == 0)
        return;
    hull->low = hull->count && hull->low < part->low ? hull->low : part->low;
    hull->high = hull->high > part->high ? hull->high : part->high;
    hull->count = 1;
}

/* A run is a stretch of neighbouring collectives on dense buffers, none of which depends on
 * another. Merging can only cut runs shorter. */
static void find_runs(tutti_program *program)
{
    tt_footprint sent = {0}, received = {0};
    size_t first = 0, length = 0;
    for (size_t k = 0; k < program->ops.count; k++) {
        const tt_collective *op = &program->ops.at[k].collective;
        if (!tt_op_is_collective(&program->ops.at[k]) || !tt_bucket_fits(op)) {
            length = 0;
            continue;
        }
        bool joins = length > 0 && length < TT_MOST_PACKED &&
                     program->ops.at[first].collective.comm == op->comm;
        for (size_t other = first;
             joins && other < k && tt_collective_may_clash(&sent, &received, op); other++)
            joins = !tt_collective_may_clash(&program->ops.at[other].collective.send.footprint,
                                             &program->ops.at[other].collective.recv.footprint, op);
        if (!joins) {
            first = k;
            length = 0;
            sent = received = (tt_footprint){0};
        }
        length++;
        cover(&sent, &op->send.footprint);
        cover(&received, &op->recv.footprint);
        program->items.at[program->slots.at[k].item].apart = !joins;
    }
}

static bool depends_on_held(const tutti_program *program, size_t first_held, size_t k)
{
    for (size_t held = first_held; held < k; held++)
        if (tt_op_is_transfer(&program->ops.at[held]) &&
            tt_op_conflict(&program->ops.at[held], &program->ops.at[k]))
            return true;
    return false;
}

/* With several communicators, what one's ranks agree on says too little, so call order holds. */
static void find_transfer_points(tutti_program *program, bool several)
{
    size_t first_held = SIZE_MAX;
    bool sent = false;
    for (size_t k = 0; k < program->ops.count; k++) {
        const tt_op *op = &program->ops.at[k];
        if (first_held != SIZE_MAX && (several || depends_on_held(program, first_held, k))) {
            first_held = SIZE_MAX;
            sent = true;
        }
        if (tt_op_is_transfer(op) && first_held == SIZE_MAX)
            first_held = k;
        if (!tt_op_is_collective(op) || !sent)
            continue;
        tt_item *item = &program->items.at[program->slots.at[k].item];
        item->apart = item->after_transfers = true;
        first_held = SIZE_MAX;
        sent = several;
    }
}

static uint64_t bit_of(const tutti_program *program, const tt_op *op)
{
    return tt_op_is_collective(op) ? UINT64_C(1) << (party_of(program, op) - program->parties.at)
                                   : 0;
}

static bool must_precede(const tutti_program *program, size_t earlier, size_t later)
{
    tt_op *a = &program->ops.at[earlier], *b = &program->ops.at[later];
    return (bit_of(program, a) & bit_of(program, b)) || tt_op_conflict(a, b);
}

/* The top bit stands for sends and receives, which never go early. */
void tt_pass_pin_parties(tutti_program *program)
{
    const bool sorted =
        tt_program_collective_parties(program) > 1 && program->parties.count <= MOST_SORTED;
    uint64_t pinned = 0;
    for (size_t k = 0; sorted && k < program->ops.count; k++) {
        const uint64_t own = bit_of(program, &program->ops.at[k]);
        uint64_t *ancestors = &program->slots.at[k].ancestors;
        *ancestors = tt_op_is_transfer(&program->ops.at[k]) ? UINT64_C(1) << MOST_SORTED : own;
        for (size_t earlier = 0; earlier < k; earlier++)
            if ((program->slots.at[earlier].ancestors & ~*ancestors) &&
                must_precede(program, earlier, k))
                *ancestors |= program->slots.at[earlier].ancestors;
        pinned |= own && *ancestors != own ? *ancestors : 0;
    }
    for (size_t p = 0; p < program->parties.count; p++)
        program->parties.at[p].terms.pinned =
            program->parties.count > MOST_SORTED || pinned >> p & 1;
}

tutti_status tt_pass_find_dependencies(tutti_program *program)
{
    const bool several = tt_program_collective_parties(program) > 1;
    bool transfers = false;
    TT_EACH (party, &program->parties)
        transfers |= party->transfers;
    TT_TRY(list_items(program));
    if (program->rec->session->settings.optimize)
        find_runs(program);
    if (transfers)
        find_transfer_points(program, several);
    return TUTTI_OK;
}

/* An op's turn is the first free party that needs it. The rest come last. Returns the last turn. */
static size_t assign_turns(tutti_program *program)
{
    const size_t last = program->parties.count;
    bool any_free = false;
    TT_EACH (party, &program->parties)
        any_free |= party->collectives && !party->terms.pinned;
    if (!any_free || tt_program_collective_parties(program) < 2)
        return 0;
    for (size_t k = program->ops.count; k-- > 0;) {
        const tt_op *op = &program->ops.at[k];
        size_t *turn = &program->slots.at[k].turn;
        *turn = last;
        if (tt_op_is_collective(op) && !party_of(program, op)->terms.pinned)
            *turn = (size_t)(party_of(program, op) - program->parties.at);
        for (size_t later = k + 1; later < program->ops.count; later++)
            if (program->slots.at[later].turn < *turn && must_precede(program, k, later))
                *turn = program->slots.at[later].turn;
    }
    return last;
}

typedef struct {
    tutti_program *program;
    size_t first_held; /* the first op of the exchange in hand, or SIZE_MAX */
    size_t sent;       /* transfers that are in steps */
    size_t opening;    /* the exchange's first step, if `stage` is past 0 */
    int stage;
    int64_t packed; /* bytes in the last step */
} builder;

static tt_transfer *transfer_at(const builder *b, size_t k)
{
    return &b->program->transfers.at[b->program->slots.at[k].item];
}

static bool is_undue(const builder *b, size_t k)
{
    return tt_op_is_transfer(&b->program->ops.at[k]) && transfer_at(b, k)->due == NOT_DUE;
}

/* Makes the transfers that op `k` depends on due in this stage. Returns whether there are any. */
static bool call_in(const builder *b, size_t k)
{
    tt_op *ops = b->program->ops.at;
    bool any = false;
    for (size_t held = b->first_held; held < k; held++) {
        if (!is_undue(b, held) || !tt_op_conflict(&ops[held], &ops[k]))
            continue;
        const tt_transfer *needed = transfer_at(b, held);
        for (tt_transfer *t = transfer_at(b, b->first_held); t <= needed; t++)
            if (t->due == NOT_DUE && t->comm == needed->comm && t->peer == needed->peer &&
                t->sending == needed->sending)
                t->due = b->stage;
        any = true;
    }
    return any;
}

/* Adds a stage, which starts all transfers that are held. The last one also completes all. */
static tutti_status add_stage(builder *b, bool last)
{
    tutti_program *program = b->program;
    const size_t first = b->sent, step = program->steps.count;
    if (b->first_held == SIZE_MAX)
        return TUTTI_OK;
    b->sent = program->transfers.count;
    b->opening = b->stage == 0 ? step : b->opening;
    TT_TRY(tt_push(&program->steps, (tt_step){TT_STEP_TRANSFERS, first, b->sent - first, NULL, 0}));
    program->steps.at[b->opening].span = step - b->opening;
    for (size_t k = b->first_held, left = b->sent - first; left > 0; k++)
        if (tt_op_is_transfer(&program->ops.at[k]) && program->slots.at[k].item >= first) {
            program->slots.at[k].step = step;
            left--;
        }
    for (size_t t = program->steps.at[b->opening].first; last && t < b->sent; t++)
        program->transfers.at[t].due = (int)tt_min(program->transfers.at[t].due, b->stage);
    b->first_held = last ? SIZE_MAX : b->first_held;
    b->stage = last ? 0 : b->stage + 1;
    return TUTTI_OK;
}

static bool more_transfers_follow(const tutti_program *program, size_t k)
{
    for (size_t next = k; next < program->ops.count; next++)
        if (program->ops.at[next].kind == TT_OP_COLLECTIVE &&
            program->slots.at[next].turn == program->slots.at[k].turn)
            return tt_op_is_transfer(&program->ops.at[next]);
    return false;
}

static tutti_status add_transfer(builder *b, size_t k)
{
    tt_op *op = &b->program->ops.at[k];
    tt_collective *c = &op->collective;

    c->pairing = b->program->kept ? TT_PAIRED_FIRST_RECORDED +
                                        c->comm->links[c->root].recorded[c->pattern == TT_SEND]++
                                  : TT_PAIRED_NOW;
    if (b->first_held == SIZE_MAX)
        b->first_held = k;
    tt_transfer transfer = tt_transfer_of(op);
    transfer.start = b->stage;
    transfer.due = NOT_DUE;
    b->program->slots.at[k].item = b->program->transfers.count;
    return tt_push(&b->program->transfers, transfer);
}

static tutti_status add_collective(builder *b, size_t k)
{
    tutti_program *program = b->program;
    const size_t index = program->slots.at[k].item;
    const tt_item *item = &program->items.at[index];
    const tt_collective *op = &item->op->collective;
    if (item->after_transfers)
        TT_TRY(add_stage(b, true));
    TT_TRY(tt_reserve(&program->steps, program->steps.count + 1));
    tt_step *last = &program->steps.at[program->steps.count - !item->apart];
    if (!item->apart &&
        tt_bucket_takes(&program->items.at[last->first].op->collective, b->packed, op)) {
        last->count++;
        b->packed += op->bytes;
        return TUTTI_OK;
    }
    b->packed = op->bytes;
    program->steps.at[program->steps.count++] =
        (tt_step){TT_STEP_COLLECTIVES, index, 1, party_of(program, item->op), 0};
    return TUTTI_OK;
}

static tutti_status add_op(builder *b, size_t k)
{
    const tt_op *op = &b->program->ops.at[k];
    if (tt_op_is_collective(op))
        return add_collective(b, k);
    /* On a device, no transfer stays under way past foreign code: a graph cannot end then, and the
     * code may wait for the whole device. */
    const bool foreign = b->program->rec->session->backend->device &&
                         (op->kind == TT_OP_DRAW || op->kind == TT_OP_USER) &&
                         !(b->program->kept && tt_op_is_captured(op));
    if (call_in(b, k) || (foreign && b->stage > 0))
        TT_TRY(add_stage(b, foreign || !more_transfers_follow(b->program, k)));
    if (tt_op_is_transfer(op))
        return add_transfer(b, k);
    return op->kind == TT_OP_NONE
               ? TUTTI_OK
               : tt_push(&b->program->steps, (tt_step){TT_STEP_LOCAL, k, 1, NULL, 0});
}

tutti_status tt_pass_schedule(tutti_program *program)
{
    builder b = {.program = program, .first_held = SIZE_MAX};
    const size_t last_turn = assign_turns(program);
    for (size_t turn = 0; turn <= last_turn; turn++)
        for (size_t k = 0; k < program->ops.count; k++)
            if (program->slots.at[k].turn == turn) {
                TT_TRY(add_op(&b, k));
                program->slots.at[k].step =
                    program->steps.count - 1; /* add_stage mends a transfer's */
            }
    return add_stage(&b, true);
}
