/* usage: mistakes none|overrun|overflow|leak|hwloc
 * Makes one mistake, which the sanitizers must report for all that is suppressed. */
#include <tutti.h>

#include <hwloc.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    tutti_comm *comm = NULL;
    if (argc != 2 || tutti_comm_create(MPI_COMM_WORLD, NULL, &comm) != TUTTI_OK)
        return 2;
    float *x = calloc(8, sizeof *x);
    const float one = 1;
    const int64_t count = 8 + (strcmp(argv[1], "overrun") == 0);
    tutti_fill(tutti_comm_recorder(comm), &one, TUTTI_ARRAY(x, count));
    free(x);
    if (strcmp(argv[1], "overflow") == 0)
        printf("%d\n", INT_MAX - 1 + argc);
    /* Several, since a stale pointer may keep the last one reachable. */
    for (int k = 0; k < 8; k++) {
        tutti_rng *rng = NULL;
        if (strcmp(argv[1], "leak") == 0)
            tutti_rng_create(comm, TUTTI_RNG_PHILOX, 1, &rng);
        if (strcmp(argv[1], "hwloc") == 0)
            hwloc_bitmap_zero(hwloc_bitmap_alloc());
    }
    tutti_comm_destroy(comm);
    return MPI_Finalize();
}
