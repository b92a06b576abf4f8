/* Binds a zip's arguments, finds its shape, and checks what it does to memory. */
#include "ops/zip/zip.h"

#include "ops/arguments.h"
#include "ops/check.h"
#include "ops/recall.h"
#include "ops/zip/parser.h"

static tutti_status bind(tt_parser *parser, const char *bundle, const tutti_arg *arg);

static tutti_status bind_members(tt_parser *parser, const char *name, const tutti_arg *bundle)
{
    const tt_binding *first = NULL, *next = parser->binding + parser->bindings;
    char shapes[2][TT_SHAPE_TEXT_BYTES];
    for (size_t k = 0; k < bundle->count; k++)
        TT_TRY(bind(parser, name, &bundle->members[k]));
    for (; next < parser->binding + parser->bindings; next++) {
        if (next->arg->kind != TUTTI_ARG_VIEW)
            continue;
        first = first ? first : next;
        if (!tt_view_same_shape(&first->arg->view, &next->arg->view))
            return tt_fail(TUTTI_ERR_ARGUMENT,
                           "`%s` has %s elements and `%s` has %s, so they cannot be zipped",
                           first->name, tt_view_shape_text(&first->arg->view, shapes[0]),
                           next->name, tt_view_shape_text(&next->arg->view, shapes[1]));
    }
    return TUTTI_OK;
}

/* Each level makes the name longer, which bounds how deep bundles nest. */
static tutti_status bind(tt_parser *parser, const char *bundle, const tutti_arg *arg)
{
    tt_binding binding = {.arg = arg};
    TT_TRY(tt_arg_check(arg));
    const size_t outer = bundle ? strlen(bundle) + 1 : 0, length = outer + strlen(arg->name);
    if (length >= TT_NAME_BYTES)
        return tt_fail(TUTTI_ERR_ARGUMENT, "`%s.%s` has more than %d characters", bundle, arg->name,
                       TT_NAME_BYTES - 1);
    if (bundle)
        *stpcpy(binding.name, bundle) = '.';
    memcpy(binding.name + outer, arg->name, length - outer);
    const tt_token name = tt_token_at(binding.name);
    if (name.kind != TT_TOKEN_NAME || (size_t)name.length != length)
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "`%s` is not a name; give one with tutti_arg_view or tutti_arg_param",
                       binding.name);
    if (arg->kind == TUTTI_ARG_BUNDLE)
        return bind_members(parser, binding.name, arg);
    if (tt_parser_binding(parser, &name))
        return tt_fail(TUTTI_ERR_ARGUMENT, "two arguments are called `%s`", binding.name);
    if (parser->bindings == TT_MAX_ARGUMENTS)
        return tt_fail(TUTTI_ERR_ARGUMENT, "it has more than %d arguments", TT_MAX_ARGUMENTS);
    parser->binding[parser->bindings++] = binding;
    return TUTTI_OK;
}

/* The zip runs over the first view that the text uses element by element and that is not a lone
 * scalar. With only coordinates to go by, an argument that the text does not mention will do. */
static tutti_view find_shape(tt_parser *parser)
{
    bool coordinates = false, reduces = false, reads = false;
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
        reads |= binding && binding->arg->kind == TUTTI_ARG_VIEW && !tt_token_is(&next, "=");
        coordinates |= !binding && tt_is_coordinate(&token);
        reduces |= tt_token_is(&next, "(") && tt_counts_elements(&token);
    }
    tutti_view shape = tutti_view_array(NULL, TUTTI_U8, 1);
    int best = 0;
    for (const tt_binding *b = parser->binding; b < parser->binding + parser->bindings; b++) {
        const tutti_view *view = &b->arg->view;
        if (b->arg->kind != TUTTI_ARG_VIEW || (!b->mentioned && b->indexed))
            continue;
        const int merit =
            (tt_view_count(view) != 1 || view->live) && b->mentioned ? 4 + TUTTI_MAX_AXES
            : tt_view_global_count(view) != 1 || view->live ? 1 + TUTTI_MAX_AXES + b->mentioned
                                                            : view->axes;
        if (merit > best && (b->mentioned || coordinates || (reduces && !reads))) {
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
    if (!output->reduced && other->indexed)
        TT_TRY(tt_check_spares_count(a, b->live));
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
            TT_TRY(tt_check_view(
                rec, &b->arg->view, b->name,
                (b->read ? TT_READ : 0) | (b->written ? TT_WRITTEN : 0) | TT_MAY_BE_LIVE, &buffer));
        for (const tt_binding *other = parser->binding; b->written && other < end; other++)
            if (is_used_view(other))
                TT_TRY(check_pair(b, other));
    }
    return TUTTI_OK;
}

