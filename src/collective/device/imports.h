/* Mappings of the device memory of ranks that share this rank's GPU. */
#ifndef TT_COLLECTIVE_DEVICE_IMPORTS_H
#define TT_COLLECTIVE_DEVICE_IMPORTS_H

#include "collective/session.h"

/* Maps the segment on first use. A pointer to nothing gives NULL. */
tutti_status tt_import_reach(tt_session *session, tt_peer *owner, tt_far_pointer pointer,
                             char **address);

void tt_imports_close(tt_session *session);

#endif
