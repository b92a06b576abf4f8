/* Placing a session's rank on its host, during set-up. */
#ifndef TT_COLLECTIVE_PLACE_H
#define TT_COLLECTIVE_PLACE_H

#include "backend/loader.h"
#include "collective/session.h"

/* What each rank tells the others before it is placed. */
typedef struct tt_whereabouts {
    tt_host host;
    bool may_bind;
    int job_rank, chosen, gpu_count; /* as in tt_entrant */
} tt_whereabouts;

/* `mpi` is the caller's communicator. */
tutti_status tt_place_look(tt_session *session, MPI_Comm mpi, tt_gpu_survey *survey,
                           tt_whereabouts *mine);

/* Collective. Makes `*gpus`, which has a row of `*row` for each rank, or stays NULL if no rank sees
 * a GPU. The caller frees it, even after a failure. */
tutti_status tt_place_gather_gpus(tt_session *session, const tt_whereabouts *all,
                                  const tt_gpu_survey *survey, tt_gpu_id **gpus, size_t *row);

/* Sets the session's placement, and moves the thread and the arena there. */
tutti_status tt_place_settle(tt_session *session, const tt_whereabouts *all, const tt_gpu_id *gpus,
                             size_t row);

/* Gives the thread back the CPUs that it came with, unless the application has moved it since. */
void tt_place_leave(const tt_session *session);

#endif
