/* Placement as a pure function, on machines that are described in XML. */
#include "topology/assign.h"
#include "topology/placement.h"

#include "tests/unit/unit.h"

#include <stdio.h>
#include <string.h>

enum { MOST = 40, GPUS = 8 };

/* In eight-gpus.xml, the even CPUs and GPUs 0 to 3 are on socket 0. In uneven.xml, NUMA node n has
 * CPUs 4n to 4n + 3, and the first two nodes share a socket. */
static tt_machine *eight, *uneven;

static struct {
    tt_machine *machine;
    int count;
    tt_entrant ranks[MOST];
    tt_gpu_id gpus[MOST][GPUS];
    tt_placement placed[MOST];
} job;

/* `gpus` has a digit for each visible GPU, by ordinal: its number in the machine. */
static void show(int rank, const char *gpus)
{
    tt_pci addresses[GPUS] = {0};
    (void)tt_machine_gpus(job.machine, addresses, GPUS);
    job.ranks[rank].gpu_count = (int)strlen(gpus);
    job.ranks[rank].gpus = job.gpus[rank];
    for (int k = 0; gpus[k]; k++)
        job.gpus[rank][k] = (tt_gpu_id){{(unsigned char)gpus[k]}, addresses[gpus[k] - '0']};
}

static void start(tt_machine *machine, int count, const char *gpus)
{
    job.machine = machine;
    job.count = count;
    for (int r = 0; r < count; r++) {
        job.ranks[r] = (tt_entrant){.cpus = tt_machine_allowed(machine),
                                    .unbound = true,
                                    .may_bind = true,
                                    .job_rank = -1,
                                    .chosen = -1};
        show(r, gpus);
    }
}

/* Binds each rank to one CPU, which is given as a hexadecimal digit. */
static void launch_on(const char *cpus)
{
    for (int r = 0; cpus[r]; r++) {
        CPU_ZERO(&job.ranks[r].cpus);
        CPU_SET(strtoul((char[]){cpus[r], '\0'}, NULL, 16), &job.ranks[r].cpus);
        job.ranks[r].unbound = false;
    }
}

static void allow(size_t first, size_t last)
{
    for (int r = 0; r < job.count; r++)
        for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (cpu < first || cpu > last)
                CPU_CLR(cpu, &job.ranks[r].cpus);
}

/* Returns the ranks' GPUs in the form that show() takes. */
static const char *place(void)
{
    static char gpus[MOST + 1];
    assert_ok(tt_place(job.machine, job.ranks, job.count, job.placed));
    memset(gpus, 0, sizeof gpus);
    for (int r = 0; r < job.count; r++)
        gpus[r] = job.placed[r].device < 0 ? '-' : (char)job.gpus[r][job.placed[r].device].uuid[0];
    return gpus;
}

static const tutti_placement *described(int rank)
{
    static tutti_placement description;
    tt_placement_describe(job.machine, &job.placed[rank], &description);
    return &description;
}

static void assert_left_alone(void)
{
    (void)place();
    for (int r = 0; r < job.count; r++) {
        assert_int_not_equal(job.placed[r].binding, TUTTI_BOUND_BY_TUTTI);
        assert_true(CPU_EQUAL(&job.placed[r].cpus, &job.ranks[r].cpus));
    }
}

static void a_full_node_pairs_cores_memory_gpus_and_nics(void **state)
{
    (void)state;
    start(eight, 8, "01234567");
    assert_string_equal(place(), "01234567");
    for (int r = 0; r < 8; r++) {
        char cpus[48], nic[32];
        const int cpu = r % 4 * 4 + r / 4;
        (void)snprintf(cpus, sizeof cpus, "%d,%d,%d,%d", cpu, cpu + 2, cpu + 16, cpu + 18);
        (void)snprintf(nic, sizeof nic, "mlx5_%d", r);
        assert_string_equal(described(r)->cpus, cpus);
        assert_string_equal(described(r)->nic, nic);
        assert_int_equal(job.placed[r].numa_node, r / 4);
    }
}

static void bound_ranks_take_the_gpus_of_their_sockets(void **state)
{
    (void)state;
    start(eight, 8, "01234567");
    launch_on("01234567");
    assert_string_equal(place(), "04152637");
    assert_left_alone();
}

static void a_far_gpu_is_better_than_a_shared_one(void **state)
{
    (void)state;
    start(eight, 8, "01234567");
    launch_on("02468ace");
    assert_string_equal(place(), "01234567");
    assert_int_equal(job.placed[3].gpu_distance, TUTTI_NEAR);
    assert_int_equal(job.placed[4].gpu_distance, TUTTI_OTHER_SOCKET);
    assert_int_equal(job.placed[4].numa_node, 0);
}

static void spare_ranks_share_evenly_and_spare_gpus_spread(void **state)
{
    (void)state;
    start(eight, 16, "01234567");
    assert_string_equal(place(), "0011223344556677");
    start(eight, 4, "01234567");
    assert_string_equal(place(), "0145");
    assert_string_equal(described(2)->cpus, "1,3,5,7,17,19,21,23");
}

