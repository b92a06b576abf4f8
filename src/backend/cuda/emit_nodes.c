#include "backend/cuda/emit_nodes.h"

static const char *const variate_names[TT_VARIATE_COUNT] = {
#define TT_VARIATE(id, type, name) #id,
#include "kernels/variates.def"
};

static const char *const sampler_names[TT_SAMPLER_COUNT] = {
#define TT_SAMPLER(id, type, name) #id,
#include "kernels/samplers.def"
};

static const char *name_of(tutti_type type)
{
    return tt_types[type].name;
}

static const char *member_of(tutti_type type, int part)
{
    if (tt_type_in(type, TT_COMPLEX_FAMILY))
        return part ? ".im" : ".re";
    return tt_type_in(type, TT_LOCATED_FAMILY) ? (part ? ".index" : ".value") : "";
}

static bool is_in_blocks(const tt_emitter *e, const tt_node *node, int lanes)
{
    const tt_node *position = &e->chain->nodes.at[node->arg[0]];
    return lanes == e->form->lanes && position->code == TT_NODE_INDEX &&
           e->form->operand[position->operand].in_blocks;
}

static int values_in_block(const tt_node *node)
{
    return 16 / (int)tt_size_of(node->type);
}

/* The parts of a complex value share their blocks. */
static bool is_first_of_fill(const tt_node *node)
{
    return node->code == TT_NODE_RANDOM &&
           !(node[-1].code == TT_NODE_RANDOM && node[-1].scalar == node->scalar);
}

static void emit_read(const tt_emitter *e, const tt_node *node)
{
    const tutti_type stored = e->chain->operands.at[node->operand].view.type;
    const int word = e->form->operand[node->operand].word;
    if (stored == TUTTI_ACCUMULATOR)
        EMIT("tt_value_of(");
    else
        EMIT("tt_widen_%s(", name_of(tt_part_type(stored, node->part)));
    if (node->code == TT_NODE_LOOKUP)
        EMIT(node->arg[2] ? "tt_look_up<tt_%s>(stray%d, A.word + %d, v%d, v%d, v%d)"
                          : "tt_look_up<tt_%s>(stray%d, A.word + %d, v%d, v%d, A.word[%d])",
             name_of(stored), node->operand, word, node->arg[0], node->arg[1],
             node->arg[2] ? node->arg[2] : word + 2);
    else if (node->uniform)
        EMIT("(*(const tt_%s *)A.word[%d])", name_of(stored), word);
    else
        EMIT("in%d[lane]", node->operand);
    EMIT("%s)", member_of(stored, node->part));
}

static void emit_node(const tt_emitter *e, size_t n, int lanes)
{
    const tt_node *node = &e->chain->nodes.at[n];
    const char *type = name_of(node->type),
               *argument = name_of(tt_chain_type(e->chain, node->arg[0]));
    const bool picked = node->code == TT_NODE_RANDOM && !is_in_blocks(e, node, lanes);
    if (picked && is_first_of_fill(node))
        EMIT("tt_%s r%d[%d];\ntt_variate_%s(tt_philox(s%d.u64, s%d.u64, (tt_u64)v%d / %d), r%d);\n",
             type, node->scalar, values_in_block(node), variate_names[node->detail], node->scalar,
             node->scalar + 1, node->arg[0], values_in_block(node) / node->parts, node->scalar);
    EMIT("const tt_%s v%zu = ", type, n);
    switch (node->code) {
    case TT_NODE_CONSTANT:
        if (tt_type_in(node->type, TT_REAL_FAMILY))
            EMIT("tt_%s_from_bits", type);
        EMIT("(0x%llxULL)", (unsigned long long)node->constant.u64);
        break;
    case TT_NODE_SCALAR: EMIT("s%d.%s", node->scalar, type); break;
    case TT_NODE_LOAD:
    case TT_NODE_LOOKUP: emit_read(e, node); break;
    case TT_NODE_INDEX: EMIT("p%d + lane * step%d", node->operand, node->operand); break;
    case TT_NODE_RANDOM:
        if (picked)
            EMIT("tt_pick(r%d, (tt_u32)v%d * %d %% %d + %d)", node->scalar, node->arg[0],
                 node->parts, values_in_block(node), node->part);
        else
            EMIT("r%d[lane * %d + %d]", node->scalar, node->parts, node->part);
        break;
    case TT_NODE_SAMPLE:
        EMIT("tt_sample_%s(tt_stream_at(s%d.u64, s%d.u64, v%d), v%d, v%d)",
             sampler_names[node->detail], node->scalar, node->scalar + 1, node->arg[0],
             node->arg[1], node->arg[2]);
        break;
    case TT_NODE_CAST: EMIT("tt_cast_%s_%s(v%d)", type, argument, node->arg[0]); break;
    case TT_NODE_ROUND:
        EMIT("tt_widen_%s(tt_narrow_%s(v%d))", name_of(node->detail), name_of(node->detail),
             node->arg[0]);
        break;
    case TT_NODE_SELECT: EMIT("v%d ? v%d : v%d", node->arg[0], node->arg[1], node->arg[2]); break;
    default:
        EMIT("tt_%s_%s(v%d, v%d, v%d)", tt_functions[node->detail].name, argument, node->arg[0],
             node->arg[1], node->arg[2]);
    }
    EMIT(";\n");
}

