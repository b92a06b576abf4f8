/* The stream plan of ranks that are placed on described machines. */
#include "../unit/unit.h"

#include "topology/placement.h"
#include "topology/streams.h"

enum { MOST_RANKS = 64, MOST_GPUS = 8 };

typedef struct {
    int count;
    uint64_t node[MOST_RANKS], gpu[MOST_RANKS];
} job;

/* Adds a node whose unbound ranks see all of its GPUs. Returns how many those are. */
static int add_node(job *j, const char *fixture, int ranks)
{
    tt_machine *machine = NULL;
    tt_pci addresses[MOST_GPUS];
    tt_gpu_id gpus[MOST_GPUS];
    tt_entrant entrants[MOST_RANKS];
    tt_placement placements[MOST_RANKS];
    assert_int_equal(tt_machine_read(fixture, &machine), TUTTI_OK);
    const int count = tt_machine_gpus(machine, addresses, MOST_GPUS), first = j->count;
    for (int g = 0; g < count; g++)
        gpus[g] = (tt_gpu_id){{(unsigned char)(g + 1)}, addresses[g]};
    for (int r = 0; r < ranks; r++)
        entrants[r] = (tt_entrant){tt_machine_allowed(machine), true, true, -1, -1, count, gpus};
    assert_int_equal(tt_place(machine, entrants, ranks, placements), TUTTI_OK);
    for (int r = 0; r < ranks; r++, j->count++) {
        j->node[j->count] = (uint64_t)first;
        j->gpu[j->count] = (uint64_t)first * 256 + placements[r].gpu.uuid[0];
    }
    tt_machine_free(machine);
    return count;
}

/* The plan of a communicator of every `step`th rank. Each peer's tier must have a stream. */
static tt_link_streams plan(const job *j, int rank, int step, bool on_gpus, int *streams)
{
    job part = {0};
    tt_layout nodes, gpus;
    for (int r = rank % step; r < j->count; r += step, part.count++) {
        part.node[part.count] = j->node[r];
        part.gpu[part.count] = j->gpu[r];
    }
    assert_int_equal(tt_layout_make(part.node, part.count, rank / step, &nodes), TUTTI_OK);
    assert_int_equal(tt_layout_make(part.gpu, part.count, rank / step, &gpus), TUTTI_OK);
    const tt_link_streams own = tt_streams_plan(&nodes, on_gpus ? &gpus : NULL, streams);
    bool reached[TT_TIERS] = {false};
    for (int peer = 0; peer < part.count; peer++)
        reached[tt_tier_of_peer(&nodes, on_gpus ? &gpus : NULL, peer)] |= peer != rank / step;
    for (tt_tier tier = TT_TIER_GPU; tier < TT_TIERS; tier++)
        assert_int_equal(reached[tier], own.of_tier[tier] >= TT_COMPUTE_STREAMS);
    tt_layout_free(&nodes);
    tt_layout_free(&gpus);
    return own;
}

static void expect(tt_link_streams streams, int gpu, int node, int network, tt_tier widest)
{
    assert_memory_equal(streams.of_tier, ((int[]){gpu, node, network}), sizeof streams.of_tier);
    assert_int_equal(streams.widest, widest);
}

static void each_communicator_has_a_stream_for_each_of_its_tiers(void **state)
{
    (void)state;
    job j = {0};
    int streams = TT_COMPUTE_STREAMS;
    add_node(&j, FIXTURES "/eight-gpus.xml", 8);
    expect(plan(&j, 3, 1, true, &streams), 0, 2, 0, TT_TIER_NODE);
    add_node(&j, FIXTURES "/eight-gpus.xml", 8);
    for (int rank = 0; rank < j.count; rank++) {
        streams = TT_COMPUTE_STREAMS;
        expect(plan(&j, rank, 1, true, &streams), 0, 2, 3, TT_TIER_NETWORK);
        expect(plan(&j, rank, 8, true, &streams), 0, 0, 4, TT_TIER_NETWORK);
        expect(plan(&j, rank, 16, true, &streams), 0, 0, 0, TT_TIER_GPU);
        assert_int_equal(streams, 5);
    }
}

static void ranks_that_share_a_gpu_have_one_more(void **state)
{
    (void)state;
    job j = {0};
    add_node(&j, FIXTURES "/eight-gpus.xml", 16);
    for (int rank = 0; rank < j.count; rank++) {
        expect(plan(&j, rank, 1, true, &(int){2}), 2, 3, 0, TT_TIER_NODE);
        expect(plan(&j, rank, 1, false, &(int){2}), 0, 2, 0, TT_TIER_NODE);
    }
}

static void on_uneven_nodes_only_the_ranks_that_need_a_stream_have_it(void **state)
{
    (void)state;
    job probe = {0}, j = {0};
    const int gpus = add_node(&probe, FIXTURES "/uneven.xml", 1);
    int sharers = 0;
    add_node(&j, FIXTURES "/uneven.xml", gpus + 1);
    add_node(&j, FIXTURES "/eight-gpus.xml", 1);
    for (int rank = 0; rank <= gpus; rank++)
        sharers += plan(&j, rank, 1, true, &(int){2}).of_tier[TT_TIER_GPU] != TT_MAIN_STREAM;
    assert_int_equal(sharers, 2);
    expect(plan(&j, gpus + 1, 1, true, &(int){2}), 0, 0, 2, TT_TIER_NETWORK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_communicator_has_a_stream_for_each_of_its_tiers),
        cmocka_unit_test(ranks_that_share_a_gpu_have_one_more),
        cmocka_unit_test(on_uneven_nodes_only_the_ranks_that_need_a_stream_have_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
