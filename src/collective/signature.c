#include "collective/signature.h"

#include "collective/comm.h"

#include <stdio.h>

tt_signature tt_signature_of(const tt_collective *op, int ranks)
{
    tt_signature signature = {(uint8_t)op->pattern,     op->ragged,
                              (uint8_t)op->type,        (uint8_t)op->reduction,
                              op->root + op->transform, op->count};
    if (op->ragged) {
        /* Where only pairs of ranks know a count, they check it instead. */
        const int64_t *shared = op->pattern == TT_ALLGATHER        ? op->recv.counts
                                : op->pattern == TT_REDUCE_SCATTER ? op->send.counts
                                                                   : NULL;
        signature.count =
            shared ? (int64_t)tt_hash_bytes(0, shared, (size_t)ranks * sizeof *shared) : 0;
    }
    return signature;
}

const char *tt_site_text(const char *site)
{
    const char *slash = strrchr(site, '/');
    return slash ? slash + 1 : site;
}

tt_claim tt_claim_of(tt_signature signature, const char *site)
{
    tt_claim claim = {.signature = signature};
    const char *text = tt_site_text(site);
    const size_t length = strlen(text), kept = (size_t)tt_min((int64_t)length, TT_SITE_BYTES - 1);
    memcpy(claim.site, text + length - kept, kept);
    if (!kept)
        claim.site[0] = '?';
    return claim;
}

tt_claim tt_claim_unknown(int call)
{
    return tt_claim_of((tt_signature){.call = (uint8_t)call}, "an unknown line");
}

tt_claim tt_ledger_claim(const tt_ledger *ledger, uint64_t sequence)
{
    const tt_entry *entry = tt_ledger_find(ledger, sequence);
    return entry ? tt_claim_of(entry->signature, entry->site) : tt_claim_unknown(TT_CALL_UNKNOWN);
}

tt_claim tt_ledger_find_transfer(const tt_ledger *ledger, tt_pattern pattern, int peer,
                                 uint64_t turn)
{
    const uint64_t latest = __atomic_load_n(&ledger->details, __ATOMIC_ACQUIRE);
    for (uint64_t k = latest; k > 0 && latest - k < TT_LEDGER_DETAILS; k--) {
        const tt_detail *detail = &ledger->detail[k % TT_LEDGER_DETAILS];
        if (detail->signature.call == pattern && detail->signature.root == peer &&
            detail->number <= turn)
            return tt_claim_of(detail->signature, detail->site);
    }
    return tt_claim_unknown((int)pattern);
}

const char *tt_call_name(tt_signature signature)
{
    static const char *const others[] = {"a group",
                                         "the end of a recording",
                                         "a replay",
                                         "a refused call",
                                         "tutti_comm_create",
                                         "tutti_comm_split",
                                         "tutti_comm_destroy",
                                         "tutti_dfft_create",
                                         "nothing",
                                         "some call"};
    static const char *const ragged[TT_PATTERN_COUNT] = {[TT_REDUCE_SCATTER] = "reduce_scatterv",
                                                         [TT_ALLGATHER] = "allgatherv",
                                                         [TT_GATHER] = "gatherv",
                                                         [TT_SCATTER] = "scatterv",
                                                         [TT_ALLTOALL] = "alltoallv"};
    if (signature.call >= TT_PATTERN_COUNT)
        return others[signature.call - TT_PATTERN_COUNT];
    return signature.ragged ? ragged[signature.call] : tt_patterns[signature.call].name;
}

static void describe_count(tt_signature signature, char text[TT_VALUE_BYTES])
{
    if (signature.call == TT_CALL_REFUSED)
        (void)snprintf(text, TT_VALUE_BYTES, "%s",
                       tutti_status_name((tutti_status)signature.count));
    else if (signature.call == TT_CALL_REPLAY)
        (void)snprintf(text, TT_VALUE_BYTES, "the one recorded at collective %lld",
                       (long long)signature.count);
    else if (signature.ragged && signature.count)
        (void)snprintf(text, TT_VALUE_BYTES, "one with hash %08x", (unsigned)signature.count);
    else if (!signature.ragged && signature.call < TT_PATTERN_COUNT && signature.call != TT_BARRIER)
        (void)snprintf(text, TT_VALUE_BYTES, "%lld", (long long)signature.count);
}

tt_signature_text tt_signature_describe(tt_signature signature)
{
    tt_signature_text text = {"-", "-", "-", "-"};
    describe_count(signature, text.count);
    if (signature.call >= TT_PATTERN_COUNT || signature.call == TT_BARRIER)
        return text;
    const tt_pattern_info *pattern = &tt_patterns[signature.call];
    (void)snprintf(text.type, TT_VALUE_BYTES, "%s", tutti_type_name(signature.type));
    if (pattern->reduces)
        (void)snprintf(text.reduction, TT_VALUE_BYTES, "%s",
                       tutti_reduction_name(signature.reduction));
    if (pattern->rooted || signature.call == TT_SEND || signature.call == TT_RECV)
        (void)snprintf(text.root, TT_VALUE_BYTES, "%d", signature.root);
    else if (signature.root)
        (void)snprintf(text.root, TT_VALUE_BYTES, "%s transform %04x",
                       signature.root & 1 ? "inverse" : "forward", (unsigned)signature.root >> 2);
    return text;
}
