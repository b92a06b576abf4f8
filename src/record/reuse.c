/* Keeps what the passes made of the last few small groups, for when the same one comes again. A
 * lone FFT, local or distributed, is such a group. Only the rank's own work is saved: the agreement
 * and the schedule are made anew, so ranks need not remember alike. */
#include "record/recorder.h"

#include <string.h>

enum { MOST_LISTS = 32, MOST_OPS = 32 };

struct tt_known_list {
    tt_key_words key;
    const char *temp_memory; /* in which its temporaries lie */
    int64_t temp_bytes;
    tt_op_list ops;
    tt_slot_list slots;
};

static bool add_words(tt_key_words *key, const void *words, size_t bytes)
{
    const size_t count = bytes / sizeof *key->at;
    if (tt_reserve(key, key->count + count) != TUTTI_OK)
        return false;
    for (size_t k = 0; k < count; k++)
        memcpy(&key->at[key->count + k], (const uint64_t *)words + k, sizeof *key->at);
    key->count += count;
    return true;
}

#define ADD(key, ...)                                                                              \
    add_words(key, (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}))

/* A temporary counts by its number in the list. */
static bool add_view(tt_key_words *key, const tutti_view *view)
{
    return ADD(key, (uintptr_t)view->data, (uintptr_t)view->live,
               view->temp << 32 | (uint64_t)view->type << 8 | (uint64_t)view->axes) &&
           add_words(key, view->axis, (size_t)view->axes * sizeof *view->axis);
}

static bool add_operand(tt_key_words *key, const tt_operand *o)
{
    return add_view(key, &o->view) &&
           ADD(key, (uintptr_t)o->site,
               (uint64_t)o->value[0] << 32 | (uint64_t)o->value[1] << 16 | o->condition,
               (uint64_t)o->role << 16 | (uint64_t)o->fold << 8 | o->domain, o->identity.value.u64,
               o->identity.second.u64);
}

static bool add_chain(tt_key_words *key, const tt_chain *chain)
{
    bool added =
        ADD(key, (uint64_t)chain->shape.axes, chain->nodes.count, chain->operands.count,
            chain->scalars.count) &&
        add_words(key, chain->shape.axis, (size_t)chain->shape.axes * sizeof(tutti_axis)) &&
        add_words(key, chain->nodes.at, chain->nodes.count * sizeof(tt_node));
    TT_EACH (operand, &chain->operands)
        added = added && add_operand(key, operand);
    TT_EACH (scalar, &chain->scalars)
        added = added && ADD(key, scalar->kind, scalar->value.u64, (uintptr_t)scalar->rng);
    return added;
}

static bool add_fft(tt_key_words *key, const tt_fft *fft)
{
    return !fft->sources && add_view(key, &fft->in) && add_view(key, &fft->out) &&
           ADD(key, fft->axes, (uint64_t)fft->direction,
               (uint64_t)(fft->overwrites | fft->consumes << 1),
               (tt_word){.f64 = fft->scale}.u64) &&
           add_words(key, fft->blocking, sizeof fft->blocking);
}

/* All before its buffers has been cleared, padding included. */
static bool add_collective(tt_key_words *key, const tt_collective *c)
{
    return !c->ragged && c->pattern < TT_SEND && add_words(key, c, offsetof(tt_collective, send)) &&
           add_view(key, &c->send.view) && add_view(key, &c->recv.view) &&
           ADD(key, (uint64_t)(c->send.mappable | c->send.on_host << 1 | c->recv.mappable << 2 |
                               c->recv.on_host << 3));
}

/* Returns false for an op that is not worth keeping. The passes cost nothing beside a large one,
 * and its plans would hold much memory. */
