/* Describes a program, as text or for Graphviz. */
#include "record/recorder.h"

#include "core/text.h"

#include <errno.h>

#define EACH_OP_OF(k, program, number)                                                             \
    for (size_t(k) = 0; (k) < (program)->ops.count; (k)++)                                         \
        if ((program)->ops.at[k].kind != TT_OP_NONE && (program)->slots.at[k].step == (number))

static uint32_t root_of(const tutti_program *program, uint32_t origin)
{
    while (program->origins.at[origin].fused_into != origin)
        origin = program->origins.at[origin].fused_into;
    return origin;
}

/* The op that does an origin's work, or SIZE_MAX if that was dropped. */
static size_t op_of(const tutti_program *program, uint32_t origin)
{
    origin = root_of(program, origin);
    for (size_t k = program->ops.count; k-- > 0;)
        if (program->ops.at[k].kind != TT_OP_NONE && program->ops.at[k].origin == origin)
            return k;
    return SIZE_MAX;
}

const char *tt_step_kind(const tt_step *step, const tt_op *op, size_t calls)
{
    if (step->kind == TT_STEP_TRANSFERS)
        return "transfers";
    if (step->kind == TT_STEP_COLLECTIVES)
        return step->count > 1 ? "packed collectives" : "collective";
    switch (op->kind) {
    case TT_OP_CHAIN: return calls > 1 ? "fused pass" : "pass";
    case TT_OP_FFT: return "cuFFT call";
    case TT_OP_LINES: return calls > 1 ? "fused pass with FFTs" : "pass with an FFT";
    case TT_OP_PREFIX: return "scan";
    case TT_OP_DRAW: return "cuRAND call";
    case TT_OP_COPY: return "copy";
    default: return "callback";
    }
}

static void describe_stream(const tutti_program *program, int stream, tt_text *text)
{
    if (stream < TT_COMPUTE_STREAMS)
        tt_text_add(text,
                    stream == TT_MAIN_STREAM ? "the main stream" : "the second compute stream");
    TT_EACH (party, &program->parties)
        for (tt_tier tier = TT_TIER_GPU; tier < TT_TIERS && stream >= TT_COMPUTE_STREAMS; tier++)
            if (party->streams.of_tier[tier] == stream)
                tt_text_add(text, "the high-priority %s stream of communicator %llu",
                            tt_tier_name(tier), (unsigned long long)party->comm->id);
}

static void describe_place(const tutti_program *program, size_t step, const tt_op *op,
                           tt_text *text)
{
    const tt_placing *own = tt_placing_of(program, step);
    if (program->rec->session->backend->device) {
        describe_stream(program, tt_stream_of(program, step), text);
        tt_text_add(text, "%s", tt_op_is_captured(op) ? "" : ", outside the graph");
        return;
    }
    tt_text_add(text, "the calling thread");
    TT_EACH (p, &program->placings)
        if (own && own->meanwhile && p - p->before <= own && own <= p + p->behind && p != own)
            tt_text_add(text, ", while step %zu waits", p->step + 1);
}

static void describe_step(const tutti_program *program, size_t number, tt_text *text)
{
    const tt_op *op = NULL;
    tt_text calls = {0};
    size_t count = 0;
    char shape[TT_SHAPE_TEXT_BYTES];
    EACH_OP_OF (k, program, number) {
        op = &program->ops.at[k];
        for (uint32_t o = 0; o < program->origins.count; o++)
            if (root_of(program, o) == op->origin) {
                tt_text_add(&calls, "    %s (%s)\n", program->origins.at[o].name,
                            tt_site_text(program->origins.at[o].site));
                count++;
            }
    }
    if (!op) {
        tt_text_add(text, "step %zu: a wait for earlier transfers\n", number + 1);
        return;
    }
    tt_text_add(text, "step %zu: %s", number + 1,
                tt_step_kind(&program->steps.at[number], op, count));
    if (op->kind == TT_OP_LINES)
        tt_text_add(text, " along axis %d", op->lines->axis);
    if (tt_op_stages(op))
        tt_text_add(text, " over %s", tt_view_shape_text(&tt_op_stage(op, 0)->shape, shape));
    tt_text_add(text, ", on ");
    describe_place(program, number, op, text);
    tt_text_add(text, "\n%s", tt_text_string(&calls));
    const tt_origin *origin = &program->origins.at[op->origin];
    if (op->kind != TT_OP_COLLECTIVE && origin->obstacle)
        tt_text_add(text, "    not fused with step %zu: %s\n",
                    program->slots.at[op_of(program, origin->neighbour)].step + 1,
                    origin->obstacle);
    text->status = text->status == TUTTI_OK ? calls.status : text->status;
    tt_text_free(&calls);
}

