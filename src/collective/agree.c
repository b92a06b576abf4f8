#include "collective/agree.h"

#include "collective/mismatch.h"
#include "collective/run.h"

#include <limits.h>
#include <stdio.h>

/* Merged by or-ing `bits` and xor-ing `balance`. */
typedef struct {
    uint64_t bits, balance;
} pledge;

/* A lone op uses the first two. A hash is the same on all ranks if no bit is both in it and in its
 * complement. Balances are 0 if every sender's entry has met its receiver's. */
enum {
    WIDEST_AND_TRANSFERS,
    LONGEST_AND_PAIRS,
    HASH,
    COMPLEMENT,
    FIRST_ITEMS,
    LIST_PLEDGES = FIRST_ITEMS + 2
};
enum { ITEMS_PER_PLEDGE = 32, SIZE_BITS = 60 };
#define STAGED (UINT64_C(1) << 60)
#define REFUSED (UINT64_C(1) << 61)
#define PINNED (UINT64_C(1) << 62)
#define AMONG_SEVERAL (UINT64_C(1) << 63)

static tutti_status host_call(tutti_comm *comm, tt_pattern pattern, tutti_type type,
                              tutti_reduce_kind reduction, int root, void *data, size_t count)
{
    const tt_side side = tt_one_block(data, (int64_t)count);
    return tt_fabric_run(&comm->host, &(tt_call){.pattern = pattern,
                                                 .type = type,
                                                 .reduction = reduction,
                                                 .root = root,
                                                 .count = side.count,
                                                 .send = side,
                                                 .recv = side});
}

static tutti_status merge(tutti_comm *comm, pledge *pledges, size_t count)
{
    return tt_comm_fail(
        comm, host_call(comm, TT_ALLREDUCE, TUTTI_I64_LOC, TT_REDUCE_MERGE, 0, pledges, count));
}

tutti_status tt_host_barrier(tutti_comm *comm)
{
    return tt_fabric_run(&comm->host, &(tt_call){.pattern = TT_BARRIER});
}

static tutti_status host_blocks(tutti_comm *comm, tt_pattern pattern, const void *mine,
                                size_t bytes, void *all)
{
    const int64_t count = (int64_t)bytes;
    return tt_fabric_run(&comm->host,
                         &(tt_call){.pattern = pattern,
                                    .type = TUTTI_U8,
                                    .count = count,
                                    .send = {.base = (char *)mine, .count = count, .pitch = count},
                                    .recv = {.base = all, .count = count, .pitch = count}});
}

tutti_status tt_host_allgather(tutti_comm *comm, const void *mine, size_t bytes, void *all)
{
    return host_blocks(comm, TT_ALLGATHER, mine, bytes, all);
}

/* Sets `lowest` to the lowest rank whose `status` is an error, and `error` to that rank's. */
static tutti_status find_error(tutti_comm *comm, tutti_status status, int *lowest, tt_error *error)
{
    tt_error_keep(error, status);
    *lowest = status == TUTTI_OK ? INT_MAX : comm->rank;
    TT_TRY(tt_comm_fail(comm,
                        host_call(comm, TT_ALLREDUCE, TUTTI_I32, TUTTI_REDUCE_MIN, 0, lowest, 1)));
    return *lowest == INT_MAX
               ? TUTTI_OK
               : tt_comm_fail(comm, host_call(comm, TT_BROADCAST, TUTTI_U8, TUTTI_REDUCE_SUM,
                                              *lowest, error, sizeof *error));
}

tutti_status tt_agree_on_error(tutti_comm *comm, tutti_status status)
{
    tt_error own = {0}, first = {0};
    int lowest = 0;
    tt_error_keep(&own, status);
    TT_TRY(find_error(comm, status, &lowest, &first));
    if (status != TUTTI_OK || lowest == INT_MAX)
        return tt_error_raise(&own);
    return tt_fail(first.status, "on rank %d (node %s): %s", lowest, tt_host_of(comm, lowest),
                   first.message);
}

