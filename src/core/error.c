#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[TT_MESSAGE_BYTES];

void tt_set_message(const char *format, ...)
{
    char text[TT_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
}

void tt_error_keep(tt_error *error, tutti_status status)
{
    if (error->status == TUTTI_OK && status != TUTTI_OK) {
        error->status = status;
        memcpy(error->message, message, sizeof message);
    }
}

tutti_status tt_error_raise(const tt_error *error)
{
    if (error->status != TUTTI_OK)
        memcpy(message, error->message, sizeof message);
    return error->status;
}

const char *tutti_last_error(void)
{
    return message;
}

const char *tutti_status_name(tutti_status status)
{
    switch (status) {
    case TUTTI_OK: return "TUTTI_OK";
    case TUTTI_ERR_ARGUMENT: return "TUTTI_ERR_ARGUMENT";
    case TUTTI_ERR_STATE: return "TUTTI_ERR_STATE";
    case TUTTI_ERR_UNSUPPORTED: return "TUTTI_ERR_UNSUPPORTED";
    case TUTTI_ERR_MEMORY: return "TUTTI_ERR_MEMORY";
    case TUTTI_ERR_MISMATCH: return "TUTTI_ERR_MISMATCH";
    case TUTTI_ERR_TIMEOUT: return "TUTTI_ERR_TIMEOUT";
    case TUTTI_ERR_SYSTEM: return "TUTTI_ERR_SYSTEM";
    }
    return "an unknown status";
}
