/* Random programs, with aliasing, strides and collectives, give the model's results however they
 * are run. TUTTI_TEST_PROGRAMS sets how many there are. */
#include "model.h"

#include <stdlib.h>

typedef struct {
    tutti_comm *comm;
    tutti_recorder *rec;
    tutti_rng *rng;
    tutti_view arrays[ARRAYS], live;
} stage;

static tutti_view view_of(const tutti_view *arrays, window w)
{
    tutti_view view = tutti_view_slice(arrays[w.array], 0, w.first, 1);
    view.axes = 2;
    view.axis[0] = (tutti_axis){w.rows, 8 * (int64_t)w.steps[0], 0, w.rows};
    view.axis[1] = (tutti_axis){w.columns, 8 * (int64_t)w.steps[1], 0, w.columns};
    return view;
}

static tutti_status shift(const stage *s, tutti_view a, tutti_view out)
{
    TUTTI_GROUP(both, s->rec, NULL);
    OK(tutti_send(s->rec, s->comm, a, (rank + 1) % ranks));
    OK(tutti_recv(s->rec, s->comm, out, (rank + ranks - 1) % ranks));
    return tutti_guard_commit(&both);
}

static tutti_status issue(const stage *s, const tutti_view *arrays, const random_op *op, uint64_t p)
{
    static const char *const texts[] = {[MIX] = "out = a * 3 + (b >> 7) + p + index",
                                        [SWAP_IF] =
                                            "old = out; if (b & 1) { out = a; a = old + 1 }",
                                        [TOTAL] = "out = sum(a ^ b)",
                                        [BROADCAST_ONE] = "out = a * 3 + (b >> 7) + p + index",
                                        [LOOK_UP] = "out = a[b % 5]",
                                        [BINS] = "out[b % 5] = sum(a)",
                                        [SCAN] = "out = scan_sum(a)"};
    tutti_view out = view_of(arrays, op->out), a = view_of(arrays, op->a),
               b = view_of(arrays, op->b);
    tutti_view *shape = op->kind == TOTAL || op->kind == BINS ? &a : &out;
    const tutti_range mine = {rank * (int64_t)1000, tutti_view_count(out), 1 << 20};
    *shape = op->live ? tutti_view_live(*shape, s->live) : *shape;
    switch (op->kind) {
    case WORDS: return tutti_rng_bits(s->rec, s->rng, tutti_by_range(mine), out);
    case FILL: return tutti_fill(s->rec, &(uint64_t){12345}, out);
    case COPY: return tutti_copy(s->rec, a, out);
    case USER_COPY: return tutti_user(s->rec, &copy_by_user, TUTTI_READS(a), TUTTI_WRITES(out));
    case ALLREDUCE: return tutti_allreduce(s->rec, s->comm, a, out, TUTTI_SUM);
    case BROADCAST: return tutti_broadcast(s->rec, s->comm, a, out, ranks - 1);
    case SHIFT: return shift(s, a, out);
    default: return tutti_zip(s->rec, texts[op->kind], V(out), V(a), V(b), TUTTI_PARAM(p));
    }
}

static void issue_all(const stage *s, const random_op *ops, mode how, uint64_t p)
{
    tutti_view arrays[ARRAYS];
    for (int k = 0; k < ARRAYS; k++)
        arrays[k] = k < KEPT || how == ALONE ? s->arrays[k] : tutti_temp(s->rec, TUTTI_U64, CELLS);
    for (int k = 0; k < OPS; k++)
        OK(issue(s, arrays, &ops[k], p));
}

/* Runs a program twice, with other live counts and parameters. Returns its steps, if recorded. */
static int64_t check_program(const stage *s, uint64_t seed, mode how)
{
    model *m = host_array(1, sizeof *m);
    random_op ops[OPS];
    tutti_program *program = NULL;
    make_program(seed, ops);
    OK(tutti_rng_seed(s->rng, m->seed = seed));
    for (int r = 0; r < ranks; r++)
        for (int c = 0; c < KEPT * CELLS; c++)
            m->cell[r][c / CELLS][c % CELLS] = scramble(seed, (uint64_t)r, (uint64_t)c);
    for (int k = 0; k < KEPT; k++)
        OK(tutti_upload(s->rec, m->cell[rank][k], s->arrays[k]));
    OK(tutti_wait(s->rec));
    if (how == RECORDED) {
        OK(tutti_record_begin(s->rec));
        issue_all(s, ops, how, 0);
        OK(tutti_record_end(s->rec, &program));
    }
    for (int run = 0; run < 2; run++) {
        const uint64_t p = m->parameter = seed + (uint64_t)run;
        m->live_rows = (int)(p % 4);
        OK(tutti_fill(s->rec, &(int64_t){m->live_rows}, s->live));
        if (how == RECORDED) {
            (void)TUTTI_SET(program, p); /* a rare program has no zip */
            OK(tutti_replay(program));
        } else {
            OK(how == GROUPED ? tutti_group_begin(s->rec, NULL) : TUTTI_OK);
            issue_all(s, ops, how, p);
            OK(how == GROUPED ? tutti_group_end(s->rec) : TUTTI_OK);
        }
        for (int k = 0; k < OPS; k++)
            model_run(m, &ops[k]);
    }
    for (int k = 0; k < KEPT; k++) {
        uint64_t cells[CELLS];
        OK(tutti_download(s->rec, s->arrays[k], cells));
        OK(tutti_wait(s->rec));
        for (int c = 0; c < CELLS; c++)
            if (cells[c] != m->cell[rank][k][c])
                FAIL("cell %d of array %d is not the model's", c, k);
    }
    const int64_t steps = program ? info_of(program).steps : 0;
    OK(tutti_program_destroy(program));
    release_all();
    return steps;
}

static int64_t check_programs(const char *optimize)
{
    const char *wanted = getenv("TUTTI_TEST_PROGRAMS");
    /* On the GPU, each new pass is compiled. */
    const uint64_t programs = wanted     ? strtoull(wanted, NULL, 10)
                              : on_gpu() ? 4
                                         : 300U / (unsigned)ranks;
    int64_t steps = 0;
    stage s;
    setenv("TUTTI_OPTIMIZE", optimize, 1);
    OK(tutti_comm_create(MPI_COMM_WORLD, NULL, &s.comm));
    unsetenv("TUTTI_OPTIMIZE");
    s.rec = tutti_comm_recorder(s.comm);
    OK(tutti_rng_create(s.comm, TUTTI_RNG_PHILOX, 0, &s.rng));
    OK(tutti_alloc(s.comm, TUTTI_I64, 1, &s.live));
    for (int k = 0; k < ARRAYS; k++)
        OK(tutti_alloc(s.comm, TUTTI_U64, CELLS, &s.arrays[k]));
    for (uint64_t k = 0; k < programs; k++)
        for (mode how = 0; how < MODES; how++) {
            const uint64_t seed = 1000000 * (uint64_t)ranks + k;
            describe("seed %llu, mode %d, TUTTI_OPTIMIZE=%s", (unsigned long long)seed, how,
                     optimize);
            steps += check_program(&s, seed, how);
        }
    tutti_rng_destroy(s.rng);
    OK(tutti_comm_destroy(s.comm));
    return steps;
}

static void optimised_unoptimised_and_model_results_agree(void **state)
{
    (void)state;
    if (ranks > MOST_RANKS)
        skip();
    const int64_t plain = check_programs("0");
    assert_true(check_programs("1") < plain);
}

SUITE(property, TEST(optimised_unoptimised_and_model_results_agree));
