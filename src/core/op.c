#include "core/op.h"

#include <stdlib.h>
#include <string.h>

/* clang-format off */
#define NONE {TT_NO_RANK, false}
#define ALL {TT_EVERY_RANK, false}
#define ROOT {TT_THE_ROOT, false}
#define ALL_BLOCKS {TT_EVERY_RANK, true}
#define ROOT_BLOCKS {TT_THE_ROOT, true}

const tt_pattern_info tt_patterns[TT_PATTERN_COUNT] = {
    /*                     name              send         recv         reduces rooted */
    [TT_ALLREDUCE]      = {"allreduce",      ALL,         ALL,         true,   false},
    [TT_REDUCE]         = {"reduce",         ALL,         ROOT,        true,   true},
    [TT_SCAN]           = {"scan",           ALL,         ALL,         true,   false},
    [TT_EXSCAN]         = {"exscan",         ALL,         ALL,         true,   false},
    [TT_REDUCE_SCATTER] = {"reduce_scatter", ALL_BLOCKS,  ALL,         true,   false},
    [TT_BROADCAST]      = {"broadcast",      ROOT,        ALL,         false,  true},
    [TT_ALLGATHER]      = {"allgather",      ALL,         ALL_BLOCKS,  false,  false},
    [TT_GATHER]         = {"gather",         ALL,         ROOT_BLOCKS, false,  true},
    [TT_SCATTER]        = {"scatter",        ROOT_BLOCKS, ALL,         false,  true},
    [TT_ALLTOALL]       = {"alltoall",       ALL_BLOCKS,  ALL_BLOCKS,  false,  false},
    [TT_BARRIER]        = {"barrier",        NONE,        NONE,        false,  false},
    [TT_SEND]           = {"send",           ALL,         NONE,        false,  false},
    [TT_RECV]           = {"recv",           NONE,        ALL,         false,  false},
};
/* clang-format on */

static bool found(tt_access *access, tutti_view *view, bool reads, bool writes)
{
    *access = (tt_access){*view, view, NULL, reads, writes};
    return true;
}

/* One element that is read, or none if the op's pointer to it is NULL. */
static bool found_pointer(tt_access *access, void *pointer, tutti_type type)
{
    const void *address = NULL;
    memcpy(&address, pointer, sizeof address);
    *access = (tt_access){.view = tutti_view_array(address, type, address != NULL),
                          .pointer = pointer,
                          .reads = true};
    return true;
}

static bool user_access(tt_user *user, int index, tt_access *access)
{
    if (index >= 2 * user->views)
        return false;
    const tutti_access use = user->access[index / 2];
    return index % 2 ? found_pointer(access, &user->view[index / 2].live, TUTTI_I64)
                     : found(access, &user->view[index / 2], use & TUTTI_READ, use & TUTTI_WRITE);
}

static bool chain_access(tt_chain *chain, int index, tt_access *access)
{
    if ((size_t)index >= chain->operands.count)
        return false;
    tt_operand *operand = &chain->operands.at[index];
    if (operand->role != TT_INDICES)
        return found(access, &operand->view, operand->read, tt_operand_written(operand));
    *access = (tt_access){.view = tutti_view_array(NULL, TUTTI_U8, 0)};
    return true;
}

static bool collective_access(tt_collective *op, int index, tt_access *access)
{
    if (index < 2)
        return found(access, index ? &op->recv.view : &op->send.view, !index, index);
    return index == 2 && op->factor_address && found_pointer(access, &op->factor_address, op->type);
}

bool tt_op_access(tt_op *op, int index, tt_access *access)
{
    switch (op->kind) {
    case TT_OP_CHAIN: return chain_access(op->chain, index, access);
    case TT_OP_COLLECTIVE: return collective_access(&op->collective, index, access);
    case TT_OP_FFT:
        return index < 2 && found(access, index ? &op->fft.out : &op->fft.in, !index, index);
    case TT_OP_COPY:
        return index < 2 && found(access, index ? &op->copy.to : &op->copy.from, !index, index);
    case TT_OP_PREFIX:
        if (index == 2)
            return found_pointer(access, &op->prefix.out.live, TUTTI_I64);
        return index < 2 && found(access, index ? &op->prefix.out : &op->prefix.in, !index, index);
    case TT_OP_DRAW: return index == 0 && found(access, &op->draw.out, false, true);
    case TT_OP_USER: return user_access(op->user, index, access);
    case TT_OP_NONE: break;
    }
    return false;
}

tt_scalar *tt_op_scalars(const tt_op *op, size_t *count)
{
    *count = op->kind == TT_OP_CHAIN  ? op->chain->scalars.count
             : op->kind == TT_OP_USER ? (size_t)op->user->scalars
                                      : 0;
    return *count == 0 ? NULL : op->kind == TT_OP_CHAIN ? op->chain->scalars.at : op->user->scalar;
}

bool tt_op_conflict(tt_op *a, tt_op *b)
{
    const tt_collective *first = &a->collective, *second = &b->collective;
    if (a->kind == TT_OP_COLLECTIVE && b->kind == TT_OP_COLLECTIVE && !first->factor_address &&
        !second->factor_address &&
        !tt_collective_may_clash(&first->send.footprint, &first->recv.footprint, second))
        return false;
    if (a->kind == b->kind &&
        (a->kind == TT_OP_USER || (a->kind == TT_OP_DRAW && a->draw.rng == b->draw.rng)))
        return true;
    tt_access x, y;
    TT_EACH_ACCESS (x, a)
        TT_EACH_ACCESS (y, b)
            if ((x.writes || y.writes) && tt_view_overlap(&x.view, &y.view))
                return true;
    return false;
}

static tutti_status keep_tables(tt_collective *op, size_t ranks)
{
    op->tables = malloc(4 * ranks * sizeof *op->tables);
    if (!op->tables)
        return tt_out_of_memory("a collective's counts");
    const int64_t **tables[] = {&op->send.counts, &op->send.offsets, &op->recv.counts,
                                &op->recv.offsets};
    for (size_t t = 0; t < TT_COUNT_OF(tables); t++)
        if (*tables[t])
            *tables[t] = memcpy(op->tables + t * ranks, *tables[t], ranks * sizeof *op->tables);
    return TUTTI_OK;
}

tutti_status tt_op_keep(const tt_op *op, int ranks, tt_op *kept)
{
    if (kept != op)
        *kept = *op;
    if (op->kind == TT_OP_CHAIN)
        return tt_chain_clone(op->chain, &kept->chain);
    if (op->kind == TT_OP_USER) {
        tt_user *user = malloc(sizeof *user);
        if (!user)
            return tt_out_of_memory("a user op");
        kept->user = memcpy(user, op->user, sizeof *user);
    }
    if (op->kind == TT_OP_COLLECTIVE && op->collective.ragged)
        return keep_tables(&kept->collective, (size_t)ranks);
    return TUTTI_OK;
}

void tt_op_free(tt_op *op)
{
    if (op->kind == TT_OP_CHAIN) {
        tt_chain_free(op->chain);
        free(op->chain);
    } else if (op->kind == TT_OP_USER) {
        free(op->user);
    } else if (op->kind == TT_OP_COLLECTIVE) {
        free(op->collective.tables);
    }
    op->kind = TT_OP_NONE;
}
