#include "backend/cpu/fft.h"

#include <fftw3.h>
#include <string.h>

enum { MAX_PLANS = 64, TILE_BYTES = 64 << 10, BATCH_AXES = TUTTI_MAX_AXES - 1 };

/* Transforms a tile of lines from one of its buffers into the other. */
struct tt_fftw_plan {
    tutti_type type;
    int sign;
    int64_t length, lines;
    void *plan;
    char *in, *out;
    int users;
};

typedef struct {
    tt_fftw_plan *plan;
    char *in, *out;
    int64_t in_stride, out_stride;                                         /* along a line */
    int64_t extent[BATCH_AXES], in_step[BATCH_AXES], out_step[BATCH_AXES]; /* nearest last */
} fft_pass;

struct tt_cpu_fft {
    int passes;
    fft_pass pass[TUTTI_MAX_AXES];
};

static void destroy_plan(tt_fftw_plan *plan)
{
    if (plan->plan && plan->type == TUTTI_C64)
        fftwf_destroy_plan(plan->plan);
    else if (plan->plan)
        fftw_destroy_plan(plan->plan);
    fftw_free(plan->in);
    fftw_free(plan->out);
    free(plan);
}

static tutti_status make_plan(const tt_fftw_plan *key, tt_fftw_plan **made)
{
    tt_fftw_plan *plan = malloc(sizeof *plan);
    if (!plan)
        return tt_out_of_memory("an FFT plan");
    const size_t bytes = (size_t)(key->length * key->lines * tt_size_of(key->type));
    const fftw_iodim64 line = {key->length, 1, 1}, batch = {key->lines, key->length, key->length};
    *plan = *key;
    plan->in = fftw_malloc(bytes);
    plan->out = fftw_malloc(bytes);
    if (plan->in && plan->out && key->type == TUTTI_C64)
        plan->plan = fftwf_plan_guru64_dft(1, &line, 1, &batch, (void *)plan->in, (void *)plan->out,
                                           key->sign, FFTW_MEASURE);
    else if (plan->in && plan->out)
        plan->plan = fftw_plan_guru64_dft(1, &line, 1, &batch, (void *)plan->in, (void *)plan->out,
                                          key->sign, FFTW_MEASURE);
    if (!plan->plan) {
        destroy_plan(plan);
        return tt_out_of_memory("an FFT plan");
    }
    memset(plan->in, 0, bytes);
    *made = plan;
    return TUTTI_OK;
}

static tutti_status find_plan(tt_cpu *cpu, const tt_fftw_plan *key, tt_fftw_plan **found)
{
    tt_fftw_plan **unused = NULL;
    TT_EACH (plan, &cpu->plans) {
        if ((*plan)->type == key->type && (*plan)->sign == key->sign &&
            (*plan)->length == key->length && (*plan)->lines == key->lines) {
            *found = *plan;
            return TUTTI_OK;
        }
        if (!unused && (*plan)->users == 0)
            unused = plan;
    }
    if (unused && cpu->plans.count >= MAX_PLANS) {
        destroy_plan(*unused);
        *unused = cpu->plans.at[--cpu->plans.count];
    }
    TT_TRY(tt_reserve(&cpu->plans, cpu->plans.count + 1));
    TT_TRY(make_plan(key, found));
    return tt_push(&cpu->plans, *found);
}

static tutti_status prepare_pass(tt_cpu *cpu, const tt_fft *fft, const tutti_view *in, int axis,
                                 fft_pass *pass)
{
    const tutti_view *out = &fft->out;
    *pass = (fft_pass){.in = in->data,
                       .out = out->data,
                       .in_stride = in->axis[axis].stride,
                       .out_stride = out->axis[axis].stride,
                       .extent = {1, 1, 1}};
    int slot = BATCH_AXES;
    for (int a = out->axes - 1; a >= 0; a--) {
        if (a == axis || out->axis[a].extent == 1)
            continue;
        slot--;
        pass->extent[slot] = out->axis[a].extent;
        pass->in_step[slot] = in->axis[a].stride;
        pass->out_step[slot] = out->axis[a].stride;
    }
    const int64_t length = out->axis[axis].extent;
    const int64_t lines =
        tt_clamp(TILE_BYTES / (length * tt_size_of(out->type)), 1, pass->extent[BATCH_AXES - 1]);
    TT_TRY(
        find_plan(cpu,
                  &(tt_fftw_plan){
                      .type = out->type, .sign = fft->direction, .length = length, .lines = lines},
                  &pass->plan));
    pass->plan->users++;
    return TUTTI_OK;
}

tutti_status tt_cpu_fft_prepare(tt_cpu *cpu, const tt_fft *fft, tt_cpu_fft **prepared)
{
    tt_cpu_fft *task = calloc(1, sizeof *task);
    if (!task)
        return tt_out_of_memory("an FFT");
    *prepared = task;
    for (int axis = fft->out.axes - 1; axis >= 0; axis--) {
        if (!(fft->axes & TUTTI_AXIS(axis)))
            continue;
        TT_TRY(prepare_pass(cpu, fft, task->passes ? &fft->out : &fft->in, axis,
                            &task->pass[task->passes]));
        task->passes++;
    }
    return TUTTI_OK;
}

static void copy_tile(const tt_fftw_plan *plan, int64_t lines, char *strided, int64_t step,
                      int64_t stride, bool out)
{
    const int64_t size = tt_size_of(plan->type), length = plan->length;
    tutti_view user = {.data = strided,
                       .type = plan->type,
                       .axes = 2,
                       .axis = {{lines, step, 0, lines}, {length, stride, 0, length}}};
    tutti_view tile = {.data = out ? plan->out : plan->in,
                       .type = plan->type,
                       .axes = 2,
                       .axis = {{lines, length * size, 0, lines}, {length, size, 0, length}}};
    if (lines > 1 && llabs(step) < llabs(stride)) {
        user = tutti_view_transpose(user, 0, 1);
        tile = tutti_view_transpose(tile, 0, 1);
    }
    tt_cpu_copy_view(
        &(tt_view_copy){out ? &tile : &user, out ? &user : &tile, 0, 0, lines * length});
}

static void run_pass(const fft_pass *pass)
{
    const tt_fftw_plan *plan = pass->plan;
    const int64_t *in = pass->in_step, *out = pass->out_step;
    for (int64_t i = 0; i < pass->extent[0]; i++)
        for (int64_t j = 0; j < pass->extent[1]; j++)
            for (int64_t k = 0; k < pass->extent[2]; k += plan->lines) {
                const int64_t lines = tt_min(plan->lines, pass->extent[2] - k);
                copy_tile(plan, lines, pass->in + i * in[0] + j * in[1] + k * in[2], in[2],
                          pass->in_stride, false);
                if (plan->type == TUTTI_C64)
                    fftwf_execute(plan->plan);
                else
                    fftw_execute(plan->plan);
                copy_tile(plan, lines, pass->out + i * out[0] + j * out[1] + k * out[2], out[2],
                          pass->out_stride, true);
            }
}

void tt_cpu_fft_run(const tt_cpu_fft *task)
{
    for (int p = 0; p < task->passes; p++)
        run_pass(&task->pass[p]);
}

void tt_cpu_fft_free(tt_cpu_fft *task)
{
    for (int p = 0; task && p < task->passes; p++)
        task->pass[p].plan->users--;
    free(task);
}

void tt_cpu_fft_forget_plans(tt_cpu *cpu)
{
    TT_EACH (plan, &cpu->plans)
        destroy_plan(*plan);
    free(cpu->plans.at);
}

const char *tt_cpu_fft_version(void)
{
    return fftw_version;
}
