#ifndef TT_CORE_DIGEST_H
#define TT_CORE_DIGEST_H

#include "core/util.h"

#include <string.h>

/* Wide enough that equal digests can be taken for equal inputs. */
typedef struct tt_digest {
    uint64_t half[2];
} tt_digest;

static inline void tt_digest_add(tt_digest *digest, const void *bytes, size_t size)
{
    /* The halves advance together, so that neither waits for the other. */
    uint64_t first = tt_hash(digest->half[0], size), second = tt_hash(~digest->half[1] * 3, size);
    for (size_t done = 0; done < size; done += sizeof first) {
        uint64_t word = 0;
        if (size - done >= sizeof word)
            memcpy(&word, (const char *)bytes + done, sizeof word);
        else
            memcpy(&word, (const char *)bytes + done, size - done);
        first = tt_hash(first, word);
        second = tt_hash(second, word);
    }
    *digest = (tt_digest){{first, second}};
}

static inline bool tt_digest_equal(tt_digest a, tt_digest b)
{
    return a.half[0] == b.half[0] && a.half[1] == b.half[1];
}

#endif
