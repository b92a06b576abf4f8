/* Operations on whole chains. */
#include "core/chain.h"

#include "kernels/functions.h"

#include <stdlib.h>
#include <string.h>

#define COPY_VECTOR(to, from)                                                                      \
    ((from)->count == 0 ? TUTTI_OK                                                                 \
     : tt_reserve(to, (from)->count) != TUTTI_OK                                                   \
         ? TUTTI_ERR_MEMORY                                                                        \
         : (memcpy((to)->at, (from)->at, ((to)->count = (from)->count) * sizeof *(to)->at),        \
            TUTTI_OK))

static bool uses_operand(const tt_node *node)
{
    return node->code == TT_NODE_LOAD || node->code == TT_NODE_LOOKUP ||
           node->code == TT_NODE_INDEX;
}

static bool uses_scalar(const tt_node *node)
{
    return node->code == TT_NODE_SCALAR || tt_node_draws(node);
}

/* Old numbers to new ones. While marking, any non-zero entry means "kept". */
typedef struct {
    tt_ref node[TT_MAX_NODES];
    uint8_t operand[TT_MAX_OPERANDS], scalar[TT_MAX_SCALARS];
} renumbering;

static tt_node renumber(const renumbering *map, tt_node node)
{
    for (int k = 0; k < 3; k++)
        node.arg[k] = map->node[node.arg[k]];
    if (uses_operand(&node))
        node.operand = map->operand[node.operand];
    if (uses_scalar(&node))
        node.scalar = map->scalar[node.scalar];
    return node;
}

static bool writes(const tt_chain *chain)
{
    TT_EACH (operand, &chain->operands)
        if (tt_operand_written(operand))
            return true;
    return false;
}

static void mark(tt_chain *chain, renumbering *map)
{
    memset(map->node, 0, chain->nodes.count * sizeof *map->node);
    memset(map->scalar, 0, sizeof map->scalar);
    const bool has_output = writes(chain);
    TT_EACH (operand, &chain->operands) {
        operand->read = operand->role == TT_LIVE && has_output;
        if (tt_operand_written(operand))
            map->node[operand->value[0]] = map->node[operand->value[1]] =
                map->node[operand->condition] = 1;
    }
    for (size_t n = chain->nodes.count; n-- > 1;) {
        const tt_node *node = &chain->nodes.at[n];
        if (!map->node[n])
            continue;
        map->node[node->arg[0]] = map->node[node->arg[1]] = map->node[node->arg[2]] = 1;
        if (uses_operand(node))
            chain->operands.at[node->operand].read = true;
        if (uses_scalar(node))
            map->scalar[node->scalar] = map->scalar[node->scalar + tt_node_draws(node)] = 1;
    }
    map->node[0] = 0;
}

tutti_status tt_chain_finish(tt_chain *chain)
{
    renumbering map;
    TT_TRY(chain->status);
    mark(chain, &map);

    size_t kept = 0;
    for (size_t s = 0; s < chain->scalars.count; s++)
        if (map.scalar[s]) {
            map.scalar[s] = (uint8_t)kept;
            chain->scalars.at[kept++] = chain->scalars.at[s];
        }
    chain->scalars.count = kept;

    kept = 0;
    for (size_t o = 0; o < chain->operands.count; o++)
        if (chain->operands.at[o].read || tt_operand_written(&chain->operands.at[o])) {
            map.operand[o] = (uint8_t)kept;
            chain->operands.at[kept++] = chain->operands.at[o];
        }
    chain->operands.count = kept;

    kept = 1;
    for (size_t n = 1; n < chain->nodes.count; n++)
        if (map.node[n]) {
            map.node[n] = (tt_ref)kept;
            chain->nodes.at[kept++] = renumber(&map, chain->nodes.at[n]);
        }
    chain->nodes.count = kept;

    TT_EACH (operand, &chain->operands) {
        operand->condition = tt_operand_written(operand) ? map.node[operand->condition] : 0;
        operand->value[0] = map.node[operand->value[0]];
        operand->value[1] = map.node[operand->value[1]];
    }
    return TUTTI_OK;
}

