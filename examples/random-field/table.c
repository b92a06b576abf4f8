#include "table.h"

#include "cells.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *const K_NAMES[] = {"k", "kh", "wavenumber", NULL};
static const char *const POWER_NAMES[] = {"p", "pk", "power", NULL};

typedef struct {
    const char *path;
    problem *why;
    table table;
    int64_t line, capacity;
    cells header;               /* the last line above the numbers that names k */
    int k_column, power_column; /* these and `columns` are settled by the first row */
    int columns;
    bool ambiguous;    /* the header names k and P, but not column by column */
    char decimal_mark; /* once a number has had one */
} reader;

#define FAIL_AT(r, line, format, ...)                                                              \
    FAIL((r)->why, "%s: line %lld: " format, (r)->path, (long long)(line), __VA_ARGS__)

/* The first column that is named by one of some words and perhaps a unit; else the first whose name
 * starts with such a word; else -1. */
static int column_named(const cells *header, const char *const *words)
{
    int loose = -1;
    for (int column = 0; column < header->count; column++)
        for (const char *const *word = words; *word; word++) {
            if (strncasecmp(header->text[column], *word, strlen(*word)) != 0)
                continue;
            const char *rest = header->text[column] + strlen(*word);
            if (strchr("([", rest[strspn(rest, " ")]))
                return column;
            loose = loose < 0 && !isalpha((unsigned char)*rest) ? column : loose;
        }
    return loose;
}

static bool starts_as_number(const char *text)
{
    text += strspn(text, "+-.,");
    return isdigit((unsigned char)*text) || strcasecmp(text, "nan") == 0 ||
           strcasecmp(text, "inf") == 0;
}

/* A header whose names line up with the columns may put k and P anywhere. Else they come first.
 * Under such a header, a line with either number is a row, so that a spoilt one is not taken for a
 * title. */
static bool is_first_row(reader *r, const cells *row)
{
    const int k = column_named(&r->header, K_NAMES), power = column_named(&r->header, POWER_NAMES);
    const bool named = k >= 0 && (!r->header.by_blanks || r->header.count == row->count);
    r->columns = row->spare_tab && k >= 0 ? r->header.count : row->count;
    r->ambiguous = !named && k >= 0 && power >= 0 && row->count > 2;
    r->k_column = named ? k : 0;
    while (!named && !*row->text[r->k_column])
        r->k_column++;
    r->power_column = named && power >= 0 ? power : r->k_column + 1;
    if (starts_as_number(cell_at(row, r->k_column)) ||
        (k >= 0 && power >= 0 && starts_as_number(cell_at(row, power))))
        return true;
    if (column_named(row, K_NAMES) >= 0)
        r->header = *row;
    return false;
}

static bool read_number(reader *r, const char *name, const char *text, double *value)
{
    char plain[128], *end = NULL;
    if (!*text)
        return FAIL_AT(r, r->line, "%s is missing; each row needs k and P(k)", name);
    const size_t length = strlen(text);
    (void)snprintf(plain, sizeof plain, "%s", text);
    for (char *c = plain; (c = strpbrk(c, ",dD"));)
        *c = *c == ',' ? '.' : 'e'; /* Fortran writes 1.0D-03 */
    *value = strtod(plain, &end);
    if (end != plain + length || strpbrk(text, "xX"))
        return FAIL_AT(r, r->line, "%s is '%.40s', which is not a number%s", name, text,
                       strpbrk(text, ", \t") ? "; write decimal points, and no separators of "
                                               "thousands"
                                             : "");
    if (!isfinite(*value))
        return FAIL_AT(r, r->line, "%s is '%.40s', which is not finite", name, text);
    if (*value < 0)
        return FAIL_AT(r, r->line, "%s is %.40s, which is negative; give values, not logarithms",
                       name, text);
    const char *mark = strpbrk(text, ".,");
    if (mark && r->decimal_mark && *mark != r->decimal_mark)
        return FAIL_AT(r, r->line,
                       "%s is '%.40s', but earlier numbers have '%c' as their decimal mark; write "
                       "no separators of thousands",
                       name, text, r->decimal_mark);
    if (mark)
        r->decimal_mark = *mark;
    return true;
}

static bool append(reader *r, table_row row)
{
    table *t = &r->table;
    if (t->count > 0) {
        const table_row *last = &t->rows[t->count - 1];
        if (row.k == last->k)
            return FAIL_AT(r, r->line, "k is %g, as on line %lld; give each k once", row.k,
                           (long long)last->line);
        if (t->count > 1 && (row.k > last->k) != (last->k > t->rows[0].k))
            return FAIL_AT(r, r->line,
                           "k is out of order: %g follows %g; give one spectrum, sorted by k",
                           row.k, last->k);
    }
    if (t->count == r->capacity) {
        r->capacity = 2 * r->capacity + 256;
        table_row *more = realloc(t->rows, (size_t)r->capacity * sizeof *more);
        if (!more)
            return FAIL_AT(r, r->line, "%s", "out of memory");
        t->rows = more;
    }
    t->rows[t->count++] = row;
    return true;
}

