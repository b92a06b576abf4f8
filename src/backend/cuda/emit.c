/* Whole kernels. */
#include "backend/cuda/emit_nodes.h"

static bool has_shape(const tt_operand *operand)
{
    return operand->role == TT_ELEMENTS || operand->role == TT_INDICES;
}

/* Splits the group's number into c0 (its place in the row) and the outer coordinates. */
static void emit_coordinates(const tt_emitter *e)
{
    const char *type = e->form->wide ? "tt_u64" : "tt_u32";
    EMIT("%s c0 = group;\n", type);
    for (int k = 0; k + 1 < e->form->axes; k++) {
        if (e->form->wide)
            EMIT("%s c%d = c%d / A.head.divisor[%d][0];\n", type, k + 1, k, k);
        else
            EMIT("%s c%d = tt_quotient(c%d, A.head.divisor[%d][1]);\n", type, k + 1, k, k);
        EMIT("c%d -= c%d * (%s)A.head.divisor[%d][0];\n", k, k + 1, type, k);
    }
    for (size_t o = 0; o < e->chain->operands.count; o++) {
        if (!has_shape(&e->chain->operands.at[o]))
            continue;
        EMIT("const tt_i64 row%zu = A.word[%d]", o, e->form->operand[o].word);
        for (int k = 1; k < e->form->axes; k++)
            EMIT(" + c%d * A.word[%d]", k, tt_inner_step_word(e, o) - k);
        EMIT(";\n");
    }
    if (e->form->phaser)
        EMIT("const tt_i64 phase = row%d & %d;\n", e->form->phaser - 1, e->form->lanes - 1);
    else
        EMIT("const tt_i64 phase = A.head.phase;\n");
    EMIT("const tt_i64 first = (tt_i64)c0 * %d - phase;\n", e->form->lanes);
}

static void emit_elements(const tt_emitter *e, const char *column, int lanes)
{
    for (size_t o = 0; o < e->chain->operands.count; o++) {
        const tt_operand *operand = &e->chain->operands.at[o];
        if (has_shape(operand) && e->form->operand[o].dense)
            EMIT("const tt_i64 p%zu = row%zu + %s * %d;\n", o, o, column,
                 (int)tt_size_of(operand->view.type));
        else if (has_shape(operand))
            EMIT("const tt_i64 p%zu = row%zu + %s * A.word[%d];\n", o, o, column,
                 tt_inner_step_word(e, o));
    }
    tt_emit_group(e, lanes);
}

void tt_emit_chain(const tt_chain *chain, const tt_chain_form *form, tt_text *source)
{
    const tt_emitter *e = &(tt_emitter){chain, form, source};
    const char *type = form->wide ? "tt_u64" : "tt_u32";
    EMIT("#include \"chain.cuh\"\nstruct arguments { tt_chain_head head; tt_u64 word[%d]; };\n",
         form->words + !form->words);
    EMIT("extern \"C\" __global__ void __launch_bounds__(TT_THREADS) tutti_chain(const "
         "__grid_constant__ arguments A) {\n");
    tt_emit_prologue(e);
    EMIT("for (%s group = (%s)blockIdx.x * TT_THREADS + threadIdx.x; group < (%s)A.head.groups; "
         "group += (%s)gridDim.x * TT_THREADS) {\n",
         type, type, type, type);
    emit_coordinates(e);
    if (form->phaser)
        EMIT("if (first >= 0 && first + %d <= A.head.row) ", form->lanes);
    else if (form->lanes > 1)
        EMIT("if (c0 - (phase > 0) < (%s)A.head.whole) ", type);
    EMIT("{\n");
    emit_elements(e, "first", form->lanes);
    if (form->lanes > 1) {
        EMIT("} else _Pragma(\"unroll 1\") for (tt_i64 column = max(first, 0LL); column < "
             "min(first + %d, A.head.row); column++) {\n",
             form->lanes);
        emit_elements(e, "column", 1);
    }
    EMIT("}\n}\n");
    tt_emit_epilogue(e);
    EMIT("}\n");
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
