/* FFTs of grids with cuFFT: NPB FT on one GPU, and the round trip of fft3d on slabs, with NCCL. */
#include "baseline/fft3d.h"
#include "baseline/gpu.cuh"
#include "baseline/npb_ft.h"
#include "measure.h"

#include <cufftXt.h>

namespace
{

/* An unset plan does nothing, as a rank with an empty slab needs. */
struct plan {
    cufftHandle handle = 0;
    bool made = false;

    /* The transforms lie one after another, or if `interleaved`, side by side. */
    void make(cudaStream_t stream, cufftType type, std::vector<long long> n, long long batch,
              bool interleaved = false)
    {
        long long *embed = interleaved ? n.data() : nullptr, stride = interleaved ? batch : 1;
        size_t work = 0;
        if (batch == 0)
            return;
        check_cufft(cufftCreate(&handle));
        made = true;
        check_cufft(cufftMakePlanMany64(handle, int(n.size()), n.data(), embed, stride, 1, embed,
                                        stride, 1, type, batch, &work));
        check_cufft(cufftSetStream(handle, stream));
    }

    void run(void *in, void *out, int direction) const
    {
        if (made)
            check_cufft(cufftXtExec(handle, in, out, direction));
    }

    ~plan()
    {
        if (made)
            cufftDestroy(handle);
    }
};

/* In these two, a block takes the row at y = blockIdx.x % ny and z = blockIdx.x / ny. */
__global__ void start_values(double2 *__restrict__ u, const uint64_t *__restrict__ leaps, int nx,
                             int ny)
{
    constexpr uint64_t A = 1220703125, MASK = (uint64_t(1) << 46) - 1;
    const uint64_t row =
        314159265 * A * leaps[nx + blockIdx.x % ny] * leaps[nx + ny + blockIdx.x / ny];
    for (int x = threadIdx.x; x < nx; x += THREADS) {
        const uint64_t re = row * leaps[x];
        u[int64_t(blockIdx.x) * nx + x] = {double(re & MASK) * 0x1p-46,
                                           double(re * A & MASK) * 0x1p-46};
    }
}

__device__ double wavenumber_squared(int i, int n)
{
    const double k = min(i, n - i);
    return k * k;
}

__global__ void evolve(const double2 *__restrict__ spectrum, double2 *__restrict__ u, int nx,
                       int ny, int nz, double rate, double scale)
{
    const double row =
        wavenumber_squared(blockIdx.x % ny, ny) + wavenumber_squared(blockIdx.x / ny, nz);
#pragma unroll 2
    for (int x = threadIdx.x; x < nx; x += THREADS) {
        const double2 value = spectrum[int64_t(blockIdx.x) * nx + x];
        const double factor = scale * exp(rate * (row + wavenumber_squared(x, nx)));
        u[int64_t(blockIdx.x) * nx + x] = {value.x * factor, value.y * factor};
    }
}

__global__ void add_checksum(const double2 *u, int nx, int ny, int nz, double2 *checksum)
{
    const int q = 1 + blockIdx.x * THREADS + threadIdx.x;
    const double2 value = u[(int64_t(5 * q % nz) * ny + 3 * q % ny) * nx + q % nx];
    add_to_total(value.x, &checksum->x);
    __syncthreads();
    add_to_total(value.y, &checksum->y);
}

struct npb_ft : baseline {
    const int nx, ny, nz;
    int64_t iterations;
    double2 *spectrum = array<double2>(int64_t(nx) * ny * nz),
            *u = array<double2>(int64_t(nx) * ny * nz), *checksums = array<double2>(iterations);
    uint64_t *leaps = array<uint64_t>(nx + ny + nz);
    plan fft;

    explicit npb_ft(const ft_class &p)
        : baseline(share()), nx(int(p.nx)), ny(int(p.ny)), nz(int(p.nz)), iterations(p.iterations)
    {
        std::vector<uint64_t> factors;
        uint64_t points_apart = 1;
        for (const int length : {nx, ny, nz}) {
            for (int i = 0; i < length; i++)
                factors.push_back(ft_leap(2 * points_apart * i));
            points_apart *= length;
        }
        CUDA(cudaMemcpy(leaps, factors.data(), factors.size() * sizeof *leaps,
                        cudaMemcpyHostToDevice));
        fft.make(stream, CUFFT_Z2Z, {nz, ny, nx}, 1);
    }