void tt_chain_append(tt_chain *chain, const tt_chain *next)
{
    renumbering map;
    map.node[0] = 0;
    for (size_t s = 0; s < next->scalars.count; s++)
        map.scalar[s] = (uint8_t)tt_chain_scalar(chain, &next->scalars.at[s]);
    for (size_t o = 0; o < next->operands.count; o++)
        map.operand[o] =
            (uint8_t)tt_chain_operand(chain, &next->operands.at[o].view, next->operands.at[o].role);
    for (size_t n = 1; n < next->nodes.count; n++) {
        const tt_node node = renumber(&map, next->nodes.at[n]);
        map.node[n] = node.code == TT_NODE_LOAD ? tt_chain_load(chain, node.operand, node.part)
                                                : tt_chain_node(chain, node);
    }
    for (size_t o = 0; o < next->operands.count; o++) {
        const tt_operand *operand = &next->operands.at[o];
        const tt_ref value[2] = {map.node[operand->value[0]], map.node[operand->value[1]]};
        const tt_ref condition = map.node[operand->condition];
        if (operand->site && chain->status == TUTTI_OK)
            chain->operands.at[map.operand[o]].site = operand->site;
        if (operand->role == TT_RESULT)
            tt_chain_reduce(chain, map.operand[o], operand->fold, value, condition);
        else if (operand->role == TT_BINS)
            tt_chain_bin(chain, map.operand[o], operand->fold, value[0], value[1], condition);
        else if (tt_operand_written(operand))
            tt_chain_store(chain, map.operand[o], value, condition);
    }
}

const tt_operand *tt_chain_find(const tt_chain *chain, tt_role role)
{
    TT_EACH (operand, &chain->operands)
        if (operand->role == role)
            return operand;
    return NULL;
}

void tt_chain_blame(tt_chain *chain, const char *site)
{
    TT_EACH (operand, &chain->operands)
        operand->site =
            operand->role == TT_TABLE || operand->role == TT_BINS || operand->role == TT_LIVE
                ? site
                : NULL;
}

int64_t tt_chain_axis_cost(const tt_chain *chain, int axis)
{
    int64_t cost = 0;
    TT_EACH (operand, &chain->operands)
        if (operand->role == TT_ELEMENTS)
            cost +=
                tt_min(llabs(operand->view.axis[axis].stride), TT_MAX_SPAN / 4 / TT_MAX_OPERANDS)
                << tt_operand_written(operand);
    return cost;
}

static bool continues(const tt_chain *chain, int axis, int slot)
{
    TT_EACH (operand, &chain->operands)
        if (tt_operand_has_shape(operand) &&
            operand->view.axis[axis].stride != operand->step[slot] * chain->loop[slot])
            return false;
    return true;
}

void tt_chain_plan_loop(tt_chain *chain)
{
    int order[TUTTI_MAX_AXES], axes = 0; /* innermost first */
    int64_t cost[TUTTI_MAX_AXES];
    const bool live = tt_chain_find(chain, TT_LIVE) != NULL;
    for (int a = chain->shape.axes - 1; a >= 0; a--) {
        /* A live axis is the outermost, so that its count only cuts the loop short. */
        if (chain->shape.axis[a].extent == 1 && !(live && a == 0))
            continue;
        cost[a] = live && a == 0 ? INT64_MAX : tt_chain_axis_cost(chain, a);
        int place = axes++;
        for (; place > 0 && cost[order[place - 1]] > cost[a]; place--)
            order[place] = order[place - 1];
        order[place] = a;
    }

    for (int slot = 0; slot < TUTTI_MAX_AXES; slot++)
        chain->loop[slot] = 1;
    TT_EACH (operand, &chain->operands)
        memset(operand->step, 0, sizeof operand->step);
    int slot = TUTTI_MAX_AXES;
    for (int k = 0; k < axes; k++) {
        if (k == 0 || !continues(chain, order[k], slot)) {
            slot--;
            TT_EACH (operand, &chain->operands)
                if (tt_operand_has_shape(operand))
                    operand->step[slot] = operand->view.axis[order[k]].stride;
        }
        chain->loop[slot] *= chain->shape.axis[order[k]].extent;
    }
    chain->live_slot = slot;
}

