/* Makes a chain's cells. Each node gets a cell of its own type. Beside that, 8- and 16-bit integers
 * stay narrow for as long as that gives the same bits. Whichever no sink needs is left out, and
 * some neighbours then share a loop. */
#include "backend/cpu/tiles.h"

#include <string.h>

/* The most cells that a node and a sink can make. */
enum { NODE_CELLS = 5, SINK_CELLS = 3 };

typedef struct {
    tt_ref wide;
    tt_ref slim;  /* its low bits, or a small float as it is stored; or none */
    uint8_t type; /* of that */
    bool exact;   /* that is its whole value */
} form;

typedef struct {
    tt_tiles *tiles;
    const tt_node *nodes;
    form form[TT_MAX_NODES];
} maker;

static bool is_narrow(tutti_type type)
{
    return type <= TUTTI_U16;
}

/* Loops that do not care for signs are listed under the unsigned type. */
static tutti_type bits_of(tutti_type type)
{
    return tt_type_in(type, TT_INTEGERS) ? type | 1 : type;
}

static tt_ref add(maker *m, const tt_node *node, int code, tutti_type type, const tt_ref arg[3])
{
    tt_tiles *tiles = m->tiles;
    tiles->cells.at[tiles->cells.count] = (tt_cell){.node = node,
                                                    .arg = {arg[0], arg[1], arg[2]},
                                                    .code = (uint8_t)code,
                                                    .type = (uint8_t)type,
                                                    .uniform = node->uniform};
    return (tt_ref)tiles->cells.count++;
}

static tt_ref convert(maker *m, const tt_node *node, int code, tutti_type type, tt_ref from)
{
    return add(m, node, code, type, (tt_ref[3]){from});
}

static form from_slim(maker *m, const tt_node *node, tt_ref slim, tutti_type type)
{
    const tt_ref wide = convert(m, node, TT_CELL_WIDEN, node->type, slim);
    m->tiles->cells.at[wide].stored = (uint8_t)type;
    return (form){wide, slim, (uint8_t)type, true};
}

static bool has_bits(form f, tutti_type type)
{
    return f.slim && bits_of(f.type) == bits_of(type);
}

static tt_ref as_stored(maker *m, tt_ref n, tutti_type type)
{
    const form f = m->form[n];
    return has_bits(f, type) ? f.slim : convert(m, &m->nodes[n], TT_CELL_NARROW, type, f.wide);
}

/* Whether a uniform i32 is sure to be a value of a narrow type. */
static bool fits(const maker *m, const tt_node *node, tutti_type type)
{
    const int bits = 8 * (int)tt_size_of(type) - tt_type_in(type, TT_SIGNED_FAMILY);
    if (node->code == TT_NODE_SCALAR)
        return m->tiles->chain->scalars.at[node->scalar].type == type;
    node = node->code == TT_NODE_CAST ? &m->nodes[node->arg[0]] : node;
    if (node->code != TT_NODE_CONSTANT || (node->type != TUTTI_I32 && node->type != TUTTI_I64))
        return false;
    const int64_t value = node->type == TUTTI_I32 ? node->constant.i32 : node->constant.i64;
    return value >> bits == 0 || (value >> bits == -1 && tt_type_in(type, TT_SIGNED_FAMILY));
}

static bool is_exact(const maker *m, tt_ref n, tutti_type type)
{
    const form f = m->form[n];
    return f.slim ? f.exact && f.type == type : fits(m, &m->nodes[n], type);
}

/* The narrow type in which all of a node's arguments can be had, or else TUTTI_I32. */
static tutti_type narrow_type(const maker *m, const tt_node *node)
{
    tutti_type type = TUTTI_I32;
    for (int k = 0; k < 3; k++)
        if (m->form[node->arg[k]].slim && !m->nodes[node->arg[k]].uniform)
            type = m->form[node->arg[k]].type;
    for (int k = 0; k < 3 && node->arg[k] && is_narrow(type); k++)
        if (m->nodes[node->arg[k]].type != TUTTI_I32 ||
            !(m->nodes[node->arg[k]].uniform || has_bits(m->form[node->arg[k]], type)))
            return TUTTI_I32;
    return is_narrow(type) ? type : TUTTI_I32;
}

