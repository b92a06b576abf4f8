/* Decides how a kernel's threads share out lines. */
#include "backend/cuda/lines.h"

#include <math.h>
#include <string.h>

enum { WARP = 32, MOST_THREADS = 512 };
enum { BANK_BYTES = 128, SECTOR_BYTES = 32, MOST_LINE_BYTES = 64 * TT_KIB };
enum { STATIC_BYTES = 40 * TT_KIB }; /* of shared memory, for bins and reductions */

static bool is_smooth(int64_t n)
{
    for (int factor = 2; factor <= 5; factor++)
        while (n % factor == 0)
            n /= factor;
    return n == 1;
}

static int point_bytes(const tt_lines_plan *plan)
{
    return (int)tt_size_of((tutti_type)plan->type);
}

bool tt_lines_fit(tutti_type type, int64_t length, bool across, int64_t shared_bytes)
{
    const bool real = tt_type_in(type, TT_REAL_FAMILY);
    const int64_t size = tt_size_of(type), lines = across ? SECTOR_BYTES / size / (1 + real) : 1;
    return length >= (real ? 4 : 2) && length <= MOST_LINE_BYTES / size &&
           (!real || length % 2 == 0) && is_smooth(length) &&
           lines * (length * size * 5 / 4 + 2 * (int64_t)BANK_BYTES) + STATIC_BYTES <= shared_bytes;
}

/* Falling radices of at most `most`, as even as they can be. */
static bool factor(int points, int passes, int most, int32_t *radix)
{
    if (passes == 0)
        return points == 1;
    for (*radix = 2; *radix <= most; ++*radix)
        if (points % *radix == 0 && factor(points / *radix, passes - 1, *radix, radix + 1))
            return true;
    return false;
}

/* Long butterflies need few exchanges, and short ones spread a little work over many threads. */
static void choose_radices(tt_lines_plan *plan)
{
    enum { HELD_BYTES = 256 };
    const int shortest = plan->points > 2 * MOST_THREADS ? 9 : 5,
              most = plan->little ? shortest : HELD_BYTES / point_bytes(plan);
    for (plan->passes = 1; !factor(plan->points, plan->passes, most, plan->radix); plan->passes++)
        continue;
    const int largest = plan->radix[0], smallest = plan->radix[plan->passes - 1];
    plan->team = (int32_t)tt_min(plan->points / (largest >= 2 * smallest ? largest : smallest),
                                 MOST_THREADS);
}

int tt_lines_padding(const tt_lines_plan *plan, int radix, int done)
{
    return done * point_bytes(plan) < BANK_BYTES && radix % 4 == 0 ? done : 0;
}

/* The threads that reach shared memory together should meet different banks. */
static void choose_pitch(tt_lines_plan *plan)
{
    const int banks = BANK_BYTES / point_bytes(plan),
              wanted = plan->across         ? (int)tt_max(banks / plan->lines, 1)
                       : plan->team < banks ? plan->team
                                            : 0;
    int room = plan->points + plan->real;
    for (int p = 0; plan->passes > 1 && p < plan->passes; p++)
        room = (int)tt_max(room, plan->points + plan->points / plan->radix[p] *
                                                    tt_lines_padding(plan, plan->radix[p], 1));
    plan->pitch = room + (wanted + banks - room % banks) % banks;
}

static int count_twiddles(const tt_lines_plan *plan)
{
    return 2 * plan->points + plan->points / 2 + 1;
}

/* Lines that go across come in whole cache lines, if a block has the registers and the memory. */
static void count_lines(tt_lines_plan *plan, int64_t count, int64_t shared_bytes)
{
    const int size = point_bytes(plan), fewest = plan->across ? BANK_BYTES / size : 1,
              wanted_threads = plan->across ? 256 : 128,
              most_threads = plan->held * size > BANK_BYTES ? MOST_THREADS : 2 * MOST_THREADS;
    plan->lines = 1;
    while (plan->lines < count &&
           (plan->lines < fewest || 2 * plan->lines * plan->team <= wanted_threads))
        plan->lines *= 2;
    choose_pitch(plan);
    while (plan->lines > 1 &&
           (plan->lines * plan->team > most_threads ||
            (int64_t)plan->lines * plan->pitch * size + STATIC_BYTES > shared_bytes)) {
        plan->lines /= 2;
        choose_pitch(plan);
    }
}

static void shape_block(tt_lines_plan *plan, int64_t count, int64_t shared_bytes)
{
    enum { REGISTER_FILE = 65536, BESIDES_POINTS = 32, MOST_WITH_TWIDDLES = 96 * TT_KIB };
    const int size = point_bytes(plan);
    for (int p = 0; p < plan->passes; p++)
        plan->held = (int32_t)tt_max(
            plan->held, plan->radix[p] * tt_divide_up(plan->points / plan->radix[p], plan->team));
    count_lines(plan, count, shared_bytes);
    plan->threads = (int32_t)tt_round_up((int64_t)plan->lines * plan->team, WARP);
    plan->shared = plan->lines * plan->pitch;
    if (plan->little && (int64_t)(plan->shared + count_twiddles(plan)) * size + STATIC_BYTES <=
                            tt_min(shared_bytes, MOST_WITH_TWIDDLES))
        plan->shared += count_twiddles(plan);
    /* A butterfly needs about half as many registers again as its points take. */
    const int registers = plan->held * size / 4 * 3 / 2 + BESIDES_POINTS;
    plan->resident =
        plan->little ? 1 : (int32_t)tt_clamp(REGISTER_FILE / (registers * plan->threads), 1, 16);
}

