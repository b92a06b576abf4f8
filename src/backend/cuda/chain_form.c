/* Decides how a kernel goes over a chain's elements. */
#include "backend/cuda/emit.h"

#include <string.h>

enum { WIDEST_ACCESS = 16, WARP = 32 };

static int64_t lowest_bit(uint64_t bits, int64_t most)
{
    return (int64_t)1 << __builtin_ctzll(bits | (uint64_t)most);
}

/* The bits that may be set in the address at which a row starts. */
static uint64_t row_bits(const tt_operand *operand, int64_t back)
{
    return ((uintptr_t)operand->view.data - (uint64_t)(back * operand->step[TT_INNER])) |
           (uint64_t)(operand->step[0] | operand->step[1] | operand->step[2]);
}

static bool walks_memory(const tt_operand *operand)
{
    return operand->role == TT_ELEMENTS && operand->step[TT_INNER] != 0;
}

static const tt_operand *first_in_memory(const tt_chain *chain)
{
    TT_EACH (operand, &chain->operands)
        if (walks_memory(operand))
            return operand;
    return NULL;
}

int tt_chain_weight(const tt_chain *chain)
{
    enum { FUNCTION = 16, VARIATE = 32, SAMPLER = 512 };
    int weight = 0;
    TT_EACH (node, &chain->nodes) {
        const bool function = node->code == TT_NODE_CALL && !tt_functions[node->detail].integers,
                   floats = tt_type_in(node->type, TT_REAL_FAMILY);
        weight += node->uniform                            ? 0
                  : node->code == TT_NODE_SAMPLE && floats ? SAMPLER
                  : tt_node_draws(node)                    ? VARIATE
                  : function                               ? FUNCTION
                                                           : 1;
    }
    return weight;
}

/* More than a few lanes are worth their code only in a light chain. A sampler of floats has so much
 * to do that it gains nothing from any. */
static int64_t most_lanes(const tt_chain *chain, tt_grouping grouping)
{
    enum { LIGHT = 32, BINS = 4, FLOAT_BINS = 32 };
    int weight = tt_chain_weight(chain);
    TT_EACH (node, &chain->nodes)
        if (node->code == TT_NODE_SAMPLE && tt_type_in(node->type, TT_REAL_FAMILY))
            return 1;
    TT_EACH (bins, &chain->operands)
        weight += bins->role != TT_BINS ? 0 : bins->domain == TUTTI_F64 ? FLOAT_BINS : BINS;
    return grouping != TT_FREELY || weight > 2 * LIGHT ? 4 : weight > LIGHT ? 8 : 16;
}

/* Whether each group is one aligned access to each operand, if a row's first lacks `phase`. */
static bool packs(const tt_chain *chain, int64_t lanes, int64_t phase)
{
    TT_EACH (operand, &chain->operands) {
        const int64_t size = tt_size_of(operand->view.type);
        if (walks_memory(operand) &&
            (operand->step[TT_INNER] != size || (lanes > 1 && lanes * size > WIDEST_ACCESS) ||
             (lanes > 1 && row_bits(operand, phase) % (uint64_t)(lanes * size))))
            return false;
    }
    return true;
}

/* Arrays that are all misaligned alike are aligned from the second group on. */
static int64_t phase_of_memory(const tt_chain *chain, int64_t lanes)
{
    const tt_operand *first = first_in_memory(chain);
    return first ? (intptr_t)first->view.data / tt_size_of(first->view.type) % lanes : 0;
}

static int64_t lanes_in_an_access(const tt_chain *chain)
{
    int64_t largest = first_in_memory(chain) ? 1 : 4;
    TT_EACH (operand, &chain->operands)
        if (tt_operand_is_line(operand) || walks_memory(operand))
            largest = tt_max(largest, tt_size_of(operand->view.type));
    return tt_max(WIDEST_ACCESS / largest, 1);
}

/* Several neighbours pay when they fill a wide access. Where they cannot, they would only scatter a
 * warp's accesses over more cache lines. */
static int64_t lanes_for_memory(const tt_chain *chain, int64_t most, bool may_shift)
{
    const int64_t row = chain->loop[TT_INNER], widest = tt_min(lanes_in_an_access(chain), most);
    for (int64_t lanes = widest; lanes >= tt_min(widest, 4); lanes /= 2) {
        const int64_t phase = may_shift ? phase_of_memory(chain, lanes) : 0;
        if (packs(chain, lanes, phase) && (row >= 8 * lanes || (row % lanes == 0 && !phase)))
            return lanes;
    }
    return 1;
}

