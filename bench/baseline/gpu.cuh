/* What the GPU baselines share. */
#ifndef TUTTI_BENCH_GPU_CUH
#define TUTTI_BENCH_GPU_CUH

#include "baseline/generators.h"
#include "baseline/vendor.h"

#include <cufft.h>

#include <vector>

constexpr int THREADS = 256;

inline void check_cufft(cufftResult result)
{
    if (result != CUFFT_SUCCESS)
        baseline_fail("cuFFT", "it returned an error");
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
        double sum = baseline::answer();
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

__device__ inline void add_to_total(double sum, double *total)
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

struct with_generator : baseline {
    curandGenerator_t generator = nullptr;

    explicit with_generator(share part, curandRngType_t kind = CURAND_RNG_PSEUDO_PHILOX4_32_10)
        : baseline(part)
    {
        check_curand(curandCreateGenerator(&generator, kind));
        if (kind < CURAND_RNG_QUASI_DEFAULT)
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

    void fill_normal(double *values, int64_t count)
    {
        check_curand(curandGenerateNormalDouble(generator, values, count + count % 2, 0, 1));
    }
};

/* The operation of a task, which a run does once for each slot. */
template <class Base = baseline> struct worker : Base {
    const task t;
    const cudaStream_t on = t.stream ? cudaStream_t(t.stream) : this->stream;

    template <class... More>
    explicit worker(const task &given, More... more) : Base(share(), more...), t(given)
    {
        this->wait = [](step *self) {
            CUDA(cudaStreamSynchronize(static_cast<worker *>(self)->on));
        };
    }

    virtual void one(const operands &at) = 0;

    void launch() override
    {
        for (int slot = 0; slot < t.slots; slot++)
            one(t.at[slot]);
    }
};

#define MAKER(name)                                                                                \
    step *gpu_##name(share mine)                                                                   \
    {                                                                                              \
        return new name(mine);                                                                     \
    }

#endif
