/* Groups of elements that move in as few instructions as their alignment allows. */
#ifndef TT_KERNELS_PACK_CUH
#define TT_KERNELS_PACK_CUH

#include "launch.h"

template <int BYTES> struct tt_unit;
template <> struct tt_unit<1> {
    typedef tt_u8 type;
};
template <> struct tt_unit<2> {
    typedef tt_u16 type;
};
template <> struct tt_unit<4> {
    typedef tt_u32 type;
};
template <> struct tt_unit<8> {
    typedef uint2 type;
};
template <> struct tt_unit<16> {
    typedef uint4 type;
};

/* Reads `LANES` elements that lie side by side at an address that is a multiple of `UNIT`. */
template <int UNIT, class T, int LANES>
TT_FN void tt_read(T (&elements)[LANES], const void *address)
{
    typename tt_unit<UNIT>::type units[sizeof elements / UNIT];
    TT_UNROLL
    for (unsigned k = 0; k < sizeof elements / UNIT; k++)
        units[k] = ((const typename tt_unit<UNIT>::type *)address)[k];
    memcpy(elements, units, sizeof elements);
}

template <int UNIT, class T, int LANES>
TT_FN void tt_write(void *address, const T (&elements)[LANES])
{
    typename tt_unit<UNIT>::type units[sizeof elements / UNIT];
    memcpy(units, elements, sizeof elements);
    TT_UNROLL
    for (unsigned k = 0; k < sizeof elements / UNIT; k++)
        ((typename tt_unit<UNIT>::type *)address)[k] = units[k];
}

/* The same for elements that lie `stride` bytes apart. */
template <int UNIT, class T, int LANES>
TT_FN void tt_gather(T (&elements)[LANES], const char *address, tt_i64 stride)
{
    TT_UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        T one[1];
        tt_read<UNIT>(one, address + lane * stride);
        elements[lane] = one[0];
    }
}

template <int UNIT, class T> TT_FN void tt_write_one(void *address, T element)
{
    const T one[1] = {element};
    tt_write<UNIT>(address, one);
}

template <int UNIT, class T, int LANES>
TT_FN void tt_scatter(char *address, tt_i64 stride, const T (&elements)[LANES])
{
    TT_UNROLL
    for (int lane = 0; lane < LANES; lane++)
        tt_write_one<UNIT>(address + lane * stride, elements[lane]);
}

/* Each thread of a warp has 16 bytes of this. */
TT_FN uint4 *tt_warp_tray()
{
    __shared__ uint4 trays[TT_THREADS];
    return trays + threadIdx.x / 32 * 32;
}

/* The threads of a warp each hold 16 bytes of a run, in turn. Each gets every 32nd element. */
template <int BYTES> TT_FN void tt_deal(void *held)
{
    typedef typename tt_unit<BYTES>::type unit;
    if (BYTES == 16)
        return;
    uint4 pack;
    unit dealt[16 / BYTES];
    memcpy(&pack, held, 16);
    __syncwarp();
    tt_warp_tray()[threadIdx.x % 32] = pack;
    __syncwarp();
    TT_UNROLL
    for (int k = 0; k < 16 / BYTES; k++)
        dealt[k] = ((const unit *)tt_warp_tray())[32 * k + threadIdx.x % 32];
    memcpy(held, dealt, 16);
}

/* Bytes AT to AT + BYTES - 1 of the chunk of a struct that starts at `base`. */
template <int AT, int BYTES> TT_FN void tt_chunk_read(tt_u32 (&chunk)[4], const char *base)
{
    __builtin_assume(__isGlobal(base));
    const auto unit = *(const typename tt_unit<BYTES>::type *)(base + AT);
    memcpy((char *)chunk + AT, &unit, BYTES);
}

template <int AT, int BYTES> TT_FN void tt_chunk_write(const tt_u32 (&chunk)[4], char *base)
{
    typename tt_unit<BYTES>::type unit;
    memcpy(&unit, (const char *)chunk + AT, BYTES);
    __stwb((typename tt_unit<BYTES>::type *)(base + AT), unit); /* a plain store may get split */
}

/* Waits for the kernel ahead, if this one was launched early, and lets the next be launched so.
 * That hides the gap between small kernels. */
TT_FN void tt_take_turn()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;\ngriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

/* True in one block only: the last to get here, which then sees all that the others wrote. The
 * count of arrivals is 0 again afterwards. */
TT_FN bool tt_is_last_block(tt_u32 *arrivals)
{
    const tt_u32 last = gridDim.x - 1;
    bool is_last = true;
    __syncthreads();
    if (last == 0)
        return true;
    if (threadIdx.x == 0) {
        __threadfence();
        is_last = atomicInc(arrivals, last) == last;
        __threadfence();
    }
    return __syncthreads_and(is_last);
}

#endif
