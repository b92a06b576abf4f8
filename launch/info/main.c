#include "info/info.h"

#include "diagnose.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { PASSED, FAILED, MISUSED, DEFAULT_TIMEOUT = 120 };

static const char usage[] =
    "usage: tutti-info [--json]\n"
    "         Under mpirun or srun: shows where each rank runs, checks each tier of links, and\n"
    "         names what is wrong.\n"
    "       tutti-info [--json] --topology FILE.xml --ranks N\n"
    "         Plans N ranks for the machine of an hwloc XML file.\n"
    "       tutti-info --diagnose FOLDER\n"
    "         Says from the flight records in a folder why a job stopped.\n";

typedef struct {
    bool json;
    const char *topology, *ranks, *folder;
} options;

__attribute__((noreturn)) static void misuse(const char *mistake, const char *word)
{
    (void)fprintf(stderr, "tutti-info: %s%s\n%s", mistake, word, usage);
    exit(MISUSED);
}

static options read_options(int argc, char **argv)
{
    static const struct option known[] = {
        {"json", no_argument, NULL, 'j'},        {"topology", required_argument, NULL, 't'},
        {"ranks", required_argument, NULL, 'r'}, {"diagnose", required_argument, NULL, 'd'},
        {"help", no_argument, NULL, 'h'},        {0}};
    options given = {0};
    for (int word = 1, letter = 0; (letter = getopt_long(argc, argv, "+:h", known, NULL)) != -1;
         word = optind)
        switch (letter) {
        case 'j': given.json = true; break;
        case 't': given.topology = optarg; break;
        case 'r': given.ranks = optarg; break;
        case 'd': given.folder = optarg; break;
        case 'h': printf("%s", usage); exit(PASSED);
        case ':': misuse("a value must follow ", argv[word]);
        default: misuse("unknown option ", argv[word]);
        }
    if (optind < argc)
        misuse("unknown argument ", argv[optind]);
    if (!given.topology != !given.ranks)
        misuse("--topology and --ranks go together", "");
    if (given.folder && (given.json || given.topology))
        misuse("--diagnose takes no other option", "");
    return given;
}

static int plan(const options *given)
{
    char *end = NULL;
    const long ranks = strtol(given->ranks, &end, 10);
    if (*end || ranks < 1 || ranks > SHRT_MAX)
        misuse("--ranks must be the number of ranks on one host, not ", given->ranks);
    tutti_placement *places = info_calloc(ranks, sizeof *places);
    if (tutti_plan_placement(given->topology, (int)ranks, places) != TUTTI_OK)
        info_fail("%s", tutti_last_error());
    info_report report = {
        .planned = true, .size = (int)ranks, .ranks = info_calloc(ranks, sizeof(info_rank))};
    for (int r = 0; r < report.size; r++)
        report.ranks[r].place = places[r];
    if (given->json) {
        info_print_json(&report);
    } else {
        info_print_ranks(&report);
        info_print_findings(&report);
    }
    free(report.ranks);
    free(places);
    return PASSED;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Whoever runs this is waiting for the answer, so its deadline is shorter than the library's. */
static int examine(const options *given)
{
    const char *setting = getenv("TUTTI_TIMEOUT");
    tutti_config config = TUTTI_CONFIG_INIT;
    if (!setting || !*setting)
        config.timeout = DEFAULT_TIMEOUT;
    info_world_start(setting && *setting ? strtod(setting, NULL) : DEFAULT_TIMEOUT);

    int provided = 0, rank = 0;
    const double start = now();
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    info_report report = {0};
    tutti_comm *comm = info_survey(&config, now() - start, &report);
    const bool prints_text = rank == 0 && comm && !given->json;
    if (rank == 0 && !comm)
        (void)fprintf(stderr, "tutti-info: set-up failed: %s\n", report.error);
    if (prints_text) {
        info_print_ranks(&report);
        (void)fflush(stdout); /* the checks may never end */
    }
    const bool passed = comm && info_run_checks(comm, report.checks);
    if (prints_text) {
        info_print_checks(&report);
        info_print_findings(&report);
    }
    if (rank == 0 && given->json)
        info_print_json(&report);
    free(report.ranks);
    (void)fflush(stdout); /* a launcher kills rank 0 when another rank has failed */
    info_world_barrier();
    MPI_Finalize();
    return passed ? PASSED : FAILED;
}

int main(int argc, char **argv)
{
    const options given = read_options(argc, argv);
    const int status = given.folder     ? tutti_info_diagnose(given.folder)
                       : given.topology ? plan(&given)
                                        : examine(&given);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    (void)fprintf(stderr, "tutti-info: cannot write the output\n");
    return FAILED;
}
