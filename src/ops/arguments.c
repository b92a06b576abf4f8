#include "ops/arguments.h"

tutti_arg tutti_arg_view(const char *name, tutti_view view)
{
    return (tutti_arg){.name = name, .kind = TUTTI_ARG_VIEW, .view = view};
}

tutti_arg tutti_arg_access(const char *name, tutti_view view, tutti_access access)
{
    return (tutti_arg){.name = name, .kind = TUTTI_ARG_VIEW, .access = access, .view = view};
}

static bool is_number(tutti_type type)
{
    return tt_type_valid(type) && tt_type_in(type, TT_NUMBERS);
}

tutti_arg tutti_arg_param(const char *name, tutti_type type, const void *value)
{
    tutti_arg arg = {.name = name, .kind = TUTTI_ARG_PARAM, .view.type = type};
    if (!is_number(type))
        arg.view.fault = "a parameter's type must be that of a number";
    else if (!value)
        arg.view.fault = "its value is NULL";
    else
        memcpy(arg.value, value, (size_t)tt_size_of(type));
    return arg;
}

tutti_arg tutti_arg_bundle(const char *name, const tutti_arg *members, size_t count)
{
    return (tutti_arg){.name = name,
                       .kind = TUTTI_ARG_BUNDLE,
                       .view.fault = members && count ? NULL : "it is a bundle with no members",
                       .members = members,
                       .count = count};
}

tutti_status tt_arg_check(const tutti_arg *arg)
{
    const size_t length = arg->name ? strnlen(arg->name, TT_NAME_BYTES) : 0;
    if (length == 0 || length == TT_NAME_BYTES)
        return tt_fail(TUTTI_ERR_ARGUMENT, "an argument's name must have 1 to %d characters",
                       TT_NAME_BYTES - 1);
    tt_footprint footprint;
    const char *fault =
        arg->kind == TUTTI_ARG_VIEW ? tt_view_measure(&arg->view, &footprint) : arg->view.fault;
    if (!fault && arg->kind != TUTTI_ARG_VIEW &&
        !(arg->kind == TUTTI_ARG_PARAM && is_number(arg->view.type)) &&
        !(arg->kind == TUTTI_ARG_BUNDLE && arg->members))
        fault = "it must come from a tutti_arg_* function";
    return fault ? tt_fail(TUTTI_ERR_ARGUMENT, "`%s` is unusable: %s", arg->name, fault) : TUTTI_OK;
}

tt_scalar tt_arg_scalar(const tutti_arg *arg, const char *name, int part)
{
    tt_scalar scalar = {.kind = TT_SCALAR_PARAM, .type = arg->view.type, .part = part};
    memcpy(scalar.name, name, strnlen(name, sizeof scalar.name - 1));
    tt_scalar_assign(&scalar, scalar.type, arg->value);
    return scalar;
}

tutti_status tt_arg_declare(tutti_recorder *rec, const tutti_arg *arg, const char *name)
{
    return rec->recording && arg->kind == TUTTI_ARG_PARAM
               ? tt_push(&rec->open.parameters, tt_arg_scalar(arg, name, 0))
               : TUTTI_OK;
}
