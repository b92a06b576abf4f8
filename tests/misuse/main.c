/* usage: misuse FUNCTION...
 * Gives the public functions bad input, on one rank, and fails if one of those named got none. */
#include "misuse.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

extern const suite set_up_suite, views_suite, queue_suite, local_suite, collectives_suite;

const int wrong_enums[WRONG_ENUMS] = {-2, 1000, INT_MAX, INT_MIN};

static char **untried;

void note_call(const char *text)
{
    const char *name = strstr(text, "tutti_");
    const size_t length = name ? strcspn(name, "(") : 0;
    for (char **other = untried; name && *other; other++)
        if (strlen(*other) == length && strncmp(*other, name, length) == 0)
            **other = '\0';
    (void)tutti_guard_commit(NULL);
}

tutti_status use_view(tutti_view view)
{
    static const double zero[2];
    return tutti_fill(rec, zero, view);
}

tutti_status use_arg(tutti_arg arg)
{
    return tutti_zip(rec, "out = 1", tutti_arg_view("out", array(TUTTI_F32)), arg);
}

tutti_view array(tutti_type type)
{
    return allocate(TUTTI_MEMORY, type, LENGTH);
}

bool spoil(tutti_view good, int *place, spoiled *result)
{
    char *const data = good.data;
    const tutti_type type = good.type;
    tutti_view many_axes = good, stale = good;
    many_axes.axes = TUTTI_MAX_AXES + 1;
    stale.temp = 1;
    const spoiled forms[] = {
        {{0}, "1 to 4 axes"},
        {many_axes, "1 to 4 axes"},
        {stale, "a temporary of a recording or a group that has ended"},
        {tutti_view_array(NULL, type, LENGTH), "address is NULL"},
        {tutti_view_array(data, TUTTI_TYPE_COUNT, LENGTH), "not a tutti_type"},
        {tutti_view_array(data, (tutti_type)-1, LENGTH), "not a tutti_type"},
        {tutti_view_array(data, type, -1), "negative"},
        {tutti_view_array(data, type, INT64_MAX), "overflows"},
        {tutti_view_strided(data, type, LENGTH, INT64_MIN), "overflows"},
        {tutti_view_array(data + 1, type, LENGTH), "misaligned"},
        {tutti_view_strided(data, type, LENGTH, 1 << 20), "past the end of its allocation"},
        {tutti_view_strided(data, type, LENGTH, -1024), "before the start of its allocation"},
    };
    if (*place == COUNT_OF(forms))
        return false;
    *result = forms[(*place)++];
    return true;
}

tutti_program *small_program(tutti_view target)
{
    const float a = 1;
    OK(tutti_record_begin(rec));
    OK(tutti_zip(rec, "target = a", V(target), TUTTI_PARAM(a)));
    return finish();
}

int main(int argc, char **argv)
{
    const suite suites[] = {set_up_suite, views_suite, queue_suite, local_suite, collectives_suite};
    int failures = 0;
    untried = argv + 1;
    BAD_NOW(tutti_comm_create(MPI_COMM_WORLD, NULL, &world), "MPI_Init");
    MPI_Init(NULL, NULL);
    ranks = 1;
    OK(tutti_comm_create(MPI_COMM_SELF, NULL, &world));
    rec = tutti_comm_recorder(world);
    for (size_t s = 0; s < COUNT_OF(suites); s++)
        failures += _cmocka_run_group_tests("misuse", suites[s].tests, suites[s].count, NULL, NULL);

    /* No refusal has harmed the communicator. */
    const int32_t seven = 7;
    const tutti_view sum = array_of(TUTTI_I32, 1, &seven);
    OK(tutti_allreduce(rec, world, sum, sum, TUTTI_SUM));
    GIVES(*(int32_t *)fetch(sum) == seven);
    release_all();
    OK(tutti_comm_destroy(world));

    tutti_comm *late = NULL;
    OK(tutti_comm_create(MPI_COMM_SELF, NULL, &world));
    MPI_Finalize();
    BAD_NOW(tutti_comm_create(MPI_COMM_WORLD, NULL, &late), "MPI_Finalize");
    BAD_NOW(tutti_comm_dup(world, &late), "MPI_Finalize");
    BAD_NOW(tutti_comm_destroy(world), "MPI_Finalize");

    for (int a = 1; a < argc; a++)
        if (*argv[a]) {
            printf("%s is public, and no test in tests/misuse gives it bad input\n", argv[a]);
            failures++;
        }
    return failures > 0 || argc < 2;
}
