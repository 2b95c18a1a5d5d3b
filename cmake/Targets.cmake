# How the project's targets are compiled. The build tree has the layout of an installation, because the command
# finds the preloaded library relative to itself.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

add_library(parscope_options INTERFACE)
set(generated ${PROJECT_BINARY_DIR}/generated)
target_include_directories(parscope_options INTERFACE ${PROJECT_SOURCE_DIR}/src ${generated})
# Warnings are for those who change the code. Looking for them slows the compiler.
if(PARSCOPE_WERROR)
  target_compile_options(parscope_options INTERFACE -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Werror)
endif()
# GCC 12 sees overlaps in std::string's own code that cannot happen (its bug 105329), and unset strings in variants.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12")
  target_compile_options(parscope_options INTERFACE -Wno-restrict -Wno-maybe-uninitialized)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/CompileTime.cmake)

# A library of the code that runs outside the measured program.
function(parscope_library name)
  cmake_parse_arguments(ARG "COLD" "" "FOLDERS;SOURCES;USES" ${ARGN})
  foreach(folder IN LISTS ARG_FOLDERS)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    list(APPEND ARG_SOURCES ${sources})
  endforeach()
  add_library(parscope_${name} STATIC ${ARG_SOURCES})
  target_compile_options(parscope_${name} PRIVATE $<$<BOOL:${ARG_COLD}>:${for_cold_code}>)
  target_link_libraries(parscope_${name} PUBLIC parscope_options ${ARG_USES})
  parscope_compile_in_batches(parscope_${name})
endfunction()

# The assembly for this processor.
set(arch ${PROJECT_SOURCE_DIR}/src/record/runtime/arch/${CMAKE_SYSTEM_PROCESSOR})
if(NOT IS_DIRECTORY ${arch})
  message(FATAL_ERROR "parscope runs on x86-64 and AArch64 only, and this is ${CMAKE_SYSTEM_PROCESSOR}")
endif()

# A part of the preloaded library, which may need nothing but libc.
function(parscope_preloaded name)
  add_library(parscope_${name} OBJECT ${ARGN})
  target_link_libraries(parscope_${name} PUBLIC parscope_options)
  target_compile_options(parscope_${name} PRIVATE -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-plt
                         -fasynchronous-unwind-tables -ftls-model=initial-exec -fdata-sections -U_GLIBCXX_ASSERTIONS)
  set_target_properties(parscope_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                        VISIBILITY_INLINES_HIDDEN ON)
  parscope_precompile(parscope_${name} preloaded)
endfunction()

# Puts a library or a program that only parscope uses in lib/parscope, or in a folder below that.
function(parscope_install_privately target)
  set(folder lib/parscope ${ARGN})
  list(JOIN folder / folder)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  install(TARGETS ${target} DESTINATION ${folder})
  set_property(GLOBAL APPEND PROPERTY parscope_private_targets ${target})
endfunction()

include(${CMAKE_CURRENT_LIST_DIR}/OldestLibc.cmake)
parscope_make_oldest_libc(oldest_libc)
add_library(parscope_renamed_in_libc STATIC src/record/runtime/renamed_in_libc.c)
set_target_properties(parscope_renamed_in_libc PROPERTIES POSITION_INDEPENDENT_CODE ON)

# A library that is loaded into the measured program. It is linked as C, so that any use of the C++ library is an
# error, and bound at once, so that no signal handler enters the loader.
function(parscope_link_for_program target name)
  target_link_libraries(${target} PRIVATE parscope_renamed_in_libc ${oldest_libc})
  target_link_options(${target} PRIVATE LINKER:--no-undefined LINKER:--as-needed LINKER:-z,now LINKER:-z,nodelete)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} LINKER_LANGUAGE C)
  parscope_install_privately(${target})
  # Spack's and conda's compilers add their own folders, in which each measured process would then look for libc.
  install(CODE "file(RPATH_REMOVE FILE
                     \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lib/parscope/$<TARGET_FILE_NAME:${target}>\")")
endfunction()

# A GoogleTest program.
function(parscope_unit_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_executable(${name}_test ${ARG_SOURCES})
  target_link_libraries(${name}_test PRIVATE parscope_options GTest::gtest_main ${ARG_USES})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests/unit)
  target_compile_options(${name}_test PRIVATE -O0)
  set_target_properties(${name}_test PROPERTIES UNITY_BUILD ${PARSCOPE_UNITY})
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit TIMEOUT 300)
endfunction()
