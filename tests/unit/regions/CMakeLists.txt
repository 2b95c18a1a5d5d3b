parscope_unit_test(regions SOURCES progress_test.cpp ${PROJECT_SOURCE_DIR}/src/analysis/regions/completion.cpp
                   USES parscope_collector)
