/* Why a step failed. Unlike cli_fail, this lets every rank clean up and leave in good order. */
#ifndef RANDOM_FIELD_PROBLEM_H
#define RANDOM_FIELD_PROBLEM_H

#include <stdbool.h>

typedef struct problem {
    char text[2048]; /* empty while there is none */
} problem;

/* Keeps the first problem only. */
__attribute__((format(printf, 2, 3))) void problem_note(problem *why, const char *format, ...);

/* As problem_note, with the value false. */
#define FAIL(...) (problem_note(__VA_ARGS__), false)

/* Gives all ranks the problem of the first rank that has one, and says if any has. Collective. */
bool problem_anywhere(problem *why);

#endif
