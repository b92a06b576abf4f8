/* A memo: the ops that one call described, kept for later calls that differ from it only in their
 * addresses and their parameters' values. ops/recall.h makes and finds them. */
#ifndef TT_RECORD_MEMO_H
#define TT_RECORD_MEMO_H

#include "backend/backend.h"

enum { TT_MEMO_SETS = 64, TT_MEMO_WAYS = 4, TT_MEMO_OPS = 3 };

typedef struct tt_memo_view {
    uintptr_t address;      /* at which the ops now have it */
    uintptr_t below, above; /* its bytes lie from address - below up to address + above */
    uintptr_t misalignment; /* bits that an address must not have */
} tt_memo_view;

/* A pointer, within an op, into one of the views. */
typedef struct tt_memo_pointer {
    void *field;
    size_t view;
} tt_memo_pointer;

typedef struct tt_memo {
    const char *name; /* of the operation */
    int holders;
    bool small; /* planning it would cost more than fusing it could save */
    bool lean;  /* its tasks hold little memory, so it keeps them */
    size_t ops, words;
    TT_VECTOR(tt_memo_view) views;
    TT_VECTOR(tt_memo_pointer) pointers;
    tt_task *task[TT_MEMO_OPS];
    tt_op op[TT_MEMO_OPS]; /* only the first may be a chain */
    uint64_t word[];       /* of its key */
} tt_memo;

typedef struct tt_memos {
    struct {
        uint64_t hash;
        tt_memo *memo;
    } slot[TT_MEMO_SETS][TT_MEMO_WAYS]; /* the newest first */
    /* On the CPU, the small calls with which the open group begins. They skip the passes. Each is
     * its memo, its views' addresses and its scalars' values. */
    TT_VECTOR(uint64_t) prelude;
} tt_memos;

static inline size_t tt_memo_scalars(const tt_memo *memo)
{
    return memo->op->kind == TT_OP_CHAIN ? memo->op->chain->scalars.count : 0;
}

/* Points the ops to other addresses, one for each view. */
void tt_memo_move(tt_backend *backend, tt_memo *memo, const uint64_t *addresses);

/* As tt_submit_all, for a memo as it stands. */
tutti_status tt_memo_submit(tutti_recorder *rec, tt_memo *memo);

/* Runs the prelude if `status` is good, and empties it. */
tutti_status tt_memos_end_prelude(tutti_recorder *rec, tutti_status status);

void tt_memo_release(tt_backend *backend, tt_memo *memo);

void tt_memos_free(tutti_recorder *rec);

#endif
