/* Every collective against a model. Data is pairs of ints, which each side of each rank describes
 * with a datatype of its own. Whole buffers are compared, so a write to a gap shows. */
#include "support.h"

enum { NONE = 0, ONE = 1, EACH = 2, AT_ROOT = 4, RAGGED = 8 };
typedef enum { MOVED, TOTAL, INCLUSIVE, EXCLUSIVE } origin;

#define S s->address, s->count, s->type
#define R r->address, r->count, r->type
#define SV s->address, s->counts, s->places, s->type
#define RV r->address, r->counts, r->places, r->type
#define COLLECTIVES(X)                                                                             \
    X(Allreduce, ONE, ONE, TOTAL, s->address, R, t->op)                                            \
    X(Reduce, ONE, ONE | AT_ROOT, TOTAL, s->address, R, t->op, t->root)                            \
    X(Scan, ONE, ONE, INCLUSIVE, s->address, R, t->op)                                             \
    X(Exscan, ONE, ONE, EXCLUSIVE, s->address, R, t->op)                                           \
    X(Reduce_scatter_block, EACH, ONE, TOTAL, s->address, R, t->op)                                \
    X(Reduce_scatter, EACH | RAGGED, ONE, TOTAL, s->address, r->address, s->counts, MPI_INT,       \
      t->op)                                                                                       \
    X(Bcast, ONE | AT_ROOT, ONE, MOVED, R, t->root)                                                \
    X(Allgather, ONE, EACH, MOVED, S, R)                                                           \
    X(Allgatherv, ONE, EACH | RAGGED, MOVED, S, RV)                                                \
    X(Gather, ONE, EACH | AT_ROOT, MOVED, S, R, t->root)                                           \
    X(Gatherv, ONE, EACH | AT_ROOT | RAGGED, MOVED, S, RV, t->root)                                \
    X(Scatter, EACH | AT_ROOT, ONE, MOVED, S, R, t->root)                                          \
    X(Scatterv, EACH | AT_ROOT | RAGGED, ONE, MOVED, SV, R, t->root)                               \
    X(Alltoall, EACH, EACH, MOVED, S, R)                                                           \
    X(Alltoallv, EACH | RAGGED, EACH | RAGGED, MOVED, SV, RV)

enum { MOST_RANKS = 16, UNTOUCHED = -7 };

/* Where a pair's two ints lie, and how far apart pairs are, in ints. */
typedef enum { INTS, CONTIGUOUS, SHIFTED, ABSOLUTE, GAPPED, SWAPPED, BACKWARDS, LAYOUTS } layout;
static const struct {
    int first, second, extent;
} layouts[LAYOUTS] = {{0, 1, 2}, {0, 1, 2}, {3, 4, 2}, {0, 1, 2}, {0, 2, 4}, {1, 0, 2}, {0, -1, 2}};

typedef struct {
    layout layout;
    int blocks, pairs[MOST_RANKS], starts[MOST_RANKS];
    int *host, *gpu, *wanted; /* whole buffers */
    size_t ints, origin;      /* their length, and where MPI's address points */
    void *address;            /* the rest is what MPI is told */
    MPI_Datatype type;
    int count, counts[MOST_RANKS], places[MOST_RANKS];
} buffer;

typedef struct trial trial;

typedef struct {
    const char *name;
    int send, recv;
    origin from;
    void (*call)(const trial *t, const buffer *s, const buffer *r);
} collective;

struct trial {
    const collective *c;
    int pairs, root;
    bool in_place;
    MPI_Op op;
    layout layouts[2];
    bool on_gpu[2];
};

#define DEFINE(name, send, recv, from, ...)                                                        \
    static void call_##name(const trial *t, const buffer *s, const buffer *r)                      \
    {                                                                                              \
        (void)t, (void)s;                                                                          \
        MPI_##name(__VA_ARGS__, MPI_COMM_WORLD);                                                   \
    }
COLLECTIVES(DEFINE)
#define ENTRY(name, send, recv, from, ...) {#name, send, recv, from, call_##name},
static const collective collectives[] = {COLLECTIVES(ENTRY)};

/* Associative, but not commutative. */
static void keep_left(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void)type;
    memcpy(right, left, (size_t)*count * sizeof(int));
}

