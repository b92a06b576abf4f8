/* First, as its parameters would shadow the harness's globals. */
#include "collective/watch/watch.h"

#include "harness.h"

#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

bool odd;

void start_job(void)
{
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    odd = rank == ranks - 1;
    const tutti_status status = tutti_comm_create(MPI_COMM_WORLD, NULL, &world);
    if (status == TUTTI_ERR_UNSUPPORTED) {
        MPI_Finalize();
        exit(SKIPPED);
    }
    OK(status);
    rec = tutti_comm_recorder(world);
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    setenv("CMOCKA_TEST_ABORT", "1", 1);
}

tutti_recorder *here(void)
{
    return tutti_at(rec, odd ? "odd.c:2" : "usual.c:1");
}

tutti_comm *fresh_comm(void)
{
    tutti_comm *comm = NULL;
    OK(tutti_comm_dup(world, &comm));
    OK(tutti_wait(rec));
    MPI_Barrier(MPI_COMM_WORLD);
    return comm;
}

void set_deadlines(tutti_comm *comm, double timeout, double warn_after)
{
    comm->session->settings.timeout = timeout;
    comm->session->settings.warn_after = warn_after;
}

void await_alarm(const tutti_comm *comm)
{
    while (!comm->troubled)
        pause_for(1e-3);
}

static tutti_status reduce(const step *s)
{
    return tutti_allreduce(here(), s->comm, s->x, s->x, TUTTI_MAX);
}

step make_step(tutti_comm *comm, mode how)
{
    step s = {comm, how, array_of(TUTTI_I32, 4, (int32_t[4]){rank}), NULL};
    if (how == RECORDED) {
        OK(tutti_record_begin(rec));
        OK(reduce(&s));
        OK(tutti_record_end(here(), &s.program));
    }
    OK(run_step(&s));
    MPI_Barrier(MPI_COMM_WORLD);
    return s;
}

tutti_status queue_step(const step *s)
{
    if (s->how != GROUPED)
        return s->program ? tutti_replay(s->program) : reduce(s);
    OK(tutti_group_begin(here(), NULL));
    (void)reduce(s);
    return tutti_group_end(rec);
}

tutti_status run_step(const step *s)
{
    const tutti_status status = queue_step(s);
    return status == TUTTI_OK ? tutti_wait(rec) : status;
}

void says_at(const char *file, int line, bool wanted, const char *format, ...)
{
    char words[TT_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    if ((strstr(tutti_last_error(), words) != NULL) != wanted)
        failed_at(file, line, "wanted %s\"%s\" in \"%s\"", wanted ? "" : "no ", words,
                  tutti_last_error());
}

void bury(tutti_comm *comm, tutti_status cause)
{
    char message[TT_MESSAGE_BYTES];
    tutti_comm *other = NULL;
    const tutti_view none = tutti_view_array(NULL, TUTTI_I32, 0);
    (void)snprintf(message, sizeof message, "%s", tutti_last_error());
    REFUSED(tutti_barrier(rec, comm), cause, message);
    REFUSED(tutti_send(rec, comm, none, 0), cause, message);
    REFUSED(tutti_comm_dup(comm, &other), cause, message);
    REFUSED(tutti_wait(rec), cause, message);
    REFUSED(tutti_comm_destroy(comm), cause, message);
}

void check_sound(tutti_comm *comm)
{
    tutti_recorder *own = tutti_comm_recorder(comm);
    int32_t value = rank + 1;
    tutti_view x;
    OK(tutti_alloc(comm, TUTTI_I32, 1, &x));
    OK(tutti_upload(own, &value, x));
    OK(tutti_allreduce(own, comm, x, x, TUTTI_SUM));
    OK(tutti_download(own, x, &value));
    OK(tutti_wait(own));
    OK(tutti_free(comm, x));
    CLOSE(value, ranks * (ranks + 1) / 2.0, 0);
}

bool under_mps(void)
{
    return on_gpu() && world->session->spin;
}

const char *own_host(void)
{
    return tutti_comm_capabilities(world)->host;
}

int pid_of(int owner)
{
    int pid = getpid();
    MPI_Bcast(&pid, 1, MPI_INT, owner, MPI_COMM_WORLD);
    return pid;
}

void pause_for(double seconds)
{
    const time_t whole = (time_t)seconds;
    nanosleep(&(struct timespec){whole, (long)(1e9 * (seconds - (double)whole))}, NULL);
}

static timer_t stall_timer;
static bool stall_is_set;
static double stall_seconds;

static void stall(int signal)
{
    (void)signal;
    pause_for(stall_seconds);
}

void stall_soon(double seconds)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1};
    event._sigev_un._tid = gettid();
    stall_seconds = seconds;
    assert_int_equal(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = stall}, NULL), 0);
    assert_int_equal(timer_create(CLOCK_MONOTONIC, &event, &stall_timer), 0);
    stall_is_set = true;
    timer_settime(stall_timer, 0, &(struct itimerspec){.it_value.tv_nsec = 100000000}, NULL);
}

void call_off_stall(void)
{
    if (stall_is_set)
        timer_delete(stall_timer);
    stall_is_set = false;
}

static void pause_and_free(void *seconds)
{
    pause_for(*(double *)seconds);
    free(seconds);
}

void hold_up(void *stream, double seconds)
{
    int (*launch_on_host)(void *, void (*)(void *), void *) = NULL;
    double *kept = malloc(sizeof *kept);
    if (!kept)
        FAIL("there is no memory");
    *kept = seconds;
    find_function("libcuda.so.1", "cuLaunchHostFunc", &launch_on_host);
    assert_int_equal(launch_on_host(stream, pause_and_free, kept), 0);
}

void wait_in_cuda(void *stream)
{
    int (*synchronize)(void *) = NULL;
    find_function("libcuda.so.1", "cuStreamSynchronize", &synchronize);
    assert_int_equal(synchronize(stream), 0);
}

void lose_far_letters(const tutti_comm *comm)
{
    for (int r = 0; r < ranks; r++)
        memset(comm->session->watch->mail.addresses[r].interface, 0,
               TT_MAIL_INTERFACES * sizeof(uint32_t));
}
