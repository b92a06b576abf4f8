/* The flight recorder's files: one rank's ledger of one communicator, as docs/diagnosing.md
 * describes it and launch/diagnose.c reads it. */
#ifndef TT_COLLECTIVE_WATCH_FLIGHT_H
#define TT_COLLECTIVE_WATCH_FLIGHT_H

#include "collective/comm.h"

/* Writes to the folder of the settings, if any. No call could return an error, so that is logged.
 * Call it under the watchdog's lock, from any thread. */
void tt_flight_write_unasked(const tutti_comm *comm);

#endif
