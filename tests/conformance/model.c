#include "model.h"

#include "kernels/philox.h"

#include <string.h>

static int count_of(window w)
{
    return w.rows * w.columns;
}

static int cell_of(window w, int element)
{
    return w.first + element / w.columns * w.steps[0] + element % w.columns * w.steps[1];
}

static bool meet(window a, window b)
{
    for (int i = 0; i < count_of(a) && a.array == b.array; i++)
        for (int j = 0; j < count_of(b); j++)
            if (cell_of(a, i) == cell_of(b, j))
                return true;
    return false;
}

static bool clash(window a, window b)
{
    return memcmp(&a, &b, sizeof a) != 0 && meet(a, b);
}

/* Few layouts and places, so that the same window comes up often, and ops fuse. */
static window pick(uint64_t *state, int rows, int columns, bool dense)
{
    const int layouts[][2] = {
        {columns, 1}, {1, rows}, {2 * columns, 2}, {-columns, -1}, {columns + 2, 1}};
    const int *steps = layouts[dense || choose(state, 2) ? 0 : choose(state, COUNT_OF(layouts))];
    window w = {(int)choose(state, ARRAYS), 0, rows, columns, {steps[0], steps[1]}};
    const int reach = cell_of(w, count_of(w) - 1);
    w.first =
        (reach < 0 ? -reach : 0) + (choose(state, 3) ? 0 : (int[]){1, 24, 48}[choose(state, 3)]);
    return w;
}

static bool is_valid(const random_op *op)
{
    switch (op->kind) {
    case MIX: return !clash(op->out, op->a) && !clash(op->out, op->b);
    case SWAP_IF: return !meet(op->out, op->a) && !clash(op->out, op->b) && !clash(op->a, op->b);
    case BROADCAST_ONE:
    case LOOK_UP: return !meet(op->out, op->a) && !clash(op->out, op->b);
    case TOTAL:
    case BINS:
    case WORDS:
    case FILL: return true;
    default: return !clash(op->out, op->a);
    }
}

static random_op make_op(uint64_t *state, int rows, int columns)
{
    for (;;) {
        const op_kind kind = choose(state, 3) ? (op_kind)choose(state, OP_KINDS) : MIX;
        random_op op = {.kind = kind, .live = kind < USER_COPY && choose(state, 8) == 0};
        op.out = kind == TOTAL  ? pick(state, 1, 1, true)
                 : kind == BINS ? pick(state, 1, 5, false)
                                : pick(state, rows, columns, kind == USER_COPY);
        op.a = kind == BROADCAST_ONE ? pick(state, 1, 1, true)
               : kind == LOOK_UP     ? pick(state, 1, 5, false)
                                     : pick(state, rows, columns, kind == USER_COPY);
        op.b = pick(state, rows, columns, false);
        if (is_valid(&op))
            return op;
    }
}

void make_program(uint64_t seed, random_op ops[OPS])
{
    uint64_t state = seed << 20;
    for (int k = 0; k < OPS; k++)
        if (k < ARRAYS - KEPT)
            ops[k] = (random_op){.kind = WORDS, .out = {KEPT + k, 0, 4, CELLS / 4, {CELLS / 4, 1}}};
        else
            ops[k] = choose(&state, 6) ? make_op(&state, 4, 6) : make_op(&state, 3, 4);
}

/* Reads see `before`, and writes go to `m`. */
static void run_on_rank(model *m, const model *before, const random_op *op, int r)
{
#define OLD(who, w, i) before->cell[who][(w).array][cell_of(w, i)]
#define NEW(w, i) m->cell[r][(w).array][cell_of(w, i)]
    const window shape = op->kind == TOTAL || op->kind == BINS ? op->a : op->out;
    uint64_t running = 0;
    for (int i = 0; i < count_of(op->out) && (op->kind == TOTAL || op->kind == BINS); i++)
        NEW(op->out, i) = 0;
    for (int i = 0; i < (op->live ? m->live_rows * shape.columns : count_of(shape)); i++) {
        const uint64_t a = op->a.rows ? OLD(r, op->a, i % count_of(op->a)) : 0,
                       b = op->b.rows ? OLD(r, op->b, i) : 0;
        const tt_block block = tt_philox(m->seed, m->draw, (uint64_t)(r * 1000 + i) / 2);
        switch (op->kind) {
        case MIX:
        case BROADCAST_ONE: NEW(op->out, i) = a * 3 + (b >> 7) + m->parameter + (uint64_t)i; break;
        case SWAP_IF:
            NEW(op->out, i) = b & 1 ? a : OLD(r, op->out, i);
            NEW(op->a, i) = b & 1 ? OLD(r, op->out, i) + 1 : a;
            break;
        case TOTAL: NEW(op->out, 0) += a ^ b; break;
        case LOOK_UP: NEW(op->out, i) = OLD(r, op->a, (int)(b % 5)); break;
        case BINS: NEW(op->out, (int)(b % 5)) += a; break;
        case SCAN: NEW(op->out, i) = running += a; break;
        case WORDS: memcpy(&NEW(op->out, i), &block.word[i % 2 ? 2 : 0], sizeof a); break;
        case FILL: NEW(op->out, i) = 12345; break;
        case BROADCAST: NEW(op->out, i) = OLD(ranks - 1, op->a, i); break;
        case SHIFT: NEW(op->out, i) = OLD((r + ranks - 1) % ranks, op->a, i); break;
        default: NEW(op->out, i) = a; break;
        }
        for (int other = 0; other < ranks && op->kind == ALLREDUCE; other++)
            NEW(op->out, i) += other == r ? 0 : OLD(other, op->a, i);
    }
}

void model_run(model *m, const random_op *op)
{
    const model before = *m;
    for (int r = 0; r < ranks; r++)
        run_on_rank(m, &before, op, r);
    m->draw += op->kind == WORDS;
}
