#include "collective/mismatch.h"

#include "collective/comm.h"
#include "core/text.h"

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

tutti_status tt_report_stray_transfer(const tutti_comm *comm, const tt_stray_transfer *stray)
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
