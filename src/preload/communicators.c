#include "preload/communicators.h"

#include "preload/process.h"

/* A communicator earns a session once the gain would have paid for the set-up. A call is one unit
 * of work, and so are this many of its bytes. */
enum { WORK_TO_EARN = 4096, BYTES_PER_UNIT = 16384 };

static int key = MPI_KEYVAL_INVALID;

/* Looking up an attribute takes a lock, so a thread remembers its latest few. MPI reuses handles,
 * so they hold only until a communicator is freed. */
enum { REMEMBERED = 4 };
static atomic_ullong frees;
static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
    unsigned long long frees;
    unsigned count;
    MPI_Comm handle[REMEMBERED];
    tm_communicator *found[REMEMBERED];
} latest;

/* A communicator that this thread is freeing. The program's attribute callbacks may still call
 * collectives on it, before or after this file's attribute has gone. */
typedef struct parting {
    MPI_Comm handle;
    tm_communicator *detached; /* once there is no attribute to hold it */
    struct parting *outer;
} parting;
static _Thread_local parting *partings;

/* One has been freed some other way, as from Fortran. An attribute that is set during that is never
 * deleted, so nothing would say when its handle is reused. */
static atomic_bool frees_go_unseen;

static parting *parting_of(MPI_Comm handle)
{
    parting *p = partings;
    while (p && p->handle != handle)
        p = p->outer;
    return p;
}

static void discard(tm_communicator *communicator)
{
    if (communicator && communicator->session && tm_process.phase == TM_RUNNING)
        tm_session_release(communicator->session);
    free(communicator);
}

static int forget(MPI_Comm handle, int own_key, void *value, void *extra)
{
    parting *p = parting_of(handle);
    (void)own_key, (void)extra;
    if (!p)
        frees_go_unseen = true;
    frees++;
    if (p)
        p->detached = value;
    else
        discard(value);
    return MPI_SUCCESS;
}

int tm_communicator_free(MPI_Comm *handle, int (*function)(MPI_Comm *handle))
{
    parting own = {handle ? *handle : MPI_COMM_NULL, NULL, partings};
    partings = &own;
    const int code = function(handle);
    partings = own.outer;
    discard(own.detached);
    return code;
}

int tm_communicators_start(void)
{
    return PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &key, NULL);
}

void tm_communicators_end(void)
{
    void *value = NULL;
    int found = 0;
    frees++;
    if (PMPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &found) == MPI_SUCCESS && found)
        (void)PMPI_Comm_delete_attr(MPI_COMM_WORLD, key);
    (void)PMPI_Comm_free_keyval(&key);
}

/* Processes of another MPI_COMM_WORLD may run without the interposer, and end at another time. */
static bool is_within_world(MPI_Comm handle, int size)
{
    MPI_Group group = MPI_GROUP_NULL, world = MPI_GROUP_NULL;
    int *ranks = calloc(2 * (size_t)size, sizeof *ranks);
    for (int r = 0; ranks && r < size; r++)
        ranks[r] = r;
    (void)PMPI_Comm_group(handle, &group);
    (void)PMPI_Comm_group(MPI_COMM_WORLD, &world);
    bool within = true;
    if (ranks && PMPI_Group_translate_ranks(group, size, ranks, world, ranks + size) == MPI_SUCCESS)
        for (int r = 0; r < size; r++)
            within &= ranks[size + r] != MPI_UNDEFINED;
    (void)PMPI_Group_free(&group);
    (void)PMPI_Group_free(&world);
    free(ranks);
    return within;
}

static int describe(MPI_Comm handle, tm_communicator **described)
{
    tm_communicator about = {.handle = handle, .work = -1};
    int inter = 0;
    TM_TRY(PMPI_Comm_test_inter(handle, &inter));
    TM_TRY(PMPI_Comm_rank(handle, &about.rank));
    TM_TRY(PMPI_Comm_size(handle, &about.size));
    TM_TRY((inter ? PMPI_Comm_remote_size : PMPI_Comm_size)(handle, &about.remote_size));
    about.inter = inter;
    about.eligible = !inter && is_within_world(handle, about.size);
    const size_t entries = (size_t)tt_max(about.size, about.remote_size) * 2 * TM_TABLE_COUNT;
    tm_communicator *communicator = malloc(sizeof about + entries * sizeof(int64_t));
    if (!communicator)
        return tm_out_of_memory("a communicator");
    *communicator = about;
    *described = communicator;
    return MPI_SUCCESS;
}

static int look_up(MPI_Comm handle, tm_communicator **communicator)
{
    parting *p = parting_of(handle);
    int found = 0;
    if (p && p->detached) {
        *communicator = p->detached;
        return MPI_SUCCESS;
    }
    if (handle == MPI_COMM_NULL || !handle ||
        PMPI_Comm_get_attr(handle, key, communicator, &found) != MPI_SUCCESS || found)
        return MPI_SUCCESS;
    tm_communicator *fresh = NULL;
    TM_TRY(describe(handle, &fresh));
    if (p)
        p->detached = fresh;
    const int code = p ? MPI_SUCCESS : PMPI_Comm_set_attr(handle, key, fresh);
    if (code == MPI_SUCCESS)
        *communicator = fresh;
    else
        free(fresh);
    return code;
}

tm_communicator *tm_communicator_recall(MPI_Comm handle)
{
    for (unsigned k = 0; k < latest.count && k < REMEMBERED; k++)
        if (latest.handle[k] == handle)
            return latest.frees == frees ? latest.found[k] : NULL;
    return NULL;
}

int tm_communicator_find(MPI_Comm handle, tm_communicator **communicator)
{
    const unsigned long long frees_now = frees;
    if (latest.frees != frees_now)
        latest.count = 0;
    *communicator = tm_communicator_recall(handle);
    if (*communicator)
        return MPI_SUCCESS;
    TM_TRY(look_up(handle, communicator));
    if (*communicator && !partings && !frees_go_unseen) {
        latest.frees = frees_now;
        latest.handle[latest.count % REMEMBERED] = handle;
        latest.found[latest.count++ % REMEMBERED] = *communicator;
    }
    return MPI_SUCCESS;
}

int tm_communicator_consider(tm_communicator *communicator, int64_t bytes)
{
    const bool first = communicator->work < 0;
    communicator->work += 1 + bytes / BYTES_PER_UNIT;
    const bool earned = communicator->work >= WORK_TO_EARN;
    if (!first && !earned)
        return MPI_SUCCESS;
    communicator->work = 0;
    return tm_session_acquire(communicator->handle, earned, &communicator->session);
}
