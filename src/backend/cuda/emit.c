/* Whole kernels. */
#include "backend/cuda/emit_nodes.h"

void tt_emit_rows(const tt_emitter *e, int axis, int phase)
{
    const char *type = tt_index_type(e);
    for (int k = axis; k + 1 < e->form->axes; k++) {
        if (e->form->wide)
            EMIT("%s c%d = c%d / A.head.divisor[%d][0];\n", type, k + 1, k, k);
        else
            EMIT("%s c%d = tt_quotient(c%d, A.head.divisor[%d][1]);\n", type, k + 1, k, k);
        EMIT("c%d -= c%d * (%s)A.head.divisor[%d][0];\n", k, k + 1, type, k);
    }
    for (size_t o = 0; o < e->chain->operands.count; o++) {
        if (!tt_operand_has_shape(&e->chain->operands.at[o]))
            continue;
        EMIT("const tt_i64 row%zu = A.word[%d]", o, e->form->operand[o].word);
        for (int k = 1; k < e->form->axes; k++)
            EMIT(" + c%d * A.word[%d]", k, tt_inner_step_word(e, o) - k);
        EMIT(";\n");
    }
    if (e->form->phaser)
        EMIT("const tt_i64 phase = row%d & %d;\n", e->form->phaser - 1, e->form->lanes - 1);
    else if (phase < 0)
        EMIT("const tt_i64 phase = A.head.phase;\n");
    else
        EMIT("const tt_i64 phase = %d;\n", phase);
}

static void emit_elements(const tt_emitter *e, const char *column, int lanes)
{
    const int apart = e->form->spread ? 32 : 1;
    for (size_t o = 0; o < e->chain->operands.count; o++) {
        const tt_operand *operand = &e->chain->operands.at[o];
        const int size = (int)tt_size_of(operand->view.type);
        if (tt_operand_is_line(operand) && e->held)
            EMIT("char *const p%zu = (char *)&cell;\n", o);
        else if (tt_operand_is_line(operand))
            EMIT("char *const p%zu = (char *)room + (int)%s * %d;\n", o, column, size);
        if (e->form->operand[o].dense)
            EMIT("constexpr tt_i64 step%zu = %d;\n", o, size * apart);
        else if (tt_operand_has_shape(operand))
            EMIT("const tt_i64 step%zu = A.word[%d] * %d;\n", o, tt_inner_step_word(e, o), apart);
        if (!tt_operand_has_shape(operand))
            continue;
        EMIT(operand->role == TT_ELEMENTS ? "char *const p%zu = tt_global(row%zu)"
                                          : "const tt_i64 p%zu = row%zu",
             o, o);
        if (e->block_length)
            EMIT(" + (tt_u32)%s / %d * gap", column, e->block_length);
        if (e->form->operand[o].dense)
            EMIT(" + %s * %d;\n", column, size);
        else
            EMIT(" + %s * (tt_i64)A.word[%d];\n", column, tt_inner_step_word(e, o));
    }
    tt_emit_group(e, lanes);
}

/* Whole group `c0`, if the whole groups are counted from the row's element `start`. */
static void emit_whole_group(const tt_emitter *e)
{
    const int lanes = e->form->lanes;
    if (e->form->spread)
        EMIT("const tt_i64 first = start + (tt_i64)(c0 / 32) * %d + c0 %% 32;\n", 32 * lanes);
    else
        EMIT("const tt_i64 first = start + (tt_i64)c0 * %d;\n", lanes);
    emit_elements(e, "first", lanes);
}

/* Element `loose` of those before the whole groups, and then those after them. */
static void emit_loose_element(const tt_emitter *e)
{
    EMIT("const tt_i64 column = loose < start ? loose : loose + whole * %d;\n"
         "if (column < row) {\n",
         e->form->lanes);
    emit_elements(e, "column", 1);
    EMIT("}\n");
}

static void emit_start(const tt_emitter *e)
{
    EMIT("const tt_i64 start = -phase & %d;\n", e->form->lanes - 1);
}

static void emit_spread_columns(const tt_emitter *e)
{
    emit_start(e);
    EMIT("if (c0 < (%s)whole) {\n", tt_index_type(e));
    emit_whole_group(e);
    EMIT("} else {\nconst tt_i64 loose = c0 - whole;\n");
    emit_loose_element(e);
    EMIT("}\n");
}

