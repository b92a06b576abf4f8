/* Adding nodes and operands to a chain. */
#include "core/chain.h"

#include "kernels/launch.h"

#include <assert.h>
#include <math.h>
#include <string.h>

static_assert(sizeof(tt_node) == 24, "a node must have no padding");

const tt_function_info tt_functions[TT_FUNCTION_COUNT] = {
#define TT_IS_SAME false
#define TT_IS_TRUTH true
#define TT_BOTH(name, arity, result, ...) {#name, arity, TT_IS_##result, true, true},
#define TT_REAL(name, arity, result, ...) {#name, arity, TT_IS_##result, true, false},
#define TT_MATH(name, arity) {#name, arity, false, true, false},
#define TT_BITS(name, arity, result, ...) {#name, arity, TT_IS_##result, false, true},
#include "kernels/functions.def"
};

const tutti_type tt_variate_types[TT_VARIATE_COUNT] = {
#define TT_VARIATE(id, type, name) TUTTI_##type,
#include "kernels/variates.def"
};

static const tutti_type sampler_types[TT_SAMPLER_COUNT] = {
#define TT_SAMPLER(id, type, name) TUTTI_##type,
#include "kernels/samplers.def"
};

static bool has_room(tt_chain *chain, size_t count, int limit, const char *what)
{
    if (chain->status == TUTTI_OK && count >= (size_t)limit)
        chain->status = tt_fail(TUTTI_ERR_ARGUMENT, "it needs more than %d %s", limit, what);
    return chain->status == TUTTI_OK;
}

void tt_chain_start(tt_chain *chain, const tutti_view *shape)
{
    chain->shape = *shape;
    chain->nodes.count = chain->operands.count = chain->scalars.count = 0;
    chain->status = tt_push(&chain->nodes, (tt_node){.uniform = true});
}

int tt_chain_operand(tt_chain *chain, const tutti_view *view, tt_role role)
{
    tt_operand operand = {.view = *view, .role = role};
    operand.view.live = NULL;
    if (role == TT_ELEMENTS && !tt_view_same_shape(view, &chain->shape)) {
        operand.view.axes = chain->shape.axes;
        for (int a = 0; a < chain->shape.axes; a++) {
            const int64_t extent = chain->shape.axis[a].extent;
            operand.view.axis[a] = (tutti_axis){extent, 0, 0, extent};
        }
    }
    TT_EACH (other, &chain->operands)
        if (other->role == role && other->view.type == view->type &&
            tt_view_same_place(&other->view, &operand.view))
            return (int)(other - chain->operands.at);
    if (has_room(chain, chain->operands.count, TT_MAX_OPERANDS, "views and coordinates"))
        chain->status = tt_push(&chain->operands, operand);
    return chain->status == TUTTI_OK ? (int)chain->operands.count - 1 : 0;
}

void tt_chain_follow_live(tt_chain *chain, const tutti_view *view)
{
    if (!view->live || chain->status != TUTTI_OK)
        return;
    const tt_operand *live = tt_chain_find(chain, TT_LIVE);
    const tutti_view count = tutti_view_array(view->live, TUTTI_I64, 1);
    if (live && live->view.data != count.data)
        chain->status = tt_fail(TUTTI_ERR_ARGUMENT, "its views have two different live counts");
    else
        (void)tt_chain_operand(chain, &count, TT_LIVE);
}

int tt_chain_scalar(tt_chain *chain, const tt_scalar *scalar)
{
    if (has_room(chain, chain->scalars.count, TT_MAX_SCALARS, "parameters"))
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a vector with capacity has memory */
        chain->status = tt_push(&chain->scalars, *scalar);
    return chain->status == TUTTI_OK ? (int)chain->scalars.count - 1 : 0;
}

static bool is_uniform(const tt_chain *chain, const tt_node *node)
{
    if (tt_node_draws(node) || node->code == TT_NODE_INDEX || node->code == TT_NODE_LOOKUP)
        return false;
    if (node->code == TT_NODE_LOAD) {
        /* A view that is written has a stride, or else the whole shape is one element. */
        const tutti_view *view = &chain->operands.at[node->operand].view;
        for (int a = 0; a < view->axes; a++)
            if (view->axis[a].stride != 0)
                return false;
        return tt_view_count(view) > 1;
    }
    const tt_node *nodes = chain->nodes.at;
    return nodes[node->arg[0]].uniform && nodes[node->arg[1]].uniform &&
           nodes[node->arg[2]].uniform;
}

