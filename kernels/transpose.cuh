/* A copy between views that are dense along different axes. A block reads a tile along one axis and
 * writes it along the other. */
#ifndef TT_KERNELS_TRANSPOSE_CUH
#define TT_KERNELS_TRANSPOSE_CUH

#include "pack.cuh"

/* The elements that a thread takes, when threads go along a side of 2^`bits` and then down. */
struct tt_walk {
    unsigned along, down, stride;

    __device__ tt_walk(int bits)
        : along(threadIdx.x & ((1 << bits) - 1)), down(threadIdx.x >> bits),
          stride(TT_THREADS >> bits)
    {
    }
};

/* Where a block's tile starts, and how much of each of the two axes is `left` from there. */
struct tt_tile {
    const char *from;
    char *to;
    unsigned left[2];
};

TT_FN tt_tile tt_find_tile(const tt_transpose_arguments &copy)
{
    tt_tile tile = {copy.from, copy.to};
    unsigned rest = blockIdx.x;
    TT_UNROLL
    for (int axis = 0; axis < 4; axis++) {
        const tt_i64 first = (tt_i64)(rest % copy.tiles[axis]) << (axis < 2 ? copy.bits[axis] : 0);
        rest /= copy.tiles[axis];
        tile.from += first * copy.from_stride[axis];
        tile.to += first * copy.to_stride[axis];
        if (axis < 2)
            tile.left[axis] = (unsigned)min(copy.extent[axis] - first, (tt_i64)TT_THREADS);
    }
    return tile;
}

template <int BYTES>
TT_FN void tt_turn_tile(const tt_transpose_arguments &copy, tt_tile tile, void *room)
{
    typedef typename tt_unit<BYTES>::type element;
    enum { EACH = (1 << TT_TRANSPOSE_TILE_BITS(BYTES)) / TT_THREADS };
    const unsigned pitch = (1 << copy.bits[0]) + (BYTES < 4 ? 4 / BYTES : 1); /* to the next bank */
    const tt_walk in(copy.bits[0]), out(copy.bits[1]);
    const char *from = tile.from + in.along * copy.from_stride[0] + in.down * copy.from_stride[1];
    char *to = tile.to + out.along * copy.to_stride[1] + out.down * copy.to_stride[0];
    const unsigned rows = in.along < tile.left[0] ? tile.left[1] : 0,
                   columns = out.along < tile.left[1] ? tile.left[0] : 0;

    element held[EACH] = {};
    TT_UNROLL
    for (int k = 0; k < EACH; k++, from += in.stride * copy.from_stride[1])
        if (in.down + k * in.stride < rows)
            held[k] = *(const element *)from;
    TT_UNROLL
    for (int k = 0; k < EACH; k++)
        ((element *)room)[(in.down + k * in.stride) * pitch + in.along] = held[k];
    __syncthreads();
    TT_UNROLL
    for (int k = 0; k < EACH; k++, to += out.stride * copy.to_stride[0])
        if (out.down + k * out.stride < columns)
            *(element *)to = ((element *)room)[out.along * pitch + out.down + k * out.stride];
}

extern "C" __global__ void __launch_bounds__(TT_THREADS)
    tutti_transpose(const __grid_constant__ tt_transpose_arguments copy)
{
    __shared__ uint4 room[(1 << TT_TRANSPOSE_TILE_BITS(16)) + TT_THREADS];
    const tt_tile tile = tt_find_tile(copy);
    tt_take_turn();
    switch (copy.unit) {
    case 16: tt_turn_tile<16>(copy, tile, room); break;
    case 8: tt_turn_tile<8>(copy, tile, room); break;
    case 4: tt_turn_tile<4>(copy, tile, room); break;
    case 2: tt_turn_tile<2>(copy, tile, room); break;
    default: tt_turn_tile<1>(copy, tile, room); break;
    }
}

#endif
