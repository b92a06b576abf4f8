#include "collective/wait.h"

#include "collective/device/device_comm.h"
#include "collective/notes.h"
#include "collective/watch/blame.h"
#include "collective/watch/flight.h"
#include "collective/watch/life.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <time.h>

/* All in seconds since a wait proved slow. */
static const double YIELD_AFTER = 100e-6, SLEEP_AFTER = 0.2, FIRST_AUDIT = 0.1, COUNT_EVERY = 0.5;

/* Seconds. A longer gap between two looks means that the process was suspended, and does not count.
 * When a rank has begun to look into a timeout, the others give it time to come to its verdict. */
static const double LONGEST_GAP = 3, TIME_FOR_VERDICT = 3;

/* The communicator whose ranks can be asked about a wait, or NULL. */
static tutti_comm *scene_of(const tt_waiter *waiter)
{
    const tt_session *session = waiter->session;
    return waiter->on_queue && session->comms.count ? session->comms.at[0] : waiter->comm;
}

static tt_stall stall_of(const tt_waiter *waiter, const tutti_comm *comm)
{
    const tt_transfer *transfer = waiter->transfer;
    tt_stall stall = {.kind = waiter->comm ? TT_IN_COLLECTIVE : TT_ON_QUEUE,
                      .peer = waiter->peer < 0 ? -1 : comm->session_rank[waiter->peer],
                      .comm = comm->id};
    stall.sequence = comm->ledger.sequence;
    stall.call = tt_ledger_claim(&comm->ledger, stall.sequence);
    if (transfer && transfer->pairing != TT_PAIRED_IN_COLLECTIVE) {
        stall.kind = TT_IN_TRANSFER;
        stall.call = tt_claim_of(tt_signature_of_transfer(transfer), transfer->site);
    }
    return stall;
}

static bool is_watched(const tt_session *session)
{
    return session->watch && session->watch->connected;
}

static bool is_setting_up(const tt_session *session)
{
    return session->connected && !session->closing && !is_watched(session);
}

static void describe(const tt_waiter *waiter, double seconds, tt_question question)
{
    tt_session *session = waiter->session;
    const tutti_comm *comm = scene_of(waiter);
    if (comm) {
        const tt_stall stall = stall_of(waiter, comm);
        tt_blame(comm, &stall, seconds, question);
        if (waiter->comm && waiter->what)
            tt_set_message("%s; the wait is for %s", tutti_last_error(), waiter->what);
    } else if (!is_setting_up(session) || !tt_blame_set_up(session, seconds, question)) {
        tt_set_message("rank %d has waited %.1f s for %s", session->rank, seconds, waiter->what);
    }
}

static tutti_status time_out(const tt_waiter *waiter, double waited)
{
    describe(waiter, waited, (tt_question){.purpose = TT_ASK_TO_FAIL});
    tt_set_message("timed out: %s; TUTTI_TIMEOUT sets the limit", tutti_last_error());
    /* Another rank's verdict may have come meanwhile, and is then the first cause. */
    if (waiter->comm)
        return tt_comm_fail(waiter->comm, TUTTI_ERR_TIMEOUT);
    return is_setting_up(waiter->session) ? tt_notes_fail_set_up(waiter->session, TUTTI_ERR_TIMEOUT)
                                          : TUTTI_ERR_TIMEOUT;
}

/* To look into a wait takes a message to every rank, so one rank does it for all: the first whose
 * time comes, and lower ranks come first. The others see its questions, and hold back. */
static tutti_status keep_deadline(tt_waiter *waiter, double now)
{
    const tt_session *session = waiter->session;
    const tt_settings *settings = &session->settings;
    const tutti_comm *comm = scene_of(waiter);
    const double waited = now - waiter->moved,
                 counted = waited - 0.03 * log2(1 + (comm ? comm->rank : session->rank));
    if (settings->timeout > 0 && counted > settings->timeout) {
        const double summoned = comm ? atomic_load(&comm->summoned) : session->roll.summoned;
        return summoned > fmax(waiter->moved, now - TIME_FOR_VERDICT) ? TUTTI_OK
                                                                      : time_out(waiter, waited);
    }
    if (settings->warn_after == 0 || counted <= settings->warn_after || waiter->reported)
        return TUTTI_OK;
    waiter->reported = true;
    if ((comm ? atomic_load(&comm->warned) : session->roll.warned) > waiter->moved)
        return TUTTI_OK;
    describe(waiter, waited, (tt_question){.purpose = TT_ASK_TO_WARN});
    (void)fprintf(stderr, "tutti: %s\n", tutti_last_error());
    if (comm) {
        tt_watchdog_lock();
        tt_flight_write_unasked(comm);
        tt_watchdog_unlock();
    }
    return TUTTI_OK;
}

static void audit(const tt_waiter *waiter)
{
    if (waiter->comm) {
        tt_notes_send_position(waiter->comm, waiter->peer);
        return;
    }
    TT_EACH (comm, &waiter->session->comms)
        tt_notes_send_position(*comm, -1);
}

