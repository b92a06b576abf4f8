/* Makes a communicator in the way that its arguments say, and prints a line of JSON on what that
 * did to this rank. jobs.py judges it. */
#include <tutti.h>

#include <dlfcn.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static char **arguments;

/* What follows `name` in an argument, or NULL. */
static const char *option(const char *name)
{
    for (char **word = arguments + 1; *word; word++)
        if (strncmp(*word, name, strlen(name)) == 0)
            return *word + strlen(name);
    return NULL;
}

static void print_cpus(const char *key)
{
    cpu_set_t cpus = {0};
    const char *comma = "";
    (void)sched_getaffinity(0, sizeof cpus, &cpus);
    printf(", \"%s\": [", key);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &cpus)) {
            printf("%s%zu", comma, cpu);
            comma = ", ";
        }
    printf("]");
}

static void move_to(size_t cpu)
{
    cpu_set_t cpus = {0};
    CPU_SET(cpu, &cpus);
    (void)sched_setaffinity(0, sizeof cpus, &cpus);
}

/* The nodes that the kernel prefers for tutti_alloc's memory, or -1 if it does not tell. */
static long preferred_nodes(tutti_comm *comm)
{
    enum { BY_ADDRESS = 2 };
    tutti_view view;
    int mode = 0;
    long nodes[16] = {0};
    if (tutti_alloc(comm, TUTTI_I64, 1, &view) != TUTTI_OK ||
        syscall(SYS_get_mempolicy, &mode, nodes, 8 * sizeof nodes, view.data, BY_ADDRESS) != 0)
        return -1;
    return nodes[0];
}

static void look(tutti_comm *comm)
{
    tutti_placement place;
    if (tutti_comm_placement(comm, &place) == TUTTI_OK)
        printf(", \"local_rank\": %d, \"numa_node\": %d", place.local_rank, place.numa_node);
    printf(", \"preferred_nodes\": %ld", preferred_nodes(comm));
    print_cpus("during");
    if (option("move-to="))
        move_to(strtoul(option("move-to="), NULL, 10));
}

static tutti_config configure(void)
{
    tutti_config config = TUTTI_CONFIG_INIT;
    config.keep_affinity = option("keep") != NULL;
    if (option("old-config"))
        config.size = offsetof(tutti_config, keep_affinity);
    if (option("device="))
        config.device = (int)strtol(option("device="), NULL, 10);
    if (option("current="))
        *(int *)dlsym(RTLD_DEFAULT, "pretend_current") = (int)strtol(option("current="), NULL, 10);
    return config;
}

int main(int argc, char **argv)
{
    static char line[1 << 16];
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    arguments = argv;
    (void)setvbuf(stdout, line, _IOFBF, sizeof line); /* the ranks' lines must not mix */
    MPI_Comm mpi = option("self") ? MPI_COMM_SELF : MPI_COMM_WORLD;
    if (option("pairs"))
        MPI_Comm_split(MPI_COMM_WORLD, rank / 2, 0, &mpi);
    if (option("on="))
        move_to(strtoul(option("on="), NULL, 10));

    printf("{\"rank\": %d", rank);
    print_cpus("before");
    const tutti_config config = configure();
    tutti_comm *comm = NULL;
    const bool made = tutti_comm_create(mpi, &config, &comm) == TUTTI_OK;
    printf(", \"error\": \"%s\"", made ? "" : tutti_last_error());
    if (made)
        look(comm);
    const tutti_status closed = tutti_comm_destroy(comm);
    const int *opened = dlsym(RTLD_DEFAULT, "pretend_opened");
    print_cpus("after");
    printf(", \"gpu\": %d}\n", opened ? *opened : -1);
    (void)fflush(stdout);
    MPI_Finalize();
    return closed != TUTTI_OK;
}
