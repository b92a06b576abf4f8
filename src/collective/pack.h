/* Copies between the user's views and dense backend memory. */
#ifndef TT_COLLECTIVE_PACK_H
#define TT_COLLECTIVE_PACK_H

#include "collective/session.h"

/* Elements `first` to `first + count - 1` of a buffer go to `dense`, or come from it. A buffer that
 * is `on_host` is dense itself. */
tutti_status tt_pack(tt_session *session, const tt_buffer *buffer, int64_t first, int64_t count,
                     void *dense);
tutti_status tt_unpack(tt_session *session, const void *dense, const tt_buffer *buffer,
                       int64_t first, int64_t count);

tutti_status tt_copy_run(tt_session *session, const tt_copy *copy);

#endif
