/* The watchdog's thread, and the calls by which a rank's own thread works with it. */
#include "collective/watch/watch.h"

#include "collective/watch/duties.h"
#include "collective/watch/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Seconds after its last look that a wait counts as over, and that a question stays open. */
static const double STALL_LIFE = 0.5, QUESTION_TIME = 1;

static struct {
    pthread_mutex_t lock;
    tt_watch *watches; /* those that are connected */
    bool stopping;
    pthread_cond_t pulse_released;

    pthread_mutex_t tenure; /* guards the rest, which does not change while the thread runs */
    int users;
    pthread_t thread;
    int events, bell[2];
    tt_arena_address bell_address;
} dog = {.lock = PTHREAD_MUTEX_INITIALIZER,
         .pulse_released = PTHREAD_COND_INITIALIZER,
         .tenure = PTHREAD_MUTEX_INITIALIZER};

void tt_watchdog_lock(void)
{
    pthread_mutex_lock(&dog.lock);
}

void tt_watchdog_unlock(void)
{
    pthread_mutex_unlock(&dog.lock);
}

static void wake(void)
{
    (void)!write(dog.bell[1], "", 1);
}

/* The lock is this thread's, since no other is sure to last as long as the session. */
static void tend_pulse(tt_watch *watch)
{
    pthread_mutex_t *lock = (pthread_mutex_t *)watch->pulse->lock;
    if (!watch->leaving) {
        watch->holds_pulse = watch->holds_pulse || pthread_mutex_trylock(lock) == 0;
    } else if (watch->holds_pulse) {
        pthread_mutex_unlock(lock);
        watch->holds_pulse = false;
        pthread_cond_broadcast(&dog.pulse_released);
    }
}

static void *keep_watch(void *unused)
{
    (void)unused;
    pthread_setname_np(pthread_self(), "tutti-watchdog");
    for (;;) {
        char rings[256];
        double pause = INFINITY;
        (void)!read(dog.bell[0], rings, sizeof rings);
        tt_watchdog_lock();
        const bool stopping = dog.stopping;
        for (tt_watch *watch = dog.watches; watch; watch = watch->next) {
            if (watch->pulse)
                tend_pulse(watch);
            pause = fmin(pause, tt_watch_do_duties(watch));
        }
        tt_watchdog_unlock();
        if (stopping)
            return NULL;
        (void)epoll_wait(dog.events, &(struct epoll_event){0}, 1,
                         isinf(pause) ? -1 : (int)ceil(1e3 * pause));
    }
}

static bool listen_to(int descriptor)
{
    return epoll_ctl(dog.events, EPOLL_CTL_ADD, descriptor,
                     &(struct epoll_event){.events = EPOLLIN}) == 0;
}

static void close_descriptors(void)
{
    const int all[] = {dog.events, dog.bell[0], dog.bell[1]};
    for (size_t k = 0; k < TT_COUNT_OF(all); k++)
        if (all[k] >= 0)
            close(all[k]);
}

static tutti_status start_thread(void)
{
    struct stat about;
    dog.stopping = false;
    dog.bell[0] = dog.bell[1] = -1;
    dog.events = epoll_create1(EPOLL_CLOEXEC);
    if (dog.events < 0 || pipe2(dog.bell, O_NONBLOCK | O_CLOEXEC) != 0 ||
        fstat(dog.bell[0], &about) != 0 || !listen_to(dog.bell[0]))
        return tt_fail(TUTTI_ERR_SYSTEM, "cannot set up the watchdog: %s", strerror(errno));
    dog.bell_address = (tt_arena_address){getpid(), dog.bell[0], about.st_ino};
    return tt_thread_start(&dog.thread, keep_watch, NULL, "the watchdog");
}

static tutti_status hold_thread(void)
{
    pthread_mutex_lock(&dog.tenure);
    const tutti_status status = dog.users ? TUTTI_OK : start_thread();
    if (status == TUTTI_OK)
        dog.users++;
    else
        close_descriptors();
    pthread_mutex_unlock(&dog.tenure);
    return status;
}

static void release_thread(void)
{
    pthread_mutex_lock(&dog.tenure);
    if (--dog.users == 0) {
        tt_watchdog_lock();
        dog.stopping = true;
        tt_watchdog_unlock();
        wake();
        pthread_join(dog.thread, NULL);
        close_descriptors();
    }
    pthread_mutex_unlock(&dog.tenure);
}

/* Its page goes with the arena, since kernels may read it until the backend closes. */
static tutti_status make_pulse(tt_watch *watch)
{
    _Static_assert(sizeof(pthread_mutex_t) <= sizeof watch->pulse->lock, "a mutex must fit");
    tt_backend *backend = watch->session->backend;
    tt_segment page = {.bytes = sizeof(tt_pulse)};
    pthread_mutexattr_t robust;
    TT_TRY(tt_arena_alloc(&watch->session->cpu->arena, &page));
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    const int code = pthread_mutex_init((pthread_mutex_t *)page.base, &robust);
    pthread_mutexattr_destroy(&robust);
    if (code != 0)
        return tt_fail(TUTTI_ERR_SYSTEM, "cannot make a robust mutex: %s", strerror(code));
    watch->pulse = (tt_pulse *)page.base;
    return backend->device->pin(backend, page.base, page.bytes, &watch->pulse_alias);
}

