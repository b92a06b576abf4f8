/* Checks that also note which public function they tried. That is the first in the call's text. */
#ifndef TUTTI_TESTS_MISUSE_H
#define TUTTI_TESTS_MISUSE_H

#include "tests/conformance/support.h"

#include <math.h>
#include <string.h>

/* Also replaces the thread's message, so that an earlier one cannot pass a check. */
void note_call(const char *text);

#define ANSWERS(text, call, status, words)                                                         \
    (note_call(text), expect_at(__FILE__, __LINE__, call, status, words))

#define BAD(call, words) ANSWERS(#call, call, TUTTI_ERR_ARGUMENT, words)
#define BAD_NOW(call, words) ANSWERS(#call, call, TUTTI_ERR_STATE, words)
#define FAILS(call, status, words) ANSWERS(#call, call, status, words)

/* For functions with no status. The operation that gets their view or argument reports the cause.
 */
#define GIVES(condition)                                                                           \
    (note_call(#condition), (condition) ? (void)0 : FAIL("not true: %s", #condition))
#define BAD_VIEW(view, words) ANSWERS(#view, use_view(view), TUTTI_ERR_ARGUMENT, words)
#define BAD_ARG(arg, words) ANSWERS(#arg, use_arg(arg), TUTTI_ERR_ARGUMENT, words)

tutti_status use_view(tutti_view view);
tutti_status use_arg(tutti_arg arg);

/* Numbers that are no enum's value. */
enum { WRONG_ENUMS = 4 };
extern const int wrong_enums[WRONG_ENUMS];

#define EACH_WRONG_ENUM(name)                                                                      \
    for (int place_ = 0, name = 0; place_ < WRONG_ENUMS && (name = wrong_enums[place_]); place_++)

/* One way to spoil a view, and the cause that must be named. */
typedef struct {
    tutti_view view;
    const char *words;
} spoiled;

/* Makes the next unusable form of a good view from tutti_alloc. Start `place` at 0. */
bool spoil(tutti_view good, int *place, spoiled *result);

#define EACH_SPOILED(name, good)                                                                   \
    for (int place_ = 0, more_ = 1; more_;)                                                        \
        for (spoiled name; (more_ = spoil(good, &place_, &name));)

/* Fresh arrays of a length that all tests share. */
enum { LENGTH = 8 };
tutti_view array(tutti_type type);

/* A program that sets `target` to its parameter `a`. */
tutti_program *small_program(tutti_view target);

#endif
