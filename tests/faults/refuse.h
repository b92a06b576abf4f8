/* Allocators that refuse memory to the library, once at each place. A place is a call of an
 * allocator, together with its callers. With REFUSAL_LOG set, each is added to that file, for
 * tests/faults/sites. */
#ifndef TUTTI_TESTS_FAULTS_REFUSE_H
#define TUTTI_TESTS_FAULTS_REFUSE_H

#include <stdbool.h>

/* Has the next new place refused, on whichever thread, or with false no longer. Returns whether one
 * was still to come. */
bool arm_refusal(bool armed);

int places_refused(void);

#endif