static void emit_identity(const tt_emitter *e, const tt_operand *result)
{
    EMIT("tt_partial{{0x%llxULL}, {0x%llxULL}}", (unsigned long long)result->identity.value.u64,
         (unsigned long long)result->identity.second.u64);
}

void tt_emit_prologue(const tt_emitter *e)
{
    const tt_chain *chain = e->chain;
    EMIT("const int v0 = 1;\n"); /* stands for an argument that is absent */
    for (size_t s = 0; s < chain->scalars.count; s++)
        EMIT("const tt_word s%zu = {A.head.frame ? A.head.frame[%zu].value : A.word[%zu]};\n", s, s,
             e->form->scalar_word + s);
    for (size_t n = 1; n < chain->nodes.count; n++)
        if (chain->nodes.at[n].uniform)
            emit_node(e, n, 1);
    if (tt_chain_find(chain, TT_BINS))
        EMIT("__shared__ tt_bin_%s<%d> cache;\ntt_bins_start(cache);\n",
             e->form->counts ? "counts" : "cache", e->form->bin_room);
    for (size_t o = 0; o < chain->operands.count; o++) {
        const tt_operand *result = &chain->operands.at[o];
        if (result->role == TT_TABLE || result->role == TT_BINS)
            EMIT("tt_stray stray%zu = {};\n", o);
        if (result->role != TT_RESULT)
            continue;
        EMIT("tt_partial f%zu = ", o);
        emit_identity(e, result);
        EMIT(";\n");
        if (result->fold == TT_FOLD_EXACT_SUM)
            EMIT("__shared__ tt_accumulator sum%zu;\ntt_exact_start(&sum%zu);\n", o, o);
    }
}

static bool is_summed_by_group(const tt_emitter *e, const tt_operand *result)
{
    return result->role == TT_RESULT &&
           (result->fold == TT_FOLD_SUM || result->fold == TT_FOLD_COMPLEX_SUM) &&
           tt_chain_type(e->chain, result->value[0]) == TUTTI_F32;
}

/* A group's least or greatest is found in the values' own type, which is often the narrower. */
static bool is_picked_by_group(const tt_emitter *e, const tt_operand *result)
{
    const bool located = result->fold == TT_FOLD_ARGMIN || result->fold == TT_FOLD_ARGMAX;
    return result->role == TT_RESULT &&
           (located ? e->chain->nodes.at[result->value[1]].code == TT_NODE_INDEX
                    : result->fold == TT_FOLD_MIN || result->fold == TT_FOLD_MAX);
}

/* Whether a group of an operand is one run of memory. */
static bool is_packed(const tt_emitter *e, size_t o, int lanes)
{
    return e->form->operand[o].dense && lanes == e->form->lanes && !e->form->spread;
}

static bool is_chunk_member(const tt_emitter *e, size_t first, size_t o, bool storing)
{
    const tt_operand *operand = &e->chain->operands.at[o];
    return e->form->operand[o].chunk == first + 1 &&
           (storing ? tt_operand_written(operand) && !operand->condition : operand->read);
}

