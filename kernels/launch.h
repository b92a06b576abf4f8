/* The arguments of kernels, as both the host and the device see them. */
#ifndef TT_KERNELS_LAUNCH_H
#define TT_KERNELS_LAUNCH_H

#include "fold.h"

enum {
    TT_MAX_SHARERS = 64,
    TT_MAX_MOVES = 80,
    TT_FEW = 8,
    TT_MAX_EXACT_SUMS = 16,
    TT_THREADS = 256
};

/* `rows` runs of `bytes` bytes. */
typedef struct {
    void *to;
    const void *from;
    tt_i64 bytes, rows, to_pitch, from_pitch;
} tt_move;

/* A process's sign of life, in host memory, by which its kernels know when to stop spinning. */
typedef struct {
    tt_u32 lock[16]; /* a robust pthread_mutex_t, whose first word Linux marks if its holder dies */
    tt_u32 rounds;   /* of its watchdog: the seconds for which the process has run */
} tt_pulse;

/* Orders a piece of work among the ranks that share a GPU. Each mask has a bit for each of them.
 * This rank raises "ready" for ready_to, waits for it from ready_from, does the work, raises "done"
 * for done_to, and waits for it from done_from. A flag is lowered by the rank that waited for it.
 *
 * Between two ranks, ready and done strictly alternate, so a flag needs no counter and a graph can
 * replay the same gate for ever. */
typedef struct {
    tt_u64 ready_to, ready_from, done_to, done_from;
    tt_u32 *flags;   /* [ready, done][to][from] */
    tt_u32 *aborted; /* in host memory: once set, nothing waits and no work runs */
    const tt_pulse *pulse;
    tt_u64 patience; /* rounds until a spinning kernel sets `aborted` itself; 0 for never */
    tt_u16 me, ranks;
    tt_u32 spin; /* wait inside the kernel, not with stream memory operations */
} tt_gate;

TT_FN tt_u32 *tt_gate_flag(const tt_gate *gate, int done, int to, int from)
{
    return gate->flags + ((long)(done * gate->ranks + to) * gate->ranks + from);
}

enum { TT_FAULT_LOOKUP, TT_FAULT_BIN, TT_FAULT_LIVE };

/* The first index or live count that was out of range. */
typedef struct {
    tt_u64 site; /* the op's call site, or 0 */
    tt_i64 kind, index, length;
    tt_u32 writing; /* a kernel's lock on the rest */
} tt_fault;

/* Device memory for a chain's kernel, which finds it zeroed and leaves it so. */
typedef struct {
    tt_u32 arrivals, reporting, unused[2];
    tt_accumulator sum[TT_MAX_EXACT_SUMS];
} tt_chain_scratch;

/* A scalar that a replay reads, and what each run adds to it. */
typedef struct {
    tt_u64 value, step;
} tt_frame_entry;

/* How a chain's arguments begin. Words for its operands and scalars follow. */
typedef struct {
    tt_i64 groups;         /* of elements that one thread takes together */
    tt_i64 row, phase;     /* a row's elements, and how many its first group lacks */
    tt_i64 whole;          /* a row's groups that lack no element */
    tt_u64 divisor[3][2];  /* groups in a row, then the outer extents; each with its reciprocal */
    tt_frame_entry *frame; /* the scalars, if they are not among the arguments */
    tt_chain_scratch *scratch;
    tt_partial *partials; /* room for each block's, of each result */
    tt_u64 *bins;         /* the words of all binned sums, which are zero between launches */
    tt_fault *fault;
} tt_chain_head;

/* A row has `all` groups, of which `whole` lack no element. */
typedef struct {
    tt_i64 all, whole;
} tt_row_groups;

/* If they are `spread`, the whole ones come first, and all are padded to whole warps. */
TT_FN tt_row_groups tt_group_row(tt_i64 row, tt_i64 phase, int lanes, bool spread)
{
    const tt_i64 start = phase ? lanes - phase : 0, packs = row > start ? (row - start) / lanes : 0,
                 whole = spread ? packs / 32 * 32 : packs,
                 all = spread ? whole + (row - whole * lanes + 31) / 32 * 32
                       : row  ? (row + phase + lanes - 1) / lanes
                              : 0;
    const tt_row_groups groups = {all, whole};
    return groups;
}

