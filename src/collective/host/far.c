/* A transfer between far ranks, over MPI. The first message, the head, has the header and lands in
 * a buffer of the library's. It carries the data too, or half of it, if that saves TCP a handshake.
 * The rest follows in pieces. A sender that disagrees can thus write inside the receiver's view,
 * never outside, and the head exposes it.
 *
 * MPI cannot cancel a receive whose data has begun to come, and would go on writing long after a
 * failure. So it is never given the user's own addresses to write to. Pieces land in the arena
 * through a second mapping, which can be taken away, and reach other memory through a buffer. */
#include "collective/host/exchange.h"

#include "collective/notes.h"

#include <sched.h>
#include <sys/mman.h>

#define HEAD_DATA (63 * TT_KIB)
#define PIECE_BYTES (2 * TT_MIB)
enum { HEAD_OFFSET = 32, MOST_SPARE_PIECES = 4 };

/* The bytes in the message that starts at byte `first`. */
static int64_t message_bytes(const tt_transfer *t, int64_t first, bool head)
{
    if (head && t->bytes > 2 * HEAD_DATA)
        return 0;
    return tt_min(t->bytes - first, tt_flow_fit(t, head ? HEAD_DATA : PIECE_BYTES));
}

static tutti_status post(tt_flow *flow, void *data, int64_t bytes)
{
    const tt_transfer *t = flow->transfer;
    const tutti_comm *comm = t->comm;
    MPI_Request *request = &flow->request[(flow->oldest + flow->flying) % TT_FAR_WINDOW];
    const int peer = comm->session_rank[t->peer];
    TT_TRY(t->sending ? TT_MPI(MPI_Isend, data, (int)bytes, MPI_BYTE, peer, comm->tag,
                               comm->session->mpi, request)
                      : TT_MPI(MPI_Irecv, data, (int)bytes, MPI_BYTE, peer, comm->tag,
                               comm->session->mpi, request));
    flow->flying++;
    return TUTTI_OK;
}

