/* What the watchdog does for one session. Both are called under its lock. */
#ifndef TT_COLLECTIVE_WATCH_DUTIES_H
#define TT_COLLECTIVE_WATCH_DUTIES_H

#include "collective/watch/watch.h"

/* Returns the seconds until there is more to do, if no letter comes. */
double tt_watch_do_duties(tt_watch *watch);

/* watch.c. Whether one of the session's waits is slow. */
bool tt_watch_is_stalled(const tt_watch *watch);

#endif
