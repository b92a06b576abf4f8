/* tutti-info's findings, each brought about by one change to a sound job. */
#include "info/info.h"

#include "../unit/unit.h"

#include <stdio.h>
#include <string.h>

enum { PER_HOST = 4, MOST = 200 };

static info_rank ranks[MOST];
static info_report report = {.ranks = ranks};

static void give_gpu(int rank, int gpu)
{
    tutti_placement *place = &ranks[rank].place;
    place->device = gpu;
    place->island = place->host + gpu;
    (void)snprintf(place->gpu_pci, sizeof place->gpu_pci, "0000:%02x:00.0", gpu & 0xff);
    (void)snprintf(place->gpu_uuid, sizeof place->gpu_uuid, "GPU-%d", place->island);
}

/* Two hosts, with a GPU for each rank. */
static int make_sound_job(void **state)
{
    (void)state;
    report.size = 2 * PER_HOST;
    for (int r = 0; r < MOST; r++) {
        ranks[r] = (info_rank){.place = {.host = r - r % PER_HOST,
                                         .node = r / PER_HOST,
                                         .local_rank = r % PER_HOST,
                                         .local_size = PER_HOST,
                                         .reaches_peers = 1,
                                         .cpus = "8-11",
                                         .visible_gpus = PER_HOST,
                                         .installed_gpus = 2 * PER_HOST},
                               .version = {"0.1.0", [6] = "2.28.3"},
                               .shm_bytes = 1 << 30};
        (void)snprintf(ranks[r].host, INFO_TEXT, "n%d", r / PER_HOST);
        give_gpu(r, r % PER_HOST);
    }
    return 0;
}

static void assert_finds(const char *kind, const char *who, const char *problem, const char *flag)
{
    info_finding found[INFO_KINDS];
    assert_int_equal(info_find(&report, found), 1);
    assert_string_equal(found[0].kind, kind);
    assert_string_equal(found[0].ranks, who);
    if (!strstr(found[0].problem, problem) || !strstr(found[0].remedy, flag))
        fail_msg("%s; %s", found[0].problem, found[0].remedy);
}

static void a_sound_job_has_none(void **state)
{
    info_finding found[INFO_KINDS];
    (void)state;
    ranks[1].place.gpu_distance = TUTTI_SAME_SOCKET;
    assert_int_equal(info_find(&report, found), 0);
}

static void a_rank_far_from_its_gpu(void **state)
{
    (void)state;
    ranks[2].place.gpu_distance = ranks[3].place.gpu_distance = TUTTI_OTHER_SOCKET;
    ranks[7].place.gpu_distance = TUTTI_OTHER_SOCKET;
    assert_finds("far-from-gpu", "2-3,7", "rank 2 on n0 is bound to CPUs 8-11, and its GPU 0000:02",
                 "--bind-to none");
}

static void idle_gpus(void **state)
{
    (void)state;
    give_gpu(6, 1);
    ranks[5].place.mps = ranks[6].place.mps = 1;
    assert_finds("idle-gpus", "4", "see 4 GPUs and use 3", "--ntasks-per-gpu");
}

static void a_cpu_job_on_gpu_nodes(void **state)
{
    (void)state;
    for (int r = 0; r < report.size; r++) {
        ranks[r].place.device = -1;
        ranks[r].place.visible_gpus = 0;
    }
    assert_finds("unseen-gpus", "0,4", "with 4 ranks, sees 0 of 8 GPUs", "--gpus-per-node");
}

static void a_gpu_shared_without_mps(void **state)
{
    (void)state;
    give_gpu(6, 1);
    ranks[4].place.visible_gpus = ranks[4].place.installed_gpus = 3;
    assert_finds("no-mps", "5-6", "one of 2 ranks on GPU 0000:01:00.0", "tutti-run --mps");
    assert_string_equal(info_transport(&report, 5, INFO_GPU), "ipc");
    assert_string_equal(info_transport(&report, 5, INFO_NODE), "nccl");
    assert_null(info_transport(&report, 4, INFO_GPU));
}

static void hidden_peers(void **state)
{
    (void)state;
    for (int r = 0; r < report.size; r++)
        ranks[r].place.hidden_peers = 3;
    assert_finds("hidden-peers", "0-7", "GPUs of 3 of its host's ranks", "--gpus-per-node");
}

static void a_small_shm(void **state)
{
    (void)state;
    ranks[4].shm_bytes = 64 << 20;
    assert_finds("small-shm", "4", "64 MiB free in /dev/shm, where MPI and NCCL should have 320",
                 "--shm-size");
}

static void versions_that_differ(void **state)
{
    (void)state;
    for (int r = PER_HOST; r < report.size; r++) {
        (void)snprintf(ranks[r].version[0], INFO_TEXT, "0.1.1");
        (void)snprintf(ranks[r].version[6], INFO_TEXT, "2.30.1");
    }
    assert_finds("versions-differ", "4-7",
                 "on n1 has Tutti 0.1.1 where rank 0 has 0.1.0, and NCCL 2.30.1 where rank 0 has "
                 "2.28.3",
                 "LD_LIBRARY_PATH");
}

static void a_long_list_of_ranks_is_cut_short(void **state)
{
    info_finding found[INFO_KINDS];
    (void)state;
    report.size = MOST;
    for (int r = 0; r < MOST; r += 2)
        ranks[r].place.crowded = 1;
    assert_int_equal(info_find(&report, found), 1);
    assert_int_equal(found[0].count, MOST / 2);
    assert_string_equal(strrchr(found[0].ranks, ','), ",...");
}

#define ON_SOUND_JOB(test) cmocka_unit_test_setup(test, make_sound_job)

int main(void)
{
    const struct CMUnitTest tests[] = {ON_SOUND_JOB(a_sound_job_has_none),
                                       ON_SOUND_JOB(a_rank_far_from_its_gpu),
                                       ON_SOUND_JOB(idle_gpus),
                                       ON_SOUND_JOB(a_cpu_job_on_gpu_nodes),
                                       ON_SOUND_JOB(a_gpu_shared_without_mps),
                                       ON_SOUND_JOB(hidden_peers),
                                       ON_SOUND_JOB(a_small_shm),
                                       ON_SOUND_JOB(versions_that_differ),
                                       ON_SOUND_JOB(a_long_list_of_ranks_is_cut_short)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
