/* A communicator's state on a GPU: the gates among the ranks that share it, and the wires to the
 * other GPUs. The functions that take any communicator do nothing for one on the CPU. */
#ifndef TT_COLLECTIVE_DEVICE_DEVICE_COMM_H
#define TT_COLLECTIVE_DEVICE_DEVICE_COMM_H

#include "collective/comm.h"

typedef struct tt_wire_job tt_wire_job;

typedef struct tt_cable {
    uint64_t key; /* see wires.c */
    tt_wire *wire;
    int *places;         /* by island: its member's rank in the wire; NULL for a pair's */
    tt_wire_job *ending; /* room for its closing and its interruption, which must not fail */
    bool interrupted;    /* by the watchdog */
} tt_cable;

/* `aborted`, `host_flags` and `cables` change only under the watchdog's lock. */
struct tt_device_comm {
    tt_segment signals;   /* shared host memory, which the GPU's leader owns */
    uint32_t *aborted;    /* its first word */
    uint32_t *host_flags; /* the gates' flags, if they are there too */
    char *device_flags;   /* or else, on the leader, their allocation */
    tt_gate gate;         /* with empty masks */
    bool pinned, connected_all, disconnected;
    TT_VECTOR(tt_cable) cables;
    TT_VECTOR(tt_wire_job *) closing;
    TT_VECTOR(int64_t) words; /* room for near.c */
    TT_VECTOR(tt_move) moves;
    TT_VECTOR(uint64_t) table;
};

/* Where a GPU's leader keeps the flags. */
typedef struct tt_gate_address {
    int64_t signals;
    tt_far_pointer flags;
} tt_gate_address;

tutti_status tt_device_comm_make(tutti_comm *comm, tt_gate_address *mine);
tutti_status tt_device_comm_connect(tutti_comm *comm, const tt_gate_address *leaders);

/* Collective. Every rank's queue is done with the communicator. */
tutti_status tt_device_comm_disconnect(tutti_comm *comm);

/* For the watchdog, under its lock: ends the queue's waits for other ranks, with no call to CUDA.
 * Returns whether it has to be repeated, for the waits that the queue comes to later. */
bool tt_device_comm_release(tutti_comm *comm);

/* Lets the queue run through everything that waits for another rank. Returns whether it has. */
bool tt_device_comm_abort(tutti_comm *comm);

/* Whether work that the queue has passed can be trusted. */
tutti_status tt_device_comm_check(tutti_comm *comm);

void tt_device_comm_free(tutti_comm *comm);

/* The fabric's near stage and transfers. */
tutti_status tt_device_near(tt_fabric *fabric, const tt_call *call);
tutti_status tt_device_near_parts(tt_fabric *fabric, const tt_call *call, const tt_part *parts,
                                  int count);
tutti_status tt_device_exchange(const tt_transfer *transfers, int count, const tt_stages *stages);

#endif
