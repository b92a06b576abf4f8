#include "collective/signature.h"

#include "collective/comm.h"
#include "core/text.h"

#include <stdio.h>

tt_signature tt_signature_of(const tt_collective *op, int ranks)
{
    tt_signature signature = {(uint8_t)op->pattern,     op->ragged,
                              (uint8_t)op->type,        (uint8_t)op->reduction,
                              op->root + op->transform, op->count};
    if (op->ragged) {
        /* Where only pairs of ranks know a count, they check it instead. */
        const int64_t *shared = op->pattern == TT_ALLGATHER        ? op->recv.counts
                                : op->pattern == TT_REDUCE_SCATTER ? op->send.counts
                                                                   : NULL;
        signature.count =
            shared ? (int64_t)tt_hash_bytes(0, shared, (size_t)ranks * sizeof *shared) : 0;
    }
    return signature;
}

const char *tt_site_text(const char *site)
{
    const char *slash = strrchr(site, '/');
    return slash ? slash + 1 : site;
}

tt_claim tt_claim_of(tt_signature signature, const char *site)
{
    tt_claim claim = {.signature = signature};
    const char *text = tt_site_text(site);
    const size_t length = strlen(text), kept = (size_t)tt_min((int64_t)length, TT_SITE_BYTES - 1);
    memcpy(claim.site, text + length - kept, kept);
    if (!kept)
        claim.site[0] = '?';
    return claim;
}

tt_claim tt_claim_unknown(int call)
{
    return tt_claim_of((tt_signature){.call = (uint8_t)call}, "an unknown line");
}

tt_claim tt_ledger_claim(const tt_ledger *ledger, uint64_t sequence)
{
    const tt_entry *entry = tt_ledger_find(ledger, sequence);
    return entry ? tt_claim_of(entry->signature, entry->site) : tt_claim_unknown(TT_CALL_UNKNOWN);
}

tt_claim tt_ledger_find_transfer(const tt_ledger *ledger, tt_pattern pattern, int peer,
                                 uint64_t turn)
{
    const uint64_t latest = __atomic_load_n(&ledger->details, __ATOMIC_ACQUIRE);
    for (uint64_t k = latest; k > 0 && latest - k < TT_LEDGER_DETAILS; k--) {
        const tt_detail *detail = &ledger->detail[k % TT_LEDGER_DETAILS];
        if (detail->signature.call == pattern && detail->signature.root == peer &&
            detail->number <= turn)
            return tt_claim_of(detail->signature, detail->site);
    }
    return tt_claim_unknown((int)pattern);
}

const char *tt_call_name(tt_signature signature)
{
    static const char *const others[] = {"a group",
                                         "the end of a recording",
                                         "a replay",
                                         "a refused call",
                                         "tutti_comm_create",
                                         "tutti_comm_split",
                                         "tutti_comm_destroy",
                                         "tutti_dfft_create",
                                         "nothing",
                                         "some call"};
    static const char *const ragged[TT_PATTERN_COUNT] = {[TT_REDUCE_SCATTER] = "reduce_scatterv",
                                                         [TT_ALLGATHER] = "allgatherv",
                                                         [TT_GATHER] = "gatherv",
                                                         [TT_SCATTER] = "scatterv",
                                                         [TT_ALLTOALL] = "alltoallv"};
    if (signature.call >= TT_PATTERN_COUNT)
        return others[signature.call - TT_PATTERN_COUNT];
    return signature.ragged ? ragged[signature.call] : tt_patterns[signature.call].name;
}

typedef enum { CALL, TYPE, REDUCTION, ROOT, COUNT, FIELDS } field;

static int64_t value_of(const tt_claim *claim, field which)
{
    const tt_signature *s = &claim->signature;
    const int64_t values[FIELDS] = {2 * s->call + s->ragged, s->type, s->reduction, s->root,
                                    s->count};
    return values[which];
}

static const tt_claim *first_claim(const tt_claim *claims, int ranks)
{
    for (int r = 0; r < ranks; r++)
        if (claims[r].site[0])
            return &claims[r];
    return claims;
}

static field first_difference(const tt_claim *claims, int ranks)
{
    const tt_claim *first = first_claim(claims, ranks);
    for (field which = CALL; which < FIELDS; which++)
        for (int r = 0; r < ranks; r++)
            if (claims[r].site[0] && value_of(&claims[r], which) != value_of(first, which))
                return which;
    return FIELDS;
}

bool tt_claims_differ(const tt_claim *claims, int ranks)
{
    return first_difference(claims, ranks) != FIELDS;
}

static const char *field_name(tt_signature signature, field which)
{
    static const char *const names[FIELDS] = {"the call", "type", "reduction", "root", "count"};
    if (which == ROOT && signature.call == TT_ALLTOALL)
        return "the distributed FFT";
    if (which != COUNT)
        return names[which];
    return signature.call == TT_CALL_REPLAY    ? "the program"
           : signature.call == TT_CALL_REFUSED ? "the cause"
           : signature.ragged                  ? "the list of counts"
                                               : names[COUNT];
}

static void describe_count(tt_signature signature, char text[TT_VALUE_BYTES])
{
    if (signature.call == TT_CALL_REFUSED)
        (void)snprintf(text, TT_VALUE_BYTES, "%s",
                       tutti_status_name((tutti_status)signature.count));
    else if (signature.call == TT_CALL_REPLAY)
        (void)snprintf(text, TT_VALUE_BYTES, "the one recorded at collective %lld",
                       (long long)signature.count);
    else if (signature.ragged && signature.count)
        (void)snprintf(text, TT_VALUE_BYTES, "one with hash %08x", (unsigned)signature.count);
    else if (!signature.ragged && signature.call < TT_PATTERN_COUNT && signature.call != TT_BARRIER)
        (void)snprintf(text, TT_VALUE_BYTES, "%lld", (long long)signature.count);
}

