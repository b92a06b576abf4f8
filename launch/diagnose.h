/* tutti-info --diagnose: what the flight records in a folder say. It needs no MPI. */
#ifndef TUTTI_LAUNCH_DIAGNOSE_H
#define TUTTI_LAUNCH_DIAGNOSE_H

/* Prints the findings and returns 0, or prints to stderr why it cannot, and returns 1. */
int tutti_info_diagnose(const char *folder);

#endif
