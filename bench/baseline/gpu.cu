/* cuRAND, NCCL and hand-fused kernels. */
#include "baseline/vendor.h"

#include <curand.h>

#include <algorithm>
#include <numeric>
#include <vector>

namespace
{

constexpr int THREADS = 256;

void check_curand(curandStatus_t status)
{
    if (status != CURAND_STATUS_SUCCESS)
        baseline_fail("cuRAND", "it returned an error");
}

/* Owns a stream, device arrays and a total, and turns `launch` and `answer` into a step. */
struct baseline : step {
    share mine;
    cudaStream_t stream = nullptr;
    std::vector<void *> arrays;
    double *total = array<double>(1);
    int blocks = 0; /* as many as the GPU runs at once */

    explicit baseline(share part) : step(), mine(part)
    {
        int device = 0;
        run = [](step *self) { static_cast<baseline *>(self)->launch(); };
        wait = [](step *self) {
            CUDA(cudaStreamSynchronize(static_cast<baseline *>(self)->stream));
        };
        result = [](step *self) { return static_cast<baseline *>(self)->answer(); };
        close = [](step *self) { delete static_cast<baseline *>(self); };
        CUDA(cudaGetDevice(&device));
        CUDA(cudaDeviceGetAttribute(&blocks, cudaDevAttrMultiProcessorCount, device));
        blocks *= 2048 / THREADS;
        CUDA(cudaStreamCreate(&stream));
    }

    virtual ~baseline()
    {
        for (void *memory : arrays)
            cudaFree(memory);
        cudaStreamDestroy(stream);
    }

    template <class T> T *array(int64_t count)
    {
        arrays.push_back(nullptr);
        CUDA(cudaMalloc(&arrays.back(), count * sizeof(T) + 64));
        return static_cast<T *>(arrays.back());
    }

    /* One number goes through MPI, which unlike NCCL takes any layout of ranks. */
    void allreduce_total()
    {
        if (mine.ranks == 1)
            return;
        double sum = answer();
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        CUDA(cudaMemcpyAsync(total, &sum, sizeof sum, cudaMemcpyHostToDevice, stream));
    }

    virtual void launch() = 0;

    virtual double answer()
    {
        double sum = 0;
        CUDA(cudaMemcpy(&sum, total, sizeof sum, cudaMemcpyDeviceToHost));
        return sum;
    }
};

__device__ void add_to_total(double sum, double *total)
{
    __shared__ double of_warp[THREADS / 32];
    for (int distance = 16; distance > 0; distance /= 2)
        sum += __shfl_down_sync(~0U, sum, distance);
    if (threadIdx.x % 32 == 0)
        of_warp[threadIdx.x / 32] = sum;
    __syncthreads();
    for (int warp = 1; threadIdx.x == 0 && warp < THREADS / 32; warp++)
        sum += of_warp[warp];
    if (threadIdx.x == 0)
        atomicAdd(total, sum);
}

#define FOR_EACH(i, count)                                                                         \
    for (int64_t i = blockIdx.x * int64_t(THREADS) + threadIdx.x; i < (count);                     \
         i += gridDim.x * int64_t(THREADS))

__device__ float payoff(float z)
{
    return fmaxf(100 * expf(0.03F + 0.2F * z) - 100, 0);
}

__global__ void sum_payoffs(const float *__restrict__ z, int64_t count, double *total)
{
    double sum = 0;
    FOR_EACH (i, count / 4) {
        const float4 four = reinterpret_cast<const float4 *>(z)[i];
        sum += payoff(four.x) + payoff(four.y) + payoff(four.z) + payoff(four.w);
    }
    FOR_EACH (i, count % 4)
        sum += payoff(z[count - 1 - i]);
    add_to_total(sum, total);
}

struct with_generator : baseline {
    curandGenerator_t generator = nullptr;

    explicit with_generator(share part) : baseline(part)
    {
        check_curand(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10));
        check_curand(curandSetPseudoRandomGeneratorSeed(generator, BENCH_SEED + mine.rank));
        check_curand(curandSetStream(generator, stream));
    }

    ~with_generator() override
    {
        curandDestroyGenerator(generator);
    }

    void fill_normal(float *values, int64_t count)
    {
        check_curand(curandGenerateNormal(generator, values, count + count % 2, 0, 1));
    }
};

struct monte_carlo : with_generator {
    using with_generator::with_generator;
    float *z = array<float>(mine.count);

    void launch() override
    {
        fill_normal(z, mine.count);
        CUDA(cudaMemsetAsync(total, 0, sizeof *total, stream));
        sum_payoffs<<<blocks, THREADS, 0, stream>>>(z, mine.count, total);
        allreduce_total();
    }
};

__global__ void fill_sines(double *x, int64_t first, int64_t count)
{
    FOR_EACH (i, count)
        x[i] = sin(double(first + i));
}

__global__ void sum_doubles(const double *__restrict__ x, int64_t count, double *total)
{
    double sum = 0;
#pragma unroll 4
    FOR_EACH (i, count / 2) {
        const double2 two = reinterpret_cast<const double2 *>(x)[i];
        sum += two.x + two.y;
    }
    FOR_EACH (i, count % 2)
        sum += x[count - 1];
    add_to_total(sum, total);
}

struct plain_sum : baseline {
    double *x = array<double>(mine.count);

    explicit plain_sum(share part) : baseline(part)
    {
        fill_sines<<<blocks, THREADS, 0, stream>>>(x, mine.first, mine.count);
    }

    void launch() override
    {
        CUDA(cudaMemsetAsync(total, 0, sizeof *total, stream));
        sum_doubles<<<blocks, THREADS, 0, stream>>>(x, mine.count, total);
        allreduce_total();
    }
};

struct bucket : baseline {
    std::vector<float> host = std::vector<float>(BUCKET_OPS * bucket_pitch(mine.size), 1);
    float *send = array<float>(host.size()), *recv = array<float>(host.size());
    ncclComm_t comm = nccl_world();

    explicit bucket(share part) : baseline(part)
    {
        CUDA(cudaMemset(recv, 0, host.size() * sizeof(float)));
        CUDA(cudaMemcpy(send, host.data(), host.size() * sizeof(float), cudaMemcpyHostToDevice));
    }

    ~bucket() override
    {
        ncclCommDestroy(comm);
    }

    void launch() override
    {
        NCCL(ncclGroupStart());
        for (int64_t k = 0; k < BUCKET_OPS; k++)
            NCCL(ncclAllReduce(send + k * bucket_pitch(mine.size),
                               recv + k * bucket_pitch(mine.size), mine.size, ncclFloat, ncclSum,
                               comm, stream));
        NCCL(ncclGroupEnd());
    }

    double answer() override
    {
        CUDA(cudaMemcpy(host.data(), recv, host.size() * sizeof(float), cudaMemcpyDeviceToHost));
        return std::accumulate(host.begin(), host.end(), 0.0);
    }
};

} // namespace

#define MAKER(name)                                                                                \
    step *gpu_##name(share mine)                                                                   \
    {                                                                                              \
        return new name(mine);                                                                     \
    }

MAKER(monte_carlo)
MAKER(plain_sum)
MAKER(bucket)
