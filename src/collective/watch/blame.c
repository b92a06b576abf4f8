/* A wait needs the ranks that have not reached its collective, the one that it is looking at, and
 * whichever those wait for in turn. Of these, the ones that do not wait themselves are to blame. If
 * all of them wait, they are deadlocked. */
#include "collective/watch/blame.h"

#include "collective/notes.h"
#include "collective/watch/life.h"
#include "core/text.h"

typedef enum { INNOCENT, DEAD, SILENT, CUT_OFF, ABSENT, BUSY, WAITING } verdict;

typedef struct {
    const tutti_comm *comm;
    const tt_session *session;
    const tt_stall *stall;
    tt_answer *answers;
    /* By the session's ranks: */
    struct party {
        int rank; /* in the communicator, or -1 */
        bool needed;
        verdict verdict;
    } * parties;
    bool renumbered; /* the text has ranks of other communicators, and so uses the session's */
    tt_text text;
} inquest;

static int awaited_by(const inquest *q, int rank)
{
    const tt_stall *stall = &q->answers[rank].stall;
    return stall->kind == TT_NOT_WAITING || stall->foreign ? -1 : stall->peer;
}

static void need(inquest *q, int rank)
{
    for (; rank >= 0 && !q->parties[rank].needed; rank = awaited_by(q, rank))
        q->parties[rank].needed = true;
}

static bool is_in_same_wait(const inquest *q, const tt_stall *other)
{
    return other->kind == q->stall->kind && other->kind != TT_IN_TRANSFER && !other->foreign &&
           other->comm == q->stall->comm && other->sequence >= q->stall->sequence;
}

static bool does_node_answer(const inquest *q, int rank)
{
    for (int r = 0; r < q->session->size; r++)
        if (q->answers[r].given && q->session->peers[r].node == q->session->peers[rank].node)
            return true;
    return false;
}

static void find_needed(inquest *q)
{
    bool all_answer = true;
    for (int r = 0; r < q->session->size; r++)
        all_answer &= q->parties[r].rank < 0 || q->answers[r].given;
    need(q, q->stall->peer);
    for (int r = 0; r < q->session->size && q->stall->kind != TT_IN_TRANSFER; r++) {
        const tt_answer *answer = &q->answers[r];
        if (q->parties[r].rank < 0)
            continue;
        /* Nothing tells whose GPU is behind, but one that is in a wait like this is less likely. */
        if (!answer->given || answer->sequence < q->stall->sequence ||
            (q->stall->kind == TT_ON_QUEUE && all_answer) || is_in_same_wait(q, &answer->stall))
            need(q, r);
    }
}

static void judge(inquest *q)
{
    const tt_peer *peers = q->session->peers;
    int last_silent = -1;
    for (int r = 0; r < q->session->size; r++) {
        const tt_answer *answer = &q->answers[r];
        verdict *found = &q->parties[r].verdict;
        if (!q->parties[r].needed)
            continue;
        if (answer->given)
            *found = answer->stall.kind == TT_NOT_WAITING ? ABSENT
                     : is_in_same_wait(q, &answer->stall) ? INNOCENT
                     : answer->stall.kind == TT_ON_QUEUE  ? BUSY
                                                          : WAITING;
        else if (tt_life_is_lost(q->session, r))
            *found = DEAD;
        else if (last_silent >= 0 && peers[last_silent].node == peers[r].node)
            *found = q->parties[last_silent].verdict;
        else
            *found = does_node_answer(q, last_silent = r) ? SILENT : CUT_OFF;
    }
}

static bool has_arrived(const inquest *q, int rank)
{
    return q->stall->kind == TT_IN_COLLECTIVE && q->answers[rank].sequence >= q->stall->sequence;
}

/* A rank that has begun the call and does not say that it waits may only be short of CPU time. So
 * it is blamed only if nobody else is. */
static void excuse_arrivals(inquest *q)
{
    bool others = false;
    for (int r = 0; r < q->session->size; r++)
        others |=
            q->parties[r].verdict >= DEAD && q->parties[r].verdict <= ABSENT && !has_arrived(q, r);
    for (int r = 0; r < q->session->size && others; r++)
        if (q->parties[r].verdict == ABSENT && has_arrived(q, r))
            q->parties[r].verdict = INNOCENT;
}

