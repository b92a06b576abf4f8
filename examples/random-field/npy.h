/* Writes a distributed grid in NumPy's format, through MPI-IO. */
#ifndef RANDOM_FIELD_NPY_H
#define RANDOM_FIELD_NPY_H

#include "draft.h"

#include <tutti.h>

/* Fills rank 0's draft with each rank's box of a 3-D grid, whose last axis is whole. Collective,
 * and all ranks return the same. */
bool npy_write(const draft *d, tutti_box box, const double *values, problem *why);

#endif
