parscope_unit_test(
    collector SOURCES handshake_test.cpp mounts_test.cpp overhead_test.cpp schedule_test.cpp stack_table_test.cpp
    USES parscope_collector)
