#include "backend/cuda/fft.h"

#include "backend/cuda/fft_plans.h"

#include <string.h>

typedef struct {
    int64_t extent[2], stride[2]; /* by side; in bytes */
} dimension;

struct tt_cufft_task {
    tt_fft fft;
    tt_cufft_plan *plan;
    tt_workspace *work;
    bool staged[2];      /* cuFFT works on a copy of that side, in the work space */
    tutti_view view[2];  /* what cuFFT sees */
    dimension repeat[2]; /* the batch axes that the plan has no room for */
};

static dimension dimension_of(const tutti_view view[2], int axis)
{
    const tutti_axis *in = &view[TT_IN].axis[axis], *out = &view[TT_OUT].axis[axis];
    return (dimension){{in->extent, out->extent}, {in->stride, out->stride}};
}

/* The axes in a set that are longer than 1, by falling output stride. Batch axes are merged. */
static int list_axes(const tutti_view view[2], unsigned set, bool merge,
                     dimension list[TUTTI_MAX_AXES])
{
    int count = 0;
    for (int a = 0; a < view->axes; a++) {
        if (!(set & TUTTI_AXIS(a)) || view->axis[a].extent == 1)
            continue;
        int place = count++;
        for (; place > 0 && list[place - 1].stride[TT_OUT] < view[TT_OUT].axis[a].stride; place--)
            list[place] = list[place - 1];
        list[place] = dimension_of(view, a);
    }
    for (int k = count - 1; merge && k > 0; k--)
        if (list[k - 1].stride[TT_IN] == list[k].stride[TT_IN] * *list[k].extent &&
            list[k - 1].stride[TT_OUT] == list[k].stride[TT_OUT] * *list[k].extent) {
            list[k].extent[TT_IN] = list[k].extent[TT_OUT] *= *list[k - 1].extent;
            memmove(list + k - 1, list + k, (size_t)(count-- - k) * sizeof *list);
        }
    return count;
}

static cufftType kind_of(tutti_type in, tutti_type out)
{
    if (in == out)
        return in == TUTTI_C64 ? CUFFT_C2C : CUFFT_Z2Z;
    return in == TUTTI_F32   ? CUFFT_R2C
           : in == TUTTI_F64 ? CUFFT_D2Z
           : in == TUTTI_C64 ? CUFFT_C2R
                             : CUFFT_Z2D;
}

/* Returns false if cuFFT cannot take this side's layout. Even real data must start where a complex
 * number could. */
static bool describe_side(const tt_cufft_task *task, int side, const dimension *along,
                          const dimension *batch, tt_cufft_key *key)
{
    const tutti_view *view = &task->view[side];
    const int64_t size = tt_size_of(view->type), inner = along[key->rank - 1].stride[side];
    const int64_t starts =
        (intptr_t)view->data | task->repeat[0].stride[side] | task->repeat[1].stride[side];
    key->stride[side] = inner / size;
    key->distance[side] =
        (key->batch > 1 ? batch->stride[side] : along->stride[side] * along->extent[side]) / size;
    bool fits = starts % (2 * tt_size_of(tt_types[view->type].value)) == 0 &&
                (inner | batch->stride[side]) % size == 0 && key->stride[side] > 0 &&
                key->distance[side] > 0;
    for (int k = 0; k < key->rank && fits; k++) {
        const int64_t stride = along[k].stride[side];
        key->length[k] = tt_max(along[k].extent[TT_IN], along[k].extent[TT_OUT]);
        key->embed[side][k] =
            k > 0 && stride > 0 ? along[k - 1].stride[side] / stride : along[k].extent[side];
        fits = key->embed[side][k] >= along[k].extent[side] &&
               (k == 0 || key->embed[side][k] * stride == along[k - 1].stride[side]);
    }
    return fits;
}

/* Returns false if cuFFT cannot take the task's views, or only in very many small calls. A
 * callback's offsets are from the start of one call's data, so it allows no second call. */
static bool describe(tt_cufft_task *task, tt_cufft_key *key)
{
    enum { WORTH_A_LAUNCH = 1 << 16, FEW_LAUNCHES = 4 };
    const tutti_view *view = task->view;
    const unsigned axes = task->fft.axes;
    const int last = tt_last_axis(axes);
    const bool real = view[TT_IN].type != view[TT_OUT].type;
    dimension along[TUTTI_MAX_AXES], batch[TUTTI_MAX_AXES];
    int rank = list_axes(view, real ? axes & ~TUTTI_AXIS(last) : axes, false, along);
    if (real || rank == 0)
        along[rank++] = dimension_of(view, last);
    for (int k = list_axes(view, ~axes, true, batch); k < 3; k++)
        batch[k] = (dimension){.extent = {1, 1}};
    const int longest = *batch[2].extent > tt_max(*batch[0].extent, *batch[1].extent)
                            ? 2
                            : *batch[1].extent > *batch[0].extent;
    task->repeat[0] = batch[(longest + 1) % 3];
    task->repeat[1] = batch[(longest + 2) % 3];
    *key = (tt_cufft_key){.type = kind_of(view[TT_IN].type, view[TT_OUT].type),
                          .rank = rank,
                          .batch = *batch[longest].extent};
    const int64_t launches = *task->repeat[0].extent * *task->repeat[1].extent;
    return describe_side(task, TT_IN, along, &batch[longest], key) &&
           describe_side(task, TT_OUT, along, &batch[longest], key) &&
           (task->fft.sources
                ? launches == 1
                : launches <= FEW_LAUNCHES || tt_view_count(view) / launches >= WORTH_A_LAUNCH);
}

