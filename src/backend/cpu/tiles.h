/* Runs a chain on the CPU: each node is one vector loop over a tile that stays in L1. */
#ifndef TT_BACKEND_CPU_TILES_H
#define TT_BACKEND_CPU_TILES_H

#include "backend/cpu/cpu.h"

/* What a node needs at run time. */
typedef struct tt_cell {
    const void *values; /* of the present tile */
    char *room;         /* where to put them, unless they are left where they lie */
    tt_map_loop *loop;
    int32_t last_use; /* the last node that reads it; past the end for an output; 0 for none */
    int16_t target;   /* 1 + the operand that it is computed straight into, or 0 */
    bool in_place;    /* a load that is read where it lies */
    bool split;       /* a load that comes with its record */
    bool by_blocks;   /* random values at consecutive positions */
} tt_cell;

/* Operands that are fields of the same records, or the two parts of a complex one. They are taken
 * apart and put together a vector at a time. */
typedef struct tt_record {
    int first; /* the operand that has field 0 */
    int size, fields;
    tt_ref loaded[TT_MOST_FIELDS], stored[TT_MOST_FIELDS]; /* nodes, or none */
    bool loads, stores;
    char *room[TT_MOST_FIELDS];
} tt_record;

typedef struct tt_tiles {
    const tt_chain_loops *loops;
    const tt_chain *chain;
    tt_fault *fault;
    int64_t rows, width; /* of a tile: several rows only if they are short */
    TT_VECTOR(tt_cell) cells;
    TT_VECTOR(tt_ref) varying; /* the nodes to evaluate for each tile */
    TT_VECTOR(tt_record) records;
    uint64_t joined; /* a bit for each operand that is stored with its record */
    TT_VECTOR(char) memory;
    TT_VECTOR(tt_accumulator) sums; /* one for each exact sum */
    TT_VECTOR(tt_word) bins;        /* the sums of all bins, operand by operand */
    int64_t loop[TUTTI_MAX_AXES],
        at[TUTTI_MAX_AXES]; /* of a run, and where its next slice starts */
    tt_partial partial[TT_MAX_OPERANDS];
    tt_word scalar[TT_MAX_SCALARS];
} tt_tiles;

/* `tiles` is zeroed or has been used before. */
tutti_status tt_tiles_prepare(tt_tiles *tiles, tt_cpu *cpu, const tt_chain *chain);

/* As tt_cpu_run_slice. */
bool tt_tiles_run_slice(tt_tiles *tiles, bool first);

/* A run in parts. Between the beginning and the end come planes of the loop's last two axes, each
 * with the address of every operand's first element. */
void tt_tiles_begin(tt_tiles *tiles);
void tt_tiles_run_plane(tt_tiles *tiles, char *const *corners, int64_t rows, int64_t columns);
void tt_tiles_end(tt_tiles *tiles);

void tt_tiles_free(tt_tiles *tiles);

/* tiles_records.c. Lists the records, and marks the loads and stores that go with them. */
tutti_status tt_records_find(tt_tiles *tiles);

/* A row of `count` records goes to the rooms from element `first` on, or comes from the values. If
 * it `ends` the array, the last record may have no memory past its last field in use. */
void tt_record_load(const tt_tiles *tiles, const tt_record *record, const char *row, int64_t first,
                    int64_t count, bool ends);
void tt_record_store(const tt_tiles *tiles, const tt_record *record, char *row, int64_t first,
                     int64_t count);

/* tiles_bins.c. Returns the words that an operand's bins take. */
int64_t tt_bins_words(const tt_operand *bins);

/* Adds the present tile's `count` values to an operand's sums. */
void tt_bins_add(const tt_tiles *tiles, const tt_operand *bins, tt_word *sums, int64_t count);

void tt_bins_finish(const tt_operand *bins, tt_word *sums);

/* Whether node n + 1 is the imaginary part of the random value n, and so is made along with it. */
static inline bool tt_random_twins(const tt_chain *chain, size_t n)
{
    const tt_node *node = &chain->nodes.at[n];
    return n + 1 < chain->nodes.count && node->code == TT_NODE_RANDOM && node->part == 0 &&
           node[1].code == TT_NODE_RANDOM && node[1].part == 1 && node[1].scalar == node->scalar;
}

#endif
