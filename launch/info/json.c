/* The report for programs. What does not apply is null. */
#include "info/info.h"

#include "core/json.h"

static void put_text(const char *before, const char *text)
{
    if (text && *text)
        tt_json_string(stdout, before, text);
    else
        printf("%snull", before);
}

static void put_index(const char *before, int index)
{
    printf(index < 0 ? "%snull" : "%s%d", before, index);
}

static void put_gpu(const tutti_placement *place)
{
    static const char *const distances[] = {"near", "same-socket", "other-socket"};
    if (place->device < 0) {
        printf(", \"gpu\": null");
        return;
    }
    put_index(", \"gpu\": {\"ordinal\": ", place->device);
    put_text(", \"pci\": ", place->gpu_pci);
    put_text(", \"uuid\": ", place->gpu_uuid);
    put_text(", \"distance\": ", distances[place->gpu_distance]);
    printf(", \"mps\": %s}", place->mps ? "true" : "false");
}

static void put_measurements(const info_rank *rank)
{
    put_text(", \"host\": ", rank->host);
    put_text(", \"processor\": ", rank->processor);
    for (int l = 0; l < INFO_LIBRARIES; l++) {
        put_text(l ? ", " : ", \"versions\": {", info_library_names[l]);
        put_text(": ", rank->version[l]);
    }
    printf("}, \"seconds\": {\"mpi_init\": %g, \"create\": %g, \"topology\": %g, \"backend\": %g}",
           rank->mpi_seconds, rank->create_seconds, rank->place.topology_seconds,
           rank->place.backend_seconds);
    printf(", \"memory_bytes\": %lld, \"shm_free_bytes\": %lld", (long long)rank->memory_bytes,
           (long long)rank->shm_bytes);
}

static void put_rank(const info_report *report, int r)
{
    const info_rank *rank = &report->ranks[r];
    printf("%s\n  {\"rank\": %d, \"node\": %d, \"local_rank\": %d", r ? "," : "", r,
           rank->place.node, rank->place.local_rank);
    put_text(", \"cpus\": ", rank->place.cpus);
    put_text(", \"bound_by\": ", info_binding(rank));
    put_index(", \"numa_node\": ", rank->place.numa_node);
    put_gpu(&rank->place);
    put_text(", \"nic\": ", rank->place.nic);
    put_text(", \"backend\": ", info_backend(rank));
    for (info_tier tier = 0; tier < INFO_ALL; tier++) {
        put_text(tier ? ", " : ", \"transports\": {", info_tier_names[tier]);
        put_text(": ", info_transport(report, r, tier));
    }
    printf("}");
    if (!report->planned)
        put_measurements(rank);
    printf("}");
}

static void put_checks(const info_report *report)
{
    const char *comma = "";
    for (info_tier tier = 0; tier < INFO_TIERS; tier++) {
        const info_check *check = &report->checks[tier];
        if (!check->ranks && !check->error[0])
            continue;
        printf("%s\n  {\"tier\": \"%s\", \"transport\": \"%s\", \"ranks\": %d", comma,
               info_tier_names[tier], info_transport_name(&report->ranks[0], tier), check->ranks);
        printf(", \"seconds\": {\"first\": %g, \"small\": %g, \"large\": %g}", check->first_seconds,
               check->small_seconds, check->large_seconds);
        put_text(", \"error\": ", check->error);
        printf("}");
        comma = ",";
    }
}

static void put_findings(const info_report *report)
{
    info_finding findings[INFO_KINDS];
    const int count = info_find(report, findings);
    for (int f = 0; f < count; f++) {
        put_text(f ? ",\n  {\"kind\": " : "\n  {\"kind\": ", findings[f].kind);
        put_text(", \"ranks\": ", findings[f].ranks);
        put_index(", \"count\": ", findings[f].count);
        put_text(", \"problem\": ", findings[f].problem);
        put_text(", \"remedy\": ", findings[f].remedy);
        printf("}");
    }
}

void info_print_json(const info_report *report)
{
    put_text("{\"error\": ", report->error);
    printf(",\n\"ranks\": [");
    for (int r = 0; r < report->size; r++)
        put_rank(report, r);
    printf("],\n\"checks\": [");
    put_checks(report);
    printf("],\n\"findings\": [");
    put_findings(report);
    printf("]}\n");
}
