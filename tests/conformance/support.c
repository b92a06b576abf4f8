#include "support.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

tutti_comm *world;
tutti_recorder *rec;
int rank, ranks;

static char doing[512];

bool on_gpu(void)
{
    return tutti_comm_capabilities(world)->backend == TUTTI_BACKEND_CUDA;
}

void describe(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(doing, sizeof doing, format, arguments);
    va_end(arguments);
}

void failed_at(const char *file, int line, const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    print_error("%s:%d: rank %d of %d: %s\n    %s\n", file, line, rank, ranks, text, doing);
    _fail(file, line);
    abort();
}

void expect_at(const char *file, int line, tutti_status status, tutti_status wanted,
               const char *words)
{
    if (status != wanted || (words && !strstr(tutti_last_error(), words)))
        failed_at(file, line, "wanted %s \"%s\", got %s \"%s\"", tutti_status_name(wanted),
                  words ? words : "", tutti_status_name(status),
                  status == TUTTI_OK ? "" : tutti_last_error());
}

void close_at(const char *file, int line, double value, double wanted, double tolerance)
{
    if (!(fabs(value - wanted) <= tolerance) && value != wanted && !(isnan(value) && isnan(wanted)))
        failed_at(file, line, "got %.17g, wanted %.17g within %g", value, wanted, tolerance);
}

uint64_t scramble(uint64_t a, uint64_t b, uint64_t c)
{
    uint64_t x = a * 0x9e3779b97f4a7c15U + b * 0xc2b2ae3d27d4eb4fU + c * 0x165667b19e3779f9U + 1;
    x = (x ^ x >> 31) * 0xd6e8feb86659fd93U;
    x = (x ^ x >> 29) * 0xd6e8feb86659fd93U;
    return x ^ x >> 32;
}

int64_t choose(uint64_t *state, int64_t bound)
{
    return (int64_t)(scramble(++*state, 7, 7) % (uint64_t)bound);
}

int64_t resident_bytes(void)
{
    char text[128] = "", *second = text;
    FILE *file = fopen("/proc/self/statm", "r");
    assert_true(file && fgets(text, sizeof text, file) && fclose(file) == 0);
    (void)strtoll(text, &second, 10);
    return strtoll(second, NULL, 10) * sysconf(_SC_PAGESIZE);
}

void find_function(const char *library, const char *name, void *function)
{
    void *symbol = dlsym(dlopen(library, RTLD_LAZY), name);
    assert_non_null(symbol);
    memcpy(function, &symbol, sizeof symbol);
}

static struct {
    memory_kind kind;
    tutti_view view;
} held[4096];
static size_t holdings;

tutti_view allocate(memory_kind kind, tutti_type type, int64_t count)
{
    const size_t bytes = (size_t)count * tutti_type_size(type) + 1;
    tutti_view view = tutti_view_array(NULL, type, count);
    int (*device_alloc)(void **, size_t) = NULL;
    if (kind == PLAIN_MEMORY && !on_gpu())
        kind = HOST_MEMORY;
    if (kind == TUTTI_MEMORY) {
        OK(tutti_alloc(world, type, count, &view));
    } else if (kind == HOST_MEMORY) {
        view.data = calloc(bytes, 1);
    } else {
        find_function("libcuda.so.1", "cuMemAlloc_v2", &device_alloc);
        assert_int_equal(device_alloc(&view.data, bytes), 0);
    }
    if (!view.data || holdings == COUNT_OF(held))
        FAIL("cannot allocate %zu bytes", bytes);
    held[holdings].kind = kind;
    held[holdings++].view = view;
    return view;
}

void *host_array(int64_t count, size_t size)
{
    return allocate(HOST_MEMORY, TUTTI_U8, count * (int64_t)size).data;
}

void release_all(void)
{
    OK(tutti_wait(rec));
    while (holdings > 0) {
        const tutti_view view = held[--holdings].view;
        int (*device_free)(void *) = NULL;
        if (held[holdings].kind == TUTTI_MEMORY) {
            OK(tutti_free(world, view));
        } else if (held[holdings].kind == HOST_MEMORY) {
            free(view.data);
        } else {
            find_function("libcuda.so.1", "cuMemFree_v2", &device_free);
            assert_int_equal(device_free(view.data), 0);
        }
    }
}

int after_test(void **state)
{
    (void)state;
    assert_int_equal(tutti_group_depth(rec), 0);
    release_all();
    doing[0] = '\0';
    return 0;
}

tutti_view array_of(tutti_type type, int64_t count, const void *values)
{
    const tutti_view view = allocate(TUTTI_MEMORY, type, count);
    OK(tutti_upload(rec, values, view));
    OK(tutti_wait(rec));
    return view;
}

void *fetch(tutti_view view)
{
    void *values = host_array(tutti_view_count(view), tutti_type_size(view.type));
    OK(tutti_download(rec, view, values));
    OK(tutti_wait(rec));
    return values;
}

void begin(mode how)
{
    if (how != ALONE)
        OK(how == GROUPED ? tutti_group_begin(rec, NULL) : tutti_record_begin(rec));
}

void end(mode how)
{
    tutti_program *program = NULL;
    if (how != ALONE)
        OK(how == GROUPED ? tutti_group_end(rec) : tutti_record_end(rec, &program));
    if (program)
        OK(tutti_replay(program));
    OK(tutti_wait(rec));
    OK(tutti_program_destroy(program));
}

tutti_program_info info_of(const tutti_program *program)
{
    tutti_program_info info;
    OK(tutti_program_inspect(program, &info));
    return info;
}

tutti_program *finish(void)
{
    tutti_program *program = NULL;
    OK(tutti_record_end(rec, &program));
    return program;
}

static tutti_status copy_views(const tutti_invocation *call)
{
    const tutti_view *from = &call->views[0], *to = &call->views[1];
    const size_t bytes = (size_t)tutti_view_count(*from) * tutti_type_size(from->type);
    int (*device_copy)(void *, const void *, size_t, void *) = NULL;
    if (!call->stream) {
        memmove(to->data, from->data, bytes);
        return TUTTI_OK;
    }
    find_function("libcuda.so.1", "cuMemcpyAsync", &device_copy);
    return device_copy(to->data, from->data, bytes, call->stream) ? TUTTI_ERR_SYSTEM : TUTTI_OK;
}

const tutti_user_op copy_by_user = {.name = "own copy", .cpu = copy_views, .cuda = copy_views};

void expect_printed(const tutti_program *program, tutti_format format, const char *const *words)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    OK(tutti_program_print(program, format, file));
    assert_int_equal(fclose(file), 0);
    for (; *words; words++)
        if (!strstr(text, *words))
            FAIL("this lacks \"%s\":\n%s", *words, text);
    free(text);
}