tt_signature_text tt_signature_describe(tt_signature signature)
{
    tt_signature_text text = {"-", "-", "-", "-"};
    describe_count(signature, text.count);
    if (signature.call >= TT_PATTERN_COUNT || signature.call == TT_BARRIER)
        return text;
    const tt_pattern_info *pattern = &tt_patterns[signature.call];
    (void)snprintf(text.type, TT_VALUE_BYTES, "%s", tutti_type_name(signature.type));
    if (pattern->reduces)
        (void)snprintf(text.reduction, TT_VALUE_BYTES, "%s",
                       tutti_reduction_name(signature.reduction));
    if (pattern->rooted || signature.call == TT_SEND || signature.call == TT_RECV)
        (void)snprintf(text.root, TT_VALUE_BYTES, "%d", signature.root);
    else if (signature.root)
        (void)snprintf(text.root, TT_VALUE_BYTES, "%s transform %04x",
                       signature.root & 1 ? "inverse" : "forward", (unsigned)signature.root >> 2);
    return text;
}

static void add_value(tt_text *text, tt_signature signature, field which)
{
    const tt_signature_text words = tt_signature_describe(signature);
    const char *const values[FIELDS] = {tt_call_name(signature), words.type, words.reduction,
                                        words.root, words.count};
    tt_text_add(text, "%s", values[which]);
}

static bool agree(const tt_claim *a, const tt_claim *b, field which)
{
    return a->site[0] && b->site[0] && value_of(a, which) == value_of(b, which);
}

/* Adds "ranks 0-2, 5 (solver.c:88)" for those that agree with rank `first`. */
static void add_party(tt_text *text, const tutti_comm *comm, const tt_claim *claims, int first,
                      field which)
{
    enum { MOST_RUNS = 6 };
    int members = 0, runs = 0;
    for (int r = first; r < comm->size; r++)
        members += agree(&claims[r], &claims[first], which);
    tt_text_add(text, members > 1 ? "ranks" : "rank");
    for (int r = first; r < comm->size && runs <= MOST_RUNS; r++) {
        if (!agree(&claims[r], &claims[first], which))
            continue;
        const int begin = r;
        while (r + 1 < comm->size && agree(&claims[r + 1], &claims[first], which))
            r++;
        if (++runs > MOST_RUNS)
            tt_text_add(text, ", ...");
        else if (begin == r)
            tt_text_add(text, "%s %d", runs > 1 ? "," : "", r);
        else
            tt_text_add(text, "%s %d-%d", runs > 1 ? "," : "", begin, r);
    }
    if (members == 1)
        tt_text_add(text, " (node %s, %s)", tt_host_of(comm, first), claims[first].site);
    else
        tt_text_add(text, " (%s)", claims[first].site);
}

tutti_status tt_report_mismatch(const tutti_comm *comm, const tt_claim *claims, const char *what)
{
    enum { MOST_PARTIES = 4 };
    const field which = first_difference(claims, comm->size);
    const tt_signature common = first_claim(claims, comm->size)->signature;
    if (which == FIELDS)
        return tt_fail(TUTTI_ERR_MISMATCH, "ranks disagree on %s or on a call before it", what);

    tt_text text = {0};
    tt_text_add(&text, "ranks disagree on %s", what);
    if (which != CALL)
        tt_text_add(&text, " (%s)", tt_call_name(common));
    tt_text_add(&text, ": %s is ", field_name(common, which));
    int party[MOST_PARTIES], parties = 0;
    for (int r = 0; r < comm->size && parties < MOST_PARTIES; r++) {
        bool named = !claims[r].site[0];
        for (int p = 0; p < parties; p++)
            named |= agree(&claims[r], &claims[party[p]], which);
        if (named)
            continue;
        tt_text_add(&text, "%s", parties ? " and " : "");
        add_value(&text, claims[r].signature, which);
        tt_text_add(&text, " on ");
        add_party(&text, comm, claims, r, which);
        party[parties++] = r;
    }
    tt_set_message("%s", text.status == TUTTI_OK ? tt_text_string(&text) : "ranks disagree");
    tt_text_free(&text);
    return TUTTI_ERR_MISMATCH;
}

tutti_status tt_report_pair(const tutti_comm *comm, const tt_claim *own, int sender,
                            const tt_claim *theirs, int64_t sent, int64_t expected)
{
    return tt_fail(TUTTI_ERR_MISMATCH,
                   "ranks disagree on collective %llu (%s): rank %d (node %s, %s) sends %lld "
                   "elements to rank %d (node %s, %s), which expects %lld",
                   (unsigned long long)comm->ledger.sequence, tt_call_name(own->signature), sender,
                   tt_host_of(comm, sender), theirs->site, (long long)sent, comm->rank,
                   tt_host_of(comm, comm->rank), own->site, (long long)expected);
}

tutti_status tt_report_stray(const tutti_comm *comm, const tt_stray *stray)
{
    const bool sends = stray->transfer.signature.call == TT_SEND;
    return tt_fail(TUTTI_ERR_MISMATCH,
                   "rank %d (node %s, %s) %s rank %d (node %s), which went on to collective %llu "
                   "(%s, %s) with no %s: a send and its receive must lie between the same two "
                   "collectives",
                   stray->rank, tt_host_of(comm, stray->rank), stray->transfer.site,
                   sends ? "sends to" : "receives from", stray->peer, tt_host_of(comm, stray->peer),
                   (unsigned long long)stray->sequence, tt_call_name(stray->collective.signature),
                   stray->collective.site, sends ? "receive" : "send");
}
