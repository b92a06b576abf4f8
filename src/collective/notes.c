#include "collective/notes.h"

#include "collective/mismatch.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

enum { NOTE_TAG = 0, WINDOW = 32 };

/* In place of a communicator, for the set-up before there is one. Ranks are then the session's. */
#define SET_UP UINT64_MAX

/* Seconds that an inquiry waits for ranks to answer, and that a rank which has not reached the call
 * in question goes on first. */
static const double INQUIRY_TIME = 2, HEAD_START = 0.5;

/* Seconds that a rank waits for a summons before it judges, for each doubling of its number. */
static const double DEFERENCE = 0.1;

/* Seconds that a roll call waits. */
static const double ROLL_TIME = 1;

/* All of a note fits MPI's eager limit, so it arrives even if its sender stops calling MPI. */
typedef struct {
    enum { POSITION, COMPLAINT, SUMMONS, TESTIMONY, FAILURE, PIECES, ROLL_CALL, PRESENT } kind;
    int32_t from;
    uint64_t comm, sequence, chain;
    uint64_t queued[2];  /* the sender's transfers with the recipient */
    tt_claim latest[2];  /* of those, for a position */
    tt_claim connecting; /* of a testimony: the transfer whose wires are being opened, if any */
    uint64_t focus;      /* of an inquiry */
    union {
        uint64_t pieces[2];
        tt_error error;          /* of a failure, or of a position that follows a refusal */
        tt_claim claims[WINDOW]; /* up to `sequence`, by sequence number modulo WINDOW */
    };
} letter;

struct tt_note {
    letter letter;
    MPI_Request request; /* of one that is sent, */
    int to;              /* and its recipient in the session */
    double arrival;      /* of one that is received */
    bool answered;       /* of a summons */
};

static tutti_status post_in_session(tt_session *session, int to, const letter *contents)
{
    if (to == session->rank || session->closing)
        return TUTTI_OK;
    TT_TRY(tt_reserve(&session->outbox, session->outbox.count + 1));
    tt_note *note = malloc(sizeof *note);
    if (!note)
        return tt_out_of_memory("a note to another rank");
    note->letter = *contents;
    note->to = to;
    /* Synchronous, so that shutting down can tell when every note has been taken. */
    const tutti_status status = TT_MPI(MPI_Issend, &note->letter, sizeof note->letter, MPI_BYTE, to,
                                       NOTE_TAG, session->mpi, &note->request);
    if (status == TUTTI_OK)
        session->outbox.at[session->outbox.count++] = note;
    else
        free(note);
    return status;
}

static tt_claim latest_transfer(const tutti_comm *comm, int peer, int side)
{
    const tt_transfer *connecting = comm->connecting;
    return connecting && connecting->peer == peer
               ? tt_claim_of(tt_signature_of_transfer(connecting), connecting->site)
               : tt_ledger_find_transfer(&comm->ledger, side == TT_SENDING ? TT_SEND : TT_RECV,
                                         peer, UINT64_MAX);
}

static tutti_status post(tutti_comm *comm, int peer, const letter *contents)
{
    letter addressed = *contents;
    addressed.from = comm->rank;
    addressed.comm = comm->id;
    memcpy(addressed.queued, comm->links[peer].queued, sizeof addressed.queued);
    for (int side = 0; side < 2 && contents->kind == POSITION; side++)
        addressed.latest[side] = latest_transfer(comm, peer, side);
    return post_in_session(comm->session, comm->session_rank[peer], &addressed);
}

static void post_to_all(tutti_comm *comm, const letter *contents)
{
    for (int peer = 0; peer < comm->size; peer++)
        post(comm, peer, contents);
}

static letter position_of(const tutti_comm *comm)
{
    return (letter){
        .kind = POSITION, .sequence = comm->ledger.sequence, .chain = comm->ledger.chain};
}

/* A rank that is always the last to come never reads its notes, so it has only one position
 * waiting. The next audit sends a newer one. */
