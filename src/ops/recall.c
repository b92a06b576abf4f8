#include "ops/recall.h"

#include "ops/check.h"

/* These bound what the memos and their tasks hold. */
enum { MOST_NODES = 256, MOST_BINS = 1 << 15 };

enum { SMALL_BYTES = 256 << 10 };

static tt_footprint footprint_at(const tt_memo_view *view, uintptr_t address)
{
    return (tt_footprint){.count = 1, .low = address - view->below, .high = address + view->above};
}

static bool meet(const tt_memo_view *a, uintptr_t at_a, const tt_memo_view *b, uintptr_t at_b)
{
    const tt_footprint x = footprint_at(a, at_a), y = footprint_at(b, at_b);
    return tt_footprints_meet(&x, &y);
}

/* A description and its checks depend on addresses only through which bytes the views share. That
 * stays the same if any two keep their distance, or are apart both before and after. */
static bool may_move(const tt_memo *memo, const uint64_t *to)
{
    const tt_memo_view *views = memo->views.at;
    for (size_t a = 0; a < memo->views.count; a++) {
        const tt_footprint footprint = footprint_at(&views[a], to[a]);
        if (!to[a] || to[a] & views[a].misalignment || footprint.low >= footprint.high)
            return false;
        for (size_t b = 0; b < a; b++)
            if (to[a] - to[b] != views[a].address - views[b].address &&
                (meet(&views[a], to[a], &views[b], to[b]) ||
                 meet(&views[a], views[a].address, &views[b], views[b].address)))
                return false;
    }
    return true;
}

/* Memory may have been freed since the last call, and so is checked at each one. */
static bool is_reachable(const tutti_recorder *rec, const tt_memo *memo, const uint64_t *addresses)
{
    for (size_t v = 0; v < memo->views.count; v++) {
        const tt_footprint footprint = footprint_at(&memo->views.at[v], addresses[v]);
        if (!tt_is_reachable(rec, tt_advance(NULL, (int64_t)addresses[v]), &footprint))
            return false;
    }
    return true;
}

static bool has_key(const tt_memo *memo, const tt_key *key)
{
    uint64_t difference = 0;
    if (memo->words != key->words)
        return false;
    for (size_t w = 0; w < key->words; w++)
        difference |= memo->word[w] ^ key->word[w];
    return difference == 0;
}

static void set_scalars(tt_memo *memo, const tt_key *key)
{
    for (size_t s = 0; s < tt_memo_scalars(memo); s++) {
        tt_scalar *scalar = &memo->op->chain->scalars.at[s];
        if (scalar->kind == TT_SCALAR_PARAM)
            tt_scalar_assign(scalar, scalar->type, key->value[scalar->argument]);
        else if (scalar->kind == TT_SCALAR_DRAW)
            scalar->value.u64 = scalar->rng->pending;
    }
}

tt_memo *tt_recall(tutti_recorder *rec, tt_key *key)
{
    uint64_t sum = 0;
    if (!tt_key_is_good(key))
        return NULL;
    for (size_t w = 0; w < key->words; w++)
        sum = 3 * sum + key->word[w];
    key->hash = tt_hash(0, sum);
    for (int way = 0; way < TT_MEMO_WAYS; way++) {
        tt_memo *memo = rec->memos.slot[key->hash % TT_MEMO_SETS][way].memo;
        if (!memo || rec->memos.slot[key->hash % TT_MEMO_SETS][way].hash != key->hash ||
            !has_key(memo, key))
            continue;
        bool moved = false;
        for (size_t v = 0; v < key->views; v++)
            moved |= key->address[v] != memo->views.at[v].address;
        if (moved && !may_move(memo, key->address))
            continue;
        if (!is_reachable(rec, memo, key->address))
            return NULL;
        if (moved)
            tt_memo_move(rec->session->backend, memo, key->address);
        set_scalars(memo, key);
        return memo;
    }
    return NULL;
}

