/* Starting and stopping one MPS control daemon. */
#ifndef TUTTI_LAUNCH_RANK_DAEMON_H
#define TUTTI_LAUNCH_RANK_DAEMON_H

typedef struct {
    char folder[32]; /* of its pipes and logs; "" if there is none */
    char error[512]; /* "" if it runs */
} mps_daemon;

/* The caller must have no children, since it adopts the daemon's processes. */
mps_daemon daemon_start(void);

/* Makes this process, and those that it starts, talk to this daemon and no other. */
void daemon_select(const mps_daemon *daemon);

/* Leaves no process and no file, also after a start that failed. */
void daemon_stop(const mps_daemon *daemon);

#endif
