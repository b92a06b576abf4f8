/* usage: mpirun -n N conformance [SUITE...]; with none, all but those that are run only by name. */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */
#define SUITES(X)                                                                                  \
    X(collectives) X(many_ranks) X(transfers) X(groups) X(exact) X(zip) X(records) X(aggregates) X(rng) X(fft)   \
    X(programs) X(user) X(rebind) X(property) X(errors) X(distributions) X(generators) X(huge)     \
    X(fft_lengths) X(fft_accuracy) X(fft_callbacks) X(fft_fusion) X(dfft) X(fft_programs)          \
    X(fft_plans) X(streams) X(layouts)
/* clang-format on */
#define DECLARE(name) extern const suite name##_suite;
#define ENTRY(name) {#name, &name##_suite},

SUITES(DECLARE)

static const struct {
    const char *name;
    const suite *suite;
} suites[] = {SUITES(ENTRY)};

enum { SKIPPED = 77 };

static bool is_wanted(const char *name, int argc, char **argv)
{
    for (int a = 1; a < argc; a++)
        if (strcmp(argv[a], name) == 0)
            return true;
    return argc == 1 &&
           !strstr("distributions generators layouts huge", name) && /* slow, or large */
           !strstr(name, "fft_");
}

int main(int argc, char **argv)
{
    int provided = 0, failures = 0, run = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const tutti_status status = tutti_comm_create(MPI_COMM_WORLD, NULL, &world);
    if (status != TUTTI_OK) {
        (void)fprintf(stderr, "%s\n", tutti_last_error());
        MPI_Finalize();
        return status == TUTTI_ERR_UNSUPPORTED ? SKIPPED : 1;
    }
    rec = tutti_comm_recorder(world);
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    if (rank > 0 && freopen("/dev/null", "w", stdout))
        cmocka_set_message_output(CM_OUTPUT_TAP);

    for (size_t s = 0; s < COUNT_OF(suites); s++)
        if (is_wanted(suites[s].name, argc, argv)) {
            failures += _cmocka_run_group_tests(suites[s].name, suites[s].suite->tests,
                                                suites[s].suite->count, NULL, NULL);
            run++;
        }
    OK(tutti_comm_destroy(world));
    MPI_Finalize();
    return failures > 0 || run < argc - 1;
}
