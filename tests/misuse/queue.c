/* The recorder, tickets, groups and programs. */
#include "misuse.h"

static void no_recorder(void **state)
{
    const char *const words = "`rec` is NULL";
    tutti_ticket ticket = {1};
    tutti_program *program = NULL;
    int done = 0;
    (void)state;
    BAD(tutti_wait(NULL), words);
    BAD(tutti_after_stream(NULL, NULL), words);
    BAD(tutti_before_stream(NULL, NULL), words);
    BAD(tutti_ticket_take(NULL, &ticket), words);
    BAD(tutti_ticket_test(NULL, ticket, &done), words);
    BAD(tutti_ticket_wait(NULL, ticket), words);
    BAD(tutti_group_begin(NULL, NULL), words);
    BAD(tutti_group_end(NULL), words);
    BAD(tutti_guard_begin(NULL, NULL).status, words);
    BAD(tutti_record_begin(NULL), words);
    BAD(tutti_record_end(NULL, &program), words);
    BAD_VIEW(tutti_temp(NULL, TUTTI_F32, 1), "only inside a recording or a group");
    GIVES(!tutti_at(NULL, NULL));
    GIVES(!tutti_recorder_stream(NULL));
    GIVES(tutti_group_depth(NULL) == 0);
    GIVES(tutti_tracker_read(NULL).begins == 0);
    BAD((tutti_fill)(tutti_at(rec, NULL), NULL, array(TUTTI_F32)), "an unknown line");
}

static void tickets_and_streams(void **state)
{
    tutti_ticket ticket;
    int done = 0;
    (void)state;
    BAD(tutti_ticket_take(rec, NULL), "`ticket` is NULL");
    OK(tutti_ticket_take(rec, &ticket));
    BAD(tutti_ticket_test(rec, ticket, NULL), "`done` is NULL");
    BAD(tutti_ticket_test(rec, (tutti_ticket){0}, &done), "not from this recorder");
    BAD(tutti_ticket_wait(rec, (tutti_ticket){UINT64_MAX}), "not from this recorder");
    if (!on_gpu()) {
        FAILS(tutti_after_stream(rec, &done), TUTTI_ERR_UNSUPPORTED, "no streams");
        FAILS(tutti_before_stream(rec, &done), TUTTI_ERR_UNSUPPORTED, "no streams");
    }
}

static void unbalanced_ends(void **state)
{
    tutti_program *program = NULL;
    (void)state;
    BAD_NOW(tutti_group_end(rec), "no group is open");
    BAD_NOW(tutti_record_end(rec, &program), "no recording is open");
    OK(tutti_record_begin(rec));
    OK(tutti_group_begin(rec, NULL));
    BAD_NOW(tutti_record_end(rec, &program), "a group is still open");
    OK(tutti_group_end(rec));
    BAD(tutti_record_end(rec, NULL), "`program` is NULL");

    tutti_guard guard = tutti_guard_begin(rec, NULL);
    OK(tutti_group_end(rec));
    BAD_NOW(tutti_guard_commit(&guard), "already been ended");
    BAD(tutti_guard_commit(NULL), "`guard` is NULL");
    GIVES((tutti_guard_leave(NULL), tutti_guard_leave(&guard), tutti_wait(rec) == TUTTI_OK));

    while (tutti_group_begin(rec, NULL) == TUTTI_OK)
        continue;
    BAD_NOW(tutti_group_begin(rec, NULL), "nest at most");
    while (tutti_group_depth(rec) > 0)
        OK(tutti_group_end(rec));
}

