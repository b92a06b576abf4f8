/* Signatures: the part of a call on which all ranks must agree, and the ledger that keeps them. */
#ifndef TT_COLLECTIVE_SIGNATURE_H
#define TT_COLLECTIVE_SIGNATURE_H

#include "collective/fabric.h"

#include <string.h>

/* What takes a sequence number, besides a lone collective. */
enum {
    TT_CALL_GROUP = TT_PATTERN_COUNT,
    TT_CALL_RECORDING,
    TT_CALL_REPLAY,
    TT_CALL_REFUSED,
    TT_CALL_CREATE,
    TT_CALL_SPLIT,
    TT_CALL_DESTROY,
    TT_CALL_DFFT,
    TT_CALL_NOTHING, /* stands in for the op that a shorter list lacks */
    TT_CALL_UNKNOWN
};

typedef struct tt_signature {
    uint8_t call; /* a tt_pattern, or one of the above */
    uint8_t ragged, type, reduction;
    int32_t root; /* or for an alltoall, its `transform` */
    int64_t
        count; /* or the hash of counts that all ranks know, of a program, or a refusal's status */
} tt_signature;

tt_signature tt_signature_of(const tt_collective *op, int ranks);

/* Whether only pairs of ranks know its counts, which are then not in its signature. */
static inline bool tt_is_pairwise(const tt_collective *op)
{
    return op->ragged && (tt_patterns[op->pattern].rooted || op->pattern == TT_ALLTOALL);
}

static inline tt_signature tt_signature_of_transfer(const tt_transfer *t)
{
    return (tt_signature){.call = t->sending ? TT_SEND : TT_RECV,
                          .type = (uint8_t)t->type,
                          .root = t->peer,
                          .count = t->count};
}

static inline uint64_t tt_signature_hash(uint64_t hash, tt_signature signature)
{
    uint64_t word[2];
    memcpy(word, &signature, sizeof word);
    return tt_hash(tt_hash(hash, word[0]), word[1]);
}

enum { TT_LEDGER_ENTRIES = 1024, TT_LEDGER_DETAILS = 256, TT_SITE_BYTES = 48 };

typedef struct tt_entry {
    tt_signature signature;
    uint64_t chain;
    const char *site;
} tt_entry;

/* What takes no sequence number: a send or a receive, or one collective of a list. */
typedef struct tt_detail {
    tt_signature signature; /* its root is the peer of a send or a receive */
    uint64_t sequence;      /* of the collective before it, or of its list */
    uint64_t number;        /* its turn with that peer, or its place in the list, from 0 */
    const char *site;
} tt_detail;

/* `chain` hashes every signature so far, and travels with all data. So a rank that takes data from
 * another has compared their whole histories, and one that only sent learns at its next receipt.
 * The ledger is the flight recorder too. The watchdog reads it, so each count is released. */
typedef struct tt_ledger {
    uint64_t sequence, chain;
    uint64_t details;
    uint64_t confirmed; /* on a GPU: the sequence number when its queue was last seen empty */
    tt_entry entry[TT_LEDGER_ENTRIES]; /* the latest, by sequence number */
    tt_detail detail[TT_LEDGER_DETAILS];
} tt_ledger;

static inline void tt_ledger_add(tt_ledger *ledger, tt_signature signature, const char *site)
{
    const uint64_t sequence = ledger->sequence + 1;
    ledger->chain = tt_signature_hash(ledger->chain, signature);
    ledger->entry[sequence % TT_LEDGER_ENTRIES] = (tt_entry){signature, ledger->chain, site};
    __atomic_store_n(&ledger->sequence, sequence, __ATOMIC_RELEASE);
}

static inline void tt_ledger_add_detail(tt_ledger *ledger, tt_signature signature, uint64_t number,
                                        const char *site)
{
    const uint64_t count = ledger->details + 1;
    ledger->detail[count % TT_LEDGER_DETAILS] =
        (tt_detail){signature, ledger->sequence, number, site};
    __atomic_store_n(&ledger->details, count, __ATOMIC_RELEASE);
}

static inline void tt_ledger_drop_detail(tt_ledger *ledger)
{
    __atomic_store_n(&ledger->details, ledger->details - 1, __ATOMIC_RELEASE);
}

/* From any thread. */
static inline uint64_t tt_ledger_latest(const tt_ledger *ledger)
{
    return __atomic_load_n(&ledger->sequence, __ATOMIC_ACQUIRE);
}

/* NULL if it is yet to come, or too old. */
static inline const tt_entry *tt_ledger_find(const tt_ledger *ledger, uint64_t sequence)
{
    const uint64_t latest = tt_ledger_latest(ledger);
    return sequence > 0 && sequence <= latest && latest - sequence < TT_LEDGER_ENTRIES
               ? &ledger->entry[sequence % TT_LEDGER_ENTRIES]
               : NULL;
}

/* What one rank says that it called. */
typedef struct tt_claim {
    tt_signature signature;
    char site[TT_SITE_BYTES]; /* empty if the rank has said nothing */
} tt_claim;

tt_claim tt_claim_of(tt_signature signature, const char *site);

tt_claim tt_claim_unknown(int call);

/* From any thread. */
tt_claim tt_ledger_claim(const tt_ledger *ledger, uint64_t sequence);

/* From any thread. The latest TT_SEND or TT_RECV with a peer whose turn is at most `turn`. */
tt_claim tt_ledger_find_transfer(const tt_ledger *ledger, tt_pattern pattern, int peer,
                                 uint64_t turn);

/* The file name and line of a call site. */
const char *tt_site_text(const char *site);

const char *tt_call_name(tt_signature signature);

enum { TT_VALUE_BYTES = 64 };

/* A signature's fields in words, with "-" for those that its call does not have. */
typedef struct tt_signature_text {
    char type[TT_VALUE_BYTES], reduction[TT_VALUE_BYTES], root[TT_VALUE_BYTES],
        count[TT_VALUE_BYTES];
} tt_signature_text;

tt_signature_text tt_signature_describe(tt_signature signature);

#endif
