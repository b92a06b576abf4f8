/* What the cuRAND module gives the library. It is apart from the CUDA backend, because cuRAND's
 * host generators need no GPU, and because few programs use it. */
#ifndef TT_BACKEND_SEQUENCES_H
#define TT_BACKEND_SEQUENCES_H

#include "core/chain.h"

/* Each function returns 0, or cuRAND's error code. */
typedef struct tt_curand {
    uint32_t version;
    int (*open)(tutti_rng_kind kind, bool on_device, uint64_t seed, int dimensions,
                void **sequence);
    int (*seek)(void *sequence, uint64_t offset);
    /* Both kinds of uniform are cuRAND's, in (0, 1]. Only Sobol64 has 64-bit words. */
    int (*generate)(void *sequence, void *stream, tt_variate variate, double mean, double deviation,
                    void *out, int64_t count);
    void (*close)(void *sequence);
} tt_curand;

#endif
