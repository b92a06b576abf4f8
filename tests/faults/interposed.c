/* usage: LD_PRELOAD=libtutti-mpi.so mpirun -n 2 faults-interposed PLACE
 * A plain MPI program whose rank 1 is refused memory at the interposer's place of that number. It
 * gets right results, or MPI ends the job. tests/faults/starve-interposer runs it. */
#include "../preload/support.h"
#include "refuse.h"

int main(int argc, char **argv)
{
    MPI_Datatype every_other = MPI_DATATYPE_NULL;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    EXPECT(argc == 2);
    MPI_Type_vector(2, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    start_gpu();
    int values[3] = {rank, rank, rank};
    void *on_gpu = gpu_copy_of(values, sizeof values);

    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    confine_refusals("libtutti-mpi", (int)strtol(argv[1], NULL, 10));
    (void)arm_refusal(rank == 1);
    MPI_Bcast(on_gpu, 1, every_other, 0, copy);
    if (arm_refusal(false))
        puts("there is no such place");
    gpu_bring_back(values, on_gpu, sizeof values);
    EXPECT(values[0] == 0 && values[1] == rank && values[2] == 0);
    MPI_Comm_free(&copy);
    MPI_Type_free(&every_other);
    MPI_Finalize();
    return 0;
}
