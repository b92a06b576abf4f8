/* A transfer between far ranks, over MPI. The first message, the head, has the header and lands in
 * a buffer of the library's. It carries the data too, or half of it, if that saves TCP a handshake.
 * The rest follows in pieces, straight into the user's memory if that is dense. A sender that
 * disagrees can thus write inside the receiver's view, never outside, and the head exposes it. */
#include "collective/host/exchange.h"

#include "collective/notes.h"

#define HEAD_DATA (63 * TT_KIB)
#define PIECE_BYTES (2 * TT_MIB)
enum { HEAD_OFFSET = 32 };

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

static tutti_status post_head(tt_flow *flow)
{
    const tt_transfer *t = flow->transfer;
    tt_session *session = t->comm->session;
    const int64_t bytes = message_bytes(t, 0, true);
    flow->started = true;
    flow->bounce = NULL;
    flow->landed = flow->oldest = flow->flying = 0;
    flow->head = session->spare_heads.count ? session->spare_heads.at[--session->spare_heads.count]
                                            : malloc(HEAD_OFFSET + HEAD_DATA);
    if (!flow->head)
        return tt_out_of_memory("a message");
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
    while (flow->moved < t->bytes && flow->flying < (t->buffer ? 1 : TT_FAR_WINDOW)) {
        const int64_t first = flow->moved, bytes = message_bytes(t, first, false);
        if (t->buffer && !flow->bounce)
            flow->bounce = malloc((size_t)bytes);
        if (t->buffer && !flow->bounce)
            return tt_out_of_memory("a strided message");
        if (t->buffer && t->sending)
            tt_flow_copy(t, first, bytes, flow->bounce);
        TT_TRY(post(flow, t->buffer ? flow->bounce : t->data + first, bytes));
        count_moved(flow, bytes);
    }
    return TUTTI_OK;
}

static tutti_status land_oldest(tt_flow *flow)
{
    const tt_transfer *t = flow->transfer;
    const int64_t first = flow->landed, bytes = message_bytes(t, first, flow->head != NULL);
    flow->oldest = (flow->oldest + 1) % TT_FAR_WINDOW;
    flow->flying--;
    flow->landed += bytes;
    if (!flow->head) {
        if (t->buffer && !t->sending)
            tt_flow_copy(t, first, bytes, flow->bounce);
        return TUTTI_OK;
    }
    if (!t->sending) {
        const tt_header *header = (const tt_header *)flow->head;
        if (!tt_header_matches(t, header))
            return tt_header_mismatch(t, flow->turn, header);
        tt_flow_copy(t, 0, bytes, flow->head + HEAD_OFFSET);
    }
    TT_TRY(tt_push(&t->comm->session->spare_heads, flow->head));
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
    free(flow->bounce);
    flow->done = true;
    return TUTTI_OK;
}

void tt_far_abandon(tt_flow *flow)
{
    bool in_use = false;
    for (int k = 0; k < flow->flying; k++) {
        MPI_Request *request = &flow->request[(flow->oldest + k) % TT_FAR_WINDOW];
        int over = *request == MPI_REQUEST_NULL;
        if (!over && !flow->transfer->sending)
            (void)MPI_Cancel(request);
        (void)MPI_Test(request, &over, MPI_STATUS_IGNORE);
        if (!over)
            (void)MPI_Request_free(request);
        in_use |= !over;
    }
    (in_use ? tt_abandon : free)(flow->head);
    (in_use ? tt_abandon : free)(flow->bounce);
}
