option(PARSCOPE_FUZZ "Build the program `fuzz`, as the preset `address` does" OFF)

add_library(fuzz_targets STATIC targets.cpp run_files.cpp recordings.cpp)
target_link_libraries(fuzz_targets PUBLIC parscope_analysis parscope_import_legacy parscope_collector)
target_include_directories(fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(fuzz_targets PRIVATE PARSCOPE_TESTS_FOLDER="${PROJECT_SOURCE_DIR}/tests"
                           PARSCOPE_VERSION="${PROJECT_VERSION}")
# It stands for an object that a compiler has registered.
add_library(fuzz_small_object OBJECT ../unit/unwind/twin.c)
target_compile_definitions(fuzz_small_object PRIVATE NUMBER=1)
add_dependencies(fuzz_targets fuzz_small_object)
target_compile_definitions(fuzz_targets PRIVATE PARSCOPE_SMALL_OBJECT="$<TARGET_OBJECTS:fuzz_small_object>")
if(TARGET parscope::expat)
  target_compile_definitions(fuzz_targets PRIVATE PARSCOPE_HAS_EXPAT)
endif()
if(NOT PARSCOPE_FUZZ)
  target_compile_options(fuzz_targets PRIVATE -O0)
endif()
set_target_properties(fuzz_targets PROPERTIES UNITY_BUILD ${PARSCOPE_UNITY})

parscope_unit_test(fuzz SOURCES fuzz_test.cpp USES fuzz_targets)

if(PARSCOPE_FUZZ)
  add_executable(fuzz main.cpp)
  target_link_libraries(fuzz PRIVATE fuzz_targets -fsanitize=fuzzer)
endif()