static void count_moved(tt_flow *flow, int64_t bytes)
{
    const tt_transfer *t = flow->transfer;
    flow->moved += bytes;
    t->comm->links[t->peer].served[t->sending] += flow->moved == t->bytes;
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

/* Sets `direct`, for a transfer that has pieces. */
static tutti_status find_way(tt_flow *flow)
{
    const tt_transfer *t = flow->transfer;
    tt_session *session = t->comm->session;
    if (t->buffer || t->sending) {
        flow->direct = t->buffer ? NULL : t->data;
        return TUTTI_OK;
    }
    const int64_t offset = tt_heap_file_offset(&session->host_heap, t->data);
    refresh_landing(session);
    session->landing.descriptor = session->cpu->arena.address.descriptor;
    return offset < 0 ? TUTTI_OK
                      : tt_peer_arena_reach(&session->landing, offset, t->bytes, &flow->direct);
}

static tutti_status post_head(tt_flow *flow)
{
    const tt_transfer *t = flow->transfer;
    tt_session *session = t->comm->session;
    const int64_t bytes = message_bytes(t, 0, true);
    flow->started = true;
    flow->direct = flow->bounce[0] = flow->bounce[1] = NULL;
    flow->landed = flow->oldest = flow->flying = 0;
    flow->head = session->spare_heads.count ? session->spare_heads.at[--session->spare_heads.count]
                                            : malloc(HEAD_OFFSET + HEAD_DATA);
    if (!flow->head)
        return tt_out_of_memory("a message");
    TT_TRY(bytes < t->bytes ? find_way(flow) : TUTTI_OK);
    count_moved(flow, bytes);
    if (!t->sending)
        return post(flow, flow->head, HEAD_OFFSET + HEAD_DATA);
    const tt_header header = tt_header_of(t);
    memset(flow->head, 0, HEAD_OFFSET);
    memcpy(flow->head, &header, sizeof header);
    tt_flow_copy(t, 0, bytes, flow->head + HEAD_OFFSET);
    return post(flow, flow->head, HEAD_OFFSET + bytes);
}

static tutti_status post_pieces(tt_flow *flow)
{
    const tt_transfer *t = flow->transfer;
    tt_session *session = t->comm->session;
    while (flow->moved < t->bytes &&
           flow->flying < (flow->direct ? TT_FAR_WINDOW : TT_FAR_BOUNCES)) {
        const int64_t first = flow->moved, bytes = message_bytes(t, first, false);
        char **bounce = &flow->bounce[(flow->oldest + flow->flying) % TT_FAR_BOUNCES];
        if (!flow->direct && !*bounce)
            *bounce = session->spare_pieces.count
                          ? session->spare_pieces.at[--session->spare_pieces.count]
                          : malloc(PIECE_BYTES);
        if (!flow->direct && !*bounce)
            return tt_out_of_memory("a piece of a message");
        if (!flow->direct && t->sending)
            tt_flow_copy(t, first, bytes, *bounce);
        TT_TRY(post(flow, flow->direct ? flow->direct + first : *bounce, bytes));
        count_moved(flow, bytes);
    }
    return TUTTI_OK;
}

static void return_bounces(tt_flow *flow)
{
    tt_session *session = flow->transfer->comm->session;
    for (char **bounce = flow->bounce; bounce < flow->bounce + TT_FAR_BOUNCES; bounce++)
        if (*bounce && (session->spare_pieces.count == MOST_SPARE_PIECES ||
                        tt_push(&session->spare_pieces, *bounce) != TUTTI_OK))
            free(*bounce);
}

static tutti_status land_oldest(tt_flow *flow)
{
    const tt_transfer *t = flow->transfer;
    const int64_t first = flow->landed, bytes = message_bytes(t, first, flow->head != NULL);
    char *bounce = flow->bounce[flow->oldest % TT_FAR_BOUNCES];
    flow->oldest = (flow->oldest + 1) % TT_FAR_WINDOW;
    flow->flying--;
    flow->landed += bytes;
    if (!flow->head) {
        if (!flow->direct && !t->sending)
            tt_flow_copy(t, first, bytes, bounce);
        return TUTTI_OK;
    }
    if (!t->sending) {
        const tt_header *header = (const tt_header *)flow->head;
        if (!tt_header_matches(t, header))
            return tt_header_mismatch(t, flow->turn, header);
        tt_flow_copy(t, 0, bytes, flow->head + HEAD_OFFSET);
    }
    if (tt_push(&t->comm->session->spare_heads, flow->head) != TUTTI_OK)
        free(flow->head);
    flow->head = NULL;
    return TUTTI_OK;
}

/* MPI cannot take back a send. A sender that has failed may have reused or freed the memory that
 * its pieces point to, but it sent a note first. So a receiver looks for one before and after them.
 */
static tutti_status vouch(const tt_transfer *t)
{
    if (t->sending || message_bytes(t, 0, true) == t->bytes)
        return TUTTI_OK;
    for (int look = 0; look < 2; look++) /* the first may only make MPI take the note in */
        TT_TRY(tt_notes_read(t->comm->session));
    return tt_error_raise(&t->comm->failure);
}

tutti_status tt_far_step(tt_flow *flow, bool *progress)
{
    if (!flow->started) {
        TT_TRY(vouch(flow->transfer));
        TT_TRY(post_head(flow));
        TT_TRY(post_pieces(flow));
        *progress = true;
        if (flow->transfer->sending)
            return TUTTI_OK; /* so that the receives are posted before any time goes into polling */
    }
    for (;;) {
        int landed = 0;
        TT_TRY(post_pieces(flow));
        if (flow->flying == 0)
            break;
        TT_TRY(TT_MPI(MPI_Test, &flow->request[flow->oldest], &landed, MPI_STATUS_IGNORE));
        if (!landed)
            return TUTTI_OK;
        *progress = true;
        TT_TRY(land_oldest(flow));
    }
    TT_TRY(vouch(flow->transfer));
    return_bounces(flow);
    flow->done = true;
    return TUTTI_OK;
}

/* From now on, what MPI writes at these addresses goes to pages that nobody reads. */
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
    /* A send may never be matched. A receive that outlives its cancelling has been, and until it
     * ends, the sender's MPI reads the sender's buffer. */
    const double end = start + (t->sending ? 0.1 : 1);
    bool in_use = false;
    /* This rank may have learnt of the failure from a third, whose note the peer has not seen. */
    if (t->sending && flow->flying)
        tt_notes_send_failure(t->comm, t->peer);
    for (int k = flow->flying; k-- > 0 && !t->sending;)
        if (flow->request[(flow->oldest + k) % TT_FAR_WINDOW] != MPI_REQUEST_NULL)
            (void)MPI_Cancel(&flow->request[(flow->oldest + k) % TT_FAR_WINDOW]);
    for (int k = 0; k < flow->flying; k++) {
        MPI_Request *request = &flow->request[(flow->oldest + k) % TT_FAR_WINDOW];
        int over = 0;
        while (MPI_Test(request, &over, MPI_STATUS_IGNORE) == MPI_SUCCESS && !over &&
               tt_now() < end)
            sched_yield();
        in_use |= *request != MPI_REQUEST_NULL;
        if (*request != MPI_REQUEST_NULL)
            (void)MPI_Request_free(request);
    }
    if (in_use && flow->direct && !t->sending)
        disown_landing(&t->comm->session->landing);
    /* So that tutti_free leaves it mapped. */
    tt_allocation *source =
        in_use && t->sending ? tt_heap_find(&t->comm->session->host_heap, flow->direct) : NULL;
    if (source)
        source->holders++;
    (in_use ? tt_abandon : free)(flow->head);
    for (int k = 0; k < TT_FAR_BOUNCES; k++)
        (in_use ? tt_abandon : free)(flow->bounce[k]);
}

void tt_far_close(tt_session *session)
{
    session->landing.descriptor = -1; /* it is the arena's */
    tt_peer_arena_close(&session->landing);
    TT_EACH (piece, &session->spare_pieces)
        free(*piece);
    free(session->spare_pieces.at);
}
