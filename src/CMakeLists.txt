set(CMAKE_C_VISIBILITY_PRESET hidden)

add_library(tutti_internal INTERFACE)
target_include_directories(tutti_internal INTERFACE . ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(tutti_internal INTERFACE TUTTI_NO_CALL_SITES)
# No contraction: a * b + c must round alike on every CPU and on the GPU.
target_compile_options(tutti_internal INTERFACE -ffp-contract=off -fno-math-errno -fno-trapping-math
                                                -fno-strict-aliasing -fno-semantic-interposition -fopenmp-simd)
# The same `omp simd` loop serves all types, and Clang would warn of those that it leaves scalar.
target_compile_options(tutti_internal INTERFACE $<$<C_COMPILER_ID:Clang,IntelLLVM>:-Wno-pass-failed>)
target_link_libraries(tutti_internal INTERFACE MPI::MPI_C m)

# A small collective takes about 100 ns, so its path is worth inlining across files, and its structs
# are too small for GCC's `rep stos`.
include(CheckCCompilerFlag)
include(CheckIPOSupported)
check_ipo_supported(RESULT can_inline_across_files LANGUAGES C)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE ${can_inline_across_files})
set(short_strings -mmemset-strategy=vector_loop:512:noalign,libcall:-1:noalign
                  -mmemcpy-strategy=vector_loop:512:noalign,libcall:-1:noalign)
check_c_compiler_flag("-Werror -mmemset-strategy=libcall:-1:noalign" TUTTI_HAVE_STRING_STRATEGY)
if(TUTTI_HAVE_STRING_STRATEGY)
  target_compile_options(tutti_internal INTERFACE ${short_strings})
endif()

# What both the library and the CUDA module contain.
file(GLOB core CONFIGURE_DEPENDS core/*.c)
list(FILTER core EXCLUDE REGEX "/(error|settings)\\.c$")
add_library(tutti_core OBJECT ${core})
target_link_libraries(tutti_core PUBLIC tutti_internal)
if(can_inline_across_files) # Clang's objects are then bitcode, which a test must ask the linker to read
  target_link_options(tutti_core INTERFACE $<$<AND:$<CONFIG:Release>,$<C_COMPILER_ID:Clang,IntelLLVM>>:-flto=thin>)
endif()

file(GLOB sources CONFIGURE_DEPENDS topology/*.c backend/*.c backend/cpu/*.c collective/*.c
     collective/*/*.c record/*.c ops/*.c ops/*/*.c core/error.c core/settings.c)
file(GLOB loops CONFIGURE_DEPENDS backend/cpu/*_loops.c)
set(TUTTI_CPU_SOURCES ${core} ${sources} PARENT_SCOPE) # for tests that build the library another way
list(REMOVE_ITEM sources ${loops})
add_library(tutti_objects OBJECT ${sources})
target_compile_options(tutti_objects PRIVATE -fno-tree-slp-vectorize) # its wide loads stall on narrow stores
target_link_libraries(tutti_objects PUBLIC tutti_internal PkgConfig::HWLOC PkgConfig::FFTW Threads::Threads ${CMAKE_DL_LIBS})

# All but the core, for the library and for the tests that look inside it.
add_library(tutti_whole INTERFACE)
target_link_libraries(tutti_whole INTERFACE tutti_objects $<TARGET_OBJECTS:tutti_objects>)

set(instruction_sets base)
if(TUTTI_AVX AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_definitions(tutti_objects PRIVATE TT_HAVE_AVX)
  list(APPEND instruction_sets avx2 avx512)
  set(flags_avx2 -mavx2 -mfma)
  set(flags_avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma -mprefer-vector-width=512)
  include(CheckLibraryExists)
  check_library_exists(mvec _ZGVdN4v_erfc "" TUTTI_HAVE_LIBMVEC)
endif()
# At -O2, GCC leaves most of the loops scalar.
string(TOUPPER "${CMAKE_BUILD_TYPE}" config)
string(REGEX MATCH "-O2" at_o2 "${CMAKE_C_FLAGS} ${CMAKE_C_FLAGS_${config}}")
foreach(isa IN LISTS instruction_sets)
  add_library(tutti_loops_${isa} OBJECT ${loops})
  target_link_libraries(tutti_loops_${isa} PRIVATE tutti_internal)
  target_compile_definitions(tutti_loops_${isa} PRIVATE TT_ISA=${isa} $<$<BOOL:${TUTTI_HAVE_LIBMVEC}>:TT_HAVE_LIBMVEC>)
  target_compile_options(tutti_loops_${isa} PRIVATE ${flags_${isa}} $<$<BOOL:${at_o2}>:-O3>)
  set_target_properties(tutti_loops_${isa} PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF)
  target_link_libraries(tutti_whole INTERFACE $<TARGET_OBJECTS:tutti_loops_${isa}>)
endforeach()
if(TUTTI_HAVE_LIBMVEC)
  target_link_libraries(tutti_whole INTERFACE mvec)
endif()

add_library(tutti SHARED $<TARGET_OBJECTS:tutti_core>)
add_library(tutti::tutti ALIAS tutti)
target_include_directories(tutti PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_definitions(tutti INTERFACE ${TUTTI_NO_MPI_CXX})
target_compile_features(tutti INTERFACE c_std_11)
target_link_libraries(tutti PUBLIC MPI::MPI_C PRIVATE tutti_whole)
target_link_options(tutti PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--no-undefined
                                  LINKER:-Bsymbolic-functions)
set_target_properties(tutti PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

if(TUTTI_HAVE_CUDA)
  add_subdirectory(backend/cuda)
  target_compile_definitions(tutti_objects PRIVATE TT_CUDA_MODULE="libtutti-cuda.so")
  add_dependencies(tutti tutti-cuda)
endif()
if(TARGET tutti-curand)
  target_compile_definitions(tutti_objects PRIVATE TT_CURAND_MODULE="libtutti-curand.so")
  add_dependencies(tutti tutti-curand)
endif()