/* The first argument of a kernel of lines. */
typedef struct {
    tt_i64 count, gap[2]; /* of lines; see tt_blocking */
} tt_lines_head;

/* A bin of floats is the part of an accumulator that they can reach; one of integers is a word. */
enum { TT_FIRST_F32_LIMB = 27, TT_F32_BIN_WORDS = 16 };

/* The 32-bit words of shared memory in which a block keeps a word of a bin. */
enum { TT_SLOT_WORDS = 3 };

TT_FN int tt_bin_words(int type)
{
    return type == TT_ID_F64 ? TT_LIMBS + 3 : type == TT_ID_F32 ? TT_F32_BIN_WORDS : 1;
}

/* Kernels that take lists come in several lengths, because a launch pays for each byte it passes.
 */
#define TT_MOVE_ARGUMENTS(capacity)                                                                \
    struct {                                                                                       \
        tt_gate gate;                                                                              \
        tt_u32 *arrivals;                                                                          \
        tt_i64 rows;                                                                               \
        tt_move moves[capacity];                                                                   \
    }
typedef TT_MOVE_ARGUMENTS(TT_FEW) tt_few_moves;
typedef TT_MOVE_ARGUMENTS(TT_MAX_MOVES) tt_many_moves;

typedef struct {
    tt_gate gate;
    tt_u32 *arrivals;
    tt_i64 in_pitch, out_pitch, divisor;
    const void *factor_address;
    tt_u64 factor[2];
    tt_i32 rows, inputs, outputs, prefix, factor_is_wide, aligned, out_type;
} tt_combine_head;

/* A row of the table is one reduction: its count, then its inputs, then its outputs. Where there is
 * a pitch, it lists only the first. */
enum { TT_SHORT_TABLE = 24, TT_MEDIUM_TABLE = 384, TT_LONG_TABLE = 1200 };
#define TT_COMBINE_ARGUMENTS(words)                                                                \
    struct {                                                                                       \
        tt_combine_head head;                                                                      \
        tt_u64 table[words];                                                                       \
    }

typedef struct {
    char *data;
    tt_i64 axes, first, extent[4], stride[4];
} tt_strided;

typedef struct {
    tt_strided from, to;
    tt_i64 count;
    tt_i32 unit, units; /* each element is `units` words of `unit` bytes */
} tt_copy_view_arguments;

/* The loads that each thread of a copy has in flight. */
enum { TT_COPY_DEPTH = 4 };

/* Axis 0 is the one along which `from` is nearest to dense, and axis 1 is that of `to`. */
typedef struct {
    const char *from;
    char *to;
    tt_i64 extent[2], from_stride[4], to_stride[4];
    tt_u32 tiles[4];
    tt_i32 bits[2], unit; /* a tile's sides are powers of two */
} tt_transpose_arguments;

/* Neither side of a tile is longer than a block. */
#define TT_TRANSPOSE_TILE_BITS(element_bytes) ((element_bytes) <= 4 ? 12 : 10)

/* A scan's tile has this many bytes of terms. */
enum { TT_SCAN_TILE_BYTES = TT_THREADS * 128 };

/* Both views are dense and aligned; or each has one axis; or neither is known. */
typedef enum { TT_SCAN_PACKED, TT_SCAN_STRIDED, TT_SCAN_IN_AXES } tt_scan_layout;

/* A tile's total, or a run of tiles' prefix. Zero means that it is not there yet. */
typedef struct {
    tt_u64 value, ready;
} tt_scan_post;

typedef struct {
    tt_strided in, out;
    tt_i64 count, each; /* of elements; with `live`, how many of those it stands for */
    const tt_i64 *live;
    tt_partial identity;
    tt_scan_post *posts; /* zeroed: one for each tile, and one for each run */
    tt_u64 site;
    tt_fault *fault;
    tt_i32 exclusive;
} tt_scan_arguments;

#endif
