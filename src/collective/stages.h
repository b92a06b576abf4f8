/* The stages of a collective among several islands. */
#ifndef TT_COLLECTIVE_STAGES_H
#define TT_COLLECTIVE_STAGES_H

#include "collective/team.h"

tutti_status tt_near_stage(tt_fabric *fabric, const tt_call *call);

/* One rank of each island takes part: the one with this rank's number there, or `stand_in`. */
tt_team tt_far_team(tt_fabric *fabric, int stand_in);
tutti_status tt_far_stage(tt_fabric *fabric, const tt_call *call, int stand_in);

/* An average's factor belongs to the first stage, and its divisor to the last. */
tt_call tt_stage_of(const tt_call *call, tt_pattern pattern, bool first);

/* Who speaks for this island in a rooted collective: the root if it is here, else the leader. */
int tt_speaker(const tt_layout *layout, int root);

typedef tutti_status (*tt_staging)(tt_fabric *fabric, const tt_call *call);

/* A way to run a call in which each island bundles or reduces what its ranks would send one by one,
 * or NULL. It pays where a message costs far more than a local copy, so on the host. */
tt_staging tt_bundled_staging(const tt_layout *layout, const tt_call *call);

#endif
