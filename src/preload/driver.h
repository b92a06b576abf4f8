/* The little of the CUDA driver that finding and staging a buffer needs. The driver is used only
 * once the program has loaded it, and is never started from here. */
#ifndef TM_PRELOAD_DRIVER_H
#define TM_PRELOAD_DRIVER_H

#include "core/view.h"

typedef struct tm_place {
    int device;    /* a CUDA ordinal, or -1 for memory that the host can reach */
    void *context; /* that owns it; NULL if none does, as with memory from a pool */
} tm_place;

/* Between these two calls, tm_driver_is_absent is quick for as long as no library is loaded. */
void tm_driver_watch(void);
void tm_driver_unwatch(void);

bool tm_driver_is_absent(void);

/* Whether this process has the driver, or could load one. */
bool tm_driver_is_possible(void);

/* Whether it has it now. The functions below may be called only after this has said so. */
bool tm_driver_is_loaded(void);

tm_place tm_driver_locate(const void *address);

/* The thread's context and its device, or a place on the host if it has none. */
tm_place tm_driver_current(void);

void tm_driver_make_current(tm_place place);

/* The id of a device's primary context, which changes when the program resets the device. It is 0
 * if that context is not running, or if the place belongs to another. */
uint64_t tm_driver_primary_id(tm_place place);

/* Makes copies to and from some host memory quicker, if the driver can, for as long as the place's
 * context lasts. */
void tm_driver_pin(tm_place place, void *memory, int64_t bytes);

/* `rows` runs of `bytes`, which start `pitch` bytes apart at both ends. */
typedef struct tm_rows {
    void *to;
    const void *from;
    int64_t bytes, rows, pitch;
    bool to_host;
} tm_rows;

/* Copies between the host and a place, and waits for that. Returns an MPI error code. */
int tm_driver_copy(tm_place place, tm_rows rows);

#endif
