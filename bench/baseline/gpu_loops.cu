/* Copies, element-wise kernels, reductions, histograms and scans. */
#include "baseline/gpu.cuh"

#include <cub/device/device_scan.cuh>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/permutation_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <algorithm>
#include <type_traits>

namespace
{

/* The type to compute with. */
template <class T>
using wide =
    std::conditional_t<(sizeof(T) > 2), T, std::conditional_t<std::is_integral_v<T>, int, float>>;

template <class T>
constexpr bool is_complex = std::is_same_v<T, float2> || std::is_same_v<T, double2>;

/* What one thread loads at once from a dense array. */
template <class T> struct alignas(16) pack {
    static constexpr int COUNT = 16 / sizeof(T);
    T at[COUNT];
};

/* Dense arrays are a head, aligned packs and a tail. Strided ones are all head. */
struct cut {
    int64_t count, head, packs, loose;
    int x_stride, z_stride;

    template <class T>
    cut(const T *x, int64_t n, int from, int to) : count(n), x_stride(from), z_stride(to)
    {
        head = from * to > 1 ? n : least_of(n, -uintptr_t(x) % 16 / sizeof(T));
        packs = (n - head) / pack<T>::COUNT;
        loose = n - packs * pack<T>::COUNT;
    }

    /* The index of the kth element that is in no pack. */
    __device__ int64_t index_of(int64_t k) const
    {
        return k < head ? k : k + count - loose;
    }

