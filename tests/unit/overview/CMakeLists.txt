parscope_unit_test(overview SOURCES overview_test.cpp USES parscope_text made_up_run GTest::gmock)
