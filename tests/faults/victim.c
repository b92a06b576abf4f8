/* usage: mpirun -n N faults-victim FAULT lone|grouped|replayed FOLDER
 * Repeats a step until the last rank is lost. The others check their error and their clean-up,
 * leave the message in FOLDER, and exit with SURVIVED. tests/faults/lose-rank runs it.
 *
 *   kill, exit             it dies by SIGKILL, or calls exit(0)
 *   kill-early, kill-last  it dies as tutti_comm_create looks at the machine, or in the last step
 *                          of tutti_comm_destroy. The mode means nothing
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

static void die(void)
{
    (void)raise(SIGKILL);
}

static tutti_status lose_outside_steps(bool early)
{
    tutti_comm *other = NULL;
    *(early ? &spy.set_up : &spy.tear_down) = odd ? die : NULL;
    return early ? tutti_comm_create(MPI_COMM_WORLD, NULL, &other) : tutti_comm_destroy(world);
}

static tutti_status lose_late(const step *s, bool stops)
{
    const int pid = pid_of(ranks - 1);
    if (odd)
        hold_up(tutti_recorder_stream(rec), 30);
    OK(queue_step(s));
    MPI_Barrier(MPI_COMM_WORLD);
    if (odd) {
        pause_for(0.1);
        (void)raise(stops ? SIGSTOP : SIGKILL);
    }
    wait_in_cuda(tutti_recorder_stream(rec));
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
                die();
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
    if (strcmp(fault, "kill-early") == 0 || strcmp(fault, "kill-last") == 0) {
        REFUSED(lose_outside_steps(strcmp(fault, "kill-early") == 0), TUTTI_ERR_SYSTEM, NULL);
        leave(folder, "messages", tutti_last_error());
        _exit(SURVIVED);
    }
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
