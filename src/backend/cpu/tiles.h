/* Runs a chain on the CPU. Its nodes become cells, each of which is one vector loop over a tile
 * that stays in L1. A plan holds no address, so a chain's views may move as long as the same ones
 * meet. */
#ifndef TT_BACKEND_CPU_TILES_H
#define TT_BACKEND_CPU_TILES_H

#include "backend/cpu/cpu.h"

enum { TT_CELL_ARGUMENTS = 4 };

/* What a cell can be besides a tt_node_code. */
enum {
    TT_CELL_WIDEN = 64, /* arg[0], which is as it is stored, as a value */
    TT_CELL_NARROW,     /* the reverse */
    TT_CELL_FUSED,
    TT_CELL_COMPLEX /* a product of whole complex numbers */
};

/* Cell 0 stands for none. */
typedef struct tt_cell {
    const void *values; /* of the present tile */
    char *room;         /* where to put them, unless they are left where they lie */
    tt_map_loop *loop;
    tt_fused_loop *fused;
    const tt_node *node; /* that it was made for */
    tt_ref arg[TT_CELL_ARGUMENTS];
    tt_ref room_number;
    int32_t readers;
    int32_t last_use; /* the last cell that reads it; past the end for an output; 0 for none */
    uint8_t code;
    uint8_t type;   /* which may be narrower than its node's */
    uint8_t stored; /* the type that it widens */
    uint8_t target; /* 1 + the operand that it is computed straight into, or 0 */
    bool uniform;
    bool spread;    /* it is uniform, and is needed all over a tile */
    bool in_place;  /* a load that is read where it lies */
    bool split;     /* a load that comes with its record */
    bool by_blocks; /* random values at consecutive positions */
} tt_cell;

/* What is written to an operand. */
typedef struct tt_sink {
    tt_ref value[2], condition; /* cells, or none */
    bool fills;                 /* dense memory, with one value that is not spread for it */
    tt_fold_loop *fold;
    tutti_type type;           /* that it is given */
    const tt_operand *indices; /* of an argmin or an argmax that needs no cell for them */
    tt_partial partial;
    int64_t first_word; /* of `sums`, or -1 for bins that are summed where they lie */
} tt_sink;

/* Operands that are fields of the same records, or the two parts of a complex one. They are taken
 * apart and put together a vector at a time. */
typedef struct tt_record {
    int first; /* the operand that has field 0 */
    int size, fields;
    tt_ref loaded[TT_MOST_FIELDS], stored[TT_MOST_FIELDS]; /* cells, or none */
    bool loads, stores;
    char *room[TT_MOST_FIELDS];
} tt_record;

/* A cell whose values lie in an operand's own memory. */
typedef struct tt_placed {
    const void **values;
    int operand;
} tt_placed;

typedef struct tt_tiles {
    const tt_chain_loops *loops;
    const tt_chain *chain;
    tt_fault *fault;
    int64_t rows, width; /* of a tile: several rows only if they are short */
    int64_t slice_rows, slice_columns;
    TT_VECTOR(tt_cell) cells;
    TT_VECTOR(tt_ref) varying; /* the cells to evaluate for each tile */
    TT_VECTOR(tt_sink) sinks;  /* one for each operand */
    TT_VECTOR(tt_placed) placed;
    TT_VECTOR(tt_record) records;
    TT_VECTOR(char) memory;
    TT_VECTOR(tt_word) sums; /* of exact sums and of bins */
    /* Bits for the operands that take reductions or bins, and for those that have a store to do. */
    uint64_t reduced, stored;
    const tt_operand *live;
    bool empty;
    bool settled;       /* the uniform cells are those of `scalar` */
    bool loads_uniform; /* so they never are */
    int64_t loop[TUTTI_MAX_AXES],
        at[TUTTI_MAX_AXES]; /* of a run, and where its next slice starts */
    tt_word scalar[TT_MAX_SCALARS];
} tt_tiles;

/* Of a cell of i32 or i64 values. */
static inline int64_t tt_cell_index(const tt_cell *cell, int64_t i)
{
    return cell->type == TUTTI_I32 ? ((const int32_t *)cell->values)[i]
                                   : ((const int64_t *)cell->values)[i];
}

#define TT_EACH_BIT(bit, bits)                                                                     \
    for (uint64_t bit##_left = (bits), (bit) = 0;                                                  \
         bit##_left && ((bit) = (uint64_t)__builtin_ctzll(bit##_left), true);                      \
         bit##_left &= bit##_left - 1)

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

/* tiles_cells.c. Makes the cells and the sinks. A cell that is not needed has no readers. */
tutti_status tt_cells_make(tt_tiles *tiles);

/* tiles_records.c. Lists the records, and marks the loads and stores that go with them. */
tutti_status tt_records_find(tt_tiles *tiles);

/* A row of `count` records goes to the rooms from element `first` on, or comes from the values. If
 * it `ends` the array, the last record may have no memory past its last field in use. */
void tt_record_load(const tt_tiles *tiles, const tt_record *record, const char *row, int64_t first,
                    int64_t count, bool ends);
void tt_record_store(const tt_tiles *tiles, const tt_record *record, char *row, int64_t first,
                     int64_t count);

/* tiles_reduce.c. Finds the reductions and the bins, and gives them their memory. */
tutti_status tt_reductions_plan(tt_tiles *tiles);

void tt_reductions_begin(tt_tiles *tiles);

/* Takes in the present tile, whose operands start at `corners`. */
void tt_reductions_add(tt_tiles *tiles, char *const *corners, int64_t rows, int64_t width);

#endif
