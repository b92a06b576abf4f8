/* The statements that take in all elements: reductions, binned sums and scans. */
#include "ops/zip/parser.h"

bool tt_find_aggregate(const tt_token *name, tt_aggregate *aggregate)
{
    static const char *const names[TT_FOLD_KINDS] = {[TT_FOLD_SUM] = "sum",
                                                     [TT_FOLD_PROD] = "prod",
                                                     [TT_FOLD_MIN] = "min",
                                                     [TT_FOLD_MAX] = "max",
                                                     [TT_FOLD_ARGMIN] = "argmin",
                                                     [TT_FOLD_ARGMAX] = "argmax",
                                                     [TT_FOLD_EXACT_SUM] = "exact_sum"};
    tt_token rest = *name;
    aggregate->exclusive = strncmp(name->start, "exscan_", strlen("exscan_")) == 0;
    aggregate->scan = aggregate->exclusive || strncmp(name->start, "scan_", strlen("scan_")) == 0;
    const int skipped = aggregate->scan ? (int)strcspn(name->start, "_") + 1 : 0;
    rest.start += skipped;
    rest.length -= skipped;
    for (tt_fold_kind fold = 0; fold < (skipped ? TT_FOLD_ARGMIN : TT_FOLD_KINDS); fold++)
        if (names[fold] && tt_token_is(&rest, names[fold])) {
            aggregate->fold = fold;
            return true;
        }
    return false;
}

bool tt_counts_elements(const tt_token *name)
{
    tt_aggregate how;
    return tt_find_aggregate(name, &how) && !how.scan &&
           (how.fold < TT_FOLD_MIN || how.fold > TT_FOLD_ARGMAX);
}

static bool ends_statement(const tt_token *token)
{
    return token->kind == TT_TOKEN_END || tt_token_is(token, ";") || tt_token_is(token, "}");
}

