parscope_unit_test(table SOURCES table_test.cpp USES parscope_render)