static void temporaries(void **state)
{
    const tutti_view x = array(TUTTI_F32);
    (void)state;
    BAD_VIEW(tutti_temp(rec, TUTTI_F32, 1), "only inside a recording or a group");
    OK(tutti_group_begin(rec, NULL));
    const tutti_view temp = tutti_temp(rec, TUTTI_F32, LENGTH);
    BAD(tutti_copy(rec, temp, x), "no earlier op has written");
    BAD_VIEW(tutti_temp(rec, TUTTI_F32, -1), "negative");
    BAD_VIEW(tutti_temp(rec, TUTTI_F32, INT64_MAX), "overflows");
    BAD_VIEW(tutti_temp(rec, TUTTI_TYPE_COUNT, 1), "not a tutti_type");
    BAD(tutti_group_end(rec), "no earlier op has written");
    BAD_VIEW(temp, "has ended");

    /* Each of these has a size, and together they have none. */
    OK(tutti_group_begin(rec, NULL));
    tutti_view vast[130];
    char sink = 0;
    for (size_t k = 0; k < 2 * COUNT_OF(vast); k++) {
        if (k < COUNT_OF(vast))
            vast[k] = tutti_temp(rec, TUTTI_U8, INT64_C(1) << 56);
        const tutti_view corner = tutti_view_slice(vast[k % COUNT_OF(vast)], 0, 0, 1);
        OK(k < COUNT_OF(vast) ? tutti_upload(rec, "", corner) : tutti_download(rec, corner, &sink));
    }
    FAILS(tutti_group_end(rec), TUTTI_ERR_MEMORY, "memory");
}

typedef struct {
    tutti_view x;
    tutti_program *program;
    tutti_dfft *dfft;
    tutti_ticket ticket;
    int callbacks;
} things;

static const tutti_dfft_description grid = {.axes = 2, .extent = {2, 4}, .type = TUTTI_C64};

static void refuse_all_that_waits(const things *have, const char *words)
{
    tutti_comm *comm = NULL;
    tutti_dfft *dfft = NULL;
    tutti_ticket ticket;
    int done = 0;
    BAD_NOW(tutti_wait(rec), words);
    BAD_NOW(tutti_after_stream(rec, NULL), words);
    BAD_NOW(tutti_before_stream(rec, NULL), words);
    BAD_NOW(tutti_ticket_take(rec, &ticket), words);
    BAD_NOW(tutti_ticket_test(rec, have->ticket, &done), words);
    BAD_NOW(tutti_ticket_wait(rec, have->ticket), words);
    BAD_NOW(tutti_record_begin(rec), words);
    BAD_NOW(tutti_free(world, have->x), words);
    BAD_NOW(tutti_comm_split(world, 0, 0, &comm), words);
    BAD_NOW(tutti_comm_dup(world, &comm), words);
    BAD_NOW(tutti_comm_destroy(world), words);
    BAD_NOW(tutti_dfft_create(world, &grid, &dfft), words);
    BAD_NOW(tutti_dfft_destroy(have->dfft), words);
    BAD_NOW(tutti_program_rebind(have->program, NULL, NULL, 0), words);
    BAD_NOW(tutti_program_destroy(have->program), words);
}

static tutti_status meddle(const tutti_invocation *invocation)
{
    things *have = invocation->data;
    const char *const words = "a user op's callback";
    const tutti_view x = have->x, box = tutti_dfft_view(have->dfft, TUTTI_SPACE, x);
    refuse_all_that_waits(have, words);
    BAD_NOW(tutti_group_begin(rec, NULL), words);
    BAD_NOW(tutti_replay(have->program), words);
    BAD_NOW(use_view(x), words);
    BAD_NOW(tutti_zip(rec, "x = 1", V(x)), words);
    BAD_NOW(tutti_barrier(rec, world), words);
    BAD_NOW(tutti_fft(rec, x, x, 1, TUTTI_FFT_FORWARD), words);
    BAD_NOW(tutti_dfft_run(rec, have->dfft, box, box, TUTTI_FFT_FORWARD, 0), words);
    have->callbacks++;
    return TUTTI_OK;
}

