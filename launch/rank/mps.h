/* A private MPS daemon for the ranks that one job has on this node.
 *
 * The rank that first binds the job's abstract socket forks a keeper, which starts the daemon in a
 * new folder. Every rank holds a connection to the keeper, and when the last one closes, the keeper
 * stops the daemon. The kernel closes them however a rank ends, SIGKILL included. */
#ifndef TUTTI_LAUNCH_RANK_MPS_H
#define TUTTI_LAUNCH_RANK_MPS_H

/* Points this process's environment at the daemon, which is then running. Returns the connection.
 */
int mps_join(const char *job);

/* For the node's last rank, this returns only when the daemon has gone. */
void mps_leave(int keeper);

#endif