static void describe_whole(const tutti_program *program, tt_text *text)
{
    const tt_session *session = program->rec->session;
    int64_t bytes = 0;
    for (size_t h = 0; h < program->holds.count; h++) {
        bool counted = program->holds.at[h] == program->temp_memory;
        for (size_t earlier = 0; earlier < h && !counted; earlier++)
            counted = program->holds.at[earlier] == program->holds.at[h];
        bytes += counted ? 0 : tt_heap_find(session->heap, program->holds.at[h])->bytes;
    }
    tt_text_add(text, "program (%s): %lld calls in %zu steps, on the %s backend\n",
                tt_site_text(program->site), (long long)program->recorded_ops, program->steps.count,
                session->backend->about.backend_name);
    tt_text_add(text,
                "memory: %lld bytes of temporaries, and a hold on %lld bytes of other memory\n",
                (long long)program->temp_bytes, (long long)bytes);
    for (uint32_t o = 0; o < program->origins.count; o++)
        if (op_of(program, o) == SIZE_MAX)
            tt_text_add(text, "dropped, as nothing reads its result: %s (%s)\n",
                        program->origins.at[o].name, tt_site_text(program->origins.at[o].site));
}

/* Adds lines as a label, in which nothing of a name or a path can mean anything, and frees them. */
static void add_label(tt_text *text, tt_text *lines)
{
    tt_text_add(text, "label=\"");
    for (const char *c = tt_text_string(lines); *c; c++)
        if (*c == '\n')
            tt_text_add(text, "\\l");
        else if (*c == '&')
            tt_text_add(text, "&amp;");
        else
            tt_text_add(text, *c == '"' || *c == '\\' ? "\\%c" : "%c",
                        (unsigned char)*c < ' ' ? ' ' : *c);
    tt_text_add(text, "\"");
    text->status = text->status == TUTTI_OK ? lines->status : text->status;
    tt_text_free(lines);
}

/* An edge for each dependency that no path through other steps implies. */
static tutti_status add_edges(const tutti_program *program, tt_text *text)
{
    enum { UNRELATED, DIRECT, IMPLIED };
    const size_t steps = program->steps.count;
    char *needs = calloc(steps * steps + 1, 1);
    if (!needs)
        return tt_out_of_memory("a program's dependencies");
    for (size_t a = 0; a < program->ops.count; a++)
        for (size_t b = a + 1; b < program->ops.count; b++)
            if (tt_op_conflict(&program->ops.at[a], &program->ops.at[b]))
                needs[program->slots.at[b].step * steps + program->slots.at[a].step] = DIRECT;
    for (size_t later = 0; later < steps; later++)
        for (size_t earlier = later; earlier-- > 0;) {
            if (needs[later * steps + earlier] != DIRECT)
                continue;
            tt_text_add(text, "    step%zu -> step%zu;\n", earlier + 1, later + 1);
            for (size_t before = 0; before < earlier; before++)
                if (needs[earlier * steps + before] != UNRELATED)
                    needs[later * steps + before] = IMPLIED;
        }
    free(needs);
    return TUTTI_OK;
}

static tutti_status describe_graph(const tutti_program *program, tt_text *text)
{
    tt_text lines = {0};
    describe_whole(program, &lines);
    tt_text_add(text, "digraph program {\n    labelloc=t;\n    node [shape=box];\n    ");
    add_label(text, &lines);
    tt_text_add(text, ";\n");
    for (size_t step = 0; step < program->steps.count; step++) {
        describe_step(program, step, &lines);
        tt_text_add(text, "    step%zu [", step + 1);
        add_label(text, &lines);
        tt_text_add(text, "];\n");
    }
    TT_TRY(add_edges(program, text));
    tt_text_add(text, "}\n");
    return text->status;
}

static tutti_status describe_plainly(const tutti_program *program, tt_text *text)
{
    describe_whole(program, text);
    for (size_t step = 0; step < program->steps.count; step++)
        describe_step(program, step, text);
    return text->status;
}

tutti_status tutti_program_print(const tutti_program *program, tutti_format format, FILE *file)
{
    tt_text text = {0};
    TT_TRY(tt_program_check(program, __func__));
    TT_REQUIRE(file);
    if ((unsigned)format > TUTTI_FORMAT_GRAPHVIZ)
        return tt_fail(TUTTI_ERR_ARGUMENT, "%s: `format` is %d, which is not a tutti_format",
                       __func__, (int)format);
    tutti_status status =
        (format == TUTTI_FORMAT_TEXT ? describe_plainly : describe_graph)(program, &text);
    if (status == TUTTI_OK && (fputs(tt_text_string(&text), file) == EOF || fflush(file) != 0))
        status = tt_fail(TUTTI_ERR_SYSTEM, "%s: cannot write: %s", __func__, strerror(errno));
    tt_text_free(&text);
    return status;
}
