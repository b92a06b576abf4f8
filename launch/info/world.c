#include "info/info.h"

#include <limits.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static double patience;

void info_fail(const char *format, ...)
{
    char text[2 * INFO_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    (void)fflush(stdout);
    (void)fprintf(stderr, "tutti-info: %s\n", text);
    int started = 0;
    MPI_Initialized(&started);
    if (started)
        MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

void *info_calloc(int64_t count, size_t size)
{
    void *memory = calloc((size_t)count, size);
    if (!memory)
        info_fail("out of memory");
    return memory;
}

/* The library's deadline comes first, since its error says more. */
void info_world_start(double timeout)
{
    patience = 2 * timeout;
}

static void await(MPI_Request *request, const char *own_error)
{
    const double start = MPI_Wtime();
    for (int done = 0; MPI_Test(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;) {
        if (patience > 0 && MPI_Wtime() - start > patience)
            info_fail("%s", *own_error ? own_error
                                       : "a rank has stopped answering; TUTTI_TIMEOUT sets the "
                                         "limit");
        sched_yield();
    }
}

void info_world_barrier(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    await(&request, "");
}

void info_world_gather(const void *mine, int bytes, void *all_on_rank_0)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Igather(mine, bytes, MPI_BYTE, all_on_rank_0, bytes, MPI_BYTE, 0, MPI_COMM_WORLD, &request);
    await(&request, "");
}

bool info_world_share_error(char error[INFO_MESSAGE])
{
    MPI_Request request = MPI_REQUEST_NULL;
    int first = INT_MAX;
    if (*error)
        MPI_Comm_rank(MPI_COMM_WORLD, &first);
    MPI_Iallreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD, &request);
    await(&request, error);
    if (first == INT_MAX)
        return false;
    MPI_Ibcast(error, INFO_MESSAGE, MPI_CHAR, first, MPI_COMM_WORLD, &request);
    await(&request, "");
    return true;
}

void info_world_maximum(double *values, int count)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD, &request);
    await(&request, "");
}
