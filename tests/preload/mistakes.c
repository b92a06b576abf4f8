/* Erroneous programs. The last rank is the one that errs. */
#include "support.h"

#include <unistd.h>

static int handled;

static void count_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm, (void)code;
    handled++;
}

static int differ_in_count(MPI_Comm comm)
{
    float data[100] = {0};
    return MPI_Allreduce(MPI_IN_PLACE, data, rank == ranks - 1 ? 98 : 100, MPI_FLOAT, MPI_SUM,
                         comm);
}

/* The handler gets the error, the communicator keeps it, and others go on working. */
static void survive_mismatch(void)
{
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    int one = 1;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    EXPECT(MPI_Allreduce(MPI_IN_PLACE, &one, 1, rank == ranks - 1 ? MPI_FLOAT : MPI_INT, MPI_SUM,
                         comm) == MPI_ERR_NOT_SAME);
    EXPECT(MPI_Barrier(comm) == MPI_ERR_NOT_SAME && handled == 2);
    MPI_Errhandler_free(&handler);
    MPI_Comm_free(&comm);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    one = 1;
    MPI_Allreduce(MPI_IN_PLACE, &one, 1, MPI_INT, MPI_SUM, comm);
    EXPECT(one == ranks);
    MPI_Comm_free(&comm);
}

static void differ_in_pair(void)
{
    int *counts = zeros((size_t)ranks, sizeof *counts), *places = zeros((size_t)ranks, sizeof(int));
    counts[ranks - 1] = 25;
    MPI_Gatherv(NULL, 0, MPI_INT, (int[25]){0}, counts, places, MPI_INT, 0, MPI_COMM_WORLD);
    free(counts);
    free(places);
}

static void stay_away(bool fresh)
{
    MPI_Comm comm = MPI_COMM_WORLD;
    if (fresh)
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    if (rank == ranks - 1)
        sleep(30);
    MPI_Barrier(comm);
}

bool commit_mistake(const char *name)
{
    if (strcmp(name, "count") == 0)
        (void)differ_in_count(MPI_COMM_WORLD);
    else if (strcmp(name, "handled") == 0)
        survive_mismatch();
    else if (strcmp(name, "pair") == 0)
        differ_in_pair();
    else if (strcmp(name, "roots") == 0)
        MPI_Bcast(&(int){0}, 1, MPI_INT, rank, MPI_COMM_WORLD);
    else if (strcmp(name, "absent") == 0 || strcmp(name, "absent-at-first") == 0)
        stay_away(strcmp(name, "absent") != 0);
    else
        return false;
    return true;
}
