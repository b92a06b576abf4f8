/* The library's own threads. */
#ifndef TT_COLLECTIVE_WATCH_THREAD_H
#define TT_COLLECTIVE_WATCH_THREAD_H

#include "core/error.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>

/* The thread has all signals blocked, since those are the application's. */
static inline tutti_status tt_thread_start(pthread_t *thread, void *(*body)(void *), void *argument,
                                           const char *purpose)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int code = pthread_create(thread, NULL, body, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return code == 0 ? TUTTI_OK
                     : tt_fail(TUTTI_ERR_SYSTEM, "cannot start a thread for %s: %s", purpose,
                               strerror(code));
}

#endif
