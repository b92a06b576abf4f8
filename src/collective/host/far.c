/* A transfer between far ranks, over MPI, as a stream of pieces. Each is short enough for TCP to
 * send with no handshake, and to be still in the cache when it is copied out. The first, the head,
 * also has the header, and lands in a buffer of the library's. A sender that disagrees can thus
 * write inside the receiver's view, never outside, and the head exposes it.
 *
 * MPI cannot cancel a send, nor a receive whose data has begun to come, and would go on reading or
 * writing long after a failure, when the memory may be gone. So it is never given the user's own
 * addresses. It reaches the arena through a second mapping, which can be taken away, and other
 * memory through a buffer. */
#include "collective/host/exchange.h"

#include "collective/notes.h"

#include <sched.h>
#include <sys/mman.h>

#define PIECE_BYTES (63 * TT_KIB)
enum { HEADER_BYTES = 32, MOST_BUFFERS = 256 };

/* MPI keeps what comes before its receive, however much. So a sender stops after FIRST_PIECES until
 * the head is received, and then makes sure of one piece in every PACE. */
enum { FIRST_PIECES = 5, PACE = TT_FAR_WINDOW / 2 };

/* The bytes in the piece that starts at byte `first`. The head is copied at both ends, so it is the
 * one that may be short. */
static int64_t piece_bytes(const tt_transfer *t, int64_t first)
{
    const int64_t whole = tt_flow_fit(t, PIECE_BYTES);
    return first ? whole : t->bytes <= whole ? t->bytes : (t->bytes - 1) % whole + 1;
}

static tutti_status borrow(tt_session *session, char **buffer)
{
    *buffer = session->spare_buffers.count
                  ? session->spare_buffers.at[--session->spare_buffers.count]
                  : malloc(HEADER_BYTES + PIECE_BYTES);
    session->lent_buffers += *buffer != NULL;
    return *buffer ? TUTTI_OK : tt_out_of_memory("a piece of a message");
}

static void give_back(tt_session *session, char *buffer)
{
    session->lent_buffers--;
    if (session->spare_buffers.count == MOST_BUFFERS ||
        tt_push(&session->spare_buffers, buffer) != TUTTI_OK)
        free(buffer);
}

/* Whether the next piece is sent only when its receive has been posted. A collective's transfers
 * that are too short to wait for that are counted, so that a run of them cannot get far ahead
 * either. A user's send goes by its length alone, so that a program that can deadlock does at once.
 */
static bool is_confirmed(const tt_flow *flow)
{
    enum { ENVELOPE_BYTES = 256 };
    const tt_transfer *t = flow->transfer;
    if (flow->posted > 0)
        return flow->posted % PACE == 0 && t->bytes - flow->moved > PACE * PIECE_BYTES;
    if (t->pairing != TT_PAIRED_IN_COLLECTIVE)
        return t->bytes > PIECE_BYTES;
    int64_t *unconfirmed = &t->comm->links[t->peer].unconfirmed;
    *unconfirmed += t->bytes + ENVELOPE_BYTES;
    if (t->bytes <= FIRST_PIECES * PIECE_BYTES && *unconfirmed <= TT_FAR_WINDOW * PIECE_BYTES)
        return false;
    *unconfirmed = 0;
    return true;
}

static tutti_status post(tt_flow *flow, void *data, int64_t bytes, MPI_Request *request)
{
    const tt_transfer *t = flow->transfer;
    const int peer = t->comm->session_rank[t->peer], tag = t->comm->tag;
    MPI_Comm mpi = t->comm->session->mpi;
    return !t->sending ? TT_MPI(MPI_Irecv, data, (int)bytes, MPI_BYTE, peer, tag, mpi, request)
           : is_confirmed(flow)
               ? TT_MPI(MPI_Issend, data, (int)bytes, MPI_BYTE, peer, tag, mpi, request)
               : TT_MPI(MPI_Isend, data, (int)bytes, MPI_BYTE, peer, tag, mpi, request);
}