tt_ref tt_chain_node(tt_chain *chain, tt_node node)
{
    if (chain->status != TUTTI_OK)
        return 0;
    node.uniform = is_uniform(chain, &node);
    /* A twin comes after its arguments. */
    const size_t first = (size_t)tt_max(node.arg[0], tt_max(node.arg[1], node.arg[2])) + 1;
    for (size_t n = first; n < chain->nodes.count; n++)
        if (memcmp((const char *)&chain->nodes.at[n], (const char *)&node, sizeof node) == 0)
            return (tt_ref)n;
    if (has_room(chain, chain->nodes.count, TT_MAX_NODES, "operations"))
        chain->status = tt_push(&chain->nodes, node);
    return chain->status == TUTTI_OK ? (tt_ref)(chain->nodes.count - 1) : 0;
}

tt_ref tt_chain_constant(tt_chain *chain, tutti_type type, tt_word value)
{
    tt_node node = {.code = TT_NODE_CONSTANT, .type = (uint8_t)type};
    memcpy(&node.constant, &value, (size_t)tt_size_of(type));
    return tt_chain_node(chain, node);
}

tt_ref tt_chain_real(tt_chain *chain, tutti_type type, double value)
{
    return tt_chain_constant(
        chain, type, type == TUTTI_F32 ? (tt_word){.f32 = (float)value} : (tt_word){.f64 = value});
}

tt_ref tt_chain_integer(tt_chain *chain, tutti_type type, int64_t value)
{
    if (tt_type_in(type, TT_REAL_FAMILY))
        return tt_chain_real(chain, type, (double)value);
    return tt_chain_constant(chain, type,
                             tt_size_of(type) == 4 ? (tt_word){.u32 = (uint32_t)value}
                                                   : (tt_word){.i64 = value});
}

tt_ref tt_chain_fixed(tt_chain *chain, tutti_type type, tt_word value)
{
    const int scalar = tt_chain_scalar(chain, &(tt_scalar){.type = type, .value = value});
    return tt_chain_node(
        chain, (tt_node){.code = TT_NODE_SCALAR, .type = (uint8_t)type, .scalar = (uint8_t)scalar});
}

tt_ref tt_chain_size(tt_chain *chain, int64_t size)
{
    TT_EACH (node, &chain->nodes) {
        const tt_scalar *scalar =
            node->code == TT_NODE_SCALAR ? &chain->scalars.at[node->scalar] : NULL;
        if (scalar && scalar->kind == TT_SCALAR_FIXED && node->type == TUTTI_I64 &&
            scalar->value.i64 == size)
            return (tt_ref)(node - chain->nodes.at);
    }
    return tt_chain_fixed(chain, TUTTI_I64, (tt_word){.i64 = size});
}

/* Two operands can be the same bytes under different types, which a node cannot convert between. */
static bool stored_as_other_type(tt_chain *chain, const tt_operand *operand)
{
    TT_EACH (other, &chain->operands)
        if (other != operand && other->role == TT_ELEMENTS && tt_operand_written(other) &&
            tt_view_count(&other->view) > 0 && tt_view_same_place(&other->view, &operand->view)) {
            chain->status =
                tt_fail(TUTTI_ERR_ARGUMENT, "memory that was written as %s is then used as %s",
                        tt_types[other->view.type].name, tt_types[operand->view.type].name);
            return true;
        }
    return false;
}

tt_ref tt_chain_load(tt_chain *chain, int operand, int part)
{
    if (chain->status != TUTTI_OK || stored_as_other_type(chain, &chain->operands.at[operand]))
        return 0;
    const tt_operand *source = &chain->operands.at[operand];
    const tt_ref stored = source->value[part], condition = source->condition;
    if (stored && !condition)
        return stored;
    const tutti_type type = tt_types[tt_part_type(source->view.type, part)].value;
    const tt_ref old = tt_chain_node(chain, (tt_node){.code = TT_NODE_LOAD,
                                                      .type = (uint8_t)type,
                                                      .part = (uint8_t)part,
                                                      .operand = (uint8_t)operand});
    return stored ? tt_chain_select(chain, condition, stored, old) : old;
}

