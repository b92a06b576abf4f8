/* Notes: small MPI messages outside the flow of data, which ranks read whenever a wait is slow.
 * They find mismatches in which ranks wait for each other in different places, gather the facts
 * for the message, and spread the first failure. Sending is best effort: the deadline remains. */
#ifndef TT_COLLECTIVE_NOTES_H
#define TT_COLLECTIVE_NOTES_H

#include "collective/comm.h"

/* Reads what has arrived and acts on it, which may fail communicators. */
tutti_status tt_notes_read(tt_session *session);

/* Tells this rank's neighbours in rank order, and `peer` unless that is -1, how far it has come. If
 * any two ranks' histories differ, so do those of two neighbours. */
void tt_notes_send_position(tutti_comm *comm, int peer);

/* Gives a refused call a sequence number, and tells all ranks the thread's message. If they all
 * refuse it alike, the communicator goes on. */
void tt_notes_send_refusal(tutti_comm *comm, tutti_status status, const char *site);

/* Tells `peer`, or all ranks for -1, why the communicator has failed. */
void tt_notes_send_failure(tutti_comm *comm, int peer);

/* Tells a peer how many pieces of their paced transfers this rank has queued. */
tutti_status tt_notes_send_pieces(tutti_comm *comm, int peer);

/* This rank has seen a history that differs from its own. Has all ranks' compared, and fails the
 * communicator with the first difference. */
tutti_status tt_notes_inquire(tutti_comm *comm);

/* For a set-up, before the watchdogs know each other. Returns for each of the session's ranks
 * whether it is in a wait too, to be freed; or NULL if there is no memory for that. */
bool *tt_notes_call_roll(tt_session *session, bool for_timeout);

/* Ends the set-up's waits on all ranks with the thread's error, and returns that. */
tutti_status tt_notes_fail_set_up(tt_session *session, tutti_status status);

void tt_notes_close(tt_session *session);

#endif
