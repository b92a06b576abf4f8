/* Finding the elements of views, and telling the host about those that are not there. */
#ifndef TT_KERNELS_REACH_CUH
#define TT_KERNELS_REACH_CUH

#include "launch.h"

TT_COLD_FN tt_i64 tt_offset_in_axes(const tt_strided &view, tt_i64 element)
{
    tt_i64 offset = 0;
    for (int axis = view.axes - 1; axis > 0; axis--) {
        const tt_i64 rest = element / view.extent[axis];
        offset += (element - rest * view.extent[axis]) * view.stride[axis];
        element = rest;
    }
    return offset + element * view.stride[0];
}

TT_FN char *tt_find(const tt_strided &view, tt_i64 element)
{
    element += view.first;
    return view.data +
           (view.axes == 1 ? element * view.stride[0] : tt_offset_in_axes(view, element));
}

TT_COLD_FN void tt_tell_host(volatile tt_fault *fault, int kind, tt_u64 site, tt_i64 index,
                             tt_i64 length)
{
    if (fault->site || atomicExch((tt_u32 *)&fault->writing, 1))
        return;
    if (!fault->site) {
        fault->kind = kind;
        fault->index = index;
        fault->length = length;
        __threadfence_system();
        fault->site = site;
        __threadfence_system();
    }
    fault->writing = 0;
}

/* A live count, or 0 if it is out of range. */
TT_FN tt_i64 tt_live_count(const tt_i64 *live, tt_i64 capacity, tt_fault *fault, tt_u64 site)
{
    const tt_i64 count = *live;
    if ((tt_u64)count <= (tt_u64)capacity)
        return count;
    if (blockIdx.x == 0 && threadIdx.x == 0)
        tt_tell_host(fault, TT_FAULT_LIVE, site, count, capacity);
    return 0;
}

#endif
