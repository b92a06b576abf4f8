/* Communicators, their configuration, and the settings. */
#include "misuse.h"

#include <stdio.h>
#include <stdlib.h>

static tutti_status create(tutti_config config)
{
    tutti_comm *comm = NULL;
    const tutti_status status = tutti_comm_create(MPI_COMM_SELF, &config, &comm);
    assert_true((status == TUTTI_OK) == (comm != NULL));
    OK(tutti_comm_destroy(comm));
    return status;
}

static void creation(void **state)
{
    const tutti_config good = TUTTI_CONFIG_INIT;
    tutti_config config = good;
    tutti_comm *comm = NULL;
    (void)state;
    BAD(tutti_comm_create(MPI_COMM_SELF, NULL, NULL), "`comm` is NULL");
    BAD(tutti_comm_create(MPI_COMM_NULL, NULL, &comm), "MPI_COMM_NULL");
    BAD(create((tutti_config){0}), "TUTTI_CONFIG_INIT");
    BAD(create((tutti_config){.size = SIZE_MAX}), "TUTTI_CONFIG_INIT");
    EACH_WRONG_ENUM (wrong) {
        config.backend = (tutti_backend)wrong;
        BAD(create(config), "not a tutti_backend");
    }
    config = good;
    config.timeout = NAN;
    BAD(create(config), "config.timeout");
    config = good;
    config.device = -2;
    BAD(create(config), "config.device");
    config.device = INT32_MAX;
    if (on_gpu())
        BAD(create(config), "2147483647");
}

static void derived_communicators(void **state)
{
    tutti_comm *child = NULL;
    (void)state;
    BAD(tutti_comm_split(NULL, 0, 0, &child), "`parent` is NULL");
    BAD(tutti_comm_split(world, 0, 0, NULL), "`comm` is NULL");
    BAD(tutti_comm_split(world, INT32_MIN, 0, &child), "`color` is -2147483648");
    BAD(tutti_comm_dup(NULL, &child), "`parent` is NULL");
    BAD(tutti_comm_dup(world, NULL), "`comm` is NULL");
    assert_null(child);
    OK(tutti_comm_dup(world, &child));
    BAD_NOW(tutti_comm_destroy(world), "derived");
    OK(tutti_comm_destroy(child));
    GIVES(tutti_comm_destroy(NULL) == TUTTI_OK);
}

static void queries(void **state)
{
    tutti_placement placement;
    (void)state;
    GIVES(tutti_comm_rank(NULL) == -1);
    GIVES(tutti_comm_size(NULL) == -1);
    GIVES(!tutti_comm_recorder(NULL));
    GIVES(!tutti_comm_capabilities(NULL));
    GIVES(tutti_split(NULL, 4).count < 0);
    GIVES(tutti_split(world, INT64_MIN).count < 0);
    GIVES(strstr(tutti_last_error(), "`guard` is NULL"));
    EACH_WRONG_ENUM (wrong)
        GIVES(strstr(tutti_status_name((tutti_status)wrong), "unknown"));

    BAD(tutti_comm_placement(NULL, &placement), "`comm` is NULL");
    BAD(tutti_comm_placement(world, NULL), "`placement` is NULL");
    BAD(tutti_plan_placement(NULL, 1, &placement), "`xml_file` is NULL");
    BAD(tutti_plan_placement("/dev/null", 1, NULL), "`placements` is NULL");
    BAD(tutti_plan_placement("/dev/null", 0, &placement), "not 0");
    BAD(tutti_plan_placement("/dev/null", INT32_MAX, &placement), "not 2147483647");
    BAD(tutti_plan_placement("/dev/null/absent", 1, &placement), "/dev/null/absent");
    BAD(tutti_plan_placement(__FILE__, 1, &placement), __FILE__);
    BAD(tutti_write_flight_record(NULL, "."), "`comm` is NULL");
    BAD(tutti_write_flight_record(world, NULL), "TUTTI_FLIGHT_DIR");
    FAILS(tutti_write_flight_record(world, "/dev/null/absent"), TUTTI_ERR_SYSTEM,
          "/dev/null/absent");
}

/* Makes a communicator under one setting, and on the CPU plans an FFT with it. */
static tutti_status start_with(const char *name, const char *value)
{
    static float _Complex points[LENGTH];
    const tutti_view row = TUTTI_ARRAY(points, LENGTH);
    const char *before = getenv(name);
    char *kept = before ? strdup(before) : NULL;
    tutti_comm *comm = NULL;
    describe("%s=%.40s", name, value);
    setenv(name, value, 1);
    tutti_status status = tutti_comm_create(MPI_COMM_SELF, NULL, &comm);
    if (status == TUTTI_OK && !on_gpu())
        status = tutti_fft(tutti_comm_recorder(comm), row, row, 1, TUTTI_FFT_FORWARD);
    OK(tutti_comm_destroy(comm));
    (void)(kept ? setenv(name, kept, 1) : unsetenv(name));
    free(kept);
    return status;
}

static void settings(void **state)
{
    static const struct {
        const char *name, *values[8];
    } malformed[] = {
        {"TUTTI_BACKEND", {"gpu", "cp", "cpu ", "cpu|cuda", "1"}},
        {"TUTTI_TIMEOUT", {"-1", "5s", "1,5", "nan", "inf", "1e999"}},
        {"TUTTI_WARN_AFTER", {"-1", "1m", "nan", "1e999"}},
        {"TUTTI_OPTIMIZE", {"2", "-1", "yes", "01"}},
        {"TUTTI_BIND", {"2", "none"}},
        {"TUTTI_SINGLETONS", {"2", "true"}},
        {"TUTTI_FFTW_EFFORT", {"fast", "0"}},
        {"TUTTI_EMULATE_NODES", {"0", "-1", "1.5", "0,", ",0", "0,-1", "99999999999999999999"}},
    };
    char endless[5000] = "";
    (void)state;
    memset(endless, 'x', sizeof endless - 1);
    for (size_t k = 0; k < COUNT_OF(malformed); k++) {
        const char *name = malformed[k].name;
        for (const char *const *value = malformed[k].values; *value; value++) {
            BAD(start_with(name, *value), name);
            assert_non_null(strstr(tutti_last_error(), *value));
        }
        BAD(start_with(name, " "), name);
        BAD(start_with(name, "%s%n"), "\"%s%n\"");
        BAD(start_with(name, endless), "it must be");
    }
    FAILS(start_with("TUTTI_TRACE", "/dev/null/absent"), TUTTI_ERR_SYSTEM, "TUTTI_TRACE");
    if (!on_gpu()) {
        FAILS(start_with("TUTTI_FFTW_WISDOM", "/"), TUTTI_ERR_SYSTEM, "TUTTI_FFTW_WISDOM");
        FAILS(start_with("TUTTI_FFTW_WISDOM", endless), TUTTI_ERR_SYSTEM, "TUTTI_FFTW_WISDOM");
    }
    /* A cache that cannot be used only costs time. */
    OK(start_with("TUTTI_CACHE_DIR", endless));
}

SUITE(set_up, TEST(creation), TEST(derived_communicators), TEST(queries), TEST(settings));
