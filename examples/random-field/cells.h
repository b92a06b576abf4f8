/* Cuts a line of a table into cells. */
#ifndef RANDOM_FIELD_CELLS_H
#define RANDOM_FIELD_CELLS_H

#include <stdbool.h>

enum { MAX_CELLS = 256 }; /* further ones are dropped */

typedef struct cells {
    const char *text[MAX_CELLS]; /* with no quotes or white space around it */
    int count;                   /* up to the last one that is not empty */
    bool by_blanks;              /* so a name of several words is several cells */
    bool spare_tab;              /* which is either alignment or an empty cell */
} cells;

/* The cells are apart by semicolons, commas or white space, and `#` starts a comment. They point
 * into `line`, which is overwritten. */
void cells_split(char *line, cells *found);

/* Past the end, a cell is empty. */
static inline const char *cell_at(const cells *c, int column)
{
    return column < c->count ? c->text[column] : "";
}

#endif
