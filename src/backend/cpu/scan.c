/* Scans. */
#include "backend/cpu/cpu.h"

void tt_cpu_scan(tt_cpu *cpu, const tt_op *op)
{
    const tt_prefix *scan = &op->prefix;
    const tutti_type type = scan->out.type;
    const int64_t size = tt_size_of(type), capacity = scan->out.axis[0].extent;
    tt_word room[TT_TILE], running = tt_fold_identity(scan->fold, type).value;
    const tutti_view tile = tutti_view_array(room, type, TT_TILE);
    tt_footprint in, out;
    (void)tt_view_measure(&scan->in, &in);
    (void)tt_view_measure(&scan->out, &out);
    if (scan->out.live && out.count)
        out.count = out.count / capacity *
                    tt_cpu_live_count(&cpu->fault, op->site, scan->out.live, capacity);
    for (int64_t first = 0; first < out.count; first += TT_TILE) {
        const int64_t count = tt_min(TT_TILE, out.count - first);
        if (!in.dense)
            tt_cpu_copy_view(&(tt_view_copy){&scan->in, &tile, first, 0, count});
        running = cpu->loops.chain->scan[scan->fold][type](
            out.dense ? tt_advance(scan->out.data, first * size) : room,
            in.dense ? tt_advance(scan->in.data, first * size) : room, running, scan->exclusive,
            count);
        if (!out.dense)
            tt_cpu_copy_view(&(tt_view_copy){&tile, &scan->out, 0, first, count});
    }
}
