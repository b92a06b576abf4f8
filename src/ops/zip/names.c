/* What the names in a zip stand for: locals, arguments and built-ins, in that order. */
#include "ops/zip/parser.h"

#include "ops/arguments.h"

#include <math.h>
#include <stdio.h>

tt_binding *tt_parser_binding(tt_parser *parser, const tt_token *name)
{
    for (int b = 0; b < parser->bindings; b++)
        if (tt_token_is(name, parser->binding[b].name))
            return &parser->binding[b];
    return NULL;
}

tt_local *tt_parser_local(tt_parser *parser, const tt_token *name)
{
    for (tt_local *local = parser->local; local < parser->local + parser->locals; local++)
        if (local->name.length == name->length &&
            memcmp(local->name.start, name->start, (size_t)name->length) == 0)
            return local;
    return NULL;
}

int tt_parser_operand(tt_parser *parser, const tt_binding *binding)
{
    tt_chain *chain = parser->chain;
    const tutti_view *view = &binding->arg->view;
    char own[TT_SHAPE_TEXT_BYTES], all[TT_SHAPE_TEXT_BYTES];
    if ((tt_view_count(view) != 1 || view->live) && !tt_view_same_shape(view, &chain->shape))
        (void)tt_value_fail(chain, "`%s` has %s elements, and the zip runs over %s", binding->name,
                            tt_view_shape_text(view, own), tt_view_shape_text(&chain->shape, all));
    bool scanned = false; /* perhaps under another name */
    for (const tt_binding *b = parser->binding;
         parser->scans && b < parser->binding + parser->bindings; b++)
        scanned |= b->scanned && tt_view_overlap(&b->arg->view, view);
    if (binding->reduced || scanned)
        (void)tt_value_fail(chain, "`%s` takes a %s, which is ready only for the next zip",
                            binding->name, scanned ? "scan" : "reduction");
    tt_chain_follow_live(chain, view);
    return tt_chain_operand(chain, view, TT_ELEMENTS);
}

static tt_value parameter(const tt_parser *parser, tt_binding *binding)
{
    tt_chain *chain = parser->chain;
    const tutti_type type = binding->arg->view.type;
    tt_ref parts[2] = {0, 0};
    for (int part = 0; part < tt_parts_of(type) && !binding->read; part++) {
        tt_scalar scalar = tt_arg_scalar(binding->arg, binding->name, part);
        scalar.argument = (int)(binding - parser->binding);
        const int slot = tt_chain_scalar(chain, &scalar);
        parts[part] = tt_chain_node(chain, (tt_node){.code = TT_NODE_SCALAR,
                                                     .type = (uint8_t)tt_types[type].value,
                                                     .scalar = (uint8_t)slot});
        binding->parameter = tt_value_of(type, parts[0], parts[1]);
    }
    binding->read = true;
    return binding->parameter;
}

/* `member` is -1 for the whole element. */
static tt_value element(tt_parser *parser, tt_binding *binding, int member)
{
    const tutti_type type = binding->arg->view.type;
    if (tt_type_in(type, TT_LOCATED_FAMILY) && member < 0)
        return tt_value_fail(parser->chain,
                             "`%s` is a value with a location; read `%s.value` or `%s.index`",
                             binding->name, binding->name, binding->name);
    const int operand = tt_parser_operand(parser, binding);
    binding->read |= !binding->written;
    if (member >= 0)
        return tt_value_of(tt_part_type(type, member),
                           tt_chain_load(parser->chain, operand, member), 0);
    const tt_ref first = tt_chain_load(parser->chain, operand, 0);
    return tt_value_of(type, first,
                       tt_parts_of(type) == 2 ? tt_chain_load(parser->chain, operand, 1) : 0);
}

bool tt_is_coordinate(const tt_token *name)
{
    return tt_token_is(name, "index") ||
           (name->length == 2 && strchr("ikn", name->start[0]) && name->start[1] >= '0' &&
            name->start[1] < '0' + TUTTI_MAX_AXES);
}

