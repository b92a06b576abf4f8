#include "cells.h"

#include <string.h>

static const char BLANKS[] = " \t";

/* The first of some characters that is outside quotes, or the end. */
static char *find_unquoted(char *text, const char *wanted)
{
    for (bool quoted = false; *text && (quoted || !strchr(wanted, *text)); text++)
        quoted ^= *text == '"';
    return text;
}

static char *trim(char *text, const char *unwanted)
{
    text += strspn(text, unwanted);
    for (char *end = text + strlen(text); end > text && strchr(unwanted, end[-1]);)
        *--end = '\0';
    return text;
}

/* Between semicolons or tabs, a comma is a decimal mark. */
static const char *separators_of(char *line)
{
    if (*find_unquoted(line, ";"))
        return ";";
    const char *comma = find_unquoted(line, ","), *tab = find_unquoted(line, "\t");
    if (!*comma)
        return BLANKS;
    if (!*tab)
        return ",";
    return comma[1] == '\t' || comma[1] == ' ' || tab[strspn(tab, BLANKS)] == ',' ? "," : BLANKS;
}

void cells_split(char *line, cells *found)
{
    *find_unquoted(line, "#") = '\0';
    line = trim(line, BLANKS);
    const char *separators = separators_of(line);
    const bool by_blanks = separators == BLANKS;
    *found = (cells){.doubled_tab = by_blanks && strstr(line, "\t\t")};
    for (int column = 0; *line && column < MAX_CELLS;) {
        char *end = find_unquoted(line, separators), *next = *end ? end + 1 : end;
        *end = '\0';
        /* A unit, as in "k [h/Mpc]", belongs to the name before it. */
        if (!by_blanks || (*line && *line != '[' && *line != '(')) {
            found->text[column] = trim(line, " \t\"");
            if (*found->text[column++])
                found->count = column;
        }
        line = next;
    }
}
