#include "core/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void tt_text_add(tt_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const size_t length = (size_t)tt_max(0, vsnprintf(NULL, 0, format, arguments));
    va_end(arguments);
    if (text->status == TUTTI_OK)
        text->status = tt_reserve(&text->chars, text->chars.count + length + 1);
    if (text->status != TUTTI_OK)
        return;
    va_start(arguments, format);
    (void)vsnprintf(text->chars.at + text->chars.count, length + 1, format, arguments);
    va_end(arguments);
    text->chars.count += length;
}

const char *tt_text_string(const tt_text *text)
{
    return text->chars.at ? text->chars.at : "";
}

void tt_text_free(tt_text *text)
{
    free(text->chars.at);
    *text = (tt_text){0};
}
