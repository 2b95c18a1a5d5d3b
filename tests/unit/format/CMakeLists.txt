parscope_unit_test(format SOURCES format_test.cpp secrets_test.cpp USES parscope_format)
