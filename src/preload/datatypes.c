#include "preload/datatypes.h"

#include "preload/process.h"

#include <limits.h>
#include <pthread.h>
#include <string.h>

/* The predefined types, in a hash table that is never more than half full. Free slots have size 0.
 */
enum { SLOT_BITS = 7, SLOTS = 1 << SLOT_BITS };
static tm_datatype predefined[SLOTS];

/* A derived type's attribute points to one of these, once it has been examined. */
static bool verdicts[2] = {false, true};
static int density_key = MPI_KEYVAL_INVALID;

static tm_datatype *slot_for(MPI_Datatype handle)
{
    size_t slot = (uint64_t)(uintptr_t)handle * 0x9e3779b97f4a7c15U >> (64 - SLOT_BITS);
    while (predefined[slot].size && predefined[slot].handle != handle)
        slot = (slot + 1) % SLOTS;
    return &predefined[slot];
}

/* Leaves `dense` true if the bytes would fill the extent; they may still be out of order. */
static bool measure(MPI_Datatype handle, tm_datatype *type)
{
    MPI_Count size = 0, bound = 0, extent = 0, low = 0, span = 0;
    if (handle == MPI_DATATYPE_NULL || !handle || PMPI_Type_size_x(handle, &size) != MPI_SUCCESS ||
        PMPI_Type_get_extent_x(handle, &bound, &extent) != MPI_SUCCESS ||
        PMPI_Type_get_true_extent_x(handle, &low, &span) != MPI_SUCCESS)
        return false;
    *type = (tm_datatype){
        handle, size, extent, low, low + span, size == span && size == extent, TM_OPAQUE, TUTTI_U8};
    return true;
}

/* `widest` is the 8-byte type of the family. MPI's build decides how wide the others are. */
static void enter(MPI_Datatype handle, tm_family family, tutti_type widest)
{
    tm_datatype type;
    if (!measure(handle, &type) || type.size == 0)
        return;
    const int step = family == TM_INTEGER || family == TM_BOOL || family == TM_BYTE ? 2 : 1;
    const int narrowest = step == 2           ? TUTTI_I8
                          : family == TM_REAL ? TUTTI_F32
                          : family == TM_PAIR ? (int)widest
                                              : TUTTI_C64;
    for (int element = (int)widest; family != TM_OPAQUE && element >= narrowest; element -= step)
        if ((int64_t)tutti_type_size((tutti_type)element) == type.extent) {
            type.family = family;
            type.element = (tutti_type)element;
        }
    *slot_for(handle) = type;
}

#define ENTER(family, widest, ...)                                                                 \
    do {                                                                                           \
        const MPI_Datatype handles[] = {__VA_ARGS__};                                              \
        for (size_t k = 0; k < sizeof handles / sizeof(MPI_Datatype); k++)                         \
            enter(handles[k], family, widest);                                                     \
    } while (0)

int tm_datatypes_start(void)
{
    ENTER(TM_OPAQUE, TUTTI_U8, MPI_CHAR, MPI_PACKED);
    ENTER(TM_BYTE, TUTTI_U64, MPI_BYTE);
    ENTER(TM_BOOL, TUTTI_U64, MPI_C_BOOL, MPI_CXX_BOOL);
    ENTER(TM_INTEGER, TUTTI_I64, MPI_SIGNED_CHAR, MPI_SHORT, MPI_INT, MPI_LONG, MPI_LONG_LONG,
          MPI_INT8_T, MPI_INT16_T, MPI_INT32_T, MPI_INT64_T, MPI_AINT, MPI_OFFSET, MPI_COUNT,
          MPI_INTEGER);
    ENTER(TM_INTEGER, TUTTI_U64, MPI_UNSIGNED_CHAR, MPI_UNSIGNED_SHORT, MPI_UNSIGNED,
          MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T,
          MPI_UINT64_T);
    ENTER(TM_REAL, TUTTI_F64, MPI_FLOAT, MPI_DOUBLE, MPI_REAL, MPI_DOUBLE_PRECISION);
    ENTER(TM_COMPLEX, TUTTI_C128, MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX,
          MPI_CXX_DOUBLE_COMPLEX, MPI_COMPLEX, MPI_DOUBLE_COMPLEX);
#if defined(MPI_INTEGER4) && defined(MPI_INTEGER8) && defined(MPI_REAL4) && defined(MPI_REAL8)
    ENTER(TM_INTEGER, TUTTI_I64, MPI_INTEGER4, MPI_INTEGER8);
    ENTER(TM_REAL, TUTTI_F64, MPI_REAL4, MPI_REAL8);
#endif
    ENTER(TM_PAIR, TUTTI_I32_LOC, MPI_2INT);
    ENTER(TM_PAIR, TUTTI_F32_LOC, MPI_FLOAT_INT);
    ENTER(TM_PAIR, TUTTI_I64_LOC, MPI_LONG_INT);
    ENTER(TM_PAIR, TUTTI_F64_LOC, MPI_DOUBLE_INT);
    return PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &density_key,
                                   NULL);
}

void tm_datatypes_end(void)
{
    (void)PMPI_Type_free_keyval(&density_key);
}

/* How a type was made. MPI 4 has a second form of each query, for types made with large counts. */
typedef struct {
    int combiner;
    MPI_Count integers, addresses, large_counts, types;
} envelope;

static envelope envelope_of(MPI_Datatype handle)
{
    envelope e = {MPI_UNDEFINED, 0, 0, 0, 0};
#if MPI_VERSION >= 4
    (void)PMPI_Type_get_envelope_c(handle, &e.integers, &e.addresses, &e.large_counts, &e.types,
                                   &e.combiner);
#else
    int integers = 0, addresses = 0, types = 0;
    (void)PMPI_Type_get_envelope(handle, &integers, &addresses, &types, &e.combiner);
    e = (envelope){e.combiner, integers, addresses, 0, types};
#endif
    return e;
}