static tt_value coordinate(tt_chain *chain, const tt_token *name)
{
    if (name->length > 2)
        return tt_value_of(TUTTI_I64, tt_chain_global_index(chain, &chain->shape), 0);
    const int axis = name->start[1] - '0';
    if (axis >= chain->shape.axes)
        return tt_value_fail(chain, "the zip's views have no axis %d", axis);
    const tutti_axis along = chain->shape.axis[axis];
    if (name->start[0] == 'n')
        return tt_value_of(TUTTI_I64, tt_chain_size(chain, along.global), 0);
    int64_t weight[TUTTI_MAX_AXES] = {0};
    weight[axis] = 1;
    const tt_ref i = tt_chain_index(chain, along.offset, weight);
    if (name->start[0] == 'i')
        return tt_value_of(TUTTI_I64, i, 0);
    /* The wavenumber: 0, 1, ... and then ..., -2, -1. Half of an even length counts as negative. */
    const tt_ref positive =
        tt_chain_call(chain, TT_FN_lt, i, tt_chain_size(chain, (along.global + 1) / 2), 0);
    const tt_ref wrapped =
        tt_chain_call(chain, TT_FN_sub, i, tt_chain_size(chain, along.global), 0);
    return tt_value_of(TUTTI_I64, tt_chain_select(chain, positive, i, wrapped), 0);
}

static tt_value unknown(const tt_parser *parser, const tt_token *name)
{
    enum { ROOM = 200 };
    char list[ROOM + TT_NAME_BYTES + 8] = "";
    int length = 0, shown = 0;
    for (; shown < parser->bindings && length < ROOM; shown++)
        length += snprintf(list + length, sizeof list - (size_t)length, "%s%s",
                           shown ? ", " : "; the arguments are ", parser->binding[shown].name);
    return tt_value_fail(parser->chain, "`%.*s` is not an argument or a local%s%s",
                         (int)tt_min(name->length, TT_NAME_BYTES), name->start, list,
                         shown < parser->bindings ? " and others" : "");
}

static tt_value built_in(const tt_parser *parser, const tt_token *name)
{
    tt_chain *chain = parser->chain;
    if (tt_is_coordinate(name))
        return coordinate(chain, name);
    if (tt_token_is(name, "pi"))
        return tt_value_real(chain, M_PI);
    if (tt_token_is(name, "inf"))
        return tt_value_real(chain, (double)INFINITY);
    if (tt_token_is(name, "nan"))
        return tt_value_real(chain, (double)NAN);
    if (tt_token_is(name, "I"))
        return (tt_value){TUTTI_C128,
                          {tt_chain_real(chain, TUTTI_F64, 0), tt_chain_real(chain, TUTTI_F64, 1)},
                          .weak = true};
    return unknown(parser, name);
}

tt_value tt_parser_name(tt_parser *parser, const tt_token *name)
{
    tt_local *local = tt_parser_local(parser, name);
    if (local) {
        local->used = true;
        return local->value;
    }
    tt_binding *binding = tt_parser_binding(parser, name);
    if (binding)
        return binding->arg->kind == TUTTI_ARG_PARAM ? parameter(parser, binding)
                                                     : element(parser, binding, -1);

    int member = 0;
    binding = tt_parser_located(parser, name, &member);
    return binding ? element(parser, binding, member) : built_in(parser, name);
}

tt_binding *tt_parser_located(tt_parser *parser, const tt_token *name, int *member)
{
    static const char members[2][7] = {".value", ".index"};
    tt_token owner = *name;
    owner.length -= (int)sizeof *members - 1;
    for (*member = 0; *member < 2 && owner.length > 0; ++*member) {
        tt_binding *binding =
            memcmp(name->start + owner.length, members[*member], sizeof *members - 1) == 0
                ? tt_parser_binding(parser, &owner)
                : NULL;
        if (binding && tt_type_in(binding->arg->view.type, TT_LOCATED_FAMILY))
            return binding;
    }
    return NULL;
}
