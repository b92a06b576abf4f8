/* One cuFFT plan for the whole batch. */
#include "baseline/gpu.cuh"

#include <cufftXt.h>

namespace
{

struct transform : worker<> {
    cufftHandle plan = 0;

    explicit transform(const task &given) : worker(given)
    {
        const bool single = t.type == F32 || t.type == C64,
                   plain = t.stride == 1 && t.last_axis == t.axes - 1;
        const cufftType type = t.type >= C64        ? (single ? CUFFT_C2C : CUFFT_Z2Z)
                               : t.kind == TASK_FFT ? (single ? CUFFT_R2C : CUFFT_D2Z)
                                                    : (single ? CUFFT_C2R : CUFFT_Z2D);
        transform_layout l = layout_of_transform(&t);
        size_t work = 0;
        check_cufft(cufftCreate(&plan));
        check_cufft(cufftMakePlanMany64(plan, l.rank, l.n, plain ? nullptr : l.embed[0],
                                        l.stride[0], l.distance[0], plain ? nullptr : l.embed[1],
                                        l.stride[1], l.distance[1], type, l.batch, &work));
        check_cufft(cufftSetStream(plan, on));
    }

    ~transform() override
    {
        cufftDestroy(plan);
    }

    void one(const operands &at) override
    {
        check_cufft(
            cufftXtExec(plan, at.x, at.z, t.kind == TASK_FFT ? CUFFT_FORWARD : CUFFT_INVERSE));
    }
};

} // namespace

step *gpu_transform(const task *t)
{
    return new transform(*t);
}
