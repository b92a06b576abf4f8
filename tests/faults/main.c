/* usage: mpirun -n N faults [PATTERN...], with N at least 3. Runs the tests whose names match. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>

extern const suite mismatches_suite, deadlines_suite, aftermath_suite, watchdog_suite, queues_suite;

int main(int argc, char **argv)
{
    const suite *const suites[] = {&watchdog_suite, &mismatches_suite, &deadlines_suite,
                                   &aftermath_suite, &queues_suite};
    int failures = 0;
    /* So that Open MPI's long messages need their sender, as they do over TCP. */
    setenv("OMPI_MCA_btl_vader_single_copy_mechanism", "none", 0);
    start_job();
    if (rank > 0 && freopen("/dev/null", "w", stdout))
        cmocka_set_message_output(CM_OUTPUT_TAP);
    for (int a = argc > 1; a < argc; a++) {
        cmocka_set_test_filter(a ? argv[a] : "*");
        for (size_t s = 0; s < sizeof suites / sizeof(const suite *); s++)
            failures +=
                _cmocka_run_group_tests("faults", suites[s]->tests, suites[s]->count, NULL, NULL);
    }
    OK(tutti_comm_destroy(world));
    MPI_Finalize();
    return failures > 0;
}
