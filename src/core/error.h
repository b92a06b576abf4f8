/* Errors: a status that is returned, and a message that the calling thread keeps. */
#ifndef TT_CORE_ERROR_H
#define TT_CORE_ERROR_H

#include "tutti/status.h"

enum { TT_MESSAGE_BYTES = 1024 };

/* An error that is kept for later, or sent to another rank. */
typedef struct tt_error {
    tutti_status status;
    char message[TT_MESSAGE_BYTES];
} tt_error;

/* Sets the thread's message. The arguments may include the present message. */
__attribute__((format(printf, 1, 2), cold)) void tt_set_message(const char *format, ...);

/* A macro, so that the compiler and the analyser see which status comes back. */
#define tt_fail(status, ...) (tt_set_message(__VA_ARGS__), (status))

#define tt_out_of_memory(what) tt_fail(TUTTI_ERR_MEMORY, "out of host memory for %s", what)

#define TT_TRY(call)                                                                               \
    do {                                                                                           \
        const tutti_status tried = (call);                                                         \
        if (__builtin_expect(tried != TUTTI_OK, 0))                                                \
            return tried;                                                                          \
    } while (0)

/* Refuses a NULL argument of a public function. */
#define TT_REQUIRE(pointer)                                                                        \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return tt_fail(TUTTI_ERR_ARGUMENT, "%s: `%s` is NULL", __func__, #pointer);            \
    } while (0)

/* Keeps `status` and the thread's message, unless `error` holds an earlier one. */
void tt_error_keep(tt_error *error, tutti_status status);

/* Makes a kept error the thread's again, and returns its status. */
tutti_status tt_error_raise(const tt_error *error);

#endif