static int count_of(const inquest *q, verdict which, int *first)
{
    int count = 0;
    for (int r = q->session->size - 1; r >= 0; r--)
        if (q->parties[r].verdict == which) {
            *first = r;
            count++;
        }
    return count;
}

static int number_of(const inquest *q, int rank)
{
    return q->renumbered ? rank : q->parties[rank].rank;
}

/* Empty early in a set-up. */
static const char *host_of(const inquest *q, int rank)
{
    return q->session->peers ? q->session->peers[rank].host : "";
}

/* Adds "ranks 2-3 (node n1), 7 (node n4)". */
static void add_ranks(inquest *q, verdict which, int count)
{
    enum { MOST_RUNS = 6 };
    tt_text_add(&q->text, count > 1 ? "ranks" : "rank");
    for (int r = 0, runs = 0; r < q->session->size && runs < MOST_RUNS; r++) {
        if (q->parties[r].verdict != which)
            continue;
        const int begin = r;
        while (r + 1 < q->session->size && q->parties[r + 1].verdict == which &&
               number_of(q, r + 1) == number_of(q, r) + 1 &&
               strcmp(host_of(q, r + 1), host_of(q, r)) == 0)
            r++;
        tt_text_add(&q->text, "%s %d", runs++ ? "," : "", number_of(q, begin));
        if (r > begin)
            tt_text_add(&q->text, "-%d", number_of(q, r));
        if (*host_of(q, r))
            tt_text_add(&q->text, " (node %s)", host_of(q, r));
        count -= r - begin + 1;
    }
    if (count)
        tt_text_add(&q->text, " and %d more", count);
}

static void add_stall(inquest *q, const tt_stall *stall)
{
    const tt_claim *call = &stall->call;
    if (stall->kind == TT_IN_TRANSFER)
        tt_text_add(&q->text, "a %s (%s)", call->signature.call == TT_SEND ? "send" : "receive",
                    call->site);
    else
        tt_text_add(&q->text, "%scollective %llu (%s, %s)",
                    stall->kind == TT_ON_QUEUE ? "the GPU's queue after " : "",
                    (unsigned long long)stall->sequence, tt_call_name(call->signature), call->site);
    if (stall->foreign)
        tt_text_add(&q->text, " of another tutti_comm_create's communicator");
    else if (stall->comm != 0 || q->stall->comm != 0)
        tt_text_add(&q->text, " of communicator %llu", (unsigned long long)stall->comm);
}

static void add_absence(inquest *q, int first, int count)
{
    const tt_answer *answer = &q->answers[first];
    if (q->stall->kind == TT_ON_QUEUE)
        tt_text_add(&q->text, ", which %s outside Tutti", count > 1 ? "are" : "is");
    else if (has_arrived(q, first))
        tt_text_add(&q->text, ", which %s arrived but not gone on", count > 1 ? "have" : "has");
    else
        tt_text_add(&q->text, ", which %s not arrived", count > 1 ? "have" : "has");
    if (!answer->sequence)
        return;
    if (count > 1)
        tt_text_add(&q->text, " (rank %d's", number_of(q, first));
    tt_text_add(&q->text, "%s latest call was collective %llu: %s, %s)", count > 1 ? "" : " (its",
                (unsigned long long)answer->sequence, tt_call_name(answer->call.signature),
                answer->call.site);
}

/* Returns whether there are any. A busy GPU counts only if nothing else may be its reason. */
static bool add_culprits(inquest *q)
{
    bool any = false;
    for (verdict which = DEAD; which <= (any ? ABSENT : BUSY); which++) {
        int first = 0;
        const int count = count_of(q, which, &first);
        if (count == 0)
            continue;
        tt_text_add(&q->text, any ? ", and for " : " for ");
        add_ranks(q, which, count);
        if (which == DEAD)
            tt_text_add(&q->text, ", which died");
        else if (which == SILENT)
            tt_text_add(&q->text, ", which %s stopped or dead", count > 1 ? "are" : "is");
        else if (which == CUT_OFF)
            tt_text_add(&q->text, ", where no rank answers: the node is stopped, down or cut off, "
                                  "or UDP does not reach it");
        else if (which == BUSY)
            tt_text_add(&q->text, ", still waiting for earlier work on the GPU");
        else
            add_absence(q, first, count);
        any = true;
    }
    return any;
}

