/* Binds a zip's arguments, finds its shape, and checks what it does to memory. */
#include "ops/check.h"
#include "ops/zip/parser.h"

#include <stdio.h>

tutti_arg tutti_arg_view(const char *name, tutti_view view)
{
    return (tutti_arg){.name = name, .kind = TUTTI_ARG_VIEW, .view = view};
}

tutti_arg tutti_arg_param(const char *name, tutti_type type, const void *value)
{
    tutti_arg arg = {.name = name, .kind = TUTTI_ARG_PARAM, .view.type = type};
    if (!tt_type_valid(type) || !tt_type_in(type, TT_NUMBERS))
        arg.view.fault = "a parameter's type must be that of a number";
    else if (!value)
        arg.view.fault = "its value is NULL";
    else
        memcpy(arg.value, value, (size_t)tt_size_of(type));
    return arg;
}

static tutti_status bind(tt_parser *parser, const tutti_arg *arg)
{
    const size_t length = arg->name ? strnlen(arg->name, TT_NAME_BYTES) : 0;
    if (length == 0 || length == TT_NAME_BYTES)
        return tt_fail(TUTTI_ERR_ARGUMENT, "an argument's name must have 1 to %d characters",
                       TT_NAME_BYTES - 1);
    const tt_token name = tt_token_at(arg->name);
    if (name.kind != TT_TOKEN_NAME || (size_t)name.length != length)
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "`%s` is not a name; give one with tutti_arg_view or tutti_arg_param",
                       arg->name);
    if (tt_parser_binding(parser, &name))
        return tt_fail(TUTTI_ERR_ARGUMENT, "two arguments are called `%s`", arg->name);
    if (parser->bindings == TT_MAX_ARGUMENTS)
        return tt_fail(TUTTI_ERR_ARGUMENT, "it has more than %d arguments", TT_MAX_ARGUMENTS);

    tt_footprint footprint;
    const char *fault =
        arg->kind == TUTTI_ARG_VIEW ? tt_view_measure(&arg->view, &footprint) : arg->view.fault;
    if (!fault && arg->kind != TUTTI_ARG_VIEW &&
        (arg->kind != TUTTI_ARG_PARAM || !tt_type_valid(arg->view.type) ||
         !tt_type_in(arg->view.type, TT_NUMBERS)))
        fault = "it must come from a tutti_arg_* function";
    if (fault)
        return tt_fail(TUTTI_ERR_ARGUMENT, "`%s` is unusable: %s", arg->name, fault);
    tt_binding *binding = &parser->binding[parser->bindings++];
    *binding = (tt_binding){.arg = arg};
    memcpy(binding->name, arg->name, length);
    return TUTTI_OK;
}

/* The zip runs over the first view that the text uses element by element and that is not a lone
 * scalar. With only coordinates to go by, an argument that the text does not mention will do. */
static tutti_view find_shape(tt_parser *parser)
{
    bool coordinates = false;
    for (tt_token token = tt_token_at(parser->text), next; token.kind != TT_TOKEN_END;
         token = next) {
        next = tt_token_after(&token);
        int member = 0;
        tt_binding *binding =
            token.kind == TT_TOKEN_NAME ? tt_parser_binding(parser, &token) : NULL;
        if (!binding && token.kind == TT_TOKEN_NAME)
            binding = tt_parser_located(parser, &token, &member);
        if (binding && !tt_token_is(&next, "("))
            *(tt_token_is(&next, "[") ? &binding->indexed : &binding->mentioned) = true;
        coordinates |= !binding && tt_is_coordinate(&token);
    }
    tutti_view shape = tutti_view_array(NULL, TUTTI_U8, 1);
    int best = 0;
    for (const tt_binding *b = parser->binding; b < parser->binding + parser->bindings; b++) {
        const tutti_view *view = &b->arg->view;
        if (b->arg->kind != TUTTI_ARG_VIEW || (!b->mentioned && (b->indexed || !coordinates)))
            continue;
        const int merit = tt_view_count(view) != 1 && b->mentioned ? 4 + TUTTI_MAX_AXES
                          : tt_view_global_count(view) != 1 ? 1 + TUTTI_MAX_AXES + b->mentioned
                                                            : view->axes;
        if (merit > best) {
            best = merit;
            shape = *view;
        }
    }
    return shape;
}