static tutti_status first_failure(const tt_session *session)
{
    TT_EACH (comm, &session->comms)
        if ((*comm)->failure.status != TUTTI_OK)
            return tt_error_raise(&(*comm)->failure);
    return TUTTI_OK;
}

/* Until the watchdogs know each other, a wait counts the node's ranks itself. A rank that is
 * further on reports to the first communicator. */
static tutti_status stand_in_for_watchdog(tt_waiter *waiter, double waited)
{
    tt_session *session = waiter->session;
    TT_TRY(first_failure(session));
    if (waited < waiter->next_count || !session->peers)
        return TUTTI_OK;
    waiter->next_count = waited + COUNT_EVERY;
    for (int r = 0; r < session->size; r++)
        if (tt_life_is_lost(session, r))
            return tt_notes_fail_set_up(session,
                                        tt_fail(TUTTI_ERR_SYSTEM, "rank %d (node %s) " TT_HAS_DIED,
                                                r, session->peers[r].host));
    return TUTTI_OK;
}

static double longest_gap(const tt_settings *settings)
{
    return settings->timeout > 0 && settings->timeout < 2 * LONGEST_GAP ? settings->timeout / 2
                                                                        : LONGEST_GAP;
}

tutti_status tt_waiter_look_around(tt_waiter *waiter)
{
    tt_session *session = waiter->session;
    const double now = tt_now();
    if (waiter->start == 0) {
        waiter->start = waiter->moved = now;
        waiter->next_audit = waiter->next_count = FIRST_AUDIT;
    } else if (now - waiter->last_look > longest_gap(&session->settings)) {
        waiter->start += now - waiter->last_look;
        waiter->moved += now - waiter->last_look;
    }
    waiter->last_look = now;
    const double waited = now - waiter->start;
    if (waited < YIELD_AFTER)
        waiter->spins = 0;
    if (waited > SLEEP_AFTER)
        nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
    else if (session->crowded || waited >= YIELD_AFTER)
        sched_yield();
    /* When ranks take turns on a CPU, a short wait is the rule, and not worth a look. */
    if (session->crowded && waited < YIELD_AFTER)
        return TUTTI_OK;

    tt_watch_heed_alarms(session);
    if (session->connected)
        TT_TRY(tt_notes_read(session));
    if (waiter->comm && waiter->comm->failure.status != TUTTI_OK)
        return tt_error_raise(&waiter->comm->failure);
    if (!waiter->comm && session->size > 1 && !is_watched(session))
        TT_TRY(stand_in_for_watchdog(waiter, waited));
    if (waited >= waiter->next_audit && !session->closing) {
        waiter->next_audit = 2 * waited;
        audit(waiter);
    }
    if (waited >= FIRST_AUDIT && scene_of(waiter)) {
        const tt_stall stall = stall_of(waiter, scene_of(waiter));
        tt_watch_stall(session->watch, &stall);
    }
    return waited < YIELD_AFTER ? TUTTI_OK : keep_deadline(waiter, now);
}

/* Nothing says which communicator has blocked or broken a queue, so all of them fail. */
static tutti_status fail_all(const tt_session *session, tutti_status status)
{
    tt_error cause = {0};
    tt_error_keep(&cause, status);
    TT_EACH (comm, &session->comms)
        (void)tt_comm_fail(*comm, tt_error_raise(&cause));
    return session->comms.count ? first_failure(session) : tt_error_raise(&cause);
}

tutti_status tt_queue_test(tt_session *session, uint64_t mark, bool *done)
{
    tt_backend *backend = session->backend;
    *done = true;
    const tutti_status status =
        backend->device ? backend->device->reached(backend, mark, done) : TUTTI_OK;
    if (status != TUTTI_OK)
        return fail_all(session, status);
    /* The watchdog, or a near rank that gave up, lets the queue through with nothing done. */
    if (atomic_load(&session->alarmed))
        tt_watch_heed_alarms(session);
    if (backend->device) {
        TT_EACH (comm, &session->comms)
            if (tt_comm_fail(*comm, tt_device_comm_check(*comm)) == TUTTI_OK && *done && mark == 0)
                __atomic_store_n(&(*comm)->ledger.confirmed, (*comm)->ledger.sequence,
                                 __ATOMIC_RELAXED);
    }
    return first_failure(session);
}

tutti_status tt_queue_wait(tt_session *session, uint64_t mark)
{
    tt_waiter waiter = tt_waiter_for_session(session, "its queue on the GPU");
    waiter.on_queue = true;
    uint32_t seen = 0;
    for (bool done = false;;) {
        TT_TRY(tt_queue_test(session, mark, &done));
        if (done)
            return TUTTI_OK;
        const uint32_t progress = session->backend->device->progress(session->backend);
        if (progress != seen) {
            seen = progress;
            waiter.moved = waiter.last_look;
            waiter.reported = false;
        }
        const tutti_status status = tt_waiter_pause(&waiter);
        if (status != TUTTI_OK)
            return fail_all(session, status);
    }
}