void tt_chain_store(tt_chain *chain, int operand, const tt_ref value[2], tt_ref condition)
{
    if (chain->status != TUTTI_OK || stored_as_other_type(chain, &chain->operands.at[operand]))
        return;
    tt_operand *target = &chain->operands.at[operand];
    const bool merge = condition && tt_operand_written(target);
    for (int part = 0; part < tt_parts_of(target->view.type); part++) {
        const tt_ref cast =
            tt_chain_cast(chain, value[part], tt_part_type(target->view.type, part));
        target->value[part] =
            merge ? tt_chain_select(chain, condition, cast, target->value[part]) : cast;
    }
    if (!merge)
        target->condition = condition;
    else if (target->condition)
        target->condition = tt_chain_call(chain, TT_FN_bit_or, target->condition, condition, 0);
}

tt_partial tt_fold_identity(tt_fold_kind fold, tutti_type type)
{
    const tutti_type domain = tt_fold_domain(type);
    tt_partial identity = {0};
    const int bits = 8 * (int)tt_size_of(type) - (domain == TUTTI_I64);
    const uint64_t most = UINT64_MAX >> (64 - bits);
    switch (fold) {
    case TT_FOLD_PROD:
    case TT_FOLD_COMPLEX_PROD:
        identity.value = domain == TUTTI_F64 ? (tt_word){.f64 = 1} : (tt_word){.u64 = 1};
        return identity;
    case TT_FOLD_MIN:
    case TT_FOLD_ARGMIN: identity.value.u64 = most; break;
    case TT_FOLD_MAX:
    case TT_FOLD_ARGMAX: identity.value.u64 = domain == TUTTI_I64 ? ~most : 0; break;
    default: return identity;
    }
    /* Min and max drop NaN, so that is their identity. */
    if (domain == TUTTI_F64)
        identity.value.f64 = (double)NAN;
    if (fold == TT_FOLD_ARGMIN || fold == TT_FOLD_ARGMAX)
        identity.second.i64 = INT64_MAX;
    return identity;
}

void tt_chain_reduce(tt_chain *chain, int operand, tt_fold_kind fold, const tt_ref value[2],
                     tt_ref condition)
{
    if (chain->status != TUTTI_OK)
        return;
    tt_operand *result = &chain->operands.at[operand];
    size_t sums = 0;
    TT_EACH (other, &chain->operands)
        sums += other != result && other->role == TT_RESULT && other->fold == TT_FOLD_EXACT_SUM;
    if (fold == TT_FOLD_EXACT_SUM && !has_room(chain, sums, TT_MAX_EXACT_SUMS, "exact sums"))
        return;
    const tutti_type type = tt_chain_type(chain, value[0]);
    result->fold = fold;
    result->domain = tt_fold_domain(type);
    result->identity = tt_fold_identity(fold, type);
    for (int part = 0; part < 2; part++) {
        result->value[part] = value[part];
        if (!condition || !value[part])
            continue;
        /* An element that is left out counts as the identity. */
        const tutti_type own = tt_chain_type(chain, value[part]);
        const tt_word none = part ? result->identity.second : result->identity.value;
        result->value[part] = tt_chain_select(chain, condition, value[part],
                                              tt_type_in(own, TT_REAL_FAMILY)
                                                  ? tt_chain_real(chain, own, none.f64)
                                                  : tt_chain_integer(chain, own, none.i64));
    }
}

void tt_chain_bin(tt_chain *chain, int operand, tt_fold_kind fold, tt_ref value, tt_ref bin,
                  tt_ref condition)
{
    int64_t total = 0;
    TT_EACH (other, &chain->operands)
        total += other->role == TT_BINS ? other->view.axis[0].extent : 0;
    if (!has_room(chain, (size_t)tt_max(total - 1, 0), TT_MAX_BINS, "bins"))
        return;
    tt_operand *bins = &chain->operands.at[operand];
    bins->fold = fold;
    bins->domain = tt_fold_domain(tt_chain_type(chain, value));
    bins->value[0] = value;
    bins->value[1] = bin;
    bins->condition = condition;
}

