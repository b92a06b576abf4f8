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

/* The length of the UTF-8 sequence at `c`, or 0. */
static int sequence_length(const unsigned char *c)
{
    const int length = *c < 0x80   ? 1
                       : *c < 0xc2 ? 0
                       : *c < 0xe0 ? 2
                       : *c < 0xf0 ? 3
                       : *c < 0xf5 ? 4
                                   : 0;
    for (int k = 1; k < length; k++)
        if ((c[k] & 0xc0) != 0x80)
            return 0;
    return length;
}

void tt_text_add_json(tt_text *text, const char *string)
{
    tt_text_add(text, "\"");
    for (const unsigned char *c = (const unsigned char *)string; *c;) {
        int plain = 0;
        while (c[plain] >= ' ' && c[plain] != '"' && c[plain] != '\\' && sequence_length(c + plain))
            plain += sequence_length(c + plain);
        if (plain)
            tt_text_add(text, "%.*s", plain, (const char *)c);
        else
            tt_text_add(text, "\\u%04x", *c < 0x80 ? *c : 0xfffd);
        c += plain ? plain : 1;
    }
    tt_text_add(text, "\"");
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
