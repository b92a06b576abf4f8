/* Expressions, with C's operators and precedence. */
#include "ops/zip/parser.h"

#include <stdio.h>

bool tt_parser_check(tt_parser *parser, const tt_token *token)
{
    if (parser->chain->status != TUTTI_OK && !parser->located) {
        parser->located = true;
        tt_point_at(parser->text, token->start);
        parser->token = tt_token_at(""); /* which ends every loop */
    }
    return parser->chain->status == TUTTI_OK;
}

static tt_token take(tt_parser *parser)
{
    parser->previous = parser->token;
    parser->token = tt_token_after(&parser->previous);
    return parser->previous;
}

bool tt_parser_accept(tt_parser *parser, const char *text)
{
    const bool found = tt_token_is(&parser->token, text);
    if (found)
        (void)take(parser);
    return found;
}

void tt_parser_expect(tt_parser *parser, const char *text)
{
    if (!tt_parser_accept(parser, text))
        (void)tt_value_fail(parser->chain, "expected `%s`", text);
    (void)tt_parser_check(parser, &parser->token);
}

bool tt_parser_descend(tt_parser *parser)
{
    if (++parser->depth > TT_MAX_NESTING)
        (void)tt_value_fail(parser->chain, "it nests more than %d deep", TT_MAX_NESTING);
    return tt_parser_check(parser, &parser->token);
}

static tt_value negation(tt_chain *chain, tt_value value)
{
    return tt_value_apply(chain, TT_FN_eq, (tt_value[]){value, tt_value_integer(chain, 0)});
}

tt_ref tt_parser_guard(tt_parser *parser, tt_value condition, bool holds)
{
    tt_chain *chain = parser->chain;
    const tt_ref before = parser->guard;
    const tt_ref truth =
        (holds ? tt_value_truth(chain, condition) : negation(chain, condition)).part[0];
    parser->guard = before ? tt_chain_call(chain, TT_FN_bit_and, before, truth, 0) : truth;
    return before;
}

/* What to write for a function of another language, or "". */
static const char *instead_of(const tt_token *name)
{
    static const char *const hints[][2] = {{"int", "; convert with i32()"},
                                           {"long", "; convert with i64()"},
                                           {"float", "; convert with f32()"},
                                           {"double", "; convert with f64()"}};
    for (size_t k = 0; k < TT_COUNT_OF(hints); k++)
        if (tt_token_is(name, hints[k][0]))
            return hints[k][1];
    return "";
}

static tt_value call(tt_parser *parser, const tt_token *token)
{
    enum { MOST = 3 };
    tt_value arguments[MOST], result;
    tt_aggregate aggregate;
    char name[TT_NAME_BYTES];
    int count = 0;
    do {
        const tt_value argument = tt_parse_expression(parser);
        if (count++ < MOST)
            arguments[count - 1] = argument;
    } while (tt_parser_accept(parser, ","));
    tt_parser_expect(parser, ")");
    (void)snprintf(name, sizeof name, "%.*s", token->length, token->start);
    if (count == 1 && tt_find_aggregate(token, &aggregate))
        return tt_value_fail(parser->chain,
                             "a %s must be all that is assigned, as in `total = %s(x)`",
                             aggregate.scan ? "scan" : "reduction", name);
    if (!tt_value_call(parser->chain, name, arguments, count, &result))
        return tt_value_fail(parser->chain, "there is no function `%s`%s", name, instead_of(token));
    return result;
}

tutti_view tt_parser_table(tt_parser *parser, const tt_binding *binding, tt_value index,
                           tt_ref *place)
{
    tt_chain *chain = parser->chain;
    if (!binding || binding->arg->kind != TUTTI_ARG_VIEW) {
        (void)tt_value_fail(chain, "only a view can be indexed");
        return chain->shape;
    }
    const tutti_view table = tt_view_collapse(&binding->arg->view);
    if (table.axes > 1 || tt_type_in(table.type, TT_LOCATED_FAMILY))
        (void)tt_value_fail(chain, "a table must hold evenly spaced numbers");
    if (!tt_type_in(index.type, TT_INTEGERS))
        (void)tt_value_fail(chain, "an index must be an integer; convert it with i64()");
    *place = tt_chain_cast(chain, index.part[0], TUTTI_I64);
    return table;
}

