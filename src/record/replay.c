/* What callers do with a finished program. */
#include "record/recorder.h"

#include "collective/wait.h"

tutti_status tt_program_check(const tutti_program *program, const char *function)
{
    if (!program)
        return tt_fail(TUTTI_ERR_ARGUMENT, "%s: `program` is NULL", function);
    if (!program->rec)
        return tt_fail(TUTTI_ERR_STATE,
                       "%s: a communicator that the program uses has been destroyed", function);
    return TUTTI_OK;
}

/* A program that is called from a group or a recording adds its ops to that list. They go on using
 * its temporaries' memory, on which the caller then has a hold. */
tutti_status tt_program_call(const tutti_program *program)
{
    tutti_recorder *rec = program->rec;
    const uint32_t first = (uint32_t)rec->open.origins.count;
    /* First, so that their ranks hear of any error below. */
    tutti_status status = TUTTI_OK;
    TT_EACH (called, &program->parties) {
        tt_party *party = NULL;
        if (tt_program_party(&rec->open, called->comm, &party) != TUTTI_OK) {
            status = TUTTI_ERR_MEMORY;
            continue;
        }
        party->collectives |= called->collectives;
        party->transfers |= called->transfers;
    }
    TT_TRY(status);
    TT_EACH (origin, &program->origins) {
        tt_origin moved = *origin;
        moved.fused_into += first;
        moved.neighbour += first;
        TT_TRY(rec->recording ? tt_push(&rec->open.origins, moved) : TUTTI_OK);
    }
    TT_EACH (op, &program->ops) {
        if (op->kind == TT_OP_NONE)
            continue;
        TT_TRY(tt_recorder_keep(rec, op));
        tt_op *kept = &rec->open.ops.at[rec->open.ops.count - 1];
        kept->origin += first;
        tt_scalar *scalar = NULL;
        TT_EACH_SCALAR (scalar, kept)
            if (scalar->kind == TT_SCALAR_DRAW)
                scalar->value.u64 += scalar->rng->pending;
    }
    TT_EACH (use, &program->generators) {
        TT_TRY(tt_program_count_fills(&rec->open, use->rng, use->fills));
    }
    TT_EACH (parameter, &program->parameters)
        TT_TRY(tt_push(&rec->open.parameters, *parameter));
    rec->open.recorded_ops += program->recorded_ops;
    return TUTTI_OK;
}

tutti_status tutti_replay(tutti_program *program)
{
    TT_TRY(tt_program_check(program, __func__));
    TT_TRY(tt_require_own(program->rec, __func__));
    if (!tt_recorder_is_open(program->rec))
        return tt_program_run(program);
    const tutti_status status = tt_program_call(program);
    tt_error_keep(&program->rec->refusal, status);
    return status;
}

tutti_status tutti_program_set(tutti_program *program, const char *name, tutti_type type,
                               const void *value)
{
    TT_TRY(tt_program_check(program, __func__));
    TT_REQUIRE(name);
    TT_REQUIRE(value);
    if (!tt_type_valid(type) || !tt_type_in(type, TT_NUMBERS))
        return tt_fail(TUTTI_ERR_ARGUMENT, "tutti_program_set: a parameter cannot be %s",
                       tutti_type_name(type));
    bool found = false;
    TT_EACH (parameter, &program->parameters) {
        if (strcmp(parameter->name, name) != 0)
            continue;
        found = true;
        if (tt_type_in(type, TT_COMPLEX_FAMILY) && !tt_type_in(parameter->type, TT_COMPLEX_FAMILY))
            return tt_fail(TUTTI_ERR_ARGUMENT,
                           "tutti_program_set: `%s` is real, and the value is complex", name);
    }
    if (!found)
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "tutti_program_set: the program has no parameter `%.63s`", name);
    TT_EACH (op, &program->ops) {
        tt_scalar *scalar = NULL;
        TT_EACH_SCALAR (scalar, op)
            if (scalar->kind == TT_SCALAR_PARAM && strcmp(scalar->name, name) == 0)
                tt_scalar_assign(scalar, type, value);
    }
    return TUTTI_OK;
}

tutti_status tutti_program_inspect(const tutti_program *program, tutti_program_info *info)
{
    TT_TRY(tt_program_check(program, __func__));
    TT_REQUIRE(info);
    *info = (tutti_program_info){program->recorded_ops, (int64_t)program->steps.count,
                                 program->temp_bytes};
    return TUTTI_OK;
}

tutti_status tutti_program_destroy(tutti_program *program)
{
    tutti_recorder *rec = program ? program->rec : NULL;
    tt_error error = {0};
    if (rec) {
        TT_TRY(tt_require_closed(rec, __func__));
        tt_error_keep(&error, tt_queue_wait(rec->session, 0));
        TT_EACH (other, &rec->programs)
            if (*other == program)
                *other = rec->programs.at[--rec->programs.count];
        tt_program_retire(program);
    }
    free(program);
    return tt_error_raise(&error);
}
