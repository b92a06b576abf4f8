/* What the launcher says that it started. Only MPI knows a job's ranks, so this serves to explain a
 * job of one. */
#ifndef TT_TOPOLOGY_LAUNCHER_H
#define TT_TOPOLOGY_LAUNCHER_H

#include "core/util.h"

typedef struct tt_launch {
    int tasks, task;    /* 1 and 0 where no launcher started this process */
    const char *name;   /* of the launcher */
    const char *remedy; /* for tasks that did not find each other */
} tt_launch;

tt_launch tt_launch_read(void);

#endif
