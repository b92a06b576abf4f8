#include "core/types.h"

#include "kernels/elements.h"

#include <assert.h>

const tt_type_info tt_types[TUTTI_TYPE_COUNT] = {
#define TT_TYPE(id, name, family, wide, value)                                                     \
    [TUTTI_##id] = {#name, sizeof(tt_##name), _Alignof(tt_##name), TT_##family##_FAMILY,           \
                    TUTTI_##value},
#include "kernels/types.def"
#undef TT_TYPE
};

#define TT_TYPE(id, name, family, wide, value)                                                     \
    static_assert((int)TT_ID_##id == (int)TUTTI_##id, "types.def must follow tutti_type");
#include "kernels/types.def"
#undef TT_TYPE

static const struct {
    const char *name;
    unsigned families;
} reductions[TUTTI_REDUCE_COUNT] = {
#define TT_REDUCTION(id, name, families) [TUTTI_REDUCE_##id] = {name, families},
#include "kernels/reductions.def"
#undef TT_REDUCTION
};

tutti_type tt_part_type(tutti_type type, int part)
{
    if (tt_parts_of(type) == 1)
        return type;
    if (part == 1 && tt_type_in(type, TT_LOCATED_FAMILY))
        return tt_size_of(type) == sizeof(tutti_i32_loc) ? TUTTI_I32 : TUTTI_I64;
    return tt_types[type].value;
}

bool tt_reduction_takes(tutti_reduce_kind kind, tutti_type type)
{
    return (unsigned)kind < TUTTI_REDUCE_COUNT && tt_type_valid(type) &&
           tt_type_in(type, reductions[kind].families);
}

size_t tutti_type_size(tutti_type type)
{
    return tt_type_valid(type) ? (size_t)tt_size_of(type) : 0;
}

const char *tutti_type_name(tutti_type type)
{
    return tt_type_valid(type) ? tt_types[type].name : "an unknown type";
}

const char *tutti_reduction_name(tutti_reduce_kind kind)
{
    return (unsigned)kind < TUTTI_REDUCE_COUNT ? reductions[kind].name : "an unknown reduction";
}

int tutti_reduction_takes(tutti_reduce_kind kind, tutti_type type)
{
    return tt_reduction_takes(kind, type);
}