static bool read_line(reader *r, char *line)
{
    cells row;
    cells_split(line, &row);
    if (row.count == 0)
        return true;
    if (r->table.count == 0 && !is_first_row(r, &row))
        return true;
    if (r->ambiguous)
        return FAIL_AT(r, r->line,
                       "it has %d columns, and the header has %d names; write each name as one "
                       "word, or use commas",
                       row.count, r->header.count);
    if (row.spare_tab && row.count < r->columns)
        return FAIL_AT(r, r->line, "it has %d of the %d columns; fill the empty cell", row.count,
                       r->columns);
    table_row numbers = {.line = r->line};
    return read_number(r, "k", cell_at(&row, r->k_column), &numbers.k) &&
           read_number(r, "P(k)", cell_at(&row, r->power_column), &numbers.power) &&
           append(r, numbers);
}

/* `text` ends at the file's first zero byte, if it has one. */
static bool read_lines(reader *r, char *text, bool has_zero)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
        text += strlen(byte_order_mark);
    for (r->line = 1; *text; r->line++) {
        char *end = text + strcspn(text, "\r\n");
        if (!*end && has_zero)
            break;
        char *next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        if (!read_line(r, text))
            return false;
        text = next;
    }
    if (has_zero)
        return FAIL_AT(r, r->line, "%s",
                       "this is binary or UTF-16; save the table as CSV or plain text, in UTF-8");
    if (r->table.count == 0)
        return FAIL(r->why,
                    "%s: none of its %lld lines starts with a number; it needs rows of k and P(k)",
                    r->path, (long long)r->line - 1);
    if (r->table.count == 1)
        return FAIL_AT(r, r->table.rows[0].line, "%s",
                       "this is the only row; it needs at least two");
    return true;
}

static int by_k(const void *a, const void *b)
{
    const double left = ((const table_row *)a)->k, right = ((const table_row *)b)->k;
    return (left > right) - (left < right);
}

static bool sort_and_check_reach(reader *r, double least_k, double most_k)
{
    const double slack = 1e-4; /* for a k that was printed with few digits */
    qsort(r->table.rows, (size_t)r->table.count, sizeof *r->table.rows, by_k);
    const table_row *first = r->table.rows, *last = first + r->table.count - 1;
    if (first->k > least_k * (1 + slack))
        return FAIL_AT(
            r, first->line,
            "the table starts at k = %g, but the box needs it from %g; extend the table, "
            "or use a smaller --box",
            first->k, least_k);
    if (last->k < most_k * (1 - slack))
        return FAIL_AT(r, last->line,
                       "the table ends at k = %g, but the grid needs it up to %g; extend the table "
                       "(P(k) may be 0), or use a smaller --grid or a larger --box",
                       last->k, most_k);
    return true;
}

bool table_read(const char *path, double least_k, double most_k, table *read, problem *why)
{
    reader r = {.path = path, .why = why};
    FILE *file = fopen(path, "r");
    if (!file)
        return FAIL(why, "cannot open %s: %s", path, strerror(errno));
    char *text = NULL;
    size_t room = 0;
    const ssize_t length = getdelim(&text, &room, '\0', file);
    bool good = false;
    if (ferror(file) || (length < 0 && !feof(file)))
        problem_note(why, "cannot read %s: %s", path, strerror(errno));
    else if (length <= 0)
        problem_note(why, "%s is empty; it needs rows of k and P(k)", path);
    else
        good = read_lines(&r, text, !text[length - 1]) && sort_and_check_reach(&r, least_k, most_k);
    free(text);
    (void)fclose(file);
    if (good)
        *read = r.table;
    else
        free(r.table.rows);
    return good;
}

double table_power(const table *t, double k)
{
    const table_row *a = t->rows, *b = a + t->count - 1;
    k = fmin(fmax(k, a->k), b->k);
    while (b - a > 1) {
        const table_row *middle = a + (b - a) / 2;
        *(middle->k <= k ? &a : &b) = middle;
    }
    if (a->k == 0 || a->power == 0 || b->power == 0)
        return a->power + (b->power - a->power) * ((k - a->k) / (b->k - a->k));
    const double part = log(k / a->k) / log(b->k / a->k);
    return pow(a->power, 1 - part) * pow(b->power, part);
}