/* Moves the bytes of a chunk that `wanted` has a bit for, among the `bytes` from `at` on. A load
 * may take other fields along, and a store may not. */
static void emit_chunk_access(const tt_emitter *e, size_t first, unsigned wanted, int at, int bytes,
                              bool storing)
{
    const unsigned all = ((1U << bytes) - 1) << at, low = ((1U << bytes / 2) - 1) << at;
    if (!(wanted & all))
        return;
    if (storing ? (wanted & all) != all
                : bytes > 1 && (!(wanted & low) || !(wanted & all & ~low))) {
        emit_chunk_access(e, first, wanted, at, bytes / 2, storing);
        emit_chunk_access(e, first, wanted, at + bytes / 2, bytes / 2, storing);
        return;
    }
    EMIT("tt_chunk_%s<%d, %d>(chunk, p%zu + lane * step%zu - %d);\n", storing ? "write" : "read",
         at, bytes, first, first, e->form->operand[first].offset);
}

static void emit_chunk(const tt_emitter *e, size_t first, int lanes, bool storing)
{
    const tt_operand *operands = e->chain->operands.at;
    unsigned wanted = 0;
    EMIT("TT_UNROLL for (int lane = 0; lane < %d; lane++) { tt_u32 chunk[4];\n", lanes);
    for (size_t o = first; o < e->chain->operands.count; o++) {
        if (!is_chunk_member(e, first, o, storing))
            continue;
        wanted |= ((1U << tt_size_of(operands[o].view.type)) - 1) << e->form->operand[o].offset;
        if (storing)
            EMIT("memcpy((char *)chunk + %d, out%zu + lane, sizeof *out%zu);\n",
                 e->form->operand[o].offset, o, o);
    }
    emit_chunk_access(e, first, wanted, 0, 16, storing);
    for (size_t o = first; o < e->chain->operands.count && !storing; o++)
        if (is_chunk_member(e, first, o, false))
            EMIT("memcpy(in%zu + lane, (char *)chunk + %d, sizeof *in%zu);\n", o,
                 e->form->operand[o].offset, o);
    EMIT("}\n");
}

static void emit_chunks(const tt_emitter *e, int lanes, bool storing)
{
    for (size_t o = 0; o < e->chain->operands.count; o++)
        if (e->form->operand[o].chunk == o + 1)
            emit_chunk(e, o, lanes, storing);
}

static void emit_loads(const tt_emitter *e, int lanes)
{
    const tt_chain *chain = e->chain;
    bool loaded[TT_MAX_OPERANDS] = {false};
    TT_EACH (node, &chain->nodes) {
        const int o = node->operand;
        if (node->code != TT_NODE_LOAD || node->uniform || loaded[o])
            continue;
        const tt_reach *reach = &e->form->operand[o];
        loaded[o] = true;
        EMIT("tt_%s in%d[%d];\n", name_of(chain->operands.at[o].view.type), o, lanes);
        if (reach->chunk)
            continue;
        if (is_packed(e, (size_t)o, lanes))
            EMIT("tt_read<%d>(in%d, p%d);\n", reach->unit, o, o);
        else
            EMIT("tt_gather<%d>(in%d, p%d, step%d);\n", reach->element_unit, o, o, o);
    }
}

static void emit_blocks(const tt_emitter *e, int lanes)
{
    TT_EACH (node, &e->chain->nodes) {
        if (!is_first_of_fill(node) || !is_in_blocks(e, node, lanes))
            continue;
        const int each = values_in_block(node), blocks = lanes * node->parts / each;
        EMIT("tt_%s r%d[%d];\n", name_of(node->type), node->scalar, lanes * node->parts);
        for (int block = 0; block < blocks; block++) {
            EMIT("tt_variate_%s(tt_philox(s%d.u64, s%d.u64, ", variate_names[node->detail],
                 node->scalar, node->scalar + 1);
            EMIT(e->form->spread ? "(tt_u64)(row%d + start) / %d + (tt_u64)(c0 & ~31LL) * %d + c0 "
                                   "%% 32 + 32 * %d"
                                 : "(tt_u64)(row%d - phase) / %d + (tt_u64)c0 * %d + %d",
                 e->chain->nodes.at[node->arg[0]].operand, each / node->parts, blocks, block);
            EMIT("), r%d + %d);\n", node->scalar, block * each);
            if (e->form->spread)
                EMIT("tt_deal<%d>(r%d + %d);\n", 16 * node->parts / each, node->scalar,
                     block * each);
        }
    }
}

