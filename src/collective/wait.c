#include "collective/wait.h"

#include "collective/device/device_comm.h"
#include "collective/notes.h"

#include <sched.h>
#include <stdio.h>
#include <time.h>

/* All in seconds since a wait proved slow. */
static const double YIELD_AFTER = 100e-6, SLEEP_AFTER = 0.2, FIRST_AUDIT = 0.1, REPORT_AFTER = 60;

static void describe(const tt_waiter *waiter, double seconds)
{
    const tutti_comm *comm = waiter->comm;
    char awaited[TT_HOST_NAME_BYTES + 32];
    if (comm && waiter->peer >= 0)
        (void)snprintf(awaited, sizeof awaited, "rank %d (node %s)", waiter->peer,
                       tt_host_of(comm, waiter->peer));
    const char *what = comm && waiter->peer >= 0 ? awaited : waiter->what;
    const tt_entry *last = comm ? tt_ledger_find(&comm->ledger, comm->ledger.sequence) : NULL;
    if (last)
        tt_set_message("rank %d has waited %.1f s for %s, in or after collective %llu (%s, %s)",
                       comm->rank, seconds, what, (unsigned long long)comm->ledger.sequence,
                       tt_call_name(last->signature), tt_site_text(last->site));
    else
        tt_set_message("rank %d has waited %.1f s for %s", waiter->session->rank, seconds, what);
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

tutti_status tt_waiter_look_around(tt_waiter *waiter)
{
    tt_session *session = waiter->session;
    const double now = tt_now(), timeout = session->settings.timeout;
    if (waiter->start == 0) {
        waiter->start = now;
        waiter->next_audit = FIRST_AUDIT;
    }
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

    if (session->connected)
        TT_TRY(tt_notes_read(session));
    if (waiter->comm && waiter->comm->failure.status != TUTTI_OK)
        return tt_error_raise(&waiter->comm->failure);
    if (waited >= waiter->next_audit && !session->closing) {
        waiter->next_audit = 2 * waited;
        audit(waiter);
    }
    if (timeout > 0 && waited > timeout) {
        describe(waiter, waited);
        return tt_fail(TUTTI_ERR_TIMEOUT, "timed out: %s; TUTTI_TIMEOUT sets the limit",
                       tutti_last_error());
    }
    if (waited > REPORT_AFTER && !waiter->reported) {
        waiter->reported = true;
        describe(waiter, waited);
        (void)fprintf(stderr, "tutti: %s\n", tutti_last_error());
    }
    return TUTTI_OK;
}

static tutti_status first_failure(const tt_session *session)
{
    TT_EACH (comm, &session->comms)
        if ((*comm)->failure.status != TUTTI_OK)
            return tt_error_raise(&(*comm)->failure);
    return TUTTI_OK;
}

/* Nothing says which communicator has blocked or broken a queue, so all of them fail. */
static tutti_status fail_all(const tt_session *session, tutti_status status)
{
    tt_error cause = {0};
    tt_error_keep(&cause, status);
    TT_EACH (comm, &session->comms)
        (void)tt_comm_fail(*comm, tt_error_raise(&cause));
    return tt_error_raise(&cause);
}

tutti_status tt_queue_test(tt_session *session, uint64_t mark, bool *done)
{
    tt_backend *backend = session->backend;
    *done = true;
    if (backend->device) {
        const tutti_status status = backend->device->reached(backend, mark, done);
        if (status != TUTTI_OK)
            return fail_all(session, status);
        /* A near rank that gave up has let the queue through, with nothing done. */
        TT_EACH (comm, &session->comms)
            (void)tt_comm_fail(*comm, tt_device_comm_check(*comm));
    }
    return first_failure(session);
}

tutti_status tt_queue_wait(tt_session *session, uint64_t mark)
{
    tt_waiter waiter = tt_waiter_for_session(session, "its queue on the GPU");
    for (bool done = false;;) {
        TT_TRY(tt_queue_test(session, mark, &done));
        if (done)
            return TUTTI_OK;
        const tutti_status status = tt_waiter_pause(&waiter);
        if (status != TUTTI_OK)
            return fail_all(session, status);
    }
}