void tt_emit_columns(const tt_emitter *e)
{
    const int lanes = e->form->lanes;
    EMIT("const tt_i64 first = (tt_i64)c0 * %d - phase;\n", lanes);
    if (e->form->phaser)
        EMIT("if (first >= 0 && first + %d <= row) ", lanes);
    else if (lanes > 1)
        EMIT("if ((%s)c0 - (phase > 0) < (%s)whole) ", tt_index_type(e), tt_index_type(e));
    EMIT("{\n");
    emit_elements(e, "first", lanes);
    if (lanes > 1) {
        EMIT("} else _Pragma(\"unroll 1\") for (tt_i64 column = max(first, 0LL); column < "
             "min(first + %d, row); column++) {\n",
             lanes);
        emit_elements(e, "column", 1);
    }
    EMIT("}\n");
}

void tt_emit_bin_rounding(const tt_emitter *e)
{
    TT_EACH (bins, &e->chain->operands)
        if (bins->role == TT_BINS)
            EMIT("tt_bins_finish<%d, %d>(A.head, A.word + %d, %d, %d);\n",
                 tt_chain_type(e->chain, bins->value[0]), e->form->rounds,
                 e->form->operand[bins - e->chain->operands.at].word, bins->domain,
                 bins->view.type);
}

/* Declares the `groups`, the `row` and its `whole` groups that the launch runs over. */
static void emit_extent(const tt_emitter *e)
{
    const tt_operand *live = tt_chain_find(e->chain, TT_LIVE);
    EMIT("tt_i64 groups = A.head.groups, row = A.head.row, whole = A.head.whole;\n");
    if (!live)
        return;
    const int word = e->form->operand[live - e->chain->operands.at].word, lanes = e->form->lanes;
    EMIT("%s = A.word[%d] * tt_live_count((const tt_i64 *)A.word[%d], A.word[%d], A.head.fault, "
         "A.word[%d]);\n",
         e->form->live_row ? "row" : "groups", word + 1, word, word + 2, word + 3);
    if (e->form->live_row)
        EMIT("const tt_row_groups live = tt_group_row(row, A.head.phase, %d, %d);\n"
             "groups = live.all, whole = live.whole;\n",
             lanes, e->form->spread);
}

void tt_emit_includes(const tt_emitter *e)
{
    bool samples = false;
    TT_EACH (node, &e->chain->nodes)
        samples |= node->code == TT_NODE_SAMPLE;
    EMIT("#include \"%s\"\n", tt_chain_find(e->chain, TT_BINS) ? "bins.cuh" : "chain.cuh");
    if (samples)
        EMIT("#include \"samplers.h\"\n");
}

static void emit_heading(const tt_emitter *e, const char *name)
{
    EMIT("extern \"C\" __global__ void __launch_bounds__(TT_THREADS) %s(const __grid_constant__ "
         "arguments A) {\ntt_take_turn();\n",
         name);
}

/* Opens a loop in which the grid's threads share out the numbers below `end`. */
static void emit_grid_loop(const tt_emitter *e, const char *counter, const char *end)
{
    const char *type = tt_index_type(e);
    EMIT("for (%s %s = thread; %s < (%s)%s; %s += threads) {\n", type, counter, counter, type, end,
         counter);
}

/* The groups that a thread takes at once. One that only reduces takes many in all, and if it does
 * little with them, its speed is that of its loads. */
static int choose_depth(const tt_emitter *e)
{
    TT_EACH (operand, &e->chain->operands)
        if (operand->role == TT_BINS     ? !e->form->counts
            : operand->role == TT_RESULT ? operand->fold == TT_FOLD_EXACT_SUM
                                         : tt_operand_written(operand))
            return 1;
    return !tt_chain_is_light(e->chain)                                 ? 1
           : e->form->spread || (e->form->counts && e->form->lanes > 4) ? 2
                                                                        : 4;
}

/* Packed random values count their blocks from before the row's start, as other rows' do. */
static bool is_one_row(const tt_emitter *e)
{
    return e->form->axes == 1 && e->form->lanes > 1 && !tt_chain_draws(e->chain) &&
           (e->form->live_row || !tt_chain_find(e->chain, TT_LIVE));
}

