/* The functions that the program calls in place of MPI's. */
#include "preload/intercept.h"
#include "preload/process.h"

/* These are compiled here, so that each collective's constants fold into its plain path. Link-time
 * inlining comes too late for that, and leaves the path three times as long. */
/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "preload/call.c"
#include "preload/intercept.c"
#include "preload/take.c"
/* NOLINTEND(bugprone-suspicious-include) */

/* MPI_COMM_WORLD gets its session now, so that the program's first collective is as quick and as
 * well watched as the rest. */
static int after_init(void)
{
    tm_communicator *world = NULL;
    TM_TRY(tm_process_start());
    TM_TRY(tm_communicator_find(MPI_COMM_WORLD, &world));
    if (world && world->size > 1)
        TM_TRY(tm_communicator_consider(world, 0));
    tm_driver_watch();
    return MPI_SUCCESS;
}

int MPI_Init(int *argc, char ***argv)
{
    TM_TRY(PMPI_Init(argc, argv));
    return tm_raise(MPI_COMM_WORLD, after_init());
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    TM_TRY(PMPI_Init_thread(argc, argv, required, provided));
    return tm_raise(MPI_COMM_WORLD, after_init());
}

int MPI_Comm_free(MPI_Comm *comm)
{
    return tm_communicator_free(comm, PMPI_Comm_free);
}

int MPI_Comm_disconnect(MPI_Comm *comm)
{
    return tm_communicator_free(comm, PMPI_Comm_disconnect);
}

/* The body of a collective. `fallback` calls MPI, with SENDBUF and RECVBUF for the buffers. */
#define ARGUMENTS(...)                                                                             \
    {                                                                                              \
        .large = LARGE, .comm = comm, .collective = __VA_ARGS__                                    \
    }
#define INTERCEPT(fallback, ...)                                                                   \
    int code;                                                                                      \
    if (tm_intercept_plain(&(const tm_arguments)ARGUMENTS(__VA_ARGS__), &code))                    \
        return code;                                                                               \
    const tm_arguments arguments = ARGUMENTS(__VA_ARGS__);                                         \
    tm_call call;                                                                                  \
    return tm_intercept(&call, &arguments, &code) ? code : tm_passed(&call, fallback)
#define ENTRY __attribute__((flatten)) int
#define SENDBUF tm_address_for_mpi(&call.send, arguments.send.base)
#define RECVBUF tm_address_for_mpi(&call.recv, arguments.recv.base)

#define LARGE false
#define NAME(function) function
#define COUNT int
#define DISPLACEMENT int
#include "preload/entries.h"

ENTRY MPI_Barrier(MPI_Comm comm)
{
    INTERCEPT(PMPI_Barrier(comm), TM_BARRIER);
}

/* One rank may call the large-count form of a collective while another calls the plain one. */
#if MPI_VERSION >= 4
#undef LARGE
#undef NAME
#undef COUNT
#undef DISPLACEMENT
#define LARGE true
#define NAME(function) function##_c
#define COUNT MPI_Count
#define DISPLACEMENT MPI_Aint
#include "preload/entries.h" /* NOLINT(readability-duplicate-include) */
#endif