/* Gives a call or a choice a narrow cell too, if there is a loop for that. */
static void try_narrow(maker *m, const tt_node *node, form *f)
{
    const tt_chain_loops *loops = m->tiles->loops;
    const tutti_type type = narrow_type(m, node);
    const bool selects = node->code == TT_NODE_SELECT;
    const int function = node->detail;
    if (!is_narrow(type))
        return;
    bool exact = true;
    for (int k = selects; k < 3 && node->arg[k]; k++)
        exact &= is_exact(m, node->arg[k], type);
    /* A function that has a loop for signed numbers needs its arguments whole. */
    const bool whole = !selects && loops->call[function][TUTTI_I8];
    tt_map_loop *loop = selects ? loops->select[bits_of(type)]
                                : loops->call[function][whole ? type : bits_of(type)];
    if (!loop || (whole && !exact) || (selects && !is_exact(m, node->arg[0], type)))
        return;
    exact &= selects || whole || function == TT_FN_bit_and || function == TT_FN_bit_or ||
             function == TT_FN_bit_xor;
    tt_ref arg[3] = {0};
    for (int k = 0; k < 3 && node->arg[k]; k++)
        arg[k] = as_stored(m, node->arg[k], type);
    const tt_ref slim = add(m, node, node->code, type, arg);
    m->tiles->cells.at[slim].loop = loop;
    *f = exact ? from_slim(m, node, slim, type) : (form){f->wide, slim, (uint8_t)type, false};
}

/* An index is an i64, but one that was an i32 is used as that. */
static tt_ref as_index(const maker *m, tt_ref n)
{
    const tt_node *node = &m->nodes[n];
    return m
        ->form[node->code == TT_NODE_CAST && m->nodes[node->arg[0]].type == TUTTI_I32 ? node->arg[0]
                                                                                      : n]
        .wide;
}

static form read_memory(maker *m, const tt_node *node, const tt_ref arg[3])
{
    const tt_operand *source = &m->tiles->chain->operands.at[node->operand];
    const tutti_type type = tt_part_type(source->view.type, node->part);
    if (tt_size_of(type) >= 4 || (node->code == TT_NODE_LOAD && !source->step[TT_INNER]))
        return (form){.wide = add(m, node, node->code, node->type, arg)};
    const form f = from_slim(m, node, add(m, node, node->code, type, arg), type);
    /* Storing a small float changes a NaN's bits. */
    return is_narrow(type) ? f : (form){.wide = f.wide};
}

static form form_of(maker *m, const tt_node *node)
{
    const tt_chain_loops *loops = m->tiles->loops;
    const form first = m->form[node->arg[0]];
    const tutti_type argument = tt_chain_type(m->tiles->chain, node->arg[0]);
    const tt_ref arg[3] = {node->code == TT_NODE_LOOKUP ? as_index(m, node->arg[0]) : first.wide,
                           m->form[node->arg[1]].wide, m->form[node->arg[2]].wide};
    if (node->code == TT_NODE_LOAD || node->code == TT_NODE_LOOKUP)
        return read_memory(m, node, arg);
    if (node->code == TT_NODE_ROUND)
        return from_slim(m, node, as_stored(m, node->arg[0], node->detail), node->detail);

    form f = {.wide = add(m, node, node->code, node->type, arg)};
    tt_cell *cell = &m->tiles->cells.at[f.wide];
    if (node->code == TT_NODE_CAST) {
        cell->loop = loops->cast[node->type][argument];
        if (first.slim && is_narrow(first.type) && tt_type_in(node->type, TT_INTEGERS))
            f = (form){f.wide, first.slim, first.type,
                       first.exact && tt_type_in(node->type, TT_SIGNED_FAMILY)};
    } else if (node->code == TT_NODE_CALL || node->code == TT_NODE_SELECT) {
        cell->loop = node->code == TT_NODE_CALL
                         ? loops->call[node->detail][argument]
                         : loops->select[tt_size_of(node->type) == 4 ? TUTTI_U32 : TUTTI_U64];
        try_narrow(m, node, &f);
    } else if (node->code == TT_NODE_RANDOM) {
        const tt_node *position = &m->nodes[node->arg[0]];
        cell->by_blocks = position->code == TT_NODE_INDEX &&
                          m->tiles->chain->operands.at[position->operand].step[TT_INNER] == 1;
        cell->arg[0] = cell->by_blocks ? 0 : cell->arg[0];
    }
    return f;
}

/* The narrowest form that has a node's whole value. */
static form whole_form(const maker *m, tt_ref n)
{
    const form f = m->form[n];
    const tutti_type type = m->nodes[n].type;
    return f.slim && f.exact && is_narrow(f.type) ? f : (form){f.wide, f.wide, (uint8_t)type, true};
}