/* Terms that are just another view's elements need no copy: the scan reads them where they lie.
 * Returns the store that is then not needed, or NULL. */
static tt_operand *spare_copy(const tt_chain *chain, tt_prefix *scan)
{
    tt_operand *source = NULL, *copy = NULL;
    TT_EACH (target, &chain->operands) {
        const tt_node *terms = &chain->nodes.at[target->value[0]];
        if (target->role == TT_ELEMENTS && terms->code == TT_NODE_LOAD &&
            target->view.type == scan->out.type && tt_view_same_place(&target->view, &scan->out)) {
            source = &chain->operands.at[terms->operand];
            copy = target;
        }
    }
    if (!source || source->view.type != scan->out.type)
        return NULL;
    TT_EACH (other, &chain->operands)
        if (tt_operand_written(other) && tt_view_overlap(&other->view, &source->view) &&
            !tt_view_same_place(&other->view, &scan->out))
            return NULL;
    scan->in = source->view;
    return copy;
}

static tutti_status list_scans(tt_parser *parser, tt_op *zip)
{
    tt_op *ops = zip + 1;
    tt_operand *spared[TT_MAX_SCANS];
    tt_chain *chain = parser->chain;
    const tt_operand *live = tt_chain_find(chain, TT_LIVE);
    /* The scans need the count after the chain has written its results. */
    TT_EACH (result, &chain->operands)
        if (live && tt_operand_written(result))
            TT_TRY(tt_check_spares_count(&result->view, live->view.data));
    for (int k = 0; k < parser->scans; k++) {
        ops[k] = (tt_op){.kind = TT_OP_PREFIX, .site = zip->site, .prefix = parser->scan[k]};
        ops[k].prefix.in.live = NULL;
        ops[k].prefix.out.live = live ? live->view.data : NULL;
        spared[k] = spare_copy(chain, &ops[k].prefix);
    }
    for (int k = 0; k < parser->scans; k++)
        if (spared[k])
            spared[k]->value[0] = 0;
    TT_TRY(tt_chain_finish(chain));
    zip->kind = chain->operands.count ? TT_OP_CHAIN : TT_OP_NONE;
    return TUTTI_OK;
}

static tutti_status start(tutti_recorder *rec, const char *text, const tutti_arg *args,
                          size_t count, tt_parser *parser)
{
    if (!text || (!args && count))
        return tt_fail(TUTTI_ERR_ARGUMENT, "`%s` is NULL", text ? "args" : "text");
    if (strnlen(text, TT_MAX_ZIP_TEXT + 1) > TT_MAX_ZIP_TEXT)
        return tt_fail(TUTTI_ERR_ARGUMENT, "the text is longer than %d bytes", TT_MAX_ZIP_TEXT);
    memset(parser, 0, offsetof(tt_parser, binding));
    parser->chain = &rec->chain;
    parser->text = text;
    for (size_t k = 0; k < count; k++)
        TT_TRY(bind(parser, NULL, &args[k]));
    return TUTTI_OK;
}

static tutti_status finish(tutti_recorder *rec, const char *site, const tt_parser *parser)
{
    TT_TRY(tt_check_chain(&rec->chain, site));
    TT_TRY(check_memory(rec, parser));
    for (const tt_binding *b = parser->binding; b < parser->binding + parser->bindings; b++)
        TT_TRY(tt_arg_declare(rec, b->arg, b->name));
    return TUTTI_OK;
}

