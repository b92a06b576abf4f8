/* A table of k and P(k), as CAMB, CLASS and spreadsheets write it. */
#ifndef RANDOM_FIELD_TABLE_H
#define RANDOM_FIELD_TABLE_H

#include "problem.h"

#include <stdint.h>

typedef struct table_row {
    double k, power;
    int64_t line;
} table_row;

/* At least two rows, in order of rising k. The caller frees `rows`. */
typedef struct table {
    table_row *rows;
    int64_t count;
} table;

/* Also refuses a table that does not reach from `least_k` to `most_k`. */
bool table_read(const char *path, double least_k, double most_k, table *read, problem *why);

/* A power law between two rows, or a straight line if one of them holds a zero. */
double table_power(const table *t, double k);

#endif
