/* Tests of the library's insides, which need no mpirun. */
#ifndef TUTTI_TESTS_UNIT_H
#define TUTTI_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define assert_ok(call)                                                                            \
    do {                                                                                           \
        if ((call) != TUTTI_OK)                                                                    \
            fail_msg("%s", tutti_last_error());                                                    \
    } while (0)

#endif
