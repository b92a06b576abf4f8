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

/* A spreadsheet's error, such as #N/A or #DIV/0!, is a cell and no comment. */
static void cut_comment(char *line)
{
    char *hash = find_unquoted(line, "#");
    if (!*hash || strncmp(hash, "#N/A", 4) == 0)
        return;
    const size_t word = strspn(hash + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    if (word == 0 || (hash[1 + word] != '!' && hash[1 + word] != '?'))
        *hash = '\0';
}

void cells_split(char *line, cells *found)
{
    const bool leading_tab = *line == '\t';
    cut_comment(line);
    line = trim(line, BLANKS);
    const char *separators = separators_of(line);
    const bool by_blanks = separators == BLANKS;
    *found = (cells){.by_blanks = by_blanks,
                     .spare_tab = by_blanks && (leading_tab || strstr(line, "\t\t"))};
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