static MPI_Datatype make_type(layout which, const int *origin_address)
{
    MPI_Datatype inner = MPI_DATATYPE_NULL, type = MPI_DATATYPE_NULL;
    MPI_Aint at[2] = {0, 0};
    if (which == INTS)
        return MPI_INT;
    if (which == ABSOLUTE)
        MPI_Get_address(origin_address, &at[0]);
    at[1] = at[0] + layouts[which].second * (MPI_Aint)sizeof(int);
    at[0] += layouts[which].first * (MPI_Aint)sizeof(int);
    if (which == CONTIGUOUS)
        MPI_Type_contiguous(2, MPI_INT, &inner);
    else if (which == GAPPED || which == BACKWARDS)
        MPI_Type_create_hvector(2, 1, at[1], MPI_INT, &inner);
    else
        MPI_Type_create_struct(2, (int[]){1, 1}, at, (MPI_Datatype[]){MPI_INT, MPI_INT}, &inner);
    MPI_Type_create_resized(inner, 0, layouts[which].extent * (MPI_Aint)sizeof(int), &type);
    MPI_Type_free(&inner);
    MPI_Type_commit(&type);
    return type;
}

/* In a v-form, some are empty. An alltoallv's are symmetric, so that it can run in place. */
static int pairs_between(const trial *t, int from, int to)
{
    const int key = (t->c->recv & EACH ? from : 0) + (t->c->send & EACH ? to : 0);
    return (t->c->send | t->c->recv) & RAGGED ? t->pairs * ((key + 1) % 3) / 2 : t->pairs;
}

static int value(const trial *t, int from, int to, int index)
{
    return 1000003 * from + (t->c->send & EACH ? 1009 * to : 0) + index;
}

static int *int_at(const buffer *b, int *whole, int block, int index)
{
    const int within = index % 2 ? layouts[b->layout].second : layouts[b->layout].first;
    return whole + b->origin + (int64_t)(b->starts[block] + index / 2) * layouts[b->layout].extent +
           within;
}

/* A v-form's blocks lie backwards and apart, at negative displacements. */
static buffer lay_out(const trial *t, bool sending)
{
    const int role = sending ? t->c->send : t->c->recv;
    const bool backwards = role & RAGGED && t->c->from == MOVED;
    buffer b = {.layout = t->layouts[sending], .blocks = role & EACH ? ranks : 1};
    const int per_pair = b.layout == INTS ? 2 : 1;
    for (int k = 0, next = 0; k < b.blocks; k++) {
        b.pairs[k] = sending ? pairs_between(t, rank, k) : pairs_between(t, k, rank);
        b.starts[k] = backwards ? -next - b.pairs[k] : next;
        next += b.pairs[k] + (backwards && k % 2);
        b.counts[k] = b.pairs[k] * per_pair;
        b.places[k] = b.starts[k] * per_pair;
    }
    b.count = b.counts[0];
    const size_t room = (size_t)((int64_t)(t->pairs + 1) * b.blocks * layouts[b.layout].extent);
    b.origin = 8 + (backwards ? room : 0);
    b.ints = room + 16;
    b.host = zeros(b.ints, sizeof(int));
    b.wanted = zeros(b.ints, sizeof(int));
    for (size_t i = 0; i < b.ints; i++)
        b.host[i] = UNTOUCHED;
    return b;
}

static void write_block(const trial *t, buffer *b, int block, int to)
{
    for (int i = 0; i < 2 * b->pairs[block]; i++)
        *int_at(b, b->host, block, i) = value(t, rank, to, i);
}

static void write_result(const trial *t, const buffer *r)
{
    const int sources = t->c->from == TOTAL ? ranks : rank + (t->c->from == INCLUSIVE);
    for (int block = 0; block < r->blocks; block++)
        for (int i = 0; i < 2 * r->pairs[block]; i++) {
            const int from = t->c->send & AT_ROOT ? t->root : block,
                      first = value(t, from, rank, i);
            const bool sums = t->c->from != MOVED && t->op == MPI_SUM;
            *int_at(r, r->wanted, block, i) =
                sums ? sources * first + (value(t, 1, 0, 0) * sources * (sources - 1)) / 2 : first;
        }
}

