/* usage: model RANKS ROUNDS
 * Runs the shared-memory protocol under ThreadSanitizer. That judges each pair of accesses by C's
 * memory model and not by this CPU's, so a run on x86 finds an order that only Arm would miss. */
#include "exports.h"
#include "tests/soak/mix.h"
#include "threads.h"

#include <stdlib.h>

enum { LONGEST = 70000 }; /* more than a stage holds */

static int rounds;

/* Small blocks in long batches go round the rings of posts and cells. Larger ones take the stages,
 * the crates and the paths on which ranks reach into each other's buffers. */
static void run_batches(mix *m, int round)
{
    enum { BATCHES = 12, REPEATS = 2 };
    static const int64_t counts[] = {1100, 5000, 1100, LONGEST};
    for (int batch = 0; batch < BATCHES + REPEATS * MIX_KINDS; batch++) {
        m->size_bits = batch % 3 ? 5 : 12;
        if (batch < BATCHES)
            mix_prepare(m);
        else
            mix_prepare_lone(m, (batch - BATCHES) / REPEATS, counts[round % (int)COUNT_OF(counts)]);
        mix_issue(m);
        mix_check(m);
    }
}

static void one_rank(void)
{
    tutti_config config = TUTTI_CONFIG_INIT;
    tutti_comm *all = NULL;
    config.backend = TUTTI_BACKEND_CPU;
    OK(tutti_comm_create(MPI_COMM_WORLD, &config, &all));
    const int64_t room = (int64_t)ranks * LONGEST;
    uint32_t *plain = calloc(3 * (size_t)room, sizeof *plain);
    assert_non_null(plain);
    mix m = {.send[1] = TUTTI_ARRAY(plain, room),
             .recv[1] = TUTTI_ARRAY(plain + room, room),
             .host = plain + 2 * room};
    OK(tutti_alloc(all, TUTTI_U32, room, &m.send[0]));
    OK(tutti_alloc(all, TUTTI_U32, room, &m.recv[0]));

    /* Each round's board takes the pages that the last one's has freed. */
    for (int round = 0; round < rounds; round++) {
        OK(tutti_comm_dup(all, &m.comm));
        export_and_retire(m.comm, 2);
        run_batches(&m, round);
        OK(tutti_comm_destroy(m.comm));
    }
    OK(tutti_comm_destroy(all));
    free(plain);
}

int main(int argc, char **argv)
{
    ranks = argc == 3 ? (int)strtol(argv[1], NULL, 10) : 0;
    rounds = argc == 3 ? (int)strtol(argv[2], NULL, 10) : 0;
    if (ranks < 2 || ranks > MOST_THREADS || rounds < 1) {
        (void)fprintf(stderr, "usage: model RANKS ROUNDS, with 2 to %d ranks\n", MOST_THREADS);
        return 2;
    }
    run_as_ranks(ranks, one_rank);
    return 0;
}
