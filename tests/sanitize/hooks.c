/* Part of every program in a build with TUTTI_SANITIZE. It keeps MPI's own leaks out of the report,
 * and no others: what Tutti has hwloc or FFTW allocate still counts. */
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>

#include <dlfcn.h>

/* Tests ask for more memory than there is, and expect a refusal. */
const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1:allow_addr2line=1:print_suppressions=0";
}

const char *__ubsan_default_options(void);
const char *__ubsan_default_options(void)
{
    return "print_stacktrace=1";
}

/* MPI's libraries keep no frame pointers, so their names match only what they allocate directly.
 * What they get from vasprintf shows no frame of theirs; libtutti does not call that.
 * The loader is exempt by default too, but not behind a test's own malloc. */
const char *__lsan_default_suppressions(void)
{
    return "leak:libmpi.so\nleak:libmpich.so\nleak:libopen-pal.so\nleak:libopen-rte.so\n"
           "leak:libpmix.so\nleak:libevent\nleak:mca_\nleak:vasprintf\nleak:_dl_map_object_deps\n";
}

/* MPI's plug-ins stay loaded, so that they still have names at the end. */
int dlclose(void *library)
{
    (void)library;
    return 0;
}

/* In starting and ending, MPI also leaks through hwloc and the C library. */
#define UNCHECKED(function, parameters, arguments)                                                 \
    int __real_##function parameters;                                                              \
    int __wrap_##function parameters;                                                              \
    int __wrap_##function parameters                                                               \
    {                                                                                              \
        __lsan_disable();                                                                          \
        const int code = __real_##function arguments;                                              \
        __lsan_enable();                                                                           \
        return code;                                                                               \
    }

UNCHECKED(MPI_Init, (int *argc, char ***argv), (argc, argv))
UNCHECKED(MPI_Init_thread, (int *argc, char ***argv, int wanted, int *given),
          (argc, argv, wanted, given))
UNCHECKED(MPI_Finalize, (void), ())
