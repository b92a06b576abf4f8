/* The public face of communicators, each of which comes with a recorder. */
#include "record/recorder.h"

#include "collective/host/exchange.h"
#include "collective/watch/watch.h"

static void free_recorder(tutti_recorder *rec)
{
    if (!rec)
        return;
    rec->trace = NULL;
    tt_program_retire(&rec->open);
    tt_memos_free(rec);
    tt_chain_free(&rec->chain);
    free(rec->groups.at);
    free(rec->programs.at);
    free(rec);
}

static tutti_status close_session(tt_session *session)
{
    tt_watch_close(session);
    tt_far_close(session);
    return tt_session_close(session);
}

tutti_status tutti_comm_create(MPI_Comm mpi, const tutti_config *config, tutti_comm **comm)
{
    tutti_recorder *rec = calloc(1, sizeof *rec);
    tutti_status status = TUTTI_OK;
    if (!comm)
        status = tt_fail(TUTTI_ERR_ARGUMENT, "tutti_comm_create: `comm` is NULL");
    /* A collective call that is a group inside then has no way to fail before it has one. */
    else if (!rec || tt_reserve(&rec->groups, 1) != TUTTI_OK)
        status = tt_out_of_memory("a recorder");

    tt_session *session = NULL;
    tt_error error = {0};
    tt_error_keep(&error, tt_session_open(mpi, config, status, &session));
    if (session && rec) {
        rec->session = session;
        rec->open.rec = session->recorder = rec;
        tt_error_keep(&error,
                      tt_comm_open_root(session, tt_trace_open(session, &rec->trace), comm));
        if (error.status == TUTTI_OK)
            return TUTTI_OK;
        (void)tt_trace_close(rec->trace);
    }
    free_recorder(rec);
    if (session)
        (void)close_session(session);
    return tt_error_raise(&error);
}

/* MPI would end the process. A C++ destructor can easily come this late. */
static tutti_status require_mpi(const char *function)
{
    int ended = 0;
    (void)MPI_Finalized(&ended);
    return ended ? tt_fail(TUTTI_ERR_STATE, "%s must come before MPI_Finalize", function)
                 : TUTTI_OK;
}

tutti_status tutti_comm_split(tutti_comm *parent, int color, int key, tutti_comm **comm)
{
    TT_REQUIRE(parent);
    TT_TRY(tt_comm_check(parent));
    TT_TRY(tt_require_closed(parent->session->recorder, __func__));
    TT_TRY(require_mpi(__func__));
    tutti_status refusal = TUTTI_OK;
    if (!comm)
        refusal = tt_fail(TUTTI_ERR_ARGUMENT, "tutti_comm_split: `comm` is NULL");
    else if (color < TUTTI_NO_COLOR)
        refusal = tt_fail(
            TUTTI_ERR_ARGUMENT,
            "tutti_comm_split: `color` is %d; it must be at least 0, or TUTTI_NO_COLOR", color);
    return tt_comm_split(parent, color, key, refusal, comm);
}

tutti_status tutti_comm_dup(tutti_comm *parent, tutti_comm **comm)
{
    TT_REQUIRE(parent);
    return tutti_comm_split(parent, 0, parent->rank, comm);
}

static bool uses(const tutti_program *program, const tutti_comm *comm)
{
    TT_EACH (party, &program->parties)
        if (party->comm == comm)
            return true;
    return false;
}

tutti_status tutti_comm_destroy(tutti_comm *comm)
{
    if (!comm)
        return TUTTI_OK;
    tt_session *session = comm->session;
    tutti_recorder *rec = session->recorder;
    const bool last = comm->id == 0;
    TT_TRY(tt_require_closed(rec, __func__));
    TT_TRY(require_mpi(__func__));
    if (comm->transforms)
        return tt_fail(TUTTI_ERR_STATE,
                       "tutti_comm_destroy: first destroy the %d distributed FFTs that use it",
                       comm->transforms);
    if (last && session->comms.count > 1)
        return tt_fail(TUTTI_ERR_STATE,
                       "tutti_comm_destroy: first destroy the %zu communicators that were derived "
                       "from this one",
                       session->comms.count - 1);

    /* The failure of another communicator is not this one's to report. */
    (void)tt_queue_wait(session, 0);
    /* NCCL waits for every graph that uses it, so those go first. */
    for (size_t p = rec->programs.count; p-- > 0;)
        if (last || uses(rec->programs.at[p], comm)) {
            tt_program_retire(rec->programs.at[p]);
            rec->programs.at[p] = rec->programs.at[--rec->programs.count];
        }
    tt_error error = {0};
    tt_error_keep(&error, tt_comm_close(comm));
    if (last) {
        tt_error_keep(&error, tt_report_stray_errors(rec));
        tt_error_keep(&error, tt_trace_close(rec->trace));
        free_recorder(rec);
        tt_error_keep(&error, close_session(session));
    }
    return tt_error_raise(&error);
}

int tutti_comm_rank(const tutti_comm *comm)
{
    return comm ? comm->rank : -1;
}

int tutti_comm_size(const tutti_comm *comm)
{
    return comm ? comm->size : -1;
}

tutti_recorder *tutti_comm_recorder(const tutti_comm *comm)
{
    return comm ? comm->session->recorder : NULL;
}

tutti_range tutti_split(const tutti_comm *comm, int64_t total)
{
    return tutti_range_part(total, tutti_comm_size(comm), tutti_comm_rank(comm));
}

const tutti_capabilities *tutti_comm_capabilities(const tutti_comm *comm)
{
    return comm ? &comm->about : NULL;
}