static const tt_segment *window_at(const tt_peer_arena *landing, size_t k)
{
    return k ? &landing->outgrown.at[k - 1] : &landing->window;
}

/* MPI keeps pages pinned for RDMA until it sees their addresses given up. Freeing a segment shows
 * it only the first mapping's, and a later segment has new pages at the same place in the second.
 */
static void refresh_landing(tt_session *session)
{
    if (session->landing_frees == session->cpu->arena.frees)
        return;
    session->landing_frees = session->cpu->arena.frees;
    for (size_t k = 0; k <= session->landing.outgrown.count; k++) {
        const tt_segment *window = window_at(&session->landing, k);
        if (window->base)
            (void)madvise(window->base, (size_t)window->bytes, MADV_DONTNEED);
    }
}

/* Sets `direct`, for a transfer that has more than a head. */
static tutti_status find_way(tt_flow *flow)
{
    const tt_transfer *t = flow->transfer;
    tt_session *session = t->comm->session;
    if (t->buffer)
        return TUTTI_OK;
    const int64_t offset = tt_heap_file_offset(&session->host_heap, t->data);
    refresh_landing(session);
    session->landing.descriptor = session->cpu->arena.address.descriptor;
    return offset < 0 ? TUTTI_OK
                      : tt_peer_arena_reach(&session->landing, offset, t->bytes, &flow->direct);
}

static tutti_status post_piece(tt_flow *flow)
{
    const tt_transfer *t = flow->transfer;
    const int64_t first = flow->moved, bytes = piece_bytes(t, first);
    const int64_t header_bytes = flow->posted ? 0 : HEADER_BYTES;
    tt_piece *piece = &flow->piece[flow->posted % TT_FAR_WINDOW];
    piece->buffer = NULL;
    if (header_bytes || !flow->direct)
        TT_TRY(borrow(t->comm->session, &piece->buffer));
    if (header_bytes && t->sending) {
        const tt_header header = tt_header_of(t);
        memset(piece->buffer, 0, HEADER_BYTES);
        memcpy(piece->buffer, &header, sizeof header);
    }
    if (piece->buffer && t->sending)
        tt_flow_copy(t, first, bytes, piece->buffer + header_bytes);
    /* A head has room for any sender's, which makes a mismatch no error to MPI. */
    const tutti_status status =
        post(flow, piece->buffer ? piece->buffer : flow->direct + first,
             header_bytes + (header_bytes && !t->sending ? PIECE_BYTES : bytes), &piece->request);
    if (status != TUTTI_OK && piece->buffer)
        give_back(t->comm->session, piece->buffer);
    TT_TRY(status);
    flow->posted++;
    flow->moved += bytes;
    t->comm->links[t->peer].served[t->sending] += flow->moved == t->bytes;
    return TUTTI_OK;
}

static int64_t most_flying(const tt_flow *flow)
{
    const tt_transfer *t = flow->transfer;
    return !flow->direct && t->comm->session->lent_buffers >= MOST_BUFFERS ? 1
           : t->sending && flow->landed == 0                               ? FIRST_PIECES
                                                                           : TT_FAR_WINDOW;
}

static tutti_status post_pieces(tt_flow *flow)
{
    while (flow->moved < flow->transfer->bytes && flow->posted - flow->landed < most_flying(flow))
        TT_TRY(post_piece(flow));
    return TUTTI_OK;
}

static tutti_status land_oldest(tt_flow *flow)
{
    const tt_transfer *t = flow->transfer;
    char *buffer = flow->piece[flow->landed % TT_FAR_WINDOW].buffer;
    if (buffer && !t->sending) {
        const int64_t first =
            flow->landed ? piece_bytes(t, 0) + (flow->landed - 1) * piece_bytes(t, 1) : 0;
        TT_TRY(first ? TUTTI_OK : tt_header_take(t, flow->turn, (const tt_header *)buffer));
        tt_flow_copy(t, first, piece_bytes(t, first), buffer + (first ? 0 : HEADER_BYTES));
    }
    if (buffer)
        give_back(t->comm->session, buffer);
    flow->landed++;
    return TUTTI_OK;
}

