/* The recorder: a rank's queue of operations, which run at once, in a group or as a program. */
#ifndef TUTTI_RECORDER_H
#define TUTTI_RECORDER_H

#include "tutti/comm.h"

#include <stdio.h>

typedef struct tutti_program tutti_program;

/* Names the source line of the next operation, for error messages, and returns `rec`. The string
 * must outlive the recorder. Each operation has a macro of its own name that calls this. */
TUTTI_API tutti_recorder *tutti_at(tutti_recorder *rec, const char *site);

#define TUTTI_QUOTE_(x) #x
#define TUTTI_QUOTE(x) TUTTI_QUOTE_(x)
#define TUTTI_HERE(rec) tutti_at(rec, __FILE__ ":" TUTTI_QUOTE(__LINE__))

/* Returns when all queued work is done. Only this and a ticket vouch for results: success from an
 * operation means that it was queued. On the CPU, though, a lone collective has finished when its
 * call returns, with its final status. */
TUTTI_API tutti_status tutti_wait(tutti_recorder *rec);

/* The cudaStream_t on which work is queued, or NULL on the CPU. */
TUTTI_API void *tutti_recorder_stream(const tutti_recorder *rec);

/* Work that is queued from now on starts after what is on a cudaStream_t now. The host does not
 * wait. On the CPU, `stream` must be NULL, and this does nothing. */
TUTTI_API tutti_status tutti_after_stream(tutti_recorder *rec, void *stream);

/* The converse: work that is put on `stream` from now on starts after what is queued now. */
TUTTI_API tutti_status tutti_before_stream(tutti_recorder *rec, void *stream);

/* A point in the queue. It needs no freeing. */
typedef struct tutti_ticket {
    uint64_t serial;
} tutti_ticket;

/* Marks the present end of the queue. */
TUTTI_API tutti_status tutti_ticket_take(tutti_recorder *rec, tutti_ticket *ticket);

/* Sets `done` to whether the work before the ticket has finished, without blocking. */
TUTTI_API tutti_status tutti_ticket_test(tutti_recorder *rec, tutti_ticket ticket, int *done);

/* Returns when the work before the ticket has finished. Later work keeps running. */
TUTTI_API tutti_status tutti_ticket_wait(tutti_recorder *rec, tutti_ticket ticket);

/* Groups ---------------------------------------------------------------------------------------*/

/* Counts begins and ends. Zero it first. Threads may share one: it is updated atomically, and
 * tutti_tracker_read reads it so. */
typedef struct tutti_tracker {
    uint64_t begins, ends;
} tutti_tracker;

/* A snapshot in which `ends` never exceeds `begins`. */
TUTTI_API tutti_tracker tutti_tracker_read(const tutti_tracker *tracker);

/* Holds back operations until the matching end. Groups nest, and only the outermost end runs
 * anything. `tracker` may be NULL; a failed begin counts nothing. */
TUTTI_API tutti_status tutti_group_begin(tutti_recorder *rec, tutti_tracker *tracker);

/* Ends the innermost group and counts the end, whatever the status. If any of the group's
 * operations was refused, none runs and this returns the first refusal. */
TUTTI_API tutti_status tutti_group_end(tutti_recorder *rec);

/* How many groups are open. */
TUTTI_API int tutti_group_depth(const tutti_recorder *rec);

/* A group that ends exactly once: at tutti_guard_commit, or when its scope is left. */
typedef struct tutti_guard {
    tutti_recorder *rec; /* NULL once the group has ended, or if it never began */
    uint64_t serial;
    tutti_status status; /* of the begin, and later of the end */
} tutti_guard;

/* Begins a group. Use TUTTI_GROUP, unless you call tutti_guard_leave yourself. */
TUTTI_API tutti_guard tutti_guard_begin(tutti_recorder *rec, tutti_tracker *tracker);

/* Ends the guard's group, with any left open inside it. A second call repeats the status. */
TUTTI_API tutti_status tutti_guard_commit(tutti_guard *guard);

/* As a commit, for a scope that is being left: the next wait reports an error. */
TUTTI_API void tutti_guard_leave(tutti_guard *guard);

/* Declares the guard `name`, whose group lasts to the end of the enclosing scope. */
#define TUTTI_GROUP(name, rec, tracker)                                                            \
    tutti_guard name __attribute__((cleanup(tutti_guard_leave), unused)) =                         \
        tutti_guard_begin(TUTTI_HERE(rec), tracker)

/* Programs -------------------------------------------------------------------------------------*/

/* Starts a recording: operations are checked and kept, and none runs. */
TUTTI_API tutti_status tutti_record_begin(tutti_recorder *rec);

/* Ends the recording and optimises it into a program, or returns its first error. Collective over
 * each communicator on which it holds a collective: all those ranks succeed, or none does. */
TUTTI_API tutti_status tutti_record_end(tutti_recorder *rec, tutti_program **program);

/* An array that lasts for one run of the current recording or group. It is stored only if it has to
 * be, and shares memory with temporaries that are not in use at the same time. */
TUTTI_API tutti_view tutti_temp(tutti_recorder *rec, tutti_type type, int64_t count);

/* Queues one run of a program. Inside a group or a recording, it adds the program's ops to that,
 * with their present parameters and buffers. */
TUTTI_API tutti_status tutti_replay(tutti_program *program);

/* Gives every parameter called `name` a new value, converted to the type that it was recorded
 * with. Replays that are already queued keep the old one. */
TUTTI_API tutti_status tutti_program_set(tutti_program *program, const char *name, tutti_type type,
                                         const void *value);

/* Sets the parameter that TUTTI_PARAM(variable) declared to the variable's present value. */
#define TUTTI_SET(program, variable)                                                               \
    tutti_program_set(program, #variable, TUTTI_TYPE_OF(variable), &(variable))

/* What the passes made of a recording. */
typedef struct tutti_program_info {
    int64_t recorded_ops; /* as the caller gave them */
    int64_t steps;        /* after fusing and packing */
    int64_t temp_bytes;   /* memory held for temporaries */
} tutti_program_info;

/* Fills `info` for a program. */
TUTTI_API tutti_status tutti_program_inspect(const tutti_program *program,
                                             tutti_program_info *info);

typedef enum tutti_format { TUTTI_FORMAT_TEXT, TUTTI_FORMAT_GRAPHVIZ } tutti_format;

/* Writes a program's steps with their calls and streams, its memory, and why steps did not fuse. */
TUTTI_API tutti_status tutti_program_print(const tutti_program *program, tutti_format format,
                                           FILE *file);

/* Makes a program use to[k] wherever it uses from[k] or a part of it, for all k at once, so two
 * buffers can swap. The two have one type, shape and strides, and a `from` that it does not use is
 * ignored. Every rank that the program communicates with must call it too, with a `count` of 0 if
 * it has nothing to change. After a refusal the program is as it was, but as in a recording, a
 * communicator on which it only sends and receives fails unless all its ranks are refused. */
TUTTI_API tutti_status tutti_program_rebind(tutti_program *program, const tutti_view *from,
                                            const tutti_view *to, size_t count);

/* Waits for the program's queued replays and frees it. NULL is ignored. */
TUTTI_API tutti_status tutti_program_destroy(tutti_program *program);

#ifndef TUTTI_NO_CALL_SITES
#define tutti_group_begin(rec, tracker) tutti_group_begin(TUTTI_HERE(rec), tracker)
#define tutti_group_end(rec) tutti_group_end(TUTTI_HERE(rec))
#define tutti_record_end(rec, program) tutti_record_end(TUTTI_HERE(rec), program)
#endif

#endif
