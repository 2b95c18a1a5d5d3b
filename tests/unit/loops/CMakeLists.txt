parscope_unit_test(loops SOURCES aarch64_test.cpp rules_test.cpp USES made_up_run parscope_loops)
