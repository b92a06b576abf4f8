/* Tables that ops only read, kept in backend memory so that the next call need not make them again.
 */
#ifndef TT_RECORD_TABLES_H
#define TT_RECORD_TABLES_H

#include "core/digest.h"
#include "tutti/recorder.h"

enum { TT_KEPT_TABLES = 8 };

/* A larger table goes with the open list, so its call must have one. */
#define TT_KEPT_TABLE_BYTES (16 * TT_MIB)

typedef struct tt_table {
    tt_digest key;
    char *memory;  /* on which it has a hold, or NULL */
    uint64_t used; /* by the count of all uses */
    uint64_t list; /* the serial of the last group or recording that used it */
} tt_table;

typedef struct tt_tables {
    tt_table kept[TT_KEPT_TABLES];
    uint64_t uses;
} tt_tables;

typedef struct tt_table_recipe {
    tt_digest key; /* stands for the contents */
    int64_t bytes;
    /* Writes to `host` what is to be at `address`. */
    tutti_status (*write)(const void *context, void *host, const char *address);
    const void *context;
} tt_table_recipe;

/* Finds or makes a table. It lasts for an op that is submitted next, and that has a view of it. */
tutti_status tt_table_get(tutti_recorder *rec, const tt_table_recipe *recipe, char **address);

#endif
