cmake_minimum_required(VERSION 3.22)
# The Python package is installed without CMake too, so it holds the version.
file(STRINGS python/parscope/__init__.py release REGEX "^__version__")
string(REGEX MATCH "[0-9.]+" release "${release}")
project(parscope VERSION ${release} DESCRIPTION "Shows where a parallel program's time goes, and why" LANGUAGES C CXX)

option(PARSCOPE_TESTS "Build the tests" OFF)
option(PARSCOPE_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# Valgrind 3.19 refuses to run a program that loads a library with Clang's DWARF 5.
if(CMAKE_C_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-fdebug-default-version=4>)
endif()

include(cmake/Targets.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(src)
add_subdirectory(packaging)
if(PARSCOPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