/* Whether a chain has memory that differs both along lines and between them. */
static bool has_plane(const tt_chain *chain)
{
    TT_EACH (operand, &chain->operands)
        if (operand->role == TT_ELEMENTS && operand->step[TT_INNER] && operand->step[TT_ROW])
            return true;
    return false;
}

/* Whether a copy of the chain for each point of a thread would be too much code. */
static bool is_heavy(const tt_chain *chain)
{
    enum { HEAVIEST = 64 };
    return tt_chain_draws(chain) || tt_chain_find(chain, TT_BINS) ||
           tt_chain_weight(chain) > HEAVIEST;
}

static tt_walk choose_walk(const tt_lines_plan *plan, const tt_chain *chain, bool heavy)
{
    if (has_plane(chain) && !tt_stage_goes_across(chain) &&
        (plan->across || plan->team * point_bytes(plan) < SECTOR_BYTES))
        return TT_WALK_BLOCK;
    return heavy || plan->real ? TT_WALK_TEAM : TT_WALK_HELD;
}

static void lay_out_stage(const tt_lines *lines, int s, tt_lines_form *form,
                          tt_chain_arguments *arguments)
{
    const tt_chain *chain = lines->stage[s];
    tt_lines_plan *plan = &form->plan;
    tt_stage_plan *stage = &plan->stage[s];
    stage->heavy = is_heavy(chain);
    stage->walk = (int32_t)choose_walk(plan, chain, stage->heavy);
    if (s == 0 || s == lines->stages - 1)
        stage->block_length = (int32_t)lines->blocking[s > 0].length;
    tt_chain_lay_out(chain,
                     stage->walk == TT_WALK_HELD || stage->block_length ? TT_SINGLY : TT_IN_LINES,
                     &form->stage[s], arguments);
    stage->groups = (int32_t)arguments->head.divisor[0][0];
    stage->whole = (int32_t)arguments->head.whole;
    stage->phase = (int32_t)arguments->head.phase;
    plan->in_warp &= stage->walk != TT_WALK_BLOCK;
    for (size_t o = 0; o < chain->operands.count; o++) {
        tt_reach *reach = &form->stage[s].operand[o];
        if (!tt_operand_is_line(&chain->operands.at[o]))
            continue;
        const int size = (int)tt_size_of(chain->operands.at[o].view.type),
                  offsets = 16 | plan->pitch * point_bytes(plan) | form->stage[s].lanes * size |
                            (form->stage[s].phaser ? size : stage->phase * size);
        reach->dense = true;
        reach->element_unit = (uint8_t)size;
        reach->unit = (uint8_t)(offsets & -offsets);
    }
}

void tt_lines_lay_out(const tt_lines *lines, int64_t shared_bytes, tt_lines_form *form,
                      tt_lines_head *head, tt_chain_arguments arguments[TT_MAX_STAGES])
{
    enum { LITTLE_WORK = 1 << 17 };
    const tt_transform *first = lines->transform;
    const int64_t *loop = lines->stage[0]->loop;
    tt_lines_plan *plan = &form->plan;
    *head = (tt_lines_head){loop[0] * loop[1] * loop[2],
                            {lines->blocking[TT_IN].gap, lines->blocking[TT_OUT].gap}};
    *plan = (tt_lines_plan){
        .type = (int32_t)(tt_type_in(first->in, TT_REAL_FAMILY) ? first->out : first->in),
        .real = first->in != first->out};
    plan->points = (int32_t)(lines->length >> plan->real);
    for (int s = 0; s < lines->stages; s++)
        plan->across |= tt_stage_goes_across(lines->stage[s]);
    for (int s = 0; s + 1 < lines->stages; s++)
        plan->inverse[s] = lines->transform[s].direction == TUTTI_FFT_INVERSE;
    plan->little = head->count * plan->points <= LITTLE_WORK;
    choose_radices(plan);
    shape_block(plan, head->count, shared_bytes);
    plan->in_warp = !plan->across && WARP % plan->team == 0;
    for (int s = 0; s < lines->stages; s++)
        lay_out_stage(lines, s, form, &arguments[s]);
}

tt_digest tt_lines_digest(const tt_lines *lines, const tt_lines_form *form)
{
    tt_digest digest = {{0}};
    tt_digest_add(&digest, &form->plan, sizeof form->plan);
    for (int s = 0; s < lines->stages; s++) {
        const tt_digest stage = tt_chain_digest(lines->stage[s], &form->stage[s]);
        tt_digest_add(&digest, &stage, sizeof stage);
    }
    return digest;
}

static void set_twiddle(const tt_lines_plan *plan, void *table, int place, int k, int n)
{
    tt_store_unit_root(k, n, plan->type == TUTTI_C64,
                       tt_advance(table, (int64_t)place * point_bytes(plan)));
}

tutti_status tt_lines_twiddles(const tt_lines_plan *plan, tt_binary *table)
{
    const int points = plan->points;
    table->size = (size_t)count_twiddles(plan) * (size_t)point_bytes(plan);
    table->bytes = calloc(1, table->size);
    if (!table->bytes)
        return tt_out_of_memory("an FFT's twiddle factors");
    for (int order = 0; order < 2; order++)
        for (int pass = 0, done = 1; pass < plan->passes; pass++) {
            const int next = done * tt_lines_radix(plan, order, pass);
            for (int place = done; place < next; place++)
                set_twiddle(plan, table->bytes, order * points + place,
                            place / done * (place % done), next);
            done = next;
        }
    for (int k = 0; plan->real && k <= points / 2; k++)
        set_twiddle(plan, table->bytes, 2 * points + k, k, 2 * points);
    return TUTTI_OK;
}