static bool is_basic(int combiner)
{
    return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_REAL ||
           combiner == MPI_COMBINER_F90_COMPLEX || combiner == MPI_COMBINER_F90_INTEGER;
}

enum { MOST_MEMBERS = 32 };

typedef struct {
    int integers[1 + MOST_MEMBERS];
    MPI_Aint addresses[MOST_MEMBERS];
    MPI_Datatype types[MOST_MEMBERS];
} contents;

static bool read_contents(MPI_Datatype handle, envelope e, contents *c)
{
#if MPI_VERSION >= 4
    MPI_Count large_counts[3];
    return PMPI_Type_get_contents_c(handle, e.integers, e.addresses, e.large_counts, e.types,
                                    c->integers, c->addresses, large_counts,
                                    c->types) == MPI_SUCCESS;
#else
    return PMPI_Type_get_contents(handle, (int)e.integers, (int)e.addresses, (int)e.types,
                                  c->integers, c->addresses, c->types) == MPI_SUCCESS;
#endif
}

/* For a type whose bytes would fill its extent: whether it lists them in the order of memory. Any
 * doubt is a no, which only costs a copy. */
static bool is_in_order(const tm_datatype *type)
{
    const envelope e = envelope_of(type->handle);
    const bool members = e.combiner == MPI_COMBINER_STRUCT;
    /* These repeat one type at one stride, so they are in order if its first copy is the lowest. */
    const bool repeats = e.combiner == MPI_COMBINER_DUP || e.combiner == MPI_COMBINER_CONTIGUOUS ||
                         e.combiner == MPI_COMBINER_RESIZED || e.combiner == MPI_COMBINER_VECTOR ||
                         e.combiner == MPI_COMBINER_HVECTOR;
    contents c;
    if (!(repeats || (members && e.types <= MOST_MEMBERS && e.large_counts == 0)) ||
        !read_contents(type->handle, e, &c))
        return is_basic(e.combiner);

    bool in_order = true;
    int64_t next = type->low;
    for (int k = 0; k < e.types; k++) {
        tm_datatype part;
        in_order = in_order && measure(c.types[k], &part) && part.dense && is_in_order(&part) &&
                   (members ? c.addresses[k] : 0) + part.low == next;
        if (in_order && members)
            next += c.integers[1 + k] * part.size;
        if (!is_basic(envelope_of(c.types[k]).combiner))
            (void)PMPI_Type_free(&c.types[k]);
    }
    return in_order;
}

bool tm_datatype_describe(MPI_Datatype handle, tm_datatype *type)
{
    bool *verdict = NULL;
    int found = 0;
    if (tm_datatype_recall(handle, type))
        return true;
    if (!measure(handle, type))
        return false;
    if (!type->dense)
        return true;
    if (PMPI_Type_get_attr(handle, density_key, &verdict, &found) != MPI_SUCCESS || !found) {
        verdict = &verdicts[is_in_order(type)];
        (void)PMPI_Type_set_attr(handle, density_key, verdict);
    }
    type->dense = *verdict;
    return true;
}

bool tm_datatype_recall(MPI_Datatype handle, tm_datatype *type)
{
    *type = *slot_for(handle);
    return type->size != 0;
}

/* MPI_Pack counts bytes in an int, so an element that is larger goes in a message to this rank. */
static int repack_huge_element(const tm_datatype *type, void *data, void *packed, bool packing)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const int chunk = 1 << 30;
    MPI_Datatype parts[2] = {MPI_DATATYPE_NULL, MPI_BYTE}, bytes = MPI_DATATYPE_NULL;
    TM_TRY(PMPI_Type_contiguous(chunk, MPI_BYTE, &parts[0]));
    const int code =
        PMPI_Type_create_struct(2, (int[]){(int)(type->size / chunk), (int)(type->size % chunk)},
                                (MPI_Aint[]){0, type->size - type->size % chunk}, parts, &bytes);
    (void)PMPI_Type_free(&parts[0]);
    TM_TRY(code);
    (void)PMPI_Type_commit(&bytes);
    pthread_mutex_lock(&lock);
    const int sent = PMPI_Sendrecv(packing ? data : packed, 1, packing ? type->handle : bytes, 0, 0,
                                   packing ? packed : data, 1, packing ? bytes : type->handle, 0, 0,
                                   tm_process.self, MPI_STATUS_IGNORE);
    pthread_mutex_unlock(&lock);
    (void)PMPI_Type_free(&bytes);
    return sent;
}

int tm_datatype_repack(const tm_datatype *type, void *data, int64_t count, void *packed,
                       bool packing)
{
    if (type->dense) {
        void *bytes = tt_advance(data, type->low);
        memcpy(packing ? packed : bytes, packing ? bytes : packed, (size_t)(count * type->size));
        return MPI_SUCCESS;
    }
    const int64_t most = tt_max(1, INT_MAX / type->size);
    for (int64_t first = 0; first < count; first += most) {
        void *typed = tt_advance(data, first * type->extent);
        void *bytes = tt_advance(packed, first * type->size);
        const int part = (int)tt_min(most, count - first), room = (int)(part * type->size);
        int position = 0;
        if (type->size > INT_MAX)
            TM_TRY(repack_huge_element(type, typed, bytes, packing));
        else if (packing)
            TM_TRY(PMPI_Pack(typed, part, type->handle, bytes, room, &position, tm_process.self));
        else
            TM_TRY(PMPI_Unpack(bytes, room, &position, typed, part, type->handle, tm_process.self));
    }
    return MPI_SUCCESS;
}
