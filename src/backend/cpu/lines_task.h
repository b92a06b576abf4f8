/* Lines that are ready to run on the CPU. */
#ifndef TT_BACKEND_CPU_LINES_TASK_H
#define TT_BACKEND_CPU_LINES_TASK_H

#include "backend/cpu/lines.h"
#include "backend/cpu/plans.h"
#include "backend/cpu/tiles.h"

typedef struct tt_cpu_stage {
    const tt_operand *copied; /* memory that is copied to or from the line, or NULL */
    const tt_word *factor;    /* NULL, or a constant by which the line is multiplied first */
    bool direct;              /* the transform uses that memory as it lies */
    bool passes;              /* between two transforms, it hands the line on as it is */
    bool computes;            /* the chain does more than that */
    bool flat;                /* and takes the lines of a tile as one row */
    /* The rest of the chain, with its lines as operands in the tiles. It borrows its nodes. */
    tt_chain chain;
    TT_VECTOR(tt_operand) operands;
    tt_tiles tiles;
} tt_cpu_stage;

/* The memory at one end of the lines: what its stage copies, or else the first that it uses. */
typedef struct tt_lines_end {
    char *data;
    int64_t step[TUTTI_MAX_AXES];
    int64_t size, elements;   /* 0 if there is no such memory */
    int64_t length;           /* of a block of a line */
    TT_VECTOR(int64_t) block; /* the bytes that each lies further on than the steps say */
    bool cached;              /* another pass has it in a cache, or will take it from there */
} tt_lines_end;

/* A tile's place in the loop, and how many lines it has. */
typedef struct tt_lines_place {
    int64_t at[TT_INNER], lines;
} tt_lines_place;

struct tt_cpu_lines {
    const tt_cpu *cpu;
    const tt_lines *lines;
    int64_t loop[TT_INNER]; /* the chains' own, or with two axes as one */
    int64_t bytes;          /* of all its lines */
    bool across;
    tt_plan_kind kind;

    tt_grid_way way_out;
    int64_t tile_lines;
    int64_t pitch; /* 0 if a tile has each line together. Else element j of all lines is, from
                      element j * pitch. */
    tt_cpu_plan *plan[TT_MAX_STAGES - 1];
    char *tile[2]; /* the largest that the plans have on each side; all of them use these */
    tt_lines_end end[2];
    TT_VECTOR(int64_t) ahead; /* as in tt_lanes_ahead */
    tt_lines_place next;
    tt_cpu_stage stage[TT_MAX_STAGES];
};

static inline const tt_cpu_stage *tt_end_stage(const tt_cpu_lines *task, int side)
{
    return &task->stage[side == TT_IN ? 0 : task->lines->stages - 1];
}

/* Points an end to its operand, as it is after preparing. */
void tt_lines_end_reset(tt_cpu_lines *task, int side);

/* A run is a beginning, and then tiles until that returns false. */
void tt_cpu_lines_begin(tt_cpu_lines *task);
bool tt_cpu_lines_run_tile(tt_cpu_lines *task);

#endif
