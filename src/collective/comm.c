/* Making, failing and closing communicators. */
#include "collective/comm.h"

#include "collective/agree.h"
#include "collective/device/device_comm.h"
#include "collective/host/exchange.h"
#include "collective/notes.h"
#include "collective/watch/flight.h"
#include "collective/watch/watch.h"

#include <stdio.h>

/* Where a rank keeps what its near ranks need. */
typedef struct {
    int64_t board;
    tt_gate_address gates;
} address;

int tt_comm_rank_of(const tutti_comm *comm, int session_rank)
{
    for (int r = 0; r < comm->size; r++)
        if (comm->session_rank[r] == session_rank)
            return r;
    return -1;
}

static void free_comm(tutti_comm *comm)
{
    tt_session *session = comm->session;
    size_t kept = 0;
    tt_watchdog_lock();
    TT_EACH (other, &session->comms)
        if (*other != comm)
            session->comms.at[kept++] = *other;
    session->comms.count = kept;
    tt_watchdog_unlock();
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
    comm->scratch = calloc(4 * (size_t)size, sizeof *comm->scratch);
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
    tt_watchdog_lock();
    const tutti_status status = tt_push(&session->comms, comm);
    tt_watchdog_unlock();
    return status;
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

/* Both kinds of address go in one round. */
typedef struct {
    address comm;
    tt_mail_address mail;
} first_address;

static tutti_status connect_root(tutti_comm *comm, const first_address *published, address *all)
{
    tt_watch *watch = comm->session->watch;
    for (int r = 0; r < comm->size; r++) {
        all[r] = published[r].comm;
        watch->mail.addresses[r] = published[r].mail;
    }
    TT_TRY(tt_watch_connect(watch));
    return connect(comm, all, NULL);
}

tutti_status tt_comm_open_root(tt_session *session, tutti_status status, tutti_comm **result)
{
    tutti_comm *comm = NULL;
    first_address mine = {0}, *published = calloc((size_t)session->size, sizeof *published);
    address *all = calloc((size_t)session->size, sizeof *all);
    const uint64_t id = session->next_id++;
    if (status == TUTTI_OK && (!all || !published))
        status = tt_out_of_memory("the ranks' addresses");
    if (status == TUTTI_OK)
        status = tt_watch_open(session, &mine.mail);
    if (status == TUTTI_OK)
        status = make_comm(session, id, NULL, session->size, &comm, &mine.comm);
    status = tt_session_gather(session, status, &mine, sizeof mine, published);
    if (status == TUTTI_OK && comm)
        status = tt_comm_fail(comm, connect_root(comm, published, all));
    free(published);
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
    TT_TRY(tt_board_leave(comm));
    return comm->id == 0 ? tt_session_disconnect(comm->session, comm) : TUTTI_OK;
}

tutti_status tt_comm_close(tutti_comm *comm)
{
    tt_error error = {0};
    const tutti_status status = tt_comm_check(comm);
    tt_error_keep(&error, status == TUTTI_OK ? tt_comm_fail(comm, part_company(comm)) : status);
    free_comm(comm);
    return tt_error_raise(&error);
}

/* What the watchdog already knows came first, and may be why a call has now failed. */
static void fail(tutti_comm *comm, tutti_status status, bool spread)
{
    tt_alarm *alarm = &comm->alarm;
    tt_watchdog_lock();
    const bool first = alarm->cause.status == TUTTI_OK;
    tt_error_keep(&comm->failure, first ? status : tt_error_raise(&alarm->cause));
    /* A mismatch or a timeout reads the same from every rank. */
    if (spread && status != TUTTI_ERR_MISMATCH && status != TUTTI_ERR_TIMEOUT)
        tt_set_message("on rank %d (node %s): %s", comm->rank, tt_host_of(comm, comm->rank),
                       tutti_last_error());
    tt_error_keep(&alarm->cause, status);
    alarm->heeded = true;
    atomic_store(&comm->troubled, true);
    if (first) /* else the watchdog has recorded where this rank was at the time */
        tt_flight_write_unasked(comm);
    tt_watchdog_unlock();

    comm->session->tainted = true;
    if (first && spread)
        tt_watch_raise_alarm(comm);
    /* What the watchdog has found goes in notes too, in case its letters do not arrive. */
    if (first ? spread : alarm->found_here)
        tt_notes_send_failure(comm, -1);
    tt_board_withdraw(comm);
    const bool drained = tt_device_comm_abort(comm);
    tt_watchdog_lock();
    alarm->drained = drained;
    tt_watchdog_unlock();
}

tutti_status tt_comm_fail_quietly(tutti_comm *comm, tutti_status status)
{
    if (status != TUTTI_OK && comm->failure.status == TUTTI_OK)
        fail(comm, status, false);
    return tt_error_raise(&comm->failure);
}

tutti_status tt_comm_heed_alarm(tutti_comm *comm)
{
    tt_watchdog_lock();
    const tutti_status status = tt_error_raise(&comm->alarm.cause);
    tt_watchdog_unlock();
    return tt_comm_fail_quietly(comm, status);
}

tutti_status tt_comm_fail(tutti_comm *comm, tutti_status status)
{
    if (__builtin_expect(status == TUTTI_OK, 1))
        return comm->failure.status == TUTTI_OK ? TUTTI_OK : tt_error_raise(&comm->failure);
    if (comm->failure.status == TUTTI_OK)
        fail(comm, status, true);
    return tt_error_raise(&comm->failure);
}
