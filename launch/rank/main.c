/* tutti-rank: what tutti-run has the launcher start for each rank. It prepares the environment and
 * becomes the program. Values are %XX-encoded.
 *
 *     tutti-rank [preload=LIBRARY] [mps=JOB] [per-node=RANKS] +PROGRAM [+ARGUMENT...] */
#include "fail.h"
#include "mps.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

void fail(int status, const char *format, ...)
{
    char host[HOST_NAME_MAX + 1] = "", text[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    (void)gethostname(host, HOST_NAME_MAX);
    (void)fprintf(stderr, "tutti-run: on %s: %s\n", host, text);
    exit(status);
}

/* The rest of `word`, decoded in place, or NULL if it does not start with `prefix`. */
static char *value_of(char *word, const char *prefix)
{
    if (strncmp(word, prefix, strlen(prefix)) != 0)
        return NULL;
    char *value = word + strlen(prefix), *to = value;
    for (const char *from = value; *from; to++)
        if (*from == '%' && isxdigit((unsigned char)from[1]) && isxdigit((unsigned char)from[2])) {
            *to = (char)strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
            from += 3;
        } else {
            *to = *from++;
        }
    *to = '\0';
    return value;
}

static void append_to_list(const char *name, const char *entry)
{
    const char *old = getenv(name);
    char *list = NULL;
    if (asprintf(&list, "%s%s%s", old ? old : "", old && *old ? ":" : "", entry) < 0 ||
        setenv(name, list, 1) != 0)
        fail(RANK_FAILED, "out of memory for %s", name);
    free(list);
}

/* Ours goes last, since a sanitizer's run-time library has to be first. The loader would only warn
 * of a library that it cannot open, and splits LD_PRELOAD at spaces and colons. */
static void preload(char *library)
{
    char *slash = strrchr(library, '/');
    if (access(library, R_OK) != 0)
        fail(RANK_FAILED, "--preload cannot read %s: %s", library, strerror(errno));
    if (strchr(library, ':'))
        fail(RANK_FAILED, "--preload cannot work from a path with a colon: %s", library);
    if (slash && strchr(library, ' ')) {
        *slash = '\0';
        append_to_list("LD_LIBRARY_PATH", library);
        library = slash + 1;
    }
    append_to_list("LD_PRELOAD", library);
}

static void check_ranks_on_node(const char *wanted)
{
    const char *here = getenv("MPI_LOCALNRANKS");
    if (here && strcmp(here, wanted) != 0)
        fail(RANK_FAILED,
             "this node got %s ranks instead of %s, as mpirun has fewer nodes than -N; name them "
             "with --hosts",
             here, wanted);
}

__attribute__((noreturn)) static void become(char **program)
{
    execvp(*program, program);
    fail(errno == ENOENT ? RANK_NOT_FOUND : RANK_CANNOT_RUN, "cannot run '%s': %s", *program,
         strerror(errno));
}

/* Runs the program as a child, and returns its wait status. Launchers signal a rank's whole process
 * group, so to pass signals on would deliver them twice. */
static int supervise(char **program)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    const pid_t parent = getpid(), child = fork();
    if (child == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
            _exit(RANK_FAILED);
        sigprocmask(SIG_SETMASK, &before, NULL);
        become(program);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child)
        fail(RANK_FAILED, "cannot run '%s': %s", *program, strerror(errno));
    return status;
}

/* Ends as the program did, so that the launcher reports the same, but leaves no core of its own. */
static int end_like(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, WTERMSIG(status));
    (void)prctl(PR_SET_DUMPABLE, 0);
    (void)signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    (void)raise(WTERMSIG(status));
    return RANK_FAILED;
}

int main(int argc, char **argv)
{
    char *library = NULL, *job = NULL, *value = NULL, **program = argv + (argc > 0);
    for (; *program && **program != '+'; program++)
        if ((value = value_of(*program, "preload=")))
            library = value;
        else if ((value = value_of(*program, "mps=")))
            job = value;
        else if ((value = value_of(*program, "per-node=")))
            check_ranks_on_node(value);
        else
            break;
    for (char **word = program; word == program || *word; word++)
        if (!*word || !(*word = value_of(*word, "+")))
            fail(RANK_FAILED, "tutti-rank is a part of tutti-run, and takes only its arguments");

    const int keeper = job ? mps_join(job) : -1;
    if (library)
        preload(library);
    if (!job)
        become(program);
    const int status = supervise(program);
    mps_leave(keeper);
    return end_like(status);
}