/* How many of a table's elements are live, or none if all are. */
static tt_ref live_length(tt_chain *chain, const tutti_view *view)
{
    if (!view->live)
        return 0;
    const tutti_view count = tutti_view_array(view->live, TUTTI_I64, 1);
    const int64_t capacity = view->axis[0].extent;
    tt_ref live = tt_chain_load(chain, tt_chain_operand(chain, &count, TT_ELEMENTS), 0);
    live = tt_chain_call(chain, TT_FN_min, live, tt_chain_size(chain, capacity), 0);
    live = tt_chain_call(chain, TT_FN_max, live, tt_chain_integer(chain, TUTTI_I64, 0), 0);
    return tt_chain_call(chain, TT_FN_mul, live,
                         tt_chain_size(chain, tt_view_count(view) / tt_max(capacity, 1)), 0);
}

static tt_value look_up(tt_parser *parser, const tt_token *name)
{
    tt_chain *chain = parser->chain;
    const tt_value index = tt_parse_expression(parser);
    tt_parser_expect(parser, "]");
    tt_binding *binding = tt_parser_binding(parser, name);
    tt_ref place = 0;
    const tutti_view table = tt_parser_table(parser, binding, index, &place);
    if (!binding || chain->status != TUTTI_OK)
        return index;
    if (binding->reduced)
        return tt_value_fail(chain, "`%s` takes a reduction, which is ready only for the next zip",
                             binding->name);
    binding->read = true;
    const int operand = tt_chain_operand(chain, &table, TT_TABLE);
    const tt_ref length = live_length(chain, &binding->arg->view);
    tt_ref parts[2] = {0, 0};
    for (int part = 0; part < tt_parts_of(table.type); part++)
        parts[part] = tt_chain_node(chain, (tt_node){.code = TT_NODE_LOOKUP,
                                                     .type = (uint8_t)tt_types[table.type].value,
                                                     .part = (uint8_t)part,
                                                     .operand = (uint8_t)operand,
                                                     .arg = {place, parser->guard, length}});
    return tt_value_of(table.type, parts[0], parts[1]);
}

static tt_value operand(tt_parser *parser);

static tt_value signed_or_enclosed(tt_parser *parser, const tt_token *sign)
{
    tt_chain *chain = parser->chain;
    if (sign->start[0] == '*' && sign->start > parser->text && sign->start[-1] == '*')
        return tt_value_fail(chain, "there is no `**`; write x * x or pow(x, 2)");
    if (sign->length > 1 || !strchr("(+-~!", sign->start[0]))
        return tt_value_fail(chain, "expected a value");
    const tt_value value = sign->start[0] == '(' ? tt_parse_expression(parser) : operand(parser);
    switch (sign->start[0]) {
    case '(': tt_parser_expect(parser, ")"); return value;
    case '-': return tt_value_apply(chain, TT_FN_neg, &value);
    case '~': return tt_value_apply(chain, TT_FN_bit_not, &value);
    case '!': return negation(chain, value);
    default: return value;
    }
}

static tt_value operand_at(tt_parser *parser, const tt_token *token)
{
    tt_chain *chain = parser->chain;
    switch (token->kind) {
    case TT_TOKEN_INTEGER: return tt_value_integer(chain, token->integer);
    case TT_TOKEN_REAL: return tt_value_real(chain, token->real);
    case TT_TOKEN_SIGN: return signed_or_enclosed(parser, token);
    case TT_TOKEN_END: return tt_value_fail(chain, "expected a value");
    case TT_TOKEN_BAD:
        return tt_value_fail(chain,
                             "this is not a name, an operator or a number in range with no suffix");
    case TT_TOKEN_NAME: break;
    }
    if (tt_parser_accept(parser, "("))
        return call(parser, token);
    return tt_parser_accept(parser, "[") ? look_up(parser, token) : tt_parser_name(parser, token);
}

static tt_value operand(tt_parser *parser)
{
    tt_value value = {.type = TUTTI_I32};
    if (tt_parser_descend(parser)) {
        const tt_token token = take(parser);
        value = operand_at(parser, &token);
        (void)tt_parser_check(parser, &token);
    }
    parser->depth--;
    return value;
}

