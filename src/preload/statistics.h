/* What TUTTI_STATS counts. */
#ifndef TM_PRELOAD_STATISTICS_H
#define TM_PRELOAD_STATISTICS_H

#include "preload/call.h"

typedef enum tm_outcome { TM_PASSED, TM_TAKEN, TM_TAKEN_ON_GPU, TM_OUTCOME_COUNT } tm_outcome;

/* Counts a call that has just ended. */
void tm_statistics_add(const tm_call *call, tm_outcome outcome);

void tm_statistics_print(void);

#endif