/* An output may be read, or written twice, only element for element. A reduction's result is
 * written last, so the zip may read anything under it. */
static tutti_status check_pair(const tt_binding *output, const tt_binding *other)
{
    const tutti_view *a = &output->arg->view, *b = &other->arg->view;
    if (output->reduced && !other->written)
        return TUTTI_OK;
    if (other != output)
        TT_TRY(tt_check_apart(a, output->name, b, other->name));
    if ((other->indexed || output->reduced != other->reduced) &&
        !(output->reduced && other == output) && tt_view_overlap(a, b))
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "`%s` is written, so `%s` cannot use its memory as a table or a result",
                       output->name, other->name);
    return TUTTI_OK;
}

static bool is_used_view(const tt_binding *binding)
{
    return binding->arg->kind == TUTTI_ARG_VIEW && (binding->read || binding->written);
}

static tutti_status check_memory(const tutti_recorder *rec, const tt_parser *parser)
{
    const tt_binding *end = parser->binding + parser->bindings;
    for (const tt_binding *b = parser->binding; b < end; b++) {
        tt_buffer buffer;
        if (is_used_view(b))
            TT_TRY(tt_check_view(rec, &b->arg->view, b->name,
                                 (b->read ? TT_READ : 0) | (b->written ? TT_WRITTEN : 0), &buffer));
        for (const tt_binding *other = parser->binding; b->written && other < end; other++)
            if (is_used_view(other))
                TT_TRY(check_pair(b, other));
    }
    return TUTTI_OK;
}

static tutti_status describe(tutti_recorder *rec, const char *site, const char *text,
                             const tutti_arg *args, size_t count)
{
    tt_parser parser;
    if (!text || (!args && count))
        return tt_fail(TUTTI_ERR_ARGUMENT, "`%s` is NULL", text ? "args" : "text");
    if (strnlen(text, TT_MAX_ZIP_TEXT + 1) > TT_MAX_ZIP_TEXT)
        return tt_fail(TUTTI_ERR_ARGUMENT, "the text is longer than %d bytes", TT_MAX_ZIP_TEXT);
    memset(&parser, 0, offsetof(tt_parser, binding));
    parser.chain = &rec->chain;
    parser.text = text;
    for (size_t k = 0; k < count; k++)
        TT_TRY(bind(&parser, &args[k]));

    const tutti_view shape = find_shape(&parser);
    tt_chain_start(&rec->chain, &shape);
    tt_parse_statements(&parser);
    TT_TRY(tt_chain_finish(&rec->chain));
    TT_TRY(check_memory(rec, &parser));
    TT_EACH (operand, &rec->chain.operands)
        operand->site = operand->role == TT_TABLE ? site : NULL;
    for (const tt_binding *b = parser.binding;
         rec->recording && b < parser.binding + parser.bindings; b++) {
        tt_scalar parameter = {.type = b->arg->view.type};
        memcpy(parameter.name, b->name, sizeof b->name);
        if (b->arg->kind == TUTTI_ARG_PARAM)
            TT_TRY(tt_push(&rec->open.parameters, parameter));
    }
    return TUTTI_OK;
}

tutti_status tutti_zip_args(tutti_recorder *rec, const char *text, const tutti_arg *args,
                            size_t count)
{
    TT_REQUIRE(rec);
    tt_op op = {.kind = TT_OP_CHAIN, .site = tt_take_site(rec), .chain = &rec->chain};
    return tt_submit(rec, "zip", &op, describe(rec, op.site, text, args, count));
}
