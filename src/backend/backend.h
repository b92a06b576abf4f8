/* What a backend does for the layers above it. It has one queue: each call's work starts after the
 * work of the calls before it. The CPU's queue is the calling thread. */
#ifndef TT_BACKEND_BACKEND_H
#define TT_BACKEND_BACKEND_H

#include "core/op.h"
#include "core/settings.h"
#include "kernels/arrays.h"
#include "kernels/launch.h"

typedef struct tt_backend tt_backend;
typedef struct tt_task tt_task;
typedef struct tt_device_ops tt_device_ops;

/* Memory that a near rank can map. */
typedef struct tt_segment {
    char *base;
    int64_t bytes;
    int64_t file_offset; /* on the CPU, its place in the arena */
    bool pinned; /* on a device: it is in host memory instead, and near ranks cannot map it */
} tt_segment;

typedef struct tt_location {
    enum { TT_REACHABLE, TT_DEVICE_ONLY, TT_HOST_ONLY, TT_OTHER_DEVICE } kind;
    uintptr_t low, high; /* the allocation that holds the address, if known; else both 0 */
} tt_location;

/* Reduces several arrays element by element, in order. Complex sums come as real ones. */
typedef struct tt_combine {
    tutti_type type, out_type;   /* they differ only when accumulators are rounded */
    tutti_reduce_kind reduction; /* neither an average nor a pre-multiplied sum */
    int64_t count;
    tt_arrays arrays;

    const void *factor;     /* NULL, or what each input is multiplied by first */
    tutti_type factor_type; /* `type`, or f32 for a small float */
    bool factor_on_backend;
    int64_t divisor; /* 0, or what an integer result is divided by */
} tt_combine;

/* Copies `count` elements, by their numbers in two views of one element size. */
typedef struct tt_view_copy {
    const tutti_view *from, *to;
    int64_t from_first, to_first, count;
} tt_view_copy;

typedef struct tt_backend_ops {
    void (*close)(tt_backend *backend);

    /* Sets `base`, given `bytes` and `pinned`. */
    tutti_status (*segment_alloc)(tt_backend *backend, tt_segment *segment);
    void (*segment_free)(tt_backend *backend, tt_segment *segment);
    tt_location (*locate)(tt_backend *backend, const void *address);

    /* Whether it can run lines with a transform of `length` points of a type, which is real if
     * either side is. It runs other FFTs whole. NULL if it takes all lines and no FFT whole. */
    bool (*takes_lines)(tt_backend *backend, tutti_type type, int64_t length, bool across);

    /* A task is a chain, lines, a scan or an FFT with its code, plans and memory ready. It borrows
     * the op. One that is `graphed` runs in a graph. */
    tutti_status (*prepare)(tt_backend *backend, const tt_op *op, bool graphed, tt_task **task);
    tutti_status (*run)(tt_backend *backend, tt_task *task);
    void (*release)(tt_backend *backend, tt_task *task);

    /* `gate` is NULL on the CPU, and may be on a device. */
    tutti_status (*move)(tt_backend *backend, const tt_move *moves, int count, const tt_gate *gate);
    tutti_status (*combine)(tt_backend *backend, const tt_combine *combine);
    tutti_status (*copy_view)(tt_backend *backend, const tt_view_copy *copy);
} tt_backend_ops;

struct tt_backend {
    const tt_backend_ops *ops;
    const tt_device_ops *device; /* NULL on the CPU */
    int sharers;                 /* other ranks on its device, which the session counts */
    tt_fault *fault;             /* where an index out of range leaves word; in host memory */
    tutti_capabilities about;    /* the fields that the backend knows */
};

#endif
