/* The recorder, and the one path by which every op comes in. */
#ifndef TT_RECORD_RECORDER_H
#define TT_RECORD_RECORDER_H

#include "record/memo.h"
#include "record/program.h"
#include "record/tables.h"
#include "record/trace.h"

typedef struct tt_open_group {
    tutti_tracker *tracker;
    uint64_t serial;
} tt_open_group;

struct tutti_recorder {
    tt_session *session;
    tt_trace *trace;  /* or NULL */
    const char *site; /* of the next op, or NULL */
    bool recording;
    bool lent; /* a user op's callback is running */
    TT_VECTOR(tt_open_group) groups;
    tutti_program open;   /* the ops of the open group or recording */
    uint64_t open_serial; /* names its temporaries */
    tt_error refusal;     /* its first error */
    tt_error unreported;  /* of a group that ended with its scope */
    uint64_t serials, marks;
    tt_chain chain; /* in which zips and fills describe themselves */
    tt_tables tables;
    TT_VECTOR(tutti_program *) programs;
    tt_memos memos;
};

static inline bool tt_recorder_is_open(const tutti_recorder *rec)
{
    return rec->recording || rec->groups.count > 0;
}

static inline uint64_t tt_temp_id(const tutti_recorder *rec, size_t index)
{
    return rec->open_serial << 32 | (index + 1);
}

static inline const char *tt_take_site(tutti_recorder *rec)
{
    const char *site = rec->site ? rec->site : "an unknown line";
    rec->site = NULL;
    return site;
}

/* Refuses a call that may not be made inside a group or a recording. */
tutti_status tt_require_closed(const tutti_recorder *rec, const char *function);

/* Refuses a call from inside a user op's callback. */
static inline tutti_status tt_require_own(const tutti_recorder *rec, const char *function)
{
    return rec->lent
               ? tt_fail(TUTTI_ERR_STATE, "%s cannot be called from a user op's callback", function)
               : TUTTI_OK;
}

/* Takes an op whose validation gave `status`, and runs it or keeps it. The op is only borrowed. A
 * refused one needs only its kind and site, and if it is a collective, its comm and pattern. */
tutti_status tt_submit(tutti_recorder *rec, const char *name, tt_op *op, tutti_status status);

/* The same for the local ops that one call is made of. Any may be TT_OP_NONE. */
tutti_status tt_submit_all(tutti_recorder *rec, const char *name, tt_op *ops, size_t count,
                           tutti_status status);

/* Gives an op's error its name and its site, and tells the open list or the peers. */
tutti_status tt_refuse(tutti_recorder *rec, const char *name, const tt_op *op, tutti_status status);

/* For a call that adds its ops to the open list one by one, and then ends with tt_submit of an op
 * that is TT_OP_NONE. */
tutti_status tt_recorder_add(tutti_recorder *rec, const char *name, tt_op *op);

/* Ends the group that a call has begun for its own ops. Inside another list, the call's status is
 * its own, and not that of an earlier refusal. */
static inline tutti_status tt_end_call(tutti_recorder *rec, tutti_status status)
{
    if (rec->groups.count == 1 && !rec->recording)
        return tutti_group_end(rec);
    rec->groups.count--;
    return status;
}

/* Where to describe an op: in `lone`, or to save a copy, where the open list would keep it. */
static inline tt_op *tt_recorder_draft(tutti_recorder *rec, tt_op *lone)
{
    return tt_recorder_is_open(rec) && rec->open.ops.count < rec->open.ops.capacity
               ? &rec->open.ops.at[rec->open.ops.count]
               : lone;
}

/* Adds an op to the open list, as it is. */
tutti_status tt_recorder_keep(tutti_recorder *rec, const tt_op *op);

/* Errors that belong to no call are reported once, by the next wait. */
tutti_status tt_report_stray_errors(tutti_recorder *rec);

/* local.c. Runs an op that needs no other rank. */
tutti_status tt_run_local(tt_session *session, const tt_op *op, tt_task *task);

/* Prepares such an op, runs it and lets it go. */
tutti_status tt_run_local_once(tt_session *session, const tt_op *op);

static inline bool tt_op_needs_task(const tt_op *op)
{
    return tt_op_stages(op) > 0 || op->kind == TT_OP_FFT || op->kind == TT_OP_PREFIX;
}

/* replay.c. Refuses a program that is NULL, or whose communicator is gone. */
tutti_status tt_program_check(const tutti_program *program, const char *function);

/* Adds a program's ops to the open list. */
tutti_status tt_program_call(const tutti_program *program);

#endif
