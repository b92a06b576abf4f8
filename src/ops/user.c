/* Validates and describes user ops. */
#include "ops/arguments.h"
#include "ops/check.h"

static tutti_status add_view(const tutti_recorder *rec, const tutti_arg *arg, tt_user *user)
{
    tt_buffer buffer;
    if (arg->access < TUTTI_READ || arg->access > TUTTI_UPDATE)
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "`%s` must come from TUTTI_READS, TUTTI_WRITES or TUTTI_UPDATES", arg->name);
    if (user->views == TT_MAX_USER_ARGUMENTS)
        return tt_fail(TUTTI_ERR_ARGUMENT, "it has more than %d views", TT_MAX_USER_ARGUMENTS);
    TT_TRY(tt_check_view(rec, &arg->view, arg->name,
                         (arg->access & TUTTI_READ ? TT_READ : 0) |
                             (arg->access & TUTTI_WRITE ? TT_WRITTEN : 0) | TT_MAY_BE_LIVE,
                         &buffer));
    user->view[user->views] = arg->view;
    user->access[user->views++] = arg->access;
    return TUTTI_OK;
}

static tutti_status add_parameter(tutti_recorder *rec, const tutti_arg *arg, tt_user *user)
{
    int parameters = 0;
    for (int s = 0; s < user->scalars; s++)
        parameters += user->scalar[s].part == 0;
    if (parameters == TT_MAX_USER_ARGUMENTS)
        return tt_fail(TUTTI_ERR_ARGUMENT, "it has more than %d parameters", TT_MAX_USER_ARGUMENTS);
    for (int part = 0; part < tt_parts_of(arg->view.type); part++)
        user->scalar[user->scalars++] = tt_arg_scalar(arg, arg->name, part);
    return tt_arg_declare(rec, arg, arg->name);
}

static tutti_status add_argument(tutti_recorder *rec, const tutti_arg *args, size_t k,
                                 tt_user *user)
{
    const tutti_arg *arg = &args[k];
    TT_TRY(tt_arg_check(arg));
    if (arg->kind == TUTTI_ARG_BUNDLE)
        return tt_fail(TUTTI_ERR_ARGUMENT, "`%s` is a bundle, which only a zip takes", arg->name);
    if (arg->kind == TUTTI_ARG_PARAM)
        return add_parameter(rec, arg, user);
    TT_TRY(add_view(rec, arg, user));
    for (const tutti_arg *other = args; other < arg; other++)
        if (other->kind == TUTTI_ARG_VIEW && ((arg->access | other->access) & TUTTI_WRITE))
            TT_TRY(tt_check_apart(&other->view, other->name, &arg->view, arg->name));
    return TUTTI_OK;
}

static tutti_status describe(tutti_recorder *rec, const tutti_user_op *op, const tutti_arg *args,
                             size_t count, tt_user *user)
{
    const tt_backend *backend = rec->session->backend;
    if (!op || (!args && count))
        return tt_fail(TUTTI_ERR_ARGUMENT, "`%s` is NULL", op ? "args" : "op");
    if (op->name && strnlen(op->name, TT_NAME_BYTES) == TT_NAME_BYTES)
        return tt_fail(TUTTI_ERR_ARGUMENT, "its name is longer than %d bytes", TT_NAME_BYTES - 1);
    if (op->name && *op->name)
        memcpy(user->name, op->name, strlen(op->name) + 1);
    user->callback = backend->device ? op->cuda : op->cpu;
    user->data = op->data;
    if (!user->callback)
        return tt_fail(TUTTI_ERR_UNSUPPORTED, "it has no callback for the %s backend",
                       backend->about.backend_name);
    for (size_t k = 0; k < count; k++)
        TT_TRY(add_argument(rec, args, k, user));
    user->captured = op->capture && user->scalars == 0;
    return TUTTI_OK;
}

tutti_status tutti_user_args(tutti_recorder *rec, const tutti_user_op *description,
                             const tutti_arg *args, size_t count)
{
    TT_REQUIRE(rec);
    tt_user user;
    user.views = user.scalars = 0;
    memcpy(user.name, "user op", sizeof "user op");
    tt_op op = {.kind = TT_OP_USER, .site = tt_take_site(rec), .user = &user};
    return tt_submit(rec, user.name, &op, describe(rec, description, args, count, &user));
}
