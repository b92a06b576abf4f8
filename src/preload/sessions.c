#include "preload/sessions.h"

#include "preload/gpu.h"
#include "preload/process.h"

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>

/* A session holds MPI contexts, memory and descriptors, all of which the program needs too. */
enum { FREE_SESSIONS = 16, MOST_SESSIONS = 64 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static tm_session *sessions[MOST_SESSIONS];
static int session_count, reserved; /* places in `sessions` that threads may be about to fill */
static int64_t descriptors, ballots;

/* Merged by taking the greatest of each field. */
typedef struct {
    int64_t spare, negated_spare; /* the id of an idle session, or 0 */
    int64_t unwilling;            /* to open a new one */
    int64_t new_id, gpu_possible;
} ballot;

int tm_plain_communicator(MPI_Comm comm, MPI_Comm *plain)
{
    TM_TRY(PMPI_Comm_split(comm, 0, 0, plain));
    return PMPI_Comm_set_errhandler(*plain, MPI_ERRORS_RETURN);
}

tutti_status tm_engine_open(MPI_Comm comm, int device, tm_engine *engine)
{
    const char *timeout = getenv("TUTTI_TIMEOUT");
    tutti_config config = TUTTI_CONFIG_INIT;
    config.backend = device < 0 ? TUTTI_BACKEND_CPU : TUTTI_BACKEND_AUTO;
    config.device = device;
    config.timeout = timeout && *timeout ? -1 : 0;
    config.keep_affinity = 1;
    MPI_Comm plain = MPI_COMM_NULL;
    (void)tm_plain_communicator(comm, &plain);
    const tutti_status status = tutti_comm_create(plain, &config, &engine->comm);
    if (plain != MPI_COMM_NULL)
        (void)PMPI_Comm_free(&plain);
    engine->rec = tutti_comm_recorder(engine->comm);
    return status;
}

__attribute__((noinline)) int tm_session_fail(tm_session *session, tutti_status status)
{
    const bool repeated = session->failed && status != TUTTI_ERR_ARGUMENT;
    session->failed |= status != TUTTI_ERR_ARGUMENT;
    return repeated ? tm_error_class(status)
                    : tm_fail(tm_error_class(status), "%s", tutti_last_error());
}

/* There is no Tutti communicator yet to watch this wait. */
static int await(MPI_Request *request)
{
    static const char waiting[] = "rank %d of MPI_COMM_WORLD has waited %.1f s for the other ranks "
                                  "of a new communicator to call a collective%s";
    const double start = PMPI_Wtime(), report_after = 60;
    bool reported = false;
    for (int done = 0;;) {
        TM_TRY(PMPI_Test(request, &done, MPI_STATUS_IGNORE));
        if (done)
            return MPI_SUCCESS;
        const double waited = PMPI_Wtime() - start;
        if (tm_process.timeout > 0 && waited > tm_process.timeout)
            return tm_fail(MPI_ERR_OTHER, waiting, tm_process.rank, waited,
                           ", and timed out; TUTTI_TIMEOUT sets the limit");
        if (waited > report_after && !reported)
            (void)tm_fail(MPI_SUCCESS, waiting, tm_process.rank, waited, "");
        reported = waited > report_after;
        if (waited > 100e-6)
            sched_yield();
    }
}

/* MPI cannot cancel a collective, so after an error its buffer stays allocated. */
static int merge(MPI_Comm comm, ballot *votes)
{
    MPI_Request request = MPI_REQUEST_NULL;
    ballot *shared = malloc(sizeof *shared);
    if (!shared)
        return tm_out_of_memory("a communicator");
    *shared = *votes;
    /* NOLINTBEGIN(clang-analyzer-unix.Malloc) */
    TM_TRY(PMPI_Iallreduce(MPI_IN_PLACE, shared, sizeof *shared / sizeof(int64_t), MPI_INT64_T,
                           MPI_MAX, comm, &request));
    TM_TRY(await(&request));
    /* NOLINTEND(clang-analyzer-unix.Malloc) */
    *votes = *shared;
    free(shared);
    return MPI_SUCCESS;
}

/* The one with the lowest id, so that ranks with the same ones to spare choose alike. */
static tm_session *claim_spare(MPI_Group group)
{
    tm_session *spare = NULL;
    for (int k = 0; k < session_count; k++) {
        int relation = MPI_UNEQUAL;
        if (sessions[k]->idle && !sessions[k]->failed && (!spare || sessions[k]->id < spare->id))
            (void)PMPI_Group_compare(sessions[k]->group, group, &relation);
        spare = relation == MPI_IDENT ? sessions[k] : spare;
    }
    if (spare)
        spare->idle = false;
    return spare;
}

static bool has_room(bool earned)
{
    struct rlimit files;
    return session_count + reserved < (earned ? MOST_SESSIONS : FREE_SESSIONS) &&
           (getrlimit(RLIMIT_NOFILE, &files) != 0 || (rlim_t)descriptors < files.rlim_cur / 4);
}

/* A bad setting or a timeout is an error. Where Tutti merely cannot run, MPI still can. */
static int open_session(MPI_Comm comm, const ballot *votes, tm_session *session)
{
    int rank = 0;
    const tutti_status status = tm_engine_open(comm, -1, &session->host);
    session->id = votes->new_id;
    session->gpu_possible = votes->gpu_possible;
    if (status == TUTTI_OK || status == TUTTI_ERR_ARGUMENT || status == TUTTI_ERR_TIMEOUT)
        return tm_session_check(session, status);
    (void)PMPI_Comm_rank(comm, &rank);
    return rank ? MPI_SUCCESS
                : tm_fail(MPI_SUCCESS, "a communicator's collectives are left to MPI: %s",
                          tutti_last_error());
}

int tm_session_acquire(MPI_Comm comm, bool earned, tm_session **acquired)
{
    MPI_Group group = MPI_GROUP_NULL;
    TM_TRY(PMPI_Comm_group(comm, &group));
    tm_session *fresh = calloc(1, sizeof *fresh);
    pthread_mutex_lock(&lock);
    tm_session *spare = claim_spare(group);
    const bool willing = fresh && has_room(earned);
    ballot votes = {spare ? spare->id : 0, spare ? -spare->id : 0, !willing,
                    ++ballots << 28 | tm_process.rank, 0};
    reserved += willing;
    pthread_mutex_unlock(&lock);

    votes.gpu_possible = tm_driver_is_possible();
    int code = merge(comm, &votes);
    const bool reused = code == MPI_SUCCESS && spare && votes.spare == -votes.negated_spare;
    if (code == MPI_SUCCESS && !reused && willing && !votes.unwilling)
        code = open_session(comm, &votes, fresh);
    const bool opened = fresh && fresh->host.comm;
    *acquired = reused ? spare : opened ? fresh : NULL;

    pthread_mutex_lock(&lock);
    reserved -= willing;
    if (spare)
        spare->idle = !reused;
    if (opened) {
        fresh->group = group;
        sessions[session_count++] = fresh;
        descriptors += tutti_comm_capabilities(fresh->host.comm)->near_ranks;
    }
    pthread_mutex_unlock(&lock);
    if (!opened) {
        free(fresh);
        (void)PMPI_Group_free(&group);
    }
    return code;
}

void tm_session_release(tm_session *session)
{
    pthread_mutex_lock(&lock);
    session->idle = true;
    pthread_mutex_unlock(&lock);
}

static int by_id(const void *a, const void *b)
{
    const int64_t x = (*(tm_session *const *)a)->id, y = (*(tm_session *const *)b)->id;
    return (x > y) - (x < y);
}

/* Closing waits for a session's other ranks, so all take them in one order. A rank that only sent
 * learns of a mismatch here at the latest. */
int tm_sessions_end(void)
{
    int first_error = MPI_SUCCESS;
    qsort(sessions, (size_t)session_count, sizeof(tm_session *), by_id);
    for (int k = 0; k < session_count; k++) {
        tm_session *session = sessions[k];
        const bool reported = session->failed;
        const int on_gpu = tm_session_check(session, tm_gpu_close(session));
        const int on_host = tm_session_check(session, tutti_comm_destroy(session->host.comm));
        if (!reported && first_error == MPI_SUCCESS)
            first_error = on_gpu != MPI_SUCCESS ? on_gpu : on_host;
        (void)PMPI_Group_free(&session->group);
        free(session);
    }
    session_count = 0;
    return first_error;
}