static void post_position(tutti_comm *comm, int peer)
{
    const letter position = position_of(comm);
    TT_EACH (note, &comm->session->outbox)
        if ((*note)->to == comm->session_rank[peer] && (*note)->letter.comm == comm->id &&
            (*note)->letter.kind == POSITION)
            return;
    post(comm, peer, &position);
}

void tt_notes_send_position(tutti_comm *comm, int peer)
{
    if (comm->failure.status != TUTTI_OK)
        return;
    if (comm->rank > 0)
        post_position(comm, comm->rank - 1);
    if (comm->rank + 1 < comm->size)
        post_position(comm, comm->rank + 1);
    if (peer >= 0 && abs(peer - comm->rank) > 1)
        post_position(comm, peer);
}

void tt_notes_send_refusal(tutti_comm *comm, tutti_status status, const char *site)
{
    tt_ledger_add(&comm->ledger, (tt_signature){.call = TT_CALL_REFUSED, .count = status}, site);
    letter position = position_of(comm);
    tt_error_keep(&position.error, status);
    comm->refusal = position.error;
    comm->refused = position.sequence;
    post_to_all(comm, &position);
    (void)tt_error_raise(&position.error);
}

void tt_notes_send_failure(tutti_comm *comm, int peer)
{
    const letter failure = {.kind = FAILURE, .error = comm->alarm.cause};
    if (peer < 0)
        post_to_all(comm, &failure);
    else
        post(comm, peer, &failure);
}

tutti_status tt_notes_send_pieces(tutti_comm *comm, int peer)
{
    const uint64_t *pieces = comm->links[peer].pieces;
    return post(comm, peer, &(letter){.kind = PIECES, .pieces = {pieces[0], pieces[1]}});
}

static void discard(tt_session *session, size_t place)
{
    free(session->inbox.at[place]);
    session->inbox.at[place] = session->inbox.at[--session->inbox.count];
}

/* Moves the post: frees notes that were taken, and files those that have come. */
static tutti_status collect(tt_session *session)
{
    for (size_t n = session->outbox.count; n-- > 0;) {
        int taken = 0;
        TT_TRY(TT_MPI(MPI_Test, &session->outbox.at[n]->request, &taken, MPI_STATUS_IGNORE));
        if (taken) {
            free(session->outbox.at[n]);
            session->outbox.at[n] = session->outbox.at[--session->outbox.count];
        }
    }
    for (;;) {
        int found = 0;
        MPI_Status about;
        TT_TRY(TT_MPI(MPI_Iprobe, MPI_ANY_SOURCE, NOTE_TAG, session->mpi, &found, &about));
        if (!found)
            return TUTTI_OK;
        TT_TRY(tt_reserve(&session->inbox, session->inbox.count + 1));
        tt_note *note = calloc(1, sizeof *note);
        if (!note)
            return tt_out_of_memory("a note from another rank");
        note->arrival = tt_now();
        session->inbox.at[session->inbox.count++] = note;
        TT_TRY(TT_MPI(MPI_Recv, &note->letter, sizeof note->letter, MPI_BYTE, about.MPI_SOURCE,
                      NOTE_TAG, session->mpi, MPI_STATUS_IGNORE));
    }
}

static int count_testimonies(const tutti_comm *comm)
{
    int count = 0;
    TT_EACH (note, &comm->session->inbox)
        count += (*note)->letter.kind == TESTIMONY && (*note)->letter.comm == comm->id;
    return count;
}

static void take_claim(const letter *testimony, uint64_t sequence, tt_claim *claim)
{
    if (testimony->sequence - sequence < WINDOW)
        *claim = testimony->claims[sequence % WINDOW];
}

static tutti_status describe_refusal(const tutti_comm *comm, int rank, const tt_error *refusal)
{
    return tt_fail(TUTTI_ERR_MISMATCH, "rank %d (node %s) refused a call that others made: %s",
                   rank, tt_host_of(comm, rank), refusal->message);
}

static bool is_refusal(const tutti_comm *comm, const letter *note)
{
    return note->comm == comm->id && note->kind == POSITION && note->error.status != TUTTI_OK;
}

