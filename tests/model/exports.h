#ifndef TUTTI_TESTS_EXPORTS_H
#define TUTTI_TESTS_EXPORTS_H

#include <tutti.h>

/* Rank 0 allocates, exports and frees segments of a pretend GPU, and the other ranks import them.
 */
void export_and_retire(tutti_comm *comm, int rounds);

#endif
