/* Making, failing and closing communicators. */
#include "collective/comm.h"

#include "collective/agree.h"
#include "collective/device/device_comm.h"
#include "collective/host/exchange.h"
#include "collective/notes.h"

#include <stdio.h>

/* Where a rank keeps what its near ranks need. */
typedef struct {
    int64_t board;
    tt_gate_address gates;
} address;

static void free_comm(tutti_comm *comm)
{
    tt_session *session = comm->session;
    size_t kept = 0;
    TT_EACH (other, &session->comms)
        if (*other != comm)
            session->comms.at[kept++] = *other;
    session->comms.count = kept;
    tt_device_comm_free(comm);
    tt_board_free(comm);
    tt_layout_free(&comm->host.layout);
    tt_layout_free(&comm->device.layout);
    free(comm->session_rank);
    free(comm->links);
    free(comm->scratch);
    free(comm);
}

static tutti_status lay_out(tutti_comm *comm, tt_fabric *fabric, bool by_device)
{
    uint64_t *labels = (uint64_t *)comm->scratch;
    for (int r = 0; r < comm->size; r++)
        labels[r] = by_device ? tt_peer_of(comm, r)->device : tt_peer_of(comm, r)->node;
    return tt_layout_make(labels, comm->size, comm->rank, &fabric->layout);
}

static void describe(tutti_comm *comm)
{
    const tt_session *session = comm->session;
    comm->about = session->backend->about;
    comm->about.host = tt_host_of(comm, comm->rank);
    comm->about.near_ranks = comm->data->layout.near;
    comm->about.islands = comm->data->layout.islands;
    comm->about.tutti_version = TUTTI_QUOTE(TUTTI_VERSION_MAJOR) "." TUTTI_QUOTE(
        TUTTI_VERSION_MINOR) "." TUTTI_QUOTE(TUTTI_VERSION_PATCH);
    comm->about.mpi_version = session->mpi_version;
    comm->about.hwloc_version = tt_hwloc_version();
}

/* All that a rank can do alone. `members` are session ranks, or NULL for all of them. On failure,
 * `*made` may still need freeing. */
static tutti_status make_comm(tt_session *session, uint64_t id, const int *members, int size,
                              tutti_comm **made, address *mine)
{
    tutti_comm *comm = calloc(1, sizeof *comm);
    if (!comm)
        return tt_out_of_memory("a communicator");
    *made = comm;
    comm->session = session;
    comm->id = comm->ledger.chain = id;
    comm->tag = 1 + (int)(id % (uint64_t)session->tags); /* tag 0 is for notes */
    comm->size = size;
    comm->session_rank = calloc((size_t)size, sizeof *comm->session_rank);
    comm->links = calloc((size_t)size, sizeof *comm->links);
    comm->scratch = calloc(3 * (size_t)size, sizeof *comm->scratch);
    if (!comm->session_rank || !comm->links || !comm->scratch)
        return tt_out_of_memory("a communicator");
    for (int r = 0; r < size; r++) {
        comm->session_rank[r] = members ? members[r] : r;
        if (comm->session_rank[r] == session->rank)
            comm->rank = r;
    }
    comm->host = (tt_fabric){&tt_host_fabric, comm, &session->cpu->base, &session->host_heap, {0}};
    comm->data = &comm->host;
    TT_TRY(lay_out(comm, &comm->host, false));
    TT_TRY(tt_board_make(comm, &mine->board));
    if (session->backend->device) {
        comm->device = (tt_fabric){&tt_device_fabric, comm, session->backend, session->heap, {0}};
        comm->data = &comm->device;
        TT_TRY(lay_out(comm, &comm->device, true));
        TT_TRY(tt_device_comm_make(comm, &mine->gates));
    }
    describe(comm);
    return tt_push(&session->comms, comm);
}

/* `addresses` is indexed by `place_of[rank]`, or by rank. */
static tutti_status connect(tutti_comm *comm, const address *addresses, const int *place_of)
{
    const tt_layout *layout = &comm->host.layout;
    tt_ledger_add(&comm->ledger, (tt_signature){.call = TT_CALL_CREATE}, "tutti_comm_create");
    for (int local = 0; local < layout->near; local++) {
        const int rank = tt_near_rank(layout, local);
        TT_TRY(tt_board_meet(comm, local, addresses[place_of ? place_of[rank] : rank].board));
    }
    if (comm->gpu) {
        const int leader = tt_near_rank(&comm->device.layout, 0);
        TT_TRY(
            tt_device_comm_connect(comm, &addresses[place_of ? place_of[leader] : leader].gates));
    }
    return tt_host_barrier(comm);
}

static tutti_status hand_over(tutti_comm *comm, tutti_status status, tutti_comm **result)
{
    tt_error error = {0};
    tt_error_keep(&error, status);
    if (status == TUTTI_OK)
        *result = comm;
    else if (comm)
        free_comm(comm);
    return tt_error_raise(&error);
}

