/* How tutti-rank gives up. */
#ifndef TUTTI_LAUNCH_RANK_FAIL_H
#define TUTTI_LAUNCH_RANK_FAIL_H

/* The statuses that env(1) and the shell use. */
enum { RANK_FAILED = 125, RANK_CANNOT_RUN = 126, RANK_NOT_FOUND = 127 };

/* Prints a message with this host's name, and exits. */
__attribute__((format(printf, 2, 3), noreturn)) void fail(int status, const char *format, ...);

#endif
