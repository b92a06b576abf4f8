/* Running collectives that the ranks have agreed on. An error has not yet failed the communicator.
 */
#ifndef TT_COLLECTIVE_RUN_H
#define TT_COLLECTIVE_RUN_H

#include "collective/agree.h"

/* Whether this rank's data goes through the staging areas. */
bool tt_collective_is_staged(const tt_collective *op);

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
