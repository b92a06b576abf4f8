/* Ranks as the threads of one process, so that ThreadSanitizer sees all sides of the protocol. */
#ifndef TUTTI_TESTS_THREADS_H
#define TUTTI_TESTS_THREADS_H

enum { MOST_THREADS = 8 };

/* Runs `body` on each rank of an MPI_COMM_WORLD of `size`, and returns when all have. */
void run_as_ranks(int size, void (*body)(void));

#endif