static void hand_over(buffer *b, bool on_gpu)
{
    b->gpu = on_gpu ? gpu_copy_of(b->host, b->ints * sizeof(int)) : NULL;
    int *address = (on_gpu ? b->gpu : b->host) + b->origin;
    b->type = make_type(b->layout, address);
    b->address = b->layout == ABSOLUTE ? MPI_BOTTOM : address;
}

/* Compares the first `ints`. */
static void check(buffer *b, size_t ints)
{
    if (b->gpu)
        gpu_bring_back(b->host, b->gpu, b->ints * sizeof(int));
    EXPECT(memcmp(b->host, b->wanted, ints * sizeof(int)) == 0);
    if (b->layout != INTS)
        MPI_Type_free(&b->type);
    free(b->host);
    free(b->wanted);
}

static void run(const trial *t)
{
    const collective *c = t->c;
    const bool root = rank == t->root, scatters = c->send & EACH && !(c->recv & EACH);
    const bool rooted = (c->send | c->recv) & AT_ROOT;
    const bool in_place = c->call == call_Bcast ? root : t->in_place && (root || !rooted);
    const bool receives = (root || !(c->recv & AT_ROOT)) && !(in_place && scatters && rooted);
    (void)snprintf(doing, sizeof doing, "%s of %d, root %d, in place %d, layouts %d %d, GPU %d %d",
                   c->name, t->pairs, t->root, in_place, t->layouts[1], t->layouts[0], t->on_gpu[1],
                   t->on_gpu[0]);
    buffer s = lay_out(t, true), r = lay_out(t, false);
    for (int k = 0; k < s.blocks; k++)
        write_block(t, &s, k, k);
    for (int k = 0; in_place && !scatters && k < r.blocks; k++)
        if (c->send & EACH || k == (r.blocks > 1 ? rank : 0))
            write_block(t, &r, k, k);
    memcpy(s.wanted, s.host, s.ints * sizeof(int));
    memcpy(r.wanted, r.host, r.ints * sizeof(int));

    /* An in-place reduce-scatter leaves its result at the start, and the rest undefined. */
    const bool to_start = in_place && scatters && !rooted;
    const bool undefined = c->from == EXCLUSIVE && rank == 0;
    if (receives && !undefined)
        write_result(t, &r);
    hand_over(&s, t->on_gpu[1]);
    hand_over(&r, t->on_gpu[0]);
    if (to_start) {
        r.address = s.address;
        memcpy(s.wanted, r.wanted, (r.origin + (size_t)r.count) * sizeof(int));
    }
    if (in_place)
        *(scatters && rooted ? &r.address : &s.address) = MPI_IN_PLACE;
    c->call(t, &s, &r);
    check(&s, to_start ? s.origin + (size_t)r.count : s.ints);
    check(&r, to_start || undefined ? 0 : r.ints);
}

/* `variant` picks the rest: in the first two, all ranks are alike and use ints. */
static void run_variants(int pairs, int variants, bool gpu)
{
    MPI_Op left = MPI_OP_NULL;
    EXPECT(ranks <= MOST_RANKS);
    MPI_Op_create(keep_left, false, &left);
    for (const collective *c = collectives; c < collectives + COUNT_OF(collectives); c++)
        for (int variant = 0; variant < variants; variant++) {
            trial t = {c,
                       pairs,
                       variant % ranks,
                       variant % 2,
                       variant % 5 == 4 ? left : MPI_SUM,
                       {INTS, INTS},
                       {gpu, gpu}};
            for (int side = 0; side < 2 && variant >= 2; side++) {
                const int choice = variant < 4 ? (rank + side + variant) % GAPPED
                                               : (rank + 3 * side + variant / 2) % LAYOUTS;
                t.layouts[side] = c->from == MOVED ? (layout)choice : INTS;
                t.on_gpu[side] = gpu && (variant < 4 || (rank + side + variant / 2) % 3);
            }
            run(&t);
        }
    MPI_Op_free(&left);
}

void test_shapes(bool gpu)
{
    run_variants(0, 2, gpu);
    run_variants(1, 6, gpu);
    run_variants(37, 4 + 2 * LAYOUTS, gpu);
    run_variants(2500, 6, gpu);
}

void test_large_shapes(bool gpu)
{
    run_variants(70001, 6, gpu);
}
