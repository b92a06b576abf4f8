#include "flight_records.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool read_number(const char *text, int base, uint64_t most, uint64_t *number)
{
    char *end = NULL;
    if (!text || !isxdigit((unsigned char)*text))
        return false;
    errno = 0;
    *number = strtoull(text, &end, base);
    return !errno && !*end && *number <= most;
}

static bool read_int(const char *text, int *number)
{
    uint64_t wide = 0;
    const bool read = read_number(text, 10, INT_MAX, &wide);
    *number = (int)wide;
    return read;
}

static bool read_row(flight_record *record, row_kind kind, char *rest)
{
    flight_row *row = &record->rows[record->row_count];
    *row = (flight_row){.kind = kind};
    if (!read_number(strsep(&rest, "\t"), 10, INT64_MAX, &row->sequence) ||
        !read_number(strsep(&rest, "\t"), kind == ROW_CALL ? 16 : 10, UINT64_MAX, &row->number))
        return false;
    for (column c = CALL; c < COLUMNS; c++)
        row->text[c] = strsep(&rest, "\t");
    if (!row->text[SITE] || rest)
        return false;
    if (kind == ROW_TRANSFER &&
        (!read_int(row->text[ROOT], &row->peer) || row->peer >= record->ranks))
        return false;
    if (kind == ROW_CALL && (record->calls != record->row_count ||
                             row->sequence != record->rows->sequence + record->calls++))
        return false;
    record->row_count++;
    return true;
}

static bool read_line(flight_record *record, char *rest)
{
    static const char *const kinds[ROW_KINDS] = {"call", "member", "transfer"};
    const struct {
        const char *key, **value;
    } texts[] = {{"communicator", &record->communicator},
                 {"node", &record->node},
                 {"next-node", &record->next_node},
                 {"failure", &record->failure},
                 {"waits-elsewhere", &record->elsewhere}};
    const char *key = strsep(&rest, "\t");
    for (row_kind kind = ROW_CALL; kind < ROW_KINDS; kind++)
        if (strcmp(key, kinds[kind]) == 0)
            return read_row(record, kind, rest);
    for (size_t t = 0; t < sizeof texts / sizeof *texts; t++)
        if (strcmp(key, texts[t].key) == 0 && rest && !*texts[t].value) {
            *texts[t].value = rest;
            return true;
        }
    if (strcmp(key, "time") == 0)
        return read_number(rest, 10, INT64_MAX, &record->time);
    if (strcmp(key, "rank") == 0)
        return record->rank < 0 && read_int(rest, &record->rank);
    return strcmp(key, "ranks") == 0 && !record->ranks && read_int(rest, &record->ranks);
}

static bool complain(const char *path, size_t line, const char *problem)
{
    if (line)
        (void)fprintf(stderr, "tutti-info: %s, line %zu: %s\n", path, line, problem);
    else
        (void)fprintf(stderr, "tutti-info: %s: %s\n", path, problem);
    return false;
}

/* A record that has come by mail or through an editor may have gained a byte order mark, carriage
 * returns or empty lines. */
static bool read_lines(const char *path, flight_record *record)
{
    char *rest = record->contents + (strncmp(record->contents, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    bool begun = false, ended = false;
    for (size_t number = 1; rest; number++) {
        char *line = strsep(&rest, "\n");
        for (size_t length = strlen(line); length && strchr(" \r", line[length - 1]);)
            line[--length] = '\0';
        if (!*line)
            continue;
        if (!begun && strcmp(line, "tutti-flight-record\t1") != 0)
            return complain(path, number, "this is not a flight record of this version of Tutti");
        if (ended)
            return complain(path, number, "there is more after the record's end");
        ended = strcmp(line, "end") == 0;
        if (begun && !ended && !read_line(record, line))
            return complain(path, number, "this line is damaged, or out of place");
        begun = true;
    }
    if (!ended)
        return complain(path, 0, "the record is cut short");
    return (record->communicator && record->node && record->next_node && record->calls &&
            record->rank >= 0 && record->rank < record->ranks) ||
           complain(path, 0, "the record lacks its communicator, rank, node or calls");
}

bool flight_record_read(const char *path, flight_record *record)
{
    size_t room = 0, lines = 1;
    *record = (flight_record){.rank = -1};
    FILE *file = fopen(path, "re");
    if (!file)
        return complain(path, 0, strerror(errno));
    errno = 0;
    const ssize_t length = getdelim(&record->contents, &room, '\0', file);
    const int cause = errno;
    (void)fclose(file);
    if (length <= 0)
        return complain(path, 0, cause ? strerror(cause) : "the file is empty");
    for (ssize_t k = 0; k < length; k++)
        lines += record->contents[k] == '\n';
    record->rows = calloc(lines, sizeof *record->rows);
    return record->rows ? read_lines(path, record) : complain(path, 0, strerror(errno));
}

void flight_record_free(flight_record *record)
{
    free(record->contents);
    free(record->rows);
}
