parscope_unit_test(pages SOURCES pages_test.cpp USES parscope_pages made_up_run)
set_source_files_properties(pages_test.cpp PROPERTIES COMPILE_DEFINITIONS NUMBERS="${PROJECT_SOURCE_DIR}/web/test/numbers.tsv")

# For the system tests and the benchmark.
add_executable(make_up_run make_up_run.cpp)
target_link_libraries(make_up_run PRIVATE made_up_run)
target_compile_options(make_up_run PRIVATE -O0)
set_target_properties(make_up_run PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
