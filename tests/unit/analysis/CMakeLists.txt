parscope_unit_test(analysis SOURCES findings_test.cpp generated_test.cpp made_up_run.cpp waiting_test.cpp
                   USES parscope_tables parscope_thinning parscope_clock)
# It simulates millions of calls.
target_compile_options(analysis_test PRIVATE -O1)
