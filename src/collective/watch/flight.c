#include "collective/watch/flight.h"

#include "collective/watch/watch.h"
#include "tutti/diagnose.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Fields are parted by tabs and records by lines, so the user's text may have neither. */
static void put_text(FILE *file, const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        (void)putc(*c < ' ' ? '?' : *c, file);
    (void)putc('\n', file);
}

static void put_call(FILE *file, tt_signature signature, const char *state, const char *site)
{
    const tt_signature_text text = tt_signature_describe(signature);
    (void)fprintf(file, "\t%s\t%s\t%s\t%s\t%s\t%s\t", tt_call_name(signature), text.type,
                  text.reduction, text.root, text.count, state);
    put_text(file, tt_site_text(site));
}

static void put_header(FILE *file, const tutti_comm *comm, const char *name, const tt_stall *stall)
{
    (void)fprintf(file,
                  "tutti-flight-record\t1\ncommunicator\t%s\ntime\t%lld\nrank\t%d\nranks\t%d\n",
                  name, (long long)time(NULL), comm->rank, comm->size);
    (void)fputs("node\t", file);
    put_text(file, tt_host_of(comm, comm->rank));
    /* For a rank that leaves no file, its neighbour's has the node. */
    (void)fputs("next-node\t", file);
    put_text(file, tt_host_of(comm, (comm->rank + 1) % comm->size));
    if (comm->alarm.cause.status != TUTTI_OK) {
        (void)fputs("failure\t", file);
        put_text(file, comm->alarm.cause.message);
    }
    if (stall->kind != TT_NOT_WAITING && (stall->foreign || stall->comm != comm->id)) {
        (void)fprintf(file, "waits-elsewhere\t%s, ", tt_call_name(stall->call.signature));
        put_text(file, stall->call.site);
    }
}

/* A rank that is still making calls may overwrite the oldest entries, so those are left out. */
static uint64_t first_kept(uint64_t latest, uint64_t room)
{
    return latest > room - room / 8 ? latest - (room - room / 8) + 1 : 1;
}

static void put_collectives(FILE *file, const tutti_comm *comm, const tt_stall *stall)
{
    const tt_ledger *ledger = &comm->ledger;
    const uint64_t latest = tt_ledger_latest(ledger);
    const bool waits = stall->kind == TT_IN_COLLECTIVE && !stall->foreign &&
                       stall->comm == comm->id && stall->sequence == latest;
    for (uint64_t sequence = first_kept(latest, TT_LEDGER_ENTRIES); sequence <= latest;
         sequence++) {
        const tt_entry entry = ledger->entry[sequence % TT_LEDGER_ENTRIES];
        const char *state =
            sequence == latest && waits                ? "waiting"
            : sequence == latest && comm->alarm.heeded ? "failed"
            : comm->gpu && sequence > __atomic_load_n(&ledger->confirmed, __ATOMIC_RELAXED)
                ? "queued"
                : "done";
        (void)fprintf(file, "call\t%llu\t%016llx", (unsigned long long)sequence,
                      (unsigned long long)entry.chain);
        put_call(file, entry.signature, state, entry.site);
    }
}

static void put_details(FILE *file, const tutti_comm *comm)
{
    const tt_ledger *ledger = &comm->ledger;
    const uint64_t latest = __atomic_load_n(&ledger->details, __ATOMIC_ACQUIRE);
    for (uint64_t k = first_kept(latest, TT_LEDGER_DETAILS); k <= latest; k++) {
        const tt_detail detail = ledger->detail[k % TT_LEDGER_DETAILS];
        const bool sending = detail.signature.call == TT_SEND,
                   transfer = sending || detail.signature.call == TT_RECV;
        const char *state = "-";
        if (transfer)
            state = detail.number >=
                            __atomic_load_n(&comm->links[detail.signature.root].finished[sending],
                                            __ATOMIC_RELAXED)
                        ? "waiting"
                    : comm->gpu ? "queued"
                                : "done";
        (void)fprintf(file, "%s\t%llu\t%llu", transfer ? "transfer" : "member",
                      (unsigned long long)detail.sequence, (unsigned long long)detail.number);
        put_call(file, detail.signature, state, detail.site);
    }
}

/* Readers see a file whole or not at all, and a later record replaces an earlier one. */
static tutti_status write_record(const tutti_comm *comm, const char *folder)
{
    const tt_watch *watch = comm->session->watch;
    const tt_stall stall = tt_watch_current_stall(watch);
    char name[64], path[PATH_MAX], draft[PATH_MAX + 8];
    /* The communicators of one split share an id, but not their first rank. */
    (void)snprintf(name, sizeof name, "%08x.%llu.%d", (unsigned)watch->mail.addresses[0].name,
                   (unsigned long long)comm->id, comm->session_rank[0]);
    (void)snprintf(path, sizeof path, "%s/%s-rank%d.flight", folder, name, comm->rank);
    (void)snprintf(draft, sizeof draft, "%s.part", path);
    (void)mkdir(folder, 0777);
    FILE *file = fopen(draft, "we");
    if (file) {
        put_header(file, comm, name, &stall);
        put_collectives(file, comm, &stall);
        put_details(file, comm);
        (void)fputs("end\n", file);
        const bool written = !ferror(file);
        if (fclose(file) == 0 && written && rename(draft, path) == 0)
            return TUTTI_OK;
    }
    tt_set_message("cannot write a flight record in %.500s: %s", folder, strerror(errno));
    if (file)
        unlink(draft);
    return TUTTI_ERR_SYSTEM;
}

void tt_flight_write_unasked(const tutti_comm *comm)
{
    const char *folder = comm->session->settings.flight_folder;
    if (folder && write_record(comm, folder) != TUTTI_OK)
        (void)fprintf(stderr, "tutti: %s\n", tutti_last_error());
}

tutti_status tutti_write_flight_record(const tutti_comm *comm, const char *folder)
{
    TT_REQUIRE(comm);
    folder = folder ? folder : comm->session->settings.flight_folder;
    if (!folder || !*folder)
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "tutti_write_flight_record: give a `folder`, or set TUTTI_FLIGHT_DIR");
    tt_watchdog_lock();
    const tutti_status status = write_record(comm, folder);
    tt_watchdog_unlock();
    return status;
}
