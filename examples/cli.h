/* What the examples and benchmarks share: starting MPI, reading options, and stopping on an error.
 */
#ifndef TUTTI_EXAMPLES_CLI_H
#define TUTTI_EXAMPLES_CLI_H

#include <tutti.h>

#include <stdbool.h>
#include <stdio.h>

typedef struct cli_option cli_option;

/* Stores the value of an option, or returns what it must be instead. */
typedef const char *cli_reader(const cli_option *option, const char *text);

/* Written `--name VALUE` or `--name=VALUE`, and with a letter also `-x VALUE` or `-xVALUE`. */
struct cli_option {
    const char *name; /* "" for arguments that are not options */
    char letter;
    cli_reader *read; /* NULL for a flag, which sets the bool at `value` */
    void *value;
    int64_t least;
};

/* A whole number from `least` to 2^56, such as 1000000, 1e6 or 2^20. */
cli_option cli_count(const char *name, int64_t *value, int64_t least);
cli_option cli_seed(const char *name, uint64_t *value);
cli_option cli_text(const char *name, const char **value);
cli_option cli_flag(const char *name, bool *value);

/* Starts MPI and reads the options, whose list ends with {0}. It exits on --help or a mistake. */
void cli_start(int *argc, char ***argv, const char *usage, const cli_option *options);

/* For a mistake that all ranks find alike: prints it once, with the usage, and exits with 2. */
__attribute__((format(printf, 1, 2), noreturn)) void cli_usage_error(const char *format, ...);

/* For an error that one rank may have alone: prints it and ends the job. */
__attribute__((format(printf, 1, 2), noreturn)) void cli_fail(const char *format, ...);

/* calloc, or the end of the job. */
__attribute__((returns_nonnull, malloc)) void *cli_calloc(int64_t count, size_t size);

/* Ends MPI, and returns `status`, or 1 if the output could not be written. */
int cli_finish(int status);

static inline void CHECK(tutti_status status)
{
    if (status != TUTTI_OK)
        cli_fail("%s", tutti_last_error());
}

#endif
