parscope_unit_test(steps SOURCES steps_test.cpp USES made_up_run)
