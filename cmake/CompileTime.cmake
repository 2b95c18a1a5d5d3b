# What keeps the build short. Most of a small file's compile time goes into the standard library's headers and templates.

# A target's files are compiled several at once, so their private names must differ.
option(PARSCOPE_UNITY "Compile files in batches" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 24)

# For code that works by the row, not by the call. It compiles in two thirds of the time.
set(for_cold_code $<$<CONFIG:Release,RelWithDebInfo>:-O1>)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC otherwise spends a tenth of its time on collecting garbage. With this a compiler takes up to 1.5 GB.
  add_compile_options(--param=ggc-min-heapsize=800000)
endif()

# ccache and clang-tidy cannot use GCC's precompiled headers, so those are for a build that is made once.
include(CMakeDependentOption)
cmake_dependent_option(PARSCOPE_PRECOMPILE "Precompile the headers that most files include" ON
                       "CMAKE_CXX_COMPILER_ID STREQUAL GNU;NOT CMAKE_CXX_COMPILER_LAUNCHER;NOT PARSCOPE_TESTS" OFF)

# The first target of each kind compiles the headers. The others must have its options, but for the level of optimisation.
set(headers_of_outside <algorithm> <array> <charconv> <chrono> <cmath> <deque> <filesystem> <fstream> <functional> <map>
    <memory> <mutex> <numeric> <optional> <set> <span> <sstream> <string> <thread> <unordered_map> <variant> <vector>
    <fmt/format.h> <fmt/ranges.h>)
set(headers_of_preloaded <algorithm> <array> <atomic> <bit> <optional> <span> <string_view> <utility>)
function(parscope_precompile target kind)
  if(NOT PARSCOPE_PRECOMPILE)
    return()
  endif()
  get_property(first GLOBAL PROPERTY parscope_headers_of_${kind})
  if(first)
    target_precompile_headers(${target} REUSE_FROM ${first})
  else()
    target_precompile_headers(${target} PRIVATE ${headers_of_${kind}})
    set_property(GLOBAL PROPERTY parscope_headers_of_${kind} ${target})
  endif()
endfunction()

# For a target that runs outside the measured program.
function(parscope_compile_in_batches target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${PARSCOPE_UNITY})
  parscope_precompile(${target} outside)
endfunction()