static void add_deadlock(inquest *q)
{
    enum { MOST_SHOWN = 4 };
    int shown = 0;
    bool foreign = false; /* who those wait for is not known */
    for (int r = 0; r < q->session->size && shown < MOST_SHOWN; r++) {
        if (q->parties[r].verdict != WAITING || r == q->session->rank)
            continue;
        tt_text_add(&q->text, "%s rank %d (node %s) waits in ", shown++ ? ", and" : " while",
                    number_of(q, r), q->session->peers[r].host);
        add_stall(q, &q->answers[r].stall);
        foreign |= q->answers[r].stall.foreign;
    }
    if (shown)
        tt_text_add(&q->text, "%s", foreign ? "" : ": the ranks wait for each other");
    else if (q->stall->kind == TT_ON_QUEUE)
        tt_text_add(&q->text, ", and so do the other ranks: some GPU is held up by other work");
    else
        tt_text_add(&q->text, ", though every rank has arrived: data is not getting through");
}

static void hold_inquest(inquest *q, double seconds)
{
    const int me = q->session->rank;
    int first = 0;
    q->answers[me] = (tt_answer){.given = true, .sequence = q->stall->sequence, .stall = *q->stall};
    for (int r = 0; r < q->session->size; r++)
        q->parties[r].rank = -1;
    for (int rank = 0; rank < q->comm->size; rank++)
        q->parties[q->comm->session_rank[rank]].rank = rank;
    find_needed(q);
    judge(q);
    excuse_arrivals(q);
    for (int r = 0; r < q->session->size; r++)
        q->renumbered |= q->parties[r].verdict != INNOCENT && q->parties[r].rank < 0;

    add_stall(q, q->stall);
    if (count_of(q, WAITING, &first) || q->stall->kind == TT_IN_TRANSFER)
        tt_text_add(&q->text, " on rank %d", number_of(q, me));
    tt_text_add(&q->text, " has waited %.1f s", seconds);
    if (!add_culprits(q))
        add_deadlock(q);
    if (q->renumbered)
        tt_text_add(&q->text, "; ranks are numbered as in communicator 0");
}

void tt_blame(const tutti_comm *comm, const tt_stall *stall, double seconds, tt_question question)
{
    inquest q = {.comm = comm,
                 .session = comm->session,
                 .stall = stall,
                 .answers = tt_watch_ask(comm, -1, question),
                 .parties = calloc((size_t)comm->session->size, sizeof *q.parties)};
    if (q.answers && q.parties)
        hold_inquest(&q, seconds);
    if (q.text.chars.count && q.text.status == TUTTI_OK)
        tt_set_message("%s", tt_text_string(&q.text));
    else
        tt_set_message("rank %d has waited %.1f s (%s)", comm->rank, seconds, stall->call.site);
    tt_text_free(&q.text);
    free(q.answers);
    free(q.parties);
}

bool tt_blame_set_up(tt_session *session, double seconds, tt_question question)
{
    bool *present = tt_notes_call_roll(session, question.purpose == TT_ASK_TO_FAIL);
    inquest q = {.session = session,
                 .parties = calloc((size_t)session->size, sizeof *q.parties),
                 .renumbered = true};
    int absent = 0;
    for (int r = 0; r < session->size && present && q.parties; r++) {
        q.parties[r].verdict = present[r] ? INNOCENT : ABSENT;
        absent += !present[r];
    }
    if (absent) {
        add_ranks(&q, ABSENT, absent);
        tt_set_message(
            "tutti_comm_create has waited %.1f s for %s, held up in a part of the set-up "
            "such as starting CUDA, or stopped",
            seconds, tt_text_string(&q.text));
    }
    tt_text_free(&q.text);
    free(q.parties);
    free(present);
    return absent > 0;
}
