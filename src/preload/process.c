#include "preload/process.h"

#include "preload/statistics.h"

#include <locale.h>
#include <pthread.h>
#include <stdarg.h>
#include <string.h>

struct tm_process tm_process;

int tm_fail(int code, const char *format, ...)
{
    char text[2 * TT_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "tutti: %s\n", text);
    return code;
}

int tm_error_class(tutti_status status)
{
    switch (status) {
    case TUTTI_OK: return MPI_SUCCESS;
    case TUTTI_ERR_ARGUMENT: return MPI_ERR_ARG;
    case TUTTI_ERR_MEMORY: return MPI_ERR_NO_MEM;
    case TUTTI_ERR_MISMATCH: return MPI_ERR_NOT_SAME;
    default: return MPI_ERR_OTHER;
    }
}

/* A malformed TUTTI_TIMEOUT is refused by Tutti, when the first session opens. */
static int read_settings(void)
{
    const char *stats = getenv("TUTTI_STATS"), *timeout = getenv("TUTTI_TIMEOUT");
    if (timeout && *timeout) {
        locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
        if (!plain)
            return tm_out_of_memory("a locale");
        tm_process.timeout = strtod_l(timeout, NULL, plain);
        freelocale(plain);
    }
    tm_process.counting = stats && strcmp(stats, "1") == 0;
    if (stats && *stats && !tm_process.counting && strcmp(stats, "0") != 0)
        return tm_fail(MPI_ERR_ARG, "TUTTI_STATS is \"%.100s\"; it must be 0|1", stats);
    return MPI_SUCCESS;
}

/* MPI_Finalize deletes the attributes of MPI_COMM_SELF first of all, the latest first. So this runs
 * after the program's own callbacks, whichever language has called MPI_Finalize. */
static int end(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    tm_process.phase = TM_ENDED;
    if (tm_process.counting && tm_process.rank == 0)
        tm_statistics_print();
    tm_communicators_end();
    const int code = tm_sessions_end();
    tm_datatypes_end();
    tm_driver_unwatch();
    (void)PMPI_Comm_free(&tm_process.self);
    return tm_raise(MPI_COMM_WORLD, code);
}

static int start(void)
{
    int key = MPI_KEYVAL_INVALID;
    TM_TRY(read_settings());
    TM_TRY(PMPI_Comm_rank(MPI_COMM_WORLD, &tm_process.rank));
    TM_TRY(tm_plain_communicator(MPI_COMM_SELF, &tm_process.self));
    TM_TRY(tm_datatypes_start());
    TM_TRY(tm_communicators_start());
    TM_TRY(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, end, &key, NULL));
    TM_TRY(PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL));
    return PMPI_Comm_free_keyval(&key);
}

int tm_process_start(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    int started = 0, ended = 0, code = MPI_SUCCESS;
    (void)PMPI_Initialized(&started);
    (void)PMPI_Finalized(&ended);
    pthread_mutex_lock(&lock);
    if (started && !ended && tm_process.phase == TM_UNSTARTED) {
        code = start();
        tm_process.phase = code == MPI_SUCCESS ? TM_RUNNING : TM_ENDED;
    }
    pthread_mutex_unlock(&lock);
    return code;
}
