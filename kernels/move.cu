/* Copies: of lists of dense runs, behind a gate, and between strided views. */
#include "gate.cuh"
#include "reach.cuh"
#include "transpose.cuh"

template <int UNIT> TT_FN void tt_move_in(const tt_move &move, tt_i64 thread, tt_i64 threads)
{
    typedef typename tt_unit<UNIT>::type unit;
    enum { DEPTH = TT_COPY_DEPTH };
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

TT_FN void tt_move_one(tt_move move, tt_i64 thread, tt_i64 threads)
{
    /* A run's two ends may be misaligned alike. */
    const tt_i64 head = move.rows > 1 ? 0 : min(move.bytes, (tt_i64)(-(tt_u64)move.to % 16));
    if (thread < head)
        ((char *)move.to)[thread] = ((const char *)move.from)[thread];
    move.to = (char *)move.to + head;
    move.from = (const char *)move.from + head;
    move.bytes -= head;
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

template <int UNIT>
TT_FN void tt_copy_places(const tt_copy_view_arguments &copy, const char *const *from,
                          char *const *to)
{
    typedef typename tt_unit<UNIT>::type unit;
    _Pragma("unroll 1") for (int word = 0; word < copy.units; word++)
    {
        unit held[TT_COPY_DEPTH];
        TT_UNROLL
        for (int k = 0; k < TT_COPY_DEPTH; k++)
            if (to[k])
                held[k] = ((const unit *)from[k])[word];
        TT_UNROLL
        for (int k = 0; k < TT_COPY_DEPTH; k++)
            if (to[k])
                ((unit *)to[k])[word] = held[k];
    }
}

extern "C" __global__ void __launch_bounds__(TT_THREADS)
    tutti_copy_view(const __grid_constant__ tt_copy_view_arguments copy)
{
    const char *from[TT_COPY_DEPTH];
    char *to[TT_COPY_DEPTH];
    TT_UNROLL
    for (int k = 0; k < TT_COPY_DEPTH; k++) {
        const tt_i64 i = ((tt_i64)blockIdx.x * TT_COPY_DEPTH + k) * TT_THREADS + threadIdx.x;
        from[k] = tt_find(copy.from, i);
        to[k] = i < copy.count ? tt_find(copy.to, i) : nullptr;
    }
    tt_take_turn();
    switch (copy.unit) {
    case 16: tt_copy_places<16>(copy, from, to); break;
    case 8: tt_copy_places<8>(copy, from, to); break;
    case 4: tt_copy_places<4>(copy, from, to); break;
    case 2: tt_copy_places<2>(copy, from, to); break;
    default: tt_copy_places<1>(copy, from, to); break;
    }
}
