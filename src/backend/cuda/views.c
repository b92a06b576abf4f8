/* Copies between strided views. */
#include "backend/cuda/gpu.h"

#include <string.h>

tt_strided tt_gpu_strided(const tutti_view *view, int64_t first, uint64_t *offsets)
{
    const tutti_view flat = tt_view_collapse(view);
    tt_strided result = {.data = flat.data, .axes = flat.axes, .first = first};
    *offsets |= (uintptr_t)flat.data;
    for (int a = 0; a < flat.axes; a++) {
        result.extent[a] = flat.axis[a].extent;
        result.stride[a] = flat.axis[a].stride;
        *offsets |= (uint64_t)flat.axis[a].stride;
    }
    return result;
}

static int64_t count_of(const tt_strided *view)
{
    int64_t count = 1;
    for (int a = 0; a < view->axes; a++)
        count *= view->extent[a];
    return count;
}

/* Gives a view of one axis the shape of another. */
static void fold_like(tt_strided *line, const tt_strided *other)
{
    int64_t stride = line->stride[0];
    if (line->axes > 1)
        return;
    line->axes = other->axes;
    for (int64_t a = other->axes - 1; a >= 0; stride *= other->extent[a--]) {
        line->extent[a] = other->extent[a];
        line->stride[a] = stride;
    }
}

static int densest_axis(const tt_strided *view)
{
    int best = (int)view->axes - 1;
    for (int a = best - 1; a >= 0; a--)
        best = view->stride[a] && llabs(view->stride[a]) < llabs(view->stride[best]) ? a : best;
    return best;
}

/* Returns the number of tiles, or 0 if the copy is not worth turning in tiles. */
static int64_t plan_transpose(const tt_copy_view_arguments *copy, tt_transpose_arguments *plan)
{
    enum { FEWEST_ELEMENTS = 1 << 14, BLOCK_BITS = 8, SHORTEST_SIDE = 4 };
    tt_strided from = copy->from, to = copy->to;
    if (copy->units > 1 || copy->count < FEWEST_ELEMENTS || copy->count != count_of(&from) ||
        copy->count != count_of(&to))
        return 0;
    fold_like(&from, &to);
    fold_like(&to, &from);
    const int first = densest_axis(&from), second = densest_axis(&to);
    if (from.axes != to.axes || memcmp(from.extent, to.extent, sizeof to.extent) != 0 ||
        first == second || tt_min(from.extent[first], from.extent[second]) < SHORTEST_SIDE)
        return 0;
    *plan = (tt_transpose_arguments){from.data,
                                     to.data,
                                     {from.extent[first], from.extent[second]},
                                     .tiles = {1, 1, 1, 1},
                                     .unit = copy->unit};
    for (int a = (int)from.axes - 1, next = 2; a >= 0; a--) {
        const int place = a == first ? 0 : a == second ? 1 : next++;
        plan->tiles[place] = (uint32_t)from.extent[a];
        plan->from_stride[place] = from.stride[a];
        plan->to_stride[place] = to.stride[a];
    }
    /* A tile is square, unless an axis is shorter than its side. */
    const int bits = TT_TRANSPOSE_TILE_BITS(copy->unit);
    const int64_t wanted =
        tt_min(tt_bits_for(plan->extent[0]), tt_max(bits / 2, bits - tt_bits_for(plan->extent[1])));
    int64_t tiles = (int64_t)plan->tiles[2] * plan->tiles[3];
    plan->bits[0] = (int32_t)tt_clamp(wanted, bits - BLOCK_BITS, BLOCK_BITS);
    plan->bits[1] = bits - plan->bits[0];
    for (int a = 0; a < 2; a++) {
        plan->tiles[a] = (uint32_t)tt_divide_up(plan->extent[a], INT64_C(1) << plan->bits[a]);
        tiles *= plan->tiles[a];
    }
    return tiles << bits <= 8 * copy->count ? tiles : 0;
}

tutti_status tt_gpu_copy_view(tt_backend *backend, const tt_view_copy *copy)
{
    TT_ENTER(gpu, backend);
    const int64_t size = tt_size_of(copy->from->type);
    uint64_t offsets = (uint64_t)size | 16;
    tt_copy_view_arguments arguments = {.count = copy->count};
    tt_transpose_arguments plan;
    arguments.from = tt_gpu_strided(copy->from, copy->from_first, &offsets);
    arguments.to = tt_gpu_strided(copy->to, copy->to_first, &offsets);
    arguments.unit = 1 << __builtin_ctzll(offsets);
    arguments.units = (int32_t)size / arguments.unit;
    TT_TRY(tt_gpu_load_movers(gpu));
    const int64_t tiles = plan_transpose(&arguments, &plan),
                  blocks =
                      tt_divide_up(tt_max(copy->count, 1), (int64_t)TT_COPY_DEPTH * TT_THREADS);
    return tiles ? tt_kernel_launch(gpu, gpu->movers->function[TT_TRANSPOSE],
                                    tt_early_grid(gpu, tiles), &plan)
                 : tt_kernel_launch(gpu, gpu->movers->function[TT_COPY_VIEW],
                                    tt_early_grid(gpu, blocks), &arguments);
}
