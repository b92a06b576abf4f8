/* Writes the CUDA C of generated kernels. This needs no GPU. */
#ifndef TT_BACKEND_CUDA_EMIT_H
#define TT_BACKEND_CUDA_EMIT_H

#include "backend/backend.h"
#include "backend/cuda/compile.h"

/* How a kernel reaches one operand. */
typedef struct tt_reach {
    uint16_t word; /* its first argument: the address, then a step for each axis of the loop */
    uint8_t dense; /* a group's elements lie side by side */
    uint8_t unit;  /* the widest aligned access to a group, or if it is not dense, to an element */
    uint8_t element_unit;
    uint8_t in_blocks; /* of indices: a group's are consecutive, and start a Philox block */
    /* Fields of one struct that lie in one aligned chunk of up to 16 bytes move together. */
    uint8_t chunk;  /* 1 + the first operand of its chunk, or 0 if it is alone */
    uint8_t offset; /* of its element in the chunk */
} tt_reach;

/* All that a chain's source depends on, besides its nodes and its operands' types and roles. Sizes,
 * addresses and scalars are arguments, so one kernel serves them all. */
typedef struct tt_chain_form {
    uint8_t lanes; /* the elements of a row in one thread's group */
    /* A warp takes a tile of 32 groups, whose lanes lie 32 elements apart, so that each access is
     * coalesced at any stride. What the tiles leave of a row goes to one thread an element. */
    uint8_t spread;
    uint8_t axes;
    uint8_t wide;      /* 2^31 groups or more */
    uint8_t phaser;    /* 1 + the indices from which each row's phase is computed, or 0 */
    uint8_t live_row;  /* a live count shortens the one row, and not the list of rows */
    uint8_t counts;    /* all its bins count elements, and each has a place in shared memory */
    uint8_t rounds;    /* its bins are so few that the last block rounds them */
    uint16_t bin_room; /* 32-bit words of shared memory */
    uint16_t scalar_word, words;
    tt_reach operand[TT_MAX_OPERANDS];
} tt_chain_form;

enum { TT_MAX_CHAIN_WORDS = TT_MAX_OPERANDS * 7 + TT_MAX_SCALARS };

typedef struct tt_chain_arguments {
    tt_chain_head head;
    uint64_t word[TT_MAX_CHAIN_WORDS];
} tt_chain_arguments;

typedef enum tt_grouping {
    TT_SINGLY,   /* a group is one element */
    TT_IN_LINES, /* a few neighbours, which a transform's shared memory has room for */
    TT_FREELY    /* the chain has a kernel to itself */
} tt_grouping;

/* Chooses the form of a chain whose loop has been planned, and fills in its geometry. */
void tt_chain_lay_out(const tt_chain *chain, tt_grouping grouping, tt_chain_form *form,
                      tt_chain_arguments *arguments);

/* Roughly how much code one element takes, in simple operations. */
int tt_chain_weight(const tt_chain *chain);

/* Whether it does so little that memory bounds its speed. */
static inline bool tt_chain_is_light(const tt_chain *chain)
{
    return tt_chain_weight(chain) <= 8;
}

tt_digest tt_chain_digest(const tt_chain *chain, const tt_chain_form *form);

bool tt_chain_draws(const tt_chain *chain);

/* Whether its last block has work to do: to finish reductions or bins, or advance draws. */
bool tt_chain_has_epilogue(const tt_chain *chain);

/* The words that the kernel needs at tt_chain_head.bins. */
int64_t tt_chain_bin_words(const tt_chain *chain);

/* The kernel is called tutti_chain. If it leaves bins to round, tutti_finish must run after it. */
void tt_emit_chain(const tt_chain *chain, const tt_chain_form *form, tt_text *source);

/* All that a reduction step's source depends on. */
typedef struct tt_combine_form {
    uint8_t type, reduction, scaled, divided;
    uint16_t table_words;
} tt_combine_form;

/* The kernel is called tutti_combine. */
void tt_emit_combine(tt_combine_form form, tt_text *source);

/* The kernel is called tutti_scan. */
void tt_emit_scan(tutti_type type, tt_fold_kind fold, tt_scan_layout layout, tt_text *source);

void tt_emit_movers(tt_text *source);

#endif
