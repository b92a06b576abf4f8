/* Draws from cuRAND's sequences, on either backend. */
#ifndef TT_BACKEND_DRAW_H
#define TT_BACKEND_DRAW_H

#include "backend/heap.h"

/* `stream` is the backend's, or NULL on the CPU. This cannot be captured in a graph, since cuRAND
 * keeps a part of a generator's position on the host. */
tutti_status tt_draw_run(tt_heap *heap, const tt_draw *draw, void *stream);

/* Moves a generator whose position cannot be returned to on to the next that can. */
void tt_draw_settle(tutti_rng *rng);

#endif