/* Whether the rest of the statement is an aggregate's name with one argument. */
static bool is_aggregate(const tt_parser *parser, tt_aggregate *aggregate)
{
    tt_token token = tt_token_after(&parser->token);
    if (!tt_token_is(&token, "(") || !tt_find_aggregate(&parser->token, aggregate))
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

static int result_operand(tt_parser *parser, tt_binding *binding, const tutti_view *view,
                          tt_role role)
{
    tt_chain *chain = parser->chain;
    const int operand = tt_chain_operand(chain, view, role);
    if (view->live)
        (void)tt_value_fail(chain, "`%s` takes a reduction, so it cannot have a live count",
                            binding->name);
    if (chain->status == TUTTI_OK && tt_operand_written(&chain->operands.at[operand]) &&
        tt_view_count(view) > 0)
        (void)tt_value_fail(chain, "`%s` is also the result of another reduction", binding->name);
    binding->written = binding->reduced = true;
    return operand;
}

static void reduce(tt_parser *parser, tt_binding *binding, tt_fold_kind fold, tt_value value)
{
    tt_chain *chain = parser->chain;
    const tutti_view *view = &binding->arg->view;
    if (tt_view_count(view) != 1)
        (void)tt_value_fail(chain, "`%s` takes a reduction, so it must have one element",
                            binding->name);
    const bool picks = fold == TT_FOLD_ARGMIN || fold == TT_FOLD_ARGMAX;
    if (picks && tt_size_of(tt_part_type(view->type, 1)) == 4 &&
        tt_view_global_count(&chain->shape) > INT32_MAX)
        (void)tt_value_fail(chain, "`%s` has a 32-bit index, and the zip has more elements",
                            binding->name);
    const tt_value addend = prepare_addend(chain, &fold, value, view->type);
    tt_chain_reduce(chain, result_operand(parser, binding, view, TT_RESULT), fold, addend.part,
                    parser->guard);
}

/* The real or the imaginary parts of a view, or all of a real one. */
static tutti_view part_of(tutti_view view, int part)
{
    view.data = tt_advance(view.data, part * tt_size_of(view.type) / 2);
    view.type = tt_part_type(view.type, part);
    return view;
}

static void sum_into_bins(tt_parser *parser, tt_binding *binding, tt_fold_kind fold, tt_value value,
                          tt_value bin)
{
    tt_chain *chain = parser->chain;
    tt_ref place = 0;
    const tutti_view table = tt_parser_table(parser, binding, bin, &place);
    if (fold != TT_FOLD_SUM && fold != TT_FOLD_EXACT_SUM)
        (void)tt_value_fail(chain, "bins take only sum and exact_sum");
    /* On the GPU, more could overflow the limbs of a bin. */
    if (!tt_type_in(value.type, TT_INTEGERS) && tt_view_count(&chain->shape) > INT32_MAX)
        (void)tt_value_fail(chain, "bins take fewer than 2^31 floating-point values at a time");
    tt_fold_kind whole = fold;
    value = prepare_addend(chain, &whole, value, table.type);
    for (int part = 0; part < tt_parts_of(table.type); part++) {
        const tutti_view bins = part_of(table, part);
        tt_chain_bin(chain, result_operand(parser, binding, &bins, TT_BINS), fold, value.part[part],
                     place, parser->guard);
    }
}

static void scan(tt_parser *parser, tt_binding *binding, tt_aggregate how, tt_value value)
{
    tt_chain *chain = parser->chain;
    const tutti_view *view = &binding->arg->view;
    if (parser->guard)
        (void)tt_value_fail(chain, "a scan cannot be under `if`; choose its terms with `?:`");
    if (tt_type_in(view->type, TT_COMPLEX_FAMILY) && how.fold != TT_FOLD_SUM)
        (void)tt_value_fail(chain, "of the scans, only sums take complex numbers");
    if (parser->scans + tt_parts_of(view->type) > TT_MAX_SCANS)
        (void)tt_value_fail(chain, "it has more than %d scans", TT_MAX_SCANS);
    tt_parser_store(parser, binding, value);
    binding->scanned = true;
    for (int part = 0; part < tt_parts_of(view->type) && chain->status == TUTTI_OK; part++)
        parser->scan[parser->scans++] =
            (tt_prefix){part_of(*view, part), part_of(*view, part), how.fold, how.exclusive};
}

bool tt_parse_aggregate(tt_parser *parser, const tt_token *name, const tt_value *bin)
{
    tt_chain *chain = parser->chain;
    tt_binding *binding = tt_parser_binding(parser, name);
    tt_aggregate how;
    if (!is_aggregate(parser, &how) || (bin && how.scan))
        return false;
    const char *what = how.scan ? "scan" : "reduction";
    if (!binding) {
        (void)tt_value_fail(chain, "`%.*s` takes a %s, so it must be one of the zip's views",
                            (int)tt_min(name->length, TT_NAME_BYTES), name->start, what);
        return true;
    }
    parser->token = tt_token_after(&parser->token);
    tt_parser_expect(parser, "(");
    const tt_value value = tt_parse_expression(parser);
    tt_parser_expect(parser, ")");
    const tutti_type type = binding->arg->view.type;
    if (binding->written)
        (void)tt_value_fail(chain, "`%s` takes a %s, so it can be assigned only once",
                            binding->name, what);
    if (!tt_type_in(type, result_families(how.fold, value)) || tt_size_of(type) < 4)
        (void)tt_value_fail(chain, "`%s` is %s, which cannot take this %s of %s values%s",
                            binding->name, tt_types[type].name, what, tt_types[value.type].name,
                            tt_type_in(value.type, TT_COMPLEX_FAMILY) ? "; use real() or norm()"
                                                                      : "");
    if (how.scan)
        scan(parser, binding, how, value);
    else if (bin)
        sum_into_bins(parser, binding, how.fold, value, *bin);
    else
        reduce(parser, binding, how.fold, value);
    return true;
}