static void a_task_takes_the_one_gpu_that_it_sees(void **state)
{
    (void)state;
    start(eight, 3, "5");
    show(1, "2");
    assert_string_equal(place(), "525");
    for (int r = 0; r < 3; r++) {
        assert_int_equal(job.placed[r].device, 0);
        assert_int_equal(job.placed[r].visible_gpus, 2);
        assert_int_equal(job.placed[r].hidden_peers, r == 1 ? 2 : 1);
    }
}

static void locality_follows_the_address_and_not_the_ordinal(void **state)
{
    (void)state;
    start(eight, 4, "3654");
    assert_string_equal(place(), "3654");
    assert_string_equal(described(0)->nic, "mlx5_3");
    assert_string_equal(described(1)->gpu_pci, "0000:a3:00.0");
    for (int r = 0; r < 4; r++)
        assert_int_equal(job.placed[r].numa_node, r > 0);
    launch_on("1305");
    assert_string_equal(place(), "6534");
}

static void the_parts_of_one_card_are_told_apart(void **state)
{
    (void)state;
    start(eight, 2, "01");
    job.gpus[0][1].pci = job.gpus[1][1].pci = job.gpus[0][0].pci;
    assert_string_equal(place(), "01");
}

static void the_others_make_way_for_a_chosen_gpu(void **state)
{
    (void)state;
    start(eight, 2, "04");
    job.ranks[1].chosen = 0;
    assert_string_equal(place(), "40");
    assert_int_equal(job.placed[1].numa_node, 0);
    job.ranks[0].chosen = 0;
    assert_string_equal(place(), "00");
}

static void parts_of_a_job_keep_off_each_others_gpus(void **state)
{
    (void)state;
    for (int odd = 0; odd < 2; odd++) {
        start(eight, 4, "01234567");
        for (int r = 0; r < 4; r++)
            job.ranks[r].job_rank = 8 + 2 * r + odd;
        assert_left_alone();
        launch_on(odd ? "1357" : "0246");
        assert_string_equal(place(), odd ? "1357" : "0246");
    }
}

static void an_uneven_node_is_placed_by_distance(void **state)
{
    (void)state;
    start(uneven, 3, "012");
    launch_on("905");
    assert_string_equal(place(), "201");
    assert_int_equal(job.placed[1].gpu_distance, TUTTI_SAME_SOCKET);
    assert_string_equal(described(0)->nic, "mlx5_0"); /* and not the nearer Ethernet */
    assert_int_equal(described(0)->installed_gpus, 3);
    start(uneven, 3, "012");
    assert_string_equal(place(), "012");
    assert_string_equal(described(0)->cpus, "0-1,4-5");
    assert_string_equal(described(1)->cpus, "2-3,6-7");
    assert_string_equal(described(2)->cpus, "8-11");
    assert_int_equal(job.placed[0].numa_node, 1);
}

static void a_gpu_of_unknown_place_takes_no_cores_from_the_others(void **state)
{
    (void)state;
    start(eight, 2, "70");
    job.gpus[0][0].pci.bus = job.gpus[1][0].pci.bus = 0xff;
    assert_string_equal(place(), "70");
    assert_int_equal(job.placed[1].numa_node, 0);
    assert_int_equal(job.placed[0].numa_node, 1);
    assert_string_equal(described(0)->nic, "mlx5_4");
}

static void assert_fair(int cores, int threads)
{
    cpu_set_t taken = {0};
    for (const tt_placement *rank = job.placed; rank < job.placed + job.count; rank++) {
        assert_int_equal(rank->binding, TUTTI_BOUND_BY_TUTTI);
        assert_in_range(CPU_COUNT(&rank->cpus), cores / job.count * threads,
                        tt_divide_up(cores, job.count) * threads);
        assert_false(tt_cpus_meet(&taken, &rank->cpus));
        assert_int_not_equal(rank->gpu_distance, TUTTI_OTHER_SOCKET);
        CPU_OR(&taken, &taken, &rank->cpus);
    }
    assert_true(CPU_EQUAL(&taken, &job.ranks[0].cpus));
}

static void binding_deals_out_all_allowed_cores_fairly(void **state)
{
    static const char *const views[] = {"", "01234567", "3654", "0123", "7"};
    (void)state;
    for (int count = 2; count <= 16; count++)
        for (size_t v = 0; v < TT_COUNT_OF(views); v++) {
            start(eight, count, views[v]);
            (void)place();
            if (v < 1 || count <= 8 || job.placed[0].binding == TUTTI_BOUND_BY_TUTTI)
                assert_fair(16, 2);
            else
                assert_left_alone();
        }
    start(uneven, 3, "");
    allow(3, 9);
    (void)place();
    assert_fair(7, 1);
}