/* No branch comes between the loads of whole groups, and no thread takes several loose elements. */
static void emit_one_row(const tt_emitter *e)
{
    const int depth = choose_depth(e);
    const char *type = tt_index_type(e);
    tt_emit_rows(e, 0, -1);
    emit_start(e);
    EMIT("%s next = thread;\n", type);
    if (depth > 1) {
        EMIT("_Pragma(\"unroll 1\") while (next + %d * threads < (%s)whole)\n"
             "TT_UNROLL for (int k = 0; k < %d; k++, next += threads) {\nconst %s c0 = next;\n",
             depth - 1, type, depth, type);
        emit_whole_group(e);
        EMIT("}\n");
    }
    EMIT("_Pragma(\"unroll 1\") for (%s c0 = next; c0 < (%s)whole; c0 += threads) {\n", type, type);
    emit_whole_group(e);
    EMIT("}\nconst tt_i64 left = row - whole * %d;\n", e->form->lanes);
    emit_grid_loop(e, "loose", "left");
    emit_loose_element(e);
    EMIT("}\n");
}

static void emit_all_rows(const tt_emitter *e)
{
    emit_grid_loop(e, "group", "groups");
    EMIT("%s c0 = group;\n", tt_index_type(e));
    tt_emit_rows(e, 0, -1);
    (e->form->spread ? emit_spread_columns : tt_emit_columns)(e);
    EMIT("}\n");
}

void tt_emit_chain(const tt_chain *chain, const tt_chain_form *form, tt_text *source)
{
    const tt_emitter *e = &(tt_emitter){.chain = chain, .form = form, .source = source};
    tt_emit_includes(e);
    EMIT("struct arguments { tt_chain_head head; tt_u64 word[%d]; };\n",
         form->words + !form->words);
    emit_heading(e, "tutti_chain");
    emit_extent(e);
    tt_emit_prologue(e);
    EMIT("const %s threads = gridDim.x * TT_THREADS, thread = blockIdx.x * TT_THREADS + "
         "threadIdx.x;\n",
         tt_index_type(e));
    (is_one_row(e) ? emit_one_row : emit_all_rows)(e);
    tt_emit_epilogue(e);
    EMIT("}\n");
    if (!tt_chain_find(chain, TT_BINS) || form->rounds)
        return;
    emit_heading(e, "tutti_finish");
    tt_emit_bin_rounding(e);
    EMIT("}\n");
}

void tt_emit_scan(tutti_type type, tt_fold_kind fold, tt_scan_layout layout, tt_text *source)
{
    static const char *const folds[] = {[TT_FOLD_SUM] = "SUM",
                                        [TT_FOLD_PROD] = "PROD",
                                        [TT_FOLD_MIN] = "MIN",
                                        [TT_FOLD_MAX] = "MAX"};
    tt_text_add(source,
                "#define TT_STORED %s\n#define TT_CARRIED %s\n#define TT_REDUCTION %s\n"
                "#define TT_LAYOUT %d\n#include \"scan.cu\"\n",
                tt_types[type].name, tt_types[type == TUTTI_F32 ? TUTTI_F64 : type].name,
                folds[fold], layout);
}

void tt_emit_combine(tt_combine_form form, tt_text *source)
{
    static const char *const reductions[TUTTI_REDUCE_COUNT] = {
#define TT_REDUCTION(id, name, families) #id,
#include "kernels/reductions.def"
    };
    const tt_type_info *type = &tt_types[form.type];
    tt_text_add(source,
                "#define TT_STORED %s\n#define TT_WIDE %s\n#define TT_TYPE_ID %d\n#define "
                "TT_TABLE_WORDS %d\n",
                type->name, type->family == TT_SMALL_FAMILY ? "f32" : type->name, form.type,
                form.table_words);
    if (form.reduction != TUTTI_REDUCE_EXACT_SUM)
        tt_text_add(source, "#define TT_REDUCTION %s\n", reductions[form.reduction]);
    if (form.scaled)
        tt_text_add(source, "#define TT_SCALED\n");
    if (form.divided)
        tt_text_add(source, "#define TT_DIVIDE TT_DIVIDE_%sSIGNED\n",
                    type->family == TT_SIGNED_FAMILY ? "" : "UN");
    tt_text_add(source, "#include \"combine.cu\"\n");
}

void tt_emit_movers(tt_text *source)
{
    tt_text_add(source, "#include \"move.cu\"\n");
}
