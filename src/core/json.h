/* JSON's strings. It is all in this header, so that the programs can share it with the library. */
#ifndef TT_CORE_JSON_H
#define TT_CORE_JSON_H

#include <stdbool.h>
#include <stdio.h>

/* The length of the well-formed UTF-8 character at `c`, or 0. */
static inline int tt_utf8_length(const unsigned char *c)
{
    const int length = c[0] < 0x80   ? 1
                       : c[0] < 0xc2 ? 0
                       : c[0] < 0xe0 ? 2
                       : c[0] < 0xf0 ? 3
                       : c[0] < 0xf5 ? 4
                                     : 0;
    for (int k = 1; k < length; k++)
        if ((c[k] & 0xc0) != 0x80)
            return 0;
    const bool out_of_range = (c[0] == 0xe0 && c[1] < 0xa0) || (c[0] == 0xed && c[1] > 0x9f) ||
                              (c[0] == 0xf0 && c[1] < 0x90) || (c[0] == 0xf4 && c[1] > 0x8f);
    return out_of_range ? 0 : length;
}

/* Writes `before` as it is, and then any bytes as a string. Errors show in the file's state. */
static inline void tt_json_string(FILE *file, const char *before, const char *text)
{
    (void)fprintf(file, "%s\"", before);
    for (const unsigned char *c = (const unsigned char *)text; *c;) {
        const int length = tt_utf8_length(c);
        if (length == 0 || *c < ' ' || *c == '"' || *c == '\\')
            (void)fprintf(file, "\\u%04x", length ? *c : 0xfffd);
        else
            (void)fprintf(file, "%.*s", length, (const char *)c);
        c += length ? length : 1;
    }
    (void)fputc('"', file);
}

#endif
