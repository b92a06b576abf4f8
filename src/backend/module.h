/* How the library opens a backend that it loads at run time. */
#ifndef TT_BACKEND_MODULE_H
#define TT_BACKEND_MODULE_H

#include "backend/device.h"

/* What the library tells a backend module when it opens it. */
typedef struct tt_module_request {
    uint32_t version;
    const tt_settings *settings;
    int device;                            /* the ordinal to open */
    const char *pretend_host;              /* a name for this rank's emulated node, or NULL */
    void (*set_message)(const char *text); /* the module has no error state of its own */
} tt_module_request;

#define TT_MODULE_VERSION                                                                          \
    ((TUTTI_VERSION_MAJOR * 1000 + TUTTI_VERSION_MINOR) * 1000 + TUTTI_VERSION_PATCH)

typedef tutti_status tt_module_open(const tt_module_request *request, tt_backend **backend);

#endif
