/* Every rank makes the same choices. A trial's name is the words that allow no other. */
#include "sweep/sweep.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

enum { MOST_FEATURES = 128, TRIES = 1000, USUAL_LENGTH = 1024, BEYOND_USUAL = 10, LEAP = 12 };
static const double CHEAP_SECONDS = 0.05;

static const family *const families[] = {&collective_family, &copy_family, &zip_family,
                                         &rng_family,        &fft_family,  &dfft_family,
                                         &step_family,       &user_family, NULL};

/* Each allowed feature has a sequence of its own, so its trials do not depend on the clock. */
typedef struct {
    trial blank;
    uint64_t state;
    double trials, seconds;
    double dearest, slowness; /* its highest guessed cost so far, and the true one over that */
    bool spent;               /* it has no more that fit */
} source;

static source sources[MOST_FEATURES], *present = sources;
static int source_count;
static unsigned allowed[TRAITS]; /* 0 for any */
static int64_t shape[3], least_elements, most_elements, most_bytes;
static int shape_axes;

/* SplitMix64, as a number in [0, 1). */
static double uniform(void)
{
    uint64_t z = present->state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return (double)((z ^ z >> 31) >> 11) * 0x1p-53;
}

static int below(int count)
{
    return (int)(uniform() * count);
}

/* Words ----------------------------------------------------------------------------------------*/

static const char *word_for(trait which, int choice)
{
    static const char *const layouts[LAYOUTS] = {"dense",   "plain",   "offset",
                                                 "strided", "records", "in-place"},
                             *const ways[WAYS] = {"", "alone", "grouped", "recorded", "preloaded"};
    static const char *const reductions[TUTTI_REDUCE_COUNT] = {"sum", "prod",   "min",    "max",
                                                               "avg", "premul", "and",    "or",
                                                               "xor", "minloc", "maxloc", "exact"};
    switch (which) {
    case TYPE: return choice < TUTTI_TYPE_COUNT ? tutti_type_name((tutti_type)choice) : "";
    case REDUCTION: return choice < TUTTI_REDUCE_COUNT ? reductions[choice] : "";
    case LAYOUT: return choice < LAYOUTS ? layouts[choice] : "";
    default: return choice < WAYS ? ways[choice] : "";
    }
}

static unsigned offered(const trial *t, trait which)
{
    const unsigned sets[TRAITS] = {t->feature->types, t->feature->reductions, t->feature->layouts,
                                   t->family->ways};
    return sets[which];
}

static void give_name(trial *t)
{
    FILE *name = fmemopen(t->name, sizeof t->name, "w");
    if (!name)
        cli_fail("out of memory for a name");
    (void)fputs(t->feature->name, name);
    for (trait which = 0; which < TRAITS; which++)
        if (offered(t, which))
            (void)fprintf(name, "/%s", word_for(which, t->choice[which]));
    for (int a = 0; a < axes_of(t->feature->form); a++)
        (void)fprintf(name, "%c%lld", a ? 'x' : '/', (long long)t->n[a]);
    (void)fclose(name);
}

static bool read_shape(const char *word)
{
    double size = 1;
    for (char *end = NULL; !end || *end; word = end + 1) {
        if (shape_axes == 3 || *word < '1' || *word > '9')
            return false;
        size *= (double)(shape[shape_axes++] = strtoll(word, &end, 10));
        if (size > 0x1p48 || (*end && *end != 'x'))
            return false;
    }
    return true;
}

static bool read_choice(const char *word)
{
    for (trait which = 0; which < TRAITS; which++)
        for (int choice = 0; choice < 32; choice++)
            if (strcmp(word, word_for(which, choice)) == 0) {
                allowed[which] |= ONE(choice);
                return true;
            }
    return false;
}

