#include "backend/cuda/fft.h"

#include <cufft.h>
#include <cufftXt.h>
#include <stdio.h>
#include <string.h>

enum { MAX_PLANS = 32, IN = 0, OUT = 1 };

/* The whole of cuFFT's description of a transform, and so the key of a plan. Sizes are in elements.
 */
typedef struct {
    long long type, rank, batch;
    long long length[3], embed[2][3], stride[2], distance[2];
} description;

struct tt_cufft_plan {
    description key;
    cufftHandle handle;
    size_t work_bytes;
    int users;
};

typedef struct {
    int64_t extent, stride[2]; /* in bytes */
} dimension;

struct tt_cufft_task {
    tt_fft fft;
    tt_cufft_plan *plan; /* NULL if all lengths are 1 */
    tt_workspace *work;
    bool staged; /* cuFFT cannot take the layout, so it works on a dense copy in the work space */
    tutti_view dense;
    dimension repeat[2]; /* the batch axes that the plan has no room for */
};

static tutti_status cufft_status(cufftResult result, const char *function)
{
    if (result == CUFFT_SUCCESS)
        return TUTTI_OK;
    if (result == CUFFT_ALLOC_FAILED)
        return tt_fail(TUTTI_ERR_MEMORY, "%s ran out of memory", function);
    return tt_fail(TUTTI_ERR_SYSTEM, "%s failed with cuFFT error %d", function, (int)result);
}

#define CUFFT(function, ...) cufft_status(function(__VA_ARGS__), #function)

void tt_cufft_version(char *text, size_t size)
{
    int version = 0;
    (void)cufftGetVersion(&version);
    (void)snprintf(text, size, "%d.%d.%d", version / 1000, version / 100 % 10, version % 100);
}

static void destroy_plan(tt_cufft_plan *plan)
{
    (void)cufftDestroy(plan->handle);
    free(plan);
}

static tutti_status make_plan(description key, tt_cufft_plan **made)
{
    tt_cufft_plan *plan = calloc(1, sizeof *plan);
    if (!plan)
        return tt_out_of_memory("an FFT plan");
    plan->key = key;
    tutti_status status = CUFFT(cufftCreate, &plan->handle);
    if (status == TUTTI_OK)
        status = CUFFT(cufftSetAutoAllocation, plan->handle, 0);
    if (status == TUTTI_OK)
        status = CUFFT(cufftMakePlanMany64, plan->handle, (int)key.rank, key.length, key.embed[IN],
                       key.stride[IN], key.distance[IN], key.embed[OUT], key.stride[OUT],
                       key.distance[OUT], (cufftType)key.type, key.batch, &plan->work_bytes);
    if (status == TUTTI_OK)
        *made = plan;
    else
        destroy_plan(plan);
    return status;
}

static tutti_status find_plan(tt_gpu *gpu, const description *key, tt_cufft_plan **found)
{
    tt_cufft_plan **unused = NULL;
    TT_EACH (plan, &gpu->plans) {
        if (memcmp(&(*plan)->key, key, sizeof *key) == 0) {
            *found = *plan;
            return TUTTI_OK;
        }
        if (!unused && (*plan)->users == 0)
            unused = plan;
    }
    if (unused && gpu->plans.count >= MAX_PLANS) {
        destroy_plan(*unused);
        memmove(unused, unused + 1,
                (size_t)(gpu->plans.at + --gpu->plans.count - unused) * sizeof(tt_cufft_plan *));
    }
    TT_TRY(tt_reserve(&gpu->plans, gpu->plans.count + 1));
    TT_TRY(make_plan(*key, found));
    return tt_push(&gpu->plans, *found);
}

/* The axes in a set that are longer than 1, by falling output stride. Batch axes are merged. */
static int list_axes(const tutti_view *in, const tutti_view *out, unsigned set, bool merge,
                     dimension list[TUTTI_MAX_AXES])
{
    int count = 0;
    for (int a = 0; a < in->axes; a++) {
        if (!(set & TUTTI_AXIS(a)) || in->axis[a].extent == 1)
            continue;
        int place = count++;
        for (; place > 0 && list[place - 1].stride[OUT] < out->axis[a].stride; place--)
            list[place] = list[place - 1];
        list[place] = (dimension){in->axis[a].extent, {in->axis[a].stride, out->axis[a].stride}};
    }
    for (int k = count - 1; merge && k > 0; k--)
        if (list[k - 1].stride[IN] == list[k].stride[IN] * list[k].extent &&
            list[k - 1].stride[OUT] == list[k].stride[OUT] * list[k].extent) {
            list[k].extent *= list[k - 1].extent;
            memmove(list + k - 1, list + k, (size_t)(count-- - k) * sizeof *list);
        }
    return count;
}