    void launch() override
    {
        CUDA(cudaMemsetAsync(checksums, 0, iterations * sizeof *checksums, stream));
        start_values<<<ny * nz, THREADS, 0, stream>>>(spectrum, leaps, nx, ny);
        fft.run(spectrum, spectrum, CUFFT_FORWARD);
        for (int64_t t = 1; t <= iterations; t++) {
            evolve<<<ny * nz, THREADS, 0, stream>>>(spectrum, u, nx, ny, nz,
                                                    -4e-6 * M_PI * M_PI * t, 1.0 / nx / ny / nz);
            fft.run(u, u, CUFFT_INVERSE);
            add_checksum<<<FT_POINTS / THREADS, THREADS, 0, stream>>>(u, nx, ny, nz,
                                                                      checksums + t - 1);
        }
        CUDA(cudaGetLastError());
    }
};

template <class T> __global__ void fill_pattern(T *space, int parts, int64_t first, int64_t count)
{
    FOR_EACH (i, count * parts)
        space[i] = i % parts ? 0 : bench_pattern(first + i / parts, FFT3D_PERIOD);
}

template <class T>
__global__ void multiply_by_pattern(const T *space, int parts, int64_t first, int64_t count,
                                    double *total)
{
    double sum = 0;
    FOR_EACH (i, count)
        sum += space[i * parts] * bench_pattern(first + i, FFT3D_PERIOD);
    add_to_total(sum, total);
}

/* One rank makes one whole transform. Several transform their planes, exchange, and do axis 0. */
template <class T, bool REAL> struct round_trip : baseline {
    struct mode {
        T re, im;
    };
    static constexpr int PARTS = REAL ? 1 : 2;
    const fft3d_grid grid = fft3d_grid_of(mine, REAL);
    const int64_t *n = grid.modes, row = n[2], plane = grid.points / n[0];
    const int64_t planes = count(0, mine.rank), rows = count(1, mine.rank),
                  first_point = first(0, mine.rank) * plane, points = planes * plane,
                  sent = mine.ranks > 1 ? planes *n[1] * row : 0;
    T *space = array<T>(points * PARTS);
    mode *spectrum = array<mode>(n[0] * rows * row), *slab = array<mode>(sent),
         *packed = array<mode>(sent);
    ncclComm_t comm = mine.ranks > 1 ? nccl_world() : nullptr;
    plan forward, inverse, columns;

    int64_t first(int axis, int rank) const
    {
        return n[axis] * rank / mine.ranks;
    }

    int64_t count(int axis, int rank) const
    {
        return first(axis, rank + 1) - first(axis, rank);
    }

    explicit round_trip(share part) : baseline(part)
    {
        const std::vector<long long> lengths(grid.n + (comm ? 1 : 0), grid.n + grid.axes);
        const cufftType complex = mine.single ? CUFFT_C2C : CUFFT_Z2Z,
                        from_real = mine.single ? CUFFT_R2C : CUFFT_D2Z,
                        to_real = mine.single ? CUFFT_C2R : CUFFT_Z2D;
        forward.make(stream, REAL ? from_real : complex, lengths, comm ? planes : 1);
        inverse.make(stream, REAL ? to_real : complex, lengths, comm ? planes : 1);
        columns.make(stream, complex, {n[0]}, comm ? rows * row : 0, true);
        fill();
    }

    void fill()
    {
        fill_pattern<<<blocks, THREADS, 0, stream>>>(space, PARTS, first_point, points);
    }

    ~round_trip() override
    {
        if (comm)
            ncclCommDestroy(comm);
    }

    /* The rank's own block goes straight between its slab and its spectrum. */
    mode *block_of(int peer) const
    {
        return peer == mine.rank ? spectrum + first(0, peer) * rows * row
                                 : packed + planes * first(1, peer) * row;
    }

    void move_blocks(bool packing)
    {
        for (int peer = 0; peer < mine.ranks; peer++) {
            const size_t width = count(1, peer) * row * sizeof *slab,
                         pitch = n[1] * row * sizeof *slab;
            mode *part = slab + first(1, peer) * row, *block = block_of(peer);
            if (width && planes)
                CUDA(cudaMemcpy2DAsync(packing ? block : part, packing ? width : pitch,
                                       packing ? part : block, packing ? pitch : width, width,
                                       planes, cudaMemcpyDeviceToDevice, stream));
        }
    }

    void exchange(bool outward)
    {
        NCCL(ncclGroupStart());
        for (int peer = 0; peer < mine.ranks; peer++) {
            mode *const at[] = {spectrum + first(0, peer) * rows * row, block_of(peer)};
            const size_t bytes[] = {count(0, peer) * rows * row * sizeof(mode),
                                    planes * count(1, peer) * row * sizeof(mode)};
            if (peer == mine.rank)
                continue;
            NCCL(ncclSend(at[outward], bytes[outward], ncclChar, peer, comm, stream));
            NCCL(ncclRecv(at[!outward], bytes[!outward], ncclChar, peer, comm, stream));
        }
        NCCL(ncclGroupEnd());
    }

    void to_columns()
    {
        move_blocks(true);
        exchange(true);
    }

    void to_slabs()
    {
        exchange(false);
        move_blocks(false);
    }

    void launch() override
    {
        forward.run(space, comm ? slab : spectrum, CUFFT_FORWARD);
        if (comm) {
            to_columns();
            columns.run(spectrum, spectrum, CUFFT_FORWARD);
            if (mine.natural) {
                to_slabs();
                to_columns();
            }
            columns.run(spectrum, spectrum, CUFFT_INVERSE);
            to_slabs();
        }
        inverse.run(comm ? slab : spectrum, space, CUFFT_INVERSE);
    }

    double answer() override
    {
        fill();
        launch();
        CUDA(cudaMemsetAsync(total, 0, sizeof *total, stream));
        multiply_by_pattern<<<blocks, THREADS, 0, stream>>>(space, PARTS, first_point, points,
                                                            total);
        return over_ranks(baseline::answer(), MPI_SUM) / double(grid.points);
    }
};

template <bool REAL> step *make_round_trip(share mine)
{
    if (mine.single)
        return new round_trip<float, REAL>(mine);
    return new round_trip<double, REAL>(mine);
}

} // namespace

step *gpu_fft3d(share mine)
{
    return make_round_trip<false>(mine);
}

step *gpu_fft3d_real(share mine)
{
    return make_round_trip<true>(mine);
}

/* Like Tutti's side, it runs the start and one iteration before the clock. */
double gpu_npb_ft(const ft_class *problem, double (*sums)[2])
{
    npb_ft solver(*problem);
    solver.iterations = 1;
    solver.launch();
    solver.wait(&solver);
    solver.iterations = problem->iterations;
    const double began = now();
    solver.launch();
    CUDA(cudaMemcpy(sums, solver.checksums, problem->iterations * sizeof *sums,
                    cudaMemcpyDeviceToHost));
    return now() - began;
}
