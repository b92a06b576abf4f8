/* Allocators that refuse memory to the library, once at each place. A place is a call of an
 * allocator, together with its callers. With REFUSAL_LOG set, each is added to that file, for
 * tests/faults/sites. */
#ifndef TUTTI_TESTS_FAULTS_REFUSE_H
#define TUTTI_TESTS_FAULTS_REFUSE_H

#include <stdbool.h>

/* Has the next new place refused, on whichever thread, or with false no longer. Returns whether one
 * was still to come. */
bool arm_refusal(bool armed);

/* Looks only at libraries whose paths have these words, and lets their first places through. */
void confine_refusals(const char *library, int spared);

int places_refused(void);

#endif