/* Indices at which random values are drawn in a row, or NULL. Raises `lanes` to a whole block's. */
static const tt_operand *find_blocks(const tt_chain *chain, int64_t *lanes)
{
    const tt_operand *first = NULL;
    TT_EACH (node, &chain->nodes) {
        const tt_node *position = &chain->nodes.at[node->arg[0]];
        if (node->code != TT_NODE_RANDOM || position->code != TT_NODE_INDEX ||
            chain->operands.at[position->operand].step[TT_INNER] != 1)
            continue;
        *lanes = tt_max(*lanes, WIDEST_ACCESS / tt_size_of(node->type) / node->parts);
        first = first ? first : &chain->operands.at[position->operand];
    }
    return first;
}

static uint64_t reciprocal(int64_t divisor)
{
    const int bits = tt_bits_for(divisor);
    return bits > 31
               ? 0
               : (uint64_t)(31 + bits) << 32 | ((UINT64_C(1) << (31 + bits)) / (uint64_t)divisor +
                                                (divisor & (divisor - 1) ? 1 : 0));
}

static void place_operand(const tt_operand *operand, const tt_operand *blocks, int64_t phase,
                          tt_chain_form *form, tt_reach *reach, uint64_t *words)
{
    const int64_t size = tt_size_of(operand->view.type), step = operand->step[TT_INNER];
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
    reach->unit = reach->dense && !form->phaser && !form->spread
                      ? (uint8_t)lowest_bit(bits | (uint64_t)(form->lanes * size), WIDEST_ACCESS)
                      : reach->element_unit;
}