/* Sets `fits` to false for a view that is empty, and so lies nowhere. */
static tutti_status list_views(tt_memo *memo, const tt_key *key, bool *fits)
{
    for (size_t v = 0; v < key->views && *fits; v++) {
        const uintptr_t address = key->address[v];
        const tutti_view view =
            key->view[v] ? *key->view[v]
                         : tutti_view_array(tt_advance(NULL, (int64_t)address), TUTTI_I64, 1);
        tt_footprint footprint = {0};
        *fits = !tt_view_measure(&view, &footprint) && footprint.count > 0;
        memo->small &= footprint.count * tt_size_of(view.type) <= SMALL_BYTES;
        TT_TRY(tt_push(&memo->views,
                       (tt_memo_view){address, address - footprint.low, footprint.high - address,
                                      (uintptr_t)tt_types[view.type].alignment - 1}));
    }
    return TUTTI_OK;
}

/* Views that share a byte move together, so any that holds an address will do. */
static tutti_status list_pointers(tt_memo *memo, tt_op *op, bool *fits)
{
    tt_access access;
    TT_EACH_ACCESS (access, op) {
        const tt_memo_view byte = {.above = 1}, *view = memo->views.at,
                           *end = view + memo->views.count;
        if (tt_view_count(&access.view) == 0)
            continue;
        while (view < end && !meet(view, view->address, &byte, (uintptr_t)access.view.data))
            view++;
        *fits &= view < end;
        TT_TRY(tt_push(&memo->pointers,
                       (tt_memo_pointer){access.in_op ? &access.in_op->data : access.pointer,
                                         (size_t)(view - memo->views.at)}));
    }
    return TUTTI_OK;
}

static bool is_lean(const tt_backend *backend, const tt_memo *memo, const tt_op *op)
{
    if (op->kind == TT_OP_CHAIN)
        TT_EACH (bins, &op->chain->operands)
            if (bins->role == TT_BINS && (backend->device || bins->fold == TT_FOLD_EXACT_SUM ||
                                          bins->view.axis[0].extent > MOST_BINS))
                return false;
    return memo->small || !backend->device;
}

static tutti_status fill_in(tt_backend *backend, tt_memo *memo, const tt_key *key, const tt_op *ops,
                            size_t count, bool *fits)
{
    memcpy(memo->word, key->word, key->words * sizeof *key->word);
    TT_TRY(list_views(memo, key, fits));
    for (const tt_op *op = ops; op < ops + count && *fits; op++) {
        if (op->kind == TT_OP_NONE)
            continue;
        memo->lean &= is_lean(backend, memo, op);
        TT_TRY(tt_op_keep(op, 0, &memo->op[memo->ops]));
        TT_TRY(list_pointers(memo, &memo->op[memo->ops++], fits));
    }
    return TUTTI_OK;
}

/* Leaves `made` as it is if the call can have no memo. */
static tutti_status remember(tutti_recorder *rec, const char *name, const tt_key *key,
                             const tt_op *ops, size_t count, tt_memo **made)
{
    tt_backend *backend = rec->session->backend;
    bool fits = tt_key_is_good(key) && count <= TT_MEMO_OPS;
    for (const tt_op *op = ops; op < ops + count; op++)
        fits &= !(op->kind == TT_OP_CHAIN && op->chain->nodes.count > MOST_NODES) &&
                !(op->kind == TT_OP_COPY && (op->copy.from_host || op->copy.to_host));
    if (!fits)
        return TUTTI_OK;
    tt_memo *memo = calloc(1, sizeof *memo + key->words * sizeof *key->word);
    if (!memo)
        return tt_out_of_memory("an operation");
    memo->name = name;
    memo->holders = 1;
    memo->small = memo->lean = true;
    memo->words = key->words;
    const tutti_status status = fill_in(backend, memo, key, ops, count, &fits);
    if (status != TUTTI_OK || !fits) {
        tt_memo_release(backend, memo);
        return status;
    }
    __typeof__(**rec->memos.slot) *set = rec->memos.slot[key->hash % TT_MEMO_SETS];
    tt_memo_release(backend, set[TT_MEMO_WAYS - 1].memo);
    memmove(set + 1, set, (TT_MEMO_WAYS - 1) * sizeof *set);
    set->hash = key->hash;
    set->memo = *made = memo;
    return TUTTI_OK;
}

tutti_status tt_submit_and_remember(tutti_recorder *rec, const char *name, const tt_key *key,
                                    tt_op *ops, size_t count, tutti_status status)
{
    tt_memo *memo = NULL;
    if (status == TUTTI_OK)
        status = remember(rec, name, key, ops, count, &memo);
    return memo ? tt_memo_submit(rec, memo) : tt_submit_all(rec, name, ops, count, status);
}
