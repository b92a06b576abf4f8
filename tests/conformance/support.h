/* The conformance suite's harness. Every rank runs every test; rank 0 reports, and the first failed
 * assertion on any rank ends the job. */
#ifndef TUTTI_TESTS_SUPPORT_H
#define TUTTI_TESTS_SUPPORT_H

#include <tutti.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include <cmocka.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

extern tutti_comm *world;
extern tutti_recorder *rec;
extern int rank, ranks;

bool on_gpu(void);

/* Says what the test was doing, should it fail. */
__attribute__((format(printf, 1, 2))) void describe(const char *format, ...);

__attribute__((format(printf, 3, 4), noreturn)) void failed_at(const char *file, int line,
                                                               const char *format, ...);
void expect_at(const char *file, int line, tutti_status status, tutti_status wanted,
               const char *words);
void close_at(const char *file, int line, double value, double wanted, double tolerance);

#define FAIL(...) failed_at(__FILE__, __LINE__, __VA_ARGS__)
#define OK(call) expect_at(__FILE__, __LINE__, call, TUTTI_OK, NULL)
/* The message must contain `words`. */
#define REFUSED(call, status, words) expect_at(__FILE__, __LINE__, call, status, words)
#define CLOSE(value, wanted, tolerance) close_at(__FILE__, __LINE__, value, wanted, tolerance)

/* The same for the same arguments on every rank, so that each can work out the others' inputs. */
uint64_t scramble(uint64_t a, uint64_t b, uint64_t c);

/* The next number below `bound` of the sequence in `state`. */
int64_t choose(uint64_t *state, int64_t bound);

/* Memory that lasts until `release_all`, which runs after each test. */
typedef enum { TUTTI_MEMORY, PLAIN_MEMORY, HOST_MEMORY, MEMORY_KINDS } memory_kind;
tutti_view allocate(memory_kind kind, tutti_type type, int64_t count);
__attribute__((returns_nonnull)) void *host_array(int64_t count, size_t size);
void release_all(void);

/* A tutti_alloc array that holds a copy of `values`. */
tutti_view array_of(tutti_type type, int64_t count, const void *values);

/* Waits, and returns a dense copy of a view. */
__attribute__((returns_nonnull)) void *fetch(tutti_view view);

/* The three ways to issue ops. Those between `begin` and `end` are done when `end` returns. */
typedef enum { ALONE, GROUPED, RECORDED, MODES } mode;
void begin(mode how);
void end(mode how);

/* Ends the open recording. */
tutti_program *finish(void);

tutti_program_info info_of(const tutti_program *program);

/* `words` ends with NULL. */
void expect_printed(const tutti_program *program, tutti_format format, const char *const *words);

/* Of this process, with the shared memory that it has touched. */
int64_t resident_bytes(void);

/* Finds a function of a library that the suite does not link to, such as "libcuda.so.1". */
void find_function(const char *library, const char *name, void *function);

/* A user op that copies its first view, which is dense, to its second. */
extern const tutti_user_op copy_by_user;

#define V TUTTI_VIEW

#define SHAPED(view, ...)                                                                          \
    tutti_view_reshape(view, (int)COUNT_OF(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__})

typedef struct {
    const struct CMUnitTest *tests;
    size_t count;
} suite;

int after_test(void **state);

#define TEST(function) cmocka_unit_test_teardown(function, after_test)
#define SUITE(name, ...)                                                                           \
    static const struct CMUnitTest name##_tests[] = {__VA_ARGS__};                                 \
    const suite name##_suite = {name##_tests, COUNT_OF(name##_tests)}

#endif
