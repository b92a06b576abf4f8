#include "topology/launcher.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

/* The innermost comes first: mpirun runs inside Slurm's jobs, and starts its daemons with srun. A
 * batch script has SLURM_NTASKS, but only srun's tasks have a step's count. */
static const struct {
    const char *tasks, *task, *name, *remedy;
} launchers[] = {
    {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "Open MPI's mpirun",
     "use the mpirun of the MPI library that the program is linked with"},
    {"PMI_SIZE", "PMI_RANK", "a PMI launcher",
     "give srun --mpi=pmix, or use the mpirun of the MPI library that the program is linked with"},
    {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "srun",
     "give srun --mpi=pmix, or another type from `srun --mpi=list` that this MPI library speaks"},
};

static int read_number(const char *name)
{
    const char *text = getenv(name);
    char *end = NULL;
    const long number = text ? strtol(text, &end, 10) : -1;
    return text && end != text && !*end && number >= 0 && number <= INT_MAX ? (int)number : -1;
}

/* What a user starts in the shell of `srun --pty` inherits the count of that step. The tasks of an
 * srun that is typed there inherit the variable, but have no terminal. */
static bool is_in_shell(void)
{
    const int terminal = getenv("SLURM_PTY_PORT") ? open("/dev/tty", O_RDONLY | O_CLOEXEC) : -1;
    return terminal >= 0 && close(terminal) == 0;
}

tt_launch tt_launch_read(void)
{
    const size_t trusted = is_in_shell() ? 1 : TT_COUNT_OF(launchers);
    for (size_t l = 0; l < trusted; l++) {
        const int tasks = read_number(launchers[l].tasks);
        if (tasks > 0)
            return (tt_launch){tasks, (int)tt_max(0, read_number(launchers[l].task)),
                               launchers[l].name, launchers[l].remedy};
    }
    return (tt_launch){.tasks = 1};
}
