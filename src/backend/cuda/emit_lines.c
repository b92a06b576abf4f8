/* The kernel of lines. Each chain gets a scope inside that of the chain before it, in which `A` is
 * its arguments, and leaves two lambdas there: `stageN` for a block's lines, and `finishN`. */
#include "backend/cuda/lines.h"

#include "backend/cuda/emit_nodes.h"

#include <math.h>

/* The numbers have no decimal point, which the locale could change. */
static void emit_roots(const tt_emitter *e, int radix)
{
    EMIT("template <> __device__ __forceinline__ tt_rotation tt_root<%d>(int k) {\nconstexpr "
         "tt_rotation roots[] = {",
         radix);
    for (int k = 0; k < radix; k++) {
        long double w[2];
        tt_unit_root(k, radix, w);
        /* tt_join breaks ties as this does, and at a tie the two ratios are equal. */
        const long double ratio = fabsl(w[0]) >= fabsl(w[1]) ? w[1] / w[0] : w[0] / w[1];
        const long double parts[] = {w[0], w[1], ratio};
        for (int p = 0; p < 3; p++)
            EMIT("%s%s0x%llxp-63%s", p ? "" : "{", parts[p] < 0 ? "-" : "",
                 (unsigned long long)ldexpl(fabsl(parts[p]), 63), p < 2 ? ", " : "},\n");
    }
    EMIT("};\nreturn roots[k];\n}\n");
}

static void emit_preamble(const tt_emitter *e, const tt_lines *lines, const tt_lines_form *form)
{
    const tt_lines_plan *plan = &form->plan;
    const char *real = plan->type == TUTTI_C64 ? "float" : "double";
    uint64_t seen = 0;
    for (int s = 0; s < lines->stages; s++)
        tt_emit_includes(&(tt_emitter){.chain = lines->stage[s], .source = e->source});
    EMIT("#define TT_LINE_REAL %s\n#define TT_LINE_COMPLEX %s2\n#define TT_POINTS %d\n#define "
         "TT_TEAM %d\n"
         "#define TT_BLOCK_LINES %d\n#define TT_BLOCK_THREADS %d\n#define TT_HELD %d\n"
         "#define TT_ACROSS %d\n#define TT_IN_WARP %d\n#include \"lines.cuh\"\n",
         real, real, plan->points, plan->team, plan->lines, plan->threads, plan->held, plan->across,
         plan->in_warp);
    for (int p = 0; p < plan->passes; seen |= UINT64_C(1) << plan->radix[p++])
        if (!(seen >> plan->radix[p] & 1))
            emit_roots(e, plan->radix[p]);
    for (int s = 0; s < lines->stages; s++)
        EMIT("struct arguments%d { tt_chain_head head; tt_u64 word[%d]; };\n", s,
             form->stage[s].words + !form->stage[s].words);
}

static void emit_parameters(const tt_emitter *e, const tt_lines *lines)
{
    EMIT("(const __grid_constant__ tt_lines_head all");
    for (int s = 0; s < lines->stages; s++)
        EMIT(", const __grid_constant__ arguments%d A%d", s, s);
    EMIT(") {\n");
}

/* Opens a scope for one of the block's lines, if there is such a line. */
static void emit_line(const tt_emitter *e, const char *line, const tt_stage_plan *stage)
{
    EMIT("if (first_line + %s < all.count) {\n%s c1 = first_line + %s;\n", line, tt_index_type(e),
         line);
    tt_emit_rows(e, 1, stage->phase);
}

static void emit_held_walk(const tt_emitter *e, const tt_lines_plan *plan, int s)
{
    const int radix = tt_lines_radix(plan, s, 0);
    emit_line(e, "me.line", &plan->stage[s]);
    EMIT("tt_each_butterfly<%d>(me, [&](unsigned j, tt_z *points) {\n"
         "TT_UNROLL for (int k = 0; k < %d; k++) {\nconst int c0 = j + k * %d;\n"
         "tt_unit<sizeof(tt_z)>::type cell;\n",
         radix, radix, plan->points / radix);
    if (s > 0)
        EMIT("memcpy(&cell, points + k, sizeof cell);\n");
    tt_emit_columns(e);
    if (tt_chain_find(e->chain, TT_LINE_OUT))
        EMIT("memcpy(points + k, &cell, sizeof cell);\n");
    EMIT("}\n});\n}\n");
}

static void emit_shared_walk(const tt_emitter *e, const tt_lines_plan *plan, int s)
{
    const tt_stage_plan *stage = &plan->stage[s];
    const bool team = stage->walk == TT_WALK_TEAM;
    const int groups = stage->groups * (team ? 1 : plan->lines),
              threads = team ? plan->team : plan->threads;
    EMIT("tt_team_sync();\n");
    if (team) {
        emit_line(e, "me.line", stage);
        EMIT("tt_z *const room = me.room;\n");
    }
    EMIT("_Pragma(\"unroll %d\") for (unsigned round = 0; round < %d; round++) {\n"
         "const unsigned group = %s + round * %d;\nif (group >= %d) continue;\n"
         "const int c0 = group %% %d;\n",
         !stage->heavy  ? 16
         : plan->little ? 1
                        : 4,
         (int)tt_divide_up(groups, threads), team ? "me.rank" : "threadIdx.x", threads, groups,
         team ? INT32_MAX : stage->groups);
    if (!team) {
        EMIT("const unsigned line = group / %d;\ntt_z *const room = shared + line * %d;\n",
             stage->groups, plan->pitch);
        emit_line(e, "line", stage);
    }
    tt_emit_columns(e);
    EMIT("}\n}\n");
}

