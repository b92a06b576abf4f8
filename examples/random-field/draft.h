/* An output file that is written under a temporary name and then renamed, so that an earlier one
 * stays whole until the new one is. */
#ifndef RANDOM_FIELD_DRAFT_H
#define RANDOM_FIELD_DRAFT_H

#include "problem.h"

#include <limits.h>

/* Start from zeros. Such a draft may be published and discarded, to no effect. */
typedef struct draft {
    const char *name;         /* as the user gave it */
    char target[PATH_MAX];    /* absolute, and past any links */
    char temporary[PATH_MAX]; /* empty while there is no such file */
} draft;

/* Makes the temporary file, empty. */
bool draft_begin(draft *d, const char *name, problem *why);

bool draft_publish(draft *d, problem *why);

/* Removes the temporary file, if it is still there. */
void draft_discard(draft *d);

#endif