void tt_chain_set_loop(tt_chain *chain, const int axes[TUTTI_MAX_AXES])
{
    for (int slot = 0; slot < TUTTI_MAX_AXES; slot++) {
        chain->loop[slot] = axes[slot] < 0 ? 1 : chain->shape.axis[axes[slot]].extent;
        TT_EACH (operand, &chain->operands)
            operand->step[slot] = axes[slot] >= 0 && tt_operand_has_shape(operand)
                                      ? operand->view.axis[axes[slot]].stride
                                      : 0;
    }
}

tutti_status tt_chain_clone(const tt_chain *chain, tt_chain **clone)
{
    tt_chain *copy = malloc(sizeof *copy);
    if (!copy)
        return tt_out_of_memory("a zip");
    *copy = (tt_chain){.shape = chain->shape};
    if (COPY_VECTOR(&copy->nodes, &chain->nodes) != TUTTI_OK ||
        COPY_VECTOR(&copy->operands, &chain->operands) != TUTTI_OK ||
        COPY_VECTOR(&copy->scalars, &chain->scalars) != TUTTI_OK) {
        tt_chain_free(copy);
        free(copy);
        return TUTTI_ERR_MEMORY;
    }
    *clone = copy;
    return tt_chain_finish(copy);
}

void tt_chain_free(tt_chain *chain)
{
    free(chain->nodes.at);
    free(chain->operands.at);
    free(chain->scalars.at);
}

/* A number of any real type, in the widest type of its kind. */
static tutti_type read_number(tutti_type type, const void *element, tt_word *number)
{
    switch (type) {
#define READ(id, name, member, domain)                                                             \
    case TUTTI_##id: {                                                                             \
        tt_##name stored;                                                                          \
        memcpy(&stored, element, sizeof stored);                                                   \
        number->member = (tt_##member)tt_widen_##name(stored);                                     \
        return domain;                                                                             \
    }
#define READ_SIGNED(id, name) READ(id, name, i64, TUTTI_I64)
#define READ_UNSIGNED(id, name) READ(id, name, u64, TUTTI_U64)
#define READ_REAL(id, name) READ(id, name, f64, TUTTI_F64)
#define READ_SMALL READ_REAL
#define READ_COMPLEX(id, name)
#define READ_LOCATED(id, name)
#define READ_EXACT(id, name)
#define TT_TYPE(id, name, family, wide, value) READ_##family(id, name)
#include "kernels/types.def"
    default: return TUTTI_I64;
    }
}

void tt_scalar_assign(tt_scalar *scalar, tutti_type type, const void *element)
{
    tt_word number = {0};
    tutti_type domain = TUTTI_I64;
    if (scalar->part < tt_parts_of(type))
        domain = read_number(tt_part_type(type, scalar->part),
                             tt_advance(element, scalar->part * tt_size_of(type) / 2), &number);
    scalar->value.u64 = 0;
    switch (tt_types[scalar->type].value) {
#define ASSIGN(id, name)                                                                           \
    case TUTTI_##id:                                                                               \
        scalar->value.name = domain == TUTTI_F64   ? tt_cast_##name##_f64(number.f64)              \
                             : domain == TUTTI_I64 ? tt_cast_##name##_i64(number.i64)              \
                                                   : tt_cast_##name##_u64(number.u64);             \
        break
        ASSIGN(I32, i32);
        ASSIGN(U32, u32);
        ASSIGN(I64, i64);
        ASSIGN(U64, u64);
        ASSIGN(F32, f32);
        ASSIGN(F64, f64);
    default: break;
    }
    switch (scalar->type) {
#define NARROW(id, name, member)                                                                   \
    case TUTTI_##id:                                                                               \
        scalar->value.member = (tt_##member)tt_widen_##name(                                       \
            tt_narrow_##name((__typeof__(tt_widen_##name(0)))scalar->value.member));               \
        break
        NARROW(I8, i8, i32);
        NARROW(U8, u8, i32);
        NARROW(I16, i16, i32);
        NARROW(U16, u16, i32);
        NARROW(F8E4M3, f8e4m3, f32);
        NARROW(F8E5M2, f8e5m2, f32);
        NARROW(F16, f16, f32);
        NARROW(BF16, bf16, f32);
    default: break;
    }
}