tt_ref tt_chain_index(tt_chain *chain, int64_t first, const int64_t weight[TUTTI_MAX_AXES])
{
    tutti_view numbers = chain->shape;
    numbers.type = TUTTI_U8;
    numbers.temp = 0;
    numbers.data = tt_advance(NULL, first);
    for (int a = 0; a < numbers.axes; a++)
        numbers.axis[a].stride = weight[a];
    const int operand = tt_chain_operand(chain, &numbers, TT_INDICES);
    return tt_chain_node(
        chain, (tt_node){.code = TT_NODE_INDEX, .type = TUTTI_I64, .operand = (uint8_t)operand});
}

tt_ref tt_chain_global_index(tt_chain *chain, const tutti_view *placed)
{
    int64_t weight[TUTTI_MAX_AXES] = {0}, first = 0, next = 1;
    for (int a = placed->axes - 1; a >= 0; a--) {
        weight[a] = next;
        first += placed->axis[a].offset * next;
        next *= placed->axis[a].global;
    }
    return tt_chain_index(chain, first, weight);
}

tt_ref tt_chain_random(tt_chain *chain, tt_variate variate, int scalar, tt_ref position, int part,
                       int parts)
{
    return tt_chain_node(chain, (tt_node){.code = TT_NODE_RANDOM,
                                          .type = (uint8_t)tt_variate_types[variate],
                                          .detail = (uint8_t)variate,
                                          .part = (uint8_t)part,
                                          .parts = (uint8_t)parts,
                                          .scalar = (uint8_t)scalar,
                                          .arg = {position}});
}

tt_ref tt_chain_sample(tt_chain *chain, tt_sampler sampler, int scalar, tt_ref position, tt_ref a,
                       tt_ref b)
{
    return tt_chain_node(chain, (tt_node){.code = TT_NODE_SAMPLE,
                                          .type = (uint8_t)sampler_types[sampler],
                                          .detail = (uint8_t)sampler,
                                          .scalar = (uint8_t)scalar,
                                          .arg = {position, a, b}});
}

tt_ref tt_chain_cast(tt_chain *chain, tt_ref value, tutti_type type)
{
    const tutti_type from = tt_chain_type(chain, value), to = tt_types[type].value;
    if (from != to)
        value = tt_chain_node(chain,
                              (tt_node){.code = TT_NODE_CAST, .type = (uint8_t)to, .arg = {value}});
    if (type == to || chain->status != TUTTI_OK)
        return value;
    const tt_node *node = &chain->nodes.at[value];
    if (node->code == TT_NODE_ROUND && node->detail == type)
        return value;
    if (tt_type_in(type, TT_INTEGERS) && tt_type_in(from, TT_REAL_FAMILY)) {
        /* Floats saturate, at the narrow type's limits too. */
        const bool is_signed = tt_type_in(type, TT_SIGNED_FAMILY);
        const int64_t most = ((int64_t)1 << (8 * tt_size_of(type) - is_signed)) - 1;
        value = tt_chain_call(chain, TT_FN_min, value, tt_chain_integer(chain, to, most), 0);
        value = tt_chain_call(chain, TT_FN_max, value,
                              tt_chain_integer(chain, to, is_signed ? ~most : 0), 0);
    }
    return tt_chain_node(chain, (tt_node){.code = TT_NODE_ROUND,
                                          .type = (uint8_t)to,
                                          .detail = (uint8_t)type,
                                          .arg = {value}});
}

tt_ref tt_chain_call(tt_chain *chain, tt_function function, tt_ref a, tt_ref b, tt_ref c)
{
    const tutti_type type = tt_functions[function].truth ? TUTTI_I32 : tt_chain_type(chain, a);
    return tt_chain_node(chain, (tt_node){.code = TT_NODE_CALL,
                                          .type = (uint8_t)type,
                                          .detail = (uint8_t)function,
                                          .arg = {a, b, c}});
}

tt_ref tt_chain_select(tt_chain *chain, tt_ref condition, tt_ref yes, tt_ref no)
{
    if (yes == no)
        return yes;
    return tt_chain_node(chain, (tt_node){.code = TT_NODE_SELECT,
                                          .type = (uint8_t)tt_chain_type(chain, yes),
                                          .arg = {condition, yes, no}});
}