/* Allows the features of this name or family, or with NULL, all. */
static bool add_features(const char *word, uint64_t seed)
{
    const int before = source_count;
    for (int k = 0; families[k]; k++)
        for (const feature *f = families[k]->features; f->name && source_count < MOST_FEATURES; f++)
            if (!word || strcmp(word, f->name) == 0 || strcmp(word, families[k]->name) == 0) {
                source *added = &sources[source_count++];
                *added = (source){{families[k], f, .n = {1, 1, 1}}, .state = seed};
                for (const char *letter = f->name; *letter; letter++)
                    added->state = (added->state ^ (uint8_t)*letter) * 0x100000001b3;
            }
    return source_count > before;
}

/* Each rank's share of half of its GPU's free memory, or a quarter of its host's memory. */
static int64_t find_room(void)
{
    MPI_Comm host = MPI_COMM_NULL;
    int sharers = 1;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &sharers);
    MPI_Comm_free(&host);
    int64_t room = sysconf(_SC_PHYS_PAGES) / 4 * sysconf(_SC_PAGESIZE);
#ifdef BENCH_CUDA
    room = on_gpu() ? gpu_free_bytes() / 2 : room;
#endif
    return (int64_t)over_ranks((double)room / sharers, MPI_MIN);
}

void start_choosing(const sweep_request *request)
{
    char *words = strdup(request->only ? request->only : "");
    if (!words)
        cli_fail("out of memory for --only");
    for (char *rest = NULL, *word = strtok_r(words, "/", &rest); word;
         word = strtok_r(NULL, "/", &rest))
        if (!add_features(word, request->seed) && !read_choice(word) &&
            (shape_axes || !read_shape(word)))
            cli_usage_error("--only: '%s' is not a feature, family, type, reduction, layout or "
                            "way, or the one shape, such as 30x127",
                            word);
    free(words);
    if (!source_count)
        (void)add_features(NULL, request->seed);
    for (int k = source_count - 1; k > 0; k--) { /* so that a short run has all families */
        const source own = sources[k];
        source *other = &sources[(own.state >> 32) % (uint64_t)(k + 1)];
        sources[k] = *other;
        *other = own;
    }
    least_elements = request->least;
    most_elements = request->most;
    most_bytes = find_room();
}

/* Sizes ----------------------------------------------------------------------------------------*/

static bool is_prime(int64_t n)
{
    for (int64_t divisor = 2; divisor * divisor <= n; divisor++)
        if (n % divisor == 0)
            return false;
    return true;
}

/* The largest number up to n with no factors but 2, 3, 5 and 7. */
static int64_t smooth_up_to(int64_t n)
{
    int64_t best = 1;
    for (int64_t sevens = 1; sevens <= n; sevens *= 7)
        for (int64_t fives = sevens; fives <= n; fives *= 5)
            for (int64_t odd = fives; odd <= n; odd *= 3) {
                const int64_t even = odd << ilogb(floor((double)n / (double)odd));
                best = even > best ? even : best;
            }
    return best;
}

enum { POWER_OF_TWO, SMOOTH, ODD, PRIME, ANYTHING, TEXTURES };

static int64_t extent_near(double size, int texture)
{
    int64_t n = size < 1 ? 1 : (int64_t)size;
    while (texture == PRIME && !is_prime(n))
        n--;
    return texture == POWER_OF_TWO ? INT64_C(1) << ilogb((double)n)
           : texture == SMOOTH     ? smooth_up_to(n)
           : texture == ODD        ? (n - 1) | 1
                                   : n;
}

/* Every order of magnitude is as likely. */
static double up_to(double most)
{
    return pow(most + 1, uniform());
}

static double usual_size(const trial *t)
{
    return ldexp(1, t->feature->usual + (on_gpu() ? t->family->gpu_scale : 0));
}

