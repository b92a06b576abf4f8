#include "daemon.h"

#include "fail.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CONTROL "nvidia-cuda-mps-control"

enum { POLLS_PER_SECOND = 100, START_SECONDS = 60, STOP_SECONDS = 10 };

static void pause_briefly(void)
{
    (void)nanosleep(&(struct timespec){.tv_nsec = 1000000000 / POLLS_PER_SECOND}, NULL);
}

void daemon_select(const mps_daemon *daemon)
{
    if (setenv("CUDA_MPS_PIPE_DIRECTORY", daemon->folder, 1) != 0 ||
        setenv("CUDA_MPS_LOG_DIRECTORY", daemon->folder, 1) != 0)
        fail(RANK_FAILED, "out of memory for the MPS daemon's settings");
}

/* The output goes to a file, because the daemon would keep a pipe open. */
static pid_t spawn_control(const mps_daemon *daemon, char *flag, const char *input)
{
    const pid_t child = fork();
    if (child != 0)
        return child;
    int feed[2];
    const int folder = open(daemon->folder, O_DIRECTORY | O_CLOEXEC);
    const int output = openat(folder, "output", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (output < 0 || pipe2(feed, O_CLOEXEC) != 0 || write(feed[1], input, strlen(input)) < 0 ||
        dup2(feed[0], STDIN_FILENO) < 0 || dup2(output, STDOUT_FILENO) < 0 ||
        dup2(output, STDERR_FILENO) < 0)
        _exit(RANK_FAILED);
    execvp(CONTROL, (char *[]){CONTROL, flag, NULL});
    (void)dprintf(STDERR_FILENO, "%s", errno == ENOENT ? "it is not on the PATH" : strerror(errno));
    _exit(RANK_NOT_FOUND);
}

static void explain_failure(mps_daemon *daemon, const char *what)
{
    char path[sizeof daemon->folder + 8], said[384] = "";
    (void)snprintf(path, sizeof path, "%s/output", daemon->folder);
    FILE *file = fopen(path, "re");
    if (file) {
        size_t length = fread(said, 1, sizeof said - 1, file);
        while (length && said[length - 1] == '\n')
            said[--length] = '\0';
        (void)fclose(file);
    }
    (void)snprintf(daemon->error, sizeof daemon->error, CONTROL " %s%s%s", what, *said ? ": " : "",
                   said);
}

mps_daemon daemon_start(void)
{
    /* Not $TMPDIR, which may be shared between nodes, or too long for a socket's name. */
    mps_daemon daemon = {.folder = "/tmp/tutti-mps.XXXXXX"};
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 || !mkdtemp(daemon.folder)) {
        (void)snprintf(daemon.error, sizeof daemon.error, "cannot make a folder in /tmp: %s",
                       strerror(errno));
        *daemon.folder = '\0';
        return daemon;
    }
    daemon_select(&daemon);
    const pid_t control = spawn_control(&daemon, "-d", "");
    pid_t ended = control < 0 ? -1 : 0;
    int status = 0;
    for (int poll = 0; !ended && poll < START_SECONDS * POLLS_PER_SECOND; poll++)
        if (!(ended = waitpid(control, &status, WNOHANG)))
            pause_briefly();
    if (ended <= 0 || status != 0)
        explain_failure(&daemon, ended ? "failed" : "did not start within a minute");
    return daemon;
}

/* A child keeps its number until it is reaped, so this cannot hit a stranger. */
static void kill_children(void)
{
    char *number = NULL;
    size_t room = 0;
    FILE *list = fopen("/proc/thread-self/children", "re");
    if (!list)
        return;
    while (getdelim(&number, &room, ' ', list) > 1)
        (void)kill((pid_t)strtol(number, NULL, 10), SIGKILL);
    free(number);
    (void)fclose(list);
}

static bool has_children(void)
{
    pid_t ended = 0;
    while ((ended = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    return ended == 0;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    (void)remove(path);
    return 0;
}

void daemon_stop(const mps_daemon *daemon)
{
    if (!*daemon->folder)
        return;
    const int patience = *daemon->error ? 0 : STOP_SECONDS * POLLS_PER_SECOND;
    if (patience)
        (void)spawn_control(daemon, NULL, "quit\n");
    for (int poll = 0; has_children() && poll < patience + STOP_SECONDS * POLLS_PER_SECOND;
         poll++) {
        if (poll >= patience)
            kill_children();
        pause_briefly();
    }
    (void)nftw(daemon->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}
