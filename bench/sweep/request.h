/* tutti-bench --sweep, which docs/sweep.md describes. */
#ifndef TUTTI_BENCH_SWEEP_REQUEST_H
#define TUTTI_BENCH_SWEEP_REQUEST_H

#include <tutti.h>

#include <stdbool.h>

typedef struct sweep_request {
    uint64_t seed;
    double started; /* when the budget began */
    int64_t seconds;
    int64_t least, most; /* elements in a row */
    const char *only;    /* may be NULL */
    bool json, progress;
} sweep_request;

/* Returns whether every result was right. Collective. */
bool sweep(tutti_comm *world, const sweep_request *request);

#endif
