/* Statements: assignments, reductions and conditions. */
#include "ops/zip/parser.h"

bool tt_find_fold(const tt_token *name, tt_fold_kind *fold)
{
    static const char *const names[TT_FOLD_KINDS] = {[TT_FOLD_SUM] = "sum",
                                                     [TT_FOLD_PROD] = "prod",
                                                     [TT_FOLD_MIN] = "min",
                                                     [TT_FOLD_MAX] = "max",
                                                     [TT_FOLD_ARGMIN] = "argmin",
                                                     [TT_FOLD_ARGMAX] = "argmax",
                                                     [TT_FOLD_EXACT_SUM] = "exact_sum"};
    for (*fold = 0; *fold < TT_FOLD_KINDS; ++*fold)
        if (names[*fold] && tt_token_is(name, names[*fold]))
            return true;
    return false;
}

static bool ends_statement(const tt_token *token)
{
    return token->kind == TT_TOKEN_END || tt_token_is(token, ";") || tt_token_is(token, "}");
}

/* Whether the rest of the statement is a reduction's name with one argument. */
static bool is_reduction(const tt_parser *parser, tt_fold_kind *fold)
{
    tt_token token = tt_token_after(&parser->token);
    if (!tt_token_is(&token, "(") || !tt_find_fold(&parser->token, fold))
        return false;
    for (int depth = 1; depth > 0;) {
        token = tt_token_after(&token);
        if (ends_statement(&token))
            return true; /* and parsing it will say what is missing */
        if (depth == 1 && tt_token_is(&token, ","))
            return false;
        depth += tt_token_is(&token, "(") - tt_token_is(&token, ")");
    }
    token = tt_token_after(&token);
    return ends_statement(&token);
}

/* The families of types that can take a reduction of a value. */
static unsigned result_families(tt_fold_kind fold, tt_value value)
{
    if (fold == TT_FOLD_EXACT_SUM)
        return TT_REAL_FAMILY | TT_EXACT_FAMILY;
    if (fold == TT_FOLD_ARGMIN || fold == TT_FOLD_ARGMAX)
        return TT_INTEGERS | TT_LOCATED_FAMILY;
    if (tt_value_is_complex(value))
        return TT_COMPLEX_FAMILY;
    return tt_type_in(value.type, TT_INTEGERS) ? TT_INTEGERS | TT_REAL_FAMILY : TT_REAL_FAMILY;
}

/* Brings a value into the form that its reduction works on. */
static tt_value prepare_addend(tt_chain *chain, tt_fold_kind *fold, tt_value value,
                               tutti_type result)
{
    if (tt_value_is_complex(value) && *fold != TT_FOLD_SUM && *fold != TT_FOLD_PROD)
        return tt_value_fail(chain, "only sum and prod take complex numbers");
    if (tt_value_is_complex(value))
        *fold = *fold == TT_FOLD_SUM ? TT_FOLD_COMPLEX_SUM : TT_FOLD_COMPLEX_PROD;
    if (*fold == TT_FOLD_EXACT_SUM && tt_type_in(value.type, TT_INTEGERS))
        return tt_value_fail(chain,
                             "exact_sum takes f32 or f64; a sum of integers is exact already");
    if (tt_type_in(result, TT_LOCATED_FAMILY))
        value = tt_value_cast(chain, value, tt_part_type(result, 0));
    if (*fold == TT_FOLD_ARGMIN || *fold == TT_FOLD_ARGMAX)
        value.part[1] = tt_chain_global_index(chain, &chain->shape);
    return value;
}

static void reduce(tt_parser *parser, tt_binding *binding, tt_fold_kind fold)
{
    tt_chain *chain = parser->chain;
    parser->token = tt_token_after(&parser->token);
    tt_parser_expect(parser, "(");
    const tt_value value = tt_parse_expression(parser);
    tt_parser_expect(parser, ")");
    const tutti_view *view = &binding->arg->view;
    if (tt_view_count(view) != 1)
        (void)tt_value_fail(chain, "`%s` takes a reduction, so it must have one element",
                            binding->name);
    if (binding->written)
        (void)tt_value_fail(chain, "`%s` takes a reduction, so it can be assigned only once",
                            binding->name);
    if (!tt_type_in(view->type, result_families(fold, value)) || tt_size_of(view->type) < 4)
        (void)tt_value_fail(chain, "`%s` is %s, which cannot take this reduction of %s values",
                            binding->name, tt_types[view->type].name, tt_types[value.type].name);
    const bool picks = fold == TT_FOLD_ARGMIN || fold == TT_FOLD_ARGMAX;
    if (picks && tt_size_of(tt_part_type(view->type, 1)) == 4 &&
        tt_view_global_count(&chain->shape) > INT32_MAX)
        (void)tt_value_fail(chain, "`%s` has a 32-bit index, and the zip has more elements",
                            binding->name);
    const tt_value addend = prepare_addend(chain, &fold, value, view->type);
    const int operand = tt_chain_operand(chain, view, TT_RESULT);
    if (chain->status == TUTTI_OK && tt_operand_written(&chain->operands.at[operand]))
        (void)tt_value_fail(chain, "`%s` is also the result of another reduction", binding->name);
    binding->written = binding->reduced = true;
    tt_chain_reduce(chain, operand, fold, addend.part, parser->guard);
}

static void store(tt_parser *parser, tt_binding *binding, tt_value value)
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
    const tt_token name = parser->token, sign = tt_token_after(&name);
    tt_binding *binding = tt_parser_binding(parser, &name);
    tt_fold_kind fold = TT_FOLD_SUM;
    if (name.kind != TT_TOKEN_NAME)
        (void)tt_value_fail(chain, "expected a statement, such as `y = 2 * x`");
    else if (binding && binding->arg->kind == TUTTI_ARG_PARAM)
        (void)tt_value_fail(chain, "`%s` is a parameter, which cannot be assigned", binding->name);
    if (!tt_parser_check(parser, &name))
        return;
    if (!tt_token_is(&sign, "=") &&
        !(sign.length == 2 && strchr("+-*/", sign.start[0]) && sign.start[1] == '='))
        (void)tt_value_fail(chain, "expected `=`");
    if (!tt_parser_check(parser, &sign))
        return;

    parser->token = tt_token_after(&sign);
    if (sign.length > 1 || !is_reduction(parser, &fold)) {
        const tt_value value = assigned_value(parser, &name, &sign);
        if (binding)
            store(parser, binding, value);
        else
            set_local(parser, &name, value);
    } else if (binding) {
        reduce(parser, binding, fold);
    } else {
        (void)tt_value_fail(chain, "`%.*s` takes a reduction, so it must be one of the zip's views",
                            (int)tt_min(name.length, TT_NAME_BYTES), name.start);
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
