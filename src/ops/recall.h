/* Saves a call that has been made before from being described again. It writes a key of all that
 * its description depends on, and either finds a memo under that or leaves one. */
#ifndef TT_OPS_RECALL_H
#define TT_OPS_RECALL_H

#include "record/recorder.h"

enum { TT_KEY_WORDS = 512, TT_KEY_ARGUMENTS = 32 };

typedef struct tt_key {
    size_t words; /* past TT_KEY_WORDS if the call can have no memo */
    size_t views;
    uint64_t hash;
    /* These may differ between calls. A live count is a view of its own, behind its view. */
    uint64_t address[2 * TT_KEY_ARGUMENTS];
    const tutti_view *view[2 * TT_KEY_ARGUMENTS]; /* NULL for a live count */
    const void *value[TT_KEY_ARGUMENTS];          /* of a parameter, by tt_scalar.argument */
    uint64_t word[TT_KEY_WORDS];
} tt_key;

static inline bool tt_key_is_good(const tt_key *key)
{
    return key->words <= TT_KEY_WORDS;
}

static inline void tt_key_spoil(tt_key *key)
{
    key->words = TT_KEY_WORDS + 1;
}

/* Where to write `count` more words, or NULL. */
static inline uint64_t *tt_key_extend(tt_key *key, size_t count)
{
    key->words += count;
    return tt_key_is_good(key) ? key->word + key->words - count : NULL;
}

static inline void tt_key_add(tt_key *key, uint64_t word)
{
    uint64_t *place = tt_key_extend(key, 1);
    if (place)
        *place = word;
}

static inline void tt_key_start(tt_key *key, const tutti_recorder *rec, const char *name,
                                const char *site)
{
    key->words = rec->recording || rec->lent ? TT_KEY_WORDS + 1 : 2;
    key->views = 0;
    key->word[0] = (uintptr_t)name;
    key->word[1] = (uintptr_t)site;
}

static inline void tt_key_add_bytes(tt_key *key, const void *bytes, size_t size)
{
    uint64_t *word = tt_key_extend(key, size / sizeof *word + 2);
    if (!word)
        return;
    word[0] = size;
    word[1 + size / sizeof *word] = 0;
    memcpy(word + 1, bytes, size);
}

/* The view need not have been checked, and must last as long as the key. */
static inline void tt_key_add_view(tt_key *key, const tutti_view *view)
{
    const size_t axes = (size_t)view->axes;
    if (view->temp || view->fault || axes - 1 >= TUTTI_MAX_AXES ||
        key->views + 2 > TT_COUNT_OF(key->address))
        tt_key_spoil(key);
    const bool line =
        axes == 1 && view->axis->offset == 0 && view->axis->global == view->axis->extent;
    uint64_t *word = tt_key_is_good(key) ? tt_key_extend(key, line ? 3 : 1 + 4 * axes) : NULL;
    if (!word)
        return;
    word[0] = (uint64_t)view->type << 32 | axes << 2 | (uint64_t)line << 1 | (view->live != NULL);
    word[1] = (uint64_t)view->axis->extent;
    word[2] = (uint64_t)view->axis->stride;
    if (!line)
        memcpy(word + 1, view->axis, axes * sizeof *view->axis);
    key->address[key->views] = (uintptr_t)view->data;
    key->view[key->views++] = view;
    key->address[key->views] = (uintptr_t)view->live;
    key->view[key->views] = NULL;
    key->views += view->live != NULL;
}

/* A memo that has been set to the call's addresses and values, or NULL. If the call has a mistake,
 * there is none. */
tt_memo *tt_recall(tutti_recorder *rec, tt_key *key);

/* As tt_submit_all, after tt_recall has found nothing. The ops then run as they would have from a
 * memo, so that no result depends on what is remembered. */
tutti_status tt_submit_and_remember(tutti_recorder *rec, const char *name, const tt_key *key,
                                    tt_op *ops, size_t count, tutti_status status);

#endif