static const letter *find_refusal(const tutti_comm *comm)
{
    TT_EACH (note, &comm->session->inbox)
        if (is_refusal(comm, &(*note)->letter))
            return &(*note)->letter;
    return NULL;
}

/* A rank that opens a wire talks to its peer as collectives do. If the peer has gone on to one,
 * that looks like a mismatch in which no call differs. `claims` are those for `sequence`. */
static tt_stray_transfer stray_in(const letter *testimony, const tt_claim *claims,
                                  uint64_t sequence)
{
    const int peer = testimony->connecting.signature.root;
    return testimony->connecting.site[0] && testimony->sequence + 1 == sequence &&
                   claims[peer].site[0]
               ? (tt_stray_transfer){testimony->from, peer, testimony->connecting, claims[peer],
                                     sequence}
               : (tt_stray_transfer){0};
}

static tt_stray_transfer find_stray(const tutti_comm *comm, const letter *own,
                                    const tt_claim *claims, uint64_t sequence)
{
    tt_stray_transfer stray = stray_in(own, claims, sequence);
    TT_EACH (note, &comm->session->inbox)
        if (!stray.sequence && (*note)->letter.kind == TESTIMONY &&
            (*note)->letter.comm == comm->id)
            stray = stray_in(&(*note)->letter, claims, sequence);
    return stray;
}

static tutti_status judge(const tutti_comm *comm, const letter *own)
{
    tt_claim *claims = calloc((size_t)comm->size, sizeof *claims);
    if (!claims)
        return tt_fail(TUTTI_ERR_MISMATCH, "ranks disagree on a collective");
    uint64_t sequence = own->focus > WINDOW ? own->focus - WINDOW : 0;
    do {
        sequence++;
        memset(claims, 0, (size_t)comm->size * sizeof *claims);
        take_claim(own, sequence, &claims[comm->rank]);
        TT_EACH (note, &comm->session->inbox)
            if ((*note)->letter.kind == TESTIMONY && (*note)->letter.comm == comm->id)
                take_claim(&(*note)->letter, sequence, &claims[(*note)->letter.from]);
    } while (sequence < own->focus && !tt_claims_differ(claims, comm->size));

    char what[48];
    (void)snprintf(what, sizeof what, "collective %llu", (unsigned long long)sequence);
    /* If no call differs, a rank may have refused a transfer for which its peer was connecting. */
    const bool alike = !tt_claims_differ(claims, comm->size);
    const letter *refusal = alike ? find_refusal(comm) : NULL;
    const tt_stray_transfer stray = find_stray(comm, own, claims, sequence);
    tutti_status status = TUTTI_OK;
    if (sequence == comm->refused || (alike && comm->refused > sequence))
        status = describe_refusal(comm, comm->rank, &comm->refusal);
    else if (refusal)
        status = describe_refusal(comm, refusal->from, &refusal->error);
    else if (alike && stray.sequence)
        status = tt_report_stray_transfer(comm, &stray);
    else
        status = tt_report_mismatch(comm, claims, what);
    free(claims);
    return status;
}

static tutti_status adopt_failure(tutti_comm *comm, const letter *note)
{
    return tt_comm_fail_quietly(comm, tt_error_raise(&note->error));
}

static tutti_status blame_refusal(tutti_comm *comm, const letter *note)
{
    return tt_comm_fail(comm, describe_refusal(comm, note->from, &note->error));
}

static bool history_differs(const tutti_comm *comm, const letter *position)
{
    const tt_entry *own = tt_ledger_find(&comm->ledger, position->sequence);
    return own && own->chain != position->chain;
}

/* A note that explains the trouble by itself ends an inquiry. */
static bool is_explained(tutti_comm *comm)
{
    TT_EACH (note, &comm->session->inbox) {
        const letter *other = &(*note)->letter;
        if (other->comm == comm->id && other->kind == FAILURE)
            return adopt_failure(comm, other) != TUTTI_OK;
        if (is_refusal(comm, other) && history_differs(comm, other))
            return blame_refusal(comm, other) != TUTTI_OK;
    }
    return tt_comm_check(comm) != TUTTI_OK;
}

