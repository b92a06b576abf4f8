/* The report for people. */
#include "info/info.h"

#include <stdio.h>
#include <string.h>

enum { RANK, HOST, NODE, CPUS, BOUND, NUMA, GPU, NIC, BACKEND, TIER, SET_UP = TIER + 3, MEMORY };
enum { COLUMNS = MEMORY + 1 };

static const char *const titles[COLUMNS] = {"rank",    "host",    "node",   "CPUs",    "bound by",
                                            "NUMA",    "GPU",     "NIC",    "backend", "on GPU",
                                            "on node", "network", "set-up", "memory"};

#define CELL(column, ...) (void)snprintf(cells[column], INFO_TEXT, __VA_ARGS__)

static void fill_row(const info_report *report, int r, char cells[COLUMNS][INFO_TEXT])
{
    const info_rank *rank = &report->ranks[r];
    const tutti_placement *place = &rank->place;
    memset(cells, 0, sizeof(char[COLUMNS][INFO_TEXT]));
    CELL(RANK, "%d", r);
    CELL(CPUS, "%s", place->cpus);
    CELL(BOUND, "%s", info_binding(rank));
    if (place->numa_node >= 0)
        CELL(NUMA, "%d", place->numa_node);
    if (place->device >= 0)
        CELL(GPU, "%d (%s)", place->device, place->gpu_pci);
    CELL(NIC, "%s", place->nic);
    CELL(BACKEND, "%s%s", info_backend(rank), place->mps ? "+mps" : "");
    for (info_tier tier = 0; tier < INFO_ALL; tier++) {
        const char *transport = info_transport(report, r, tier);
        CELL(TIER + tier, "%s", transport ? transport : "");
    }
    if (report->planned)
        return;
    CELL(HOST, "%s", rank->host);
    CELL(NODE, "%d", place->node);
    CELL(SET_UP, "%.1f ms", rank->create_seconds * 1e3);
    CELL(MEMORY, "%.1f MiB", (double)rank->memory_bytes / (1 << 20));
}

/* Leaves out the columns that are empty for every rank, which have no width. */
static void print_row(const char *const text[COLUMNS], const int width[COLUMNS])
{
    int padding = 0;
    for (int c = 0; c < COLUMNS; c++) {
        if (width[c] == 0)
            continue;
        const int written = printf("%*s%s", padding, "", *text[c] ? text[c] : "-") - padding;
        padding = width[c] - written + 2;
    }
    printf("\n");
}

static void print_table(const info_report *report)
{
    char cells[COLUMNS][INFO_TEXT];
    const char *row[COLUMNS];
    int width[COLUMNS] = {0};
    for (int r = 0; r < report->size; r++) {
        fill_row(report, r, cells);
        for (int c = 0; c < COLUMNS; c++) {
            const size_t length = strlen(cells[c]), title = length ? strlen(titles[c]) : 0;
            const int needed = (int)(length > title ? length : title);
            width[c] = needed > width[c] ? needed : width[c];
            row[c] = cells[c];
        }
    }
    print_row(titles, width);
    for (int r = 0; r < report->size; r++) {
        fill_row(report, r, cells);
        print_row(row, width);
    }
}

static double larger(double a, double b)
{
    return a > b ? a : b;
}

static void print_costs(const info_report *report)
{
    double mpi = 0, create = 0, topology = 0, backend = 0;
    for (const info_rank *rank = report->ranks; rank < report->ranks + report->size; rank++) {
        mpi = larger(mpi, rank->mpi_seconds);
        create = larger(create, rank->create_seconds);
        topology = larger(topology, rank->place.topology_seconds);
        backend = larger(backend, rank->place.backend_seconds);
    }
    printf("Slowest set-up: MPI_Init %.1f ms, tutti_comm_create %.1f ms (topology %.1f, backend "
           "%.1f)\n",
           mpi * 1e3, create * 1e3, topology * 1e3, backend * 1e3);
}

void info_print_ranks(const info_report *report)
{
    if (report->size < 1)
        return;
    print_table(report);
    if (report->planned)
        return;
    printf("\nRank 0: %s", report->ranks[0].processor);
    for (int l = 0; l < INFO_LIBRARIES; l++)
        if (report->ranks[0].version[l][0])
            printf("; %s %s", info_library_names[l], report->ranks[0].version[l]);
    printf("\n");
    print_costs(report);
}

void info_print_checks(const info_report *report)
{
    printf("\ntier     transport  ranks  first call  %d B sum    %d MiB sum   result\n",
           INFO_SMALL_BYTES, INFO_LARGE_BYTES >> 20);
    for (info_tier tier = 0; tier < INFO_TIERS; tier++) {
        const info_check *check = &report->checks[tier];
        if (!check->ranks && !check->error[0])
            continue;
        printf("%-8s %-10s %5d  ", info_tier_names[tier],
               info_transport_name(&report->ranks[0], tier), check->ranks);
        if (check->error[0])
            printf("FAILED: %s\n", check->error);
        else
            printf("%7.1f ms  %6.1f us  %7.1f us  correct\n", check->first_seconds * 1e3,
                   check->small_seconds * 1e6, check->large_seconds * 1e6);
    }
}

void info_print_findings(const info_report *report)
{
    info_finding findings[INFO_KINDS];
    const int count = info_find(report, findings);
    if (count == 0)
        printf("\nNothing is wrong with the placement.\n");
    for (const info_finding *finding = findings; finding < findings + count; finding++)
        printf("\n%s (rank%s %s): %s.\n  To mend it, %s.\n", finding->kind,
               finding->count > 1 ? "s" : "", finding->ranks, finding->problem, finding->remedy);
}