    template <class T> __device__ pack<T> *packs_of(T *array) const
    {
        return reinterpret_cast<pack<T> *>(array + head);
    }
};

template <task_kind KIND, class T> __device__ T apply(T x, T y)
{
    using W = wide<T>;
    if constexpr (is_complex<T>)
        return {x.x * y.x - x.y * y.y, x.x * y.y + x.y * y.x};
    else if constexpr (KIND == TASK_PRODUCT)
        return T(W(x) * W(y));
    else if constexpr (KIND == TASK_SELECT)
        return T(W(x) > W(y) ? W(x) - W(y) : W(0));
    else if constexpr (KIND == TASK_MATH)
        return exp(-x) * sqrt(y) + sin(x);
    else
        return KIND == TASK_FILL ? T(0) : x;
}

template <task_kind KIND, class T> __global__ void map(T *x, T *__restrict__ y, T *z, cut c)
{
    const int64_t k = blockIdx.x * int64_t(THREADS) + threadIdx.x, i = c.index_of(k);
    if (k < c.packs) {
        pack<T> a = KIND == TASK_FILL ? pack<T>() : c.packs_of(x)[k];
        const pack<T> b = KIND == TASK_COPY || KIND == TASK_FILL ? a : c.packs_of(y)[k];
#pragma unroll
        for (int e = 0; e < a.COUNT; e++)
            a.at[e] = apply<KIND>(a.at[e], b.at[e]);
        c.packs_of(z)[k] = a;
    }
    if (k < c.loose)
        z[i * c.z_stride] = apply<KIND>(x[i * c.x_stride], y[i * c.x_stride]);
}

constexpr int UNROLL = 4, TILE = 32;

/* A stencil or a look-up, whose loads cannot be whole packs. */
template <task_kind KIND, class T>
__global__ void gather(const T *__restrict__ x, const T *__restrict__ y, T *__restrict__ z,
                       int64_t n, int stride)
{
    using W = wide<T>;
#pragma unroll
    for (int k = 0; k < UNROLL; k++) {
        const int64_t i = (blockIdx.x * int64_t(UNROLL) + k) * THREADS + threadIdx.x,
                      at = i * stride;
        if (i < n)
            z[at] = KIND == TASK_LOOKUP ? y[int(x[at])]
                                        : T(W(x[at]) + W(x[at + stride]) + W(x[at + 2 * stride]));
    }
}

template <class T>
__global__ void transpose(const T *__restrict__ x, T *__restrict__ z, int64_t rows, int64_t columns,
                          unsigned across)
{
    __shared__ T tile[TILE][TILE + 1];
    const int64_t top = int64_t(blockIdx.x / across) * TILE,
                  left = int64_t(blockIdx.x % across) * TILE;
    const int lane = threadIdx.x % TILE;
#pragma unroll
    for (int pass = 0, k = threadIdx.x / TILE; pass < TILE * TILE / THREADS;
         pass++, k += THREADS / TILE)
        if (top + k < rows && left + lane < columns)
            tile[k][lane] = x[(top + k) * columns + left + lane];
    __syncthreads();
#pragma unroll
    for (int pass = 0, k = threadIdx.x / TILE; pass < TILE * TILE / THREADS;
         pass++, k += THREADS / TILE)
        if (left + k < columns && top + lane < rows)
            z[(left + k) * rows + top + lane] = tile[lane][k];
}

/* A sum, or a maximum and its first place. */
struct partial {
    double value;
    int64_t index;
};

template <task_kind KIND> struct reduction {
    static constexpr bool SUMS = KIND == TASK_SUM || KIND == TASK_DOT;
    partial own = {SUMS ? 0 : -HUGE_VAL, 0};

    __device__ void take(partial p)
    {
        if (SUMS)
            own.value += p.value;
        else if (p.value > own.value ||
                 (KIND == TASK_ARGMAX && p.value == own.value && p.index < own.index))
            own = p;
    }

    template <class T> __device__ void take(const T *x, const T *y, int count, int64_t first)
    {
        using W = wide<T>;
        W value = SUMS ? W(0) : W(x[0]);
        int at = 0;
#pragma unroll
        for (int e = 0; e < count; e++) {
            const W term = KIND == TASK_DOT ? W(x[e]) * W(y[e]) : W(x[e]);
            at = !SUMS && term > value ? e : at;
            value = SUMS ? value + term : term > value ? term : value;
        }
        take({double(value), KIND == TASK_ARGMAX ? first + at : 0});
    }

    /* Leaves the block's result in thread 0. */
    __device__ void across_block()
    {
        __shared__ partial of_warp[THREADS / 32];
        for (int distance = 16; distance > 0; distance /= 2)
            take({__shfl_xor_sync(~0U, own.value, distance),
                  __shfl_xor_sync(~0U, own.index, distance)});
        if (threadIdx.x % 32 == 0)
            of_warp[threadIdx.x / 32] = own;
        __syncthreads();
        for (int warp = 1; threadIdx.x == 0 && warp < THREADS / 32; warp++)
            take(of_warp[warp]);
    }
};

/* One launch: the block that ends last takes in the others' results. */
template <task_kind KIND, class T>
__global__ void reduce(T *x, T *y, void *z, cut c, partial *partials, unsigned *ended)
{
    reduction<KIND> r;
#pragma unroll 4
    FOR_EACH (k, c.packs) {
        const pack<T> a = c.packs_of(x)[k], b = KIND == TASK_DOT ? c.packs_of(y)[k] : a;
        r.take(a.at, b.at, a.COUNT, c.head + k * a.COUNT);
    }
#pragma unroll 4
    FOR_EACH (k, c.loose)
        r.take(x + c.index_of(k) * c.x_stride, y + c.index_of(k) * c.x_stride, 1, c.index_of(k));
    r.across_block();
    if (gridDim.x > 1) {
        if (threadIdx.x == 0)
            partials[blockIdx.x] = r.own;
        __threadfence();
        if (!__syncthreads_or(threadIdx.x == 0 && atomicInc(ended, gridDim.x - 1) == gridDim.x - 1))
            return;
        r = reduction<KIND>();
        for (unsigned b = threadIdx.x; b < gridDim.x; b += THREADS)
            r.take({__ldcg(&partials[b].value), __ldcg(&partials[b].index)});
        r.across_block();
    }
    if (threadIdx.x == 0 && KIND == TASK_ARGMAX)
        *static_cast<int64_t *>(z) = r.own.index;
    else if (threadIdx.x == 0)
        *static_cast<double *>(z) = r.own.value;
}

constexpr size_t SHARED_BYTES = 48 << 10;

/* Integers are counted. Floats name the bins into which the y are added. */
template <class T> using near_bin = std::conditional_t<std::is_integral_v<T>, unsigned, double>;
template <class T>
using far_bin = std::conditional_t<std::is_integral_v<T>, unsigned long long, double>;

/* Each block has the first `near` bins in shared memory, which are all or none. */
template <class T>
__global__ void histogram(T *x, T *y, cut c, unsigned bins, unsigned near, far_bin<T> *sums)
{
    extern __shared__ double shared[];
    near_bin<T> *own = reinterpret_cast<near_bin<T> *>(shared);
    const auto add = [&](unsigned bin, T weight) {
        const near_bin<T> term = std::is_integral_v<T> ? 1 : weight;
        if (bin < near)
            atomicAdd(&own[bin], term);
        else if (bin < bins)
            atomicAdd(&sums[bin], far_bin<T>(term));
    };
    for (unsigned bin = threadIdx.x; bin < near; bin += THREADS)
        own[bin] = 0;
    __syncthreads();
    FOR_EACH (k, c.packs) {
        const pack<T> a = c.packs_of(x)[k], b = c.packs_of(y)[k];
#pragma unroll
        for (int e = 0; e < a.COUNT; e++)
            add(a.at[e], b.at[e]);
    }
    FOR_EACH (k, c.loose)
        add(x[c.index_of(k) * c.x_stride], y[c.index_of(k) * c.x_stride]);
    __syncthreads();
    for (unsigned bin = threadIdx.x; bin < near; bin += THREADS)
        if (own[bin])
            atomicAdd(&sums[bin], far_bin<T>(own[bin]));
}

struct times_stride {
    __host__ __device__ int64_t operator()(int64_t i) const
    {
        return i * STRIDE;
    }
};

template <class T> auto strided(T *array)
{
    return thrust::make_permutation_iterator(
        array,
        thrust::make_transform_iterator(thrust::counting_iterator<int64_t>(0), times_stride()));
}

unsigned blocks_of(int64_t count, int each)
{
    return unsigned((count + each - 1) / each);
}

template <class T> struct loop : worker<> {
    const cut c = cut(static_cast<T *>(t.at->x), t.count, t.kind == TASK_UNPACK ? 1 : t.stride,
                      t.kind == TASK_PACK ? 1 : t.stride);
    const unsigned all = blocks_of(std::max(c.packs, c.loose), THREADS),
                   some = std::min<unsigned>(blocks_of(all, UNROLL), blocks);
    size_t bytes = blocks * sizeof(partial);
    void *work = nullptr;

    explicit loop(const task &given) : worker(given)
    {
        if (t.kind == TASK_SCAN)
            scan(nullptr, nullptr);
        if (t.kind >= TASK_SUM)
            work = array<char>(bytes);
        CUDA(cudaMemsetAsync(total, 0, sizeof *total, on));
    }

    template <task_kind KIND> void launch_map(T *x, T *y, T *z)
    {
        map<KIND><<<all, THREADS, 0, on>>>(x, y, z, c);
    }

    template <task_kind KIND> void launch_reduce(T *x, T *y, void *z)
    {
        reduce<KIND><<<some, THREADS, 0, on>>>(x, y, z, c, static_cast<partial *>(work),
                                               reinterpret_cast<unsigned *>(total));
    }

    /* With no work space, it sizes that. */
    void scan(T *x, T *z)
    {
        if constexpr (std::is_arithmetic_v<T> && sizeof(T) >= 4)
            CUDA(t.stride == 1 ? cub::DeviceScan::InclusiveSum(work, bytes, x, z, t.count, on)
                               : cub::DeviceScan::InclusiveSum(work, bytes, strided(x), strided(z),
                                                               t.count, on));
    }

    void fill_bins(T *x, T *y, void *z)
    {
        const unsigned bins = unsigned(t.n[1]),
                       near = bins * sizeof(near_bin<T>) <= SHARED_BYTES ? bins : 0;
        CUDA(cudaMemsetAsync(z, 0, bins * sizeof(far_bin<T>), on));
        if constexpr (std::is_arithmetic_v<T>)
            histogram<<<some, THREADS, near * sizeof(near_bin<T>), on>>>(
                x, std::is_integral_v<T> ? x : y, c, bins, near, static_cast<far_bin<T> *>(z));
    }

    void on_reals(T *x, T *y, T *z)
    {
        const unsigned across = blocks_of(t.n[1], TILE);
        switch (t.kind) {
        case TASK_FILL: return launch_map<TASK_FILL>(z, z, z);
        case TASK_SELECT: return launch_map<TASK_SELECT>(x, y, z);
        case TASK_SUM: return launch_reduce<TASK_SUM>(x, x, z);
        case TASK_DOT: return launch_reduce<TASK_DOT>(x, y, z);
        case TASK_MAX: return launch_reduce<TASK_MAX>(x, y, z);
        case TASK_ARGMAX: return launch_reduce<TASK_ARGMAX>(x, y, z);
        case TASK_HISTOGRAM:
        case TASK_BINNED: return fill_bins(x, y, z);
        case TASK_SCAN: return scan(x, z);
        case TASK_STENCIL:
        case TASK_LOOKUP:
            return (t.kind == TASK_LOOKUP
                        ? gather<TASK_LOOKUP, T>
                        : gather<TASK_STENCIL,
                                 T>)<<<blocks_of(t.count, UNROLL * THREADS), THREADS, 0, on>>>(
                x, y, z, t.count, t.stride);
        case TASK_TRANSPOSE:
            return transpose<<<across * blocks_of(t.n[0], TILE), THREADS, 0, on>>>(x, z, t.n[0],
                                                                                   t.n[1], across);
        case TASK_MATH:
            if constexpr (std::is_floating_point_v<T>)
                launch_map<TASK_MATH>(x, y, z);
            return;
        default: return launch_map<TASK_COPY>(x, x, z);
        }
    }

    void one(const operands &at) override
    {
        T *x = static_cast<T *>(at.x), *y = static_cast<T *>(at.y), *z = static_cast<T *>(at.z);
        const bool copies = t.kind == TASK_COPY || t.kind == TASK_UPLOAD || t.kind == TASK_DOWNLOAD;
        if (t.stride == 1 && copies)
            CUDA(cudaMemcpyAsync(z, x, t.count * sizeof(T), cudaMemcpyDefault, on));
        else if (t.stride == 1 && t.kind == TASK_FILL)
            CUDA(cudaMemsetAsync(z, 0, t.count * sizeof(T), on));
        else if (t.kind == TASK_PRODUCT)
            launch_map<TASK_PRODUCT>(x, y, z);
        else if constexpr (!is_complex<T>)
            on_reals(x, y, z);
    }
};

template <class T> step *make(const task *t)
{
    return new loop<T>(*t);
}

template <class T> void multiply(const task &t)
{
    T *x = static_cast<T *>(t.at->x);
    const cut c(x, t.count, t.stride, t.stride);
    map<TASK_PRODUCT>
        <<<blocks_of(std::max(c.packs, c.loose), THREADS), THREADS, 0, cudaStream_t(t.stream)>>>(
            x, static_cast<T *>(t.at->y), static_cast<T *>(t.at->z), c);
}

} // namespace

void gpu_loop_once(const task *t)
{
    (t->type == F32 ? multiply<float> : multiply<double>)(*t);
}

step *gpu_loop(const task *t)
{
    static task_maker *const by_type[ELEMENTS] = {
        make<uint8_t>,       make<int16_t>, make<int32_t>, make<int64_t>, make<__half>,
        make<__nv_bfloat16>, make<float>,   make<double>,  make<float2>,  make<double2>};
    return by_type[t->type](t);
}

void *gpu_allocate(int64_t bytes)
{
    void *memory = nullptr;
    CUDA(cudaMalloc(&memory, bytes));
    return memory;
}

void gpu_release(void *memory)
{
    CUDA(cudaFree(memory));
}

int64_t gpu_free_bytes(void)
{
    size_t free = 0, all = 0;
    CUDA(cudaMemGetInfo(&free, &all));
    return free;
}
