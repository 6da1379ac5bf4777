cmake_minimum_required(VERSION 3.18)
project(onset VERSION 0.2.0 LANGUAGES C)

option(ONSET_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
include(CTest)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_search_module(LUA REQUIRED IMPORTED_TARGET lua5.4 lua-5.4 lua54 lua>=5.4)
pkg_check_modules(GSL REQUIRED IMPORTED_TARGET gsl)
pkg_check_modules(SLEEF REQUIRED IMPORTED_TARGET sleef)
pkg_check_modules(READLINE REQUIRED IMPORTED_TARGET readline)
pkg_check_modules(DIVSUFSORT REQUIRED IMPORTED_TARGET libdivsufsort)
find_library(CUBATURE_LIBRARY cubature REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
find_path(CUBATURE_INCLUDE_DIR cubature.h REQUIRED)
find_path(RANDOM123_INCLUDE_DIR Random123/threefry.h REQUIRED)
find_file(ARGPARSE_SOURCE argparse.lua PATH_SUFFIXES share/lua/5.4 share/lua/5.3 share/lua/5.1 REQUIRED)

# No fused multiply-add, so that every instruction set rounds as Lua does. The other two let loops
# with square roots and comparisons become vector code, and change no result.
add_compile_options(-ffp-contract=off -fno-math-errno -fno-trapping-math -fopenmp-simd)
# Keeps gcc from undoing the interleaving of src/core/chunk.h.
add_compile_options($<$<C_COMPILER_ID:GNU>:-fno-tree-ter>)
add_compile_options(-Wall -Wextra -Wshadow $<$<C_COMPILER_ID:Clang,AppleClang>:-Wno-unknown-pragmas>)
# Bind at load time, so that vector arguments never pass through the dynamic linker.
add_link_options($<$<PLATFORM_ID:Linux>:LINKER:-z,now>)
add_compile_definitions(_GNU_SOURCE ONSET_VERSION="${PROJECT_VERSION}")
include_directories(src)
include_directories(SYSTEM ${CUBATURE_INCLUDE_DIR} ${RANDOM123_INCLUDE_DIR})
if(ONSET_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -O1 -g)
  add_link_options(${sanitizers})
endif()

# The numerical layers, which are built without Lua's headers.
file(GLOB_RECURSE numerics CONFIGURE_DEPENDS src/*.c)
list(FILTER numerics EXCLUDE REGEX "/src/(bind|host)/[^/]*$")
add_library(onset_numerics STATIC ${numerics})
target_link_libraries(onset_numerics
  PUBLIC PkgConfig::GSL PkgConfig::SLEEF ${CUBATURE_LIBRARY} ${CSV_LIBRARY} Threads::Threads m)
target_link_libraries(onset_numerics PUBLIC PkgConfig::DIVSUFSORT)

# Marking the scope of every vector temporary would keep it in memory, at forty times the cost.
list(FILTER numerics INCLUDE REGEX "_kernels\\.c$")
if(ONSET_SANITIZE)
  set_source_files_properties(${numerics} PROPERTIES
                              COMPILE_OPTIONS "-O2;-fno-sanitize-address-use-after-scope")
endif()

# Each *_kernels.c is built again for each wider instruction set: see src/core/isa.h.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2_flags -mavx2 -mfma)
  set(avx512_flags -mavx512f -mavx512dq -mfma -mprefer-vector-width=512)
  foreach(isa avx2 avx512)
    add_library(onset_${isa} OBJECT ${numerics})
    target_compile_definitions(onset_${isa} PRIVATE ONSET_BUILD_${isa})
    target_compile_options(onset_${isa} PRIVATE ${${isa}_flags})
    target_link_libraries(onset_${isa} PRIVATE PkgConfig::GSL PkgConfig::SLEEF)
    target_sources(onset_numerics PRIVATE $<TARGET_OBJECTS:onset_${isa}>)
  endforeach()
endif()

# The Lua sources go into the binary, which therefore runs from anywhere.
file(GLOB_RECURSE lua_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} lua/*.lua models/*.lua)
list(FILTER lua_sources EXCLUDE REGEX "^lua/onset/native\\.lua$") # annotations for the C module
list(TRANSFORM lua_sources PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE lua_paths)
add_custom_command(
  OUTPUT sources.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${lua_sources}" -DARGPARSE=${ARGPARSE_SOURCE}
          -DOUTPUT=sources.c
          -P ${PROJECT_SOURCE_DIR}/src/bind/embed.cmake
  DEPENDS ${lua_paths} src/bind/embed.cmake
  VERBATIM)

file(GLOB bindings CONFIGURE_DEPENDS src/bind/*.c)
add_library(onset_bindings OBJECT ${bindings} sources.c)
target_include_directories(onset_bindings SYSTEM PUBLIC ${LUA_INCLUDE_DIRS})
target_link_libraries(onset_bindings PUBLIC onset_numerics)

file(GLOB host CONFIGURE_DEPENDS src/host/*.c)
add_executable(onset ${host})
target_link_libraries(onset PRIVATE onset_bindings PkgConfig::LUA PkgConfig::READLINE)

# onset.so, for `require "onset"` in a stock interpreter, which supplies Lua itself.
add_library(onset_module MODULE)
set_target_properties(onset_module PROPERTIES PREFIX "" OUTPUT_NAME onset)
target_link_libraries(onset_module PRIVATE onset_bindings)

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
