/* Mirrors: copies in host memory, with the same layout, of buffers that lie on a GPU. */
#ifndef TM_PRELOAD_MIRROR_H
#define TM_PRELOAD_MIRROR_H

#include "preload/call.h"

/* Moves a side that is on a GPU to a mirror. Even after an error, tm_mirror_close must follow. */
int tm_mirror_open(tm_side *side);

/* If `code` is success, copies back the bytes that the call has written. Returns the first error.
 */
int tm_mirror_close(tm_side *side, int code);

#endif