static letter testimony_of(const tutti_comm *comm, uint64_t focus)
{
    letter own = {.kind = TESTIMONY, .from = comm->rank, .focus = focus};
    if (comm->connecting)
        own.connecting = latest_transfer(comm, comm->connecting->peer, TT_SENDING);
    own.sequence = focus < comm->ledger.sequence ? focus : comm->ledger.sequence;
    for (uint64_t back = 0; back < WINDOW; back++) {
        const tt_entry *entry = tt_ledger_find(&comm->ledger, own.sequence - back);
        if (entry)
            own.claims[(own.sequence - back) % WINDOW] = tt_claim_of(entry->signature, entry->site);
    }
    return own;
}

/* Returns whether any rank has summoned this one. */
static bool testify(tutti_comm *comm)
{
    bool summoned = false;
    TT_EACH (note, &comm->session->inbox) {
        const letter *summons = &(*note)->letter;
        if (summons->kind != SUMMONS || summons->comm != comm->id)
            continue;
        summoned = true;
        if (!(*note)->answered) {
            const letter own = testimony_of(comm, summons->focus);
            (*note)->answered = post(comm, summons->from, &own) == TUTTI_OK;
        }
    }
    return summoned;
}

/* One rank judges for all, so that the notes are few: it summons the others, and sends them its
 * verdict. That is rank 0, unless it is not in a wait. Then others step in, the lower ones first.
 */
static tutti_status inquire(tutti_comm *comm, uint64_t focus)
{
    const double start = tt_now(), turn = DEFERENCE * log2(1 + comm->rank);
    double end = INFINITY; /* once this rank judges */
    post(comm, 0, &(letter){.kind = COMPLAINT, .sequence = focus, .focus = focus});
    while (collect(comm->session) == TUTTI_OK) {
        if (is_explained(comm))
            return tt_error_raise(&comm->failure);
        const double judged_by = testify(comm) ? 2 * INQUIRY_TIME : 0;
        if (isinf(end) && tt_now() >= start + judged_by + turn) {
            post_to_all(comm, &(letter){.kind = SUMMONS, .sequence = focus, .focus = focus});
            end = tt_now() + INQUIRY_TIME;
        }
        if (count_testimonies(comm) >= comm->size - 1 || tt_now() > end)
            break;
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    }
    const letter own = testimony_of(comm, focus);
    return tt_comm_fail(comm, judge(comm, &own));
}

tutti_status tt_notes_inquire(tutti_comm *comm)
{
    /* What a rank receives by mistake while it opens a wire is of its peer's next collective. */
    return inquire(comm, comm->ledger.sequence + (comm->connecting != NULL));
}

/* A rank that has gone on to a later collective will queue no more transfers for this stretch. */
static bool left_transfer_unmatched(const tutti_comm *comm, const letter *position)
{
    const uint64_t *mine = comm->links[position->from].queued, *theirs = position->queued;
    if (position->sequence > comm->ledger.sequence)
        return mine[TT_SENDING] > theirs[TT_RECEIVING] || mine[TT_RECEIVING] > theirs[TT_SENDING];
    return position->sequence < comm->ledger.sequence &&
           (theirs[TT_SENDING] > mine[TT_RECEIVING] || theirs[TT_RECEIVING] > mine[TT_SENDING]);
}

/* This rank is the one that has gone on. */
static void blame_transfer(tutti_comm *comm, const letter *position)
{
    const bool sends =
        position->queued[TT_SENDING] > comm->links[position->from].queued[TT_RECEIVING];
    const uint64_t sequence = position->sequence + 1;
    const tt_stray_transfer stray = {position->from, comm->rank, position->latest[sends],
                                     tt_ledger_claim(&comm->ledger, sequence), sequence};
    (void)tt_comm_fail(comm, tt_report_stray_transfer(comm, &stray));
}

