/* Single operations: cuRAND, CUB and tuned kernels. */
#include "baseline/gpu.cuh"

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_scan.cuh>

namespace
{

template <class T> __global__ void sum_all(const T *x, int64_t count, int stride, double *total)
{
    double sum = 0;
    FOR_EACH (i, count)
        sum += x[i * stride];
    add_to_total(sum, total);
}

template <class T> double sum_of(baseline &b, const T *x, int64_t count, int stride = 1)
{
    CUDA(cudaMemsetAsync(b.total, 0, sizeof *b.total, b.stream));
    sum_all<<<b.blocks, THREADS, 0, b.stream>>>(x, count, stride, b.total);
    return b.baseline::answer();
}

unsigned blocks_for(int64_t threads)
{
    return unsigned(threads / THREADS + 1);
}

struct rng_uniform : with_generator {
    using with_generator::with_generator;
    float *x = array<float>(mine.count);

    void launch() override
    {
        check_curand(curandGenerateUniform(generator, x, mine.count));
    }

    double answer() override
    {
        return sum_of(*this, x, mine.count);
    }
};

struct rng_normal : rng_uniform {
    using rng_uniform::rng_uniform;

    void launch() override
    {
        check_curand(curandGenerateNormal(generator, x, mine.count + mine.count % 2, 0.5F, 2));
    }
};

template <class T> __global__ void fill_pattern(T *x, int64_t count, int period)
{
    FOR_EACH (i, count)
        x[i] = T(bench_pattern(i, period));
}

struct with_pattern : baseline {
    using baseline::baseline;

    template <class T> T *pattern(int period)
    {
        T *x = array<T>(mine.count);
        fill_pattern<<<blocks, THREADS, 0, stream>>>(x, mine.count, period);
        return x;
    }
};

/* Each array has room for a last, whole vector. */
__global__ void multiply(const float4 *__restrict__ a, const float4 *__restrict__ b,
                         float4 *__restrict__ c, int64_t vectors)
{
    const int64_t i = blockIdx.x * int64_t(THREADS) + threadIdx.x;
    if (i < vectors) {
        const float4 x = a[i], y = b[i];
        c[i] = make_float4(x.x * y.x, x.y * y.y, x.z * y.z, x.w * y.w);
    }
}

struct zip_dense : with_pattern {
    using with_pattern::with_pattern;
    float *a = pattern<float>(7), *b = pattern<float>(7), *c = array<float>(mine.count);

    void launch() override
    {
        const int64_t vectors = (mine.count + 3) / 4;
        multiply<<<blocks_for(vectors), THREADS, 0, stream>>>(
            reinterpret_cast<float4 *>(a), reinterpret_cast<float4 *>(b),
            reinterpret_cast<float4 *>(c), vectors);
    }

    double answer() override
    {
        return sum_of(*this, c, mine.count);
    }
};

struct alignas(32) whole_particle {
    particle p;
};

__global__ void start_particles(whole_particle *all, int64_t count)
{
    FOR_EACH (i, count)
        all[i].p = particle{0, 0, 0, 0, 0, 0, float(bench_pattern(i, 7)), 0};
}

/* A particle moves as two 16-byte vectors each way. */
__global__ void push(whole_particle *all, int64_t count, push_field field)
{
    const int64_t i = blockIdx.x * int64_t(THREADS) + threadIdx.x;
    if (i >= count)
        return;
    float4 *halves = reinterpret_cast<float4 *>(all + i), own[2] = {halves[0], halves[1]};
    push_particle(reinterpret_cast<particle *>(own), field);
    halves[0] = own[0];
    halves[1] = own[1];
}

struct zip_records : baseline {
    whole_particle *all = array<whole_particle>(mine.count);

    explicit zip_records(share part) : baseline(part)
    {
        start_particles<<<blocks, THREADS, 0, stream>>>(all, mine.count);
    }

    void launch() override
    {
        push<<<blocks_for(mine.count), THREADS, 0, stream>>>(all, mine.count, bench_field);
    }

    double answer() override
    {
        start_particles<<<blocks, THREADS, 0, stream>>>(all, mine.count);
        launch();
        return sum_of(*this, &all->p.z, mine.count, sizeof *all / sizeof(float));
    }
};

/* CUB is called once to size its work space. */
struct with_cub : with_pattern {
    using with_pattern::with_pattern;
    char *work = nullptr;
    size_t bytes = 0;

    virtual cudaError_t call() = 0;

    void launch() override
    {
        if (!work) {
            CUDA(call());
            work = array<char>(bytes);
        }
        CUDA(call());
    }
};

struct histogram : with_cub {
    using with_cub::with_cub;
    int *x = pattern<int>(HISTOGRAM_BINS);
    unsigned *counts = array<unsigned>(HISTOGRAM_BINS);

    cudaError_t call() override
    {
        return cub::DeviceHistogram::HistogramEven(work, bytes, x, counts, HISTOGRAM_BINS + 1, 0,
                                                   int(HISTOGRAM_BINS), mine.count, stream);
    }

    double answer() override
    {
        return sum_of(*this, counts, HISTOGRAM_BINS / 2, 2);
    }
};

struct scan : with_cub {
    using with_cub::with_cub;
    int *x = pattern<int>(7), *y = array<int>(mine.count);

    cudaError_t call() override
    {
        return cub::DeviceScan::InclusiveSum(work, bytes, x, y, mine.count, stream);
    }

    double answer() override
    {
        return sum_of(*this, y, mine.count);
    }
};

} // namespace

MAKER(rng_uniform)
MAKER(rng_normal)
MAKER(zip_dense)
MAKER(zip_records)
MAKER(histogram)
MAKER(scan)
