/* Scans. */
#include "backend/cpu/cursor.h"

void tt_cpu_scan(tt_cpu *cpu, const tt_op *op)
{
    const tt_prefix *scan = &op->prefix;
    const tutti_type type = scan->out.type;
    const int64_t capacity = scan->out.axis[0].extent;
    int64_t left = tt_view_count(&scan->out);
    tt_word running = tt_fold_identity(scan->fold, type).value;
    if (scan->out.live && left)
        left = left / capacity * tt_cpu_live_count(&cpu->fault, op->site, scan->out.live, capacity);
    tt_cursor in, out;
    tt_cursor_start(&in, &scan->in, 0);
    tt_cursor_start(&out, &scan->out, 0);
    while (left > 0) {
        const int64_t count = tt_min(left, tt_min(tt_cursor_run(&in), tt_cursor_run(&out)));
        running = cpu->loops.chain->scan[scan->fold][type](
            out.address, tt_cursor_inner(&out)->stride, in.address, tt_cursor_inner(&in)->stride,
            running, scan->exclusive, count);
        tt_cursor_advance(&in, count);
        tt_cursor_advance(&out, count);
        left -= count;
    }
}