static void calls_in_the_wrong_state(void **state)
{
    things have = {.x = array(TUTTI_C64)};
    const tutti_user_op meddler = {.cpu = meddle, .cuda = meddle, .data = &have};
    (void)state;
    have.program = small_program(have.x);
    OK(tutti_dfft_create(world, &grid, &have.dfft));
    OK(tutti_ticket_take(rec, &have.ticket));
    for (mode how = ALONE; how < MODES; how++) {
        begin(how);
        if (how != ALONE)
            refuse_all_that_waits(&have, how == GROUPED ? "inside a group" : "inside a recording");
        OK(tutti_user_args(rec, &meddler, NULL, 0));
        end(how);
    }
    assert_int_equal(have.callbacks, MODES);
    OK(tutti_dfft_destroy(have.dfft));
    OK(tutti_program_destroy(have.program));
}

static void refuse_all_uses(tutti_program *program, tutti_status status, const char *words)
{
    tutti_program_info info;
    const float a = 1;
    FAILS(tutti_replay(program), status, words);
    FAILS(tutti_program_set(program, "a", TUTTI_F32, &a), status, words);
    FAILS(tutti_program_inspect(program, &info), status, words);
    FAILS(tutti_program_print(program, TUTTI_FORMAT_TEXT, stdout), status, words);
    FAILS(tutti_program_rebind(program, NULL, NULL, 0), status, words);
    GIVES(tutti_program_destroy(program) == TUTTI_OK);
}

static void missing_programs(void **state)
{
    tutti_comm *comm = NULL;
    (void)state;
    refuse_all_uses(NULL, TUTTI_ERR_ARGUMENT, "`program` is NULL");
    OK(tutti_comm_dup(world, &comm));
    OK(tutti_record_begin(rec));
    OK(tutti_barrier(rec, comm));
    tutti_program *orphan = finish();
    OK(tutti_comm_destroy(comm));
    refuse_all_uses(orphan, TUTTI_ERR_STATE, "has been destroyed");
}

static void programs(void **state)
{
    const tutti_view x = array(TUTTI_F32), y = array(TUTTI_F32);
    const double a[2] = {1, 2};
    tutti_program *program = small_program(x);
    FILE *full = fopen("/dev/full", "we");
    (void)state;
    BAD(tutti_program_set(program, NULL, TUTTI_F64, a), "`name` is NULL");
    BAD(tutti_program_set(program, "a", TUTTI_F64, NULL), "`value` is NULL");
    BAD(tutti_program_set(program, "b", TUTTI_F64, a), "no parameter `b`");
    BAD(tutti_program_set(program, "a", TUTTI_C128, a), "`a` is real");
    BAD(tutti_program_inspect(program, NULL), "`info` is NULL");
    BAD(tutti_program_print(program, TUTTI_FORMAT_TEXT, NULL), "`file` is NULL");
    FAILS(tutti_program_print(program, TUTTI_FORMAT_TEXT, full), TUTTI_ERR_SYSTEM, "cannot write");
    EACH_WRONG_ENUM (wrong) {
        BAD(tutti_program_set(program, "a", (tutti_type)wrong, a), "unknown type");
        BAD(tutti_program_print(program, (tutti_format)wrong, stdout), "not a tutti_format");
    }
    BAD(tutti_program_rebind(program, NULL, &y, 1), "`from` is NULL");
    BAD(tutti_program_rebind(program, &x, NULL, 1), "`to` is NULL");
    FAILS(tutti_program_rebind(program, &x, &y, SIZE_MAX), TUTTI_ERR_MEMORY, "list of buffers");
    EACH_SPOILED (bad, y)
        BAD(tutti_program_rebind(program, &x, &bad.view, 1),
            bad.view.temp ? "temporary" : bad.words);
    OK(tutti_replay(program));
    CLOSE(*(float *)fetch(x), 1, 0);
    OK(tutti_program_destroy(program));
    if (full)
        (void)fclose(full);
}

SUITE(queue, TEST(no_recorder), TEST(tickets_and_streams), TEST(unbalanced_ends), TEST(temporaries),
      TEST(calls_in_the_wrong_state), TEST(missing_programs), TEST(programs));
