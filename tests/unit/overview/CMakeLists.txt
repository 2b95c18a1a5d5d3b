parscope_unit_test(overview SOURCES overview_test.cpp USES made_up_run parscope_comparison GTest::gmock)
