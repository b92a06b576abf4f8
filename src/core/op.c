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
    if (tt_operand_has_memory(operand))
        return found(access, &operand->view, operand->read, tt_operand_written(operand));
    *access = (tt_access){.view = tutti_view_array(NULL, TUTTI_U8, 0)};
    return true;
}

static bool widen_to_blocks(tt_access *access, const tt_blocking *blocking)
{
    if (blocking->length && access->in_op)
        access->view = tt_blocked_reach(access->in_op, blocking);
    return true;
}

static bool lines_access(const tt_lines *lines, int index, tt_access *access)
{
    for (int s = 0; s < lines->stages; index -= (int)lines->stage[s++]->operands.count)
        if (chain_access(lines->stage[s], index, access))
            return (s > 0 && s < lines->stages - 1) ||
                   widen_to_blocks(access, &lines->blocking[s > 0]);
    return false;
}

static bool fft_access(tt_fft *fft, int index, tt_access *access)
{
    if (index < 2)
        return found(access, index ? &fft->out : &fft->in, !index, index || fft->overwrites) &&
               widen_to_blocks(access, &fft->blocking[index]);
    return fft->sources && index < 4 && found(access, &fft->sources->data[index - 2], true, true);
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
    case TT_OP_FFT: return fft_access(&op->fft, index, access);
    case TT_OP_LINES: return lines_access(op->lines, index, access);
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

tt_scalar *tt_op_scalar(const tt_op *op, size_t index)
{
    if (op->kind == TT_OP_USER)
        return index < (size_t)op->user->scalars ? &op->user->scalar[index] : NULL;
    for (int s = 0; s < tt_op_stages(op); index -= tt_op_stage(op, s++)->scalars.count)
        if (index < tt_op_stage(op, s)->scalars.count)
            return &tt_op_stage(op, s)->scalars.at[index];
    return NULL;
}

void tt_op_plan_loops(const tt_op *op)
{
    if (op->kind == TT_OP_CHAIN)
        tt_chain_plan_loop(op->chain);
    else if (op->kind == TT_OP_LINES)
        tt_lines_plan_loop(op->lines);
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

static tutti_status keep_sources(tt_fft *fft)
{
    const tt_sources borrowed = *fft->sources;
    size_t bytes = sizeof borrowed;
    for (int side = 0; side < 2; side++)
        bytes +=
            borrowed.text[side] ? strlen(borrowed.text[side]) + strlen(borrowed.name[side]) + 2 : 0;
    tt_sources *own = malloc(bytes);
    if (!own)
        return tt_out_of_memory("an FFT's callbacks");
    char *next = (char *)(own + 1);
    *own = borrowed;
    for (int side = 0; side < 2; side++) {
        if (!borrowed.text[side])
            continue;
        own->text[side] = next;
        own->name[side] = next = stpcpy(next, borrowed.text[side]) + 1;
        next = stpcpy(next, borrowed.name[side]) + 1;
    }
    fft->sources = own;
    return TUTTI_OK;
}

tutti_status tt_op_keep(const tt_op *op, int ranks, tt_op *kept)
{
    if (kept != op)
        *kept = *op;
    if (op->kind == TT_OP_CHAIN)
        return tt_chain_clone(op->chain, &kept->chain);
    if (op->kind == TT_OP_LINES)
        return tt_lines_clone(op->lines, &kept->lines);
    if (op->kind == TT_OP_FFT && op->fft.sources)
        return keep_sources(&kept->fft);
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
    } else if (op->kind == TT_OP_LINES) {
        tt_lines_free(op->lines);
    } else if (op->kind == TT_OP_FFT) {
        free(op->fft.sources);
    } else if (op->kind == TT_OP_USER) {
        free(op->user);
    } else if (op->kind == TT_OP_COLLECTIVE) {
        free(op->collective.tables);
    }
    op->kind = TT_OP_NONE;
}
