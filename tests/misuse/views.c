/* Types, ranges, views and arguments. */
#include "misuse.h"

static void types_and_ranges(void **state)
{
    (void)state;
    EACH_WRONG_ENUM (wrong) {
        GIVES(tutti_type_size((tutti_type)wrong) == 0);
        GIVES(strstr(tutti_type_name((tutti_type)wrong), "unknown"));
        GIVES(strstr(tutti_reduction_name((tutti_reduce_kind)wrong), "unknown"));
        GIVES(!tutti_reduction_takes((tutti_reduce_kind)wrong, TUTTI_F32));
        GIVES(!tutti_reduction_takes(TUTTI_REDUCE_SUM, (tutti_type)wrong));
    }
    GIVES(tutti_range_part(-1, 2, 0).count < 0);
    GIVES(tutti_range_part(4, 0, 0).count < 0);
    GIVES(tutti_range_part(4, 2, 2).count < 0);
    GIVES(tutti_range_part(4, INT32_MIN, -1).count < 0);
    GIVES(tutti_range_part(INT64_MAX, INT32_MAX, INT32_MAX - 1).begin > 0);
}

static void builders(void **state)
{
    const tutti_view x = array(TUTTI_F32), z = array(TUTTI_C64);
    const int64_t huge[] = {INT64_MAX, 4}, negative[] = {-2, -4}, few[] = {3, 2};
    (void)state;
    BAD_VIEW(tutti_view_array(NULL, TUTTI_F32, 1), "address is NULL");
    BAD_VIEW(tutti_view_array(x.data, TUTTI_F32, INT64_MIN), "negative");
    BAD_VIEW(tutti_view_strided(x.data, TUTTI_F32, 3, INT64_MAX), "overflows");
    BAD_VIEW(tutti_view_strided(x.data, TUTTI_F32, 2, 0), "overlap each other");
    BAD_VIEW(tutti_view_reshape(x, 2, NULL), "tutti_view_reshape needs 1 to 4 extents");
    BAD_VIEW(tutti_view_reshape(x, 2, huge), "overflowing extent");
    BAD_VIEW(tutti_view_reshape(x, 2, negative), "negative");
    BAD_VIEW(tutti_view_reshape(x, 2, few), "product");
    BAD_VIEW(tutti_view_slice(x, 0, INT64_MAX, INT64_MAX), "outside the axis");
    BAD_VIEW(tutti_view_slice(x, 0, 1, INT64_MIN), "outside the axis");
    BAD_VIEW(tutti_view_select(x, 0, LENGTH), "outside the axis");
    BAD_VIEW(tutti_view_select(x, 0, INT64_MIN), "outside the axis");
    BAD_VIEW(tutti_view_step(x, 0, 0), "at least 1");
    GIVES(tutti_view_count(tutti_view_step(x, 0, INT64_MAX)) == 1);
    BAD_VIEW(tutti_view_broadcast(x, 0, -1), "negative");
    BAD_VIEW(tutti_view_broadcast(x, 0, INT64_MAX), "overflows");
    BAD_VIEW(tutti_view_place(x, 0, tutti_range_part(4, 0, 0)), "not the axis's extent");
    BAD_VIEW(tutti_view_place(x, 0, (tutti_range){INT64_MAX, LENGTH, INT64_MAX}), "outside");
    BAD_VIEW(tutti_view_place(x, 0, (tutti_range){0, LENGTH, INT64_MIN}), "outside");
    BAD_VIEW(tutti_view_live(x, x), "one i64");
    BAD_VIEW(tutti_view_live(x, tutti_view_array(NULL, TUTTI_I64, 1)), "one i64");
    BAD_VIEW(tutti_view_reals(x, 2), "complex");
    BAD_VIEW(tutti_view_reals(z, INT64_MAX), "does not fit");
    EACH_WRONG_ENUM (axis) {
        BAD_VIEW(tutti_view_reshape(x, axis, few), "1 to 4 extents");
        BAD_VIEW(tutti_view_slice(x, axis, 0, 1), "tutti_view_slice got an axis");
        BAD_VIEW(tutti_view_select(x, axis, 0), "tutti_view_select got an axis");
        BAD_VIEW(tutti_view_step(x, axis, 1), "tutti_view_step got an axis");
        BAD_VIEW(tutti_view_reverse(x, axis), "tutti_view_reverse got an axis");
        BAD_VIEW(tutti_view_transpose(x, axis, 0), "tutti_view_transpose got an axis");
        BAD_VIEW(tutti_view_transpose(x, 0, axis), "tutti_view_transpose got an axis");
        BAD_VIEW(tutti_view_broadcast(x, axis, 1), "tutti_view_broadcast cannot add");
        BAD_VIEW(tutti_view_place(x, axis, tutti_split(world, LENGTH)), "place got an axis");
    }
}

static void a_fault_passes_through_builders(void **state)
{
    (void)state;
    const tutti_view x = array(TUTTI_F32);
    EACH_SPOILED (bad, x) {
        BAD_VIEW(tutti_view_reshape(bad.view, 2, (int64_t[]){2, LENGTH / 2}), bad.words);
        BAD_VIEW(tutti_view_slice(bad.view, 0, 0, 2), bad.words);
        BAD_VIEW(tutti_view_step(bad.view, 0, 2), bad.words);
        BAD_VIEW(tutti_view_transpose(bad.view, 0, 0), bad.words);
        BAD_VIEW(tutti_view_broadcast(bad.view, 0, 1), bad.words);
    }
    GIVES(tutti_view_count((tutti_view){0}) == -1);
}

static void arguments(void **state)
{
    const tutti_view x = array(TUTTI_F32);
    const float one = 1;
    char long_name[100] = "";
    tutti_arg loop = tutti_arg_bundle("loop", &loop, 1);
    (void)state;
    memset(long_name, 'x', sizeof long_name - 1);
    BAD_ARG(tutti_arg_view(NULL, x), "name must have");
    BAD_ARG(tutti_arg_view("", x), "name must have");
    BAD_ARG(tutti_arg_view(long_name, x), "name must have");
    BAD_ARG(tutti_arg_view("a b", x), "`a b` is not a name");
    BAD_ARG(tutti_arg_view("out", x), "two arguments are called `out`");
    BAD_ARG(tutti_arg_view("x", (tutti_view){0}), "`x` is unusable");
    BAD_ARG(tutti_arg_access(NULL, x, TUTTI_READ), "name must have");
    BAD_ARG(tutti_arg_param("a", TUTTI_F32, NULL), "its value is NULL");
    BAD_ARG(tutti_arg_param("a", TUTTI_ACCUMULATOR, &one), "that of a number");
    BAD_ARG(tutti_arg_bundle("b", NULL, 1), "no members");
    BAD_ARG(tutti_arg_bundle("b", &loop, 0), "no members");
    BAD_ARG(loop, "more than 63 characters");
    BAD_ARG((tutti_arg){.name = "a"}, "tutti_arg_*");
    EACH_WRONG_ENUM (wrong) {
        BAD_ARG(tutti_arg_param("a", (tutti_type)wrong, &one), "that of a number");
        BAD_ARG(((tutti_arg){.name = "a", .kind = (unsigned)wrong}), "tutti_arg_*");
    }
}

SUITE(views, TEST(types_and_ranges), TEST(builders), TEST(a_fault_passes_through_builders),
      TEST(arguments));
