/* Statements: assignments and conditions. */
#include "ops/zip/parser.h"

void tt_parser_store(tt_parser *parser, tt_binding *binding, tt_value value)
{
    tt_chain *chain = parser->chain;
    const tutti_view *view = &binding->arg->view;
    if (!tt_type_in(view->type, TT_NUMBERS))
        (void)tt_value_fail(chain, "`%s` is %s, which only a reduction can write", binding->name,
                            tt_types[view->type].name);
    else if (tt_view_count(view) == 1 && tt_view_count(&chain->shape) != 1)
        (void)tt_value_fail(
            chain,
            "`%s` has one element and the zip has more; assign it a reduction, such as sum()",
            binding->name);
    else
        value = tt_value_cast(chain, value, view->type);
    binding->written = true;
    tt_chain_store(chain, tt_parser_operand(parser, binding), value.part, parser->guard);
}

static void set_local(tt_parser *parser, const tt_token *name, tt_value value)
{
    tt_local *local = tt_parser_local(parser, name);
    if (local)
        local->value = parser->guard
                           ? tt_value_select(parser->chain, parser->guard, value, local->value)
                           : value;
    else if (parser->locals == TT_MAX_LOCALS)
        (void)tt_value_fail(parser->chain, "it has more than %d locals", TT_MAX_LOCALS);
    else
        parser->local[parser->locals++] = (tt_local){*name, value, false};
}

/* A local that nothing reads is most likely a misspelt output. */
static void end_scope(tt_parser *parser, int locals)
{
    for (int l = locals; l < parser->locals; l++) {
        const tt_token *name = &parser->local[l].name;
        if (!parser->local[l].used)
            (void)tt_value_fail(parser->chain, "`%.*s` is not an argument, and nothing reads it",
                                (int)tt_min(name->length, TT_NAME_BYTES), name->start);
        (void)tt_parser_check(parser, name);
    }
    parser->locals = locals;
}

static tt_value assigned_value(tt_parser *parser, const tt_token *name, const tt_token *sign)
{
    static const char signs[] = "+-*/";
    static const tt_function functions[] = {TT_FN_add, TT_FN_sub, TT_FN_mul, TT_FN_div};
    if (sign->length == 1)
        return tt_parse_expression(parser);
    const tt_value old = tt_parser_name(parser, name);
    (void)tt_parser_check(parser, name);
    const tt_value change = tt_parse_expression(parser);
    return tt_value_apply(parser->chain, functions[strchr(signs, sign->start[0]) - signs],
                          (tt_value[]){old, change});
}

static void assignment(tt_parser *parser)
{
    tt_chain *chain = parser->chain;
    const tt_token name = parser->token;
    tt_binding *binding = tt_parser_binding(parser, &name);
    if (name.kind != TT_TOKEN_NAME)
        (void)tt_value_fail(chain, "expected a statement, such as `y = 2 * x`");
    else if (binding && binding->arg->kind == TUTTI_ARG_PARAM)
        (void)tt_value_fail(chain, "`%s` is a parameter, which cannot be assigned", binding->name);
    if (!tt_parser_check(parser, &name))
        return;
    parser->token = tt_token_after(&name);
    const bool binned = tt_parser_accept(parser, "[");
    const tt_value bin = binned ? tt_parse_expression(parser) : (tt_value){0};
    if (binned)
        tt_parser_expect(parser, "]");

    const tt_token sign = parser->token;
    if (!tt_token_is(&sign, "=") &&
        !(sign.length == 2 && strchr("+-*/", sign.start[0]) && sign.start[1] == '='))
        (void)tt_value_fail(chain, "expected `=`");
    if (!tt_parser_check(parser, &sign))
        return;
    parser->token = tt_token_after(&sign);
    if (sign.length == 1 && tt_parse_aggregate(parser, &name, binned ? &bin : NULL)) {
        /* It has been assigned. */
    } else if (binned) {
        (void)tt_value_fail(chain, "bins take only a sum, as in `counts[bin] = sum(1)`");
    } else if (binding) {
        tt_parser_store(parser, binding, assigned_value(parser, &name, &sign));
    } else {
        set_local(parser, &name, assigned_value(parser, &name, &sign));
    }
    (void)tt_parser_check(parser, &name);
}

static void statement(tt_parser *parser);

static void branch(tt_parser *parser, tt_value condition, bool holds)
{
    const tt_ref guard = tt_parser_guard(parser, condition, holds);
    const int locals = parser->locals;
    statement(parser);
    end_scope(parser, locals);
    parser->guard = guard;
}

static void statement(tt_parser *parser)
{
    if (!tt_parser_descend(parser) || tt_parser_accept(parser, ";")) {
        /* Nothing to do. */
    } else if (tt_parser_accept(parser, "if")) {
        tt_parser_expect(parser, "(");
        const tt_value condition = tt_parse_expression(parser);
        tt_parser_expect(parser, ")");
        branch(parser, condition, true);
        if (tt_parser_accept(parser, "else"))
            branch(parser, condition, false);
    } else if (tt_parser_accept(parser, "{")) {
        while (parser->token.kind != TT_TOKEN_END && !tt_token_is(&parser->token, "}"))
            statement(parser);
        tt_parser_expect(parser, "}");
    } else {
        assignment(parser);
        if (parser->token.kind != TT_TOKEN_END && !tt_token_is(&parser->token, "}"))
            tt_parser_expect(parser, ";");
    }
    parser->depth--;
}

void tt_parse_statements(tt_parser *parser)
{
    parser->token = tt_token_at(parser->text);
    do
        statement(parser);
    while (parser->token.kind != TT_TOKEN_END);
    end_scope(parser, 0);
}

void tt_parse_formula(tt_parser *parser, tt_binding *target)
{
    const tt_token first = parser->token = tt_token_at(parser->text);
    const tt_value value = tt_parse_expression(parser);
    if (parser->token.kind != TT_TOKEN_END)
        (void)tt_value_fail(parser->chain, "expected the end of the expression");
    (void)tt_parser_check(parser, &parser->token);
    tt_parser_store(parser, target, value);
    (void)tt_parser_check(parser, &first);
}
