/* Views and layouts, against brute force. */
#include "unit.h"

#include "core/view.h"
#include "topology/layout.h"

#include <string.h>

enum { ROOM = 4096 };
static _Alignas(16) char room[ROOM];
static uint64_t state;

static int64_t pick(int64_t bound)
{
    return (int64_t)(tt_hash(0, ++state) % (uint64_t)bound);
}

static tutti_view random_view(void)
{
    static const tutti_type types[] = {TUTTI_U8, TUTTI_I16, TUTTI_F32, TUTTI_C64};
    tutti_view view = {.type = types[pick(4)], .axes = 1 + (int)pick(4)};
    const int64_t unit = tt_types[view.type].alignment;
    view.data = room + ROOM / 2 + unit * pick(24);
    for (int a = 0; a < view.axes; a++) {
        const int64_t extent = 1 + pick(4);
        view.axis[a] = (tutti_axis){extent, unit * (pick(41) - 20), 0, extent};
    }
    return view;
}

static ptrdiff_t offset_of(const tutti_view *view, int64_t element)
{
    ptrdiff_t offset = (char *)view->data - room;
    for (int a = view->axes - 1; a >= 0; element /= view->axis[a--].extent)
        offset += element % view->axis[a].extent * view->axis[a].stride;
    return offset;
}

static void paint(const tutti_view *view, uint16_t uses[ROOM])
{
    memset(uses, 0, ROOM * sizeof *uses);
    for (int64_t i = 0; i < tt_view_count(view); i++)
        for (int64_t byte = 0; byte < tt_size_of(view->type); byte++)
            uses[offset_of(view, i) + byte]++;
}

static void overlap_is_exact(void **unused)
{
    (void)unused;
    int overlapping = 0;
    for (int round = 0; round < 20000; round++) {
        const tutti_view a = random_view(), b = random_view(), flat = tt_view_collapse(&a);
        uint16_t of_a[ROOM], of_b[ROOM];
        bool shared = false, repeated = false;
        paint(&a, of_a);
        paint(&b, of_b);
        for (int byte = 0; byte < ROOM; byte++) {
            shared |= of_a[byte] && of_b[byte];
            repeated |= of_a[byte] > 1;
        }
        overlapping += shared;
        assert_int_equal(tt_view_overlap(&a, &b), shared);
        assert_int_equal(tt_view_self_overlap(&a), repeated);
        for (int64_t i = 0; i < tt_view_count(&a); i++)
            assert_int_equal(offset_of(&flat, i), offset_of(&a, i));
    }
    assert_in_range(overlapping, 2000, 18000);
}

static void large_fields_and_boxes_are_apart(void **unused)
{
    (void)unused;
    const int64_t n = 2000;
    const tutti_view x = tutti_view_strided(room, TUTTI_F64, n * n * n, 24),
                     y = tutti_view_strided(room + 8, TUTTI_F64, n * n * n, 24);
    const tutti_view grid = tutti_view_reshape(x, 3, (int64_t[]){n, n, n}),
                     halved = tutti_view_step(y, 0, 2);
    assert_false(tt_view_overlap(&x, &y));
    assert_false(tt_view_overlap(&grid, &halved));
    for (int axis = 0; axis < 3; axis++) {
        const tutti_view ghost = tutti_view_slice(grid, axis, 0, 1),
                         rest = tutti_view_slice(grid, axis, 1, n - 1);
        assert_false(tt_view_overlap(&ghost, &rest));
        assert_true(tt_view_overlap(&ghost, &grid));
    }
}

static void a_run_is_recognised_on_any_axis(void **unused)
{
    (void)unused;
    const tutti_view grid = tutti_view_slice(
        tutti_view_reshape(tutti_view_array(room, TUTTI_F32, 40), 2, (int64_t[]){4, 10}), 1, 1, 6);
    const tutti_view rows = tutti_view_slice(grid, 0, 2, 2),
                     part = tutti_view_slice(tutti_view_slice(grid, 0, 1, 1), 1, 3, 3);
    assert_true(tt_view_is_run_of(&rows, &grid, 12));
    assert_true(tt_view_is_run_of(&part, &grid, 9));
    assert_false(tt_view_is_run_of(&rows, &grid, 6));
    assert_false(tt_view_is_run_of(&part, &grid, 10));
}

static void islands_follow_labels(void **unused)
{
    (void)unused;
    tt_layout layout;
    assert_ok(tt_layout_make((uint64_t[]){9, 2, 9, 5, 2, 9}, 6, 4, &layout));
    assert_memory_equal(layout.members, ((int[]){0, 2, 5, 1, 4, 3}), 6 * sizeof(int));
    assert_memory_equal(layout.leaders, ((int[]){0, 1, 3}), 3 * sizeof(int));
    assert_memory_equal(layout.lane, ((int[]){2, 4, -1}), 3 * sizeof(int));
    assert_true(layout.islands == 3 && layout.widest == 3 && layout.island == 1 &&
                layout.local == 1 && layout.near == 2);
    assert_false(layout.even || layout.consecutive);
    tt_layout_free(&layout);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overlap_is_exact), cmocka_unit_test(large_fields_and_boxes_are_apart),
        cmocka_unit_test(a_run_is_recognised_on_any_axis), cmocka_unit_test(islands_follow_labels)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
