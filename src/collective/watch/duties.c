#include "collective/watch/duties.h"

#include "collective/device/device_comm.h"
#include "collective/watch/flight.h"
#include "collective/watch/life.h"

#include <math.h>

/* Seconds between rounds, and how many more than the timeout a rank may be silent for: a waiter's
 * own deadline comes first, since it can say more. */
static const double ROUND = 1, GRACE = 4;

static tutti_comm *find_comm(const tt_watch *watch, uint64_t id, int member)
{
    TT_EACH (comm, &watch->session->comms)
        if ((*comm)->id == id && tt_comm_rank_of(*comm, member) >= 0)
            return *comm;
    return NULL;
}

/* The cause is the thread's error. The flag comes before the queue is let through, so that a wait
 * which then finds it empty does not vouch for its results. */
static bool sound_alarm(tutti_comm *comm, tutti_status status, bool found_here)
{
    if (comm->alarm.cause.status != TUTTI_OK)
        return false;
    tt_error_keep(&comm->alarm.cause, status);
    comm->alarm.found_here = found_here;
    comm->alarm.time = tt_now();
    atomic_store(&comm->troubled, true);
    atomic_store(&comm->session->alarmed, true);
    tt_flight_write_unasked(comm);
    return true;
}

/* Returns whether that was news. */
static bool lose_rank(const tt_watch *watch, int lost, const tt_error *fate, bool found_here)
{
    bool news = false;
    TT_EACH (comm, &watch->session->comms) {
        const int rank = tt_comm_rank_of(*comm, lost);
        if (rank >= 0)
            news |= sound_alarm(*comm,
                                tt_fail(fate->status, "rank %d (node %s) %s", rank,
                                        tt_host_of(*comm, rank), fate->message),
                                found_here);
    }
    return news;
}

static void report_loss(tt_watch *watch, int lost, tutti_status status)
{
    tt_letter letter = {.kind = TT_ALARM, .comm = TT_EVERY_COMM, .alarm.about = lost};
    tt_error_keep(&letter.alarm.cause, status);
    if (!lose_rank(watch, lost, &letter.alarm.cause, true))
        return;
    for (int r = 0; r < watch->session->size; r++)
        if (r != watch->session->rank)
            tt_mail_send(&watch->mail, r, &letter);
}

static void describe_position(tutti_comm *comm, const tt_letter *asked, tt_answer *answer)
{
    const tt_question *question = &asked->question;
    const tt_ledger *ledger = &comm->ledger;
    answer->sequence =
        question->purpose == TT_ASK_CALL ? question->number : tt_ledger_latest(ledger);
    answer->call = question->purpose == TT_ASK_SEND
                       ? tt_ledger_find_transfer(
                             ledger, TT_SEND, tt_comm_rank_of(comm, asked->from), question->number)
                       : tt_ledger_claim(ledger, answer->sequence);
}

static void answer(tt_watch *watch, const tt_letter *asked)
{
    tt_letter reply = {.kind = TT_ANSWER,
                       .serial = asked->serial,
                       .answer = {.given = true, .stall = tt_watch_current_stall(watch)}};
    const int purpose = (int)asked->question.purpose;
    tutti_comm *comm = purpose == TT_ASK_ALIVE ? NULL : find_comm(watch, asked->comm, asked->from);
    if (comm)
        describe_position(comm, asked, &reply.answer);
    tt_mail_send(&watch->mail, asked->from, &reply);
    const double now = tt_now();
    if (comm && purpose == TT_ASK_TO_FAIL)
        atomic_store(&comm->summoned, now);
    /* A job that is killed before its deadline then leaves records all the same. They are written
     * after the answer, since that may be slow, and not again for a question that is repeated. */
    if (comm && purpose == TT_ASK_TO_WARN && atomic_exchange(&comm->warned, now) < now - 2 * ROUND)
        tt_flight_write_unasked(comm);
}

