file(GLOB preload_sources CONFIGURE_DEPENDS *.c)
list(FILTER preload_sources EXCLUDE REGEX "/(call|intercept|take)\\.c$") # entries.c includes these
add_library(tutti-mpi SHARED ${preload_sources})
add_library(tutti::tutti-mpi ALIAS tutti-mpi)
# It shares the library's flags and inline helpers, but can link to nothing but the public API.
target_link_libraries(tutti-mpi PUBLIC MPI::MPI_C PRIVATE tutti $<BUILD_INTERFACE:tutti_internal> Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(tutti-mpi PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--no-undefined)
include(CheckIPOSupported)
check_ipo_supported(RESULT can_inline_across_files LANGUAGES C)
set_target_properties(tutti-mpi PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                           INTERPROCEDURAL_OPTIMIZATION_RELEASE ${can_inline_across_files})
install(TARGETS tutti-mpi EXPORT tutti)
