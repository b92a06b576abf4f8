/* What a backend adds when its queue runs apart from the host. */
#ifndef TT_BACKEND_DEVICE_H
#define TT_BACKEND_DEVICE_H

#include "backend/backend.h"
#include "core/call.h"

typedef struct tt_graph tt_graph;

/* A vendor communicator between ranks that are all on different devices. */
typedef struct tt_wire tt_wire;

typedef struct tt_wire_id {
    char bytes[128];
} tt_wire_id;

typedef struct tt_wire_transfer {
    tt_wire *wire;
    int peer; /* its rank in the wire */
    bool sending;
    void *data;
    int64_t bytes;
} tt_wire_transfer;

typedef struct tt_memory_handle {
    char bytes[64];
} tt_memory_handle;

struct tt_device_ops {
    void *(*stream)(tt_backend *backend);

    /* Calls code that launches work by itself, with the device current and the stream to use. */
    tutti_status (*lend)(tt_backend *backend, tutti_status (*borrower)(void *stream, void *context),
                         void *context);

    /* Makes the queue wait for what is on a caller's stream, or the other way round. */
    tutti_status (*order)(tt_backend *backend, void *stream, bool queue_waits);

    /* Whether kernels of different processes run side by side, so that a gate may spin. */
    bool (*concurrent)(tt_backend *backend);

    /* Reductions that differ only in count and addresses, which are in `table` as in launch.h. */
    tutti_status (*combine_rows)(tt_backend *backend, const tt_combine *combine,
                                 const uint64_t *table, int rows, const tt_gate *gate);

    /* Either address may be in pageable host memory, and then the call may block. */
    tutti_status (*copy_host)(tt_backend *backend, void *to, const void *from, int64_t bytes);

    /* The queue fans out into the streams of topology/streams.h. A post, of 64, marks how far the
     * present stream has come, and a switch sends later work to a stream once it has waited for a
     * mask of posts. A stream's first switch since the last join must wait for one. */
    tutti_status (*post)(tt_backend *backend, int number);
    tutti_status (*switch_stream)(tt_backend *backend, int stream, uint64_t posts);
    /* Returns to the main stream, which waits for the others. */
    tutti_status (*join_streams)(tt_backend *backend);
    /* Whether a task uses a work space that others do, so that only one of them can run. */
    bool (*shares_memory)(const tt_task *task);

    /* Between these two, work goes into a graph, at the priority of a stream. With `graph` NULL,
     * the end discards it. */
    tutti_status (*capture_begin)(tt_backend *backend, int stream);
    tutti_status (*capture_end)(tt_backend *backend, tt_graph **graph);
    /* Queues new values for those of a kept task's scalars that the device has not foreseen. */
    tutti_status (*refresh)(tt_backend *backend, tt_task *task, bool anew);
    tutti_status (*graph_launch)(tt_backend *backend, tt_graph *graph);
    void (*graph_destroy)(tt_backend *backend, tt_graph *graph);

    /* Marks are numbered from 1, in order. Asking about mark 0 asks about the whole queue. */
    tutti_status (*mark)(tt_backend *backend, uint64_t mark);
    tutti_status (*reached)(tt_backend *backend, uint64_t mark, bool *done);
    /* A number that changes now and then while the queue moves. */
    uint32_t (*progress)(const tt_backend *backend);

    /* For tracing, so they fail quietly. A stamp is the time at which the present stream gets to
     * it; the gap is known once both are passed. `range` begins a profiler's range, or with NULL
     * ends it. */
    void (*stamp)(tt_backend *backend, int number);
    bool (*between_stamps)(tt_backend *backend, int first, int second, double *seconds);
    void (*range)(const char *name);

    tutti_status (*export_segment)(tt_backend *backend, const tt_segment *segment,
                                   tt_memory_handle *handle);
    tutti_status (*import_segment)(tt_backend *backend, const tt_memory_handle *handle,
                                   char **base);
    void (*forget_segment)(tt_backend *backend, char *base);
    /* Makes whole pages of host memory reachable from the device, at `*alias`. */
    tutti_status (*pin)(tt_backend *backend, void *host, int64_t bytes, void **alias);
    void (*unpin)(tt_backend *backend, void *host);

    /* Opening, aborting and closing block, and may be called from any thread. A wire of two ranks
     * with a `sender`, not -1, is connected that way at once, so that no later transfer blocks. */
    tutti_status (*wire_make_id)(tt_backend *backend, tt_wire_id *id);
    tutti_status (*wire_open)(tt_backend *backend, const tt_wire_id *id, int ranks, int rank,
                              int sender, tt_wire **wire);
    void (*wire_close)(tt_backend *backend, tt_wire *wire, bool abort);
    /* Aborts a wire that another thread may be using, whose calls then fail. It must still be
     * closed, once this has returned. */
    void (*wire_interrupt)(tt_backend *backend, tt_wire *wire);
    tutti_status (*wire_check)(tt_backend *backend, tt_wire *wire);
    /* Whether the vendor's library has this collective. All ranks get the same answer. */
    bool (*wire_takes)(tt_backend *backend, const tt_call *call);
    tutti_status (*wire_collective)(tt_backend *backend, tt_wire *wire, const tt_call *call);
    /* Transfers start after the queue's earlier work. With `beside`, its later work does not wait
     * for them until the join, which takes the number that their wire's latest start had then. */
    tutti_status (*wire_start)(tt_backend *backend, const tt_wire_transfer *transfers, int count,
                               bool beside);
    uint64_t (*wire_starts)(const tt_wire *wire);
    tutti_status (*wire_join)(tt_backend *backend, tt_wire *wire, uint64_t start);
};

#endif
