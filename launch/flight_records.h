/* Reading the files that src/collective/watch/flight.c writes. */
#ifndef TUTTI_LAUNCH_FLIGHT_RECORDS_H
#define TUTTI_LAUNCH_FLIGHT_RECORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { ROW_CALL, ROW_MEMBER, ROW_TRANSFER, ROW_KINDS } row_kind;

/* The ranks must agree on those before STATE. */
typedef enum { CALL, TYPE, REDUCTION, ROOT, COUNT, STATE, SITE, COLUMNS } column;

typedef struct {
    row_kind kind;
    uint64_t sequence;
    uint64_t number; /* a call's hash of all so far, a member's place, or a transfer's turn */
    int peer;        /* of a transfer */
    const char *text[COLUMNS];
} flight_row;

typedef struct {
    char *contents; /* which all the strings point into */
    const char *communicator, *node, *next_node;
    const char *failure, *elsewhere; /* or NULL */
    uint64_t time;
    int rank, ranks;
    flight_row *rows; /* the calls come first, with no gap in their sequence numbers */
    size_t row_count, calls;
} flight_record;

/* Prints what is wrong if it returns false. The record is to be freed either way. */
bool flight_record_read(const char *path, flight_record *record);
void flight_record_free(flight_record *record);

#endif