static bool add_op(tt_key_words *key, const tt_op *op, int64_t most)
{
    if (!ADD(key, op->kind, (uintptr_t)op->site))
        return false;
    switch (op->kind) {
    case TT_OP_CHAIN:
        return tt_view_count(&op->chain->shape) <= most && !tt_chain_find(op->chain, TT_BINS) &&
               add_chain(key, op->chain);
    case TT_OP_FFT: return tt_view_count(&op->fft.in) <= most && add_fft(key, &op->fft);
    case TT_OP_COPY:
        return add_view(key, &op->copy.from) && add_view(key, &op->copy.to) &&
               ADD(key, op->copy.from_host, op->copy.to_host);
    case TT_OP_COLLECTIVE: return add_collective(key, &op->collective);
    default: return false;
    }
}

static bool write_key(const tutti_program *program, tt_key_words *key)
{
    const int64_t most = program->rec->session->backend->device ? 1 << 22 : 1 << 17;
    bool added = program->ops.count <= MOST_OPS && ADD(key, program->ops.count);
    TT_EACH (op, &program->ops)
        added = added && add_op(key, op, most);
    TT_EACH (temp, &program->temps)
        added = added && ADD(key, (uint64_t)temp->bytes);
    return added;
}

#define SWAP(a, b)                                                                                 \
    do {                                                                                           \
        const __typeof__(a) first = (a);                                                           \
        (a) = (b);                                                                                 \
        (b) = first;                                                                               \
    } while (0)

/* Tasks point to their ops, so whole lists change hands. */
static void swap_lists(tutti_program *program, tt_known_list *known)
{
    SWAP(program->ops, known->ops);
    SWAP(program->slots, known->slots);
}

static void make_newest(tt_reuse *reuse, size_t place)
{
    const tt_known_list moved = reuse->lists[place];
    memmove(reuse->lists + 1, reuse->lists, place * sizeof moved);
    *reuse->lists = moved;
}

bool tt_reuse_find(tutti_program *program)
{
    tt_reuse *reuse = &program->reuse;
    reuse->key.count = 0;
    if (program->kept || !program->elaborate || !write_key(program, &reuse->key)) {
        reuse->key.count = 0;
        return false;
    }
    for (size_t place = 0; reuse->lists && place < MOST_LISTS; place++) {
        const tt_known_list *known = &reuse->lists[place];
        /* The passes may have given it temporaries that the caller's list lacks. */
        if (known->key.count != reuse->key.count || known->temp_memory != program->temp_memory ||
            known->temp_bytes != program->temp_bytes ||
            memcmp(known->key.at, reuse->key.at, known->key.count * sizeof *known->key.at) != 0)
            continue;
        if (place > 0)
            make_newest(reuse, place);
        tt_program_drop_ops(program);
        swap_lists(program, reuse->lists);
        TT_EACH (slot, &program->slots)
            *slot = (tt_slot){.task = slot->task};
        reuse->lent = true;
        return true;
    }
    return false;
}

void tt_reuse_add(tutti_program *program)
{
    tt_reuse *reuse = &program->reuse;
    if (reuse->key.count && !reuse->lists)
        reuse->lists = calloc(MOST_LISTS, sizeof *reuse->lists);
    if (!reuse->key.count || !reuse->lists)
        return;
    make_newest(reuse, MOST_LISTS - 1);
    SWAP(reuse->lists->key, reuse->key);
    reuse->lists->temp_memory = program->temp_memory;
    reuse->lists->temp_bytes = program->temp_bytes;
    reuse->lent = true;
}

void tt_reuse_take_back(tutti_program *program)
{
    if (program->reuse.lent)
        swap_lists(program, program->reuse.lists);
    program->reuse.lent = false;
}

void tt_reuse_forget(tutti_program *program)
{
    tt_reuse *reuse = &program->reuse;
    for (tt_known_list *known = reuse->lists; known && known < reuse->lists + MOST_LISTS; known++) {
        tt_program_drop_ops(&(tutti_program){
            .rec = program->rec, .elaborate = true, .ops = known->ops, .slots = known->slots});
        free(known->key.at);
        free(known->ops.at);
        free(known->slots.at);
    }
    free(reuse->lists);
    free(reuse->key.at);
    *reuse = (tt_reuse){0};
}
