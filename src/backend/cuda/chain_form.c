/* Decides how a kernel goes over a chain's elements. */
#include "backend/cuda/emit.h"

#include <string.h>

enum { INNER = TUTTI_MAX_AXES - 1, WIDEST_ACCESS = 16 };

static int64_t lowest_bit(uint64_t bits, int64_t most)
{
    return (int64_t)1 << __builtin_ctzll(bits | (uint64_t)most);
}

/* The bits that may be set in the address at which a row starts. */
static uint64_t row_bits(const tt_operand *operand, int64_t back)
{
    return ((uintptr_t)operand->view.data - (uint64_t)(back * operand->step[INNER])) |
           (uint64_t)(operand->step[0] | operand->step[1] | operand->step[2]);
}

/* Several lanes pay when they fill a 16-byte access. Where they cannot, they would only spread a
 * warp's accesses over more cache lines. */
static int64_t lanes_for_memory(const tt_chain *chain)
{
    int64_t largest = 4;
    TT_EACH (operand, &chain->operands)
        if (tt_operand_is_line(operand) ||
            (operand->role == TT_ELEMENTS && operand->step[INNER] != 0))
            largest = tt_max(largest, tt_size_of(operand->view.type));
    const int64_t lanes = tt_max(WIDEST_ACCESS / largest, 1);
    TT_EACH (operand, &chain->operands) {
        const int64_t size = tt_size_of(operand->view.type);
        if (operand->role == TT_ELEMENTS && operand->step[INNER] != 0 &&
            (operand->step[INNER] != size || row_bits(operand, 0) % (uint64_t)(lanes * size)))
            return 1;
    }
    return chain->loop[INNER] >= 8 * lanes || chain->loop[INNER] % lanes == 0 ? lanes : 1;
}

/* Indices at which random values are drawn in a row, or NULL. Raises `lanes` to a whole block's. */
static const tt_operand *find_blocks(const tt_chain *chain, int64_t *lanes)
{
    const tt_operand *first = NULL;
    TT_EACH (node, &chain->nodes) {
        const tt_node *position = &chain->nodes.at[node->arg[0]];
        if (node->code != TT_NODE_RANDOM || position->code != TT_NODE_INDEX ||
            chain->operands.at[position->operand].step[INNER] != 1)
            continue;
        *lanes = tt_max(*lanes, WIDEST_ACCESS / tt_size_of(node->type) / node->parts);
        first = first ? first : &chain->operands.at[position->operand];
    }
    return first;
}

static bool touches_memory(const tt_chain *chain)
{
    TT_EACH (operand, &chain->operands)
        if (operand->role == TT_ELEMENTS && operand->step[INNER] != 0)
            return true;
    return false;
}

static uint64_t reciprocal(int64_t divisor)
{
    const int bits = divisor > 1 ? 64 - __builtin_clzll((uint64_t)divisor - 1) : 0;
    return bits > 31
               ? 0
               : (uint64_t)(31 + bits) << 32 | ((UINT64_C(1) << (31 + bits)) / (uint64_t)divisor +
                                                (divisor & (divisor - 1) ? 1 : 0));
}

static void place_operand(const tt_operand *operand, const tt_operand *blocks, int64_t phase,
                          tt_chain_form *form, tt_reach *reach, uint64_t *words)
{
    const int64_t size = tt_size_of(operand->view.type), step = operand->step[INNER];
    const uint64_t bits = row_bits(operand, phase);
    reach->word = form->words;
    words[form->words++] = (uintptr_t)operand->view.data;
    if (!tt_operand_has_shape(operand) && !tt_operand_is_line(operand))
        return;
    for (int axis = TUTTI_MAX_AXES - form->axes; axis < TUTTI_MAX_AXES; axis++)
        words[form->words++] = (uint64_t)operand->step[axis];
    reach->dense = step == size;
    if (operand->role == TT_INDICES) {
        reach->in_blocks =
            reach->dense && (form->phaser ? operand == blocks : bits % form->lanes == 0);
        return;
    }
    reach->element_unit = (uint8_t)lowest_bit(bits | (uint64_t)(step | size), WIDEST_ACCESS);
    reach->unit = reach->dense && !form->phaser
                      ? (uint8_t)lowest_bit(bits | (uint64_t)(form->lanes * size), WIDEST_ACCESS)
                      : reach->element_unit;
}

/* The size of the aligned chunks in which each element has the same place, or 0. */
static int64_t chunk_bytes(const tt_operand *operand)
{
    const int64_t *step = operand->step, size = tt_size_of(operand->view.type),
                  bytes =
                      lowest_bit((uint64_t)(step[0] | step[1] | step[2] | step[3]), WIDEST_ACCESS);
    return operand->role == TT_ELEMENTS && llabs(step[INNER]) > size &&
                   (intptr_t)operand->view.data % bytes + size <= bytes
               ? bytes
               : 0;
}

static void find_chunks(const tt_chain *chain, tt_chain_form *form)
{
    const tt_operand *operands = chain->operands.at;
    for (size_t o = 0; o < chain->operands.count; o++) {
        const intptr_t bytes = chunk_bytes(&operands[o]), address = (intptr_t)operands[o].view.data;
        for (size_t first = 0; bytes && first < o && !form->operand[o].chunk; first++) {
            const intptr_t other = (intptr_t)operands[first].view.data;
            if (!chunk_bytes(&operands[first]) || other / bytes != address / bytes ||
                memcmp(operands[first].step, operands[o].step, sizeof operands->step) != 0)
                continue;
            form->operand[first].chunk = form->operand[o].chunk = (uint8_t)(first + 1);
            form->operand[first].offset = (uint8_t)(other % bytes);
            form->operand[o].offset = (uint8_t)(address % bytes);
        }
    }
}