tutti_status tt_zip_formula(tutti_recorder *rec, const char *site, const char *expression,
                            const tutti_arg *args, size_t count, const tutti_view *source,
                            const tutti_view *target)
{
    const tutti_arg own[] = {tutti_arg_view("x", *source),
                             tutti_arg_view("the_transform", *target)};
    tt_parser parser;
    TT_TRY(start(rec, expression, args, count, &parser));
    TT_TRY(bind(&parser, NULL, &own[0]));
    TT_TRY(bind(&parser, NULL, &own[1]));
    (void)find_shape(&parser); /* which notes the tables */
    tt_chain_start(&rec->chain, source);
    tt_parse_formula(&parser, &parser.binding[parser.bindings - 1]);
    if (tt_chain_find(&rec->chain, TT_LIVE))
        return tt_fail(TUTTI_ERR_ARGUMENT, "a callback's views cannot have a live count");
    return finish(rec, site, &parser);
}

/* The first op is the chain, and `count` is set to how many there are. */
static tutti_status describe(tutti_recorder *rec, const char *text, const tutti_arg *args,
                             size_t arguments, tt_op *ops, size_t *count)
{
    tt_parser parser;
    TT_TRY(start(rec, text, args, arguments, &parser));
    const tutti_view shape = find_shape(&parser);
    if (shape.live)
        TT_TRY(tt_check_live(rec, &shape));
    tt_chain_start(&rec->chain, &shape);
    tt_chain_follow_live(&rec->chain, &shape);
    tt_parse_statements(&parser);
    TT_TRY(finish(rec, ops->site, &parser));
    *count += (size_t)parser.scans;
    return parser.scans ? list_scans(&parser, ops) : TUTTI_OK;
}

/* Most names fit in one word. The last word has a zero byte. */
static void add_name(tt_key *key, const char *name)
{
    for (int shift = 64; shift == 64 && tt_key_is_good(key);) {
        uint64_t word = 0;
        for (shift = 0; shift < 64 && *name; shift += 8)
            word |= (uint64_t)(unsigned char)*name++ << shift;
        tt_key_add(key, word);
    }
}

/* `bound` counts views and parameters, as the parser's bindings do. */
static void add_arguments(tt_key *key, const tutti_arg *args, size_t count, int *bound)
{
    tt_key_add(key, count);
    for (size_t k = 0; k < count && tt_key_is_good(key); k++) {
        const tutti_arg *arg = args ? &args[k] : NULL;
        if (!arg || !arg->name || arg->view.fault || *bound == TT_KEY_ARGUMENTS) {
            tt_key_spoil(key);
            return;
        }
        add_name(key, arg->name);
        tt_key_add(key, (uint64_t)arg->kind << 32 | arg->view.type);
        if (arg->kind == TUTTI_ARG_BUNDLE)
            add_arguments(key, arg->members, arg->count, bound);
        else
            key->value[(*bound)++] = arg->value;
        if (arg->kind == TUTTI_ARG_VIEW)
            tt_key_add_view(key, &arg->view);
    }
}

/* Apart, so that a call with a memo does not pay for the parser's stack. */
static __attribute__((noinline)) tutti_status zip_anew(tutti_recorder *rec, const char *site,
                                                       const char *text, const tutti_arg *args,
                                                       size_t arguments, const tt_key *key)
{
    tt_op ops[1 + TT_MAX_SCANS];
    size_t count = 1;
    ops[0] = (tt_op){.kind = TT_OP_CHAIN, .site = site, .chain = &rec->chain};
    const tutti_status status = describe(rec, text, args, arguments, ops, &count);
    return tt_submit_and_remember(rec, "zip", key, ops, count, status);
}

tutti_status tutti_zip_args(tutti_recorder *rec, const char *text, const tutti_arg *args,
                            size_t arguments)
{
    TT_REQUIRE(rec);
    const char *site = tt_take_site(rec);
    int bound = 0;
    tt_key key;
    tt_key_start(&key, rec, "zip", site);
    if (text)
        tt_key_add_bytes(&key, text, strnlen(text, sizeof key.word));
    else
        tt_key_spoil(&key);
    add_arguments(&key, args, arguments, &bound);
    tt_memo *memo = tt_recall(rec, &key);
    return memo ? tt_memo_submit(rec, memo) : zip_anew(rec, site, text, args, arguments, &key);
}
