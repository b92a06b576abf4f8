/* The flight recorder. docs/diagnosing.md says how to read its files. */
#ifndef TUTTI_DIAGNOSE_H
#define TUTTI_DIAGNOSE_H

#include "tutti/comm.h"

/* Writes this rank's latest calls on a communicator to a file in `folder`, or for NULL in
 * TUTTI_FLIGHT_DIR. It makes the folder, but not its parents. Not collective, and any thread may
 * call it while the communicator exists, even if that has failed or another thread waits on it. */
TUTTI_API tutti_status tutti_write_flight_record(const tutti_comm *comm, const char *folder);

#endif
