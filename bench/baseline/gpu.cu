/* Whole steps: cuRAND, NCCL and hand-fused kernels. */
#include "baseline/gpu.cuh"

#include <numeric>

namespace
{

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

__global__ void twice_and_one(const float4 *__restrict__ x, float4 *__restrict__ y, int64_t fours)
{
    FOR_EACH (i, fours)
        y[i] = {2 * x[i].x + 1, 2 * x[i].y + 1, 2 * x[i].z + 1, 2 * x[i].w + 1};
}

/* One stream. */
struct overlap : baseline {
    std::vector<float> host = std::vector<float>(mine.size + mine.beside, 1);
    float *send = array<float>(mine.size), *recv = array<float>(mine.size);
    float *x = array<float>(mine.beside), *y = array<float>(mine.beside);
    ncclComm_t comm = nccl_world();

    explicit overlap(share part) : baseline(part)
    {
        CUDA(cudaMemcpy(send, host.data(), mine.size * sizeof(float), cudaMemcpyHostToDevice));
        CUDA(cudaMemcpy(x, host.data(), mine.beside * sizeof(float), cudaMemcpyHostToDevice));
    }

    ~overlap() override
    {
        ncclCommDestroy(comm);
    }

    void launch() override
    {
        const int64_t fours = (mine.beside + 3) / 4;
        NCCL(ncclAllReduce(send, recv, mine.size, ncclFloat, ncclSum, comm, stream));
        twice_and_one<<<(fours + THREADS - 1) / THREADS, THREADS, 0, stream>>>(
            reinterpret_cast<float4 *>(x), reinterpret_cast<float4 *>(y), fours);
    }

    double answer() override
    {
        CUDA(cudaMemcpy(host.data(), recv, mine.size * sizeof(float), cudaMemcpyDeviceToHost));
        CUDA(cudaMemcpy(&host[mine.size], y, mine.beside * sizeof(float), cudaMemcpyDeviceToHost));
        return overlap_result(host.data(), mine);
    }
};

} // namespace

MAKER(monte_carlo)
MAKER(plain_sum)
MAKER(bucket)
MAKER(overlap)
