/* Running collectives that the ranks have agreed on. An error has not yet failed the communicator.
 */
#ifndef TT_COLLECTIVE_RUN_H
#define TT_COLLECTIVE_RUN_H

#include "collective/agree.h"

/* Whether this rank's data goes through the staging areas. */
bool tt_collective_is_staged(const tt_collective *op);

/* The bytes of its wider view. Unless it is a v-form, all ranks get the same, even those with none.
 */
static inline int64_t tt_collective_bytes(const tt_collective *op)
{
    const tt_pattern_info *pattern = &tt_patterns[op->pattern];
    const int64_t blocks = pattern->send.blocks || pattern->recv.blocks ? op->comm->size : 1;
    return (op->ragged ? tt_max(op->send.footprint.count, op->recv.footprint.count)
                       : op->count * blocks) *
           tt_size_of(op->type);
}

tutti_status tt_collective_run(const tt_collective *op, const tt_terms *terms);

/* Agrees on a lone collective and runs it. An error has failed the communicator. */
tutti_status tt_collective_run_alone(const tt_collective *op, const char *site);

/* Whether `next` has the right signature to be packed with `first`, given `bytes` packed so far. */
bool tt_bucket_takes(const tt_collective *first, int64_t bytes, const tt_collective *next);

/* Whether this rank's buffers allow packing at all. */
bool tt_bucket_fits(const tt_collective *op);

enum { TT_MOST_PACKED = 1024 };

/* Runs independent collectives as one. */
tutti_status tt_bucket_run(const tt_item *items, size_t count, const tt_terms *terms);

/* The transfer for a send or a receive. It borrows the op. */
tt_transfer tt_transfer_of(const tt_op *op);

#endif
