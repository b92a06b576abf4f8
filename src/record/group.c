/* Groups and their guards, and recordings: the two ways to open and close a list of ops. */
#include "record/recorder.h"

#include "collective/wait.h"

static void open_list(tutti_recorder *rec)
{
    rec->open_serial = ++rec->serials;
    rec->refusal.status = TUTTI_OK;
}

tutti_tracker tutti_tracker_read(const tutti_tracker *tracker)
{
    tutti_tracker snapshot = {0, 0};
    if (tracker) {
        snapshot.ends = __atomic_load_n(&tracker->ends, __ATOMIC_ACQUIRE);
        snapshot.begins = __atomic_load_n(&tracker->begins, __ATOMIC_ACQUIRE);
    }
    return snapshot;
}

tutti_status tutti_group_begin(tutti_recorder *rec, tutti_tracker *tracker)
{
    enum { DEEPEST = 1024 };
    TT_REQUIRE(rec);
    const char *site = tt_take_site(rec);
    TT_TRY(tt_require_own(rec, __func__));
    if (rec->groups.count == DEEPEST)
        return tt_fail(TUTTI_ERR_STATE, "tutti_group_begin (%s): groups nest at most %d deep",
                       tt_site_text(site), DEEPEST);
    TT_TRY(tt_reserve(&rec->groups, rec->groups.count + 1));
    if (!tt_recorder_is_open(rec)) {
        open_list(rec);
        rec->open.site = site;
    }
    rec->groups.at[rec->groups.count++] = (tt_open_group){tracker, ++rec->serials};
    if (tracker)
        __atomic_fetch_add(&tracker->begins, 1, __ATOMIC_RELEASE);
    return TUTTI_OK;
}

tutti_status tutti_group_end(tutti_recorder *rec)
{
    TT_REQUIRE(rec);
    const char *site = tt_take_site(rec);
    if (rec->groups.count == 0)
        return tt_fail(TUTTI_ERR_STATE, "tutti_group_end (%s): no group is open",
                       tt_site_text(site));
    tutti_tracker *tracker = rec->groups.at[--rec->groups.count].tracker;
    tutti_status status = tt_error_raise(&rec->refusal);
    if (!tt_recorder_is_open(rec)) {
        status = tt_memos_end_prelude(rec, tt_program_build(&rec->open, &rec->refusal));
        if (status == TUTTI_OK)
            status = tt_program_run(&rec->open);
        /* A group's own tables go with it. */
        if (status == TUTTI_OK && rec->open.holds.count)
            status = tt_queue_wait(rec->session, 0);
        tt_program_clear(&rec->open);
    }
    if (tracker)
        __atomic_fetch_add(&tracker->ends, 1, __ATOMIC_RELEASE);
    return status;
}

int tutti_group_depth(const tutti_recorder *rec)
{
    return rec ? (int)rec->groups.count : 0;
}

tutti_guard tutti_guard_begin(tutti_recorder *rec, tutti_tracker *tracker)
{
    const tutti_status status = tutti_group_begin(rec, tracker);
    if (status != TUTTI_OK)
        return (tutti_guard){.status = status};
    return (tutti_guard){rec, rec->groups.at[rec->groups.count - 1].serial, TUTTI_OK};
}

tutti_status tutti_guard_commit(tutti_guard *guard)
{
    TT_REQUIRE(guard);
    tutti_recorder *rec = guard->rec;
    if (!rec)
        return guard->status;
    guard->rec = NULL;
    size_t depth = rec->groups.count;
    while (depth > 0 && rec->groups.at[depth - 1].serial != guard->serial)
        depth--;
    if (depth == 0)
        guard->status =
            tt_fail(TUTTI_ERR_STATE, "a guard's group had already been ended by tutti_group_end");
    while (depth > 0 && rec->groups.count >= depth)
        guard->status = tutti_group_end(rec);
    return guard->status;
}

void tutti_guard_leave(tutti_guard *guard)
{
    tutti_recorder *rec = guard ? guard->rec : NULL;
    if (!rec)
        return;
    const tutti_status status = tutti_guard_commit(guard);
    /* Inside another group, that one's end reports it. */
    if (!tt_recorder_is_open(rec))
        tt_error_keep(&rec->unreported, status);
}

tutti_status tutti_record_begin(tutti_recorder *rec)
{
    TT_REQUIRE(rec);
    TT_TRY(tt_require_closed(rec, __func__));
    open_list(rec);
    rec->recording = true;
    return TUTTI_OK;
}

tutti_status tutti_record_end(tutti_recorder *rec, tutti_program **result)
{
    TT_REQUIRE(rec);
    const char *site = tt_take_site(rec);
    if (!rec->recording || rec->groups.count > 0)
        return tt_fail(TUTTI_ERR_STATE, "tutti_record_end (%s): %s", tt_site_text(site),
                       rec->recording ? "a group is still open" : "no recording is open");
    tutti_program *program = malloc(sizeof *program), stand_in;
    if (!result)
        tt_error_keep(&rec->refusal,
                      tt_fail(TUTTI_ERR_ARGUMENT, "tutti_record_end: `program` is NULL"));
    if (!program || tt_reserve(&rec->programs, rec->programs.count + 1) != TUTTI_OK)
        tt_error_keep(&rec->refusal, tt_out_of_memory("a program"));

    /* The list moves into the program. The memory for groups' temporaries stays behind. */
    tutti_program *built = program ? program : &stand_in;
    *built = rec->open;
    rec->open = (tutti_program){
        .rec = rec, .temp_memory = built->temp_memory, .temp_bytes = built->temp_bytes};
    rec->recording = false;
    built->temp_memory = NULL;
    built->temp_bytes = 0;
    built->site = site;
    built->kept = true;

    tt_error error = {0};
    tt_error_keep(&error, tt_program_build(built, &rec->refusal));
    if (error.status == TUTTI_OK && result) {
        *result = rec->programs.at[rec->programs.count++] = program;
        return TUTTI_OK;
    }
    tt_program_retire(built);
    free(program);
    return tt_error_raise(&error);
}

tutti_view tutti_temp(tutti_recorder *rec, tutti_type type, int64_t count)
{
    tutti_view view = tutti_view_array(NULL, type, count);
    tt_footprint footprint;
    view.temp = 1;
    view.fault = rec && tt_recorder_is_open(rec)
                     ? tt_view_measure(&view, &footprint)
                     : "tutti_temp works only inside a recording or a group";
    if (view.fault)
        return view;
    if (tt_push(&rec->open.temps, (tt_temp){.bytes = count * tt_size_of(type)}) != TUTTI_OK)
        view.fault = "tutti_temp ran out of host memory";
    view.temp = tt_temp_id(rec, rec->open.temps.count - 1);
    return view;
}