typedef struct {
    const char *sign;
    int precedence;
    tt_function function;
    bool swapped;
} binary_operator;

enum { OR_PRECEDENCE = 1, AND_PRECEDENCE };

static const binary_operator operators[] = {
    {"*", 10, TT_FN_mul, false},
    {"/", 10, TT_FN_div, false},
    {"%", 10, TT_FN_rem, false},
    {"+", 9, TT_FN_add, false},
    {"-", 9, TT_FN_sub, false},
    {"<<", 8, TT_FN_shift_left, false},
    {">>", 8, TT_FN_shift_right, false},
    {"<", 7, TT_FN_lt, false},
    {"<=", 7, TT_FN_le, false},
    {">", 7, TT_FN_lt, true},
    {">=", 7, TT_FN_le, true},
    {"==", 6, TT_FN_eq, false},
    {"!=", 6, TT_FN_ne, false},
    {"&", 5, TT_FN_bit_and, false},
    {"^", 4, TT_FN_bit_xor, false},
    {"|", 3, TT_FN_bit_or, false},
    {"&&", AND_PRECEDENCE, TT_FN_bit_and, false},
    {"||", OR_PRECEDENCE, TT_FN_bit_or, false},
};

static const binary_operator *operator_at(const tt_token *token)
{
    for (size_t k = 0; k < TT_COUNT_OF(operators) && token->kind == TT_TOKEN_SIGN; k++)
        if (tt_token_is(token, operators[k].sign))
            return &operators[k];
    return NULL;
}

/* Beside a wavenumber, `^` is surely meant as a power, and would give wrong numbers in silence. */
static void refuse_wavenumber(tt_parser *parser, const tt_token *name)
{
    if (tt_is_coordinate(name) && name->start[0] == 'k' && !tt_parser_local(parser, name) &&
        !tt_parser_binding(parser, name))
        (void)tt_value_fail(parser->chain, "`^` is exclusive or; write %.2s * %.2s or pow(%.2s, 2)",
                            name->start, name->start, name->start);
}

/* Both sides of && and || are computed, but a look-up is checked only where C would make it. */
static tt_value binary(tt_parser *parser, int least)
{
    tt_chain *chain = parser->chain;
    tt_value left = operand(parser);
    for (const binary_operator *op = operator_at(&parser->token); op && op->precedence >= least;
         op = operator_at(&parser->token)) {
        const tt_token before = parser->previous, sign = take(parser);
        if (op->function == TT_FN_bit_xor) {
            refuse_wavenumber(parser, &before);
            refuse_wavenumber(parser, &parser->token);
            (void)tt_parser_check(parser, &sign);
        }
        const bool logical = op->precedence <= AND_PRECEDENCE;
        const tt_ref guard = logical
                                 ? tt_parser_guard(parser, left, op->precedence == AND_PRECEDENCE)
                                 : parser->guard;
        tt_value right = binary(parser, op->precedence + 1);
        parser->guard = guard;
        if (logical) {
            left = tt_value_truth(chain, left);
            right = tt_value_truth(chain, right);
        }
        left = tt_value_apply(chain, op->function,
                              op->swapped ? (tt_value[]){right, left} : (tt_value[]){left, right});
        left.truth |= logical;
        (void)tt_parser_check(parser, &sign);
    }
    return left;
}

tt_value tt_parse_expression(tt_parser *parser)
{
    tt_value value = binary(parser, OR_PRECEDENCE), branch[2];
    const tt_token sign = parser->token;
    if (!tt_parser_accept(parser, "?"))
        return value;
    for (int side = 0; side < 2; side++) {
        const tt_ref guard = tt_parser_guard(parser, value, side == 0);
        branch[side] = tt_parser_descend(parser) ? tt_parse_expression(parser) : value;
        parser->depth--;
        parser->guard = guard;
        if (side == 0)
            tt_parser_expect(parser, ":");
    }
    value = tt_value_select(parser->chain, tt_value_truth(parser->chain, value).part[0], branch[0],
                            branch[1]);
    (void)tt_parser_check(parser, &sign);
    return value;
}