/* How many elements this rank sends to `peer`, or expects from it. */
static int64_t count_with(const tt_collective *op, bool sending, int peer)
{
    const tt_pattern_info *pattern = &tt_patterns[op->pattern];
    const tt_buffer *buffer = sending ? &op->send : &op->recv;
    if (!tt_side_used(sending ? pattern->recv : pattern->send, peer, op->root))
        return 0;
    return buffer->counts ? buffer->counts[peer] : buffer->footprint.count;
}

static uint64_t pair_balance(const tt_collective *op, uint64_t salt)
{
    const uint64_t me = (uint64_t)op->comm->rank;
    uint64_t balance = 0;
    for (int peer = 0; tt_is_pairwise(op) && peer < op->comm->size; peer++) {
        balance ^=
            tt_hash(tt_hash(salt, me << 32 | (uint64_t)peer), (uint64_t)count_with(op, true, peer));
        balance ^= tt_hash(tt_hash(salt, (uint64_t)peer << 32 | me),
                           (uint64_t)count_with(op, false, peer));
    }
    return balance;
}

/* Finds a pair that disagrees on a count. All ranks get the same message, or TUTTI_OK if none does.
 */
static tutti_status blame_pair(const tt_collective *op, const char *site)
{
    tutti_comm *comm = op->comm;
    struct offer {
        int64_t count;
        tt_claim call;
    } *sent = calloc(2 * (size_t)comm->size, sizeof *sent);
    if (!sent)
        return tt_comm_fail(comm, tt_out_of_memory("the counts of a mismatch"));
    struct offer *offered = sent + comm->size;
    const tt_claim call = tt_claim_of(tt_signature_of(op, comm->size), site);
    for (int peer = 0; peer < comm->size; peer++)
        sent[peer] = (struct offer){count_with(op, true, peer), call};
    tutti_status status =
        tt_comm_fail(comm, host_blocks(comm, TT_ALLTOALL, sent, sizeof *sent, offered));
    for (int peer = 0; peer < comm->size && status == TUTTI_OK; peer++)
        if (offered[peer].count != count_with(op, false, peer))
            status = tt_report_pair(comm, &call, peer, &offered[peer].call, offered[peer].count,
                                    count_with(op, false, peer));
    free(sent);
    if (comm->failure.status != TUTTI_OK)
        return status;
    tt_error first = {0};
    int lowest = 0;
    TT_TRY(find_error(comm, status, &lowest, &first));
    return tt_error_raise(&first);
}

/* Every rank sends every other an empty message, so one that finds a send in its way can name it.
 * The others wait in the barrier for that verdict. */
static tutti_status expose_stray_send(tutti_comm *comm)
{
    for (int distance = 1; distance < comm->size; distance++) {
        const tt_transfer round[] = {
            {.comm = comm, .peer = (comm->rank + distance) % comm->size, .sending = true},
            {.comm = comm, .peer = (comm->rank + comm->size - distance) % comm->size}};
        TT_TRY(comm->host.ops->exchange(round, 2, NULL));
    }
    return tt_host_barrier(comm);
}

static tutti_status check_transfers(tutti_comm *comm, uint64_t balance)
{
    if (balance == 0)
        return TUTTI_OK;
    TT_TRY(tt_comm_fail(comm, expose_stray_send(comm)));
    const tt_entry *entry = tt_ledger_find(&comm->ledger, comm->ledger.sequence);
    return tt_comm_fail_quietly(
        comm, tt_fail(TUTTI_ERR_MISMATCH,
                      "a send has not been received by collective %llu (%s, %s): a "
                      "send and its receive must lie between the same two collectives",
                      (unsigned long long)comm->ledger.sequence, tt_call_name(entry->signature),
                      tt_site_text(entry->site)));
}

tutti_status tt_agree_on_transfers(tutti_comm *comm)
{
    pledge all = {0, comm->unmatched};
    TT_TRY(merge(comm, &all, 1));
    return check_transfers(comm, all.balance);
}

tutti_status tt_agree_to_close(tutti_comm *comm)
{
    pledge all = {comm->session->tainted, comm->unmatched};
    TT_TRY(merge(comm, &all, 1));
    comm->session->tainted |= all.bits != 0;
    return check_transfers(comm, all.balance);
}

