#include "cli.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static const char *program = "tutti", *synopsis = "";
static int world_rank;

void cli_usage_error(const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (world_rank == 0)
        (void)fprintf(stderr, "%s: %s\nusage: %s %s\n", program, text, program, synopsis);
    exit(cli_finish(2));
}

void cli_fail(const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    (void)fflush(stdout);
    (void)fprintf(stderr, "%s: rank %d: %s\n", program, world_rank, text);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

void *cli_calloc(int64_t count, size_t size)
{
    void *memory = calloc(count > 0 ? (size_t)count : 1, size);
    if (!memory)
        cli_fail("out of memory for %lld elements of %zu bytes", (long long)count, size);
    return memory;
}

int cli_finish(int status)
{
    if (fflush(stdout) != 0 || ferror(stdout)) {
        (void)fprintf(stderr, "%s: cannot write the output\n", program);
        status = status ? status : 1;
    }
    MPI_Finalize();
    return status;
}

static const char *read_count(const cli_option *option, const char *text)
{
    static char expected[64];
    char *end = NULL;
    long double number = *text >= '0' && *text <= '9' ? strtold(text, &end) : -1;
    if (end && end[0] == '^' && end[1] >= '0' && end[1] <= '9')
        number = powl(number, strtold(end + 1, &end));
    if (end && !*end && number == floorl(number) && number >= (long double)option->least &&
        number <= 0x1p56L) {
        *(int64_t *)option->value = (int64_t)number;
        return NULL;
    }
    (void)snprintf(expected, sizeof expected, "a whole number from %lld to 2^56",
                   (long long)option->least);
    return expected;
}

static const char *read_seed(const cli_option *option, const char *text)
{
    char *end = NULL;
    errno = 0;
    *(uint64_t *)option->value = strtoull(text, &end, 10);
    return *text < '0' || *text > '9' || *end || errno ? "a whole number from 0 to 2^64 - 1" : NULL;
}

static const char *read_text(const cli_option *option, const char *text)
{
    *(const char **)option->value = text;
    return NULL;
}

cli_option cli_count(const char *name, int64_t *value, int64_t least)
{
    return (cli_option){.name = name, .read = read_count, .value = value, .least = least};
}

cli_option cli_seed(const char *name, uint64_t *value)
{
    return (cli_option){.name = name, .read = read_seed, .value = value};
}

cli_option cli_text(const char *name, const char **value)
{
    return (cli_option){.name = name, .read = read_text, .value = value};
}

cli_option cli_flag(const char *name, bool *value)
{
    return (cli_option){.name = name, .value = value};
}

/* Also sets `value` to the text that is joined to the option, or NULL. */
static const cli_option *find_option(const cli_option *options, const char *word,
                                     const char **value)
{
    for (const cli_option *option = options; option->name; option++) {
        const size_t length = strlen(option->name);
        if (length == 0 && word[0] != '-')
            *value = word;
        else if (length && strncmp(word, option->name, length) == 0 &&
                 (!word[length] || word[length] == '='))
            *value = word[length] ? word + length + 1 : NULL;
        else if (option->letter && word[0] == '-' && word[1] == option->letter)
            *value = word[2] ? word + 2 : NULL;
        else
            continue;
        return option;
    }
    cli_usage_error("unknown %s '%s'", word[0] == '-' ? "option" : "argument", word);
}

void cli_start(int *argc, char ***argv, const char *usage, const cli_option *options)
{
    int provided = 0;
    MPI_Init_thread(argc, argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    const char *slash = strrchr(**argv, '/');
    program = slash ? slash + 1 : **argv;
    synopsis = usage;
    for (char **word = *argv + 1; word < *argv + *argc; word++) {
        if (strcmp(*word, "--help") == 0 || strcmp(*word, "-h") == 0) {
            if (world_rank == 0)
                printf("usage: %s %s\n", program, usage);
            exit(cli_finish(0));
        }
        const char *value = NULL;
        const cli_option *option = find_option(options, *word, &value);
        if (!option->read && value)
            cli_usage_error("%s takes no value", option->name);
        if (!option->read) {
            *(bool *)option->value = true;
            continue;
        }
        const char letter[] = {' ', '(', '-', option->letter, ')', '\0'},
                   *alias = option->letter ? letter : "";
        if (!value && word + 1 == *argv + *argc)
            cli_usage_error("%s%s needs a value", option->name, alias);
        value = value ? value : *++word;
        const char *expected = option->read(option, value);
        if (expected)
            cli_usage_error("%s%s must be %s, not '%s'",
                            *option->name ? option->name : "an argument", alias, expected, value);
    }
}
