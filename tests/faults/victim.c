/* usage: mpirun -n N faults-victim FAULT lone|grouped|replayed FOLDER
 * Repeats a step until the last rank is lost. The others check their error and their clean-up,
 * leave the message in FOLDER, and exit with SURVIVED. tests/faults/lose-rank runs it.
 *
 *   kill, exit             it dies by SIGKILL, or calls exit(0)
 *   cut                    the script cuts its node off, once FOLDER/running exists
 *   kill-late, stop-late   on a GPU: it has queued the step behind other work, and dies or stops.
 *                          The others wait in a CUDA call, so only their watchdogs can free them */
#include "harness.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SURVIVED = 3 };

static void leave(const char *folder, const char *name, const char *text)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "a");
    assert_non_null(file);
    (void)fprintf(file, "%s\n", text);
    assert_int_equal(fclose(file), 0);
}

static void hold_up_stream(void *unused)
{
    (void)unused;
    pause_for(30);
}

static tutti_status lose_late(const step *s, bool stops)
{
    int (*launch_on_host)(void *, void (*)(void *), void *) = NULL, (*synchronize)(void *) = NULL;
    const int pid = pid_of(ranks - 1);
    find_function("libcuda.so.1", "cuLaunchHostFunc", &launch_on_host);
    find_function("libcuda.so.1", "cuStreamSynchronize", &synchronize);
    if (odd)
        assert_int_equal(launch_on_host(tutti_recorder_stream(rec), hold_up_stream, NULL), 0);
    OK(queue_step(s));
    MPI_Barrier(MPI_COMM_WORLD);
    if (odd) {
        pause_for(0.1);
        (void)raise(stops ? SIGSTOP : SIGKILL);
    }
    assert_int_equal(synchronize(tutti_recorder_stream(rec)), 0);
    const tutti_status status = tutti_wait(rec);
    if (stops && rank == 0) {
        pause_for(0.5);
        kill(pid, SIGKILL);
    }
    return status;
}

static tutti_status lose(const step *s, const char *fault, const char *folder)
{
    for (int round = 0;; round++) {
        if (round == 10 && odd) {
            leave(folder, "running", "");
            if (strcmp(fault, "kill") == 0)
                (void)raise(SIGKILL);
            if (strcmp(fault, "exit") == 0)
                exit(0);
        }
        const tutti_status status = run_step(s);
        if (status != TUTTI_OK)
            return status;
        pause_for(1e-3);
    }
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    const char *fault = argv[1], *folder = argv[3];
    start_job();
    if (under_mps())
        _exit(SKIPPED);
    const step s = make_step(world, *argv[2] == 'l' ? ALONE : *argv[2] == 'g' ? GROUPED : RECORDED);
    /* A death is noticed long before the deadline, where the node has another rank to do that. */
    const char *timeout = getenv("FAULT_TIMEOUT");
    set_deadlines(world, timeout ? strtod(timeout, NULL) : 120, 0);
    const tutti_status status =
        strstr(fault, "-late") ? lose_late(&s, *fault == 's') : lose(&s, fault, folder);
    assert_int_not_equal(status, TUTTI_OK);
    leave(folder, "messages", tutti_last_error());
    bury(world, status);
    OK(tutti_program_destroy(s.program));
    /* MPI_Finalize would wait for the lost rank. */
    _exit(SURVIVED);
}
