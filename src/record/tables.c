#include "record/recorder.h"

#include "collective/pack.h"
#include "collective/wait.h"

static tutti_status upload(tt_session *session, const tt_table_recipe *recipe, char *address)
{
    void *host = malloc((size_t)recipe->bytes);
    if (!host)
        return tt_out_of_memory("a table");
    tutti_status status = recipe->write(recipe->context, host, address);
    if (status == TUTTI_OK)
        status = tt_copy_run(session, &(tt_copy){tutti_view_array(host, TUTTI_U8, recipe->bytes),
                                                 tutti_view_array(address, TUTTI_U8, recipe->bytes),
                                                 session->backend->device != NULL, false});
    free(host);
    return status;
}

/* Memory that only queued work reads is used again, since the upload comes behind that work. */
static tutti_status make_room(tutti_recorder *rec, tt_table *table, int64_t bytes)
{
    enum { LEAST_BYTES = 8 * TT_KIB }; /* so that one short table fits where another was */
    tt_heap *heap = rec->session->heap;
    if (table->memory) {
        const tt_allocation room = *tt_heap_find(heap, table->memory);
        if (tt_recorder_is_open(rec) && table->list == rec->open_serial) {
            TT_TRY(tt_push(&rec->open.holds, table->memory));
        } else if (room.holders > 1) {
            tt_heap_release(heap, table->memory);
        } else if (room.bytes >= bytes) {
            return TUTTI_OK;
        } else {
            TT_TRY(tt_queue_wait(rec->session, 0));
            tt_heap_release(heap, table->memory);
        }
        table->memory = NULL;
    }
    return tt_heap_alloc(heap, tt_max(bytes, LEAST_BYTES), &table->memory);
}

static tutti_status make_for_the_list(tutti_recorder *rec, const tt_table_recipe *recipe,
                                      char **address)
{
    TT_TRY(tt_reserve(&rec->open.holds, rec->open.holds.count + 1));
    TT_TRY(tt_heap_alloc(rec->session->heap, recipe->bytes, address));
    rec->open.holds.at[rec->open.holds.count++] = *address;
    return upload(rec->session, recipe, *address);
}

tutti_status tt_table_get(tutti_recorder *rec, const tt_table_recipe *recipe, char **address)
{
    tt_table *const kept = rec->tables.kept, *table = NULL, *oldest = kept;
    TT_TRY(tt_require_own(rec, "a table"));
    if (recipe->bytes > TT_KEPT_TABLE_BYTES)
        return make_for_the_list(rec, recipe, address);
    for (tt_table *other = kept; other < kept + TT_KEPT_TABLES; other++) {
        table = other->used && tt_digest_equal(other->key, recipe->key) ? other : table;
        oldest = other->used < oldest->used ? other : oldest;
    }
    if (!table) {
        table = oldest;
        table->used = 0;
        TT_TRY(make_room(rec, table, recipe->bytes));
        TT_TRY(upload(rec->session, recipe, table->memory));
        table->key = recipe->key;
    }
    table->used = ++rec->tables.uses;
    table->list = tt_recorder_is_open(rec) ? rec->open_serial : 0;
    *address = table->memory;
    return TUTTI_OK;
}
