/* Whether the other ranks of a node are alive. It needs only their arenas, so it can be told from
 * the start of a set-up, before there are watchdogs. */
#ifndef TT_COLLECTIVE_WATCH_LIFE_H
#define TT_COLLECTIVE_WATCH_LIFE_H

#include "collective/session.h"

/* What follows a dead rank's name. */
#define TT_HAS_DIED "has died: it was killed, or exited before tutti_comm_destroy"

/* Returns whether others will be able to tell that this process has died. */
bool tt_life_begin(const tt_arena *arena);

/* From now on, the end of this process is no death. */
void tt_life_retire(const tt_arena *arena);

/* Whether a rank's process has ended with its session open. That is known only on its node. */
bool tt_life_is_lost(const tt_session *session, int rank);

#endif
