#include "problem.h"

#include <mpi.h>

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

void problem_note(problem *why, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!why->text[0])
        (void)vsnprintf(why->text, sizeof why->text, format, arguments);
    va_end(arguments);
}

bool problem_anywhere(problem *why)
{
    int first = INT_MAX;
    if (why->text[0])
        MPI_Comm_rank(MPI_COMM_WORLD, &first);
    MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (first == INT_MAX)
        return false;
    MPI_Bcast(why->text, sizeof why->text, MPI_CHAR, first, MPI_COMM_WORLD);
    return true;
}