/* Stages as few sides as it can. A side with a callback keeps its strides, so that offsets hold. */
static tutti_status choose_views(tt_cufft_task *task, tt_cufft_key *key)
{
    const tt_fft *fft = &task->fft;
    for (int sides = 0; sides < 4; sides++) {
        for (int side = TT_IN; side <= TT_OUT; side++) {
            const tutti_view *given = side == TT_IN ? &fft->in : &fft->out;
            const bool pinned = tt_fft_has_source(fft, side);
            task->staged[side] =
                (sides >> side & 1 && !pinned) || (side == TT_IN && tt_fft_keeps_input(fft));
            task->view[side] =
                task->staged[side] && !pinned ? tt_view_dense_like(given, fft->axes) : *given;
            task->view[side].data = task->staged[side] ? NULL : given->data;
        }
        if (describe(task, key))
            return TUTTI_OK;
    }
    return tt_fail(
        TUTTI_ERR_UNSUPPORTED,
        "a callback in CUDA C needs a layout that one cuFFT plan can describe: "
        "aligned, with positive nested strides and an even batch; an expression takes any layout");
}

static int64_t staging_bytes(const tt_cufft_task *task, int side)
{
    const tutti_view *view = &task->view[side];
    int64_t bytes = tt_size_of(view->type);
    for (int a = 0; a < view->axes; a++)
        bytes += (view->axis[a].extent - 1) * view->axis[a].stride;
    return task->staged[side] ? tt_round_up(bytes, 512) : 0;
}

tutti_status tt_cufft_prepare(tt_gpu *gpu, const tt_fft *fft, tt_cufft_task **prepared)
{
    tt_cufft_task *task = *prepared = calloc(1, sizeof *task);
    tt_cufft_key key;
    if (!task)
        return tt_out_of_memory("an FFT");
    task->fft = *fft;
    TT_TRY(choose_views(task, &key));
    TT_TRY(tt_cufft_find_plan(gpu, key, fft, &task->plan));

    const bool one_copy = fft->in.type == fft->out.type && task->staged[TT_OUT];
    int64_t start[2] = {tt_round_up((int64_t)task->plan->work_bytes + 1, 512)};
    start[TT_OUT] = start[TT_IN] + (one_copy ? 0 : staging_bytes(task, TT_IN));
    TT_TRY(tt_workspace_hold(gpu, &gpu->work, (size_t)(start[TT_OUT] + staging_bytes(task, TT_OUT)),
                             &task->work));
    for (int side = TT_IN; side <= TT_OUT; side++)
        if (task->staged[side])
            task->view[side].data = tt_advance(tt_pointer(task->work->address), start[side]);
    return TUTTI_OK;
}

static tutti_status copy(tt_gpu *gpu, const tutti_view *from, const tutti_view *to)
{
    return gpu->base.ops->copy_view(&gpu->base,
                                    &(tt_view_copy){from, to, 0, 0, tt_view_count(from)});
}

/* A plan that is left on another stream would run at once, and be missing from a graph. */
static tutti_status attach(tt_cufft_plan *plan, CUstream stream, void *work_area)
{
    if (plan->stream == stream && plan->work_area == work_area)
        return TUTTI_OK;
    plan->work_area = NULL;
    TT_TRY(TT_CUFFT(cufftSetStream, plan->handle, stream));
    TT_TRY(TT_CUFFT(cufftSetWorkArea, plan->handle, work_area));
    plan->stream = stream;
    plan->work_area = work_area;
    return TUTTI_OK;
}

tutti_status tt_cufft_run(tt_gpu *gpu, const tt_cufft_task *task)
{
    const tt_fft *fft = &task->fft;
    const tutti_view *in = &task->view[TT_IN], *out = &task->view[TT_OUT];
    const dimension *repeat = task->repeat;
    TT_TRY(attach(task->plan, gpu->queue, tt_pointer(task->work->address)));
    if (task->staged[TT_IN])
        TT_TRY(copy(gpu, &fft->in, in));
    for (int64_t i = 0; i < *repeat[0].extent; i++)
        for (int64_t j = 0; j < *repeat[1].extent; j++)
            TT_TRY(TT_CUFFT(
                cufftXtExec, task->plan->handle,
                tt_advance(in->data, i * repeat[0].stride[TT_IN] + j * repeat[1].stride[TT_IN]),
                tt_advance(out->data, i * repeat[0].stride[TT_OUT] + j * repeat[1].stride[TT_OUT]),
                fft->direction));
    return task->staged[TT_OUT] ? copy(gpu, out, &fft->out) : TUTTI_OK;
}

void tt_cufft_free(tt_cufft_task *task)
{
    if (!task)
        return;
    if (task->plan)
        task->plan->cached.users--;
    tt_workspace_release(task->work);
    free(task);
}