static bool stores_elements(const tt_operand *operand)
{
    return (operand->role == TT_ELEMENTS || operand->role == TT_LINE_OUT) &&
           tt_operand_written(operand);
}

/* After all lanes are computed, so that no look-up waits for the stores of the lanes before it. */
static void emit_group_store(const tt_emitter *e, size_t o, int lanes)
{
    const tt_operand *target = &e->chain->operands.at[o];
    const tt_reach *reach = &e->form->operand[o];
    if (!stores_elements(target) || target->condition || reach->chunk)
        return;
    if (is_packed(e, o, lanes))
        EMIT("tt_write<%d>(p%zu, out%zu);\n", reach->unit, o, o);
    else
        EMIT("tt_scatter<%d>(p%zu, step%zu, out%zu);\n", reach->element_unit, o, o, o);
}

static void emit_store(const tt_emitter *e, size_t o)
{
    const tt_operand *target = &e->chain->operands.at[o];
    const tutti_type type = target->view.type;
    for (int part = 0; part < tt_parts_of(type); part++)
        EMIT("out%zu[lane]%s = tt_narrow_%s(v%d);\n", o, member_of(type, part),
             name_of(tt_part_type(type, part)), target->value[part]);
    if (target->condition)
        EMIT("if (v%d) tt_write_one<%d>(p%zu + lane * step%zu, out%zu[lane]);\n", target->condition,
             e->form->operand[o].element_unit, o, o, o);
}

static void emit_fold(const tt_emitter *e, size_t o)
{
    const tt_operand *result = &e->chain->operands.at[o];
    const char *domain = name_of(result->domain);
    if (result->fold == TT_FOLD_EXACT_SUM) {
        EMIT("tt_exact_take(f%zu, &sum%zu, v%d);\n", o, o, result->value[0]);
    } else if (is_summed_by_group(e, result)) {
        for (int part = 0; part < 2 && result->value[part]; part++)
            EMIT("g%zu[%d][lane] = v%d;\n", o, part, result->value[part]);
    } else if (is_picked_by_group(e, result)) {
        EMIT("g%zu[0][lane] = v%d;\n", o, result->value[0]);
    } else {
        EMIT("{ tt_partial next; next.value.%s = v%d; next.second.%s = v%d;\n", domain,
             result->value[0], result->fold >= TT_FOLD_COMPLEX_SUM ? "f64" : "i64",
             result->value[1]);
        EMIT("f%zu = tt_fold_merge(%d, %d, f%zu, next); }\n", o, result->fold, result->domain, o);
    }
}

static void emit_bin(const tt_emitter *e, size_t o)
{
    const tt_operand *bins = &e->chain->operands.at[o];
    EMIT("tt_bins_add<%d>(A.head, cache, stray%zu, A.word + %d, v%d, v%d, v%d);\n",
         tt_chain_type(e->chain, bins->value[0]), o, e->form->operand[o].word, bins->value[1],
         bins->value[0], bins->condition);
}

static void emit_group_fold(const tt_emitter *e, size_t o)
{
    const tt_operand *result = &e->chain->operands.at[o];
    for (int part = 0; is_summed_by_group(e, result) && part < 2 && result->value[part]; part++)
        EMIT("tt_add_group(f%zu.%s, g%zu[%d]);\n", o, part ? "second" : "value", o, part);
    if (!is_picked_by_group(e, result))
        return;
    const int indices = e->chain->nodes.at[result->value[1]].operand;
    EMIT("tt_pick_from_group<%d, %d, tt_%s>(f%zu, g%zu[0]", result->fold, result->domain,
         name_of(result->domain), o, o);
    if (result->fold >= TT_FOLD_ARGMIN)
        EMIT(", p%d, step%d", indices, indices);
    EMIT(");\n");
}

