/* Timing Tutti and a baseline in turn. All of this is collective. */
#ifndef TUTTI_BENCH_CONTEST_H
#define TUTTI_BENCH_CONTEST_H

#include "steps/cases.h"

enum { OURS, THEIRS, SIDES };

typedef struct contender {
    step *step;
    /* If any, these are written before each run, off the clock, as an application has just written
     * what it sends. */
    char *fresh[4];
    size_t fresh_bytes;
} contender;

typedef struct pace {
    int rounds; /* at most 32 */
    double round_seconds;
    double seconds; /* after which three rounds are enough */
    double doubt;   /* a lower ratio is measured again in longer rounds, and those count */
} pace;

typedef struct outcome {
    double time[SIDES], first_call[SIDES]; /* in seconds, on the slowest rank */
    const char *wrong;                     /* NULL, or what is; it lasts until the next contest */
} outcome;

/* Call it before making a side, whose first call then includes that. */
double start_clock(void);
double time_first_call(const contender *c, double started);

/* Sets the times, which are medians. */
void race(const contender sides[SIDES], pace how, outcome *found);

outcome contest_case(tutti_comm *comm, const bench_case *which, share mine, pace how);

/* The first complaint of any rank, or NULL if none has one. */
const char *first_complaint(const char *own);

#endif
