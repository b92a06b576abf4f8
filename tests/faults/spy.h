/* Lets a test step in where the library calls MPI or the kernel. */
#ifndef TUTTI_TESTS_FAULTS_SPY_H
#define TUTTI_TESTS_FAULTS_SPY_H

#include <stddef.h>

/* Each is called before the real function, unless it is NULL. */
extern struct spies {
    void (*set_up)(void);    /* as tutti_comm_create looks at the machine */
    void (*tear_down)(void); /* in the last step of tutti_comm_destroy */
    void (*note)(int to);
    void (*receive)(const char *data);
    void (*forget_pages)(const char *first, size_t bytes);
} spy;

#endif
