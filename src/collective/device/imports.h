/* Mappings of the device memory of ranks that share this rank's GPU. */
#ifndef TT_COLLECTIVE_DEVICE_IMPORTS_H
#define TT_COLLECTIVE_DEVICE_IMPORTS_H

#include "collective/session.h"

/* Maps the segment on first use. A pointer to nothing gives NULL. */
tutti_status tt_import_find(tt_session *session, tt_peer *owner, tt_far_pointer pointer,
                            char **address);

/* The same. A run of pointers mostly lies in one segment. */
static inline tutti_status tt_import_reach(tt_session *session, tt_peer *owner,
                                           tt_far_pointer pointer, char **address)
{
    if (!owner->latest_base || pointer.export != owner->latest_export ||
        atomic_load_explicit(&owner->exports->retirements, memory_order_relaxed) !=
            owner->retirements)
        return tt_import_find(session, owner, pointer, address);
    *address = owner->latest_base + pointer.offset;
    return TUTTI_OK;
}

/* Unmaps what a rank has freed, if that is safe now. */
void tt_imports_tidy(tt_session *session, tt_peer *owner);

void tt_imports_close(tt_session *session);

#endif