/* The indices of a node, if they rise through each tile. */
static const tt_operand *rising_indices(const maker *m, const tt_node *node)
{
    const tt_tiles *tiles = m->tiles;
    const tt_operand *indices = &tiles->chain->operands.at[node->operand];
    const int64_t *step = indices->step;
    return node->code == TT_NODE_INDEX && step[TT_INNER] >= 0 &&
                   (tiles->rows == 1 || step[TT_ROW] >= tiles->width * step[TT_INNER])
               ? indices
               : NULL;
}

static void plan_fold(const maker *m, const tt_operand *result, tt_sink *sink)
{
    const tt_chain_loops *loops = m->tiles->loops;
    const tt_node *node = &m->nodes[result->value[0]];
    const form value = whole_form(m, result->value[0]), a = whole_form(m, node->arg[0]),
               b = whole_form(m, node->arg[1]);
    tt_fold_kind fold = result->fold;
    if (fold == TT_FOLD_ARGMIN || fold == TT_FOLD_ARGMAX)
        sink->indices = rising_indices(m, &m->nodes[result->value[1]]);
    if (sink->indices) {
        fold = fold == TT_FOLD_ARGMIN ? TT_FOLD_MIN : TT_FOLD_MAX;
        sink->value[1] = 0;
    }
    sink->fold = loops->fold[fold][node->type];
    if (fold == TT_FOLD_SUM && node->code == TT_NODE_CALL && node->detail == TT_FN_mul) {
        const bool slim = node->type == TUTTI_I32 && a.type == b.type;
        sink->value[0] = slim ? a.slim : a.wide;
        sink->value[1] = slim ? b.slim : b.wide;
        sink->fold = loops->dot[slim ? a.type : node->type];
    } else if (loops->fold[fold][value.type]) {
        sink->value[0] = value.slim;
        sink->fold = loops->fold[fold][value.type];
        sink->type = value.type;
    }
}

static const tt_node *call_of(const maker *m, tt_ref n, tt_function function)
{
    return m->nodes[n].code == TT_NODE_CALL && m->nodes[n].detail == function ? &m->nodes[n] : NULL;
}

/* Whether two nodes load the two parts of a complex operand that varies along a row. */
static bool load_whole(const maker *m, tt_ref re, tt_ref im)
{
    const tt_node *x = &m->nodes[re], *y = &m->nodes[im];
    const tt_operand *source = &m->tiles->chain->operands.at[x->operand];
    return x->code == TT_NODE_LOAD && y->code == TT_NODE_LOAD && x->operand == y->operand &&
           x->part < y->part && tt_type_in(source->view.type, TT_COMPLEX_FAMILY) &&
           source->step[TT_INNER] != 0;
}

/* A cell of whole complex numbers for a product of such loads, or of one and a real; else none.
 * That saves taking the numbers apart and putting them together. */
static tt_ref complex_product(maker *m, const tt_ref value[2], tutti_type type)
{
    const tt_node *re = call_of(m, value[0], TT_FN_sub), *im = call_of(m, value[1], TT_FN_add);
    const bool complex = re && im;
    const tt_node *rr = call_of(m, complex ? re->arg[0] : value[0], TT_FN_mul),
                  *ir = call_of(m, complex ? im->arg[1] : value[1], TT_FN_mul);
    if (!rr || !ir || rr->uniform)
        return 0;
    const int side = !complex && rr->arg[0] == ir->arg[0];
    if (rr->arg[!side] != ir->arg[!side] || !load_whole(m, rr->arg[side], ir->arg[side]))
        return 0;
    tt_ref arg[3] = {0, m->form[rr->arg[!side]].wide};
    if (complex) {
        const tt_node *ii = call_of(m, re->arg[1], TT_FN_mul),
                      *ri = call_of(m, im->arg[0], TT_FN_mul);
        if (!ii || !ri || ii->arg[0] != ir->arg[0] || ri->arg[0] != rr->arg[0] ||
            ii->arg[1] != ri->arg[1] || !load_whole(m, rr->arg[1], ri->arg[1]))
            return 0;
        arg[1] = convert(m, &m->nodes[rr->arg[1]], TT_NODE_LOAD, type, 0);
    }
    arg[0] = convert(m, &m->nodes[rr->arg[side]], TT_NODE_LOAD, type, 0);
    const tt_ref product = add(m, rr, TT_CELL_COMPLEX, type, arg);
    m->tiles->cells.at[product].loop = m->tiles->loops->complex_product[rr->type][!complex];
    return product;
}