void tt_terms_add(tt_terms *terms, const tt_collective *op)
{
    terms->staged |= tt_collective_is_staged(op);
    if (op->ragged) {
        terms->widest |= op->bytes;
        terms->longest |= op->count;
    }
}

static void pledge_terms(const tutti_comm *comm, const tt_terms *terms, pledge *pledges)
{
    pledges[WIDEST_AND_TRANSFERS].bits |= (uint64_t)terms->widest | (terms->staged ? STAGED : 0);
    pledges[WIDEST_AND_TRANSFERS].balance = comm->unmatched;
    pledges[LONGEST_AND_PAIRS].bits = (uint64_t)terms->longest;
}

static tt_terms terms_of(const pledge *pledges)
{
    const uint64_t bits = pledges[WIDEST_AND_TRANSFERS].bits;
    return (tt_terms){(bits & STAGED) != 0, (int64_t)(bits & ((UINT64_C(1) << SIZE_BITS) - 1)),
                      (int64_t)pledges[LONGEST_AND_PAIRS].bits};
}

tutti_status tt_agree_on_op(const tt_collective *op, const char *site, tt_terms *terms)
{
    tutti_comm *comm = op->comm;
    tt_ledger_add(&comm->ledger, tt_signature_of(op, comm->size), site);
    *terms = (tt_terms){0};
    /* A device must launch nothing that its peers do not, since a stuck kernel is hard to get back.
     */
    if (!comm->gpu && !op->ragged && op->bytes <= TT_AREA_BYTES)
        return TUTTI_OK;
    pledge pledges[HASH] = {[LONGEST_AND_PAIRS].balance = pair_balance(op, 0)};
    tt_terms_add(terms, op);
    pledge_terms(comm, terms, pledges);
    TT_TRY(merge(comm, pledges, HASH));
    *terms = terms_of(pledges);
    if (pledges[LONGEST_AND_PAIRS].balance)
        TT_TRY(tt_comm_fail_quietly(comm, blame_pair(op, site)));
    return check_transfers(comm, pledges[WIDEST_AND_TRANSFERS].balance);
}

tutti_status tt_agree_on_replay(tutti_comm *comm, uint64_t recorded, const char *site)
{
    tt_ledger_add(&comm->ledger, (tt_signature){.call = TT_CALL_REPLAY, .count = (int64_t)recorded},
                  site);
    return comm->gpu && comm->size > 1 ? tt_agree_on_transfers(comm) : TUTTI_OK;
}

static tt_claim claim_at(const tutti_comm *comm, const tt_item *items, size_t count, size_t index,
                         const char *site)
{
    return index < count ? tt_claim_of(tt_signature_of(&items[index].op->collective, comm->size),
                                       items[index].op->site)
                         : tt_claim_of((tt_signature){.call = TT_CALL_NOTHING}, site);
}

/* The lists differ somewhere. They are walked together, which is slow, but only ever fails. */
static tutti_status blame_item(tutti_comm *comm, bool recording, const char *site,
                               const tt_item *items, size_t count)
{
    tt_claim *claims = calloc((size_t)comm->size, sizeof *claims);
    if (!claims)
        return tt_comm_fail(comm, tt_out_of_memory("the calls of a mismatch"));
    tutti_status status = TUTTI_OK;
    for (size_t index = 0; status == TUTTI_OK; index++) {
        const tt_claim mine = claim_at(comm, items, count, index, site);
        status = tt_comm_fail(comm, tt_host_allgather(comm, &mine, sizeof mine, claims));
        if (status != TUTTI_OK || (index < count && !tt_claims_differ(claims, comm->size)))
            continue;
        char what[96];
        (void)snprintf(what, sizeof what, "collective %zu of the %s", index + 1,
                       recording ? "recording" : "group");
        status = tt_report_mismatch(comm, claims, what);
    }
    free(claims);
    return status;
}

