/* Batches of random collectives whose every result is checked. It has no global state, so the ranks
 * may be threads. */
#ifndef TUTTI_TESTS_MIX_H
#define TUTTI_TESTS_MIX_H

#include "tests/conformance/support.h"

enum { MIX_KINDS = 13 };
enum { MIX_BATCH = 80 }; /* enough to go twice round the rings in shared memory */

typedef struct {
    int kind, root;
    int64_t count; /* in a block */
    int64_t first; /* of its part of the buffers */
    uint64_t salt;
} mix_call;

/* The caller sets the fields down to `seed`, which is alike on all ranks, and zeroes the rest. */
typedef struct {
    tutti_comm *comm;
    tutti_view send[2], recv[2]; /* u32 arrays of one length: from tutti_alloc, and plain */
    uint32_t *host;              /* one more, in host memory */
    int size_bits;               /* a block has up to 2^size_bits elements */
    uint64_t seed;

    uint64_t own_choices;
    mix_call call[MIX_BATCH];
    int calls;
    int64_t used;
    tutti_view from, to; /* the batch's buffers, which each rank picks for itself */
} mix;

/* Draws a batch and uploads its inputs. */
void mix_prepare(mix *m);

/* The same for a batch of one call, with blocks of `count` elements. */
void mix_prepare_lone(mix *m, int kind, int64_t count);

/* Makes the batch's calls, with random delays between them. */
void mix_issue(mix *m);

/* Waits for the batch, and checks its results and that it wrote nothing else. */
void mix_check(mix *m);

#endif