static void draw_shape(trial *t)
{
    const form f = t->feature->form;
    const int axes = axes_of(f), texture = below(TEXTURES);
    const double least = (double)least_elements,
                 most = fmin(BEYOND_USUAL * usual_size(t), (double)most_elements);
    double left = fmin(least * up_to(most / least), most);
    if (f == BINNED) {
        t->n[0] = extent_near(left, texture);
        t->n[1] = extent_near(up_to(type_in(t) == TUTTI_U8 ? 256 : 65536), below(TEXTURES));
    } else if (f == ROWS || f == COLUMNS) {
        const int64_t length = t->n[f == ROWS] =
            extent_near(up_to(fmin(BEYOND_USUAL * USUAL_LENGTH, left)), texture);
        t->n[f != ROWS] = extent_near(left / (double)length, below(TEXTURES));
    } else
        for (int a = 0; a < axes; a++) {
            const double skew = a < axes - 1 ? exp2(2 * uniform() - 1) : 1;
            t->n[a] = extent_near(fmin(skew * pow(left, 1.0 / (axes - a)), left), texture);
            left /= (double)t->n[a];
        }
}

/* Trials ---------------------------------------------------------------------------------------*/

static bool draw_choices(trial *t)
{
    for (trait which = 0; which < TRAITS; which++) {
        unsigned set = offered(t, which) & (allowed[which] ? allowed[which] : ~0U);
        if (allowed[which] && !set)
            return false;
        for (int skip = below(__builtin_popcount(set)); skip > 0; skip--)
            set &= set - 1;
        t->choice[which] = set ? __builtin_ctz(set) : 0;
    }
    return true;
}

/* In seconds. */
static double guess_cost(const trial *t)
{
    return t->family->cost[on_gpu()] * (double)size_of(t) * slots_in(t) / usual_size(t);
}

/* Dear trials are thinned out, or the largest few would take all of the time. And since a guess
 * can be far off, they wait until a smaller one has shown how far. */
static bool is_affordable(const trial *t, double seconds)
{
    const double cost = guess_cost(t), least = cost * (double)least_elements / (double)size_of(t);
    return uniform() <= sqrt(fmax(CHEAP_SECONDS, least) / cost) &&
           cost <= LEAP * fmax(fmax(CHEAP_SECONDS / 2, least), present->dearest) &&
           2 * cost * fmax(present->slowness, 1) <= seconds;
}

static bool draw(trial *t, double seconds)
{
    if (!draw_choices(t) || (shape_axes && shape_axes != axes_of(t->feature->form)))
        return false;
    if (shape_axes)
        memcpy(t->n, shape, (size_t)shape_axes * sizeof *shape);
    else
        draw_shape(t);
    if (size_of(t) < least_elements || size_of(t) > most_elements ||
        (!shape_axes && !is_affordable(t, seconds)))
        return false;
    give_name(t);
    return t->family->bytes(t) <= most_bytes &&
           (!t->family->has_baseline || t->family->has_baseline(t));
}

/* A feature whose trials take a hundred times as long gets a tenth as many. */
static source *least_served(void)
{
    source *least = NULL;
    for (source *s = sources; s < sources + source_count; s++)
        if (!s->spent && (!least || s->trials * s->seconds < least->trials * least->seconds))
            least = s;
    return least;
}

bool choose(trial *t, double seconds, const trial *done, int64_t done_count)
{
    while ((present = least_served())) {
        *t = present->blank;
        for (int attempt = 0; attempt < TRIES && 2 * present->seconds <= seconds * present->trials;
             attempt++) {
            bool fresh = draw(t, seconds);
            for (int64_t k = 0; fresh && k < done_count; k++)
                fresh = done[k].feature != t->feature || strcmp(done[k].name, t->name) != 0;
            if (fresh)
                return true;
        }
        present->spent = true;
    }
    return false;
}

void charge(const trial *t, double seconds)
{
    const double cost = guess_cost(t);
    if (cost > present->dearest) {
        present->dearest = cost;
        present->slowness = (seconds - t->found.first_call[OURS] - t->found.first_call[THEIRS]) /
                            fmax(cost, CHEAP_SECONDS);
    }
    present->trials++;
    present->seconds += seconds;
}
