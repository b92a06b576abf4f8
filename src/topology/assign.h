/* Gives each rank one of the devices that it may take. */
#ifndef TT_TOPOLOGY_ASSIGN_H
#define TT_TOPOLOGY_ASSIGN_H

#include "core/util.h"

#define TT_FORBIDDEN INT64_MAX

/* `cost` has a row of `devices` for each rank. Of the assignments that load the devices most
 * evenly, this finds the cheapest. A rank that may take none gets -1. */
tutti_status tt_assign(const int64_t *cost, int ranks, int devices, int *choice);

#endif