static void pledge_items(const tt_item *items, size_t count, pledge *pledges)
{
    for (size_t k = 0; k < count; k++)
        pledges[k / ITEMS_PER_PLEDGE].bits |=
            (uint64_t)(items[k].apart | items[k].after_transfers << 1)
            << 2 * (k % ITEMS_PER_PLEDGE);
}

static void adopt_items(const pledge *pledges, size_t count, tt_item *items)
{
    for (size_t k = 0; k < count; k++) {
        const uint64_t bits = pledges[k / ITEMS_PER_PLEDGE].bits >> 2 * (k % ITEMS_PER_PLEDGE);
        items[k].apart = bits & 1;
        items[k].after_transfers = bits & 2;
    }
}

static tutti_status merge_later_items(tutti_comm *comm, tt_item *items, size_t count)
{
    enum { PLEDGES = 32, ITEMS = PLEDGES * ITEMS_PER_PLEDGE };
    for (size_t first = 0; first < count; first += ITEMS) {
        pledge pledges[PLEDGES] = {0};
        const size_t part = (size_t)tt_min((int64_t)(count - first), ITEMS);
        pledge_items(items + first, part, pledges);
        TT_TRY(merge(comm, pledges, PLEDGES));
        adopt_items(pledges, part, items + first);
    }
    return TUTTI_OK;
}

tutti_status tt_agree_on_list(tutti_comm *comm, bool recording, const char *site,
                              tutti_status refusal, tt_item *items, size_t count,
                              tt_list_terms *terms)
{
    tt_error error;
    error.status = TUTTI_OK;
    tt_error_keep(&error, refusal);
    TT_TRY(tt_comm_check(comm));
    tt_ledger_add(&comm->ledger,
                  (tt_signature){.call = recording ? TT_CALL_RECORDING : TT_CALL_GROUP}, site);

    const size_t early =
        (size_t)tt_min((int64_t)count, (int64_t)(LIST_PLEDGES - FIRST_ITEMS) * ITEMS_PER_PLEDGE);
    pledge pledges[LIST_PLEDGES] = {{(refusal != TUTTI_OK ? REFUSED : 0) |
                                         (terms->pinned ? PINNED : 0) |
                                         (terms->among_several ? AMONG_SEVERAL : 0),
                                     0}};
    for (size_t k = 0; k < count; k++) {
        const tt_collective *op = &items[k].op->collective;
        const tt_signature signature = tt_signature_of(op, comm->size);
        tt_ledger_add_detail(&comm->ledger, signature, k, items[k].op->site);
        pledges[HASH].bits += tt_signature_hash(k, signature);
        if (op->ragged)
            pledges[LONGEST_AND_PAIRS].balance ^= pair_balance(op, k);
    }
    pledges[COMPLEMENT].bits = ~pledges[HASH].bits;
    pledge_terms(comm, &terms->terms, pledges);
    pledge_items(items, early, pledges + FIRST_ITEMS);
    TT_TRY(merge(comm, pledges, LIST_PLEDGES));

    TT_TRY(check_transfers(comm, pledges[WIDEST_AND_TRANSFERS].balance));
    if (pledges[WIDEST_AND_TRANSFERS].bits & REFUSED)
        return tt_agree_on_error(comm, tt_error_raise(&error));
    tutti_status mismatch = TUTTI_OK;
    if (pledges[HASH].bits & pledges[COMPLEMENT].bits)
        mismatch = blame_item(comm, recording, site, items, count);
    for (size_t k = 0; k < count && mismatch == TUTTI_OK && pledges[LONGEST_AND_PAIRS].balance; k++)
        if (tt_is_pairwise(&items[k].op->collective))
            mismatch = blame_pair(&items[k].op->collective, items[k].op->site);
    if (mismatch != TUTTI_OK)
        return recording ? mismatch : tt_comm_fail_quietly(comm, mismatch);

    *terms = (tt_list_terms){terms_of(pledges),
                             (pledges[WIDEST_AND_TRANSFERS].bits & AMONG_SEVERAL) != 0,
                             (pledges[WIDEST_AND_TRANSFERS].bits & PINNED) != 0};
    adopt_items(pledges + FIRST_ITEMS, early, items);
    return merge_later_items(comm, items + early, count - early);
}
