parscope_unit_test(clock SOURCES slow_counter_test.cpp ${PROJECT_SOURCE_DIR}/src/record/runtime/poll_pace.cpp)
