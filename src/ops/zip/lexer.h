/* The tokens of a zip's text, and errors that point into it. */
#ifndef TT_OPS_ZIP_LEXER_H
#define TT_OPS_ZIP_LEXER_H

#include "core/util.h"

#include <string.h>

typedef struct tt_token {
    enum {
        TT_TOKEN_END,
        TT_TOKEN_NAME,
        TT_TOKEN_INTEGER,
        TT_TOKEN_REAL,
        TT_TOKEN_SIGN,
        TT_TOKEN_BAD
    } kind;
    const char *start;
    int length;
    uint64_t integer;
    double real;
} tt_token;

/* The first token at or after `text`. A name may have dots in it. */
tt_token tt_token_at(const char *text);

static inline tt_token tt_token_after(const tt_token *token)
{
    return tt_token_at(token->start + token->length);
}

static inline bool tt_token_is(const tt_token *token, const char *text)
{
    return token->start[0] == text[0] && strncmp(token->start, text, (size_t)token->length) == 0 &&
           text[token->length] == '\0';
}

/* Adds the line and column of `place` to the thread's message, and shows them with a caret. */
void tt_point_at(const char *text, const char *place);

#endif
