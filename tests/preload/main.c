/* usage: mpirun -n N plain-mpi TEST... */
#include "support.h"

static void count_calls(void)
{
    long double wide = 1;
    for (int k = 0; k < 120; k++)
        MPI_Allreduce(MPI_IN_PLACE, &(double){1}, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    for (int k = 0; k < 3; k++)
        MPI_Allreduce(MPI_IN_PLACE, &wide, 1, MPI_LONG_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    MPI_Bcast((char[5]){0}, 5, MPI_CHAR, 0, MPI_COMM_WORLD);
}

/* Collectives on host memory must not bring in CUDA. */
static void expect_no_cuda(void)
{
    char line[4096];
    FILE *maps = fopen("/proc/self/maps", "r");
    EXPECT(maps);
    while (fgets(line, sizeof line, maps))
        EXPECT(!strstr(line, "libtutti-cuda") && !strstr(line, "/dev/nvidia-uvm"));
    (void)fclose(maps);
}

static void on_host(void)
{
    test_shapes(false);
    test_large_shapes(false);
    test_reductions();
    test_two_groups(false);
    test_progress();
    test_odd_buffers();
    test_bad_arguments();
    test_communicators();
    expect_no_cuda();
}

/* The driver arrives after the first collective, as it does in most programs. */
static void on_gpu(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    start_gpu();
    test_large_shapes(true);
    test_shapes(true);
    test_two_groups(true);
}

static const struct {
    const char *name;
    void (*run)(void);
} tests[] = {{"host", on_host},
             {"gpu", on_gpu},
             {"reset", reset_gpu},
             {"threads", test_threads},
             {"counted", count_calls},
             {"huge", test_huge_elements},
             {"forbidden-reads", test_forbidden_reads},
             {"finalize", prepare_to_finalize}};

int main(int argc, char **argv)
{
    /* As when the main program is in Fortran, whose MPI_INIT may not go through the C function. */
    const bool foreign = argc > 1 && strcmp(argv[1], "--foreign-main") == 0;
    int provided = 0;
    (foreign ? PMPI_Init_thread : MPI_Init_thread)(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    EXPECT(provided == MPI_THREAD_MULTIPLE);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int a = 1 + foreign; a < argc; a++) {
        size_t k = 0;
        while (k < COUNT_OF(tests) && strcmp(tests[k].name, argv[a]) != 0)
            k++;
        if (k < COUNT_OF(tests))
            tests[k].run();
        else
            EXPECT(commit_mistake(argv[a]));
    }
    MPI_Finalize();
    expect_finalized();
    return 0;
}
