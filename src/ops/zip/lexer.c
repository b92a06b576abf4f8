#include "ops/zip/lexer.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* <ctype.h> would follow the application's locale. */
static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static const char *skip_blanks(const char *text)
{
    for (;; text++) {
        if (text[0] == '/' && text[1] == '/')
            text += strcspn(text, "\n");
        if (*text != ' ' && *text != '\t' && *text != '\n' && *text != '\r')
            return text;
    }
}

static tt_token number_at(const char *text)
{
    tt_token token = {.kind = TT_TOKEN_INTEGER, .start = text};
    const bool hexadecimal = text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
    char *end = NULL, *real_end = NULL;
    errno = 0;
    token.integer = strtoull(text, &end, hexadecimal ? 16 : 10);
    bool in_range = errno == 0;
    if (*end && strchr(".eEpP", *end)) {
        token.real = tt_parse_double(text, &real_end);
        token.kind = TT_TOKEN_REAL;
        in_range = isfinite(token.real);
        end = real_end;
    }
    if (!in_range || is_letter(*end) || *end == '.')
        token.kind = TT_TOKEN_BAD;
    while (is_letter(*end) || is_digit(*end) || *end == '.')
        end++;
    token.length = (int)(end - text);
    return token;
}

tt_token tt_token_at(const char *text)
{
    static const char pairs[][2] = {
        "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=", "/="};
    text = skip_blanks(text);
    tt_token token = {.kind = TT_TOKEN_SIGN, .start = text, .length = 1};
    if (!*text)
        return (tt_token){.kind = TT_TOKEN_END, .start = text};
    if (is_digit(text[0]) || (text[0] == '.' && is_digit(text[1])))
        return number_at(text);
    if (is_letter(*text)) {
        token.kind = TT_TOKEN_NAME;
        for (const char *c = text + 1;
             is_letter(*c) || is_digit(*c) || (*c == '.' && is_letter(c[1])); c++)
            token.length++;
        return token;
    }
    for (size_t k = 0; k < TT_COUNT_OF(pairs); k++)
        if (text[0] == pairs[k][0] && text[1] == pairs[k][1])
            token.length = 2;
    if (!strchr("+-*/%<>=!&|^~?:;,()[]{}", *text))
        token.kind = TT_TOKEN_BAD;
    return token;
}

void tt_point_at(const char *text, const char *place)
{
    enum { BEFORE = 50, WIDTH = 76 };
    const char *line = text;
    int number = 1;
    for (const char *c = text; c < place; c++)
        if (*c == '\n') {
            line = c + 1;
            number++;
        }
    const char *first = place - line > BEFORE ? place - BEFORE : line;
    char shown[WIDTH + 1] = "";
    for (int k = 0; k < WIDTH && first[k] && first[k] != '\n' && first[k] != '\r'; k++)
        shown[k] = (char)(first[k] == '\t'                     ? ' '
                          : first[k] >= ' ' && first[k] <= '~' ? first[k]
                                                               : '?');
    tt_set_message("%s, at line %d, column %d:\n    %s\n    %*s", tutti_last_error(), number,
                   (int)(place - line) + 1, shown, (int)(place - first) + 1, "^");
}
