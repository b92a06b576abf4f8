#include "core/settings.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { DEFAULT_TIMEOUT = 1800, DEFAULT_WARN_AFTER = 60 };

/* An empty value counts as none, since batch scripts often export one. */
static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static tutti_status malformed(const char *name, const char *expected)
{
    return tt_fail(TUTTI_ERR_ARGUMENT, "%s is \"%.100s\"; it must be %s", name, setting(name),
                   expected);
}

/* `choices` is like "auto|cpu|cuda". Leaves `choice` alone if the variable is not set. */
static tutti_status read_choice(const char *name, const char *choices, int *choice)
{
    const char *value = setting(name), *next = choices;
    for (int number = 0; value && *next; number++) {
        const size_t length = strcspn(next, "|");
        if (strlen(value) == length && strncasecmp(value, next, length) == 0) {
            *choice = number;
            return TUTTI_OK;
        }
        next += length + (next[length] == '|');
    }
    return value ? malformed(name, choices) : TUTTI_OK;
}

static tutti_status read_seconds(const char *name, double *seconds)
{
    const char *value = setting(name);
    if (!value)
        return TUTTI_OK;
    char *end = NULL;
    const double number = tt_parse_double(value, &end);
    if (*end || !isfinite(number) || number < 0)
        return malformed(name, "a number of seconds, or 0 for never");
    *seconds = number;
    return TUTTI_OK;
}

/* A program that was compiled against an earlier header has a shorter struct. */
static tutti_status apply_config(const tutti_config *given, tt_settings *settings)
{
    tutti_config whole = TUTTI_CONFIG_INIT;
    const tutti_config *config = &whole;
    if (given->size != sizeof whole && given->size != offsetof(tutti_config, keep_affinity))
        return tt_fail(TUTTI_ERR_ARGUMENT, "the tutti_config must start from TUTTI_CONFIG_INIT");
    memcpy(&whole, given, given->size);
    if ((unsigned)config->backend > TUTTI_BACKEND_CUDA)
        return tt_fail(TUTTI_ERR_ARGUMENT, "config.backend is %d, which is not a tutti_backend",
                       (int)config->backend);
    if (config->device < -1 || isnan(config->timeout))
        return tt_fail(TUTTI_ERR_ARGUMENT, "config.%s is out of range",
                       config->device < -1 ? "device" : "timeout");
    if (config->backend != TUTTI_BACKEND_AUTO)
        settings->backend = config->backend;
    if (config->timeout >= 0)
        settings->timeout = config->timeout;
    settings->device = config->device;
    settings->stream = config->stream;
    settings->bind &= !config->keep_affinity;
    return TUTTI_OK;
}

tutti_status tt_settings_read(const tutti_config *config, tt_settings *settings)
{
    int backend = TUTTI_BACKEND_AUTO, optimize = 1, bind = 1, singletons = 0;
    *settings = (tt_settings){.device = -1,
                              .timeout = DEFAULT_TIMEOUT,
                              .warn_after = DEFAULT_WARN_AFTER,
                              .fftw_effort = 1};
    TT_TRY(read_seconds("TUTTI_TIMEOUT", &settings->timeout));
    TT_TRY(read_seconds("TUTTI_WARN_AFTER", &settings->warn_after));
    TT_TRY(read_choice("TUTTI_BACKEND", "auto|cpu|cuda", &backend));
    TT_TRY(read_choice("TUTTI_OPTIMIZE", "0|1", &optimize));
    TT_TRY(read_choice("TUTTI_BIND", "0|1", &bind));
    TT_TRY(read_choice("TUTTI_SINGLETONS", "0|1", &singletons));
    TT_TRY(read_choice("TUTTI_FFTW_EFFORT", "estimate|measure|patient|exhaustive",
                       &settings->fftw_effort));
    settings->fftw_wisdom = setting("TUTTI_FFTW_WISDOM");
    settings->trace = setting("TUTTI_TRACE");
    /* NVTX loads its tool from there, and does nothing without one. */
    settings->profiled = setting("NVTX_INJECTION64_PATH") != NULL;
    settings->flight_folder = setting("TUTTI_FLIGHT_DIR");
    settings->backend = (tutti_backend)backend;
    settings->optimize = optimize;
    settings->bind = bind;
    settings->singletons = singletons;
    return config ? apply_config(config, settings) : TUTTI_OK;
}

tutti_status tt_settings_pretend_node(int local_rank, int local_size, int *node)
{
    const char *name = "TUTTI_EMULATE_NODES", *next = setting(name);
    const char *expected = "a count of nodes, or a list such as 0,1,0,0 of each rank's node";
    *node = -1;
    if (!next)
        return TUTTI_OK;

    int entries = 1;
    for (const char *c = next; *c; c++)
        entries += *c == ',';
    for (int entry = 0; entry < entries; entry++) {
        char *end = NULL;
        errno = 0;
        const long number = strtol(next, &end, 10);
        if (end == next || errno || number < (entries == 1) || number > INT_MAX ||
            (*end && *end != ','))
            return malformed(name, expected);
        if (entries == 1)
            *node = (int)(local_rank * tt_min(number, local_size) / local_size);
        else if (entry == local_rank % entries)
            *node = (int)number;
        next = end + 1;
    }
    return TUTTI_OK;
}
