/* Copies and fills. */
#include "tutti/memory.h"

#include "ops/check.h"
#include "ops/recall.h"

/* Starts a chain over a view. An accumulator is a row of integers, which takes one more axis. */
static tutti_status start_chain(tt_chain *chain, tutti_view *view)
{
    if (view->type == TUTTI_ACCUMULATOR && view->axes == TUTTI_MAX_AXES)
        return tt_fail(TUTTI_ERR_UNSUPPORTED, "accumulators can have at most three axes here");
    if (view->type == TUTTI_ACCUMULATOR) {
        view->type = TUTTI_U64;
        view->axis[view->axes++] =
            (tutti_axis){TT_ACCUMULATOR_WORDS, sizeof(uint64_t), 0, TT_ACCUMULATOR_WORDS};
    }
    tt_chain_start(chain, view);
    tt_chain_follow_live(chain, view);
    return TUTTI_OK;
}

/* Only a chain can follow a live count. Small floats go as integers, which keeps a NaN's bits. */
static tutti_status describe_live_copy(tt_chain *chain, tutti_view from, tutti_view to, tt_op *op)
{
    tt_ref value[2] = {0, 0};
    if (!tt_view_same_shape(&from, &to))
        return tt_fail(TUTTI_ERR_ARGUMENT, "with a live count, `from` and `to` need one shape");
    if (tt_type_in(to.type, TT_SMALL_FAMILY))
        from.type = to.type = tt_size_of(to.type) == 1 ? TUTTI_U8 : TUTTI_U16;
    TT_TRY(start_chain(chain, &from));
    TT_TRY(start_chain(chain, &to));
    tt_chain_follow_live(chain, &from);
    for (int part = 0; part < tt_parts_of(from.type); part++)
        value[part] = tt_chain_load(chain, tt_chain_operand(chain, &from, TT_ELEMENTS), part);
    tt_chain_store(chain, tt_chain_operand(chain, &to, TT_ELEMENTS), value, 0);
    op->kind = TT_OP_CHAIN;
    op->chain = chain;
    return tt_check_chain(chain, op->site);
}

static tutti_status describe_copy(tutti_recorder *rec, const tutti_view *from, const tutti_view *to,
                                  tt_op *op)
{
    const unsigned leave = from->live || to->live ? TT_MAY_BE_LIVE : TT_MAY_BE_ON_HOST;
    tt_buffer source, target;
    TT_TRY(tt_check_view(rec, from, "from", TT_READ | leave, &source));
    TT_TRY(tt_check_view(rec, to, "to", TT_WRITTEN | leave, &target));
    if (from->type != to->type || source.footprint.count != target.footprint.count)
        return tt_fail(TUTTI_ERR_ARGUMENT, "`from` has %lld %s and `to` has %lld %s",
                       (long long)source.footprint.count, tt_types[from->type].name,
                       (long long)target.footprint.count, tt_types[to->type].name);
    TT_TRY(tt_check_apart(from, "from", to, "to"));
    op->copy = (tt_copy){*from, *to, source.on_host, target.on_host};
    return leave == TT_MAY_BE_LIVE ? describe_live_copy(&rec->chain, *from, *to, op) : TUTTI_OK;
}

static tutti_status copy(tutti_recorder *rec, const char *name, const tutti_view *from,
                         const tutti_view *to)
{
    if (!rec)
        return tt_fail(TUTTI_ERR_ARGUMENT, "tutti_%s: `rec` is NULL", name);
    const char *site = tt_take_site(rec);
    tt_key key;
    tt_key_start(&key, rec, name, site);
    tt_key_add_view(&key, from);
    tt_key_add_view(&key, to);
    tt_memo *memo = tt_recall(rec, &key);
    if (memo)
        return tt_memo_submit(rec, memo);
    tt_op op = {.kind = TT_OP_COPY, .site = site};
    return tt_submit_and_remember(rec, name, &key, &op, 1, describe_copy(rec, from, to, &op));
}

/* If `like` is unusable, the array is empty, so that the message is about `like`. */
static tutti_view host_array(const void *data, tutti_view like)
{
    const int64_t count = tutti_view_count(like);
    return count < 0 ? tutti_view_array(NULL, TUTTI_U8, 0)
                     : tutti_view_array(data, like.type, count);
}

tutti_status tutti_copy(tutti_recorder *rec, tutti_view from, tutti_view to)
{
    return copy(rec, "copy", &from, &to);
}

tutti_status tutti_upload(tutti_recorder *rec, const void *from, tutti_view to)
{
    to.live = NULL;
    const tutti_view source = host_array(from, to);
    return copy(rec, "upload", &source, &to);
}

tutti_status tutti_download(tutti_recorder *rec, tutti_view from, void *to)
{
    from.live = NULL;
    const tutti_view target = host_array(to, from);
    return copy(rec, "download", &from, &target);
}

static tutti_status describe_fill(tutti_recorder *rec, const char *site, const char *element,
                                  tutti_view to)
{
    static const tt_accumulator zero;
    tt_chain *chain = &rec->chain;
    tt_buffer target;
    tt_ref value[2] = {0, 0};
    TT_TRY(tt_check_view(rec, &to, "to", TT_WRITTEN | TT_MAY_BE_LIVE, &target));
    TT_TRY(tt_check_host_pointer(rec, element, "element"));
    if (to.type == TUTTI_ACCUMULATOR && memcmp(element, &zero, sizeof zero) != 0)
        return tt_fail(TUTTI_ERR_ARGUMENT, "accumulators can only be set to zero");
    TT_TRY(start_chain(chain, &to));
    for (int part = 0; part < tt_parts_of(to.type); part++) {
        tt_scalar scalar = {.type = tt_part_type(to.type, part)};
        tt_scalar_assign(&scalar, scalar.type, element + part * tt_size_of(to.type) / 2);
        value[part] = tt_chain_fixed(chain, tt_types[scalar.type].value, scalar.value);
    }
    tt_chain_store(chain, tt_chain_operand(chain, &to, TT_ELEMENTS), value, 0);
    return tt_check_chain(chain, site);
}

tutti_status tutti_fill(tutti_recorder *rec, const void *element, tutti_view to)
{
    TT_REQUIRE(rec);
    const char *site = tt_take_site(rec);
    tt_key key;
    tt_key_start(&key, rec, "fill", site);
    tt_key_add_view(&key, &to);
    if (tt_key_is_good(&key) && tt_type_valid(to.type) &&
        tt_check_host_pointer(rec, element, "element") == TUTTI_OK)
        tt_key_add_bytes(&key, element, (size_t)tt_size_of(to.type));
    else
        tt_key_spoil(&key);
    tt_memo *memo = tt_recall(rec, &key);
    if (memo)
        return tt_memo_submit(rec, memo);
    tt_op op = {.kind = TT_OP_CHAIN, .site = site, .chain = &rec->chain};
    return tt_submit_and_remember(rec, "fill", &key, &op, 1, describe_fill(rec, site, element, to));
}
