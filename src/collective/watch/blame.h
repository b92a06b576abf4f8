/* Who is holding up a slow wait. */
#ifndef TT_COLLECTIVE_WATCH_BLAME_H
#define TT_COLLECTIVE_WATCH_BLAME_H

#include "collective/watch/watch.h"

/* Asks all ranks where they are, and sets the thread's message to one like "collective 7 (barrier,
 * solver.c:88) has waited 60.0 s for rank 3 (node n2), which has not arrived ...". */
void tt_blame(const tutti_comm *comm, const tt_stall *stall, double seconds, tt_question question);

/* The same for a set-up, before the watchdogs can be asked. False if it finds nobody to name. */
bool tt_blame_set_up(tt_session *session, double seconds, tt_question question);

#endif
