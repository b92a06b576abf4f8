/* User ops: the caller's own kernels and library calls, queued and recorded like any other op. */
#ifndef TUTTI_USER_H
#define TUTTI_USER_H

#include "tutti/arg.h"
#include "tutti/recorder.h"

/* What a callback gets. The arrays last until it returns. */
typedef struct tutti_invocation {
    const tutti_view *views;   /* in the order of the arguments; a temporary has its address */
    const void *const *params; /* likewise: each one's present value, of its declared type */
    void *stream;              /* the cudaStream_t to launch on, or NULL on the CPU */
    void *data;
} tutti_invocation;

/* On the CPU it does the work, and on CUDA it queues the work on the stream. It runs on the calling
 * thread, inside the call that runs the op: the op itself, a group's end, or each replay. It may
 * touch only the views that were declared, and may not use the recorder. On the CPU it is
 * skipped if a live count is out of range; on CUDA its kernels must check that themselves. */
typedef tutti_status tutti_callback(const tutti_invocation *invocation);

/* Zero the fields that you do not set. The op is refused on a backend that has no callback. */
typedef struct tutti_user_op {
    const char *name; /* for messages; at most 63 bytes */
    tutti_callback *cpu, *cuda;
    void *data; /* must outlive the programs that hold the op */
    /* If not 0, and the op has no parameters, a recording calls `cuda` just once, under stream
     * capture, and its work becomes part of the program's graph. */
    int capture;
} tutti_user_op;

/* Queues a user op on at most 32 views, each with its access, and 32 parameters. */
TUTTI_API tutti_status tutti_user_args(tutti_recorder *rec, const tutti_user_op *op,
                                       const tutti_arg *args, size_t count);

/* As tutti_user_args, with one or more TUTTI_READS, TUTTI_WRITES, TUTTI_UPDATES and TUTTI_PARAM
 * arguments. */
#define tutti_user(rec, op, ...) tutti_user_args(TUTTI_HERE(rec), op, TUTTI_ARGS(__VA_ARGS__))

#endif
