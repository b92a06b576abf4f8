/* One recorded step with the caller's own work in it: a matrix product, which cuBLAS does on the
 * GPU, and a hand-written softmax with a temperature that changes between replays. */
#include "cli.h"

#include <math.h>

/* user-ops-gpu.cu */
#ifdef WITH_CUDA
tutti_callback multiply_on_gpu, softmax_on_gpu;
#define ON_GPU(callback) callback
#else
#define ON_GPU(callback) NULL
#endif

enum { FEATURES = 64, CLASSES = 32 };

static tutti_status multiply_on_cpu(const tutti_invocation *call)
{
    const float *x = call->views[0].data, *weights = call->views[1].data;
    float *scores = call->views[2].data;
    for (int64_t row = 0; row < call->views[0].axis[0].extent; row++)
        for (int c = 0; c < CLASSES; c++) {
            float sum = 0;
            for (int f = 0; f < FEATURES; f++)
                sum += x[row * FEATURES + f] * weights[f * CLASSES + c];
            scores[row * CLASSES + c] = sum;
        }
    return TUTTI_OK;
}

static tutti_status softmax_on_cpu(const tutti_invocation *call)
{
    const float temperature = *(const float *)call->params[0];
    for (int64_t row = 0; row < call->views[0].axis[0].extent; row++) {
        float *scores = (float *)call->views[0].data + row * CLASSES, best = *scores, sum = 0;
        for (int c = 1; c < CLASSES; c++)
            best = fmaxf(best, scores[c]);
        for (int c = 0; c < CLASSES; c++)
            sum += scores[c] = expf((scores[c] - best) / temperature);
        for (int c = 0; c < CLASSES; c++)
            scores[c] /= sum;
    }
    return TUTTI_OK;
}

static tutti_view matrix(tutti_recorder *rec, tutti_range rows, int64_t columns)
{
    const tutti_view room = tutti_temp(rec, TUTTI_F32, rows.count * columns);
    return tutti_view_place(tutti_view_reshape(room, 2, (int64_t[]){rows.count, columns}), 0, rows);
}

int main(int argc, char **argv)
{
    /* The product has no parameters, so it can become a part of the graph. */
    const tutti_user_op multiply = {
        .name = "multiply", .cpu = multiply_on_cpu, .cuda = ON_GPU(multiply_on_gpu), .capture = 1};
    const tutti_user_op softmax = {
        .name = "softmax", .cpu = softmax_on_cpu, .cuda = ON_GPU(softmax_on_gpu)};
    int64_t samples = 10000;
    cli_start(&argc, &argv, "[--samples N]",
              (cli_option[]){cli_count("--samples", &samples, 1), {0}});
    if (samples > INT32_MAX / FEATURES)
        cli_usage_error("--samples can be at most %d", INT32_MAX / FEATURES);

    tutti_comm *comm = NULL;
    tutti_rng *rng = NULL;
    tutti_view entropy;
    CHECK(tutti_comm_create(MPI_COMM_WORLD, NULL, &comm));
    CHECK(tutti_rng_create(comm, TUTTI_RNG_PHILOX, 1, &rng));
    CHECK(tutti_alloc_host(comm, TUTTI_F64, 1, &entropy));
    tutti_recorder *rec = tutti_comm_recorder(comm);
    const tutti_range mine = tutti_split(comm, samples);
    float temperature = 1;

    tutti_program *step = NULL;
    CHECK(tutti_record_begin(rec));
    const tutti_view x = matrix(rec, mine, FEATURES), scores = matrix(rec, mine, CLASSES),
                     weights = matrix(rec, (tutti_range){0, FEATURES, FEATURES}, CLASSES);
    tutti_rng_normal(rec, rng, tutti_by_box(), 0, 1, x);
    tutti_rng_normal(rec, rng, tutti_by_box(), 0, 1 / sqrt(FEATURES), weights);
    tutti_user(rec, &multiply, TUTTI_READS(x), TUTTI_READS(weights), TUTTI_WRITES(scores));
    tutti_user(rec, &softmax, TUTTI_UPDATES(scores), TUTTI_PARAM(temperature));
    tutti_zip(rec, "entropy = sum(scores > 0 ? -scores * log2(scores) / n0 : 0)",
              TUTTI_VIEW(scores), TUTTI_VIEW(entropy));
    tutti_allreduce(rec, comm, entropy, entropy, TUTTI_SUM);
    CHECK(tutti_record_end(rec, &step));

    for (int power = -4; power <= 4; power += 2) {
        temperature = ldexpf(1, power);
        CHECK(TUTTI_SET(step, temperature));
        CHECK(tutti_replay(step));
        CHECK(tutti_wait(rec));
        if (tutti_comm_rank(comm) == 0)
            printf("temperature %g entropy %.5f bits\n", (double)temperature,
                   *(double *)entropy.data);
    }

    CHECK(tutti_program_destroy(step));
    tutti_rng_destroy(rng);
    CHECK(tutti_comm_destroy(comm));
    return cli_finish(0);
}