static int64_t bin_words(const tt_chain *chain, const tt_operand *operand)
{
    return operand->role == TT_BINS ? operand->view.axis[0].extent *
                                          tt_bin_words((int)tt_chain_type(chain, operand->value[0]))
                                    : 0;
}

int64_t tt_chain_bin_words(const tt_chain *chain)
{
    int64_t words = 0;
    TT_EACH (operand, &chain->operands)
        words += bin_words(chain, operand);
    return words;
}

/* What follows the address of a table, of bins or of a live count. */
static void add_bounds(const tt_chain *chain, const tt_operand *operand, const tt_chain_head *head,
                       tt_chain_form *form, uint64_t *words)
{
    const int64_t capacity = chain->shape.axis[0].extent;
    const bool live = operand->role == TT_LIVE;
    if (tt_operand_has_shape(operand) || tt_operand_is_line(operand) || operand->role == TT_RESULT)
        return;
    words[form->words++] =
        (uint64_t)(live ? (form->live_row ? head->row : head->groups) / tt_max(capacity, 1)
                        : operand->view.axis[0].stride);
    words[form->words++] = (uint64_t)(live ? capacity : operand->view.axis[0].extent);
    words[form->words++] = (uintptr_t)operand->site;
    if (operand->role != TT_BINS)
        return;
    int64_t first_word = 0, first_slot = 0, bins = 0;
    TT_EACH (other, &chain->operands) {
        first_slot = other == operand ? bins : first_slot;
        first_word += other < operand ? bin_words(chain, other) : 0;
        bins += other->role == TT_BINS ? other->view.axis[0].extent : 0;
    }
    words[form->words++] = (uint64_t)first_word;
    words[form->words++] = (uint64_t)first_slot;
    words[form->words++] = (uint64_t)bins;
}

void tt_chain_lay_out(const tt_chain *chain, bool singly, tt_chain_form *form,
                      tt_chain_arguments *arguments)
{
    tt_chain_head *head = &arguments->head;
    int64_t lanes = singly ? 1 : lanes_for_memory(chain);
    const tt_operand *blocks = singly ? NULL : find_blocks(chain, &lanes);
    /* With no memory to keep coalesced, a longer group only spreads the loop's own cost thinner. */
    if (blocks && !touches_memory(chain) && chain->loop[INNER] >= TT_MIB)
        lanes *= 2;
    memset(form, 0, offsetof(tt_chain_form, operand) + chain->operands.count * sizeof(tt_reach));
    form->lanes = (uint8_t)lanes;
    form->axes = TUTTI_MAX_AXES;
    while (form->axes > 1 && chain->loop[TUTTI_MAX_AXES - form->axes] == 1)
        form->axes--;

    /* Groups start where Philox blocks do, which may differ from row to row. */
    *head = (tt_chain_head){.row = chain->loop[INNER]};
    if (blocks && (blocks->step[0] | blocks->step[1] | blocks->step[2]) % lanes)
        form->phaser = (uint8_t)(blocks - chain->operands.at + 1);
    else if (blocks)
        head->phase = (intptr_t)blocks->view.data % lanes;
    head->whole = tt_max((head->row + head->phase) / lanes - (head->phase > 0), 0);
    head->groups = 1;
    for (int axis = INNER; axis >= 0; axis--) {
        const int64_t extent =
            axis < INNER
                ? chain->loop[axis]
                : tt_divide_up(head->row + (form->phaser ? lanes - 1 : head->phase), lanes);
        head->groups *= head->row ? extent : 0;
        if (axis > 0) {
            head->divisor[INNER - axis][0] = (uint64_t)extent;
            head->divisor[INNER - axis][1] = reciprocal(tt_max(extent, 1));
        }
    }
    form->wide = head->groups > INT32_MAX;
    form->live_row = tt_chain_find(chain, TT_LIVE) && chain->live_slot == INNER;
    for (size_t o = 0; o < chain->operands.count; o++) {
        place_operand(&chain->operands.at[o], blocks, head->phase, form, &form->operand[o],
                      arguments->word);
        add_bounds(chain, &chain->operands.at[o], head, form, arguments->word);
    }
    find_chunks(chain, form);
    form->scalar_word = form->words;
    form->words = (uint16_t)(form->words + chain->scalars.count);
}

tt_digest tt_chain_digest(const tt_chain *chain, const tt_chain_form *form)
{
    tt_digest digest = {{0}};
    tt_digest_add(&digest, form,
                  offsetof(tt_chain_form, operand) + chain->operands.count * sizeof(tt_reach));
    tt_digest_add(&digest, chain->nodes.at, chain->nodes.count * sizeof(tt_node));
    TT_EACH (operand, &chain->operands) {
        const uint16_t traits[] = {(uint16_t)operand->view.type,
                                   (uint16_t)operand->role,
                                   (uint16_t)operand->fold,
                                   operand->value[0],
                                   operand->value[1],
                                   operand->condition};
        tt_digest_add(&digest, traits, sizeof traits);
    }
    return digest;
}

bool tt_chain_has_epilogue(const tt_chain *chain)
{
    TT_EACH (operand, &chain->operands)
        if (operand->role == TT_RESULT || operand->role == TT_TABLE || operand->role == TT_BINS)
            return true;
    TT_EACH (node, &chain->nodes)
        if (tt_node_draws(node))
            return true;
    return false;
}
