#include "mps.h"

#include "daemon.h"
#include "fail.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define DEVICES "CUDA_VISIBLE_DEVICES"

/* What the keeper tells each rank. */
typedef struct {
    mps_daemon daemon;
    char devices[1024];
} welcome;

static void describe_devices(welcome *to)
{
    const char *list = getenv(DEVICES);
    (void)snprintf(to->devices, sizeof to->devices, "%s", list ? list : "unset");
}

/* Any user can reach an abstract socket, so both ends ask. */
static bool is_ours(int connection)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           peer.uid == geteuid();
}

/* The launcher waits for a rank's pipes to close, and aims its signals at the rank's group. Slurm
 * signals every process of a step, and the daemon inherits what is ignored here. */
static void detach(int listener, int first)
{
    (void)setsid();
    static const int ignored[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGPIPE};
    for (size_t k = 0; k < sizeof ignored / sizeof *ignored; k++)
        (void)signal(ignored[k], SIG_IGN);
    (void)signal(SIGCHLD, SIG_DFL);
    const int null = open("/dev/null", O_RDWR);
    DIR *all = opendir("/proc/self/fd");
    for (const struct dirent *entry = NULL; all && (entry = readdir(all));) {
        const int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd == listener || fd == first || fd == null || fd == dirfd(all))
            continue;
        (void)(fd <= STDERR_FILENO ? dup2(null, fd) : close(fd));
    }
    if (all)
        (void)closedir(all);
}

static bool admit(int watch, int rank, const welcome *news)
{
    struct epoll_event event = {EPOLLRDHUP, {.fd = rank}};
    if (is_ours(rank) && epoll_ctl(watch, EPOLL_CTL_ADD, rank, &event) == 0) {
        (void)send(rank, news, sizeof *news, MSG_NOSIGNAL);
        return true;
    }
    (void)close(rank);
    return false;
}

/* The last rank's connection stays open until the keeper exits, for mps_leave to wait on. */
static void keep(int listener, int first)
{
    welcome news = {.daemon = daemon_start()};
    describe_devices(&news);
    const int watch = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event event = {EPOLLIN, {.fd = listener}};
    int ranks =
        epoll_ctl(watch, EPOLL_CTL_ADD, listener, &event) == 0 && admit(watch, first, &news);
    while (ranks > 0) {
        if (epoll_wait(watch, &event, 1, -1) != 1)
            continue;
        if (event.data.fd == listener)
            ranks += admit(watch, accept4(listener, NULL, NULL, SOCK_CLOEXEC), &news);
        else if (--ranks > 0)
            (void)close(event.data.fd);
    }
    (void)close(listener);
    daemon_stop(&news.daemon);
}

/* The rank that starts the keeper is connected from the outset, so the keeper cannot miss its end.
 * Two forks take the keeper out of the tree of processes that a launcher may kill. */
static int start_keeper(int listener)
{
    int pair[2];
    pid_t child = -1;
    if (listen(listener, SOMAXCONN) != 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0 || (child = fork()) < 0)
        fail(RANK_FAILED, "--mps cannot start its keeper: %s", strerror(errno));
    if (child == 0) {
        detach(listener, pair[1]);
        if (fork() == 0)
            keep(listener, pair[1]);
        _exit(0);
    }
    (void)close(listener);
    (void)close(pair[1]);
    (void)waitpid(child, NULL, 0);
    return pair[0];
}

/* Returns -1 if a keeper is just coming or going. */
static int reach_keeper(const char *job, welcome *news)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "tutti-mps.%s", job);
    int keeper = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (keeper < 0)
        fail(RANK_FAILED, "--mps cannot open a socket: %s", strerror(errno));
    if (bind(keeper, (struct sockaddr *)&address, sizeof address) == 0)
        keeper = start_keeper(keeper);
    else if (connect(keeper, (struct sockaddr *)&address, sizeof address) == 0 && !is_ours(keeper))
        fail(RANK_FAILED, "--mps found its socket taken by another user");
    if (recv(keeper, news, sizeof *news, 0) == sizeof *news)
        return keeper;
    (void)close(keeper);
    return -1;
}

int mps_join(const char *job)
{
    enum { ATTEMPTS = 500 };
    welcome news, own;
    int keeper = -1;
    for (int attempt = 1; (keeper = reach_keeper(job, &news)) < 0; attempt++) {
        if (attempt == ATTEMPTS)
            fail(RANK_FAILED, "--mps cannot reach its keeper");
        (void)nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    }
    describe_devices(&own);
    if (*news.daemon.error || strcmp(own.devices, news.devices) != 0) {
        mps_leave(keeper);
        if (*news.daemon.error)
            fail(RANK_FAILED, "--mps: %s", news.daemon.error);
        fail(RANK_FAILED, "--mps needs one " DEVICES " on a node, but ranks have %s and %s",
             news.devices, own.devices);
    }
    daemon_select(&news.daemon);
    /* The daemon has applied the list, and numbers those GPUs from 0 for its clients. */
    (void)unsetenv(DEVICES);
    return keeper;
}

void mps_leave(int keeper)
{
    char nothing = 0;
    (void)shutdown(keeper, SHUT_WR);
    (void)recv(keeper, &nothing, 1, 0);
    (void)close(keeper);
}