/* MPI cannot take back a send. A sender that has failed may have taken away the memory that its
 * pieces point to, but it sent a note and raised the alarm first. So a receiver looks for either
 * before and after them. */
static tutti_status vouch(const tt_transfer *t)
{
    if (t->sending || piece_bytes(t, 0) == t->bytes)
        return TUTTI_OK;
    for (int look = 0; look < 2; look++) /* the first may only make MPI take the note in */
        TT_TRY(tt_notes_read(t->comm->session));
    return tt_comm_check(t->comm);
}

static tutti_status set_out(tt_flow *flow)
{
    const tt_transfer *t = flow->transfer;
    TT_TRY(vouch(t));
    flow->started = true;
    flow->direct = NULL;
    flow->posted = flow->landed = 0;
    TT_TRY(piece_bytes(t, 0) < t->bytes ? find_way(flow) : TUTTI_OK);
    TT_TRY(post_piece(flow));
    return post_pieces(flow);
}

tutti_status tt_far_step(tt_flow *flow, bool *progress)
{
    if (!flow->started) {
        TT_TRY(set_out(flow));
        *progress = true;
        if (flow->transfer->sending)
            return TUTTI_OK; /* so that the receives are posted before any time goes into polling */
    }
    while (flow->landed < flow->posted) {
        int landed = 0;
        TT_TRY(TT_MPI(MPI_Test, &flow->piece[flow->landed % TT_FAR_WINDOW].request, &landed,
                      MPI_STATUS_IGNORE));
        if (!landed)
            return TUTTI_OK;
        *progress = true;
        TT_TRY(land_oldest(flow));
        TT_TRY(post_pieces(flow));
    }
    TT_TRY(vouch(flow->transfer));
    flow->done = true;
    return TUTTI_OK;
}

/* From now on, MPI finds pages at these addresses that nobody else uses. */
static void disown_landing(tt_peer_arena *landing)
{
    for (size_t k = 0; k <= landing->outgrown.count; k++) {
        const tt_segment *window = window_at(landing, k);
        if (window->base)
            (void)mmap(window->base, (size_t)window->bytes, PROT_READ | PROT_WRITE,
                       MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    }
    landing->window = (tt_segment){0};
    landing->outgrown.count = 0;
}

void tt_far_abandon(tt_flow *flow, double start)
{
    const tt_transfer *t = flow->transfer;
    /* A send may never be matched. A receive that outlives its cancelling has been. */
    const double end = start + (t->sending ? 0.1 : 1);
    bool in_use = false;
    for (int64_t k = flow->posted; k-- > flow->landed && !t->sending;)
        if (flow->piece[k % TT_FAR_WINDOW].request != MPI_REQUEST_NULL)
            (void)MPI_Cancel(&flow->piece[k % TT_FAR_WINDOW].request);
    for (int64_t k = flow->landed; k < flow->posted; k++) {
        tt_piece *piece = &flow->piece[k % TT_FAR_WINDOW];
        int over = 0;
        while (MPI_Test(&piece->request, &over, MPI_STATUS_IGNORE) == MPI_SUCCESS && !over &&
               tt_now() < end)
            sched_yield();
        t->comm->session->lent_buffers -= piece->buffer != NULL;
        (piece->request == MPI_REQUEST_NULL ? free : tt_abandon)(piece->buffer);
        in_use |= piece->request != MPI_REQUEST_NULL;
        if (piece->request != MPI_REQUEST_NULL)
            (void)MPI_Request_free(&piece->request);
    }
    if (in_use && flow->direct)
        disown_landing(&t->comm->session->landing);
}

void tt_far_close(tt_session *session)
{
    session->landing.descriptor = -1; /* it is the arena's */
    tt_peer_arena_close(&session->landing);
    TT_EACH (buffer, &session->spare_buffers)
        free(*buffer);
    free(session->spare_buffers.at);
}
