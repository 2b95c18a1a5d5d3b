# The libraries that parscope is built with. No MPI is among them: see docs/architecture.md.
find_package(Threads REQUIRED)
# The archive of `scripts/package source` has protozero there, since few systems do.
list(APPEND CMAKE_SYSTEM_PREFIX_PATH ${PROJECT_SOURCE_DIR}/third_party)

# Defines the target parscope::NAME, or leaves it undefined and says what is lost, or stops if nothing can be.
function(parscope_find name)
  cmake_parse_arguments(ARG "" "HEADER;PACKAGE;WITHOUT" "LIBRARIES" ${ARGN})
  find_path(${name}_INCLUDE_DIR ${ARG_HEADER})
  set(found ${${name}_INCLUDE_DIR})
  foreach(library IN LISTS ARG_LIBRARIES)
    find_library(${library}_LIBRARY ${library})
    list(APPEND paths ${${library}_LIBRARY})
    if(NOT ${library}_LIBRARY)
      set(found NO)
    endif()
  endforeach()
  if(found AND NOT CMAKE_DISABLE_FIND_PACKAGE_${name})
    add_library(parscope::${name} INTERFACE IMPORTED GLOBAL)
    target_include_directories(parscope::${name} SYSTEM INTERFACE ${${name}_INCLUDE_DIR})
    target_link_libraries(parscope::${name} INTERFACE ${paths})
  elseif(ARG_WITHOUT)
    message(STATUS "parscope: ${name} was not found (Debian: ${ARG_PACKAGE}), so ${ARG_WITHOUT}")
  else()
    message(FATAL_ERROR "parscope needs ${name} (Debian: ${ARG_PACKAGE}). scripts/install-packages installs it.")
  endif()
endfunction()

parscope_find(fmt HEADER fmt/format.h LIBRARIES fmt PACKAGE libfmt-dev)
# From version 11 on, `join` and then `format` have left the headers that had them.
if(EXISTS ${fmt_INCLUDE_DIR}/fmt/base.h)
  target_compile_definitions(parscope::fmt INTERFACE FMT_DEPRECATED_HEAVY_CORE)
  target_compile_options(parscope::fmt INTERFACE "SHELL:-include fmt/ranges.h")
endif()
parscope_find(json HEADER nlohmann/json.hpp PACKAGE nlohmann-json3-dev)
parscope_find(pcre2 HEADER pcre2.h LIBRARIES pcre2-8 PACKAGE libpcre2-dev)
parscope_find(protozero HEADER protozero/pbf_reader.hpp PACKAGE libprotozero-dev)
parscope_find(xxhash HEADER xxhash.h LIBRARIES xxhash PACKAGE libxxhash-dev)
parscope_find(zstd HEADER zstd.h LIBRARIES zstd PACKAGE libzstd-dev)
parscope_find(libdw HEADER elfutils/libdwfl.h LIBRARIES dw elf PACKAGE libdw-dev
              WITHOUT "code is shown as addresses, not as functions and lines")
parscope_find(papi HEADER papi.h LIBRARIES papi PACKAGE libpapi-dev
              WITHOUT "--counters and --sample-on take only the kernel's own counters")
# PAPI is loaded on demand, so only its header and its file's name are used.
if(TARGET parscope::papi)
  if(NOT PARSCOPE_PAPI_FILE)
    file(REAL_PATH ${papi_LIBRARY} PARSCOPE_PAPI_FILE)
  endif()
  set_target_properties(parscope::papi PROPERTIES INTERFACE_LINK_LIBRARIES ""
                        INTERFACE_COMPILE_DEFINITIONS PARSCOPE_PAPI_FILE="${PARSCOPE_PAPI_FILE}")
endif()
parscope_find(hwloc HEADER hwloc.h LIBRARIES hwloc PACKAGE libhwloc-dev
              WITHOUT "the table `cpus` has no caches, NUMA nodes or devices")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # This header is new in version 4.
  parscope_find(zydis HEADER Zydis/Disassembler.h LIBRARIES Zydis PACKAGE libzydis-dev
                WITHOUT "loops are not found in machine code")
endif()
parscope_find(otf2 HEADER otf2/otf2.h LIBRARIES otf2 PACKAGE libotf2-trace-dev WITHOUT "OTF2 is neither read nor written")
parscope_find(sqlite HEADER sqlite3.h LIBRARIES sqlite3 PACKAGE libsqlite3-dev WITHOUT "`export` has no format `sqlite`")
parscope_find(expat HEADER expat.h LIBRARIES expat PACKAGE libexpat1-dev WITHOUT "PerfSuite's XML is not imported")
parscope_find(zlib HEADER zlib.h LIBRARIES z PACKAGE zlib1g-dev WITHOUT "`export` does not compress pprof's format")

# A packaged cpp-httplib is a library whose header needs the definitions that it was built with. Else it is one header.
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND AND NOT CMAKE_DISABLE_FIND_PACKAGE_httplib)
  pkg_check_modules(httplib_package QUIET IMPORTED_TARGET GLOBAL cpp-httplib)
endif()
find_library(httplib_LIBRARY cpp-httplib)
if(httplib_package_FOUND)
  add_library(parscope::httplib ALIAS PkgConfig::httplib_package)
elseif(httplib_LIBRARY AND NOT CMAKE_DISABLE_FIND_PACKAGE_httplib)
  message(STATUS "parscope: cpp-httplib needs pkg-config (Debian: pkgconf), so `view` writes pages but serves none")
else()
  parscope_find(httplib HEADER httplib.h PACKAGE libcpp-httplib-dev WITHOUT "`view` writes pages but serves none")
endif()

include(${CMAKE_CURRENT_LIST_DIR}/Cuda.cmake)
