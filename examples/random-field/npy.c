#include "npy.h"

#include <stdio.h>
#include <string.h>

enum { PREAMBLE_BYTES = 10, HEADER_BYTES = 128 };

typedef struct {
    MPI_File file;
    char name[PATH_MAX];
    problem *why;
} writer;

static bool succeeded(const writer *w, int code)
{
    char cause[MPI_MAX_ERROR_STRING];
    int length = 0;
    if (code == MPI_SUCCESS)
        return true;
    MPI_Error_string(code, cause, &length);
    return FAIL(w->why, "cannot write %s: %s", w->name, cause);
}

/* Open MPI reports a full disk only as a short count. */
static bool put(const writer *w, int64_t offset, const void *bytes, int64_t count)
{
    MPI_Status status;
    int written = 0;
    if (!succeeded(w, MPI_File_write_at(w->file, offset, bytes, (int)count, MPI_BYTE, &status)))
        return false;
    MPI_Get_count(&status, MPI_BYTE, &written);
    return written == count ||
           FAIL(w->why, "cannot write %s: it was cut short; is the disk full?", w->name);
}

/* Version 1.0: a magic string, a length, and a Python dictionary padded with spaces. */
static bool put_header(const writer *w, const tutti_range *range)
{
    char dictionary[HEADER_BYTES - PREAMBLE_BYTES], header[HEADER_BYTES + 1];
    (void)snprintf(dictionary, sizeof dictionary,
                   "{'descr': '%cf8', 'fortran_order': False, 'shape': (%d, %d, %d), }",
                   __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>', (int)range[0].total,
                   (int)range[1].total, (int)range[2].total);
    (void)snprintf(header, sizeof header, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, (int)sizeof dictionary,
                   0, (int)sizeof dictionary - 1, dictionary);
    return put(w, 0, header, HEADER_BYTES);
}

/* A box's part of each plane is one run of the file. */
static void put_box(const writer *w, const tutti_range *range, const double *values)
{
    const int64_t row = range[2].total, run = range[1].count * row, size = sizeof *values;
    for (int64_t plane = 0; plane < range[0].count && run > 0; plane++) {
        const int64_t first = ((range[0].begin + plane) * range[1].total + range[1].begin) * row;
        if (!put(w, HEADER_BYTES + first * size, values + plane * run, run * size))
            return;
    }
}

bool npy_write(const draft *d, tutti_box box, const double *values, problem *why)
{
    writer w = {.why = why};
    char path[PATH_MAX] = "";
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        memcpy(path, d->temporary, sizeof path);
        (void)snprintf(w.name, sizeof w.name, "%s", d->name);
    }
    MPI_Bcast(path, sizeof path, MPI_CHAR, 0, MPI_COMM_WORLD);
    MPI_Bcast(w.name, sizeof w.name, MPI_CHAR, 0, MPI_COMM_WORLD);
    succeeded(&w, MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_WRONLY, MPI_INFO_NULL, &w.file));
    if (problem_anywhere(why))
        return false;
    if (rank != 0 || put_header(&w, box.range))
        put_box(&w, box.range, values);
    succeeded(&w, MPI_File_sync(w.file));
    succeeded(&w, MPI_File_close(&w.file));
    return !problem_anywhere(why);
}
