parscope_unit_test(
    collector SOURCES mounts_test.cpp overhead_test.cpp schedule_test.cpp stack_table_test.cpp USES parscope_collector)
