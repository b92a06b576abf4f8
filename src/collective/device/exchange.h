/* The host's half of replaying recorded sends and receives on a GPU. */
#ifndef TT_COLLECTIVE_DEVICE_EXCHANGE_H
#define TT_COLLECTIVE_DEVICE_EXCHANGE_H

#include "collective/device/device_comm.h"

/* Launches a graph, and checks with the peers that they replay the other ends of its transfers. */
tutti_status tt_device_replay(tt_session *session, tt_graph *graph, const tt_transfer *transfers,
                              int count);

#endif
