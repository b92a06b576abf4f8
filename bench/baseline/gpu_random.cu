/* Random fills: cuRAND's own where it has one, and else a kernel on its device functions. */
#include "baseline/gpu.cuh"

#include <curand_kernel.h>

#include <type_traits>

namespace
{

using philox = curandStatePhilox4_32_10_t;

/* What one Philox block gives. */
template <class T> struct batch {
    static constexpr int COUNT = std::is_same_v<T, double> ? 2 : 4;
    T at[COUNT];
};

template <class T> __device__ batch<T> uniforms(philox &state)
{
    if constexpr (std::is_same_v<T, double>) {
        const double2 u = curand_uniform2_double(&state);
        return {u.x, u.y};
    } else {
        const float4 u = curand_uniform4(&state);
        return {u.x, u.y, u.z, u.w};
    }
}

template <class T> __device__ batch<T> normals(philox &state)
{
    if constexpr (std::is_same_v<T, double>) {
        const double2 z = curand_normal2_double(&state);
        return {z.x, z.y};
    } else {
        const float4 z = curand_normal4(&state);
        return {z.x, z.y, z.z, z.w};
    }
}

template <class T> __device__ batch<T> gammas(philox &state)
{
    batch<T> z = normals<T>(state), u = uniforms<T>(state), values;
#pragma unroll
    for (int e = 0; e < values.COUNT; e++)
        while (!GAMMA_ACCEPTS(T, log, z.at[e], u.at[e], values.at[e])) {
            z.at[e] = normals<T>(state).at[0];
            u.at[e] = uniforms<T>(state).at[0];
        }
    return values;
}

template <task_kind KIND, class T> __device__ batch<T> reals(philox &state)
{
    batch<T> values = KIND == TASK_NORMAL || KIND == TASK_LOGNORMAL ? normals<T>(state)
                      : KIND == TASK_GAMMA || KIND == TASK_BETA     ? gammas<T>(state)
                                                                    : uniforms<T>(state);
    const batch<T> other = KIND == TASK_BETA ? gammas<T>(state) : values;
#pragma unroll
    for (int e = 0; e < values.COUNT; e++) {
        const T v = values.at[e];
        values.at[e] = KIND == TASK_LOGNORMAL     ? exp(v)
                       : KIND == TASK_EXPONENTIAL ? -log(v)
                       : KIND == TASK_CAUCHY      ? tan(T(M_PI) * (v - T(0.5)))
                       : KIND == TASK_BETA        ? v / (v + other.at[e])
                                                  : v;
    }
    return values;
}

template <task_kind KIND, class T>
__device__ batch<T> integers(philox &state, const alias_table *table)
{
    const uint4 four =
        KIND == TASK_POISSON ? curand_poisson4(&state, POISSON_MEAN) : curand4(&state);
    uint32_t words[] = {four.x, four.y, four.z, four.w};
    batch<T> values;
#pragma unroll
    for (int e = 0; e < values.COUNT; e++) {
        while (KIND == TASK_INTEGER && words[e] * INTEGERS < uint32_t(-INTEGERS) % INTEGERS)
            words[e] = curand(&state);
        values.at[e] = T(KIND == TASK_INTEGER    ? __umulhi(words[e], INTEGERS)
                         : KIND == TASK_DISCRETE ? pick_outcome(table, words[e])
                                                 : words[e]);
    }
    return values;
}

template <task_kind KIND, class T>
__global__ void fill(T *__restrict__ z, int64_t n, int stride, uint64_t seed,
                     const alias_table *__restrict__ table)
{
    constexpr int EACH = batch<T>::COUNT * THREADS;
    philox state;
    curand_init(seed, blockIdx.x * THREADS + threadIdx.x, 0, &state);
    for (int64_t i = blockIdx.x * int64_t(EACH) + threadIdx.x; i < n;
         i += gridDim.x * int64_t(EACH)) {
        batch<T> values;
        if constexpr (std::is_integral_v<T>)
            values = integers<KIND, T>(state, table);
        else
            values = reals<KIND, T>(state);
#pragma unroll
        for (int e = 0; e < values.COUNT; e++)
            if (i + e * THREADS < n)
                z[(i + e * THREADS) * stride] = values.at[e];
    }
}

template <class T> struct by_kernel : worker<> {
    alias_table *table = array<alias_table>(1);
    uint64_t seed = BENCH_SEED;

    explicit by_kernel(const task &given) : worker(given)
    {
        alias_table host;
        fill_alias_table(&host);
        CUDA(cudaMemcpy(table, &host, sizeof host, cudaMemcpyHostToDevice));
    }

    template <task_kind... KINDS> void launch_among(T *z)
    {
        const unsigned grid = unsigned(least_of(t.count / (batch<T>::COUNT * THREADS) + 1, blocks));
        ((t.kind == KINDS
              ? fill<KINDS><<<grid, THREADS, 0, stream>>>(z, t.count, t.stride, seed++, table)
              : void()),
         ...);
    }

    void one(const operands &at) override
    {
        if constexpr (std::is_integral_v<T>)
            launch_among<TASK_BITS, TASK_INTEGER, TASK_POISSON, TASK_DISCRETE>(
                static_cast<T *>(at.z));
        else
            launch_among<TASK_UNIFORM, TASK_NORMAL, TASK_LOGNORMAL, TASK_EXPONENTIAL, TASK_CAUCHY,
                         TASK_GAMMA, TASK_BETA>(static_cast<T *>(at.z));
    }
};

/* Normals come in pairs, for which the arrays have room. */
struct by_curand : worker<with_generator> {
    explicit by_curand(const task &given) : worker(given, generator_of(given.kind))
    {
    }

    void one(const operands &at) override
    {
        const size_t even = t.count + t.count % 2;
        float *singles = static_cast<float *>(at.z);
        double *doubles = static_cast<double *>(at.z);
        unsigned *words = static_cast<unsigned *>(at.z);
        switch (t.kind) {
        case TASK_BITS: return check_curand(curandGenerate(generator, words, t.count));
        case TASK_POISSON:
            return check_curand(curandGeneratePoisson(generator, words, t.count, POISSON_MEAN));
        case TASK_NORMAL:
            return t.type == F32 ? fill_normal(singles, even) : fill_normal(doubles, even);
        case TASK_LOGNORMAL:
            return check_curand(
                t.type == F32 ? curandGenerateLogNormal(generator, singles, even, 0, 1)
                              : curandGenerateLogNormalDouble(generator, doubles, even, 0, 1));
        default: return generate_uniform(generator, &t, at.z);
        }
    }
};

} // namespace

step *gpu_random(const task *t)
{
    const bool words = t->type == I32 && (t->kind == TASK_BITS || t->kind == TASK_POISSON),
               reals = t->kind >= TASK_UNIFORM && t->kind <= TASK_LOGNORMAL,
               dense = t->stride == 1 && uintptr_t(t->at->z) % 16 == 0;
    if (t->kind >= TASK_XORWOW || (dense && (words || reals)))
        return new by_curand(*t);
    switch (t->type) {
    case U8: return new by_kernel<uint8_t>(*t);
    case I32: return new by_kernel<int32_t>(*t);
    case I64: return new by_kernel<int64_t>(*t);
    case F32: return new by_kernel<float>(*t);
    default: return new by_kernel<double>(*t);
    }
}
