/* Parses a zip straight into a chain. No text goes further than this: backends see only nodes. */
#ifndef TT_OPS_ZIP_PARSER_H
#define TT_OPS_ZIP_PARSER_H

#include "core/op.h"
#include "ops/zip/lexer.h"
#include "ops/zip/value.h"
#include "tutti/zip.h"

enum {
    TT_MAX_ZIP_TEXT = 1 << 16,
    TT_MAX_NESTING = 100,
    TT_MAX_LOCALS = 256,
    TT_MAX_ARGUMENTS = 128,
    TT_MAX_SCANS = 16
};

/* What the text has done with one argument. */
typedef struct tt_binding {
    const tutti_arg *arg;
    char name[TT_NAME_BYTES]; /* with the names of the bundles that it is in */
    bool mentioned, indexed, read, written;
    bool reduced; /* it takes a reduction or bins, which are written after all else */
    bool scanned;
    tt_value parameter; /* once it has been used */
} tt_binding;

typedef struct tt_local {
    tt_token name;
    tt_value value;
    bool used;
} tt_local;

typedef struct tt_parser {
    tt_chain *chain;
    const char *text;
    tt_token token, previous;
    bool located; /* the chain's error has been given its place in the text */
    int depth, bindings, locals, scans;
    tt_ref guard; /* which elements the present statement or branch is for; none for all */
    tt_binding binding[TT_MAX_ARGUMENTS];
    tt_local local[TT_MAX_LOCALS];
    tt_prefix scan[TT_MAX_SCANS]; /* each runs in place, after the chain has stored its terms */
} tt_parser;

/* Adds all statements to the chain, which has been started with the zip's shape. */
void tt_parse_statements(tt_parser *parser);

/* Parses the whole text as one expression, and stores that in a view. */
void tt_parse_formula(tt_parser *parser, tt_binding *target);

tt_value tt_parse_expression(tt_parser *parser);

/* If the chain has just failed, blames a token. Returns whether all is well. */
bool tt_parser_check(tt_parser *parser, const tt_token *token);

/* Takes the next token if it is `text`. */
bool tt_parser_accept(tt_parser *parser, const char *text);
void tt_parser_expect(tt_parser *parser, const char *text);

/* Counts one more level of nesting, or fails. The caller takes it off `depth` again. */
bool tt_parser_descend(tt_parser *parser);

/* Narrows the guard to a condition or its opposite, and returns the one before. */
tt_ref tt_parser_guard(tt_parser *parser, tt_value condition, bool holds);

tt_binding *tt_parser_binding(tt_parser *parser, const tt_token *name);

/* The argument whose `.value` (member 0) or `.index` (member 1) a name is, or NULL. */
tt_binding *tt_parser_located(tt_parser *parser, const tt_token *name, int *member);

tt_local *tt_parser_local(tt_parser *parser, const tt_token *name);

/* The value of a name, which is not followed by brackets. */
tt_value tt_parser_name(tt_parser *parser, const tt_token *name);

/* Whether a name is one of the coordinates, which the zip's shape defines. */
bool tt_is_coordinate(const tt_token *name);

/* A function that takes in all elements, and so must be all that a statement assigns. */
typedef struct tt_aggregate {
    tt_fold_kind fold;
    bool scan, exclusive;
} tt_aggregate;

bool tt_find_aggregate(const tt_token *name, tt_aggregate *aggregate);

/* Whether a name is that of a reduction whose result, of a constant, depends on the shape. */
bool tt_counts_elements(const tt_token *name);

/* If the rest of the statement is an aggregate, assigns that to `name` and returns true. `bin` is
 * the value in brackets after the name, or NULL. */
bool tt_parse_aggregate(tt_parser *parser, const tt_token *name, const tt_value *bin);

/* Stores a value in the elements of a view that the guard lets through. */
void tt_parser_store(tt_parser *parser, tt_binding *binding, tt_value value);

/* A view as a table that `index` picks from. Sets `place` to that index as an i64. */
tutti_view tt_parser_table(tt_parser *parser, const tt_binding *binding, tt_value index,
                           tt_ref *place);

/* The operand of a view that is used element by element. */
int tt_parser_operand(tt_parser *parser, const tt_binding *binding);

#endif
