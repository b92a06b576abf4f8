/* The cache of plans, and FFTW's settings. */
#include "spectra.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static transform rows_of(int64_t length, bool doubles)
{
    return (transform){.doubles = doubles, .axes = 2, .extents = {3, length}, .along = 2};
}

static void a_program_keeps_its_plan_while_the_cache_turns_over(void **state)
{
    (void)state;
    transform kept = rows_of(77, false);
    set_up_transform(&kept);
    OK(tutti_record_begin(rec));
    OK(tutti_fft(rec, kept.in.view, kept.out.view, kept.along, kept.direction));
    tutti_program *program = finish();
    /* Twice, so that plans that have been evicted are made again. */
    for (int k = 0; k < 2 * 160; k++) {
        transform other = rows_of(1 + k % 160 / 4, k % 2);
        other.inverse = k / 2 % 2;
        set_up_transform(&other);
        OK(tutti_fft(rec, other.in.view, other.out.view, other.along, other.direction));
        check_transform(&other);
        if (k % 160 == 159) {
            put_values(&kept.out, host_array(3L * 77, sizeof(precise)));
            OK(tutti_replay(program));
            check_transform(&kept);
        }
    }
    OK(tutti_program_destroy(program));
}

/* Runs a transform in a CPU session of its own, which reads the settings anew. */
static tutti_status try_with_settings(const char *effort, const char *wisdom, transform t)
{
    tutti_comm *const usual = world;
    tutti_config config = TUTTI_CONFIG_INIT;
    config.backend = TUTTI_BACKEND_CPU;
    release_all();
    setenv("TUTTI_FFTW_EFFORT", effort, 1);
    setenv("TUTTI_FFTW_WISDOM", wisdom, 1);
    tutti_status status = tutti_comm_create(MPI_COMM_SELF, &config, &world);
    unsetenv("TUTTI_FFTW_EFFORT");
    unsetenv("TUTTI_FFTW_WISDOM");
    if (status == TUTTI_OK) {
        rec = tutti_comm_recorder(world);
        set_up_transform(&t);
        status = tutti_fft(rec, t.in.view, t.out.view, t.along, t.direction);
        if (status == TUTTI_OK)
            check_transform(&t);
        release_all();
        OK(tutti_comm_destroy(world));
    }
    world = usual;
    rec = tutti_comm_recorder(world);
    return status;
}

static void each_effort_gives_the_transform(void **state)
{
    (void)state;
    static const char *const efforts[] = {"estimate", "measure", "patient", "exhaustive"};
    for (size_t k = 0; k < COUNT_OF(efforts); k++)
        OK(try_with_settings(efforts[k], "", rows_of(6, false)));
    REFUSED(try_with_settings("heroic", "", rows_of(6, false)), TUTTI_ERR_ARGUMENT,
            "TUTTI_FFTW_EFFORT");
}

static const char *contents_of(const char *path)
{
    enum { ROOM = 1 << 20 };
    char *text = host_array(ROOM, 1);
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    assert_true(fread(text, 1, ROOM - 1, file) > 0);
    assert_int_equal(fclose(file), 0);
    return text;
}

static ino_t inode_of(const char *path)
{
    struct stat about;
    assert_int_equal(stat(path, &about), 0);
    return about.st_ino;
}

static void wisdom_is_written_once_and_a_bad_file_is_left_alone(void **state)
{
    (void)state;
    char folder[] = "/tmp/tutti-wisdom-XXXXXX", path[64];
    assert_non_null(mkdtemp(folder));
    (void)snprintf(path, sizeof path, "%s/wisdom", folder);
    OK(try_with_settings("measure", path, rows_of(52, false)));
    OK(try_with_settings("measure", path, rows_of(52, true)));
    assert_non_null(strstr(contents_of(path), "fftwf_codelet"));
    assert_non_null(strstr(contents_of(path), "fftw_codelet"));
    const ino_t written = inode_of(path);
    OK(try_with_settings("measure", path, rows_of(52, false)));
    assert_int_equal(inode_of(path), written);

    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_true(fputs("my notes\n", file) >= 0 && fclose(file) == 0);
    REFUSED(try_with_settings("measure", path, rows_of(56, false)), TUTTI_ERR_SYSTEM, "not wisdom");
    assert_string_equal(contents_of(path), "my notes\n");
    REFUSED(try_with_settings("measure", folder, rows_of(56, false)), TUTTI_ERR_SYSTEM,
            "not a regular file");
    assert_true(unlink(path) == 0 && rmdir(folder) == 0);
    REFUSED(try_with_settings("measure", path, rows_of(56, false)), TUTTI_ERR_SYSTEM,
            "cannot write TUTTI_FFTW_WISDOM");
}

SUITE(fft_plans, TEST(a_program_keeps_its_plan_while_the_cache_turns_over),
      TEST(each_effort_gives_the_transform),
      TEST(wisdom_is_written_once_and_a_bad_file_is_left_alone));