tutti_status tt_comm_open_root(tt_session *session, tutti_comm **result)
{
    tutti_comm *comm = NULL;
    address mine = {0}, *all = calloc((size_t)session->size, sizeof *all);
    tutti_status status = make_comm(session, session->next_id++, NULL, session->size, &comm, &mine);
    if (status == TUTTI_OK && !all)
        status = tt_out_of_memory("the ranks' addresses");
    status = tt_session_gather(session, status, &mine, sizeof mine, all);
    if (status == TUTTI_OK && comm && all)
        status = tt_comm_fail(comm, connect(comm, all, NULL));
    free(all);
    return hand_over(comm, status, result);
}

typedef struct {
    int32_t color, key;
    uint64_t next_id;
} wish;

typedef struct {
    wish *wishes;
    address *addresses;
    int *places, *members; /* of the new communicator's ranks: in the parent, and in the session */
} split_tables;

static int by_key_then_rank(const void *a, const void *b, void *context)
{
    const wish *wishes = context;
    const int x = *(const int *)a, y = *(const int *)b;
    return wishes[x].key != wishes[y].key
               ? (wishes[x].key > wishes[y].key) - (wishes[x].key < wishes[y].key)
               : x - y;
}

static tutti_status split(tutti_comm *parent, wish mine, const split_tables *tables,
                          tutti_comm **comm)
{
    tt_session *session = parent->session;
    TT_TRY(tt_comm_fail(parent, tt_host_allgather(parent, &mine, sizeof mine, tables->wishes)));
    int size = 0;
    for (int r = 0; r < parent->size; r++) {
        session->next_id =
            (uint64_t)tt_max((int64_t)session->next_id, (int64_t)tables->wishes[r].next_id);
        if (tables->wishes[r].color == mine.color && mine.color != TUTTI_NO_COLOR)
            tables->places[size++] = r;
    }
    qsort_r(tables->places, (size_t)size, sizeof(int), by_key_then_rank, tables->wishes);
    for (int r = 0; r < size; r++)
        tables->members[r] = parent->session_rank[tables->places[r]];

    address own = {0};
    const uint64_t id = session->next_id++;
    TT_TRY(tt_agree_on_error(
        parent, size ? make_comm(session, id, tables->members, size, comm, &own) : TUTTI_OK));
    TT_TRY(tt_comm_fail(parent, tt_host_allgather(parent, &own, sizeof own, tables->addresses)));
    return *comm ? tt_comm_fail(*comm, connect(*comm, tables->addresses, tables->places))
                 : TUTTI_OK;
}

tutti_status tt_comm_split(tutti_comm *parent, int color, int key, tutti_status refusal,
                           tutti_comm **result)
{
    const size_t ranks = (size_t)parent->size;
    const split_tables tables = {calloc(ranks, sizeof(wish)), calloc(ranks, sizeof(address)),
                                 calloc(ranks, sizeof(int)), calloc(ranks, sizeof(int))};
    const bool allocated = tables.wishes && tables.addresses && tables.places && tables.members;
    if (refusal == TUTTI_OK && !allocated)
        refusal = tt_out_of_memory("a split");
    tutti_comm *comm = NULL;
    tt_ledger_add(&parent->ledger, (tt_signature){.call = TT_CALL_SPLIT}, "tutti_comm_split");
    tutti_status status = tt_agree_on_error(parent, refusal);
    if (status == TUTTI_OK && allocated)
        status = split(parent, (wish){color, key, parent->session->next_id}, &tables, &comm);
    free(tables.wishes);
    free(tables.addresses);
    free(tables.places);
    free(tables.members);
    return hand_over(comm, status, result);
}

static tutti_status part_company(tutti_comm *comm)
{
    tt_ledger_add(&comm->ledger, (tt_signature){.call = TT_CALL_DESTROY}, "tutti_comm_destroy");
    TT_TRY(tt_agree_to_close(comm));
    TT_TRY(tt_device_comm_disconnect(comm));
    return tt_board_leave(comm);
}

tutti_status tt_comm_close(tutti_comm *comm)
{
    tt_error error = {0};
    tt_error_keep(&error, comm->failure.status == TUTTI_OK ? tt_comm_fail(comm, part_company(comm))
                                                           : tt_error_raise(&comm->failure));
    free_comm(comm);
    return tt_error_raise(&error);
}

tutti_status tt_comm_fail_quietly(tutti_comm *comm, tutti_status status)
{
    if (status != TUTTI_OK && comm->failure.status == TUTTI_OK) {
        tt_error_keep(&comm->failure, status);
        comm->session->tainted = true;
        tt_board_withdraw(comm);
        tt_device_comm_abort(comm);
    }
    return tt_error_raise(&comm->failure);
}

tutti_status tt_comm_fail(tutti_comm *comm, tutti_status status)
{
    if (__builtin_expect(status == TUTTI_OK, 1))
        return comm->failure.status == TUTTI_OK ? TUTTI_OK : tt_error_raise(&comm->failure);
    if (comm->failure.status == TUTTI_OK) {
        tt_error cause = {0};
        tt_error_keep(&cause, status);
        tt_notes_send_failure(comm, &cause);
        (void)tt_error_raise(&cause);
    }
    return tt_comm_fail_quietly(comm, status);
}
