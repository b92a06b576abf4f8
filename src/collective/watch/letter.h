/* What watchdogs say to each other. Ranks here are the session's. */
#ifndef TT_COLLECTIVE_WATCH_LETTER_H
#define TT_COLLECTIVE_WATCH_LETTER_H

#include "collective/session.h"
#include "collective/signature.h"

/* A wait that has proved slow. */
typedef struct tt_stall {
    enum { TT_NOT_WAITING, TT_IN_COLLECTIVE, TT_IN_TRANSFER, TT_ON_QUEUE } kind;
    int32_t peer; /* the rank that it waits for, or -1 */
    bool foreign; /* it is another session's, whose ranks and communicators mean nothing here */
    uint64_t comm, sequence;
    tt_claim call;
} tt_stall;

typedef struct tt_question {
    enum {
        TT_ASK_ALIVE,
        TT_ASK_TO_WARN, /* where the rank is, for a warning */
        TT_ASK_TO_FAIL, /* or for a timeout */
        TT_ASK_SEND,    /* for one of its sends to the rank that asks */
        TT_ASK_CALL     /* or for one of its collectives */
    } purpose;
    uint64_t number; /* that send's turn, or that collective's sequence number */
} tt_question;

typedef struct tt_answer {
    bool given;
    uint64_t sequence; /* on the communicator in question */
    tt_claim call;     /* its latest there, or the one asked for */
    tt_stall stall;
} tt_answer;

/* In place of a communicator's id: all those that have the rank `about`. */
#define TT_EVERY_COMM UINT64_MAX

typedef struct tt_letter {
    uint64_t token[2];
    enum { TT_QUESTION, TT_ANSWER, TT_ALARM } kind;
    int32_t from;
    uint64_t comm;
    uint64_t serial; /* of a question, which its answer repeats */
    union {
        tt_question question;
        tt_answer answer;
        struct {
            int32_t about; /* for every communicator, the message goes on from this rank's name */
            tt_error cause;
        } alarm;
    };
} tt_letter;

_Static_assert(sizeof(tt_letter) <= 1200, "a letter must fit one packet on any link");

#endif