void tt_emit_group(const tt_emitter *e, int lanes)
{
    const tt_chain *chain = e->chain;
    emit_loads(e, lanes);
    emit_chunks(e, lanes, false);
    emit_blocks(e, lanes);
    for (size_t o = 0; o < chain->operands.count; o++) {
        const tt_operand *operand = &chain->operands.at[o];
        if (is_summed_by_group(e, operand) || is_picked_by_group(e, operand))
            EMIT("tt_%s g%zu[2][%d];\n", name_of(tt_chain_type(chain, operand->value[0])), o,
                 lanes);
        else if (stores_elements(operand))
            EMIT("tt_%s out%zu[%d];\n", name_of(operand->view.type), o, lanes);
    }
    EMIT("TT_UNROLL for (int lane = 0; lane < %d; lane++) {\n", lanes);
    for (size_t n = 1; n < chain->nodes.count; n++)
        if (!chain->nodes.at[n].uniform)
            emit_node(e, n, lanes);
    for (size_t o = 0; o < chain->operands.count; o++)
        if (chain->operands.at[o].role == TT_RESULT)
            emit_fold(e, o);
        else if (chain->operands.at[o].role == TT_BINS)
            emit_bin(e, o);
        else if (tt_operand_written(&chain->operands.at[o]))
            emit_store(e, o);
    EMIT("}\n");
    emit_chunks(e, lanes, true);
    for (size_t o = 0; o < chain->operands.count; o++) {
        emit_group_fold(e, o);
        emit_group_store(e, o, lanes);
    }
}

/* Each kind of result has its own numbers, which are their places in the scratch memory. */
static void emit_results(const tt_emitter *e, bool finishing)
{
    int folds = 0, sums = 0;
    for (size_t o = 0; o < e->chain->operands.count; o++) {
        const tt_operand *result = &e->chain->operands.at[o];
        const bool exact = result->fold == TT_FOLD_EXACT_SUM;
        if (result->role != TT_RESULT)
            continue;
        if (exact && !finishing)
            EMIT("tt_exact_post(A.head, %d, f%zu, &sum%zu", sums++, o, o);
        else if (exact)
            EMIT("tt_exact_finish(A.head, %d, &sum%zu", sums++, o);
        else
            EMIT("tt_fold_%s<%d, %d>(A.head, %d, f%zu%s", finishing ? "finish" : "post",
                 result->fold, result->domain, folds++, o, finishing ? ", " : "");
        if (finishing && !exact)
            emit_identity(e, result);
        if (finishing)
            EMIT(", %d, A.word[%d]", result->view.type, e->form->operand[o].word);
        EMIT(");\n");
    }
}

void tt_emit_epilogue(const tt_emitter *e)
{
    for (size_t o = 0; o < e->chain->operands.count; o++) {
        const tt_role role = e->chain->operands.at[o].role;
        if (role == TT_TABLE || role == TT_BINS)
            EMIT("tt_report_stray(A.head, %d, A.word + %d, stray%zu);\n",
                 role == TT_TABLE ? TT_FAULT_LOOKUP : TT_FAULT_BIN, e->form->operand[o].word, o);
    }
    if (!tt_chain_has_epilogue(e->chain))
        return;
    if (tt_chain_find(e->chain, TT_BINS))
        EMIT("tt_bins_post(A.head, cache);\n");
    emit_results(e, false);
    const bool finishes = tt_chain_find(e->chain, TT_RESULT) || e->form->rounds;
    if (!finishes && !tt_chain_draws(e->chain))
        return;
    if (!finishes)
        EMIT("if (!A.head.frame) return;\n");
    EMIT("if (!tt_is_last_block(&A.head.scratch->arrivals)) return;\n");
    emit_results(e, true);
    if (e->form->rounds)
        tt_emit_bin_rounding(e);
    EMIT("if (threadIdx.x > 0) return;\n");
    bool advanced[TT_MAX_SCALARS] = {false};
    TT_EACH (node, &e->chain->nodes)
        if (tt_node_draws(node) && !advanced[node->scalar]) {
            advanced[node->scalar] = true;
            EMIT("if (A.head.frame) A.head.frame[%d].value += A.head.frame[%d].step;\n",
                 node->scalar + 1, node->scalar + 1);
        }
}