static int next_rank(const tt_watch *watch)
{
    return (watch->session->rank + 1) % watch->session->size;
}

static void take_letter(tt_watch *watch, const tt_letter *letter)
{
    if (letter->from == next_rank(watch)) {
        watch->heard = true;
        watch->asked = false;
    }
    if (letter->kind == TT_QUESTION) {
        answer(watch, letter);
    } else if (letter->kind == TT_ANSWER) {
        if (watch->answers && letter->serial == watch->serial)
            watch->answers[letter->from] = letter->answer;
    } else if (letter->comm == TT_EVERY_COMM) {
        (void)lose_rank(watch, letter->alarm.about, &letter->alarm.cause, false);
    } else {
        tutti_comm *comm = find_comm(watch, letter->comm, letter->from);
        if (comm)
            (void)sound_alarm(comm, tt_error_raise(&letter->alarm.cause), false);
    }
}

/* A rank that waits for its GPU in a CUDA call has no deadline but this. Rounds are counted, not
 * seconds, so that a job which is suspended as a whole comes to no harm. A rank that has never been
 * heard may just be behind a firewall. */
static void listen_for_next(tt_watch *watch)
{
    enum { ASKINGS_PER_TIMEOUT = 64 };
    const double timeout = watch->session->settings.timeout;
    if (timeout == 0)
        return;
    /* Ranks that go on making calls are in touch, even if their watchdogs are not. */
    uint64_t calls = 0;
    TT_EACH (comm, &watch->session->comms)
        calls += tt_ledger_latest(&(*comm)->ledger) +
                 __atomic_load_n(&(*comm)->ledger.details, __ATOMIC_RELAXED);
    watch->silence = watch->asked && calls == watch->calls ? watch->silence + 1 : 0;
    watch->calls = calls;
    if (watch->heard && watch->silence * ROUND > timeout + GRACE)
        report_loss(watch, next_rank(watch),
                    tt_fail(TUTTI_ERR_TIMEOUT,
                            "has not answered for %.0f s: it is stopped, dead or cut off; "
                            "TUTTI_TIMEOUT sets the limit",
                            watch->silence * ROUND));
    if (watch->rounds_to_ask-- > 0)
        return;
    watch->rounds_to_ask = (int)fmin(timeout / ROUND / ASKINGS_PER_TIMEOUT, 60);
    watch->asked = true;
    tt_mail_send(&watch->mail, next_rank(watch),
                 &(tt_letter){.kind = TT_QUESTION, .question.purpose = TT_ASK_ALIVE});
}

static double make_round(tt_watch *watch)
{
    const bool on_gpu = watch->session->backend->device != NULL;
    const double now = tt_now();
    if (!on_gpu && !tt_watch_is_stalled(watch))
        return INFINITY;
    if (now < watch->next_round)
        return watch->next_round - now;
    watch->next_round = now + ROUND;
    if (watch->pulse)
        __atomic_fetch_add(&watch->pulse->rounds, 1, __ATOMIC_RELAXED);
    TT_EACH (near, &watch->mail.near)
        if (tt_life_is_lost(watch->session, near->rank))
            report_loss(watch, near->rank, tt_fail(TUTTI_ERR_SYSTEM, TT_HAS_DIED));
    if (on_gpu)
        listen_for_next(watch);
    return ROUND;
}

double tt_watch_do_duties(tt_watch *watch)
{
    for (tt_letter letter; tt_mail_receive(&watch->mail, &letter);)
        take_letter(watch, &letter);
    double pause = make_round(watch);
    /* Each gate that the queue reaches must be opened, until it has been seen empty. */
    TT_EACH (comm, &watch->session->comms) {
        const tt_alarm *alarm = &(*comm)->alarm;
        if (alarm->cause.status != TUTTI_OK && !alarm->drained && tt_device_comm_release(*comm))
            pause = fmin(pause, fmin(1e-3 + (tt_now() - alarm->time) / 1e3, 0.1));
    }
    return pause;
}
