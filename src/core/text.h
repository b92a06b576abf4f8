/* A string that grows. A failed allocation sticks, so a writer checks once, at the end. */
#ifndef TT_CORE_TEXT_H
#define TT_CORE_TEXT_H

#include "core/util.h"

typedef struct tt_text {
    TT_VECTOR(char) chars; /* without the terminator in its count */
    tutti_status status;
} tt_text;

__attribute__((format(printf, 2, 3))) void tt_text_add(tt_text *text, const char *format, ...);

const char *tt_text_string(const tt_text *text);

void tt_text_free(tt_text *text);

#endif