/* The size of the aligned chunks in which each element has the same place, or 0. */
static int64_t chunk_bytes(const tt_operand *operand)
{
    const int64_t *step = operand->step, size = tt_size_of(operand->view.type),
                  bytes =
                      lowest_bit((uint64_t)(step[0] | step[1] | step[2] | step[3]), WIDEST_ACCESS);
    return operand->role == TT_ELEMENTS && llabs(step[TT_INNER]) > size &&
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

/* Enough lanes to keep memory busy, in a chain that cannot pack them. */
static int64_t lanes_to_spread(const tt_chain *chain, int64_t most)
{
    enum { BYTES_IN_FLIGHT = 64, FEWEST_ELEMENTS = 1 << 17 };
    int64_t bytes = 0, lanes = tt_min(most, 8);
    if (chain->loop[0] * chain->loop[1] * chain->loop[2] * chain->loop[TT_INNER] < FEWEST_ELEMENTS)
        return 1;
    TT_EACH (operand, &chain->operands)
        bytes += walks_memory(operand) ? tt_size_of(operand->view.type) : 0;
    while (lanes > 1 && lanes * bytes > BYTES_IN_FLIGHT)
        lanes /= 2;
    return lanes;
}

static bool has_chunks(const tt_chain *chain, const tt_chain_form *form)
{
    for (size_t o = 0; o < chain->operands.count; o++)
        if (form->operand[o].chunk)
            return true;
    return false;
}

/* Sets the lanes, how they lie and where they start. Returns what find_blocks does. */
static const tt_operand *choose_groups(const tt_chain *chain, tt_grouping grouping,
                                       tt_chain_form *form, int64_t *phase)
{
    enum { FEWEST_TILES = 4 };
    form->lanes = 1;
    if (grouping == TT_SINGLY)
        return NULL;
    const bool alone = grouping == TT_FREELY;
    const int64_t most = most_lanes(chain, grouping), row = chain->loop[TT_INNER];
    int64_t lanes = 1;
    const tt_operand *blocks = find_blocks(chain, &lanes);
    lanes = tt_max(lanes, lanes_for_memory(chain, most, alone && !blocks));
    /* With no memory to keep coalesced, a longer group only spreads the loop's own cost thinner. */
    if (blocks && !first_in_memory(chain) && row >= TT_MIB)
        lanes *= 2;

    /* Groups start where Philox blocks do, which may differ from row to row. */
    if (blocks && (blocks->step[0] | blocks->step[1] | blocks->step[2]) % lanes)
        form->phaser = (uint8_t)(blocks - chain->operands.at + 1);
    else if (blocks || alone)
        *phase = blocks ? (intptr_t)blocks->view.data % lanes : phase_of_memory(chain, lanes);

    const bool packed = blocks
                            ? !form->phaser && packs(chain, lanes, *phase)
                            : lanes > 1 || (lanes_in_an_access(chain) == 1 && packs(chain, 1, 0));
    if (alone && !packed && first_in_memory(chain)) {
        const int64_t spread = blocks                    ? lanes
                               : has_chunks(chain, form) ? 1
                                                         : lanes_to_spread(chain, most);
        form->spread = spread > 1 && row >= spread * WARP * FEWEST_TILES;
        lanes = form->spread ? spread : lanes;
    }
    form->lanes = (uint8_t)lanes;
    return blocks;
}

static void count_groups(const tt_chain *chain, const tt_chain_form *form, tt_chain_head *head)
{
    const int lanes = form->lanes;
    /* Where each row has its own phase, all get the groups that any may need. */
    const tt_row_groups row = tt_group_row(head->row,
                                           !form->phaser  ? head->phase
                                           : form->spread ? 1
                                                          : lanes - 1,
                                           lanes, form->spread);
    head->whole = row.whole;
    head->groups = 1;
    for (int axis = TT_INNER; axis >= 0; axis--) {
        const int64_t extent = axis < TT_INNER ? chain->loop[axis] : row.all;
        head->groups *= extent;
        if (axis > 0) {
            head->divisor[TT_INNER - axis][0] = (uint64_t)extent;
            head->divisor[TT_INNER - axis][1] = reciprocal(tt_max(extent, 1));
        }
    }
}

static bool counts_elements(const tt_chain *chain, const tt_operand *bins)
{
    const tt_node *term = &chain->nodes.at[bins->value[0]];
    while (term->code == TT_NODE_CAST)
        term = &chain->nodes.at[term->arg[0]];
    return bins->domain != TUTTI_F64 && term->code == TT_NODE_CONSTANT && term->constant.u64 == 1 &&
           tt_type_in(term->type, TT_INTEGERS);
}

/* Only many bins get all the shared memory that a block has, since fewer blocks then fit. */
static void choose_bins(const tt_chain *chain, tt_grouping grouping, tt_chain_form *form)
{
    enum { USUAL_ROOM = 6144, MOST_ROOM = 12288, FLOAT_SLOTS = 2 };
    enum { ROUNDED_BY_A_BLOCK = 8192, FLOAT_ROUNDING = 32 };
    int64_t slots = 0, rounding = 0;
    bool counts = true;
    if (!tt_chain_find(chain, TT_BINS))
        return;
    TT_EACH (bins, &chain->operands) {
        if (bins->role != TT_BINS)
            continue;
        const bool floats = bins->domain == TUTTI_F64;
        slots += bins->view.axis[0].extent * (floats ? FLOAT_SLOTS : 1);
        rounding += bins->view.axis[0].extent * (floats ? FLOAT_ROUNDING : 1);
        counts &= counts_elements(chain, bins);
    }
    const int most =
        grouping == TT_FREELY && !tt_chain_find(chain, TT_RESULT) && !tt_chain_draws(chain)
            ? MOST_ROOM
            : USUAL_ROOM;
    form->counts = counts && slots < most;
    form->bin_room =
        (uint16_t)(slots * (form->counts ? 1 : TT_SLOT_WORDS) >= USUAL_ROOM ? most : USUAL_ROOM);
    form->rounds = grouping == TT_FREELY && rounding <= ROUNDED_BY_A_BLOCK;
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

void tt_chain_lay_out(const tt_chain *chain, tt_grouping grouping, tt_chain_form *form,
                      tt_chain_arguments *arguments)
{
    tt_chain_head *head = &arguments->head;
    int64_t phase = 0;
    memset(form, 0, offsetof(tt_chain_form, operand) + chain->operands.count * sizeof(tt_reach));
    form->axes = TUTTI_MAX_AXES;
    while (form->axes > 1 && chain->loop[TUTTI_MAX_AXES - form->axes] == 1)
        form->axes--;
    find_chunks(chain, form);
    choose_bins(chain, grouping, form);
    const tt_operand *blocks = choose_groups(chain, grouping, form, &phase);
    *head = (tt_chain_head){.row = chain->loop[TT_INNER], .phase = phase};
    count_groups(chain, form, head);
    form->wide = head->groups > INT32_MAX;
    form->live_row = tt_chain_find(chain, TT_LIVE) && chain->live_slot == TT_INNER;
    for (size_t o = 0; o < chain->operands.count; o++) {
        place_operand(&chain->operands.at[o], blocks, head->phase, form, &form->operand[o],
                      arguments->word);
        add_bounds(chain, &chain->operands.at[o], head, form, arguments->word);
    }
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

bool tt_chain_draws(const tt_chain *chain)
{
    TT_EACH (node, &chain->nodes)
        if (tt_node_draws(node))
            return true;
    return false;
}

bool tt_chain_has_epilogue(const tt_chain *chain)
{
    return tt_chain_find(chain, TT_RESULT) || tt_chain_find(chain, TT_BINS) ||
           tt_chain_draws(chain);
}
