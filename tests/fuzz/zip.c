/* A libFuzzer target. Its input is a zip's text, less the first byte, which picks the arguments'
 * shape and whether the text is statements or an FFT callback's expression. Everything up to the
 * finished chain is the library's own code; only the recorder and the backend are stand-ins. */
#include "ops/zip/zip.h"

#include "ops/recall.h"
#include "tutti/zip.h"

#include <assert.h>
#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { COUNT = 24, VIEWS = 64 };

static tt_location locate(tt_backend *backend, const void *address)
{
    (void)backend, (void)address;
    return (tt_location){0};
}

/* Backends run a chain's nodes in order, and index its tables without a check. */
static void check_chain(const tt_chain *chain)
{
    for (size_t n = 1; n < chain->nodes.count; n++)
        for (size_t k = 0; k < TT_COUNT_OF(chain->nodes.at[n].arg); k++)
            assert((size_t)chain->nodes.at[n].arg[k] < n);
    TT_EACH (operand, &chain->operands)
        assert((size_t)operand->value[0] < chain->nodes.count &&
               (size_t)operand->value[1] < chain->nodes.count);
}

tutti_status tt_submit_all(tutti_recorder *rec, const char *name, tt_op *ops, size_t count,
                           tutti_status status)
{
    (void)rec, (void)name, (void)ops, (void)count;
    return status;
}

/* Nothing is remembered, so every text is parsed. */
tt_memo *tt_recall(tutti_recorder *rec, tt_key *key)
{
    (void)rec, (void)key;
    return NULL;
}

tutti_status tt_memo_submit(tutti_recorder *rec, tt_memo *memo)
{
    (void)rec, (void)memo;
    abort();
}

tutti_status tt_submit_and_remember(tutti_recorder *rec, const char *name, const tt_key *key,
                                    tt_op *ops, size_t count, tutti_status status)
{
    (void)key;
    return tt_submit_all(rec, name, ops, count, status);
}

static tutti_view fresh(size_t *used, tutti_type type, int64_t count)
{
    static _Alignas(64) char memory[VIEWS][1 << 14];
    return tutti_view_array(memory[(*used)++], type, count);
}

static tutti_view shaped(tutti_view view, int shape, tutti_view live)
{
    switch (shape) {
    case 0: return view;
    case 1: return tutti_view_reshape(view, 4, (int64_t[]){2, 3, 1, 4});
    case 2: return tutti_view_transpose(tutti_view_reshape(view, 2, (int64_t[]){6, 4}), 0, 1);
    case 3:
        return tutti_view_place(view, 0, (tutti_range){INT64_C(1) << 40, COUNT, INT64_C(1) << 41});
    case 4: return tutti_view_live(view, live);
    case 5: return tutti_view_slice(view, 0, 0, 0);
    case 6: return tutti_view_slice(view, 0, 0, 1);
    default: return tutti_view_reverse(view, 0);
    }
}

/* For each type, such as f32: an array `af32`, a scalar `sf32` and a parameter `pf32`. */
static tutti_status parse(tutti_recorder *rec, int shape, bool formula, const char *text)
{
    static char names[TUTTI_TYPE_COUNT][3][16];
    static const double value[2] = {1.5, -2};
    tutti_arg args[3 * TUTTI_TYPE_COUNT + 4];
    size_t used = 0, count = 0;
    const tutti_view live = fresh(&used, TUTTI_I64, 1);
    for (tutti_type type = 0; type < TUTTI_TYPE_COUNT; type++) {
        for (int k = 0; k < 3 && !*names[type][k]; k++)
            (void)snprintf(names[type][k], sizeof **names, "%c%s", "asp"[k], tutti_type_name(type));
        args[count++] =
            tutti_arg_view(names[type][0], shaped(fresh(&used, type, COUNT), shape, live));
        args[count++] = tutti_arg_view(names[type][1], fresh(&used, type, 1));
        if (tt_type_in(type, TT_NUMBERS))
            args[count++] = tutti_arg_param(names[type][2], type, value);
    }
    const tutti_view x = shaped(fresh(&used, TUTTI_C64, COUNT), shape, live);
    const tutti_view y = shaped(fresh(&used, TUTTI_F32, COUNT), shape, live);
    const tutti_arg members[] = {TUTTI_VIEW(x), TUTTI_VIEW(y)};
    args[count++] = tutti_arg_bundle("b", members, TT_COUNT_OF(members));
    args[count++] = tutti_arg_view("table", fresh(&used, TUTTI_F64, 5));
    args[count++] = TUTTI_VIEW(live);
    return formula ? tt_zip_formula(rec, "fuzz", text, args, count, &x, &x)
                   : tutti_zip_args(rec, text, args, count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const tt_backend_ops ops = {.locate = locate};
    static tt_backend backend = {.ops = &ops};
    static tt_heap heap;
    static tt_session session = {.backend = &backend, .heap = &heap};
    tutti_recorder rec = {.session = &session};
    /* A copy of just the text's length, so that a read past its end is seen. */
    char *text = size ? strndup((const char *)data + 1, size - 1) : NULL;
    if (!text)
        return 0;
    tt_set_message("%s", "");
    const tutti_status status = parse(&rec, *data & 7, *data & 8, text);
    if (status == TUTTI_OK)
        check_chain(&rec.chain);
    else
        assert((status == TUTTI_ERR_ARGUMENT || status == TUTTI_ERR_UNSUPPORTED) &&
               *tutti_last_error());
    tt_chain_free(&rec.chain);
    free(text);
    return 0;
}
