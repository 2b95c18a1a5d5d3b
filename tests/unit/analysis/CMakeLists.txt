add_library(made_up_run STATIC made_up_run.cpp)
target_link_libraries(made_up_run PUBLIC parscope_analysis parscope_thinning parscope_clock)
target_include_directories(made_up_run PUBLIC ${PROJECT_SOURCE_DIR}/tests/unit)
# It simulates millions of calls.
target_compile_options(made_up_run PRIVATE -O1)

parscope_unit_test(analysis SOURCES cache_test.cpp findings_test.cpp generated_test.cpp held_test.cpp waiting_test.cpp
                   USES made_up_run)
target_compile_options(analysis_test PRIVATE -O1)

# For the system tests and the benchmark.
add_executable(make_up_solver make_up_solver.cpp)
target_link_libraries(make_up_solver PRIVATE made_up_run)
target_compile_options(make_up_solver PRIVATE -O1)
set_target_properties(make_up_solver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