static void binding_is_left_out_where_it_could_harm(void **state)
{
    (void)state;
    start(eight, 1, "5");
    assert_left_alone();
    assert_int_equal(job.placed[0].numa_node, 1);
    start(eight, 17, "");
    assert_left_alone();
    assert_false(job.placed[0].crowded);
    assert_int_equal(job.placed[0].numa_node, -1);
    start(eight, 33, "");
    assert_left_alone();
    assert_true(job.placed[0].crowded);
    start(eight, 16, "0"); /* half of them would be on the other socket */
    assert_left_alone();
    start(eight, 4, "");
    allow(0, 19); /* some cores have two threads, and some one */
    assert_left_alone();
    start(eight, 4, "");
    launch_on("3");
    assert_left_alone();
    start(eight, 4, "");
    job.ranks[2].may_bind = false;
    assert_left_alone();
}

enum { FEW_RANKS = 6, FEW_DEVICES = 3 };

/* Uneven loads outweigh any cost. */
static int64_t score(int64_t cost[FEW_RANKS][FEW_DEVICES], const int *choice)
{
    int64_t total = 0, load[FEW_DEVICES] = {0};
    for (int r = 0; r < FEW_RANKS; r++) {
        if (cost[r][choice[r]] == TT_FORBIDDEN)
            return INT64_MAX;
        total += cost[r][choice[r]] + 1000 * load[choice[r]]++;
    }
    return total;
}

static void the_assignment_is_the_best_of_all(void **state)
{
    (void)state;
    for (uint64_t seed = 0, random = 0; seed < 300; seed++) {
        int64_t cost[FEW_RANKS][FEW_DEVICES], best = INT64_MAX;
        int choice[FEW_RANKS];
        for (int r = 0; r < FEW_RANKS; r++) {
            for (int d = 0; d < FEW_DEVICES; d++) {
                random = tt_hash(random, seed);
                cost[r][d] = random % 16 < 7 ? TT_FORBIDDEN : (int64_t)(random >> 60);
            }
            cost[r][(random >> 8) % FEW_DEVICES] = (int64_t)(random >> 16 & 15);
        }
        for (int all = 0; all < 3 * 3 * 3 * 3 * 3 * 3; all++) {
            for (int r = 0, rest = all; r < FEW_RANKS; r++, rest /= FEW_DEVICES)
                choice[r] = rest % FEW_DEVICES;
            best = tt_min(best, score(cost, choice));
        }
        assert_ok(tt_assign(cost[0], FEW_RANKS, FEW_DEVICES, choice));
        assert_int_equal(score(cost, choice), best);
    }
}

static void a_long_list_of_cpus_is_cut_short(void **state)
{
    (void)state;
    start(eight, 1, "");
    for (size_t cpu = 33; cpu < CPU_SETSIZE; cpu += 2)
        CPU_SET(cpu, &job.ranks[0].cpus);
    (void)place();
    assert_memory_equal(described(0)->cpus, "0-31,33,35,", 11);
    assert_string_equal(strrchr(described(0)->cpus, ','), ",...");
}

/* hwloc is told that this host has two NUMA nodes, of which the first is real. */
static void a_preference_for_a_numa_node_yields_to_another_and_ends(void **state)
{
    (void)state;
    assert_int_equal(setenv("HWLOC_SYNTHETIC", "package:2 numa:1 pu:1", 1), 0);
    assert_int_equal(setenv("HWLOC_THISSYSTEM", "1", 1), 0);
    assert_false(tt_host_begin_preferring(-1));
    if (!tt_host_begin_preferring(0))
        skip(); /* a container may forbid memory policies */
    assert_false(tt_host_has_default_memory());
    assert_false(tt_host_begin_preferring(0));
    tt_host_end_preferring();
    assert_true(tt_host_has_default_memory());
}

static int read_machines(void **state)
{
    (void)state;
    return tt_machine_read(FIXTURES "/eight-gpus.xml", &eight) != TUTTI_OK ||
           tt_machine_read(FIXTURES "/uneven.xml", &uneven) != TUTTI_OK;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_node_pairs_cores_memory_gpus_and_nics),
        cmocka_unit_test(bound_ranks_take_the_gpus_of_their_sockets),
        cmocka_unit_test(a_far_gpu_is_better_than_a_shared_one),
        cmocka_unit_test(spare_ranks_share_evenly_and_spare_gpus_spread),
        cmocka_unit_test(a_task_takes_the_one_gpu_that_it_sees),
        cmocka_unit_test(locality_follows_the_address_and_not_the_ordinal),
        cmocka_unit_test(the_parts_of_one_card_are_told_apart),
        cmocka_unit_test(the_others_make_way_for_a_chosen_gpu),
        cmocka_unit_test(parts_of_a_job_keep_off_each_others_gpus),
        cmocka_unit_test(an_uneven_node_is_placed_by_distance),
        cmocka_unit_test(a_gpu_of_unknown_place_takes_no_cores_from_the_others),
        cmocka_unit_test(binding_deals_out_all_allowed_cores_fairly),
        cmocka_unit_test(binding_is_left_out_where_it_could_harm),
        cmocka_unit_test(the_assignment_is_the_best_of_all),
        cmocka_unit_test(a_long_list_of_cpus_is_cut_short),
        cmocka_unit_test(a_preference_for_a_numa_node_yields_to_another_and_ends)};
    return cmocka_run_group_tests(tests, read_machines, NULL);
}
