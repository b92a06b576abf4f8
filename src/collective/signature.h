/* Signatures: the part of a call on which all ranks must agree, and the ledger that keeps them. */
#ifndef TT_COLLECTIVE_SIGNATURE_H
#define TT_COLLECTIVE_SIGNATURE_H

#include "core/op.h"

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
    TT_CALL_NOTHING /* stands in for the op that a shorter list lacks */
};

typedef struct tt_signature {
    uint8_t call; /* a tt_pattern, or one of the above */
    uint8_t ragged, type, reduction;
    int32_t root;
    int64_t
        count; /* or the hash of counts that all ranks know, of a program, or a refusal's status */
} tt_signature;

tt_signature tt_signature_of(const tt_collective *op, int ranks);

static inline uint64_t tt_signature_hash(uint64_t hash, tt_signature signature)
{
    uint64_t word[2];
    memcpy(word, &signature, sizeof word);
    return tt_hash(tt_hash(hash, word[0]), word[1]);
}

enum { TT_LEDGER_ENTRIES = 1024, TT_SITE_BYTES = 48 };

typedef struct tt_entry {
    tt_signature signature;
    uint64_t chain;
    const char *site;
} tt_entry;

/* `chain` hashes every signature so far, and travels with all data. So a rank that takes data from
 * another has compared their whole histories, and one that only sent learns at its next receipt. */
typedef struct tt_ledger {
    uint64_t sequence, chain;
    tt_entry entry[TT_LEDGER_ENTRIES]; /* the latest, by sequence number */
} tt_ledger;

static inline void tt_ledger_add(tt_ledger *ledger, tt_signature signature, const char *site)
{
    ledger->chain = tt_signature_hash(ledger->chain, signature);
    ledger->entry[++ledger->sequence % TT_LEDGER_ENTRIES] =
        (tt_entry){signature, ledger->chain, site};
}

/* NULL if it is yet to come, or too old. */
static inline const tt_entry *tt_ledger_find(const tt_ledger *ledger, uint64_t sequence)
{
    return sequence > 0 && sequence <= ledger->sequence &&
                   ledger->sequence - sequence < TT_LEDGER_ENTRIES
               ? &ledger->entry[sequence % TT_LEDGER_ENTRIES]
               : NULL;
}

/* What one rank says that it called. */
typedef struct tt_claim {
    tt_signature signature;
    char site[TT_SITE_BYTES]; /* empty if the rank has said nothing */
} tt_claim;

tt_claim tt_claim_of(tt_signature signature, const char *site);

/* The file name and line of a call site. */
const char *tt_site_text(const char *site);

const char *tt_call_name(tt_signature signature);

bool tt_claims_differ(const tt_claim *claims, int ranks);

/* Sets the message for claims that differ, one for each rank. `what` is like "collective 7". */
tutti_status tt_report_mismatch(const tutti_comm *comm, const tt_claim *claims, const char *what);

#endif
