/* Transforms of rows: cuRAND, cuFFT, and a tuned kernel after each transform. */
#include "baseline/gpu.cuh"
#include "steps/rows.h"

#include <algorithm>
#include <cstdlib>

namespace
{

/* Kernels move 16 bytes at a time. Each array has room for a last, whole vector of zeros. */
template <class Real> struct alignas(16) packet {
    static constexpr int POINTS = 8 / sizeof(Real);
    Real part[2 * POINTS];
};

/* Also clears the total, which saves a call. A block finds its place in a row by multiplying with
 * `reciprocal`, which is 2^64 / length, since a 64-bit division would slow it. */
template <class Real>
__global__ void multiply(packet<Real> *__restrict__ y, int64_t packets,
                         const Real *__restrict__ gain, unsigned length, uint64_t reciprocal,
                         double *total)
{
    constexpr int POINTS = packet<Real>::POINTS;
    const int64_t i = blockIdx.x * int64_t(THREADS) + threadIdx.x;
    if (i == 0)
        *total = 0;
    if (i >= packets)
        return;
    packet<Real> own = y[i];
    const uint64_t point = uint64_t(i) * POINTS;
    unsigned k = unsigned(point) - unsigned(__umul64hi(point, reciprocal)) * length;
#pragma unroll
    for (int p = 0; p < POINTS; p++, k++) {
        k -= k >= length ? length : 0;
        own.part[2 * p] *= gain[k];
        own.part[2 * p + 1] *= gain[k];
    }
    y[i] = own;
}

template <class Real>
__global__ void sum_squares(const packet<Real> *__restrict__ y, int64_t packets, double *total)
{
    double sum = 0;
#pragma unroll 4
    FOR_EACH (i, packets) {
        const packet<Real> own = y[i];
        Real squares = 0;
#pragma unroll
        for (int p = 0; p < 2 * packet<Real>::POINTS; p++)
            squares += own.part[p] * own.part[p];
        sum += squares;
    }
    add_to_total(sum, total);
}

template <class Real> struct rows : with_generator {
    static constexpr bool F64 = sizeof(Real) == sizeof(double);
    const int64_t packets = (mine.count + packet<Real>::POINTS - 1) / packet<Real>::POINTS;
    Real *y = array<Real>(2 * mine.count);
    rows_check *check;
    cufftHandle plan = 0;

    rows(share part, rows_check *how) : with_generator(part), check(how)
    {
        long long length = mine.length;
        size_t work = 0;
        CUDA(cudaMemsetAsync(y, 0, packets * sizeof(packet<Real>), stream));
        check_cufft(cufftCreate(&plan));
        check_cufft(cufftMakePlanMany64(plan, 1, &length, nullptr, 1, length, nullptr, 1, length,
                                        F64 ? CUFFT_Z2Z : CUFFT_C2C,
                                        std::max<long long>(mine.count / length, 1), &work));
        check_cufft(cufftSetStream(plan, stream));
    }

    ~rows() override
    {
        cufftDestroy(plan);
    }

    /* It frees `host`. */
    Real *uploaded(void *host, int64_t count)
    {
        Real *values = array<Real>(count);
        CUDA(cudaMemcpyAsync(values, host, count * sizeof(Real), cudaMemcpyHostToDevice, stream));
        CUDA(cudaStreamSynchronize(stream));
        free(host);
        return values;
    }

    void transform(Real *from, int direction)
    {
        if (mine.count == 0)
            return;
        if constexpr (F64)
            check_cufft(cufftExecZ2Z(plan, reinterpret_cast<double2 *>(from),
                                     reinterpret_cast<double2 *>(y), direction));
        else
            check_cufft(cufftExecC2C(plan, reinterpret_cast<float2 *>(from),
                                     reinterpret_cast<float2 *>(y), direction));
    }

    void filter_from(Real *from, const Real *gain)
    {
        auto *all = reinterpret_cast<packet<Real> *>(y);
        const unsigned needed = unsigned(std::max<int64_t>((packets + THREADS - 1) / THREADS, 1));
        transform(from, CUFFT_FORWARD);
        multiply<<<needed, THREADS, 0, stream>>>(all, packets, gain, unsigned(mine.length),
                                                 UINT64_MAX / mine.length, total);
        transform(y, CUFFT_INVERSE);
        sum_squares<<<std::min(needed, unsigned(blocks)), THREADS, 0, stream>>>(all, packets,
                                                                                total);
    }

    double answer() override
    {
        std::vector<Real> output(2 * mine.count);
        CUDA(cudaMemcpy(output.data(), y, output.size() * sizeof(Real), cudaMemcpyDeviceToHost));
        return check(mine, output.data(), baseline::answer());
    }
};

template <class Real> struct fft : rows<Real> {
    Real *x = this->uploaded(rows_input(this->mine), 2 * this->mine.count);

    explicit fft(share part) : rows<Real>(part, check_fft)
    {
    }

    void launch() override
    {
        this->transform(x, CUFFT_FORWARD);
    }
};

template <class Real> struct filter : rows<Real> {
    Real *x = this->uploaded(rows_input(this->mine), 2 * this->mine.count);
    Real *gain = this->uploaded(rows_filter(this->mine), this->mine.length);

    explicit filter(share part) : rows<Real>(part, check_filter)
    {
    }

    void launch() override
    {
        this->filter_from(x, gain);
        this->allreduce_total();
    }
};

template <class Real> struct spectral : rows<Real> {
    Real *gain = this->uploaded(rows_filter(this->mine), this->mine.length);

    explicit spectral(share part) : rows<Real>(part, check_spectral)
    {
    }

    void queue_calls()
    {
        if (this->mine.count > 0)
            this->fill_normal(this->y, 2 * this->mine.count);
        this->filter_from(this->y, gain);
    }

    void launch() override
    {
        queue_calls();
        this->allreduce_total();
    }
};

/* The graph keeps the offset that cuRAND had, so it is spared the work of drawing new noise. */
template <class Real> struct spectral_graph : spectral<Real> {
    cudaGraphExec_t replay = nullptr;

    explicit spectral_graph(share part) : spectral<Real>(part)
    {
        cudaGraph_t graph = nullptr;
        this->queue_calls(); /* cuRAND sets itself up in its first call */
        CUDA(cudaStreamSynchronize(this->stream));
        CUDA(cudaStreamBeginCapture(this->stream, cudaStreamCaptureModeRelaxed));
        this->queue_calls();
        CUDA(cudaStreamEndCapture(this->stream, &graph));
        CUDA(cudaGraphInstantiate(&replay, graph, 0));
        CUDA(cudaGraphDestroy(graph));
    }

    ~spectral_graph() override
    {
        cudaGraphExecDestroy(replay);
    }

    void launch() override
    {
        CUDA(cudaGraphLaunch(replay, this->stream));
        this->allreduce_total();
    }
};

} // namespace

#define MAKER_IN_BOTH_PRECISIONS(name)                                                             \
    step *gpu_##name(share mine)                                                                   \
    {                                                                                              \
        return mine.f64 ? static_cast<step *>(new name<double>(mine)) : new name<float>(mine);     \
    }

MAKER_IN_BOTH_PRECISIONS(fft)
MAKER_IN_BOTH_PRECISIONS(filter)
MAKER_IN_BOTH_PRECISIONS(spectral)
MAKER_IN_BOTH_PRECISIONS(spectral_graph)