static void emit_stage(const tt_lines *lines, const tt_lines_form *form, int s, tt_text *source)
{
    const tt_stage_plan *stage = &form->plan.stage[s];
    const bool held = stage->walk == TT_WALK_HELD;
    const tt_emitter *e =
        &(tt_emitter){lines->stage[s], &form->stage[s], source, held, stage->block_length};
    EMIT("{\nconst auto &A = A%d;\nconst tt_i64 row = %d, whole = %d, gap = all.gap[%d];\n", s,
         (int)e->chain->loop[TUTTI_MAX_AXES - 1], stage->whole, s > 0);
    tt_emit_prologue(e);
    EMIT("const auto stage%d = [&](tt_i64 first_line) {\n", s);
    (held ? emit_held_walk : emit_shared_walk)(e, &form->plan, s);
    EMIT("};\nconst auto finish%d = [&] {\n", s);
    tt_emit_epilogue(e);
    EMIT("};\n");
}

/* The transform between chain `t` and the next. */
static void emit_transform(const tt_emitter *e, const tt_lines_plan *plan, int t)
{
    const int inverse = plan->inverse[t];
    bool symmetric = true;
    for (int p = 0; p < plan->passes; p++)
        symmetric &= tt_lines_radix(plan, 0, p) == tt_lines_radix(plan, 1, p);
    if (plan->real && inverse)
        EMIT("tt_untangle<true>(me);\n");
    for (int p = 0, done = 1, padding = 0; p < plan->passes; p++) {
        const int radix = tt_lines_radix(plan, t, p);
        const bool last = p + 1 == plan->passes;
        if (p > 0 || plan->stage[t].walk != TT_WALK_HELD)
            EMIT("tt_get<%d, %d, %d>(me);\n", radix, done, padding);
        EMIT("tt_pass<%d, %d, %d>(me, %d);\n", radix, done, inverse,
             symmetric ? 0 : t % 2 * plan->points);
        padding = last ? 0 : tt_lines_padding(plan, radix, done);
        if (!last || plan->stage[t + 1].walk != TT_WALK_HELD)
            EMIT("tt_put<%d, %d, %d>(me);\n", radix, done, padding);
        done *= radix;
    }
    if (plan->real && !inverse)
        EMIT("tt_untangle<false>(me);\n");
}

void tt_emit_lines(const tt_lines *lines, const tt_lines_form *form, tt_text *source)
{
    const tt_lines_plan *plan = &form->plan;
    const tt_emitter *e = &(tt_emitter){.source = source};
    emit_preamble(e, lines, form);
    EMIT("extern \"C\" __global__ void __launch_bounds__(%d, %d) tutti_chain", plan->threads,
         plan->resident);
    emit_parameters(e, lines);
    EMIT("extern __shared__ __align__(16) tt_z shared[];\ntt_member me(shared, %d);\n",
         plan->pitch);
    if (plan->shared > plan->lines * plan->pitch)
        EMIT("tt_keep_twiddles(me, shared + %d);\n", plan->lines * plan->pitch);
    if (plan->little)
        EMIT("tt_take_turn();\n");
    for (int s = 0; s < lines->stages; s++)
        emit_stage(lines, form, s, source);
    EMIT("for (tt_i64 line = blockIdx.x * %dLL; line < all.count; line += gridDim.x * %dLL) {\n"
         "TT_UNROLL for (int k = 0; k < TT_HELD; k++) me.held[k] = {};\n",
         plan->lines, plan->lines);
    for (int s = 0; s < lines->stages; s++) {
        EMIT("stage%d(line);\n", s);
        if (s + 1 < lines->stages)
            emit_transform(e, plan, s);
    }
    EMIT("}\n");
    for (int s = 0; s < lines->stages; s++)
        EMIT("finish%d();\n", s);
    for (int s = 0; s <= lines->stages; s++)
        EMIT("}\n");
    for (int s = 0; s < lines->stages; s++) {
        if (!tt_chain_find(lines->stage[s], TT_BINS))
            continue;
        EMIT("extern \"C\" __global__ void __launch_bounds__(TT_THREADS) tutti_finish");
        emit_parameters(e, lines);
        EMIT("tt_take_turn();\nconst auto &A = A%d;\n", s);
        tt_emit_bin_rounding(
            &(tt_emitter){.chain = lines->stage[s], .form = &form->stage[s], .source = source});
        EMIT("}\n");
    }
}