/* Returns whether the note has no more to tell. */
static bool act_on(tutti_comm *comm, const tt_note *note)
{
    const letter *other = &note->letter;
    const bool ahead = other->sequence > comm->ledger.sequence;
    if (other->kind == PIECES) {
        uint64_t *known = comm->links[other->from].peers_pieces; /* notes are read in any order */
        for (int side = 0; side < 2; side++)
            known[side] = known[side] > other->pieces[!side] ? known[side] : other->pieces[!side];
    } else if (other->kind == FAILURE) {
        (void)adopt_failure(comm, other);
    } else if (other->kind == COMPLAINT || other->kind == SUMMONS) {
        if (!ahead || tt_now() > note->arrival + HEAD_START)
            (void)inquire(comm, other->focus);
        return false;
    } else if (history_differs(comm, other)) {
        (void)(other->error.status != TUTTI_OK ? blame_refusal(comm, other)
                                               : inquire(comm, other->sequence));
    } else if (left_transfer_unmatched(comm, other)) {
        /* Ranks in different collectives look like this too; the one that is ahead can tell. */
        if (ahead && other->error.status != TUTTI_OK)
            (void)blame_refusal(comm, other);
        else if (!ahead)
            blame_transfer(comm, other);
    }
    return !ahead;
}

static void post_for_set_up(tt_session *session, int to, letter contents)
{
    contents.comm = SET_UP;
    contents.from = session->rank;
    for (int r = 0; r < session->size; r++)
        if (to < 0 || r == to)
            post_in_session(session, r, &contents);
}

/* A roll call has its number in `sequence`, and `focus` set if it is for a timeout. */
static tutti_status act_on_set_up(tt_session *session, const letter *other)
{
    tt_roll *roll = &session->roll;
    if (other->kind == ROLL_CALL) {
        post_for_set_up(session, other->from,
                        (letter){.kind = PRESENT, .sequence = other->sequence});
        *(other->focus ? &roll->summoned : &roll->warned) = tt_now();
    } else if (other->kind == PRESENT && roll->present && other->sequence == roll->serial) {
        roll->present[other->from] = true;
    } else if (other->kind == FAILURE) {
        session->tainted = true;
        return tt_error_raise(&other->error);
    }
    return TUTTI_OK;
}

tutti_status tt_notes_read(tt_session *session)
{
    TT_TRY(collect(session));
    for (size_t n = 0; n < session->inbox.count;) {
        const tt_note *note = session->inbox.at[n];
        /* Else its communicator is on the way. */
        bool spent = note->letter.comm < session->next_id || note->letter.comm == SET_UP;
        if (note->letter.comm == SET_UP)
            TT_TRY(act_on_set_up(session, &note->letter));
        TT_EACH (comm, &session->comms)
            if ((*comm)->id == note->letter.comm && (*comm)->failure.status == TUTTI_OK)
                spent = act_on(*comm, note);
        if (spent)
            discard(session, n);
        else
            n++;
    }
    return TUTTI_OK;
}

bool *tt_notes_call_roll(tt_session *session, bool for_timeout)
{
    bool *present = session->roll.present = calloc((size_t)session->size, sizeof *present);
    if (!present)
        return NULL;
    present[session->rank] = true;
    post_for_set_up(
        session, -1,
        (letter){.kind = ROLL_CALL, .sequence = ++session->roll.serial, .focus = for_timeout});
    for (const double end = tt_now() + ROLL_TIME; tt_now() < end &&
                                                  memchr(present, false, (size_t)session->size) &&
                                                  tt_notes_read(session) == TUTTI_OK;)
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    session->roll.present = NULL;
    return present;
}

tutti_status tt_notes_fail_set_up(tt_session *session, tutti_status status)
{
    letter failure = {.kind = FAILURE};
    tt_error_keep(&failure.error, status);
    post_for_set_up(session, -1, failure);
    return tt_error_raise(&failure.error);
}

void tt_notes_close(tt_session *session)
{
    TT_EACH (note, &session->outbox) {
        (void)MPI_Request_free(&(*note)->request);
        tt_abandon(*note);
    }
    TT_EACH (note, &session->inbox)
        free(*note);
    free(session->outbox.at);
    free(session->inbox.at);
}
