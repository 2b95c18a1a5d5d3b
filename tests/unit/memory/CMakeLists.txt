parscope_unit_test(memory SOURCES node_test.cpp range_tree_test.cpp rules_test.cpp USES parscope_collector parscope_analysis)
