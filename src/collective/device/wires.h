/* The NCCL communicators behind one of Tutti's. Each has at most one rank on any GPU. */
#ifndef TT_COLLECTIVE_DEVICE_WIRES_H
#define TT_COLLECTIVE_DEVICE_WIRES_H

#include "collective/device/device_comm.h"

/* Opens the leaders' wire, which comes first in `cables`. */
tutti_status tt_wires_connect_leaders(tutti_comm *comm);

/* Collective: opens enough wires that any two far ranks share one. */
tutti_status tt_wires_connect_all(tt_fabric *fabric);

/* Opens what the user's far transfers need. Their peers do the same. */
tutti_status tt_wires_connect_pairs(const tt_transfer *transfers, int count);

/* Sets the wire of a far transfer, and the peer's rank in it. */
void tt_wires_route(const tt_transfer *transfer, tt_wire_transfer *route);

tutti_status tt_wires_check(tutti_comm *comm);

/* For the watchdog, under its lock: starts to abort the wires, which must still be closed. */
void tt_wires_interrupt(tutti_comm *comm);

/* Closing ends only once no graph uses the wire, so it has two halves. In good order, it
 * is a wait on the communicator like any other. */
void tt_wires_start_closing(tutti_comm *comm, bool abort);
tutti_status tt_wires_finish_closing(tutti_comm *comm, bool in_good_order);

#endif
