/* An SVG chart of the measured spectrum against the input, on logarithmic axes. */
#ifndef RANDOM_FIELD_PLOT_H
#define RANDOM_FIELD_PLOT_H

#include "draft.h"
#include "field.h"

/* `source` names the table, and may hold any bytes. */
bool plot_write(const draft *d, const char *source, recipe r, const table *spectrum, const field *f,
                problem *why);

#endif