static tt_sink sink_of(maker *m, const tt_operand *operand)
{
    tt_sink sink = {.value = {m->form[operand->value[0]].wide, m->form[operand->value[1]].wide},
                    .condition = m->form[operand->condition].wide};
    if (!tt_operand_written(operand))
        return (tt_sink){0};
    const tutti_type type = operand->view.type;
    const tt_ref product =
        operand->role == TT_ELEMENTS && tt_type_in(type, TT_COMPLEX_FAMILY) && !operand->condition
            ? complex_product(m, operand->value, type)
            : 0;
    if (product)
        return (tt_sink){.value = {product}};
    if (operand->role == TT_RESULT)
        plan_fold(m, operand, &sink);
    else if (operand->role == TT_BINS)
        sink.value[1] = as_index(m, operand->value[1]);
    else if (tt_size_of(type) < 4 && !operand->condition)
        sink.value[0] = as_stored(m, operand->value[0], type);
    return sink;
}

static void count_readers(tt_tiles *tiles)
{
    tt_cell *cells = tiles->cells.at;
    TT_EACH (sink, &tiles->sinks) {
        cells[sink->value[0]].readers++;
        cells[sink->value[1]].readers++;
        cells[sink->condition].readers++;
    }
    for (tt_cell *cell = cells + tiles->cells.count - 1; cell > cells; cell--)
        for (int k = 0; k < 3 && cell->readers; k++)
            cells[cell->arg[k]].readers++;
}

/* The function of a cell that its one reader could compute on the way, or else -1. */
static int absorbable(const tt_cell *cell)
{
    return cell->code == TT_NODE_CALL && cell->readers == 1 && !cell->uniform ? cell->node->detail
                                                                              : -1;
}

static void absorb(tt_cell *cell, tt_fused_loop *loop, tt_cell *inner, tt_ref c, tt_ref d)
{
    cell->code = TT_CELL_FUSED;
    cell->fused = loop;
    memcpy(cell->arg, (tt_ref[]){inner->arg[0], inner->arg[1], c, d}, sizeof cell->arg);
    inner->readers = 0;
}

static void share_loop(const tt_tiles *tiles, tt_cell *cell)
{
    const tt_chain_loops *loops = tiles->loops;
    tt_cell *a = &tiles->cells.at[cell->arg[0]], *b = &tiles->cells.at[cell->arg[1]];
    const int first = absorbable(a), second = absorbable(b), function = cell->node->detail;
    const tutti_type type = bits_of(cell->type);
    if (cell->code == TT_NODE_SELECT && (first == TT_FN_lt || first == TT_FN_le)) {
        const tutti_type compared = is_narrow(a->type) ? a->type : tiles->cells.at[*a->arg].type;
        if (tt_size_of(compared) == tt_size_of(type))
            absorb(cell, loops->choose[first == TT_FN_le][compared], a, cell->arg[1], cell->arg[2]);
    }
    if (cell->code != TT_NODE_CALL || function > TT_FN_mul)
        return;
    if (first == TT_FN_mul && second == TT_FN_mul && loops->products[function][type]) {
        absorb(cell, loops->products[function][type], a, b->arg[0], b->arg[1]);
        b->readers = 0;
    } else if (first >= 0 && first <= TT_FN_mul) {
        absorb(cell, loops->pair[first][function][0][type], a, cell->arg[1], 0);
    } else if (second >= 0 && second <= TT_FN_mul) {
        absorb(cell, loops->pair[second][function][1][type], b, cell->arg[0], 0);
    }
}

tutti_status tt_cells_make(tt_tiles *tiles)
{
    _Static_assert(NODE_CELLS * TT_MAX_NODES + SINK_CELLS * TT_MAX_OPERANDS <= UINT16_MAX,
                   "cells have tt_refs");
    const tt_chain *chain = tiles->chain;
    maker m;
    m.tiles = tiles;
    m.nodes = chain->nodes.at;
    m.form[0] = (form){0};
    tiles->cells.count = tiles->sinks.count = 0;
    TT_TRY(tt_reserve(&tiles->cells,
                      NODE_CELLS * chain->nodes.count + SINK_CELLS * chain->operands.count));
    TT_TRY(tt_reserve(&tiles->sinks, chain->operands.count));
    (void)convert(&m, m.nodes, TT_NODE_NONE, TUTTI_I32, 0);
    for (size_t n = 1; n < chain->nodes.count; n++)
        m.form[n] = form_of(&m, &m.nodes[n]);
    TT_EACH (operand, &chain->operands)
        tiles->sinks.at[tiles->sinks.count++] = sink_of(&m, operand);
    count_readers(tiles);
    TT_EACH (cell, &tiles->cells)
        if (cell->readers && !cell->uniform)
            share_loop(tiles, cell);
    return TUTTI_OK;
}