tutti_status tt_watch_open(tt_session *session, tt_mail_address *mine)
{
    tt_watch *watch = session->watch = calloc(1, sizeof *watch);
    if (!watch)
        return tt_out_of_memory("the watchdog");
    watch->session = session;
    watch->mail.socket = -1;
    if (session->size == 1)
        return tt_mail_open(&watch->mail, session, (tt_arena_address){0}, mine);
    if (session->spin && session->backend->sharers)
        TT_TRY(make_pulse(watch));
    TT_TRY(hold_thread());
    watch->has_thread = true;
    return tt_mail_open(&watch->mail, session, dog.bell_address, mine);
}

tutti_status tt_watch_connect(tt_watch *watch)
{
    TT_TRY(tt_mail_connect(&watch->mail));
    if (!watch->has_thread)
        return TUTTI_OK;
    tt_watchdog_lock();
    watch->connected = true;
    watch->next = dog.watches;
    dog.watches = watch;
    tt_watchdog_unlock();
    if (watch->mail.socket >= 0 && !listen_to(watch->mail.socket))
        return tt_fail(TUTTI_ERR_SYSTEM, "the watchdog cannot listen: %s", strerror(errno));
    wake(); /* for letters that came early */
    return TUTTI_OK;
}

void tt_watch_close(tt_session *session)
{
    tt_watch *watch = session->watch;
    if (!watch)
        return;
    tt_watchdog_lock();
    for (watch->leaving = true; watch->holds_pulse;) {
        wake();
        pthread_cond_wait(&dog.pulse_released, &dog.lock);
    }
    for (tt_watch **link = &dog.watches; *link; link = &(*link)->next)
        if (*link == watch) {
            *link = watch->next;
            break;
        }
    tt_watchdog_unlock();
    /* Closing would not do this, if a child has inherited the socket. */
    if (watch->mail.socket >= 0)
        (void)epoll_ctl(dog.events, EPOLL_CTL_DEL, watch->mail.socket, NULL);
    tt_mail_close(&watch->mail);
    if (watch->has_thread)
        release_thread();
    free(watch);
    session->watch = NULL;
}

bool tt_watch_is_stalled(const tt_watch *watch)
{
    return watch->stalled > 0 && tt_now() < watch->stalled + STALL_LIFE;
}

void tt_watch_stall(tt_watch *watch, const tt_stall *stall)
{
    /* The watchdog may be writing a file. The next call will do. */
    if (pthread_mutex_trylock(&dog.lock) != 0)
        return;
    if (watch->connected && !tt_watch_is_stalled(watch))
        wake();
    watch->stall = *stall;
    watch->stalled = tt_now();
    tt_watchdog_unlock();
}

tt_stall tt_watch_current_stall(const tt_watch *watch)
{
    const tt_watch *latest = watch;
    for (const tt_watch *other = dog.watches; other; other = other->next)
        if (other->stalled > latest->stalled && !tt_watch_is_stalled(watch))
            latest = other;
    tt_stall stall = tt_watch_is_stalled(latest) ? latest->stall : (tt_stall){.peer = -1};
    stall.foreign = latest != watch;
    return stall;
}

void tt_watch_raise_alarm(const tutti_comm *comm)
{
    tt_watch *watch = comm->session->watch;
    tt_letter letter = {.kind = TT_ALARM, .comm = comm->id, .alarm.cause = comm->alarm.cause};
    tt_watchdog_lock();
    for (int r = 0; r < comm->size && watch->connected; r++)
        if (r != comm->rank)
            tt_mail_send(&watch->mail, comm->session_rank[r], &letter);
    tt_watchdog_unlock();
}

void tt_watch_heed_alarms(tt_session *session)
{
    if (!atomic_load(&session->alarmed) || !atomic_exchange(&session->alarmed, false))
        return;
    TT_EACH (comm, &session->comms)
        (void)tt_comm_check(*comm);
}

/* Returns whether any rank has yet to answer. `letter` is NULL if none is to be asked again. */
static bool ask_the_silent(tt_watch *watch, int rank, tt_letter *letter)
{
    const tt_session *session = watch->session;
    bool open = false;
    for (int r = 0; r < session->size && watch->connected; r++) {
        if (r == session->rank || (rank >= 0 && r != rank))
            continue;
        /* The lock is let go between ranks, so that answers are taken in as they come. */
        tt_watchdog_lock();
        const bool silent = !watch->answers[r].given;
        if (silent && letter)
            tt_mail_send(&watch->mail, r, letter);
        if (tt_watch_is_stalled(watch))
            watch->stalled = tt_now();
        tt_watchdog_unlock();
        open |= silent;
    }
    return open;
}

tt_answer *tt_watch_ask(const tutti_comm *comm, int rank, tt_question question)
{
    enum { ASKINGS = 5 };
    tt_watch *watch = comm->session->watch;
    tt_answer *answers = calloc((size_t)comm->session->size, sizeof *answers);
    if (!answers)
        return NULL;
    tt_watchdog_lock();
    tt_letter letter = {
        .kind = TT_QUESTION, .comm = comm->id, .serial = ++watch->serial, .question = question};
    watch->answers = answers;
    tt_watchdog_unlock();
    /* Askings are counted, so that this rank gives the others their time even if it is suspended.
     */
    bool open = true;
    for (int asking = 0; asking < ASKINGS && open; asking++) {
        open = ask_the_silent(watch, rank, &letter);
        for (const double end = tt_now() + QUESTION_TIME / ASKINGS; open && tt_now() < end;) {
            nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
            open = ask_the_silent(watch, rank, NULL);
        }
    }
    tt_watchdog_lock();
    watch->answers = NULL;
    tt_watchdog_unlock();
    return answers;
}
