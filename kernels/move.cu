/* Copies: of lists of dense runs, behind a gate, and between strided views. */
#include "gate.cuh"
#include "reach.cuh"

template <int UNIT> TT_FN void tt_move_in(const tt_move &move, tt_i64 thread, tt_i64 threads)
{
    typedef typename tt_unit<UNIT>::type unit;
    enum { DEPTH = 4 }; /* loads in flight */
    const tt_i64 units = move.bytes / UNIT;
    if (move.rows > 1) {
        for (tt_i64 i = thread; i < units * move.rows; i += threads)
            ((unit *)((char *)move.to + i / units * move.to_pitch))[i % units] =
                ((const unit *)((const char *)move.from + i / units * move.from_pitch))[i % units];
        return;
    }
    for (tt_i64 first = thread; first < units; first += DEPTH * threads) {
        unit held[DEPTH];
        TT_UNROLL
        for (int k = 0; k < DEPTH; k++)
            if (first + k * threads < units)
                held[k] = ((const unit *)move.from)[first + k * threads];
        TT_UNROLL
        for (int k = 0; k < DEPTH; k++)
            if (first + k * threads < units)
                ((unit *)move.to)[first + k * threads] = held[k];
    }
    if (units * UNIT + thread < move.bytes)
        ((char *)move.to)[units * UNIT + thread] = ((const char *)move.from)[units * UNIT + thread];
}

TT_FN void tt_move_one(const tt_move &move, tt_i64 thread, tt_i64 threads)
{
    const tt_u64 offsets = (tt_u64)move.to | (tt_u64)move.from |
                           (move.rows > 1 ? move.bytes | move.to_pitch | move.from_pitch : 0);
    if (offsets % 16 == 0)
        tt_move_in<16>(move, thread, threads);
    else if (offsets % 8 == 0)
        tt_move_in<8>(move, thread, threads);
    else if (offsets % 4 == 0)
        tt_move_in<4>(move, thread, threads);
    else if (offsets % 2 == 0)
        tt_move_in<2>(move, thread, threads);
    else
        tt_move_in<1>(move, thread, threads);
}

template <class Arguments> TT_FN void tt_move_all(const Arguments &arguments)
{
    if (tt_gate_enter(arguments.gate))
        tt_for_rows(arguments.rows, [&](unsigned row, tt_i64 thread, tt_i64 threads) {
            tt_move_one(arguments.moves[row], thread, threads);
        });
    tt_gate_leave(arguments.gate, arguments.arrivals);
}

extern "C" __global__ void __launch_bounds__(TT_THREADS)
    tutti_move_few(const __grid_constant__ tt_few_moves arguments)
{
    tt_move_all(arguments);
}

extern "C" __global__ void __launch_bounds__(TT_THREADS)
    tutti_move_many(const __grid_constant__ tt_many_moves arguments)
{
    tt_move_all(arguments);
}

extern "C" __global__ void tutti_gate(const __grid_constant__ tt_gate gate)
{
    tt_gate_enter(gate);
    tt_gate_leave(gate, 0);
}

template <int UNIT> TT_FN void tt_copy_view_in(const tt_copy_view_arguments &copy)
{
    typedef typename tt_unit<UNIT>::type unit;
    for (tt_i64 i = (tt_i64)blockIdx.x * TT_THREADS + threadIdx.x; i < copy.count;
         i += (tt_i64)gridDim.x * TT_THREADS) {
        const unit *from = (const unit *)tt_find(copy.from, i);
        unit *to = (unit *)tt_find(copy.to, i);
        for (int k = 0; k < copy.units; k++)
            to[k] = from[k];
    }
}

extern "C" __global__ void __launch_bounds__(TT_THREADS)
    tutti_copy_view(const __grid_constant__ tt_copy_view_arguments copy)
{
    switch (copy.unit) {
    case 16: tt_copy_view_in<16>(copy); break;
    case 8: tt_copy_view_in<8>(copy); break;
    case 4: tt_copy_view_in<4>(copy); break;
    case 2: tt_copy_view_in<2>(copy); break;
    default: tt_copy_view_in<1>(copy); break;
    }
}