/* Returns false if cuFFT cannot take the layout, or only in very many small calls. */
static bool describe(const tutti_view *in, const tutti_view *out, unsigned axes, description *key,
                     dimension repeat[2])
{
    enum { WORTH_A_LAUNCH = 1 << 16, FEW_LAUNCHES = 4 };
    const int64_t size = tt_size_of(in->type);
    dimension along[TUTTI_MAX_AXES], batch[TUTTI_MAX_AXES];
    const int rank = list_axes(in, out, axes, false, along),
              batches = list_axes(in, out, ~axes, true, batch);
    for (int k = batches; k < 3; k++)
        batch[k] = (dimension){1, {size, size}};
    const int longest = batch[2].extent > tt_max(batch[0].extent, batch[1].extent)
                            ? 2
                            : batch[1].extent > batch[0].extent;
    repeat[0] = batch[(longest + 1) % 3];
    repeat[1] = batch[(longest + 2) % 3];

    *key = (description){.type = in->type == TUTTI_C64 ? CUFFT_C2C : CUFFT_Z2Z,
                         .rank = rank,
                         .batch = batch[longest].extent};
    bool fits = true;
    for (int side = IN; side <= OUT && rank > 0; side++) {
        const int64_t offsets = (intptr_t)(side == IN ? in : out)->data |
                                along[rank - 1].stride[side] | batch[0].stride[side] |
                                batch[1].stride[side] | batch[2].stride[side];
        key->stride[side] = along[rank - 1].stride[side] / size;
        key->distance[side] = key->batch > 1 ? batch[longest].stride[side] / size
                                             : along->stride[side] * along->extent / size;
        fits &= offsets % size == 0 && key->stride[side] > 0 && key->distance[side] > 0;
        for (int k = 0; k < rank && fits; k++) {
            key->length[k] = along[k].extent;
            key->embed[side][k] = k > 0 && along[k].stride[side] > 0
                                      ? along[k - 1].stride[side] / along[k].stride[side]
                                      : along[k].extent;
            fits = key->embed[side][k] >= along[k].extent &&
                   (k == 0 ||
                    key->embed[side][k] * along[k].stride[side] == along[k - 1].stride[side]);
        }
    }
    const int64_t launches = repeat[0].extent * repeat[1].extent;
    return fits && (launches <= FEW_LAUNCHES || tt_view_count(in) / launches >= WORTH_A_LAUNCH);
}

/* A dense array of a view's shape, with the transformed axes innermost. */
static tutti_view dense_like(const tutti_view *view, unsigned axes)
{
    tutti_view dense = *view;
    int64_t stride = tt_size_of(view->type);
    dense.data = NULL;
    for (int batch = 0; batch < 2; batch++)
        for (int a = view->axes - 1; a >= 0; a--)
            if ((int)(axes >> a & 1) != batch) {
                dense.axis[a].stride = stride;
                stride *= view->axis[a].extent;
            }
    return dense;
}

tutti_status tt_cufft_prepare(tt_gpu *gpu, const tt_fft *fft, tt_cufft_task **prepared)
{
    tt_cufft_task *task = *prepared = calloc(1, sizeof *task);
    description key;
    if (!task)
        return tt_out_of_memory("an FFT");
    task->fft = *fft;
    task->dense = dense_like(&fft->in, fft->axes);
    task->staged = !describe(&fft->in, &fft->out, fft->axes, &key, task->repeat);
    if (key.rank == 0)
        return TUTTI_OK;
    if (task->staged)
        (void)describe(&task->dense, &task->dense, fft->axes, &key, task->repeat);
    TT_TRY(find_plan(gpu, &key, &task->plan));
    task->plan->users++;

    const int64_t own = tt_round_up((int64_t)task->plan->work_bytes + 1, 512);
    TT_TRY(tt_workspace_hold(
        gpu, &gpu->work,
        (size_t)(own + (task->staged ? tt_view_count(&fft->in) * tt_size_of(fft->in.type) : 0)),
        &task->work));
    task->dense.data = tt_advance(tt_pointer(task->work->address), own);
    return TUTTI_OK;
}

static tutti_status copy(tt_gpu *gpu, const tutti_view *from, const tutti_view *to)
{
    return gpu->base.ops->copy_view(&gpu->base,
                                    &(tt_view_copy){from, to, 0, 0, tt_view_count(from)});
}

tutti_status tt_cufft_run(tt_gpu *gpu, const tt_cufft_task *task)
{
    const tt_fft *fft = &task->fft;
    if (!task->plan)
        return copy(gpu, &fft->in, &fft->out);
    const tutti_view *in = task->staged ? &task->dense : &fft->in,
                     *out = task->staged ? &task->dense : &fft->out;
    const dimension *repeat = task->repeat;
    /* A plan that is left on another stream would run at once, and be missing from a graph. */
    TT_TRY(CUFFT(cufftSetStream, task->plan->handle, gpu->queue));
    TT_TRY(CUFFT(cufftSetWorkArea, task->plan->handle, tt_pointer(task->work->address)));
    if (task->staged)
        TT_TRY(copy(gpu, &fft->in, &task->dense));
    for (int64_t i = 0; i < repeat[0].extent; i++)
        for (int64_t j = 0; j < repeat[1].extent; j++)
            TT_TRY(
                CUFFT(cufftXtExec, task->plan->handle,
                      tt_advance(in->data, i * repeat[0].stride[IN] + j * repeat[1].stride[IN]),
                      tt_advance(out->data, i * repeat[0].stride[OUT] + j * repeat[1].stride[OUT]),
                      fft->direction));
    return task->staged ? copy(gpu, &task->dense, &fft->out) : TUTTI_OK;
}

void tt_cufft_free(tt_cufft_task *task)
{
    if (!task)
        return;
    if (task->plan)
        task->plan->users--;
    tt_workspace_release(task->work);
    free(task);
}

void tt_cufft_forget_plans(tt_gpu *gpu)
{
    TT_EACH (plan, &gpu->plans)
        destroy_plan(*plan);
    free(gpu->plans.at);
}
